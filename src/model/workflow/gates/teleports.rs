//! Teleports that join the graph behind a gate. An agent may jump to one from any task.

use super::{Gates, is_pass, is_success, next_after, reach_without};
use crate::model::workflow::flow::graph::{Graph, can_teleport};
use crate::model::workflow::{Kind, Node, Workflow};

pub struct Shortcut<'a> {
    /// The teleport, or the subgraph node whose child has it.
    pub node: &'a Node,
    pub teleport: &'a Node,
    pub gate: &'a Node,
    /// The first node behind the gate that it leads to.
    pub joins_at: &'a Node,
}

impl<'a> Gates<'a> {
    /// Those of the workflow itself.
    pub fn shortcuts(&self) -> Vec<Shortcut<'a>> {
        self.shortcuts_in(self.workflows[0])
    }

    pub(super) fn shortcuts_in(&self, workflow: &'a Workflow) -> Vec<Shortcut<'a>> {
        let (nodes, gates) = (&workflow.nodes, self.gates_in(workflow));
        let mut found: Vec<Shortcut<'a>> = gates.iter().filter_map(|gate| self.inside(workflow, *gate)).collect();
        if workflow.teleports.is_empty() {
            return found;
        }
        let (graph, ordinary) = (Graph::of(workflow), reach_without(workflow, workflow.start, |_| false));
        // Gates that stand side by side guard together what none of them guards alone.
        let groups = gates.chunks(1).chain((gates.len() > 1).then_some(&gates[..]));
        let behind: Vec<_> = groups.map(|group| (group[0], behind(workflow, &graph, group))).collect();
        for &teleport in &workflow.teleports {
            // From where it joins, the graph's own way holds. A gate on its way there is an approval of its own.
            let reached = Graph::flood(nodes.len(), [teleport], |from| {
                let (node, has_joined) = (&nodes[from], ordinary[from]);
                let exits =
                    node.exits().filter(move |(edge, _)| !(has_joined || self.is_gate(node) && is_pass(node, edge)));
                exits.map(|(_, to)| to)
            });
            let joins: Vec<usize> = (0..nodes.len()).filter(|it| reached[*it] && ordinary[*it]).collect();
            let own = || (0..nodes.len()).filter(|it| reached[*it] && !ordinary[*it]);
            let skipped = behind.iter().find_map(|(gate, behind)| {
                let join = joins.iter().copied().find(|it| behind[*it]);
                Some((
                    gate,
                    join.or_else(|| own().find(|it| self.calls_guarded(workflow, &nodes[*it], behind, &ordinary)))?,
                ))
            });
            found.extend(skipped.map(|(gate, join)| Shortcut {
                node: &nodes[teleport],
                teleport: &nodes[teleport],
                gate: &nodes[*gate],
                joins_at: &nodes[join],
            }));
        }
        found
    }

    /// Whether the node calls an internal workflow that the graph's own way calls only from behind a gate.
    fn calls_guarded(&self, workflow: &Workflow, node: &Node, behind: &[bool], ordinary: &[bool]) -> bool {
        let Some(child) = self.child(node).filter(|child| child.policy.is_internal) else { return false };
        let calls_it = |it: &usize| self.child(&workflow.nodes[*it]).is_some_and(|other| other.name == child.name);
        let callers: Vec<usize> = (0..workflow.nodes.len()).filter(|it| ordinary[*it]).filter(calls_it).collect();
        !callers.is_empty() && callers.iter().all(|it| behind[*it])
    }

    /// A teleport with which the child of a gate succeeds unapproved.
    fn inside(&self, workflow: &'a Workflow, gate: usize) -> Option<Shortcut<'a>> {
        let node = &workflow.nodes[gate];
        let child = self.child(node)?;
        let open = reach_without(child, child.start, |it| self.is_gate(&child.nodes[it]));
        let mut teleports = child.teleports.iter().filter(|_| has_task(child, &open));
        let teleport = &child.nodes[*teleports.find(|teleport| self.succeeds_from(child, [**teleport]))?];
        let joins_at = &workflow.nodes[node.edge("success")?.target?];
        Some(Shortcut { node, teleport, gate: node, joins_at })
    }
}

/// Whether the agent can jump from one of the marked nodes.
fn has_task(workflow: &Workflow, marked: &[bool]) -> bool {
    let is_task = |node: &Node| can_teleport(node) || matches!(node.kind, Kind::Subgraph(_));
    workflow.nodes.iter().zip(marked).any(|(node, is_marked)| *is_marked && is_task(node))
}

/// Marks what these gates guard against a jump. That is nothing where no task comes before them.
fn behind(workflow: &Workflow, graph: &Graph, gates: &[usize]) -> Vec<bool> {
    let nodes = &workflow.nodes;
    let open = reach_without(workflow, workflow.start, |node| gates.contains(&node));
    if !has_task(workflow, &open) {
        return vec![false; nodes.len()];
    }
    let earlier = |node: usize| graph.previous[node].iter().copied().filter(|it| open[*it]);
    let before = Graph::flood(nodes.len(), gates.iter().copied().filter(|gate| open[*gate]), earlier);
    let next: Vec<Vec<bool>> = gates.iter().map(|gate| next_after(workflow, *gate)).collect();
    let ends = (0..nodes.len()).filter(|it| is_success(&nodes[*it]));
    let can_succeed = Graph::flood(nodes.len(), ends, |node| graph.previous[node].iter().copied());
    let is_behind = |(index, node): (usize, &Node)| {
        let is_next = next.iter().any(|next| next[index]);
        match node.kind {
            // To skip the work along with its gate is fine, unless the approval itself is the result.
            Kind::End { .. } => is_success(node) && is_next && !open[index],
            // A condition may lead round a gate, and a teleport must not choose for it.
            _ if is_next => !open[index] || !before[index],
            // What only winds up a failure is open to a run that gives up.
            _ => !open[index] && can_succeed[index],
        }
    };
    nodes.iter().enumerate().map(is_behind).collect()
}
