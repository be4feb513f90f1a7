//! The names that a workflow defines, and what to say about one that it doesn't.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use crate::model::words;
use crate::model::workflow::declaration::{self, Form};
use crate::model::workflow::flow::writes::{Writes, fields};
use crate::model::workflow::model::BUILT_IN_NAMES;
use crate::model::workflow::path::{Hyphen, Path, name_length};
use crate::model::workflow::value::{entries, items, strings};
use crate::model::workflow::{Kind, Node, Workflow};

pub struct Names<'a> {
    workflow: &'a Workflow,
    pub writes: Writes<'a>,
    /// Names that a faulty node was meant to define. Reading them is no second fault.
    intended: HashSet<Cow<'a, str>>,
    /// A node whose answer may hold any field.
    open: Option<&'a Node>,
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

fn is_open(node: &Node) -> bool {
    node.directive().is_some_and(|directive| directive.schema.is_open())
}

impl<'a> Names<'a> {
    pub fn of(workflow: &'a Workflow) -> Self {
        let sources = items(&workflow.document["nodes"]);
        let mut is_sound = vec![false; sources.len()];
        let registered = workflow.declarations.iter().filter(|it| it.form == Form::Registry);
        let mut intended: HashSet<Cow<'_, str>> = registered.map(|it| it.name.as_str().into()).collect();
        for node in &workflow.nodes {
            intended.extend(node.directive().iter().flat_map(|it| &it.globals).map(|name| name.as_str().into()));
            is_sound[node.position] = !matches!(node.kind, Kind::Invalid)
                && node.routing.expressions.len() == items(&workflow.source(node)["expressions"]).len();
        }
        for (position, source) in sources.iter().enumerate().filter(|(position, _)| !is_sound[*position]) {
            intended.extend(intended_by(source).map(Cow::from));
            intended.extend(
                declaration::in_initial_data(&workflow.document, position).into_iter().map(|it| it.name.into()),
            );
        }
        let takes_object = |node: &&Node| {
            node.directive().is_some_and(|it| it.schema.shown["type"].as_str().is_none_or(|kind| kind == "object"))
        };
        Self {
            workflow,
            writes: Writes::new(workflow),
            intended,
            open: workflow.nodes.iter().filter(takes_object).find(|node| is_open(node)),
        }
    }

    /// Whether the name is a variable, rather than a node's results or nothing.
    pub fn is_global(&self, name: &str) -> bool {
        !self.writes.of(name).is_empty()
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
        let known = declared
            .map(String::as_str)
            .chain(self.writes.names().map(|name| name as &str))
            .chain(self.intended.iter().map(Cow::as_ref));
        let otherwise = match lookup {
            Lookup::Open(node) => format!("if `{}` answers with it, list it in that node's `properties`", node.id),
            _ => "declare it in `variableRegistry`, or ask for it in an `inputSchema`".to_owned(),
        };
        (format!("nothing defines `{root}`"), words::suggest(root, known.chain(BUILT_IN_NAMES), &otherwise))
    }
}

fn intended_by(node: &Value) -> impl Iterator<Item = &str> {
    let targets = strings(&node["expressions"]).map(str::trim_start).map(|it| &it[..name_length(it, Hyphen::Minus)]);
    let outputs = entries(&node["outputMapping"]).filter_map(|(_, to)| to.as_str()?.split(['.', '[']).next());
    let answers = entries(&node["inputSchema"]["properties"]).map(|(name, _)| name.as_str());
    answers.chain(targets).chain(outputs).chain(node["outputVariable"].as_str())
}
