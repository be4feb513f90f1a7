//! Random workflows, edits, schemas and answers. Each test has a fixed seed, so a failure repeats.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::model::workflow::value::{Object, entries, items};

const WORDS: [&str; 12] =
    ["plan", "the", "review", "é", "план", "😀", "\n", "\"so\"", "a/b", "\\", "{{tone}}", "{{playbook:guide}}"];
const FIELDS: [&str; 3] = ["a", "b", "description"];

pub fn pick<T: Clone>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.usize(..options.len())].clone()
}

pub fn prose(rng: &mut Rng) -> String {
    (0..rng.usize(1..12)).map(|_| pick(rng, &WORDS)).collect::<Vec<_>>().join(" ")
}

fn id(rng: &mut Rng) -> String {
    format!("n{}", rng.u8(..12))
}

fn node(rng: &mut Rng, name: &str) -> Value {
    let mut node = match rng.u8(..5) {
        0 => json!({"type": "expression", "expressions": [format!("tries = {}", rng.u8(..3))]}),
        1 => json!({"type": "end", "finalOutput": [pick(rng, &["tries", "tone"])]}),
        2 => json!({"type": "subgraph", "graphId": pick(rng, &["main", "child", "gone"])}),
        _ => {
            let answer = json!({"properties": {"x": schema(rng, 2)}});
            json!({"type": "agent-directive", "directive": prose(rng), "inputSchema": answer})
        }
    };
    node["id"] = name.into();
    node["connections"] = json!({"default": id(rng), "error": id(rng)});
    node
}

pub fn workflow(rng: &mut Rng) -> Value {
    let nodes: Vec<_> = (0..rng.usize(1..8)).map(|number| node(rng, &format!("n{number}"))).collect();
    json!({
        "metadata": {"name": prose(rng), "version": "1.0.0", "description": prose(rng)},
        "variableRegistry": {"tone": {"type": "string", "default": prose(rng)}, "tries": {"type": "integer"}},
        "nodes": nodes,
    })
}

/// Makes one edit, without the help of the code under test.
pub fn edit(rng: &mut Rng, document: &mut Value) {
    let value = if rng.bool() { prose(rng).into() } else { answer(rng, 2) };
    let fresh = id(rng);
    let count = items(&document["nodes"]).len();
    let is_free = !items(&document["nodes"]).iter().any(|node| node["id"] == *fresh);
    let at = rng.usize(..count);
    match rng.u8(..10) {
        0 => document["metadata"][pick(rng, &["name", "version", "author"])] = value,
        1 => document[pick(rng, &["systemReminder", "progress", "owner", "slug"])] = value,
        2 => document["variableRegistry"][pick(rng, &["tone", "tries", "other"])] = schema(rng, 1),
        3 if count > 1 => drop(document["nodes"].as_array_mut().unwrap().remove(at)),
        4 if is_free => document["nodes"].as_array_mut().unwrap().insert(at, node(rng, &fresh)),
        5 if is_free => document["nodes"][at]["id"] = fresh.into(),
        6 => document["nodes"][at]["connections"][pick(rng, &["default", "timeout"])] = fresh.into(),
        7 => drop(document["nodes"][at]["connections"].as_object_mut().unwrap().shift_remove("error")),
        _ => document["nodes"][at][pick(rng, &["directive", "hint", "inputSchema", "metadata", "cases"])] = value,
    }
}

/// The same workflow with its nodes and all of its keys in another order.
pub fn shuffled(rng: &mut Rng, document: &Value) -> Value {
    fn keys(rng: &mut Rng, value: &Value) -> Value {
        match value {
            Value::Array(items) => items.iter().map(|item| keys(rng, item)).collect(),
            Value::Object(_) => {
                let mut fields: Vec<_> = entries(value).map(|(key, value)| (key.clone(), keys(rng, value))).collect();
                rng.shuffle(&mut fields);
                Object::from_iter(fields).into()
            }
            other => other.clone(),
        }
    }
    let mut document = keys(rng, document);
    rng.shuffle(document["nodes"].as_array_mut().unwrap());
    document
}

/// Values come from a small world, so that a random one often fits a random schema.
pub fn answer(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 3 } else { 6 }) {
        0 => pick(rng, &[json!(null), json!(true), json!(1.5), json!(-1)]),
        1 => rng.u8(..5).into(),
        2 => pick(rng, &["", "a", "b", "ab", "bab"]).into(),
        3 => (0..rng.u8(..4)).map(|_| answer(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..4)).map(|_| (pick(rng, &FIELDS), answer(rng, depth - 1))).collect(),
    }
}

pub fn schema(rng: &mut Rng, depth: u8) -> Value {
    (0..rng.u8(..4)).map(|_| keyword(rng, depth)).collect()
}

fn keyword(rng: &mut Rng, depth: u8) -> (&'static str, Value) {
    const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];
    const NUMBERS: [&str; 4] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
    const COUNTS: [&str; 6] = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"];
    let inner = |rng: &mut Rng| if rng.u8(..8) == 0 { rng.bool().into() } else { schema(rng, depth - 1) };
    match rng.u8(..if depth == 0 { 11 } else { 19 }) {
        0 => ("type", pick(rng, &TYPES).into()),
        1 => ("type", json!([pick(rng, &TYPES[..3]), pick(rng, &TYPES[3..])])),
        2 => ("enum", json!([rng.u8(..3), pick(rng, &["a", "b"]), pick(rng, &[json!(null), json!(1.5), json!([])])])),
        3 => ("const", answer(rng, 0)),
        4 => (pick(rng, &NUMBERS), rng.u8(..4).into()),
        5 => (pick(rng, &COUNTS), rng.u8(..3).into()),
        6 => ("pattern", pick(rng, &["^a", "b$"]).into()),
        7 => ("multipleOf", rng.u8(1..5).into()),
        8 => ("uniqueItems", rng.bool().into()),
        9 => ("required", json!([pick(rng, &FIELDS)])),
        10 => ("description", prose(rng).into()),
        11..=13 => ("properties", (0..rng.u8(..3)).map(|_| (pick(rng, &FIELDS), inner(rng))).collect()),
        14 => (pick(rng, &["items", "additionalProperties"]), inner(rng)),
        15 => (pick(rng, &["not", "if", "then", "contains", "additionalItems", "propertyNames"]), inner(rng)),
        16 => (pick(rng, &["anyOf", "oneOf", "allOf", "items"]), json!([inner(rng), inner(rng)])),
        17 => ("anyOf", (0..rng.u8(1..3)).map(|_| inner(rng)).collect()),
        _ => ("patternProperties", json!({"^a": inner(rng)})),
    }
}

/// Adds, replaces or drops one keyword, at the top or further down.
pub fn edit_schema(rng: &mut Rng, schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    let chosen = rng.choice(fields.keys().cloned().collect::<Vec<_>>()).unwrap_or_default();
    match (chosen.as_str(), fields.get_mut(&chosen), rng.u8(..4)) {
        ("properties", Some(Value::Object(inner)), 1..) => {
            let field = inner.entry(pick(rng, &FIELDS)).or_insert(json!({}));
            edit_schema(rng, field);
        }
        ("anyOf" | "oneOf" | "items", Some(Value::Array(inner)), 1..) => edit_schema(rng, &mut inner[0]),
        ("items" | "additionalProperties" | "not" | "if", Some(inner), 1..) => edit_schema(rng, inner),
        (_, Some(Value::Number(number)), 1..) => *number = rng.u8(1..4).into(),
        (_, _, 0 | 1) => drop(fields.shift_remove(&chosen)),
        _ => fields.extend([keyword(rng, 2)].map(|(key, value)| (key.to_owned(), value))),
    }
}
