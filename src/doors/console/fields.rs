//! A JSON value as labelled texts, for people to read.

use serde::Serialize;
use serde_json::Value;

use crate::model::words;

/// An answer may have a megabyte, and a run's variables sixteen.
const SHOWN_CHARS: usize = 100_000;
const MOST_SECTIONS: usize = 300;
/// Each section gets an equal part, so that a long one takes nothing from those after it.
const MOST_FIELDS: usize = 3_000;
/// Of each section. The rest is folded away.
const OPEN_LINES: usize = 12;
/// About what a line holds.
const LINE_CHARS: usize = 80;

/// One value that is no object, such as a text, or a list with all that is in it.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Section {
    name: String,
    shown: Vec<Field>,
    folded: Vec<Field>,
    folded_lines: usize,
}

#[derive(Serialize)]
struct Field {
    /// Such as `findings › 2 › file`. It is empty where a text goes on in the fold.
    label: String,
    text: String,
}

/// What is left out is said, in the field or in a last one.
pub fn of(value: &Value) -> Vec<Section> {
    if value.as_object().is_some_and(|entries| entries.is_empty()) {
        return Vec::new();
    }
    let (parts, has_more) = take_apart("", value, MOST_SECTIONS, |_| false);
    let share = MOST_FIELDS / parts.len().max(1);
    let sections = parts.iter().map(|(name, value)| Section::of(name, flatten(name, value, share)));
    sections.chain(has_more.then(|| Section::of("", vec![Field::for_the_rest()]))).collect()
}

impl Section {
    fn of(name: &str, fields: Vec<Field>) -> Self {
        let mut section = Self { name: name.to_owned(), ..Self::default() };
        let mut room = OPEN_LINES;
        for mut field in fields {
            if room > 0 {
                let shown: usize = lines(&field.text).take(room).map(str::len).sum();
                let rest = field.text.split_off(shown);
                room = room.saturating_sub(1 + lines(&field.text).count());
                section.shown.push(field);
                if rest.is_empty() {
                    continue;
                }
                field = Field { label: String::new(), text: rest };
            }
            section.folded_lines += lines(&field.text).count().max(1);
            section.folded.push(field);
        }
        section
    }
}

impl Field {
    fn for_the_rest() -> Self {
        Self { label: "…".to_owned(), text: "There is more, which `flowpin runs show --format json` has.".to_owned() }
    }
}

/// The text in the pieces that a page would roughly break it into.
fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let fitting = &text[..text.char_indices().nth(LINE_CHARS).map_or(text.len(), |(end, _)| end)];
        let last_blank = || fitting.rfind(' ').filter(|_| fitting.len() < text.len());
        let (line, rest) = text.split_at(fitting.find('\n').or_else(last_blank).map_or(fitting.len(), |at| at + 1));
        text = rest;
        (!line.is_empty()).then_some(line)
    })
}

fn flatten(name: &str, value: &Value, most: usize) -> Vec<Field> {
    let (parts, has_more) =
        take_apart(name, value, most, |items| items.iter().any(|it| it.is_object() || it.is_array()));
    let fields = parts.into_iter().map(|(label, value)| Field { label, text: cut(text(value)) });
    fields.chain(has_more.then(Field::for_the_rest)).collect()
}

/// The first `most` values inside the objects, and inside the lists that `opens` picks, each with its label. Also says whether there are more.
fn take_apart<'a>(
    name: &str,
    value: &'a Value,
    most: usize,
    opens: fn(&[Value]) -> bool,
) -> (Vec<(String, &'a Value)>, bool) {
    let (mut parts, mut pending) = (Vec::new(), vec![(name.to_owned(), value)]);
    while parts.len() < most
        && let Some((label, value)) = pending.pop()
    {
        let inner = |name: &dyn std::fmt::Display| {
            if label.is_empty() { name.to_string() } else { format!("{label} › {name}") }
        };
        match value {
            Value::Object(entries) if !entries.is_empty() => {
                pending.extend(entries.iter().rev().map(|(key, it)| (inner(key), it)))
            }
            Value::Array(items) if opens(items) => {
                pending.extend(items.iter().enumerate().rev().map(|(index, it)| (inner(&(index + 1)), it)));
            }
            _ => parts.push((label, value)),
        }
    }
    (parts, !pending.is_empty())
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
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn nested_values_get_labels_and_lose_their_escapes() {
        let sections = of(&json!({"plan": "a\n\"b\"", "safe": false, "tags": ["x", 2], "risks": [{"what": null}]}));
        let fields = sections.iter().flat_map(|section| &section.shown);
        let pairs: Vec<_> = fields.map(|field| (field.label.as_str(), field.text.as_str())).collect();
        assert_eq!(pairs, [("plan", "a\n\"b\""), ("safe", "no"), ("tags", "• x\n• 2"), ("risks › 1 › what", "(none)")]);
    }

    #[test]
    fn what_is_left_out_is_said_and_hides_nothing_after_it() {
        let long = json!({"text": "x".repeat(SHOWN_CHARS + 2), "list": vec![json!({"a": 1}); 4_000], "last": 1});
        let [text, list, last] = &of(&json!({"node": long}))[..] else { panic!() };
        assert!(text.folded[0].text.ends_with("[2 characters left out]"));
        assert!(list.folded.last().unwrap().text.starts_with("There is more"));
        assert_eq!((list.shown.len(), last.shown[0].text.as_str()), (6, "1"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn folding_loses_nothing(text in "[aé \n]{0,300}[é ]{0,1500}") {
            let section = of(&json!({"text": text})).remove(0);
            prop_assert_eq!(section.shown.iter().chain(&section.folded).map(|it| &*it.text).collect::<String>(), text);
            prop_assert!(section.shown[0].text.chars().count() <= OPEN_LINES * LINE_CHARS);
        }
    }
}
