//! Two versions of a workflow as one sketch.

use std::collections::BTreeMap;

use serde_json::Value;

use super::parts::Change;
use super::read::Sketch;
use crate::model::workflow::value;

pub fn merge<'a>(mut before: Sketch<'a>, mut after: Sketch<'a>) -> Sketch<'a> {
    for (id, node) in &mut after.nodes {
        let earlier = before.nodes.get_mut(id).map(|old| std::mem::take(&mut old.edges)).unwrap_or_default();
        unite(earlier, &mut node.edges, |old, new| old.label == new.label, |edge| &mut edge.change);
    }
    // The edges that are left belong to removed nodes.
    for edge in before.nodes.values_mut().flat_map(|node| node.edges.values_mut()) {
        edge.change = Some(Change::Removed);
    }
    unite(before.nodes, &mut after.nodes, |old, new| same_node(old.source, new.source), |node| &mut node.change);

    // A block that is gone keeps its place after the block that it followed.
    let mut next = 0;
    for (id, label) in before.groups {
        let kept = after.groups.get_index_of(id);
        if kept.is_none() && after.groups.len() < crate::model::limits::NODES {
            after.groups.insert_before(next, id, label);
            next += 1;
        }
        next = kept.map_or(next, |index| index + 1);
    }
    after.start = after.start.or(before.start);
    after
}

/// Moves what only `before` has into `after`, and marks whatever differs.
fn unite<K: Ord, T>(
    mut before: BTreeMap<K, T>,
    after: &mut BTreeMap<K, T>,
    same: impl Fn(&T, &T) -> bool,
    change: impl Fn(&mut T) -> &mut Option<Change>,
) {
    for (key, new) in after.iter_mut() {
        *change(new) = match before.remove(key) {
            Some(old) => (!same(&old, new)).then_some(Change::Changed),
            None => Some(Change::Added),
        };
    }
    for (key, mut old) in before {
        *change(&mut old) = Some(Change::Removed);
        after.insert(key, old);
    }
}

/// Connections are left out, because the edges show what happened to them. A null field is an absent one.
fn same_node(old: &Value, new: &Value) -> bool {
    let keys = value::entries(old).chain(value::entries(new)).map(|(key, _)| key.as_str());
    keys.filter(|key| !matches!(*key, "connections" | "connectionLabels")).all(|key| value::same(&old[key], &new[key]))
}
