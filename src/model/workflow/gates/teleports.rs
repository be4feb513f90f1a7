//! Teleports that join the graph behind a gate. An agent may jump to one from any task.

use std::collections::HashSet;

use super::{Gates, MOST_GATES, is_pass, is_success, next_after, reach_without};
use crate::model::limits;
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
        if self.workflows.iter().all(|it| it.teleports.is_empty()) {
            return Vec::new();
        }
        let asking = self.asking();
        let (nodes, gates) = (&workflow.nodes, self.possible_gates(workflow, &asking));
        let mut found: Vec<Shortcut<'a>> =
            gates.iter().filter_map(|gate| self.inside(workflow, *gate, &asking)).collect();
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
                let (node, has_joined, is_gate) = (&nodes[from], ordinary[from], gates.contains(&from));
                let exits = node.exits().filter(move |(edge, _)| !(has_joined || is_gate && is_pass(node, edge)));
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

    /// The names of the workflows with a gate on a way to success, even if a condition may lead round it.
    fn asking(&self) -> HashSet<&'a str> {
        let mut asking = self.gated.clone();
        for _ in 0..=limits::SUBGRAPH_DEPTH {
            let asks = |workflow: &&&Workflow| {
                let gates = self.possible_gates(workflow, &asking);
                let passes = gates
                    .iter()
                    .map(|gate| &workflow.nodes[*gate])
                    .flat_map(|gate| gate.exits().filter(move |(edge, _)| is_pass(gate, edge)).map(|(_, to)| to));
                !asking.contains(workflow.name.as_str()) && succeeds_directly(workflow, &gates, passes)
            };
            let found: Vec<&str> = self.workflows.iter().filter(asks).map(|it| it.name.as_str()).collect();
            if found.is_empty() {
                break;
            }
            asking.extend(found);
        }
        asking
    }

    /// The locks, and the subgraphs that are `asking`.
    fn possible_gates(&self, workflow: &Workflow, asking: &HashSet<&str>) -> Vec<usize> {
        let may_ask =
            |node: &Node| node.asks_another() || self.child(node).is_some_and(|it| asking.contains(it.name.as_str()));
        (0..workflow.nodes.len()).filter(|it| may_ask(&workflow.nodes[*it])).take(MOST_GATES).collect()
    }

    /// Whether the node calls an internal workflow that the graph's own way calls only from behind a gate.
    fn calls_guarded(&self, workflow: &Workflow, node: &Node, behind: &[bool], ordinary: &[bool]) -> bool {
        let Some(child) = self.child(node).filter(|child| child.policy.is_internal) else { return false };
        let calls_it = |it: &usize| self.child(&workflow.nodes[*it]).is_some_and(|other| other.name == child.name);
        let callers: Vec<usize> = (0..workflow.nodes.len()).filter(|it| ordinary[*it]).filter(calls_it).collect();
        !callers.is_empty() && callers.iter().all(|it| behind[*it])
    }

    /// A teleport with which the child of a gate succeeds unapproved.
    fn inside(&self, workflow: &'a Workflow, gate: usize, asking: &HashSet<&str>) -> Option<Shortcut<'a>> {
        let node = &workflow.nodes[gate];
        let child = self.child(node)?;
        let gates = self.possible_gates(child, asking);
        let open = reach_without(child, child.start, |it| gates.contains(&it));
        let mut teleports = child.teleports.iter().filter(|_| has_task(child, &open));
        let teleport = &child.nodes[*teleports.find(|teleport| succeeds_directly(child, &gates, [**teleport]))?];
        let joins_at = &workflow.nodes[node.edge("success")?.target?];
        Some(Shortcut { node, teleport, gate: node, joins_at })
    }
}

/// Whether the agent can jump from one of the marked nodes.
fn has_task(workflow: &Workflow, marked: &[bool]) -> bool {
    let is_task = |node: &Node| can_teleport(node) || matches!(node.kind, Kind::Subgraph(_));
    workflow.nodes.iter().zip(marked).any(|(node, is_marked)| *is_marked && is_task(node))
}

/// Marks the nodes on the ways from the start to these gates. `open` marks what a run gets to while they are shut.
fn before(graph: &Graph, gates: &[usize], open: &[bool]) -> Vec<bool> {
    let earlier = |node: usize| graph.previous[node].iter().copied().filter(|it| open[*it]);
    Graph::flood(open.len(), gates.iter().copied().filter(|gate| open[*gate]), earlier)
}

/// Whether a run gets from the entries to a successful end without passing one of these gates, or going back to before one.
fn succeeds_directly(workflow: &Workflow, gates: &[usize], entries: impl IntoIterator<Item = usize>) -> bool {
    let nodes = &workflow.nodes;
    let open = reach_without(workflow, workflow.start, |node| gates.contains(&node));
    let before = before(&Graph::of(workflow), gates, &open);
    let reached = Graph::flood(nodes.len(), entries, |from| {
        let (node, is_gate, is_before) = (&nodes[from], gates.contains(&from), before[from]);
        node.exits().filter(move |(edge, _)| !(is_before || is_gate && is_pass(node, edge))).map(|(_, to)| to)
    });
    nodes.iter().zip(reached).any(|(node, is_reached)| is_reached && is_success(node))
}

/// Marks what these gates guard against a jump. That is nothing where no task comes before them.
fn behind(workflow: &Workflow, graph: &Graph, gates: &[usize]) -> Vec<bool> {
    let nodes = &workflow.nodes;
    let open = reach_without(workflow, workflow.start, |node| gates.contains(&node));
    if !has_task(workflow, &open) {
        return vec![false; nodes.len()];
    }
    let before = before(graph, gates, &open);
    let next: Vec<Vec<bool>> = gates.iter().map(|gate| next_after(workflow, *gate)).collect();
    let ends = (0..nodes.len()).filter(|it| is_success(&nodes[*it]));
    let can_succeed = Graph::flood(nodes.len(), ends, |node| graph.previous[node].iter().copied());
    let is_next = |node: usize| next.iter().any(|next| next[node]);
    // A condition may lead round a gate, and a teleport must not choose for it. That goes for the work that follows too.
    let is_guarded = |node: usize| is_next(node) && !(open[node] && before[node]);
    let free = Graph::flood(nodes.len(), workflow.start, |from| {
        nodes[from].exits().map(|(_, to)| to).filter(|to| open[*to] && !is_guarded(*to))
    });
    let is_behind = |(index, node): (usize, &Node)| match node.kind {
        // To skip the work along with its gate is fine, unless the approval itself is the result.
        Kind::End { .. } => is_success(node) && is_next(index) && !open[index],
        // What only winds up a failure is open to a run that gives up.
        _ => is_guarded(index) || !free[index] && can_succeed[index],
    };
    nodes.iter().enumerate().map(is_behind).collect()
}
