//! Whatever text a workflow has gained is in its report, or the report says that it was cut.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{catalog, generate, sample, with};
use crate::model::change::{compare, report};
use crate::model::workflow::Catalog;

const NEW_TEXT: &str = "zq";

/// A word that no other has, after enough others that a reason has no room for it.
fn fresh(rng: &mut Rng) -> String {
    let padding = generate::pick(rng, &[0, 0, 30, 120]);
    format!("{}{NEW_TEXT}{:06}", "so ".repeat(padding), rng.u32(..1_000_000))
}

/// Puts new text somewhere into a schema, in any place that can hold some.
fn plant(rng: &mut Rng, schema: &mut Value, depth: u8) {
    let Value::Object(fields) = schema else { return *schema = json!({"description": fresh(rng)}) };
    let text = fresh(rng);
    let (keyword, value) = match rng.u8(..if depth == 0 { 7 } else { 20 }) {
        0 | 1 => {
            (generate::pick(rng, &["description", "title", "default", "$comment", "pattern", "const"]), json!(text))
        }
        2 => (generate::pick(rng, &["enum", "examples", "required"]), json!(["a", text])),
        3 => ("properties", json!({text: generate::schema(rng, 1)})),
        4 => ("default", json!({"when": {"operator": "exists", "value": {"contextPath": "a", "b": text}}})),
        5 => ("default", json!({text: {}})),
        6 => (text.as_str(), json!(1)),
        7..=10 => {
            let listed = fields.entry("properties").or_insert(json!({}));
            return plant(
                rng,
                &mut listed[generate::pick(&mut rng.clone(), &["a", "b", "steps", "description"])],
                depth - 1,
            );
        }
        11..=16 => {
            let keyword = generate::pick(rng, &["items", "items", "additionalProperties", "not", "then"]);
            return plant(rng, fields.entry(keyword).or_insert(json!({})), depth - 1);
        }
        _ => {
            let mut inner = generate::schema(rng, 1);
            plant(rng, &mut inner, depth - 1);
            generate::pick(
                rng,
                &[("anyOf", json!([inner])), ("items", json!([inner])), ("definitions", json!({"d": inner}))],
            )
        }
    };
    fields.insert(keyword.to_owned(), value);
}

fn edit(rng: &mut Rng, document: &mut Value) {
    let schema = match rng.u8(..8) {
        0 => {
            let place = generate::pick(rng, &["/metadata", "", "/nodes/0/initialData", "/nodes/1", "/nodes/5"]);
            let key = generate::pick(rng, &["systemReminder", "hint", "completionCondition", "progress"]);
            document.pointer_mut(place).unwrap()[key] =
                generate::pick(&mut rng.clone(), &[json!(fresh(rng)), json!({"a": [fresh(rng)]})]);
            return;
        }
        1 => {
            let node = json!({"id": format!("n{}", rng.u32(..)), "type": generate::pick(rng, &["agent-directive", "end"]), "directive": fresh(rng)});
            let nodes = document["nodes"].as_array_mut().unwrap();
            nodes.push(node);
            &mut nodes.last_mut().unwrap()["inputSchema"]
        }
        2 | 3 => &mut document["variableRegistry"][generate::pick(rng, &["tone", "verdict", "other"])],
        _ => &mut document["nodes"][1]["inputSchema"],
    };
    (0..rng.u8(..3)).for_each(|_| generate::edit_schema(rng, schema));
    plant(rng, schema, 3);
}

fn new_words(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(NEW_TEXT).map(|(at, _)| &text[at..at + NEW_TEXT.len() + 6])
}

#[test]
fn every_new_text_is_in_each_report() {
    let (mut rng, mut checked) = (Rng::with_seed(1), 0);
    for case in 0..1_500 {
        let mut old = with(&sample(), "/nodes/1/inputSchema", generate::schema(&mut rng, 2));
        (0..rng.u8(..3)).for_each(|_| edit(&mut rng, &mut old));
        let mut new = old.clone();
        (0..rng.u8(1..4)).for_each(|_| edit(&mut rng, &mut new));
        let [old_text, new_text] = [&old, &new].map(Value::to_string);
        let before = if case % 50 == 0 { Catalog::of(&[("workflows/main.json", "{")]) } else { catalog(&old) };
        let comparison = compare(&before, &catalog(&new));
        let (text, markdown) = (report::text(&comparison, false), report::markdown(&comparison, &[]));
        // A long word may be wrapped.
        let unwrapped: String = markdown.replace("<ins>", "").replace("</ins>", "").split_whitespace().collect();
        for word in new_words(&new_text).filter(|word| !old_text.contains(word)) {
            assert!(text.contains(word), "{word} of\n{new_text}\nafter\n{old_text}\nis not in\n{text}");
            assert!(
                unwrapped.contains(word) || markdown.contains("This report was cut"),
                "{word} is not in\n{markdown}"
            );
            checked += 1;
        }
    }
    assert!(checked > 2_000, "{checked}");
}

#[test]
fn a_removed_variable_and_a_removed_field_are_shown_with_their_words() {
    let schema = json!({"properties": {"steps": {"items": {"description": "One step"}}}});
    let old = with(&sample(), "/nodes/1/inputSchema", schema);
    let mut new = with(&old, "/nodes/1/inputSchema", json!({"properties": {}}));
    new["variableRegistry"].as_object_mut().unwrap().remove("tone");
    let text = report::text(&compare(&catalog(&old), &catalog(&new)), false);
    for words in ["[-How to write-]", "[-Be brief.-]", "answer.steps[].description: [-One step-]"] {
        assert!(text.contains(words), "{words} is not in\n{text}");
    }
}
