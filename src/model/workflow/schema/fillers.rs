//! Some clients fill every field of a schema, and put null, `"null"` or `""` into those that they have nothing for.

use std::borrow::Cow;

use serde_json::Value;

use super::{Schema, is_open, options};
use crate::model::workflow::value::{entries, items, says_nothing, strings};

impl Schema {
    /// The answer without the optional fields, at any depth, that only say that there is nothing.
    pub fn without_fillers<'v>(&self, answer: &'v Value) -> Cow<'v, Value> {
        let mut answer = Cow::Borrowed(answer);
        if has_fillers(&self.shown, &answer) {
            remove_fillers(&self.shown, answer.to_mut());
        }
        answer
    }
}

fn has_fillers(schema: &Value, value: &Value) -> bool {
    let in_field = |(name, field): (&String, &Value)| {
        is_filler(schema, name, field) || has_fillers(&schema["properties"][name], field)
    };
    schema.is_object()
        && (entries(value).any(in_field) || items(value).iter().any(|item| has_fillers(&schema["items"], item)))
}

fn remove_fillers(schema: &Value, value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, field| !is_filler(schema, name, field));
            fields.iter_mut().for_each(|(name, field)| remove_fillers(&schema["properties"][name], field));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| remove_fillers(&schema["items"], item)),
        _ => {}
    }
}

/// Null and `""` are values where the field's schema takes them, and `"null"` is one only where it lists it.
fn is_filler(object: &Value, name: &str, value: &Value) -> bool {
    let is_blank = value == "";
    if !(is_blank || says_nothing(value)) || strings(&object["required"]).any(|required| required == name) {
        return false;
    }
    let Some(schema) = object["properties"].get(name) else { return !is_open(object) };
    let types = &schema["type"];
    let may_be = |name: &str| types.is_null() || types == name || strings(types).any(|it| it == name);
    match options(schema) {
        Some(listed) => !listed.contains(value),
        None if value.is_null() => !may_be("null") && schema["nullable"] != true,
        None if is_blank => !may_be("string") || schema["minLength"].as_u64() > Some(0),
        None => true,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_an_optional_field_that_says_nothing_is_left_out() {
        let fields = json!({
            "needed": {"type": "string"}, "text": {"type": "string"}, "count": {"type": "integer"},
            "maybe": {"type": ["string", "null"]}, "word": {"enum": ["null", "a"]}, "bag": {"type": "object"},
        });
        let item = json!({"type": "object", "properties": fields, "required": ["needed"]});
        let schema = Schema::new(json!({"properties": {"list": {"items": item}}}));
        let cleaned = |item: &Value| schema.without_fillers(&json!({"list": [item]}))["list"][0].clone();
        for nothing in [json!(null), json!("null"), json!("undefined")] {
            let given = json!({"needed": nothing, "text": nothing, "count": nothing, "stray": nothing});
            assert_eq!(cleaned(&given), json!({"needed": nothing}));
        }
        assert_eq!(cleaned(&json!({"count": "", "word": ""})), json!({}));
        let values = json!({"text": "", "count": 0, "maybe": null, "word": "null", "bag": {"a": "null"}});
        assert_eq!(cleaned(&values), values);
    }
}
