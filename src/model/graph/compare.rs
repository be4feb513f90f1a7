//! Two versions of a workflow as one sketch, marked with what their diff says.

use std::collections::btree_map::Entry;

use super::parts::Delta;
use super::read::Sketch;
use crate::model::limits;
use crate::model::workflow::Workflow;
use crate::model::workflow::diff::pairing::Pairing;
use crate::model::workflow::diff::{self, Presence, Status};

pub fn sketch<'a>(before: &'a Workflow, after: &'a Workflow) -> Sketch<'a> {
    let pairing = Pairing::new(before, after);
    let mut sketch = Sketch::of(after);
    add_earlier(&mut sketch, Sketch::of(before), &pairing);

    // In reverse, because of two nodes with one id the sketch shows the first.
    for difference in diff::nodes(&pairing).iter().rev() {
        let Some(node) = sketch.nodes.get_mut(difference.node.id.as_str()) else { continue };
        node.renamed_from = difference.renamed_from();
        node.delta = match difference.status() {
            Status::Added => Some(Delta::Added),
            Status::Removed => Some(Delta::Removed),
            Status::Renamed => Some(Delta::Renamed),
            Status::Modified => difference.is_edited().then_some(Delta::Changed),
        };
    }
    for ((from, key, to), presence) in diff::edges(&pairing) {
        let Some(edge) = sketch.nodes.get_mut(from).and_then(|node| node.edges.get_mut(&(key, to))) else { continue };
        match presence {
            Presence::Before => edge.delta = Some(Delta::Removed),
            Presence::After => edge.delta = Some(Delta::Added),
            Presence::Both => {}
        }
    }
    sketch
}

/// Adds the nodes, edges and blocks that only the earlier sketch has, and marks the edges whose label differs.
fn add_earlier<'a>(sketch: &mut Sketch<'a>, earlier: Sketch<'a>, pairing: &Pairing<'a>) {
    for (id, mut old_node) in earlier.nodes {
        let old_edges = std::mem::take(&mut old_node.edges);
        let node = sketch.nodes.entry(pairing.new_id(id)).or_insert(old_node);
        for ((key, target), old_edge) in old_edges {
            match node.edges.entry((key, pairing.new_id(target))) {
                Entry::Vacant(gone) => drop(gone.insert(old_edge)),
                Entry::Occupied(kept) if kept.get().label != old_edge.label => {
                    kept.into_mut().delta = Some(Delta::Changed);
                }
                Entry::Occupied(_) => {}
            }
        }
    }
    // A block that is gone keeps its place after the block that it followed.
    let mut next = 0;
    for (id, label) in earlier.groups {
        match sketch.groups.get_index_of(id) {
            Some(kept) => next = kept + 1,
            None if sketch.groups.len() < limits::NODES => {
                sketch.groups.insert_before(next, id, label);
                next += 1;
            }
            None => {}
        }
    }
    sketch.start = sketch.start.or(earlier.start.map(|id| pairing.new_id(id)));
}
