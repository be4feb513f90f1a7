//! What holds between the files of a catalog.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};

use crate::model::words;
use crate::model::workflow::file::{Role, stem};
use crate::model::workflow::flow::graph::{Graph, can_teleport};
use crate::model::workflow::outline::Handover;
use crate::model::workflow::{Catalog, File, Inventory, Node, Workflow};

pub struct Project<'a> {
    /// The basis of the file that is being checked.
    pub catalog: &'a Catalog,
    /// For hints only, on which no verdict depends.
    all_files: &'a Inventory,
    /// By the name of the child, each with the name of its caller.
    handovers: OnceCell<HashMap<&'a str, Vec<(&'a str, &'a Handover)>>>,
    unreadable: OnceCell<Vec<&'a File>>,
    named_by_unreadable: RefCell<HashMap<String, bool>>,
    endless: OnceCell<HashSet<&'a str>>,
}

impl<'a> Project<'a> {
    pub fn new(catalog: &'a Catalog, all_files: &'a Inventory) -> Self {
        Self {
            catalog,
            all_files,
            handovers: OnceCell::new(),
            unreadable: OnceCell::new(),
            named_by_unreadable: RefCell::default(),
            endless: OnceCell::new(),
        }
    }

    /// The hint for a workflow, a playbook or a skill that doesn't exist.
    pub fn suggest(&self, role: Role, name: &str, otherwise: &str) -> String {
        let unused = self.all_files.skill_items().filter_map(|item| item.outline_as(role));
        words::suggest(name, self.all_files.outlines(role).chain(unused).map(|it| it.name.as_str()), otherwise)
    }

    /// The workflow that a node runs, if it is a subgraph or delegate node and the workflow exists.
    pub fn child(&self, node: &Node) -> Option<&'a Workflow> {
        self.catalog.workflow(&node.call()?.child).map(|child| &**child)
    }

    fn callers(&self, child: &Workflow) -> &[(&'a str, &'a Handover)] {
        let handovers = self.handovers.get_or_init(|| {
            let mut by_child: HashMap<&str, Vec<_>> = HashMap::new();
            for caller in self.catalog.outlines(Role::Workflow) {
                for handover in &caller.handovers {
                    let Some(child) = self.catalog.workflow_outline(&handover.child) else { continue };
                    by_child.entry(&child.name).or_default().push((caller.name.as_str(), handover));
                }
            }
            by_child
        });
        handovers.get(child.name.as_str()).map_or(&[], Vec::as_slice)
    }

    /// Those of the subgraph nodes, in any workflow, that run this one.
    pub fn handovers_to(&self, child: &Workflow) -> impl Iterator<Item = &'a Handover> {
        self.callers(child).iter().map(|(_, handover)| *handover)
    }

    /// Whether a workflow file that can't be read may be, or may call, the workflow of this name.
    pub fn is_named_by_unreadable(&self, name: &str) -> bool {
        let unreadable = self.unreadable.get_or_init(|| {
            let workflows = self.catalog.items().filter(|item| item.role == Role::Workflow);
            workflows.filter_map(|item| Some(&**item.unoutlined()?)).collect()
        });
        let name = name.rsplit('/').next().unwrap_or(name);
        // A name is a whole value, so a quote, a bracket, a comment or the end of the line follows it.
        let ends_value =
            |after: &str| after.trim_start_matches([' ', '\t']).chars().take(1).all(|c| "\"',]}#\r\n".contains(c));
        let is_in = |text: &str| text.match_indices(name).any(|(at, _)| ends_value(&text[at + name.len()..]));
        let is_named = || unreadable.iter().any(|file| stem(&file.path) == name || is_in(&file.text));
        !unreadable.is_empty() && *self.named_by_unreadable.borrow_mut().entry(name.to_owned()).or_insert_with(is_named)
    }

    /// Whether every way to an end runs a subgraph that never returns.
    pub fn is_endless(&self, workflow: &Workflow) -> bool {
        if workflow.calls.is_empty() {
            return false;
        }
        let endless = self.endless.get_or_init(|| {
            // Every caller counts as endless until it is shown to finish. One that can't finish even if all its
            // subgraphs return is left to the rules about dead ends.
            let callers = self.catalog.workflows().filter(|it| !it.calls.is_empty() && finishes(it, |_| true));
            let mut pending: Vec<&Workflow> = callers.map(|it| &**it).collect();
            let mut endless: HashSet<&str> = pending.iter().map(|it| it.name.as_str()).collect();
            while let Some(next) = pending.pop() {
                let returns = |node: &Node| self.child(node).is_none_or(|it| !endless.contains(it.name.as_str()));
                if endless.contains(next.name.as_str()) && finishes(next, returns) {
                    endless.remove(next.name.as_str());
                    let callers = self.callers(next).iter().filter(|(name, _)| endless.contains(name));
                    pending.extend(callers.filter_map(|(name, _)| Some(&**self.catalog.workflow(name)?)));
                }
            }
            endless
        });
        endless.contains(workflow.name.as_str())
    }
}

/// Whether a run can get to an end, when a node that doesn't return can only take `error`.
fn finishes(workflow: &Workflow, returns: impl Fn(&Node) -> bool) -> bool {
    let mut teleports = workflow.teleports.as_slice();
    let reached = Graph::flood(workflow.nodes.len(), workflow.start, |index| {
        let node = &workflow.nodes[index];
        let returns = node.may_skip_its_child() || returns(node);
        let jumps = if can_teleport(node) { std::mem::take(&mut teleports) } else { &[] };
        let exits = node.exits().filter(move |(edge, _)| returns || edge.is_error()).map(|(_, to)| to);
        exits.chain(jumps.iter().copied())
    });
    workflow.nodes.iter().zip(reached).any(|(node, reached)| reached && node.is_end())
}
