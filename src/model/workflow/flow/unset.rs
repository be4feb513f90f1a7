//! Read before write: which nodes a run can get to before anything sets a name.
//!
//! [`on_arrival`] looks only at the graph, for many names at once. A caller then confirms what it finds with a
//! [`Routes`](super::routes::Routes) search, which also knows the conditions, along the edges that
//! [`Watched::is_set_along`] rules in.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::writes::{Writes, Written};
use crate::model::workflow::checks::Event;
use crate::model::workflow::model::Edge;
use crate::model::workflow::{Kind, Node, Workflow};

/// How many names [`on_arrival`] follows at once.
pub const BATCH: usize = u64::BITS as usize;

/// A variable, a node's results or one field of them, with the nodes that set it.
pub struct Watched {
    writers: BTreeMap<usize, Unusual>,
}

/// Whether a node has set a name also when it leaves by these two connections.
#[derive(Clone, Copy, Default)]
struct Unusual {
    on_error: bool,
    on_timeout: bool,
}

impl Unusual {
    fn sets_along(self, edge: &Edge) -> bool {
        (self.on_error || !edge.is_error()) && (self.on_timeout || !edge.is_timeout())
    }
}

impl Watched {
    pub fn new(workflow: &Workflow, writes: &Writes<'_>, root: &str, field: Option<&str>) -> Self {
        let mut writers = BTreeMap::<usize, Unusual>::new();
        for write in writes.of(root) {
            // A node's expressions take effect together or not at all.
            let is_assignment = matches!(write.value, Written::Expression(_));
            writers.entry(write.node).or_default().on_error |=
                !is_assignment && is_stored_on_failure(&workflow.nodes[write.node], root);
        }
        if let Some(index) = workflow.position(root) {
            let (node, writer) = (&workflow.nodes[index], writers.entry(index).or_default());
            writer.on_error |= field.is_none_or(|field| is_stored_on_failure(node, field));
            writer.on_timeout = matches!(node.kind, Kind::Wait(Event::Status { .. }) | Kind::Delegate(_));
        }
        Self { writers }
    }

    pub fn has_writers(&self) -> bool {
        !self.writers.is_empty()
    }

    /// Whether a run that leaves the node by this edge has set the name there.
    pub fn is_set_along(&self, from: usize, edge: &Edge) -> bool {
        self.writers.get(&from).is_some_and(|writer| writer.sets_along(edge))
    }
}

/// An answer and a notification's status are stored before their node can fail. Other nodes store only the cause.
fn is_stored_on_failure(node: &Node, field: &str) -> bool {
    matches!(node.kind, Kind::Directive(_) | Kind::Notify(_)) || node.error_field() == Some(field)
}

/// For each node, which names of a batch some path gets there without setting.
pub struct Unset(Vec<u64>);

impl Unset {
    /// `name` is a position in the batch.
    pub fn contains(&self, node: usize, name: usize) -> bool {
        self.0[node] >> name & 1 == 1
    }
}

/// Follows up to [`BATCH`] names, all unset at the entries, along the edges that `follows` allows.
///
/// `ranks` are those of [`Graph::ranks`](super::graph::Graph::ranks). In their order, few nodes are visited twice.
pub fn on_arrival<'w>(
    workflow: &Workflow,
    ranks: &[usize],
    batch: impl IntoIterator<Item = &'w Watched>,
    entries: impl IntoIterator<Item = usize>,
    follows: impl Fn(usize, usize) -> bool,
) -> Unset {
    let nodes = &workflow.nodes;
    let mut set_on_success = vec![0_u64; nodes.len()];
    let (mut set_on_failure, mut set_on_timeout) = (set_on_success.clone(), set_on_success.clone());
    for (bit, watched) in batch.into_iter().take(BATCH).enumerate() {
        for (&node, writer) in &watched.writers {
            set_on_success[node] |= 1 << bit;
            set_on_failure[node] |= u64::from(writer.on_error) << bit;
            set_on_timeout[node] |= u64::from(writer.on_timeout) << bit;
        }
    }
    let mut unset = vec![0; nodes.len()];
    let arrival = |node: usize, bits: u64| (Reverse(ranks[node]), node, bits);
    let mut pending: BinaryHeap<_> = entries.into_iter().map(|entry| arrival(entry, u64::MAX)).collect();
    while let Some((_, from, arriving)) = pending.pop() {
        if arriving & !unset[from] == 0 {
            continue;
        }
        unset[from] |= arriving;
        for (edge, to) in nodes[from].exits().filter(|(_, to)| follows(from, *to)) {
            let set = match edge {
                _ if edge.is_error() => set_on_failure[from],
                _ if edge.is_timeout() => set_on_timeout[from],
                _ => set_on_success[from],
            };
            pending.push(arrival(to, unset[from] & !set));
        }
    }
    Unset(unset)
}
