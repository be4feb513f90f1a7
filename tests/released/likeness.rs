//! Whether a new output still has everything that a recorded one had. New keys are always allowed.

use regex::Regex;

use crate::support::*;

/// In a recorded text, stands for a part that differs each time, such as a new id or the time.
const VARIES: &str = "<varies>";
const ANY_NUMBER: &str = "<any number>";
/// As the last item of a recorded list, stands for any further items.
const MORE: &str = "<more>";

#[derive(Clone, Copy, PartialEq)]
pub enum Lists {
    /// The same items, in the same order.
    Same,
    /// Each old item is there somewhere.
    MayGrow,
}

/// One line for each thing that is gone or changed, with its JSON Pointer.
pub fn losses(old: &Value, new: &Value, lists: Lists) -> Vec<String> {
    losses_at("", old, new, lists)
}

fn losses_at(at: &str, old: &Value, new: &Value, lists: Lists) -> Vec<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => old
            .iter()
            .flat_map(|(key, old)| match new.get(key) {
                Some(new) => losses_at(&format!("{at}/{key}"), old, new, lists),
                None => vec![format!("{at}/{key} is gone")],
            })
            .collect(),
        (Value::Array(old), Value::Array(new)) if lists == Lists::MayGrow => old
            .iter()
            .enumerate()
            .flat_map(|(index, old)| {
                let at = format!("{at}/{index}");
                let nearest = new.iter().map(|new| losses_at(&at, old, new, lists)).min_by_key(Vec::len);
                nearest.unwrap_or_else(|| vec![format!("{at} is gone")])
            })
            .collect(),
        (Value::Array(old), Value::Array(new)) if old.last().is_some_and(|last| last == MORE) => {
            let start = |list: &[Value]| list.iter().take(old.len() - 1).cloned().collect();
            losses_at(at, &start(old), &start(new), lists)
        }
        // Of a step's text, only some lines are recorded.
        (Value::Array(lines), Value::String(text)) => lines
            .iter()
            .filter(|old| !text.lines().any(|line| old.as_str().is_some_and(|old| fits(old, line))))
            .map(|old| format!("{at} has no line {old} in {text:?}"))
            .collect(),
        (Value::Array(old), Value::Array(new)) if old.len() != new.len() => {
            vec![format!("{at} had {} items, and has {}", old.len(), new.len())]
        }
        (Value::Array(old), Value::Array(new)) => std::iter::zip(old, new)
            .enumerate()
            .flat_map(|(index, (old, new))| losses_at(&format!("{at}/{index}"), old, new, lists))
            .collect(),
        _ if old == new => Vec::new(),
        (Value::String(pattern), Value::Number(_)) if pattern == ANY_NUMBER => Vec::new(),
        (Value::String(pattern), Value::String(text)) if fits(pattern, text) => Vec::new(),
        _ => vec![format!("{at} was {old}, and is {new}")],
    }
}

/// Alone, [`VARIES`] is any text. Inside a text it is one word, so that it can't hide a change around it.
fn fits(pattern: &str, text: &str) -> bool {
    let fixed_parts: Vec<String> = pattern.split(VARIES).map(regex::escape).collect();
    pattern == VARIES || Regex::new(&format!("^{}$", fixed_parts.join(r"\S+"))).unwrap().is_match(text)
}

#[test]
fn a_new_key_is_no_loss() {
    assert!(losses(&json!({"a": [{"b": 1}]}), &json!({"a": [{"b": 1, "c": 2}], "d": 3}), Lists::Same).is_empty());
}

#[test]
fn a_missing_key_is_a_loss_even_if_it_was_null() {
    assert_eq!(losses(&json!({"a": [{"b": null}]}), &json!({"a": [{}]}), Lists::Same), ["/a/0/b is gone"]);
}

#[test]
fn only_the_marked_part_of_a_text_may_vary() {
    let old = json!({"text": "run <varies> ended"});
    assert!(losses(&old, &json!({"text": "run 7 ended"}), Lists::Same).is_empty());
    assert_eq!(losses(&old, &json!({"text": "run 7 never ended"}), Lists::Same).len(), 1);
}

#[test]
fn a_value_that_varies_keeps_its_type() {
    let old = json!([VARIES, ANY_NUMBER]);
    assert!(losses(&old, &json!(["any text", 1]), Lists::Same).is_empty());
    assert_eq!(losses(&old, &json!([1, "1"]), Lists::Same).len(), 2);
}

#[test]
fn a_text_keeps_its_recorded_lines_whole() {
    let old = json!(["one", "three"]);
    assert!(losses(&old, &json!("one\ntwo\nthree"), Lists::Same).is_empty());
    assert_eq!(losses(&old, &json!("one\nthree more"), Lists::Same).len(), 1);
}

#[test]
fn an_open_ended_list_keeps_its_start() {
    let old = json!(["a", MORE]);
    assert!(losses(&old, &json!(["a"]), Lists::Same).is_empty());
    assert!(losses(&old, &json!(["a", "b", "c"]), Lists::Same).is_empty());
    assert_eq!(losses(&old, &json!(["b", "a"]), Lists::Same).len(), 1);
    assert_eq!(losses(&old, &json!([]), Lists::Same).len(), 1);
}

#[test]
fn a_list_grows_only_where_that_is_allowed() {
    let old = json!({"list": ["a"]});
    let longer = json!({"list": ["b", "a"]});
    assert_eq!(losses(&old, &longer, Lists::Same), ["/list had 1 items, and has 2"]);
    assert!(losses(&old, &longer, Lists::MayGrow).is_empty());
    assert_eq!(losses(&longer, &old, Lists::MayGrow).len(), 1);
}
