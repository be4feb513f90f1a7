//! A JSON value as labelled texts, for people to read.

use serde::Serialize;
use serde_json::Value;

use crate::model::words;

/// An answer may have a megabyte, and a run's variables sixteen.
const SHOWN_CHARS: usize = 100_000;
const SHOWN_FIELDS: usize = 300;

#[derive(Debug, PartialEq, Serialize)]
pub struct Field {
    /// Such as `findings › 2 › file`.
    label: String,
    text: String,
}

/// What is left out is said, in the field or in a last one.
pub fn of(value: &Value) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut pending = vec![(String::new(), value)];
    while let Some((label, value)) = pending.pop() {
        if fields.len() == SHOWN_FIELDS {
            fields.push(Field {
                label: "…".to_owned(),
                text: "There is more, which `flowpin runs show --format json` has.".to_owned(),
            });
            break;
        }
        let inner = |name: &dyn std::fmt::Display| {
            if label.is_empty() { name.to_string() } else { format!("{label} › {name}") }
        };
        match value {
            Value::Object(entries) if !entries.is_empty() => {
                pending.extend(entries.iter().rev().map(|(key, it)| (inner(key), it)))
            }
            Value::Array(items) if items.iter().any(|item| item.is_object() || item.is_array()) => {
                pending.extend(items.iter().enumerate().rev().map(|(index, it)| (inner(&(index + 1)), it)));
            }
            Value::Object(_) if label.is_empty() => {}
            _ => fields.push(Field { label, text: cut(text(value)) }),
        }
    }
    fields
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(flag) => if *flag { "yes" } else { "no" }.to_owned(),
        Value::Number(number) => number.to_string(),
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(|item| format!("• {}", text(item))).collect::<Vec<_>>().join("\n")
        }
        Value::Null | Value::Array(_) | Value::Object(_) => "(none)".to_owned(),
    }
}

fn cut(text: String) -> String {
    match text.chars().count().saturating_sub(SHOWN_CHARS) {
        0 => text,
        rest => format!("{}\n[{} left out]", words::clip(&text, SHOWN_CHARS), words::count(rest, "character")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nested_values_get_labels_and_lose_their_escapes() {
        let fields = of(&json!({"plan": "a\n\"b\"", "safe": false, "tags": ["x", 2], "risks": [{"what": null}]}));
        let pairs: Vec<_> = fields.iter().map(|field| (field.label.as_str(), field.text.as_str())).collect();
        assert_eq!(pairs, [("plan", "a\n\"b\""), ("safe", "no"), ("tags", "• x\n• 2"), ("risks › 1 › what", "(none)")]);
    }

    #[test]
    fn what_is_left_out_is_said() {
        assert!(of(&json!({"a": "x".repeat(SHOWN_CHARS + 2)}))[0].text.ends_with("[2 characters left out]"));
        assert!(of(&json!(vec![json!({"a": 1}); 400])).pop().unwrap().text.starts_with("There is more"));
    }
}
