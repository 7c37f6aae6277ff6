//! Models fill in arguments loosely: null or "" for what they would leave out, a number or a list
//! as text, one item for a list. What is plainly meant is put as the tool's schema has it. The rest
//! is left as it is, for the parser to name.

use std::mem;

use proto::catalogue::JsonObject;
use serde_json::Value;

pub fn fit_to_schema(arguments: &mut JsonObject, schema: &JsonObject) {
    let Some(Value::Object(properties)) = schema.get("properties") else {
        return;
    };
    arguments.retain(|name, value| {
        let Some(Value::Object(property)) = properties.get(name) else {
            return true;
        };
        if is_empty(value) && !lists(schema, "required", name) {
            *value = Value::Null;
            return lists(property, "type", "null");
        }
        fit_value(value, property);
        true
    });
}

fn fit_value(value: &mut Value, schema: &JsonObject) {
    let wants = |kind| lists(schema, "type", kind);
    if wants("array") {
        let mut items = as_list(mem::take(value));
        if let Some(Value::Object(item_schema)) = schema.get("items") {
            for item in &mut items {
                fit_value(item, item_schema);
            }
        }
        *value = items.into();
    } else if wants("string") {
        if let Value::Array(items) = value
            && let [only @ Value::String(_)] = items.as_mut_slice()
        {
            *value = mem::take(only);
        }
        if value.is_number() {
            *value = value.to_string().into();
        }
        // The words of every choice are in lower case.
        if let Some(word) = value.as_str().map(|text| text.trim().to_lowercase())
            && lists(schema, "enum", &word)
        {
            *value = word.into();
        }
    } else if ["integer", "number", "boolean", "object"]
        .into_iter()
        .any(wants)
    {
        if let Some(Ok(parsed)) = value.as_str().map(serde_json::from_str) {
            *value = parsed;
        }
        if wants("integer")
            && value.is_f64()
            && let Some(Ok(whole)) = value
                .as_f64()
                .map(|number| number.to_string().parse::<i64>())
        {
            *value = whole.into();
        }
        if let Value::Object(object) = value {
            fit_to_schema(object, schema);
        }
    }
}

fn as_list(value: Value) -> Vec<Value> {
    if is_empty(&value) {
        return Vec::new();
    }
    match value {
        Value::Array(items) => items,
        // A path such as `[id].tsx` is no JSON, and so stays one item.
        Value::String(text) => serde_json::from_str(&text).unwrap_or_else(|_| vec![text.into()]),
        item => vec![item],
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// Whether the schema's `keyword` is `word`, or a list that has it.
fn lists(schema: &JsonObject, keyword: &str, word: &str) -> bool {
    match schema.get(keyword) {
        Some(Value::Array(words)) => words.iter().any(|listed| listed == word),
        Some(only) => only == word,
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use proto::catalogue::TOOLS;
    use serde_json::json;

    use super::*;

    fn fitted(name: &str, arguments: Value) -> Value {
        let mut arguments = serde_json::from_value(arguments).unwrap();
        let tool = TOOLS.iter().find(|tool| tool.name == name).unwrap();
        fit_to_schema(&mut arguments, &tool.input_schema);
        arguments.into()
    }

    #[test]
    fn what_is_plainly_meant_is_put_as_the_schema_has_it() {
        for (given, meant) in [
            (
                json!({"file_paths": null, "repo": "", "task": " "}),
                json!({}),
            ),
            (
                json!({"file_paths": "[id].tsx"}),
                json!({"file_paths": ["[id].tsx"]}),
            ),
            (
                json!({"file_paths": r#"["a", "b"]"#}),
                json!({"file_paths": ["a", "b"]}),
            ),
            (json!({"limit": "5"}), json!({"limit": 5})),
            (json!({"limit": 5.0}), json!({"limit": 5})),
            (json!({"task": 404}), json!({"task": "404"})),
            (json!({"task": ["Add it"]}), json!({"task": "Add it"})),
        ] {
            assert_eq!(fitted("get_rules", given), meant);
        }
        assert_eq!(
            fitted("add_knowledge", json!({"scope": null, "severity": "Must"})),
            json!({"scope": [], "severity": "must"})
        );
        assert_eq!(
            fitted(
                "update_knowledge",
                json!({"patch": r#"{"scope": "*.rs", "rule": null}"#})
            ),
            json!({"patch": {"scope": ["*.rs"]}})
        );
    }

    #[test]
    fn what_is_right_or_unclear_is_left_alone() {
        let unclear = json!({"limit": 2.5, "task": ["a", "b"], "paths": null, "diff": "[1]"});
        assert_eq!(fitted("get_rules", unclear.clone()), unclear);
        let every_file = json!({"patch": {"scope": []}});
        assert_eq!(fitted("update_knowledge", every_file.clone()), every_file);
    }
}
