//! Holds a prompt's example against its schema, as a server that enforces the schema would.

#![allow(clippy::unwrap_used, reason = "only tests call this")]

use jsonc_parser::{
    ast::{Object, Value},
    parse_to_ast,
};

use super::Prompt;

/// The example is the last line of the instructions.
pub fn assert_schema_allows_example(prompt: &Prompt) {
    let example = prompt.instructions.lines().last().unwrap();
    let json = |text| serde_json::from_str::<serde_json::Value>(text).unwrap();
    jsonschema::validate(&json(prompt.schema), &json(example)).unwrap();
    // Some servers refuse a list of types.
    assert!(!prompt.schema.replace(' ', "").contains(r#""type":["#));

    let in_order = |text| {
        let parsed = parse_to_ast(text, &Default::default(), &Default::default());
        parsed.unwrap().value.unwrap()
    };
    let schema = in_order(prompt.schema);
    assert_same_order(schema.as_object().unwrap(), &in_order(example));
}

fn assert_same_order(schema: &Object, value: &Value) {
    if let Some(choices) = schema.get_array("anyOf") {
        let choices = choices.elements.iter().filter_map(Value::as_object);
        let objects: Vec<_> = choices
            .filter(|choice| choice.get("properties").is_some())
            .collect();
        assert!(
            objects.len() <= 1,
            "once sorted, its first key would choose"
        );
        if let Some(object) = objects.first() {
            assert_same_order(object, value);
        }
    } else if let Value::Array(array) = value {
        for item in &array.elements {
            assert_same_order(schema.get_object("items").unwrap(), item);
        }
    } else if let Value::Object(object) = value {
        let properties = schema.get_object("properties").unwrap();
        assert_eq!(keys(object), keys(properties));
        for field in &object.properties {
            let schema = properties.get_object(field.name.as_str()).unwrap();
            assert_same_order(schema, &field.value);
        }
    }
}

fn keys<'a>(object: &'a Object) -> Vec<&'a str> {
    let fields = object.properties.iter();
    fields.map(|field| field.name.as_str()).collect()
}
