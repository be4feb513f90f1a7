//! Two documents to the `changes` object that turns one into the other.

use serde_json::{Value, json};

use crate::model::workflow::diff::keyed::{ChangedKey, by_id, changed_entries, changed_fields};
use crate::model::workflow::value::Object;

/// The changes that [`apply`](super::apply) needs to make `b` of `a`, apart from key order and node order.
pub fn diff(a: &Value, b: &Value) -> Value {
    let mut changes = Object::new();
    let mut of_nodes = None;
    for (key, old, new) in changed_fields(a, b) {
        match (key, old, new) {
            ("metadata", Some(old @ Value::Object(_)), Some(new @ Value::Object(_))) => {
                let fields: Object = changed_fields(old, new).map(replacement).collect();
                changes.extend((!fields.is_empty()).then(|| (key.to_owned(), fields.into())));
            }
            ("nodes", _, Some(new)) => {
                of_nodes = nodes(old, new);
                // Without an id on each, nodes can't be addressed, only replaced together.
                changes.extend(of_nodes.is_none().then(|| (key.to_owned(), new.clone())));
            }
            _ => changes.extend([replacement((key, old, new))]),
        }
    }
    changes.extend(of_nodes.into_iter().flatten());
    changes.into()
}

fn replacement((key, _, new): ChangedKey<'_>) -> (String, Value) {
    (key.to_owned(), new.cloned().unwrap_or_default())
}

fn nodes(old: Option<&Value>, new: &Value) -> Option<Object> {
    let new = by_id(new)?;
    let old = match old {
        Some(old) => by_id(old)?,
        None if new.is_empty() => return None,
        None => <_>::default(),
    };
    let removed = old.keys().filter(|id| !new.contains_key(*id)).map(|id| json!(id)).collect();
    let mut updated = Vec::new();
    let mut added = Vec::new();
    let mut disconnected = Vec::new();
    for (id, node) in new {
        let Some(was) = old.get(id) else {
            added.push(node.clone());
            continue;
        };
        let mut fields = Object::new();
        for difference in changed_fields(was, node) {
            match dropped_connections(difference) {
                Some(keys) => disconnected.extend(keys.iter().map(|key| json!({"nodeId": id, "connectionKey": key}))),
                None => fields.extend([replacement(difference)]),
            }
        }
        if !fields.is_empty() {
            updated.push(json!({"nodeId": id, "changes": fields}));
        }
    }
    let lists =
        [("removeNodes", removed), ("updateNodes", updated), ("addNodes", added), ("removeConnections", disconnected)];
    Some(lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(key, list)| (key.into(), list.into())).collect())
}

/// The connections that went, where nothing else happened to them.
fn dropped_connections(difference: ChangedKey<'_>) -> Option<Vec<&str>> {
    let ("connections", Some(old @ Value::Object(_)), Some(new @ Value::Object(_))) = difference else { return None };
    changed_entries(old, new).map(|(key, _, new)| new.is_none().then_some(key)).collect()
}
