//! What a workflow's locks guard, and the ways round them that an agent could take.
//!
//! A *gate* is a node that a run passes only with another's approval: a lock, an independent delegate node, or a call
//! of a workflow that can't succeed without one.

mod origins;
mod teleports;
mod variables;
mod versions;

use std::collections::HashSet;

pub use self::origins::Setter;
pub use self::teleports::Shortcut;
pub use self::variables::Fork;
pub use self::versions::lacking_lock;
use super::flow::graph::Graph;
use super::model::{Edge, Ending};
use super::{Catalog, Kind, Node, Workflow};
use crate::model::limits;

/// Each gate costs a few searches of the graph.
const MOST_GATES: usize = 200;

/// A workflow with its subgraphs.
pub struct Gates<'a> {
    catalog: &'a Catalog,
    /// The workflow itself comes first.
    workflows: Vec<&'a Workflow>,
    /// The names of those that succeed only with an approval.
    gated: HashSet<&'a str>,
}

impl<'a> Gates<'a> {
    /// Nothing where neither it nor a subgraph has a lock or an independent child.
    pub fn of(catalog: &'a Catalog, workflow: &'a Workflow) -> Option<Self> {
        let subgraphs = catalog.reach(workflow).workflows.into_values().map(|child| &**child);
        let workflows: Vec<&Workflow> = std::iter::once(workflow).chain(subgraphs).collect();
        if !workflows.iter().any(|it| it.nodes.iter().any(Node::asks_another)) {
            return None;
        }
        let gated = workflows.iter().map(|it| it.name.as_str()).collect();
        let mut gates = Self { catalog, workflows, gated };
        // Each round settles one more level of subgraphs, and no run goes deeper than the limit.
        for _ in 0..=limits::SUBGRAPH_DEPTH {
            let is_open = |it: &&&Workflow| gates.gated.contains(it.name.as_str()) && gates.succeeds_from(it, it.start);
            let open: Vec<&Workflow> = gates.workflows.iter().filter(is_open).copied().collect();
            if open.is_empty() {
                break;
            }
            for workflow in open {
                gates.gated.remove(workflow.name.as_str());
            }
        }
        Some(gates)
    }

    fn child(&self, node: &Node) -> Option<&'a Workflow> {
        self.catalog.workflow(&node.call()?.child).map(|child| &**child)
    }

    fn is_gate(&self, node: &Node) -> bool {
        let child = self.child(node).filter(|_| !node.may_skip_its_child());
        node.asks_another() || child.is_some_and(|child| self.gated.contains(child.name.as_str()))
    }

    fn gates_in(&self, workflow: &Workflow) -> Vec<usize> {
        (0..workflow.nodes.len()).filter(|it| self.is_gate(&workflow.nodes[*it])).take(MOST_GATES).collect()
    }

    /// Whether a run gets from these nodes to a successful end without any approval.
    fn succeeds_from(&self, workflow: &Workflow, entries: impl IntoIterator<Item = usize>) -> bool {
        let reached = reach_without(workflow, entries, |node| self.is_gate(&workflow.nodes[node]));
        workflow.nodes.iter().zip(reached).any(|(node, is_reached)| is_reached && is_success(node))
    }
}

fn is_success(node: &Node) -> bool {
    matches!(node.kind, Kind::End { ending: Ending::Success, .. })
}

/// Whether this gate may open on approvals that wouldn't open the standard one.
fn is_wider(lock: &Node, standard: &Node) -> bool {
    if let Some(named) = standard.delegate().filter(|it| it.is_independent) {
        return !lock
            .delegate()
            .is_some_and(|it| it.is_independent && it.workers.iter().all(|name| named.workers.contains(name)));
    }
    if lock.is_independent() {
        return standard.is_lock();
    }
    let (Kind::Lock { approvers, quorum, .. }, Kind::Lock { approvers: named, quorum: needed, .. }) =
        (&lock.kind, &standard.kind)
    else {
        return false;
    };
    let takes_others = approvers.is_empty() || approvers.iter().any(|name| !named.contains(name));
    quorum < needed || takes_others && !named.is_empty()
}

fn is_task(node: &Node) -> bool {
    node.pauses() || matches!(node.kind, Kind::Subgraph(_))
}

/// Whether a gate takes this connection after an approval.
fn is_pass(gate: &Node, edge: &Edge) -> bool {
    edge.key == gate.routing.otherwise
}

/// Marks the nodes that a run gets to from the entries while these gates stay shut.
fn reach_without(
    workflow: &Workflow,
    entries: impl IntoIterator<Item = usize>,
    is_shut: impl Fn(usize) -> bool,
) -> Vec<bool> {
    Graph::flood(workflow.nodes.len(), entries, |from| {
        let (node, is_shut) = (&workflow.nodes[from], is_shut(from));
        node.exits().filter(move |(edge, _)| !(is_shut && is_pass(node, edge))).map(|(_, to)| to)
    })
}

/// Marks what a gate was put there for: what happens after it, up to the first task.
fn next_after(workflow: &Workflow, gate: usize) -> Vec<bool> {
    let nodes = &workflow.nodes;
    let first = nodes[gate].exits().filter(|(edge, _)| is_pass(&nodes[gate], edge)).map(|(_, to)| to);
    Graph::flood(nodes.len(), first, |from| nodes[from].exits().filter(move |_| !is_task(&nodes[from])).map(|it| it.1))
}
