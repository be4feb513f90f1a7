//! Variables that an agent can set from outside the graph, and that decide whether a run passes a gate.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::origins::{Setter, Tracer};
use super::{Gates, is_success, is_wider, next_after};
use crate::model::limits;
use crate::model::workflow::fault::Pointer;
use crate::model::workflow::flow::graph::Graph;
use crate::model::workflow::{Node, Workflow};

/// A place where a variable decides between a gate and a way round it.
pub struct Fork<'a> {
    /// The test, or the mapping that hands the value to a subgraph with such a test.
    pub at: &'a Pointer,
    pub variable: &'a str,
    pub setter: Setter,
    pub gate: &'a Node,
}

/// What decides between the gates of one workflow and the ways round them.
#[derive(Default)]
pub(super) struct Choices<'a> {
    pub forks: Vec<Fork<'a>>,
    /// By the gate's id, the [terms](super::origins::Origins::terms) under which a run needs it.
    pub terms: BTreeMap<&'a str, BTreeSet<String>>,
}

/// For each workflow's name, the variables whose first values decide a gate.
type Deciding<'a> = HashMap<&'a str, BTreeMap<&'a str, &'a Node>>;

impl<'a> Gates<'a> {
    /// Those of the workflow itself.
    pub fn forks(&self) -> Vec<Fork<'a>> {
        self.choices_in(self.workflows[0]).forks
    }

    /// With only those forks that are the agent's to steer.
    pub(super) fn choices_in(&self, workflow: &'a Workflow) -> Choices<'a> {
        let is_started = workflow.name == self.workflows[0].name && !workflow.policy.is_internal;
        let mut choices = self.all_choices(workflow, &self.deciding());
        choices.forks.retain(|it| it.setter != Setter::Start || is_started && workflow.lets_caller_set(it.variable));
        choices
    }

    fn deciding(&self) -> Deciding<'a> {
        let mut deciding = Deciding::new();
        // Each round follows the mappings one more level up.
        for _ in 0..limits::SUBGRAPH_DEPTH {
            let mut has_grown = false;
            for child in &self.workflows[1..] {
                let forks =
                    self.all_choices(child, &deciding).forks.into_iter().filter(|it| it.setter == Setter::Start);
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
    fn all_choices(&self, workflow: &'a Workflow, deciding: &Deciding<'a>) -> Choices<'a> {
        let (nodes, mut tracer) = (&workflow.nodes, Tracer::new(self, workflow));
        let (mut choices, mut reads) = (Choices::default(), Vec::new());
        for index in self.gates_in(workflow) {
            let gate = &nodes[index];
            let is_as_strict =
                |other: usize| nodes[other].asks_another() && gate.asks_another() && !is_wider(&nodes[other], gate);
            for branch in tracer.branches(index, &self.guarded(workflow, &tracer.graph, index), is_as_strict) {
                reads.extend(branch.reads.into_iter().map(|(at, path)| (branch.node, at, path, gate)));
                choices.terms.entry(&gate.id).or_default().insert(branch.term);
            }
        }
        for (node, call) in workflow.calling_nodes() {
            let deciding = self.child(node).and_then(|child| deciding.get(child.name.as_str()));
            let Some((index, deciding)) = workflow.position(&node.id).zip(deciding) else { continue };
            let inputs = call.inputs.iter().filter_map(|input| Some((input, deciding.get(input.to.root.as_str())?)));
            reads.extend(inputs.map(|(input, gate)| (index, &input.at, &input.from, *gate)));
        }
        for (node, at, path, gate) in reads {
            let origins = tracer.trace(path, node);
            choices.forks.extend(origins.variables.into_iter().map(|(variable, setter)| Fork {
                at,
                variable,
                setter,
                gate,
            }));
            choices.terms.entry(&gate.id).or_default().extend(origins.terms);
        }
        choices
    }

    /// Marks what a way round the gate would lead to.
    fn guarded(&self, workflow: &Workflow, graph: &Graph, gate: usize) -> Vec<bool> {
        let (nodes, mut guarded) = (&workflow.nodes, next_after(workflow, gate));
        // One more lap of a task that every run has done on its way to the gate is nothing that it could get round to.
        for node in workflow.start.into_iter().flat_map(|start| graph.dominators(start, gate)) {
            guarded[node] = false;
        }
        // Where the approval is a subgraph's result, its caller can't tell one success from another.
        let is_child = workflow.name != self.workflows[0].name;
        if is_child && nodes.iter().zip(&guarded).any(|(node, is_guarded)| *is_guarded && is_success(node)) {
            nodes.iter().zip(&mut guarded).for_each(|(node, is_guarded)| *is_guarded |= is_success(node));
        }
        guarded
    }
}
