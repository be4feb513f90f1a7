//! A field's value as a person would read it, rather than as JSON.

use serde_json::Value;

use crate::model::workflow::condition::Operator;
use crate::model::workflow::condition::text::print;
use crate::model::workflow::parse;
use crate::model::workflow::value::{entries, words_of};

/// Whether the field is an object that reads best one key at a time.
pub fn unfolds(key: &str, value: &Value) -> bool {
    entries(value).next().is_some() && condition(key, value).is_none()
}

/// Prose on its real lines, conditions in words, and lists one item a line where items are long.
pub fn text(key: &str, value: &Value) -> String {
    let lines = |items: &[Value], line: fn(&Value) -> String| items.iter().map(line).collect::<Vec<_>>().join("\n");
    match (key, value) {
        (_, Value::String(text)) if !text.is_empty() => text.clone(),
        (_, Value::Array(items)) if items.is_empty() => value.to_string(),
        ("cases", Value::Array(cases)) => lines(cases, |it| case(it).unwrap_or_else(|| json(it))),
        ("expressions", Value::Array(items)) => lines(items, |item| text("", item)),
        (_, Value::Array(items)) if items.iter().any(Value::is_object) => lines(items, json),
        _ => condition(key, value).unwrap_or_else(|| json(value)),
    }
}

/// JSON on one line, with its keys in order so that moving one changes nothing.
pub fn json(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// Nothing for a tree that has words which its text would leave out.
fn condition(key: &str, value: &Value) -> Option<String> {
    const GRAMMAR: [&str; 7] = ["operator", "left", "right", "value", "condition", "conditions", "contextPath"];
    let text = matches!(key, "condition" | "when").then(|| parse::condition(value)).flatten()?.to_string();
    let is_grammar = |word: &str| GRAMMAR.contains(&word) || word == "isEmpty" || Operator::named(word).is_some();
    let is_shown = |word: &str| is_grammar(word) || word == "and" || word == "or" || text.contains(word);
    (print(value).is_some() || words_of(value).into_iter().all(is_shown)).then_some(text)
}

fn case(value: &Value) -> Option<String> {
    let text = format!("when {} → {}", condition("when", &value["when"])?, value["output"].as_str()?);
    (entries(value).count() == 2).then_some(text)
}
