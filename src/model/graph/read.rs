//! From a workflow to a picture, by way of a sketch in which everything is still known by name.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use serde_json::Value;

use super::parts::{Delta, Edge, Group, Likelihood, Node};
use super::shape::Shape;
use super::{Picture, face};
use crate::model::workflow::checks::Event;
use crate::model::workflow::flow::graph::Graph;
use crate::model::workflow::model::Ending;
use crate::model::workflow::{self, Kind, Workflow, value};

const LABEL_COLUMNS: usize = 28;
/// Enough for a tooltip. The node itself shows less.
const DETAIL_COLUMNS: usize = 300;

pub struct Sketch<'a> {
    pub title: &'a str,
    pub start: Option<&'a str>,
    pub nodes: BTreeMap<&'a str, SketchedNode<'a>>,
    /// The label of each `progress` block, by its id.
    pub groups: IndexMap<&'a str, &'a str>,
}

pub struct SketchedNode<'a> {
    pub model: &'a workflow::Node,
    pub source: &'a Value,
    /// By connection key and target.
    pub edges: BTreeMap<(&'a str, &'a str), SketchedEdge<'a>>,
    pub reachable: bool,
    pub renamed_from: Option<&'a str>,
    pub delta: Option<Delta>,
}

pub struct SketchedEdge<'a> {
    /// In place of the connection's key.
    pub label: Option<&'a str>,
    /// Whether it is its node's one way on, which needs no name.
    pub lone: bool,
    pub likelihood: Likelihood,
    pub delta: Option<Delta>,
}

impl<'a> Sketch<'a> {
    pub fn of(workflow: &'a Workflow) -> Self {
        let block = |block: &'a Value| {
            let id = block["id"].as_str()?;
            Some((id, block["label"].as_str().unwrap_or(id)))
        };
        let mut nodes = BTreeMap::new();
        for (model, reachable) in workflow.nodes.iter().zip(Graph::of(workflow).live) {
            // Of two nodes with one id, edges lead to the first.
            nodes.entry(model.id.as_str()).or_insert_with(|| SketchedNode::of(workflow, model, reachable));
        }
        Self {
            title: if workflow.title.is_empty() { &workflow.name } else { &workflow.title },
            start: workflow.start.map(|start| workflow.nodes[start].id.as_str()),
            nodes,
            groups: value::items(&workflow.document["progress"]["nodes"]).iter().filter_map(block).collect(),
        }
    }

    pub fn finish(self) -> Picture {
        let mut nodes: BTreeMap<&str, Node> = self.nodes.iter().map(|(id, node)| (*id, self.node(node))).collect();
        for (_, target) in self.nodes.values().flat_map(|node| node.edges.keys()) {
            nodes.entry(target).or_insert_with(|| bare(target, Shape::Broken, "missing"));
        }
        let position: HashMap<&str, usize> = nodes.keys().copied().zip(0..).collect();
        let mut edges = Vec::new();
        for (id, node) in &self.nodes {
            let from = position[id];
            edges.extend(node.edges.iter().map(|((key, target), edge)| edge.finish(from, key, position[target])));
        }
        edges
            .sort_by_key(|edge| (edge.from, edge.delta == Some(Delta::Removed), edge.likelihood, !is_plain(&edge.key)));
        let group = |(id, label): (&&str, &&str)| Group { id: (*id).to_owned(), label: face::clip(label, 60) };
        Picture {
            title: face::clip(self.title, DETAIL_COLUMNS),
            nodes: nodes.into_values().collect(),
            edges,
            groups: self.groups.iter().map(group).collect(),
            start: self.start.map(|id| position[id]),
        }
    }

    fn node(&self, node: &SketchedNode<'_>) -> Node {
        let (shape, caption) = look(node.model);
        Node {
            detail: face::clip(&detail(node.model), DETAIL_COLUMNS),
            group: node.source["progressNodeId"].as_str().and_then(|id| self.groups.get_index_of(id)),
            reachable: node.reachable,
            renamed_from: node.renamed_from.map(|id| face::clip(id, 60)),
            delta: node.delta,
            ..bare(&node.model.id, shape, caption)
        }
    }
}

impl<'a> SketchedNode<'a> {
    fn of(workflow: &'a Workflow, model: &'a workflow::Node, reachable: bool) -> Self {
        let edges = model.edges.iter().map(|edge| {
            // Beside named cases, `success` would read as one more outcome, and often the wrong one.
            let is_fallback = edge.key == "success" && !model.routing.cases.is_empty();
            let label = workflow.edge_label(model, &edge.key).or(is_fallback.then_some("otherwise"));
            let lone = model.edges.len() == 1 && is_plain(&edge.key);
            let sketched = SketchedEdge { label, lone, likelihood: likelihood(model, &edge.key), delta: None };
            ((edge.key.as_str(), edge.to.as_str()), sketched)
        });
        Self {
            model,
            source: workflow.source(model),
            edges: edges.collect(),
            reachable,
            renamed_from: None,
            delta: None,
        }
    }
}

impl SketchedEdge<'_> {
    fn finish(&self, from: usize, key: &str, to: usize) -> Edge {
        let name = self.label.unwrap_or(if self.lone { "" } else { key });
        let label = face::clip(&format!("{} {name}", self.delta.map_or("", Delta::sign)), LABEL_COLUMNS);
        Edge {
            from,
            to,
            key: key.to_owned(),
            label,
            likelihood: self.likelihood,
            delta: self.delta,
            taken: false,
            weight: 0,
        }
    }
}

fn is_plain(key: &str) -> bool {
    matches!(key, "default" | "success")
}

fn bare(id: &str, shape: Shape, caption: &'static str) -> Node {
    Node { id: id.to_owned(), shape, caption, reachable: true, ..Node::default() }
}

fn likelihood(node: &workflow::Node, key: &str) -> Likelihood {
    match key {
        _ if !node.can_take(key) => Likelihood::Idle,
        "error" => Likelihood::Failure,
        "false" => Likelihood::Alternative,
        _ if node.other_ways().any(|way| way == key) => Likelihood::Alternative,
        _ => Likelihood::Main,
    }
}

fn look(node: &workflow::Node) -> (Shape, &'static str) {
    match &node.kind {
        Kind::Start => (Shape::Start, "start"),
        Kind::End { ending: Ending::Failure, .. } => (Shape::End, "end · failure"),
        Kind::End { .. } => (Shape::End, "end"),
        Kind::Directive(_) if node.is_teleport() => (Shape::Teleport, "teleport"),
        Kind::Directive(directive) if directive.gate.is_some() => (Shape::Directive, "directive · human gate"),
        Kind::Directive(_) => (Shape::Directive, "directive"),
        Kind::Route if node.type_name == "expression" => (Shape::Expression, "expression"),
        Kind::Route => (Shape::Condition, "condition"),
        Kind::Subgraph(_) => (Shape::Subgraph, "subgraph"),
        Kind::Delegate(delegate) if delegate.is_independent => (Shape::Subgraph, "delegate · independent"),
        Kind::Delegate(_) => (Shape::Subgraph, "delegate"),
        Kind::Lock { .. } => (Shape::Lock, "lock"),
        Kind::Command(_) => (Shape::Check, "command"),
        Kind::Wait(Event::Status { .. }) => (Shape::Check, "wait · status"),
        Kind::Wait(Event::Signal { .. }) => (Shape::Check, "wait · signal"),
        Kind::Wait(Event::Time) => (Shape::Check, "wait · timer"),
        Kind::ReadNote { .. } => (Shape::Data, "read note"),
        Kind::WriteNote { .. } | Kind::WriteNotes { .. } => (Shape::Data, "write note"),
        Kind::UpsertNote { .. } => (Shape::Data, "upsert note"),
        Kind::Materialize { .. } => (Shape::Data, "materialize"),
        Kind::Notify(_) => (Shape::Notification, "notification"),
        Kind::Invalid => (Shape::Broken, "invalid"),
    }
}

fn detail(node: &workflow::Node) -> String {
    let parts: Vec<String> = match (&node.kind, node.routing.cases.as_slice()) {
        (Kind::Subgraph(subgraph), _) => vec![subgraph.child.inner.clone()],
        (Kind::Delegate(delegate), _) => {
            let each = delegate.each().map(|each| format!("each of {}", each.from));
            std::iter::once(delegate.call.child.inner.clone()).chain(each).collect()
        }
        (Kind::Command(command), _) => vec![command.source()],
        (Kind::Wait(event), _) => vec![event.subject(node.timeout)],
        (Kind::Lock { approvers, quorum: quorum @ 2.., .. }, _) if approvers.is_empty() => {
            vec![format!("{quorum} people")]
        }
        (Kind::Lock { approvers, quorum: quorum @ 2.., .. }, _) => {
            vec![format!("{quorum} of {}", approvers.join(", "))]
        }
        (Kind::Lock { approvers, .. }, _) if !approvers.is_empty() => vec![approvers.join(", ")],
        (Kind::Invalid, _) => vec![node.type_name.clone()],
        (Kind::Route, []) => node.routing.expressions.iter().map(|statement| statement.source.clone()).collect(),
        (Kind::Route, [case]) => vec![case.when.to_string()],
        (Kind::Route, cases) => cases.iter().map(|case| format!("{}: {}", case.output.inner, case.when)).collect(),
        _ => Vec::new(),
    };
    parts.join("; ")
}
