//! What several rules need to know about a workflow, each part worked out once and only when asked for.

pub mod laps;
pub mod names;
pub mod playbooks;
mod project;
pub mod prose;
pub mod schemas;
pub mod sources;
pub mod steps;

use std::cell::OnceCell;
use std::collections::HashSet;

use self::names::{Lookup, Names};
pub use self::project::Project;
use self::steps::Step;
use crate::model::workflow::checks::Event;
use crate::model::workflow::fault::Pointer;
use crate::model::workflow::flow::graph::Graph;
use crate::model::workflow::flow::reads::{self, Read};
use crate::model::workflow::flow::routes::Routes;
use crate::model::workflow::flow::writes::Writes;
use crate::model::workflow::gates::Gates;
use crate::model::workflow::path::Path;
use crate::model::workflow::{Kind, Workflow};

pub struct Facts<'a> {
    pub project: &'a Project<'a>,
    pub workflow: &'a Workflow,
    cache: Cache<'a>,
}

#[derive(Default)]
struct Cache<'a> {
    graph: OnceCell<Graph>,
    gates: OnceCell<Option<Gates<'a>>>,
    loops: OnceCell<Vec<Option<usize>>>,
    names: OnceCell<Names<'a>>,
    reads: OnceCell<Vec<Read<'a>>>,
    routes: OnceCell<Routes<'a>>,
    steps: OnceCell<Vec<Step<'a>>>,
    subschemas: OnceCell<Vec<schemas::Subschema<'a>>>,
    foreign_keys: OnceCell<Vec<(&'a str, Pointer)>>,
    supplied: OnceCell<HashSet<&'a str>>,
}

impl<'a> Facts<'a> {
    pub fn new(project: &'a Project<'a>, workflow: &'a Workflow) -> Self {
        Self { project, workflow, cache: Cache::default() }
    }

    pub fn graph(&self) -> &Graph {
        self.cache.graph.get_or_init(|| Graph::of(self.workflow))
    }

    /// Nothing where no lock is in reach.
    pub fn gates(&self) -> Option<&Gates<'a>> {
        self.cache.gates.get_or_init(|| Gates::of(self.project.catalog, self.workflow)).as_ref()
    }

    pub fn names(&self) -> &Names<'a> {
        self.cache.names.get_or_init(|| Names::of(self.workflow))
    }

    pub fn writes(&self) -> &Writes<'a> {
        &self.names().writes
    }

    pub fn reads(&self) -> &[Read<'a>] {
        self.cache.reads.get_or_init(|| reads::of(self.project.catalog, self.workflow))
    }

    pub fn routes(&self) -> &Routes<'a> {
        self.cache.routes.get_or_init(|| Routes::of(self.workflow, self.writes()))
    }

    /// The directives, in the order of the nodes.
    pub fn steps(&self) -> &[Step<'a>] {
        self.cache.steps.get_or_init(|| steps::of(self.project.catalog, self.workflow))
    }

    pub fn step(&self, node: usize) -> Option<&Step<'a>> {
        self.steps().get(self.steps().binary_search_by_key(&node, |step| step.index).ok()?)
    }

    /// The keys in schemas that are no JSON Schema keywords.
    pub fn foreign_keys(&self) -> &[(&'a str, Pointer)] {
        self.cache.foreign_keys.get_or_init(|| schemas::foreign_keys(self.subschemas()))
    }

    pub fn subschemas(&self) -> &[schemas::Subschema<'a>] {
        self.cache.subschemas.get_or_init(|| schemas::subschemas(self.workflow))
    }

    /// A number that is equal for nodes on one loop, and nothing for a node on none.
    pub fn loop_of(&self, node: usize) -> Option<usize> {
        self.cache.loops.get_or_init(|| self.graph().group_of_each(&self.graph().loops(|_| true)))[node]
    }

    /// Marks the nodes that a run can get to from the seeds, if it goes no further than any stop.
    pub fn reach(&self, seeds: impl IntoIterator<Item = usize>, is_stop: impl Fn(usize) -> bool) -> Vec<bool> {
        let next = &self.graph().next;
        Graph::flood(next.len(), seeds, |node| if is_stop(node) { &[] } else { next[node].as_slice() }.iter().copied())
    }

    /// Where the connection from one node to another is written.
    pub fn connection(&self, from: usize, to: usize) -> Pointer {
        let node = &self.workflow.nodes[from];
        let key = node.exits().find(|(_, target)| *target == to).map_or("", |(edge, _)| &edge.key);
        node.at().key("connections").key(key)
    }

    /// Whether a run stops at this node until a person acts, or sends it a signal.
    pub fn waits_for_person(&self, node: usize) -> bool {
        matches!(self.workflow.nodes[node].kind, Kind::Lock { .. } | Kind::Wait(Event::Signal { .. }))
            || self.step(node).is_some_and(Step::involves_person)
    }

    /// `a → b → … → y → z`.
    pub fn trail(&self, nodes: &[usize]) -> String {
        let id = |node: &usize| self.workflow.nodes[*node].id.as_str();
        let ids: Vec<&str> = match nodes.len() {
            ..=9 => nodes.iter().map(id).collect(),
            length => nodes[..3].iter().map(id).chain(["…"]).chain(nodes[length - 5..].iter().map(id)).collect(),
        };
        ids.join(" → ")
    }

    /// Whether the `inputMapping` of some calling workflow sets this name.
    pub fn is_supplied(&self, name: &str) -> bool {
        let supplied = || self.project.handovers_to(self.workflow).flat_map(|handover| &handover.sets);
        self.cache.supplied.get_or_init(|| supplied().map(String::as_str).collect()).contains(name)
    }

    /// What defines a path, in this workflow or in its callers.
    pub fn lookup(&self, path: &Path) -> Lookup<'a> {
        match self.names().lookup(path) {
            Lookup::Defined => Lookup::Defined,
            _ if self.is_supplied(&path.root) || self.project.is_named_by_unreadable(&self.workflow.name) => {
                Lookup::Defined
            }
            other => other,
        }
    }
}
