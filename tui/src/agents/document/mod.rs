//! An agent's JSON or TOML file, changed one value at a time so that all else stays as it was.

mod json;
mod toml;

use std::path::{Path, PathBuf};

use jsonc_parser::cst::CstRootNode;
use proto::{Code, Error, Result};
use serde_json::{Map, Value};
use similar::{ChangeTag, DiffableStr, TextDiff};
use toml_edit::DocumentMut;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The entries of a section, by name.
pub type Entries = Map<String, Value>;

/// A settings file whose top-level keys are sections of named entries.
pub struct Document {
    path: PathBuf,
    /// The text as it was saved. The syntax tree has no byte order mark, and only `\n` line ends.
    saved: String,
    syntax: Syntax,
}

enum Syntax {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl Document {
    /// Parses `saved` in the syntax that the extension of `path` names.
    pub fn parse(path: &Path, saved: &str) -> Result<Self> {
        let text = split_byte_order_mark(saved).1.replace("\r\n", "\n");
        let syntax = if path.extension() == Some("toml".as_ref()) {
            Syntax::Toml(text.parse().map_err(|error: toml_edit::TomlError| {
                // The error's own display would quote the line, which may hold a key.
                let offset = error.span().map_or(0, |span| span.start);
                let line = text.bytes().take(offset).filter(|c| *c == b'\n').count() + 1;
                unreadable(path, &format!("{} on line {line}", error.message()))
            })?)
        } else {
            Syntax::Json(json::parse(&text).map_err(|error| unreadable(path, &error.to_string()))?)
        };
        let document = Self {
            path: path.to_owned(),
            saved: saved.to_owned(),
            syntax,
        };
        if !document.value().is_object() {
            return Err(unreadable(path, "it is not an object"));
        }
        Ok(document)
    }

    pub fn text(&self) -> String {
        let text = match &self.syntax {
            Syntax::Json(root) => root.to_string(),
            Syntax::Toml(document) => document.to_string(),
        };
        let (mark, saved) = split_byte_order_mark(&self.saved);
        format!("{mark}{}", with_line_ends_of(saved, &text))
    }

    /// An empty file counts as an empty object.
    pub fn value(&self) -> Value {
        let value = match &self.syntax {
            Syntax::Json(root) => root.to_serde_value(),
            Syntax::Toml(document) => toml_edit::de::from_document(document.clone()).ok(),
        };
        value.unwrap_or_else(|| Map::new().into())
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
        let old = self.entries(section)?.remove(name).unwrap_or_default();
        match &mut self.syntax {
            Syntax::Json(root) => {
                let entries = root.object_value_or_set().object_value_or_set(section);
                json::set(&entries, name, value);
            }
            Syntax::Toml(document) => {
                toml::set_entry(toml::section(document, section)?, name, &old, value)?;
            }
        }
        Ok(())
    }

    /// Removes an entry, and its section too if that is then empty.
    pub fn remove_entry(&mut self, section: &str, name: &str) -> Result<()> {
        match &mut self.syntax {
            Syntax::Json(root) => {
                let top = root.object_value_or_set();
                json::remove(&top.object_value_or_set(section), name);
                if json::is_empty(&top, section) {
                    json::remove(&top, section);
                }
            }
            Syntax::Toml(document) => {
                toml::section(document, section)?.remove(name);
            }
        }
        Ok(())
    }

    /// Changes an entry that is a list. A JSON list that this leaves empty is removed.
    pub fn set_elements(&mut self, section: &str, name: &str, elements: Vec<Value>) -> Result<()> {
        if self.elements(section, name)? == elements {
            return Ok(());
        }
        self.set_entry(section, name, &elements.into())?;
        if let Syntax::Json(root) = &self.syntax
            && json::is_empty(
                &root.object_value_or_set().object_value_or_set(section),
                name,
            )
        {
            self.remove_entry(section, name)?;
        }
        Ok(())
    }

    /// Gives a JSON file a `version`, unless it has one.
    pub fn ensure_version(&mut self, version: u32) {
        if let Syntax::Json(root) = &self.syntax {
            let top = root.object_value_or_set();
            if top.get("version").is_none() {
                top.insert(0, "version", json::new_node(&version.into()));
            }
        }
    }
}

fn unreadable(path: &Path, cause: &str) -> Error {
    Code::CliOperationFailed
        .because(format!("{} cannot be read: {cause}", path.display()))
        .hint("Correct it and try again; nothing was changed.")
}

/// The mark, which may be empty, and the rest.
fn split_byte_order_mark(text: &str) -> (&str, &str) {
    match text.strip_prefix(BYTE_ORDER_MARK) {
        Some(rest) => (BYTE_ORDER_MARK, rest),
        None => ("", text),
    }
}

/// A line that is also in `saved` ends as it does there, and a new line as most of them do.
fn with_line_ends_of(saved: &str, text: &str) -> String {
    let with_return = saved.matches("\r\n").count();
    if with_return == 0 {
        return text.to_owned();
    }
    let most_have_return = 2 * with_return >= saved.matches('\n').count();
    let usual_end = if most_have_return { "\r\n" } else { "\n" };

    let saved_lines: Vec<&str> = saved.tokenize_lines();
    let mut result = String::new();
    for line in TextDiff::from_lines(saved.replace("\r\n", "\n").as_str(), text).iter_all_changes()
    {
        match (line.tag(), line.old_index()) {
            (ChangeTag::Equal, Some(index)) => result += saved_lines[index],
            (ChangeTag::Insert, _) => result += &line.value().replace('\n', usual_end),
            _ => {}
        }
    }
    result
}

/// Whether a server's entry, a hook or a group of hooks names `program` in what it runs.
pub fn runs(entry: &Value, program: &str) -> bool {
    ["command", "args", "bash", "hooks"]
        .iter()
        .any(|key| entry[key].to_string().contains(program))
}
