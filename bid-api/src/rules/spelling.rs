use serde::Serialize;

/// How a variant without fields is spelt in JSON, and so in the database.
pub fn json_name(variant: &impl Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(name)) => name,
        _ => unreachable!("the variant has no fields"),
    }
}
