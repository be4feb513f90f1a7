//! Conflicts that no one field shows: an edge from one side to a node that the other side removed.

use std::collections::HashMap;

use serde_json::Value;

use super::{Side, Three};
use crate::model::workflow::diff::keyed::{by_id, weave};
use crate::model::workflow::value::entries;

/// Reports each such edge. Where `side` still has the node it is put back, so that the markers offer it.
pub fn mend(merged: &mut Value, documents: Three<&Value>, side: Side) -> Vec<String> {
    let sides = documents.map(|document| by_id(&document["nodes"]).unwrap_or_default());
    let nodes = by_id(&merged["nodes"]).unwrap_or_default();
    let own = sides.as_ref().of(side);
    let mut conflicts = Vec::new();
    let mut wanted = Vec::new();
    for (id, node) in &nodes {
        for (key, target) in edges(node).filter(|(_, target)| !nodes.contains_key(target)) {
            let (keeper, remover, who) = match (sides.ours.contains_key(target), sides.theirs.contains_key(target)) {
                (true, false) => (&sides.ours, &sides.theirs, "theirs"),
                (false, true) => (&sides.theirs, &sides.ours, "ours"),
                _ => continue,
            };
            // If the side that removed the node kept this edge too, the edge was broken before the merge.
            let has_edge = |node: &&Value| node["connections"][key] == target;
            if keeper.get(id).is_some_and(has_edge) && !remover.get(id).is_some_and(has_edge) {
                conflicts.push(format!("node `{id}`, `connections.{key}`: leads to `{target}`, which {who} removed"));
                wanted.push(target);
            }
        }
    }
    let mut restored: HashMap<&str, &Value> = HashMap::new();
    while let Some(id) = wanted.pop() {
        if let Some(node) = own.get(id).filter(|node| !nodes.contains_key(id) && restored.insert(id, node).is_none()) {
            wanted.extend(edges(node).map(|(_, target)| target));
        }
    }
    if !restored.is_empty() {
        let order = weave(nodes.keys().copied(), own.keys().copied());
        let whole = order.into_iter().filter_map(|id| nodes.get(id).or(restored.get(id)).copied().cloned()).collect();
        merged["nodes"] = whole;
    }
    conflicts
}

fn edges(node: &Value) -> impl Iterator<Item = (&str, &str)> {
    entries(&node["connections"]).filter_map(|(key, target)| Some((key.as_str(), target.as_str()?)))
}
