//! Tools' schemas, cut to what a model needs: every byte of them is paid for in every conversation.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value};

/// The schema of a tool's arguments, and its description, which is the type's doc comment.
pub fn of<T: JsonSchema>() -> (Map<String, Value>, String) {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    trim(&mut schema);
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    let description = schema.shift_remove("description").and_then(|text| Some(text.as_str()?.to_owned()));
    (schema, description.unwrap_or_default())
}

fn trim(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    for noise in ["$schema", "title", "format", "default", "minimum", "maximum", "additionalProperties"] {
        fields.shift_remove(noise);
    }
    // An argument that is optional need not also be nullable.
    if let Some(Value::Array(types)) = fields.get("type") {
        fields["type"] = types.iter().find(|name| *name != "null").cloned().unwrap_or_default();
    }
    for (keyword, inner) in fields {
        match (keyword.as_str(), inner) {
            ("description", Value::String(text)) => *text = text.replace('\n', " "),
            ("enum", Value::Array(values)) => values.retain(|value| !value.is_null()),
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(trim),
            ("items", items) => trim(items),
            _ => {}
        }
    }
}
