//! JSON Schemas in the form that MCP clients accept: flat, without references, and short.

use schemars::{
    JsonSchema, Schema, generate::SchemaSettings, json_schema, transform::RecursiveTransform,
};
use serde_json::Value;

pub type JsonObject = serde_json::Map<String, Value>;

/// A tool's input, with the two arguments that choose the repository.
pub fn input_schema<T: JsonSchema>() -> JsonObject {
    let mut schema = generate::<T>(
        SchemaSettings::draft2020_12().with_transform(RecursiveTransform(drop_nulls)),
    );
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let repo = json_schema!({"type": "string", "description": "owner/name or URL; default: this checkout."});
        properties.insert("repo".to_owned(), repo.into());
        properties.insert(
            "workspace_path".to_owned(),
            json_schema!({"type": "string"}).into(),
        );
    }
    schema
}

pub fn output_schema<T: JsonSchema>() -> JsonObject {
    generate::<T>(
        SchemaSettings::draft2020_12()
            .for_serialize()
            .with_transform(RecursiveTransform(drop_prose)),
    )
}

/// The schema of what a model is asked to write.
pub fn plain_schema<T: JsonSchema>() -> Schema {
    generate::<T>(SchemaSettings::draft2020_12().with_transform(RecursiveTransform(drop_prose)))
        .into()
}

fn generate<T: JsonSchema>(settings: SchemaSettings) -> JsonObject {
    let settings = settings
        .with_transform(RecursiveTransform(drop_noise))
        .with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    std::mem::take(schema.ensure_object())
}

/// Validators warn about formats such as `uint32`.
fn drop_noise(schema: &mut Schema) {
    schema.remove("format");
    schema.remove("title");
}

fn drop_prose(schema: &mut Schema) {
    schema.remove("description");
}

/// Optional arguments are left out rather than null, except where the description offers null.
fn drop_nulls(schema: &mut Schema) {
    if schema
        .get("description")
        .and_then(Value::as_str)
        .is_some_and(|text| text.contains("null"))
    {
        return;
    }
    if let Some(Value::Array(words)) = schema.get_mut("enum") {
        words.retain(|word| !word.is_null());
    }
    if let Some(types) = schema.get_mut("type")
        && let Some([only, null]) = types.as_array().map(Vec::as_slice)
        && null == "null"
    {
        *types = only.clone();
    }
}
