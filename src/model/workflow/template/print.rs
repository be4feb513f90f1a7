//! How a value reads in a template, and when it counts as true.

use serde_json::Value;

use crate::model::workflow::condition::is_empty;
use crate::model::workflow::value::number_text;

pub const UNDEFINED: &str = "[[UNDEFINED_VARIABLE]]";

pub fn truthy(value: &Value) -> bool {
    match value {
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) if text == "no" || text == "false" => false,
        other => !is_empty(other),
    }
}

pub fn text(value: &Value) -> String {
    let mut out = String::new();
    write(&mut out, value);
    out
}

fn write(out: &mut String, value: &Value) {
    match value {
        Value::Null => out.push_str(UNDEFINED),
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Value::Number(number) => out.push_str(&number_text(number)),
        Value::String(text) => out.push_str(text),
        Value::Array(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index > 0 { "," } else { "" });
                write(out, item);
            }
            out.push(']');
        }
        Value::Object(fields) => {
            out.push('{');
            for (index, (key, value)) in fields.iter().enumerate() {
                let quote = if value.is_string() { "\"" } else { "" };
                out.extend([if index > 0 { "," } else { "" }, "\"", key, "\":", quote]);
                write(out, value);
                out.push_str(quote);
            }
            out.push('}');
        }
    }
}
