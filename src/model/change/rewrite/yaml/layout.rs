//! The habits of a YAML file, read off its text, and what goes on one line.

use serde_json::Value;

use super::strings;
use crate::model::workflow::value::{entries, items};
use crate::model::workflow::yaml::tree::Entry;
use crate::model::workflow::yaml::tree::Style;
use crate::model::workflow::yaml::{Node, line_start};

pub struct Layout {
    /// One level of indentation.
    pub step: usize,
    /// How far the dashes of a list stand in from its key.
    pub list_step: usize,
    /// Whether short lists and objects are written with brackets.
    uses_brackets: bool,
    /// What stands inside each brace.
    padding: &'static str,
}

impl Default for Layout {
    fn default() -> Self {
        Self { step: 2, list_step: 2, uses_brackets: true, padding: "" }
    }
}

impl Layout {
    pub fn of(text: &str, root: &Node) -> Self {
        let nodes = root.descendants();
        let column = |at: usize| at - line_start(text, at);
        let step_of = |is_mapping: bool| {
            let is_nested = |entry: &&Entry| {
                let is_wanted = entry.value.collection().is_some_and(|it| !it.is_flow && it.is_mapping == is_mapping);
                is_wanted && entry.key.is_some()
            };
            let first = nodes.iter().flat_map(|node| node.entries()).find(is_nested)?;
            column(first.value.span.start).checked_sub(column(first.head.start))
        };
        let filled = || nodes.iter().skip(1).filter(|node| !node.entries().is_empty());
        let step = step_of(true).unwrap_or(2).clamp(1, 8);
        let braces = filled().map(|node| &text[node.span.clone()]).find(|written| written.starts_with('{'));
        Self {
            step,
            list_step: step_of(false).unwrap_or(step),
            uses_brackets: filled().next().is_none() || !filled().all(|node| super::block::is_block(node)),
            padding: if braces.is_some_and(|written| written.starts_with("{ ")) { " " } else { "" },
        }
    }

    /// Whether a collection is plain enough for one line, if it fits: a list of words, or an object of simple values.
    pub fn suits_one_line(&self, value: &Value) -> bool {
        let is_word = |item: &Value| is_simple(item) && !item.as_str().is_some_and(|text| text.contains(' '));
        let is_words = |list: &Value| list.is_array() && items(list).iter().all(is_word);
        let is_flat = value.is_object() && entries(value).all(|(_, field)| is_simple(field) || is_words(field));
        self.uses_brackets && (is_words(value) || is_flat)
    }

    /// Whether empty lines part the items of a list at this depth, as they do nodes and a scenario's steps.
    pub fn spaces_items(&self, list: &Value, depth: usize) -> bool {
        depth == 1 && items(list).iter().any(Value::is_object)
    }

    /// Any value on one line, in a form that may stand between brackets.
    pub fn inline(&self, value: &Value) -> String {
        match value {
            Value::String(text) => strings::inline(text, None, true),
            Value::Array(items) => {
                format!("[{}]", items.iter().map(|item| self.inline(item)).collect::<Vec<_>>().join(", "))
            }
            Value::Object(fields) if !fields.is_empty() => {
                let fields: Vec<_> = fields.iter().map(|(key, value)| self.inline_entry(Some(key), value)).collect();
                format!("{{{0}{1}{0}}}", self.padding, fields.join(", "))
            }
            Value::Number(number) => with_a_point(number.to_string()),
            _ => value.to_string(),
        }
    }

    pub fn inline_entry(&self, key: Option<&str>, value: &Value) -> String {
        // After a comma, several words without quotes look like the rest of a text.
        match key.map(|key| strings::inline(key, key.contains(' ').then_some(Style::Double), true)) {
            Some(key) if strings::is_long_key(&key) => format!("? {key}: {}", self.inline(value)),
            Some(key) => format!("{key}: {}", self.inline(value)),
            None => self.inline(value),
        }
    }
}

/// YAML 1.1 takes an exponent only after a point, and with its sign.
fn with_a_point(number: String) -> String {
    let Some((digits, exponent)) = number.split_once('e') else { return number };
    let (point, sign) =
        (if digits.contains('.') { "" } else { ".0" }, if exponent.starts_with(['-', '+']) { "" } else { "+" });
    format!("{digits}{point}e{sign}{exponent}")
}

/// Whether a value has neither members nor lines.
fn is_simple(value: &Value) -> bool {
    !has_members(value) && !value.as_str().is_some_and(|text| text.contains('\n'))
}

pub fn has_members(value: &Value) -> bool {
    !items(value).is_empty() || entries(value).next().is_some()
}
