//! An agent's JSON or TOML file, changed one value at a time so that all else stays as it was.

use std::path::{Path, PathBuf};

use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstRootNode},
};
use proto::{Code, Error, Result};
use serde::Serialize;
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Table, TableLike, ser::ValueSerializer};

/// The entries of a section, by name.
pub type Entries = Map<String, Value>;

/// A settings file whose top-level keys are sections of named entries.
pub struct Document {
    path: PathBuf,
    syntax: Syntax,
}

enum Syntax {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl Document {
    /// Parses `text` in the syntax that the extension of `path` names.
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let syntax = if path.extension() == Some("toml".as_ref()) {
            let toml = text.parse::<DocumentMut>();
            Syntax::Toml(toml.map_err(|error| unreadable(path, error.message()))?)
        } else {
            // Editors allow comments and trailing commas. Reading anything looser would be a guess.
            let options = ParseOptions {
                allow_loose_object_property_names: false,
                allow_missing_commas: false,
                allow_single_quoted_strings: false,
                ..ParseOptions::default()
            };
            let json = CstRootNode::parse(text, &options);
            Syntax::Json(json.map_err(|error| unreadable(path, &error.to_string()))?)
        };
        let document = Self {
            path: path.to_owned(),
            syntax,
        };
        if !document.value().is_object() {
            return Err(unreadable(path, "it is not an object"));
        }
        Ok(document)
    }

    pub fn text(&self) -> String {
        match &self.syntax {
            Syntax::Json(root) => root.to_string(),
            Syntax::Toml(document) => document.to_string(),
        }
    }

    /// Whether the file holds no comment and no setting other than its version.
    pub fn is_blank(&self) -> bool {
        let has_settings = self
            .value()
            .as_object()
            .is_some_and(|fields| fields.keys().any(|key| key != "version"));
        !has_settings && !self.text().contains(['#', '/'])
    }

    /// The entries of a section. A missing section has none.
    pub fn entries(&self, section: &str) -> Result<Entries> {
        match self.value()[section].take() {
            Value::Null => Ok(Entries::new()),
            Value::Object(entries) => Ok(entries),
            _ => Err(unreadable(
                &self.path,
                &format!("`{section}` is not an object"),
            )),
        }
    }

    /// The elements of an entry that is a list. A missing entry has none.
    pub fn elements(&self, section: &str, name: &str) -> Result<Vec<Value>> {
        match self.entries(section)?.remove(name) {
            None => Ok(Vec::new()),
            Some(Value::Array(elements)) => Ok(elements),
            Some(_) => Err(unreadable(
                &self.path,
                &format!("`{section}.{name}` is not a list"),
            )),
        }
    }

    pub fn set_entry(&mut self, section: &str, name: &str, value: &Value) -> Result<()> {
        match &mut self.syntax {
            Syntax::Json(root) => {
                let entries = root.object_value_or_set().object_value_or_set(section);
                if let Some(entry) = entries.get(name) {
                    entry.set_value(to_json_node(value));
                } else {
                    entries.append(name, to_json_node(value));
                }
            }
            Syntax::Toml(document) => {
                toml_section(document, section)?.insert(name, to_toml_item(value)?);
            }
        }
        Ok(())
    }

    /// Removes an entry, and its section too if that is then empty.
    pub fn remove_entry(&mut self, section: &str, name: &str) -> Result<()> {
        match &mut self.syntax {
            Syntax::Json(root) => {
                let top = root.object_value_or_set();
                let entries = top.object_value_or_set(section);
                if let Some(entry) = entries.get(name) {
                    entry.remove();
                }
                if entries.properties().is_empty()
                    && let Some(empty_section) = top.get(section)
                {
                    empty_section.remove();
                }
            }
            Syntax::Toml(document) => {
                toml_section(document, section)?.remove(name);
            }
        }
        Ok(())
    }

    /// Takes the elements that match `is_old` out of a JSON list, and appends `new`. A list that
    /// is then empty is removed.
    pub fn replace_elements(
        &mut self,
        section: &str,
        name: &str,
        is_old: fn(&Value) -> bool,
        new: &[Value],
    ) -> Result<()> {
        let Syntax::Json(root) = &self.syntax else {
            return Err(Error::internal("lists are edited only in JSON"));
        };
        let list = root
            .object_value_or_set()
            .object_value_or_set(section)
            .array_value_or_set(name);
        for element in list.elements() {
            if element.to_serde_value().is_some_and(|value| is_old(&value)) {
                element.remove();
            }
        }
        for value in new {
            list.append(to_json_node(value));
        }
        if list.elements().is_empty() {
            self.remove_entry(section, name)?;
        }
        Ok(())
    }

    /// Gives a JSON file a `version`, unless it has one.
    pub fn ensure_version(&mut self, version: u32) {
        if let Syntax::Json(root) = &self.syntax {
            let top = root.object_value_or_set();
            if top.get("version").is_none() {
                top.insert(0, "version", to_json_node(&version.into()));
            }
        }
    }

    /// An empty file counts as an empty object.
    fn value(&self) -> Value {
        let value = match &self.syntax {
            Syntax::Json(root) => root.to_serde_value(),
            Syntax::Toml(document) => toml_edit::de::from_document(document.clone()).ok(),
        };
        value.unwrap_or_else(|| Map::new().into())
    }
}

fn unreadable(path: &Path, cause: &str) -> Error {
    Code::CliOperationFailed
        .because(format!("{} cannot be read: {cause}", path.display()))
        .hint("Correct it and try again; nothing was changed.")
}

/// A new section is implicit, which means that it gets no header of its own.
fn toml_section<'a>(document: &'a mut DocumentMut, name: &str) -> Result<&'a mut dyn TableLike> {
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    document
        .entry(name)
        .or_insert(implicit.into())
        .as_table_like_mut()
        .ok_or_else(|| Error::internal(format!("`{name}` is not a table")))
}

/// An object becomes a table with a header, as people write it.
fn to_toml_item(value: &Value) -> Result<Item> {
    let inline = value
        .serialize(ValueSerializer::new())
        .map_err(Error::internal)?;
    match Item::Value(inline).into_table() {
        Ok(table) => Ok(Item::Table(table)),
        Err(other) => Ok(other),
    }
}

fn to_json_node(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_json_node).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(key, value)| (key.clone(), to_json_node(value)))
                .collect(),
        ),
    }
}

/// Whether a server's entry, a hook or a group of hooks names `program` in what it runs.
pub fn runs(entry: &Value, program: &str) -> bool {
    ["command", "args", "hooks"]
        .iter()
        .any(|key| entry[key].to_string().contains(program))
}
