//! Where the value that a node tests comes from: through expressions, the branches that lead to them, and subgraphs.

use std::collections::{BTreeSet, HashSet};

use super::{Gates, reach_without};
use crate::model::limits;
use crate::model::workflow::fault::Pointer;
use crate::model::workflow::flow::graph::{Graph, can_teleport};
use crate::model::workflow::flow::unset::Watched;
use crate::model::workflow::flow::writes::{Writes, Written};
use crate::model::workflow::model::{BUILT_IN_NAMES, Call};
use crate::model::workflow::path::Path;
use crate::model::workflow::{Kind, Node, Workflow};

/// Each variable on the way round a gate costs a few searches of the graph.
const MOST_SEARCHES: usize = 2_000;

/// Who may give a variable its value without answering a task of the graph's own way.
#[derive(Clone, Copy, PartialEq)]
pub enum Setter {
    /// The variable may still have its first value there.
    Start,
    SetVariable,
    /// A node that only a teleport leads to.
    Teleport,
    /// A `read-note`, whose notes the agent can save.
    Note,
}

/// All that bears on some tests.
#[derive(Default)]
pub struct Origins<'a> {
    pub variables: Vec<(&'a str, Setter)>,
    /// The conditions, expressions and defaults, as texts that two versions can be compared by.
    pub terms: BTreeSet<String>,
}

/// A node that can choose between two ways. Its cases choose, and so do its expressions where they may fail.
pub struct Branch<'a> {
    pub node: usize,
    pub reads: Vec<(&'a Pointer, &'a Path)>,
    pub term: String,
}

pub struct Tracer<'a, 'g> {
    gates: &'g Gates<'a>,
    workflow: &'a Workflow,
    pub graph: Graph,
    writes: Writes<'a>,
    /// Whether a run gets to the node without a teleport.
    is_ordinary: Vec<bool>,
    depth: usize,
    searches_left: usize,
}

impl<'a, 'g> Tracer<'a, 'g> {
    pub fn new(gates: &'g Gates<'a>, workflow: &'a Workflow) -> Self {
        let (graph, writes) = (Graph::of(workflow), Writes::new(workflow));
        let is_ordinary = reach_without(workflow, workflow.start, |_| false);
        Self { gates, workflow, graph, writes, is_ordinary, depth: 0, searches_left: MOST_SEARCHES }
    }

    /// The nodes with one way to `via`, and another to a marked goal that passes neither `via` nor an equivalent of it.
    pub fn branches(&self, via: usize, goals: &[bool], is_equivalent: impl Fn(usize) -> bool) -> Vec<Branch<'a>> {
        let nodes = &self.workflow.nodes;
        let before = |node: usize| self.graph.previous[node].iter().copied();
        let is_open = |node: &usize| *node != via && !is_equivalent(*node);
        let leads_there = Graph::flood(nodes.len(), [via], |node| before(node).filter(|it| !goals[*it]));
        let starts = (0..nodes.len()).filter(|it| goals[*it]).filter(is_open);
        let leads_round = Graph::flood(nodes.len(), starts, |node| before(node).filter(is_open));
        let is_branch = |(index, node): &(usize, &Node)| {
            let exits = || node.exits().map(|(_, to)| to);
            self.graph.live[*index]
                && exits().any(|to| leads_there[to])
                && exits().any(|to| leads_round[to] && !leads_there[to])
        };
        let branch = |(index, node): (usize, &'a Node)| {
            let may_fail = node.routing.expressions.iter().filter(|_| node.edge("error").is_some());
            let computed = may_fail.flat_map(|it| it.value.paths().map(|(path, _)| (&it.at, path)));
            let tested = node.routing.cases.iter().flat_map(|case| case.when.paths());
            let is_way_there =
                |key: &str| node.edge(key).and_then(|edge| edge.target).is_some_and(|to| leads_there[to]);
            let cases = node.routing.cases.iter().map(|it| format!("{} {}; ", it.when, is_way_there(&it.output)));
            let term = cases.chain([is_way_there(node.routing.otherwise).to_string()]).collect();
            let reads = tested.map(|(path, _)| (&path.at, &path.inner)).chain(computed).collect();
            Branch { node: index, reads, term }
        };
        nodes.iter().enumerate().filter(is_branch).map(branch).collect()
    }

    /// What gives a path its value at a node.
    pub fn trace(&mut self, path: &'a Path, node: usize) -> Origins<'a> {
        let roots = |path: &'a Path, node: usize| path.with_indexes().into_iter().map(move |it| (&*it.root, node));
        let (mut pending, mut seen) = (Vec::from_iter(roots(path, node)), HashSet::new());
        let (workflow, mut found) = (self.workflow, Origins::default());
        while let Some((name, node)) = pending.pop() {
            if !seen.insert((name, node)) || BUILT_IN_NAMES.contains(&name) {
                continue;
            }
            found.terms.extend(workflow.defaults.get(name).map(|default| format!("{name}: {}", default.value)));
            found.variables.extend(self.setters(name, node).into_iter().map(|setter| (name, setter)));
            for write in self.writes.of(name).to_vec() {
                if let Written::Expression(expression) = write.value {
                    let statements = workflow.nodes[write.node].routing.expressions.iter();
                    found
                        .terms
                        .extend(statements.filter(|it| it.target.as_deref() == Some(name)).map(|it| it.source.clone()));
                    pending.extend(expression.paths().flat_map(|(path, _)| roots(path, write.node)));
                    for branch in self.branches_to_write(write.node, node) {
                        pending.extend(branch.reads.iter().flat_map(|(_, path)| roots(path, branch.node)));
                        found.terms.insert(branch.term);
                    }
                } else if let Kind::Subgraph(call) = &workflow.nodes[write.node].kind {
                    let inputs = self.trace_output(&workflow.nodes[write.node], call, name, &mut found);
                    pending.extend(inputs.into_iter().flat_map(|path| roots(path, write.node)));
                }
            }
        }
        found
    }

    fn may_search(&mut self) -> bool {
        self.searches_left.checked_sub(1).map(|left| self.searches_left = left).is_some()
    }

    /// Those that decide whether a run passes the writer on its way to the reader.
    fn branches_to_write(&mut self, writer: usize, reader: usize) -> Vec<Branch<'a>> {
        if !self.may_search() {
            return Vec::new();
        }
        let goals: Vec<bool> = (0..self.workflow.nodes.len()).map(|node| node == reader).collect();
        self.branches(writer, &goals, |_| false)
    }

    /// Adds what bears on a name within the subgraph that gives it back, and gives the caller's paths that do.
    fn trace_output(&mut self, node: &Node, call: &'a Call, name: &str, found: &mut Origins<'a>) -> Vec<&'a Path> {
        let child = self.gates.child(node).filter(|_| self.depth < limits::SUBGRAPH_DEPTH && self.may_search());
        let Some(child) = child else { return Vec::new() };
        let mut inner =
            Self { depth: self.depth + 1, searches_left: self.searches_left, ..Self::new(self.gates, child) };
        let mut inputs = Vec::new();
        for output in call.outputs.iter().filter(|output| output.to.root == name) {
            for end in (0..child.nodes.len()).filter(|it| child.nodes[*it].is_end()) {
                let Origins { variables, terms } = inner.trace(&output.from, end);
                let (given, own): (Vec<_>, _) = variables.into_iter().partition(|(_, setter)| *setter == Setter::Start);
                let mapped = call.inputs.iter().filter(|input| given.iter().any(|(name, _)| input.to.root == *name));
                inputs.extend(mapped.map(|input| &input.from));
                found.variables.extend(own);
                found.terms.extend(terms);
            }
        }
        self.searches_left = inner.searches_left;
        inputs
    }

    fn setters(&mut self, name: &str, node: usize) -> Vec<Setter> {
        let (workflow, writes) = (self.workflow, self.writes.of(name));
        let writers = || writes.iter().map(|write| write.node).chain(workflow.position(name));
        let is_note = writers().any(|it| matches!(workflow.nodes[it].kind, Kind::ReadNote { .. }));
        // Where the graph asks the agent for the value anyway, a teleport gives it no more say.
        let is_asked = writers().any(|it| {
            self.is_ordinary[it] && workflow.nodes[it].directive().is_some() && {
                writes.iter().all(|write| write.node != it || !matches!(write.value, Written::Expression(_)))
            }
        });
        let is_jumped = !is_asked && writers().any(|it| self.graph.live[it] && !self.is_ordinary[it]);
        let setters = [
            (workflow.policy.writable.contains_key(name), Setter::SetVariable),
            (is_note, Setter::Note),
            (is_jumped, Setter::Teleport),
            (self.may_have_first_value(name, node), Setter::Start),
        ];
        setters.into_iter().filter(|(applies, _)| *applies).map(|(_, setter)| setter).collect()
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
        if !self.may_search() {
            return true;
        }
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
