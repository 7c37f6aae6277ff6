//! Changes a TOML file's syntax tree only where its value changes, so comments and layout stay.

use proto::{Error, Result};
use serde::Serialize;
use serde_json::Value;
use toml_edit::{DocumentMut, Item, Table, TableLike, ser::ValueSerializer};

/// A new section is implicit, which means that it gets no header of its own.
pub fn section<'a>(document: &'a mut DocumentMut, name: &str) -> Result<&'a mut dyn TableLike> {
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    document
        .entry(name)
        .or_insert(implicit.into())
        .as_table_like_mut()
        .ok_or_else(|| Error::internal(format!("`{name}` is not a table")))
}

/// Changes an entry from `old` to `new`. A new entry gets a header, as people write it.
pub fn set_entry(section: &mut dyn TableLike, name: &str, old: &Value, new: &Value) -> Result<()> {
    if !section.contains_key(name) {
        section.insert(name, Table::new().into());
    }
    set(section, name, old, new)
}

fn set(table: &mut dyn TableLike, name: &str, old: &Value, new: &Value) -> Result<()> {
    if old == new {
        return Ok(());
    }
    let Some(item) = table.get_mut(name) else {
        table.insert(name, inline(new)?.into());
        return Ok(());
    };
    if let (Some(inner), Value::Object(fields)) = (item.as_table_like_mut(), new) {
        let present: Vec<String> = inner.iter().map(|(key, _)| key.to_owned()).collect();
        for key in present.iter().filter(|key| !fields.contains_key(*key)) {
            inner.remove(key);
        }
        for (key, field) in fields {
            set(inner, key, &old[key], field)?;
        }
        return Ok(());
    }
    let mut value = inline(new)?;
    if let Some(replaced) = item.as_value() {
        *value.decor_mut() = replaced.decor().clone();
    }
    *item = Item::Value(value);
    Ok(())
}

fn inline(value: &Value) -> Result<toml_edit::Value> {
    value
        .serialize(ValueSerializer::new())
        .map_err(Error::internal)
}
