//! Every name that a workflow's nodes set.

use std::collections::HashMap;

use serde_json::Value;

use crate::model::workflow::expression::Expr;
use crate::model::workflow::schema::Schema;
use crate::model::workflow::value::{entries, items, strings};
use crate::model::workflow::{Kind, Node, Workflow};

/// The places that set each global.
pub struct Writes<'a>(HashMap<&'a str, Vec<Write<'a>>>);

/// One place where a global is set.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub node: usize,
    pub value: Written<'a>,
}

#[derive(Clone, Copy)]
pub enum Written<'a> {
    /// A field of an answer, with its schema.
    Answer(&'a Value),
    Expression(&'a Expr),
    Unknown,
}

impl<'a> Writes<'a> {
    pub fn new(workflow: &'a Workflow) -> Self {
        let mut writes: HashMap<&str, Vec<Write<'_>>> = HashMap::new();
        for (index, node) in workflow.nodes.iter().enumerate() {
            for (name, value) in globals(workflow, node) {
                writes.entry(name).or_default().push(Write { node: index, value });
            }
        }
        Self(writes)
    }

    pub fn of(&self, name: &str) -> &[Write<'a>] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.0.keys().copied()
    }
}

/// The fields that a node may store under its id.
pub fn fields(node: &Node) -> Vec<(&str, Written<'_>)> {
    let mut fields: Vec<_> = match node.directive() {
        Some(directive) => answer_fields(&directive.schema),
        None if node.is_lock() => ["by", "comment", "reason"].map(|name| (name, Written::Unknown)).into(),
        None => node.fields().into_iter().map(|(name, _)| (name, Written::Unknown)).collect(),
    };
    fields.extend(node.error_field().map(|name| (name, Written::Unknown)));
    fields
}

fn answer_fields(schema: &Schema) -> Vec<(&str, Written<'_>)> {
    let mut fields: Vec<_> = schema.properties().map(|(name, it)| (name.as_str(), Written::Answer(it))).collect();
    if schema.is_open() {
        let shown = &schema.shown;
        let branches = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|key| items(&shown[key]));
        let nested = branches.chain([&shown["then"], &shown["else"]]).flat_map(|it| entries(&it["properties"]));
        let named = nested.map(|(name, _)| name.as_str()).chain(strings(&shown["required"]));
        fields.extend(named.filter(|it| shown["properties"].get(it).is_none()).map(|it| (it, Written::Unknown)));
    }
    fields
}

/// The globals that a node may set, in the order in which it sets them.
pub fn globals<'a>(workflow: &Workflow, node: &'a Node) -> Vec<(&'a str, Written<'a>)> {
    let mut globals = fields(node);
    globals.retain(|(name, _)| workflow.becomes_global(node, name));
    if let Kind::Subgraph(subgraph) = &node.kind {
        globals.extend(subgraph.outputs.iter().map(|output| (output.to.root.as_str(), Written::Unknown)));
    }
    let assignments = node.routing.expressions.iter();
    globals.extend(assignments.filter_map(|it| Some((it.target.as_deref()?, Written::Expression(&it.value)))));
    globals
}
