//! How much it takes to compile a file and to keep it, worked out before either is done.
//!
//! Its size doesn't tell. A few bytes can stand for a huge pattern, or have a large schema copied into every node. One unit
//! is about what a value or a key takes.

use std::collections::HashMap;

use fancy_regex::Expr;
use serde_json::Value;

use super::value::{entries, items, strings};
use crate::model::limits;

const TEXT_BYTES_PER_UNIT: usize = 64;
/// Each part of a file is compiled with a pointer to its place, which spells out every key on the way there.
const POINTER_BYTES_PER_UNIT: usize = 128;
const TAG: usize = 4;
/// Under these keys, a text is compiled to a tree with a node for every few bytes.
const CODE_KEYS: [&str; 3] = ["expressions", "condition", "when"];
const CODE_BYTES_PER_UNIT: usize = 2;
/// What even the least pattern takes, and how many states of its automaton are one unit.
const PATTERN: usize = 50;
const STATES_PER_UNIT: usize = 4;

pub fn of_text(text: &str) -> usize {
    let path_segments = text.bytes().filter(|byte| matches!(byte, b'.' | b'[')).count();
    text.len() / TEXT_BYTES_PER_UNIT + TAG * text.matches("{{").count() + path_segments
}

pub fn of_value(value: &Value) -> usize {
    let mut weight = 0;
    add(value, "", 0, &mut weight);
    weight
}

/// A workflow or a scenario. Each node that names a variable in `globalInputs` gets a copy of its schema.
pub fn of_document(document: &Value) -> usize {
    let mut copies = HashMap::<&str, usize>::new();
    for name in items(&document["nodes"]).iter().flat_map(|node| strings(&node["inputSchema"]["globalInputs"])) {
        *copies.entry(name).or_default() += 1;
    }
    let copied = copies.into_iter().map(|(name, count)| count * of_value(&document["variableRegistry"][name]));
    of_value(document) + copied.sum::<usize>()
}

/// `key` is that of the value, or of the list that it is in.
fn add(value: &Value, key: &str, pointer_bytes: usize, weight: &mut usize) {
    // There is no need to know by how much it is too heavy.
    if *weight > limits::FILE_WEIGHT {
        return;
    }
    let own = match value {
        Value::String(text) if key == "pattern" => of_pattern(text),
        Value::String(text) if CODE_KEYS.contains(&key) => of_text(text) + text.len() / CODE_BYTES_PER_UNIT,
        Value::String(text) => of_text(text),
        _ => 0,
    };
    *weight += (1 + own) * (1 + pointer_bytes / POINTER_BYTES_PER_UNIT);
    for (name, field) in entries(value) {
        *weight += 1 + if key == "patternProperties" { of_pattern(name) } else { of_text(name) };
        add(field, name, pointer_bytes + 1 + name.len(), weight);
    }
    items(value).iter().for_each(|item| add(item, key, pointer_bytes + 4, weight));
}

pub fn of_pattern(pattern: &str) -> usize {
    let plain = PATTERN + pattern.len();
    let tree = (plain <= limits::FILE_WEIGHT).then(|| Expr::parse_tree(&super::schema::dialect::pattern(pattern)).ok());
    let states = match tree.flatten() {
        Some(tree) => states(&tree.expr),
        // The validator knows spellings that this parser doesn't, so a repetition may hide in it.
        None if pattern.contains('{') => usize::MAX,
        None => 0,
    };
    // The validator refuses an automaton of more than 10 MiB.
    plain + states.min(limits::FILE_WEIGHT / 2) / STATES_PER_UNIT
}

/// A counted repetition is written out, and a class of all letters has hundreds of ranges.
fn states(part: &Expr) -> usize {
    match part {
        Expr::Repeat { child, lo, hi, .. } => {
            states(child).saturating_mul(if *hi == usize::MAX { *lo } else { *hi }.max(1))
        }
        Expr::Literal { val, .. } => val.len(),
        Expr::Delegate { inner, .. } if inner.contains(r"\p") || inner.contains(r"\P") => 1_000,
        Expr::Delegate { inner, .. } => 8 + inner.len(),
        Expr::Any { .. } => 8,
        other => other.children_iter().map(states).fold(1, usize::saturating_add),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_small_and_compiles_to_much_is_heavy() {
        let node = json!({"inputSchema": {"globalInputs": ["big"]}});
        let copied = json!({"variableRegistry": {"big": {"enum": vec![0; 1_000]}}, "nodes": vec![node; 1_000]});
        let long_key = json!({"k".repeat(100_000): vec![0; 1_000]});
        let patterns = json!(vec![json!({"pattern": r"\p{L}{200}"}); 20]);
        for document in [copied, long_key, patterns] {
            assert!(document.to_string().len() < 110_000 && of_document(&document) > limits::FILE_WEIGHT);
        }
    }

    #[test]
    fn a_usual_pattern_is_light() {
        for pattern in [r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", r"^(?!/)[^]{1,200}\b", r"^\u0041{2}$"] {
            assert!(of_pattern(pattern) < 1_000, "{pattern}");
        }
    }
}
