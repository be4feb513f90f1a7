//! Moira checks answers with Ajv. This rewrites a schema so that our validator takes and refuses the same values.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::model::workflow::value::{Object, items};

/// Keywords whose value is a schema, or a list of schemas.
pub const HOLD_SCHEMAS: [&str; 16] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "contentSchema",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];
/// Keywords whose value maps the author's names to schemas.
pub const NAME_SCHEMAS: [&str; 6] =
    ["properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas"];

/// JavaScript's `\b` and `\B`, for which only ASCII letters, digits and `_` make a word.
const BOUNDARY: &str = r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))";
const NO_BOUNDARY: &str = r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))";

pub fn translate(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    for (key, value) in fields.iter_mut() {
        match value {
            Value::Object(named) if NAME_SCHEMAS.contains(&key.as_str()) => named.values_mut().for_each(translate),
            Value::Array(all) if HOLD_SCHEMAS.contains(&key.as_str()) => all.iter_mut().for_each(translate),
            one if HOLD_SCHEMAS.contains(&key.as_str()) => translate(one),
            _ => {}
        }
    }
    // These two only describe a string.
    fields.retain(|key, _| key != "contentEncoding" && key != "contentMediaType");
    allow_null(fields);
    free_siblings_of_reference(fields);
    if let Some(Value::String(text)) = fields.get_mut("pattern") {
        *text = pattern(text);
    }
    if let Some(Value::Object(by_pattern)) = fields.get_mut("patternProperties") {
        *by_pattern = std::mem::take(by_pattern).into_iter().map(|(key, schema)| (pattern(&key), schema)).collect();
    }
}

fn allow_null(fields: &mut Object) {
    if fields.get("nullable") != Some(&Value::Bool(true)) {
        return;
    }
    match fields.get_mut("type") {
        Some(Value::Array(names)) if !names.contains(&json!("null")) => names.push(json!("null")),
        Some(name @ Value::String(_)) if *name != "null" => *name = json!([name, "null"]),
        _ => {}
    }
}

/// Draft 7 ignores the keywords beside a `$ref`, but not those beside an `allOf`.
fn free_siblings_of_reference(fields: &mut Object) {
    if fields.len() > 1
        && fields.get("allOf").is_none_or(Value::is_array)
        && let Some(reference) = fields.shift_remove("$ref")
    {
        let others = fields.get("allOf").map(items).unwrap_or_default();
        let all = others.iter().cloned().chain([json!({"$ref": reference})]).collect();
        fields.insert("allOf".to_owned(), all);
    }
}

/// Respells what JavaScript's regular expressions have and ours lack.
pub fn pattern(source: &str) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let pair = r"\\u(?<high>[dD][89abAB][[:xdigit:]]{2})\\u(?<low>[dD][c-fC-F][[:xdigit:]]{2})";
        Regex::new(&format!(r"(?s){pair}|\\.|\[\^?\]|\[|\]")).expect("a valid pattern")
    });
    let mut is_in_class = false;
    let respell = |found: &Captures<'_>| {
        let units = ["high", "low"].map(|half| u16::from_str_radix(found.name(half)?.as_str(), 16).ok());
        if let [Some(high), Some(low)] = units {
            return String::from_utf16_lossy(&[high, low]);
        }
        let text = &found[0];
        let respelled = match text {
            _ if is_in_class => text,
            "[^]" => r"[\s\S]",
            "[]" => r"[^\s\S]",
            r"\b" => BOUNDARY,
            r"\B" => NO_BOUNDARY,
            _ => text,
        };
        if !text.starts_with('\\') {
            is_in_class = text == "[";
        }
        respelled.to_owned()
    };
    TOKEN.replace_all(source, respell).into_owned()
}

/// A translated pattern, near enough to what its author wrote for a message.
pub fn as_written(pattern: &str) -> String {
    pattern.replace(BOUNDARY, r"\b").replace(NO_BOUNDARY, r"\B")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::workflow::schema::Schema;

    #[test]
    fn values_are_taken_and_refused_as_by_ajv() {
        let short = json!({"definitions": {"text": {"type": "string"}}, "$ref": "#/definitions/text", "maxLength": 2});
        let of = |pattern: &str| json!({"pattern": pattern});
        for (schema, taken, refused) in [
            (json!({"type": "string", "nullable": true}), json!(null), json!(1)),
            (json!({"items": {"type": ["integer"], "nullable": true}}), json!([null]), json!(["a"])),
            (json!({"type": "string", "nullable": false}), json!("a"), json!(null)),
            (
                json!({"properties": {"nullable": {"const": {"$ref": 1, "a": 2}}}}),
                json!({"nullable": {"$ref": 1, "a": 2}}),
                json!({"nullable": 1}),
            ),
            (short.clone(), json!("ab"), json!("abc")),
            (short, json!(""), json!(1)),
            (
                json!({"type": "string", "contentEncoding": "base64", "contentMediaType": "application/json"}),
                json!("?"),
                json!(1),
            ),
            (of("^a[^]b$"), json!("a\nb"), json!("ab")),
            (of("^(a|[])$"), json!("a"), json!("b")),
            (of(r"^\uD83D\uDE00$"), json!("😀"), json!("😁")),
            (of(r"^[\uD83D\uDE00-\uD83D\uDE4F]$"), json!("😁"), json!("a")),
            (of(r"\bcat\b"), json!("écaté"), json!("cats")),
            (of(r"^a\B"), json!("ab"), json!("aé")),
            (of(r"^[\b\]]\\b$"), json!("]\\b"), json!("b\\b")),
            (json!({"multipleOf": 0.1}), json!(0.3), json!(0.35)),
        ] {
            let compiled = Schema::new(schema.clone());
            assert_eq!(compiled.mismatches(&taken), [], "{schema}");
            assert!(compiled.compiled().is_ok() && !compiled.mismatches(&refused).is_empty(), "{schema}");
        }
    }
}
