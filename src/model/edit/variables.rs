//! Setting and deleting the default of a variable. Each gives the new document.

use serde_json::{Value, json};

use crate::model::workflow::Workflow;
use crate::model::workflow::value::{JsonType, Object};

/// Changes the default where it is declared, or else declares the variable in the file's own style.
pub fn set(workflow: &Workflow, name: &str, new: &Value) -> Value {
    let new = meant_by(workflow, name, new);
    let mut document = workflow.document.clone();
    // The last declaration is the one that a run sees.
    if let Some(declaration) = workflow.declarations_of(name).last()
        && let Some(entry) = document.pointer_mut(&declaration.at().to_string())
    {
        match (declaration.form.value_key(), entry) {
            (None, entry) => *entry = new,
            (Some(key), Value::Object(entry)) => drop(entry.insert(key.to_owned(), new)),
            (Some(_), malformed) => *malformed = registry_entry(name, new),
        }
        return document;
    }
    match workflow.start {
        Some(start) if workflow.registry.is_empty() => {
            insert(&mut document["nodes"][workflow.nodes[start].position]["initialData"], name, new);
        }
        _ => insert(&mut document["variableRegistry"], name, registry_entry(name, new)),
    }
    document
}

/// Removes every declaration of the variable. Gives nothing if it has none.
pub fn delete(workflow: &Workflow, name: &str) -> Option<Value> {
    workflow.declarations_of(name).next()?;
    let mut document = workflow.document.clone();
    for declaration in workflow.declarations_of(name) {
        if let Some(Value::Object(holder)) = document.pointer_mut(&declaration.holder.to_string()) {
            holder.shift_remove(name);
        }
    }
    Some(document)
}

/// Some clients can only send text, which stands for JSON unless the variable holds text.
fn meant_by(workflow: &Workflow, name: &str, given: &Value) -> Value {
    let Some(parsed) = given.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok()) else {
        return given.clone();
    };
    let is_json = match (workflow.registry.get(name), workflow.defaults.get(name)) {
        (Some(schema), _) => schema.shown["type"] != "string",
        (None, Some(default)) => !default.value.is_string(),
        (None, None) => parsed.is_object() || parsed.is_array(),
    };
    if is_json { parsed } else { given.clone() }
}

fn registry_entry(name: &str, default: Value) -> Value {
    json!({"type": JsonType::of(&default).name(), "description": name, "default": default})
}

/// A holder that is absent, or is no object, becomes one.
fn insert(holder: &mut Value, name: &str, entry: Value) {
    if !holder.is_object() {
        *holder = Object::new().into();
    }
    holder[name] = entry;
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::workflow::Catalog;

    fn workflow(registry: Value, initial: Value) -> Arc<Workflow> {
        let start = json!({"id": "start", "type": "start", "initialData": initial});
        let document = json!({"variableRegistry": registry, "nodes": [start]});
        Catalog::of(&[("workflows/w.json", document)]).workflow("w").unwrap().clone()
    }

    #[test]
    fn a_default_changes_where_a_run_takes_it_from() {
        let registry = json!({"a": {"default": 1}, "b": {"default": 1}, "c": {}});
        let declared = workflow(registry, json!({"b": 2, "variables": {"c": {"value": 3}}}));
        for (name, at) in [
            ("a", "/variableRegistry/a/default"),
            ("b", "/nodes/0/initialData/b"),
            ("c", "/nodes/0/initialData/variables/c/value"),
        ] {
            let mut expected = declared.document.clone();
            *expected.pointer_mut(at).unwrap() = json!(9);
            assert_eq!(set(&declared, name, &json!(9)), expected);
        }
    }

    #[test]
    fn a_new_variable_follows_the_style_of_the_file() {
        let registered = set(&workflow(json!({"a": {}}), Value::Null), "list", &json!("[1]"));
        assert_eq!(
            registered["variableRegistry"]["list"],
            json!({"type": "array", "description": "list", "default": [1]})
        );
        let plain = set(&workflow(Value::Null, Value::Null), "n", &json!("1"));
        assert_eq!(plain["nodes"][0]["initialData"], json!({"n": "1"}));
    }

    #[test]
    fn text_is_json_unless_the_variable_holds_text() {
        let declared = workflow(Value::Null, json!({"count": 1, "word": "a"}));
        assert_eq!(set(&declared, "count", &json!("2"))["nodes"][0]["initialData"]["count"], json!(2));
        assert_eq!(set(&declared, "word", &json!("2"))["nodes"][0]["initialData"]["word"], json!("2"));
    }

    #[test]
    fn deleting_removes_every_declaration() {
        let declared = workflow(json!({"a": {}}), json!({"a": 1}));
        assert_eq!(delete(&declared, "a").unwrap(), workflow(json!({}), json!({})).document);
        assert_eq!(delete(&declared, "b"), None);
    }
}
