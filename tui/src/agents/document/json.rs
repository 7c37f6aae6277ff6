//! Changes a JSON file's syntax tree only where its value changes, so comments and layout stay.

use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode},
    errors::ParseError,
};
use serde_json::Value;

pub fn parse(text: &str) -> Result<CstRootNode, ParseError> {
    // Editors allow comments and trailing commas. Reading anything looser would be a guess.
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    CstRootNode::parse(text, &options)
}

pub fn set(object: &CstObject, name: &str, value: &Value) {
    let Some(property) = object.get(name) else {
        object.append(name, new_node(value));
        return;
    };
    if !property.value().is_some_and(|node| update(&node, value)) {
        property.set_value(new_node(value));
    }
}

pub fn remove(object: &CstObject, name: &str) {
    if let Some(property) = object.get(name) {
        property.remove();
    }
}

/// Whether `object` has a list or an object of this name with nothing in it, not even a comment.
pub fn is_empty(object: &CstObject, name: &str) -> bool {
    let node = object.get(name).and_then(|property| property.value());
    node.is_some_and(|node| {
        let text = node.to_string();
        text.chars()
            .all(|c| c.is_whitespace() || "{}[]".contains(c))
    })
}

/// Gives `node` the value. Returns false if that takes a new node.
fn update(node: &CstNode, value: &Value) -> bool {
    if has_value(node, value) {
        return true;
    }
    if let (Some(object), Value::Object(fields)) = (node.as_object(), value) {
        for (name, field) in fields {
            set(&object, name, field);
        }
        if let Some(Value::Object(present)) = object.to_serde_value() {
            for name in present.keys().filter(|name| !fields.contains_key(*name)) {
                remove(&object, name);
            }
        }
        return true;
    }
    if let (Some(list), Value::Array(elements)) = (node.as_array(), value) {
        update_list(&list, elements);
        return true;
    }
    false
}

/// While the list is too long, an element that differs is removed. After that it is changed.
fn update_list(list: &CstArray, wanted: &[Value]) {
    let nodes = list.elements();
    let mut surplus = nodes.len().saturating_sub(wanted.len());
    let mut position = 0;
    for node in nodes {
        match wanted.get(position) {
            Some(value) if surplus == 0 || has_value(&node, value) => {
                if !update(&node, value) {
                    list.insert(position, new_node(value));
                    node.remove();
                }
                position += 1;
            }
            _ => {
                node.remove();
                surplus -= 1;
            }
        }
    }
    for value in &wanted[position..] {
        list.append(new_node(value));
    }
}

fn has_value(node: &CstNode, value: &Value) -> bool {
    node.to_serde_value().as_ref() == Some(value)
}

pub fn new_node(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(new_node).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(key, value)| (key.clone(), new_node(value)))
                .collect(),
        ),
    }
}
