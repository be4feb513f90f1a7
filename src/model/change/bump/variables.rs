//! The reasons that lie in variables: the registry, and the values that a run starts with.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;

use super::{Bump, Reason, schema};
use crate::model::workflow::value::{kind, same_field};
use crate::model::workflow::{Node, Workflow};

pub fn reasons(before: &Workflow, after: &Workflow) -> Vec<Reason> {
    fn names(workflow: &Workflow) -> IndexSet<&str> {
        workflow.registry.keys().chain(workflow.defaults.keys()).map(String::as_str).collect()
    }
    let old = names(before);
    let new = names(after);
    let paths = after.nodes.iter().flat_map(Node::conditions).flat_map(|condition| condition.paths());
    let compared: HashSet<&str> = paths.filter(|(_, probed)| !probed).map(|(path, _)| path.root.as_str()).collect();
    let mut reasons = Vec::new();
    for name in old.union(&new) {
        match (old.contains(name), new.contains(name)) {
            (_, false) => reasons.push(Bump::Major.because(format!("removed variable `{name}`"))),
            (false, _) => reasons.push(Bump::Minor.because(format!("added variable `{name}`"))),
            _ => {
                let found = changed(name, before, after, compared.contains(name));
                reasons.extend(found.iter().map(|reason| reason.within(&format!("variable `{name}`"))));
            }
        }
    }
    reasons
}

fn changed(name: &str, before: &Workflow, after: &Workflow, steers: bool) -> Vec<Reason> {
    let entries = [before, after].map(|workflow| workflow.registry.get(name));
    let [old_entry, new_entry] = entries.map(|entry| entry.map(|entry| &entry.shown));
    let [old, new] = [before, after].map(|workflow| workflow.defaults.get(name).map(|default| &*default.value));
    let mut reasons = schema::of_variable(entries[0], entries[1]).reasons;
    let is_choice = new_entry.is_some_and(|entry| entry.get("enum").is_some());
    match (old, new) {
        _ if same_field(old, new) => {}
        (Some(Value::String(_)), Some(Value::String(_))) if !steers && !is_choice => {
            reasons.push(Bump::Patch.because("reworded the default"));
        }
        // Outside the registry, the first value is all that gives a variable a type.
        (Some(old), Some(new)) if new_entry.is_none() && !old.is_null() && !new.is_null() && kind(old) != kind(new) => {
            reasons.push(Bump::Major.because(format!("retyped from {} to {}", kind(old), kind(new))));
        }
        (_, Some(new)) => reasons.push(Bump::Minor.because(format!("the default is now {}", schema::quote(new)))),
        (_, None) => reasons.push(Bump::Minor.because("no longer has a default")),
    }
    if reasons.is_empty() && !same_field(old_entry, new_entry) {
        reasons.push(Bump::Patch.because("reworded"));
    }
    reasons
}
