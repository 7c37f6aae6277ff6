//! An agent's JSON or TOML file, changed one value at a time so that all else stays as it was.

use std::path::Path;

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstRootNode},
};
use proto::{Code, Error, Result};
use serde::Serialize;
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table};

pub enum Document {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl Document {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let parsed = if path
            .extension()
            .is_some_and(|extension| extension == "toml")
        {
            text.parse()
                .map(Self::Toml)
                .map_err(|error| error.message().to_owned())
        } else {
            // Comments and trailing commas, which editors allow; nothing that would be a guess.
            let options = ParseOptions {
                allow_loose_object_property_names: false,
                allow_missing_commas: false,
                allow_single_quoted_strings: false,
                ..ParseOptions::default()
            };
            CstRootNode::parse(text, &options)
                .map(Self::Json)
                .map_err(|error| error.to_string())
        };
        parsed
            .and_then(|document| {
                if document.value().is_object() {
                    Ok(document)
                } else {
                    Err("it is not an object".to_owned())
                }
            })
            .map_err(|cause| unusable(path, &cause))
    }

    fn value(&self) -> Value {
        let value = match self {
            Self::Json(root) => root.to_serde_value(),
            Self::Toml(document) => toml_edit::de::from_document(document.clone()).ok(),
        };
        value.unwrap_or_else(|| Map::new().into())
    }

    /// The entries under a top-level key.
    pub fn section(&self, path: &Path, key: &str) -> Result<Map<String, Value>> {
        match self.value()[key].take() {
            Value::Null => Ok(Map::new()),
            Value::Object(entries) => Ok(entries),
            _ => Err(unusable(path, &format!("`{key}` is not an object"))),
        }
    }

    pub fn is_empty_but_for(&self, key: &str) -> bool {
        self.value()
            .as_object()
            .is_some_and(|keys| keys.keys().all(|other| other == key))
            && !self.text().contains(['#', '/'])
    }

    /// Sets an entry of a section, or removes it, and with it the section if that is then empty.
    pub fn set(&mut self, section: &str, name: &str, value: Option<&Value>) -> Result<()> {
        match self {
            Self::Json(root) => {
                let top = root.object_value_or_set();
                let entries = top.object_value_or_set(section);
                match (entries.get(name), value) {
                    (Some(entry), Some(value)) => entry.set_value(input(value)),
                    (None, Some(value)) => drop(entries.append(name, input(value))),
                    (entry, None) => entry.into_iter().for_each(|entry| entry.remove()),
                }
                top.get(section)
                    .filter(|_| entries.properties().is_empty())
                    .into_iter()
                    .for_each(|empty| empty.remove());
            }
            Self::Toml(document) => {
                let mut implicit = Table::new();
                implicit.set_implicit(true);
                let entries = document
                    .entry(section)
                    .or_insert(implicit.into())
                    .as_table_like_mut()
                    .ok_or_else(|| Error::internal("no table"))?;
                match value {
                    Some(value) => {
                        let inline = value
                            .serialize(toml_edit::ser::ValueSerializer::new())
                            .map_err(Error::internal)?;
                        entries.insert(
                            name,
                            Item::Value(inline)
                                .into_table()
                                .map_or_else(|item| item, Item::Table),
                        )
                    }
                    None => entries.remove(name),
                };
            }
        }
        Ok(())
    }

    /// Takes the elements that `is_ours` out of a JSON list, and appends `ours`.
    pub fn set_elements(
        &mut self,
        section: &str,
        name: &str,
        is_ours: fn(&Value) -> bool,
        ours: &[Value],
    ) -> Result<()> {
        let Self::Json(root) = self else {
            return Err(Error::internal("hooks are JSON"));
        };
        let list = root
            .object_value_or_set()
            .object_value_or_set(section)
            .array_value_or_set(name);
        list.elements()
            .into_iter()
            .filter(|element| {
                element
                    .to_serde_value()
                    .is_some_and(|value| is_ours(&value))
            })
            .for_each(|element| element.remove());
        ours.iter()
            .for_each(|value| drop(list.append(input(value))));
        if list.elements().is_empty() {
            self.set(section, name, None)
        } else {
            Ok(())
        }
    }

    pub fn ensure_version(&self) {
        if let Self::Json(root) = self
            && root.object_value_or_set().get("version").is_none()
        {
            root.object_value_or_set().insert(0, "version", 1.into());
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Json(root) => root.to_string(),
            Self::Toml(document) => document.to_string(),
        }
    }
}

pub fn unusable(path: &Path, cause: &str) -> Error {
    Code::CliOperationFailed
        .because(format!("{} cannot be read: {cause}", path.display()))
        .hint("Correct it and try again; nothing was changed.")
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(key, value)| (key.clone(), input(value)))
                .collect(),
        ),
    }
}
