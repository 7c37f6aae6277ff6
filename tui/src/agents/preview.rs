//! What a person is shown of a change to a settings file.
//!
//! It is made from the values that change, not from the lines, because a line that gains a comma
//! may hold another server's key.

use std::path::Path;

use proto::{Error, Home, Result};
use serde_json::Value;

use super::document::Entries;

/// The values under these keys are often secret.
const SECRET_SECTIONS: [&str; 4] = ["env", "environment", "headers", "http_headers"];

/// The settings of `one` that `other` lacks, in the syntax of the file at `path`.
pub fn only_in(one: &Value, other: &Value, path: &Path) -> Result<String> {
    let Some(settings) = difference(one, other) else {
        return Ok(String::new());
    };
    if path.extension() != Some("toml".as_ref()) {
        return Ok(format!("{settings:#}\n"));
    }
    toml_edit::ser::to_string_pretty(&settings).map_err(Error::internal)
}

fn difference(one: &Value, other: &Value) -> Option<Value> {
    if one == other {
        return None;
    }
    match one {
        Value::Object(fields) if !fields.is_empty() => {
            let mut kept = Entries::new();
            for (key, field) in fields {
                if let Some(mut field) = difference(field, &other[key]) {
                    if SECRET_SECTIONS.contains(&key.as_str()) {
                        hide_values(&mut field);
                    }
                    kept.insert(key.clone(), field);
                }
            }
            (!kept.is_empty()).then(|| kept.into())
        }
        Value::Array(elements) if other.is_array() => {
            let others = other.as_array()?;
            let mut kept = Vec::new();
            for (position, element) in elements.iter().enumerate() {
                if others.contains(element) {
                    continue;
                }
                // An element that changed in its place is compared with what stands there.
                let counterpart = others.get(position).filter(|it| !elements.contains(it));
                kept.extend(difference(element, counterpart.unwrap_or(&Value::Null)));
            }
            (!kept.is_empty()).then(|| kept.into())
        }
        Value::Object(_) if other.is_object() => None,
        _ => Some(one.clone()),
    }
}

fn hide_values(section: &mut Value) {
    for (name, value) in section.as_object_mut().into_iter().flatten() {
        if name != Home::VARIABLE {
            *value = "(not shown)".into();
        }
    }
}
