//! The names that a workflow defines, and the nodes that set them.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::model::words;
use crate::model::workflow::expression::Expr;
use crate::model::workflow::model::BUILT_IN_NAMES;
use crate::model::workflow::path::{Hyphen, Path, name_length};
use crate::model::workflow::schema::Schema;
use crate::model::workflow::value::{entries, items, strings};
use crate::model::workflow::{Kind, Node, Workflow};

pub struct Names<'a> {
    workflow: &'a Workflow,
    writes: HashMap<&'a str, Vec<Write<'a>>>,
    /// Names that a faulty node was meant to define. Reading them is no second fault.
    intended: HashSet<&'a str>,
    /// A node whose answer may hold any field.
    open: Option<&'a Node>,
}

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

#[derive(Clone, Copy)]
pub enum Lookup<'a> {
    Defined,
    /// The path starts at this node, which never stores such a field.
    NoField(&'a Node),
    /// Nothing declares the name, but this node's answer may hold it.
    Open(&'a Node),
    Undefined,
}

/// The fields that a node may store under its id.
pub fn fields(node: &Node) -> Vec<(&str, Written<'_>)> {
    let mut fields: Vec<_> = match node.directive() {
        Some(directive) => answer_fields(&directive.schema),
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

fn is_open(node: &Node) -> bool {
    node.directive().is_some_and(|directive| directive.schema.is_open())
}

impl<'a> Names<'a> {
    pub fn of(workflow: &'a Workflow) -> Self {
        let mut writes: HashMap<&str, Vec<Write<'_>>> = HashMap::new();
        let mut is_sound = vec![false; items(&workflow.document["nodes"]).len()];
        let mut intended: HashSet<&str> = keys(&workflow.document["variableRegistry"]).collect();
        for (index, node) in workflow.nodes.iter().enumerate() {
            for (name, value) in globals(workflow, node) {
                writes.entry(name).or_default().push(Write { node: index, value });
            }
            intended.extend(node.directive().iter().flat_map(|it| &it.globals).map(String::as_str));
            is_sound[node.position] = !matches!(node.kind, Kind::Invalid)
                && node.routing.expressions.len() == items(&workflow.source(node)["expressions"]).len();
        }
        let faulty = items(&workflow.document["nodes"]).iter().zip(is_sound).filter(|(_, is_sound)| !is_sound);
        intended.extend(faulty.flat_map(|(source, _)| intended_by(source)));
        let takes_object = |node: &&Node| {
            node.directive().is_some_and(|it| it.schema.shown["type"].as_str().is_none_or(|kind| kind == "object"))
        };
        Self { workflow, writes, intended, open: workflow.nodes.iter().filter(takes_object).find(|node| is_open(node)) }
    }

    pub fn writes(&self, name: &str) -> &[Write<'a>] {
        self.writes.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether the name is a variable, rather than a node's results or nothing.
    pub fn is_global(&self, name: &str) -> bool {
        self.writes.contains_key(name)
            || self.workflow.defaults.contains_key(name)
            || self.intended.contains(name)
            || BUILT_IN_NAMES.contains(&name)
    }

    pub fn lookup(&self, path: &Path) -> Lookup<'a> {
        if self.is_global(&path.root) || path.is_all_variables() {
            return Lookup::Defined;
        }
        let Some(node) = self.workflow.node(&path.root) else {
            return self.open.map_or(Lookup::Undefined, Lookup::Open);
        };
        let stores = |field| fields(node).iter().any(|(name, _)| *name == field);
        let is_known = path.field().is_none_or(stores) || is_open(node) || matches!(node.kind, Kind::Invalid);
        if is_known { Lookup::Defined } else { Lookup::NoField(node) }
    }

    /// What is wrong with a path that isn't defined, and what to do about it.
    pub fn describe(&self, path: &Path, lookup: Lookup<'_>) -> (String, String) {
        let root = &path.root;
        if let Lookup::NoField(node) = lookup {
            let field = path.field().unwrap_or_default();
            let stored = || fields(node).into_iter().map(|(name, _)| name);
            let otherwise = match words::listed(stored(), 8) {
                _ if self.is_global(field) => format!("`{field}` is a variable: read it without `{root}.`"),
                none if none.is_empty() => "it stores nothing, so read the node that does".to_owned(),
                some => format!("read one of {some}"),
            };
            return (format!("node `{root}` has no field `{field}`"), words::suggest(field, stored(), &otherwise));
        }
        let declared = self.workflow.defaults.keys().chain(self.workflow.nodes.iter().map(|node| &node.id));
        let known = declared.map(String::as_str).chain(self.writes.keys().chain(&self.intended).copied());
        let otherwise = match lookup {
            Lookup::Open(node) => format!("if `{}` answers with it, list it in that node's `properties`", node.id),
            _ => "declare it in `variableRegistry`, or ask for it in an `inputSchema`".to_owned(),
        };
        (format!("nothing defines `{root}`"), words::suggest(root, known.chain(BUILT_IN_NAMES), &otherwise))
    }
}

fn keys(object: &Value) -> impl Iterator<Item = &str> {
    entries(object).map(|(key, _)| key.as_str())
}

fn intended_by(node: &Value) -> impl Iterator<Item = &str> {
    let targets = strings(&node["expressions"]).map(str::trim_start).map(|it| &it[..name_length(it, Hyphen::Minus)]);
    let outputs = entries(&node["outputMapping"]).filter_map(|(_, to)| to.as_str()?.split(['.', '[']).next());
    let objects = [&node["inputSchema"]["properties"], &node["initialData"], &node["initialData"]["variables"]];
    objects.into_iter().flat_map(keys).chain(targets).chain(outputs).chain(node["outputVariable"].as_str())
}
