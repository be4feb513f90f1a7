//! The nodes and edges that scenarios reach.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::sandbox::Sandbox;
use crate::model::ids::NodeRef;
use crate::model::workflow::Workflow;

#[derive(Default)]
pub struct Coverage(HashMap<String, Covered>);

#[derive(Default)]
struct Covered {
    nodes: HashSet<String>,
    /// The node's position, and the connection's key.
    edges: HashSet<(usize, String)>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Uncovered {
    pub workflow: String,
    pub nodes: usize,
    pub edges: usize,
    pub uncovered_nodes: Vec<String>,
    /// As `node.connection`.
    pub uncovered_edges: Vec<String>,
}

impl Coverage {
    /// Takes in the sandbox's last step.
    pub fn add(&mut self, sandbox: &Sandbox) {
        for visit in &sandbox.trail.visited {
            let NodeRef { subgraph, node } = NodeRef::parse(visit);
            let workflow = subgraph.unwrap_or(&sandbox.context.run.workflow);
            self.0.entry(workflow.to_owned()).or_default().nodes.insert(node.to_owned());
        }
        for (workflow, position, key) in &sandbox.trail.taken {
            self.0.entry(workflow.name.to_string()).or_default().edges.insert((*position, key.clone()));
        }
    }

    pub fn of(&self, workflow: &Workflow) -> Uncovered {
        let none = Covered::default();
        let covered = self.0.get(workflow.name.as_str()).unwrap_or(&none);
        let edges = || workflow.nodes.iter().flat_map(|node| node.exits().map(move |(edge, _)| (node, &edge.key)));
        let missed = edges().filter(|(node, key)| !covered.edges.contains(&(node.position, key.to_string())));
        let ids = workflow.nodes.iter().map(|node| &node.id);
        Uncovered {
            workflow: workflow.name.to_string(),
            nodes: workflow.nodes.len(),
            edges: edges().count(),
            uncovered_nodes: ids.filter(|id| !covered.nodes.contains(*id)).cloned().collect(),
            uncovered_edges: missed.map(|(node, key)| format!("{}.{key}", node.id)).collect(),
        }
    }
}
