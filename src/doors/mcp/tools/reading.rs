//! The ways in which `manage` shows a workflow.

use super::prelude::*;
use crate::model::workflow::value::entries;
use crate::model::workflow::{Node, Workflow};

const DEFAULT_LIMIT: usize = 1_000;

pub fn whole(workflow: &Workflow, page: Page) -> Value {
    let paging = page.or_limit(DEFAULT_LIMIT);
    // The first page carries everything but the nodes, and so has room for fewer of them.
    let rest = match paging.offset {
        0 => fit(without(&workflow.document, "nodes"), limits::PAGE_BYTES * 3 / 4),
        _ => json!({}),
    };
    let room = limits::PAGE_BYTES - rest.to_string().len().min(limits::PAGE_BYTES * 7 / 8);
    let nodes = workflow.nodes.iter().skip(paging.offset).take(paging.limit).map(|node| workflow.source(node));
    joined(paging.within(room, "nodes", nodes, workflow.nodes.len()), rest)
}

pub fn structure(workflow: &Workflow, page: Page) -> Value {
    let outlines = workflow.nodes.iter().map(|node| outline(workflow, node));
    let metadata = fit(workflow.document["metadata"].clone(), 2_000);
    joined(page.or_limit(DEFAULT_LIMIT).of_all("nodes", outlines), json!({"metadata": metadata}))
}

pub fn node(workflow: &Workflow, id: &str) -> Result<Value> {
    Ok(json!({"node": fit(source(workflow, id)?.clone(), limits::PAGE_BYTES)}))
}

pub fn nodes(workflow: &Workflow, ids: &[String], page: Page) -> Result<Value> {
    let nodes = ids.iter().take(limits::NODES).map(|id| source(workflow, id)).collect::<Result<Vec<_>>>()?;
    Ok(page.or_limit(DEFAULT_LIMIT).of_all("nodes", nodes))
}

pub fn node_list(workflow: &Workflow, kind: Option<String>, page: Page) -> Value {
    let nodes = workflow.nodes.iter().filter(|node| kind.as_ref().is_none_or(|kind| *kind == node.type_name));
    let briefs = nodes.map(|node| {
        let preview = node.texts.first().map(|text| words::clip(&words::one_line(text.source()), 100));
        json!({"id": node.id, "type": node.type_name, "preview": preview})
    });
    page.or_limit(DEFAULT_LIMIT).of_all("nodes", briefs)
}

pub fn search(workflow: &Workflow, query: &str, page: Page) -> Value {
    let query = query.to_lowercase();
    let found = workflow.nodes.iter().filter_map(|node| matches_in(workflow, node, &query));
    page.or_limit(DEFAULT_LIMIT).of_all("nodes", found)
}

pub fn variable_list(workflow: &Workflow, page: Page) -> Value {
    let unregistered = workflow.defaults.keys().filter(|name| !workflow.registry.contains_key(*name));
    let variables = workflow.registry.keys().chain(unregistered).filter_map(|name| declaration(workflow, name));
    page.or_limit(DEFAULT_LIMIT).of_all("variables", variables.map(|variable| fit(variable, 1_000)))
}

pub fn variable(workflow: &Workflow, name: &str) -> Result<Value> {
    let found = declaration(workflow, name).ok_or_else(|| {
        Error::not_found(format!("`{}` is not declared", words::clip(name, 100))).hint("`list-variables` shows them")
    })?;
    Ok(fit(found, limits::PAGE_BYTES))
}

fn source<'a>(workflow: &'a Workflow, id: &str) -> Result<&'a Value> {
    workflow.require(id).map(|node| workflow.source(node)).map_err(Error::not_found)
}

fn without(object: &Value, left_out: &str) -> Value {
    entries(object).filter(|(key, _)| *key != left_out).map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn outline(workflow: &Workflow, node: &Node) -> Value {
    let mut outline =
        json!({"id": node.id, "type": node.type_name, "connections": workflow.source(node)["connections"]});
    if !node.routing.cases.is_empty() {
        outline["cases"] = node.routing.cases.iter().map(|case| format!("{}: {}", *case.output, case.when)).collect();
    }
    outline
}

/// The node's fields that hold the query, each with the line that does.
fn matches_in(workflow: &Workflow, node: &Node, query: &str) -> Option<Value> {
    let hit = |(key, value): (&String, &Value)| {
        let text = value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned);
        let line = text
            .to_lowercase()
            .contains(query)
            .then(|| text.lines().find(|line| line.to_lowercase().contains(query)))?;
        Some((key.clone(), Value::from(words::clip(line.unwrap_or(&text).trim(), 240))))
    };
    let matches: serde_json::Map<_, _> = entries(workflow.source(node)).filter_map(hit).collect();
    (!matches.is_empty()).then(|| json!({"id": node.id, "type": node.type_name, "matches": matches}))
}

fn declaration(workflow: &Workflow, name: &str) -> Option<Value> {
    let schema = workflow.registry.get(name).map(|schema| without(&schema.shown, "default"));
    let default = workflow.defaults.get(name).map(|default| &default.value);
    (schema.is_some() || default.is_some()).then(|| json!({"name": name, "schema": schema, "value": default}))
}
