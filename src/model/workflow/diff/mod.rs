//! The one node diff: how the nodes and edges of two workflows differ. Reports, bumps and pictures all word this.

pub mod keyed;
pub mod pairing;

use indexmap::IndexMap;
use serde::Serialize;

use self::keyed::{ChangedKey, changed_fields};
use self::pairing::{Pairing, Reroute};
use super::value::same_field;
use super::{Node, Workflow};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Added,
    Removed,
    Modified,
    Renamed,
}

impl Status {
    pub fn between<T>(old: Option<T>, new: Option<T>) -> Self {
        match (old, new) {
            (None, _) => Self::Added,
            (_, None) => Self::Removed,
            _ => Self::Modified,
        }
    }
}

/// Which of the two workflows have an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Both,
    Before,
    After,
}

/// The id of an edge's node, its key and the id of its target. A renamed node has its new id.
pub type EdgeId<'a> = (&'a str, &'a str, &'a str);

/// One node in both workflows, or in the one that has it.
pub struct NodeDiff<'a> {
    /// The new node, or else the old one.
    pub node: &'a Node,
    pub old: Option<&'a Node>,
    pub new: Option<&'a Node>,
    /// The fields that differ, apart from `id` and `connections`.
    pub fields: Vec<ChangedKey<'a>>,
    pub reroutes: Vec<Reroute<'a>>,
}

impl<'a> NodeDiff<'a> {
    pub fn renamed_from(&self) -> Option<&'a str> {
        self.old.map(|old| old.id.as_str()).filter(|id| *id != self.node.id)
    }

    /// `Modified` stands for any node that kept its id, whether or not it differs.
    pub fn status(&self) -> Status {
        if self.renamed_from().is_some() { Status::Renamed } else { Status::between(self.old, self.new) }
    }

    /// Whether anything but its edges differs. The schema of an answer also changes with the registry.
    pub fn is_edited(&self) -> bool {
        let [old, new] = [self.old, self.new].map(|node| Some(&node?.directive()?.schema.shown));
        self.fields.iter().any(|(key, ..)| *key != "connectionLabels") || !same_field(old, new)
    }
}

/// Every node of the new workflow in its order, and then the removed ones.
pub fn nodes<'a>(pairing: &Pairing<'a>) -> Vec<NodeDiff<'a>> {
    let diff = |node, old: Option<&'a Node>, new: Option<&'a Node>| {
        let was = old.map(|old| pairing.before.source(old)).unwrap_or_default();
        let is = new.map(|new| pairing.after.source(new)).unwrap_or_default();
        let fields = changed_fields(was, is).filter(|(key, ..)| !matches!(*key, "id" | "connections")).collect();
        NodeDiff { node, old, new, fields, reroutes: pairing.reroutes(old, new) }
    };
    let present = pairing.after.nodes.iter().map(|new| diff(new, pairing.old_node(new), Some(new)));
    present.chain(pairing.removed().map(|old| diff(old, Some(old), None))).collect()
}

/// Every edge of the new workflow in its order, and then the removed ones.
pub fn edges<'a>(pairing: &Pairing<'a>) -> IndexMap<EdgeId<'a>, Presence> {
    fn all(workflow: &Workflow) -> impl Iterator<Item = EdgeId<'_>> {
        workflow.nodes.iter().flat_map(|node| node.edges.iter().map(|edge| (&*node.id, &*edge.key, &*edge.to)))
    }
    let mut edges: IndexMap<_, _> = all(pairing.after).map(|edge| (edge, Presence::After)).collect();
    for (from, key, to) in all(pairing.before) {
        let edge = (pairing.new_id(from), key, pairing.new_id(to));
        edges.entry(edge).and_modify(|presence| *presence = Presence::Both).or_insert(Presence::Before);
    }
    edges
}
