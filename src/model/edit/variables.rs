//! Setting and deleting the default of a variable.

use serde_json::{Value, json};

use crate::model::workflow::Workflow;
use crate::model::workflow::value::{self, entries};

/// The pointers of the objects that may declare a variable, each with the key that holds its value, if it isn't the value.
fn declarations(workflow: &Workflow) -> Vec<(String, Option<&'static str>)> {
    let initial = workflow.start.map(|start| format!("/nodes/{}/initialData", workflow.nodes[start].position));
    let initial = initial.into_iter().flat_map(|at| [(format!("{at}/variables"), Some("value")), (at, None)]);
    initial.chain([("/variableRegistry".to_owned(), Some("default"))]).collect()
}

/// Changes the default where it is declared, or else declares the variable in the file's own style.
pub fn set(workflow: &Workflow, name: &str, new: &Value) -> Value {
    // Some clients can only send text, which stands for JSON unless the variable holds text.
    let declared = workflow.registry.get(name).map(|schema| schema.shown["type"] == "string");
    let holds_text = declared.or(workflow.defaults.get(name).map(|default| default.value.is_string()));
    let parsed = new.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let parsed = parsed.filter(|parsed| holds_text.map_or(parsed.is_object() || parsed.is_array(), |text| !text));
    let (mut document, new) = (workflow.document.clone(), parsed.as_ref().unwrap_or(new));
    for (at, key) in declarations(workflow) {
        match (document.pointer_mut(&at).and_then(|holder| holder.get_mut(name)), key) {
            (Some(Value::Object(entry)), Some(key)) => drop(entry.insert(key.to_owned(), new.clone())),
            (Some(slot), None) => slot.clone_from(new),
            _ => continue,
        }
        return document;
    }
    let start = workflow.start.filter(|_| workflow.registry.is_empty()).map(|start| workflow.nodes[start].position);
    let (holder, entry) = match start {
        Some(start) => (&mut document["nodes"][start]["initialData"], new.clone()),
        None => {
            let kind = value::kind(new).rsplit(' ').next();
            (&mut document["variableRegistry"], json!({"type": kind, "description": name, "default": new}))
        }
    };
    *holder =
        entries(holder).map(|(key, value)| (key.clone(), value.clone())).chain([(name.to_owned(), entry)]).collect();
    document
}

pub fn delete(workflow: &Workflow, name: &str) -> Option<Value> {
    let mut document = workflow.document.clone();
    let remove = |(at, _): &(String, _)| document.pointer_mut(at)?.as_object_mut()?.shift_remove(name);
    match declarations(workflow).iter().filter_map(remove).count() {
        0 => None,
        _ => Some(document),
    }
}
