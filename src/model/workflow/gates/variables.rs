//! Variables that an agent can set from outside the graph, and that decide whether a run passes a gate.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Gates, next_after};
use crate::model::limits;
use crate::model::workflow::fault::Pointer;
use crate::model::workflow::flow::graph::{Graph, can_teleport};
use crate::model::workflow::flow::unset::Watched;
use crate::model::workflow::flow::writes::{Writes, Written};
use crate::model::workflow::model::BUILT_IN_NAMES;
use crate::model::workflow::{Node, Workflow};

/// Each variable on the way round a gate costs a search of the graph.
const MOST_SEARCHES: usize = 2_000;

/// A place where a variable decides between a gate and a way round it.
pub struct Fork<'a> {
    /// The test, or the mapping that hands the value to a subgraph with such a test.
    pub at: &'a Pointer,
    pub variable: &'a str,
    pub setter: Setter,
    pub gate: &'a Node,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Setter {
    /// The variable may still have its first value there.
    Start,
    SetVariable,
}

/// For each workflow's name, the variables whose first values decide a gate.
type Deciding<'a> = HashMap<&'a str, BTreeMap<&'a str, &'a Node>>;

impl<'a> Gates<'a> {
    /// Those of the workflow itself.
    pub fn forks(&self) -> Vec<Fork<'a>> {
        self.forks_in(self.workflows[0], &self.deciding())
    }

    pub(super) fn forks_in(&self, workflow: &'a Workflow, deciding: &Deciding<'a>) -> Vec<Fork<'a>> {
        let is_started = workflow.name == self.workflows[0].name && !workflow.policy.is_internal;
        let is_the_agents = |fork: &Fork<'_>| match fork.setter {
            Setter::Start => is_started && workflow.lets_caller_set(fork.variable),
            Setter::SetVariable => true,
        };
        self.all_forks(workflow, deciding).into_iter().filter(is_the_agents).collect()
    }

    pub(super) fn deciding(&self) -> Deciding<'a> {
        let mut deciding = Deciding::new();
        // Each round follows the mappings one more level up.
        for _ in 0..limits::SUBGRAPH_DEPTH {
            let mut has_grown = false;
            for child in &self.workflows[1..] {
                let forks = self.all_forks(child, &deciding).into_iter().filter(|it| it.setter == Setter::Start);
                let known = deciding.entry(&child.name).or_default();
                forks.for_each(|fork| has_grown |= known.insert(fork.variable, fork.gate).is_none());
            }
            if !has_grown {
                break;
            }
        }
        deciding
    }

    /// Whoever may give the variables their first values.
    fn all_forks(&self, workflow: &'a Workflow, deciding: &Deciding<'a>) -> Vec<Fork<'a>> {
        let (nodes, graph) = (&workflow.nodes, Graph::of(workflow));
        let mut reads = Vec::new();
        for gate in self.gates_in(workflow) {
            let tests = ways_round(workflow, &graph, gate).flat_map(|fork| {
                nodes[fork].routing.cases.iter().flat_map(|case| case.when.paths()).map(move |(path, _)| (fork, path))
            });
            reads.extend(tests.map(|(fork, path)| (fork, &path.at, &path.inner, &nodes[gate])));
        }
        for (node, call) in workflow.subgraphs() {
            let deciding = self.child(node).and_then(|child| deciding.get(child.name.as_str()));
            let Some((index, deciding)) = workflow.position(&node.id).zip(deciding) else { continue };
            let inputs = call.inputs.iter().filter_map(|input| Some((input, deciding.get(input.to.root.as_str())?)));
            reads.extend(inputs.map(|(input, gate)| (index, &input.at, &input.from, *gate)));
        }
        let mut origins = Origins { workflow, writes: Writes::new(workflow), searches_left: MOST_SEARCHES };
        let mut forks = Vec::new();
        for (node, at, path, gate) in reads {
            let found = path.with_indexes().into_iter().flat_map(|path| origins.of(&path.root, node));
            forks.extend(found.map(|(variable, setter)| Fork { at, variable, setter, gate }));
        }
        forks
    }
}

/// The nodes with one way to the gate, and another to what it guards without passing it.
fn ways_round<'g>(workflow: &'g Workflow, graph: &'g Graph, gate: usize) -> impl Iterator<Item = usize> + 'g {
    let (size, guarded) = (workflow.nodes.len(), next_after(workflow, gate));
    let before = |node: usize| graph.previous[node].iter().copied();
    let to_gate = Graph::flood(size, [gate], |node| before(node).filter(|it| !guarded[*it]));
    let round = Graph::flood(size, (0..size).filter(|it| guarded[*it] && *it != gate), |node| {
        before(node).filter(|it| *it != gate)
    });
    (0..size).filter(move |node| {
        let exits = || workflow.nodes[*node].exits().map(|(_, to)| to);
        graph.live[*node] && exits().any(|to| to_gate[to]) && exits().any(|to| round[to] && !to_gate[to])
    })
}

struct Origins<'a> {
    workflow: &'a Workflow,
    writes: Writes<'a>,
    searches_left: usize,
}

impl<'a> Origins<'a> {
    /// The variables that give a name its value at a node: the name itself, and those that it is computed from.
    fn of(&mut self, name: &'a str, node: usize) -> Vec<(&'a str, Setter)> {
        let (mut pending, mut seen, mut found) = (vec![(name, node)], HashSet::new(), Vec::new());
        while let Some((name, node)) = pending.pop() {
            if !seen.insert((name, node)) || BUILT_IN_NAMES.contains(&name) {
                continue;
            }
            found.extend(self.workflow.policy.writable.contains_key(name).then_some((name, Setter::SetVariable)));
            found.extend(self.may_have_first_value(name, node).then_some((name, Setter::Start)));
            for write in self.writes.of(name) {
                if let Written::Expression(expression) = write.value {
                    pending.extend(expression.paths().map(|(path, _)| (path.root.as_str(), write.node)));
                }
            }
        }
        found
    }

    fn may_have_first_value(&mut self, name: &str, node: usize) -> bool {
        let (workflow, here) = (self.workflow, &self.workflow.nodes[node]);
        let is_field = here.fields().iter().any(|(field, is_certain)| {
            *field == name && here.directive().is_some() && (*is_certain || !workflow.declares(name))
        });
        if is_field {
            return false;
        }
        // With no search left, the safe answer is yes.
        let Some(left) = self.searches_left.checked_sub(1) else { return true };
        self.searches_left = left;
        let watched = Watched::new(workflow, &self.writes, name, None);
        let unset_exits = |from: usize| {
            let exits = workflow.nodes[from].exits().filter(|(edge, _)| !watched.is_set_along(from, edge));
            exits.map(|(_, to)| to).collect::<Vec<_>>()
        };
        // A teleport starts from any task, and so from one before the name is set.
        let mut unset = Graph::flood(workflow.nodes.len(), workflow.start, unset_exits);
        if workflow.nodes.iter().zip(&unset).any(|(node, is_unset)| *is_unset && can_teleport(node)) {
            unset = Graph::flood(unset.len(), workflow.teleports.iter().copied().chain(workflow.start), unset_exits);
        }
        unset[node]
    }
}
