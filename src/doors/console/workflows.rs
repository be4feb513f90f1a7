//! One workflow at one pin: its graph, its nodes and its releases.

use std::collections::BTreeSet;

use axum::Extension;
use axum::extract::{Path, State};
use serde_json::{Value, json};

use super::Services;
use super::page::{Page, Shown};
use crate::adapters::store::Scope;
use crate::model::check::Diagnostic;
use crate::model::graph::{Flag, Picture};
use crate::model::workflow::config::Level;
use crate::model::workflow::schema::Schema;
use crate::model::workflow::{Kind, Node, Workflow, names, value};
use crate::services::access::Caller;
use crate::services::deploy::ledger::Unit;
use crate::services::deploy::{Live, Resolved, verdict};
use crate::services::system::blocking;

/// The fields that a node's card shows in a form of their own.
const SHOWN_APART: [&str; 7] = ["id", "type", "connections", "connectionLabels", "condition", "cases", "inputSchema"];

pub async fn show(State(app): Services, Extension(caller): Extension<Caller>, Path(spec): Path<String>) -> Shown {
    caller.require(Scope::Author, "reading a workflow")?;
    let live = app.deployer.live().await;
    let found = app.deployer.find(&live, &spec, &caller).await?;
    Ok(blocking(move || Ok(page(&live, &found, spec.split_once('@').map(|(_, pin)| pin)))).await?)
}

fn page(live: &Live, found: &Resolved, pin: Option<&str>) -> Page {
    let Resolved { workflow, catalog, .. } = found;
    let diagnostics = diagnostics(live, found);
    let flags = diagnostics.iter().filter_map(|it| Some((it.node_id.as_deref()?, flag(it.level)?)));
    let reach = catalog.reach(workflow);
    let variables = workflow.registry.iter().map(|(name, schema)| property(name, &schema.shown, false));
    let data = json!({
        "id": workflow.name,
        "title": workflow.title,
        "description": workflow.description,
        "version": found.version,
        "commit": found.commit.to_string(),
        "pin": pin,
        "notice": found.notice,
        "graph": Picture::of(workflow).with_flags(flags).inline_svg(),
        "nodes": workflow.nodes.iter().map(|node| card(workflow, node, &diagnostics)).collect::<Vec<_>>(),
        "variables": variables.collect::<Vec<_>>(),
        "reminder": workflow.reminder.as_deref().or(catalog.default_reminder(workflow)),
        "playbooks": reach.playbooks,
        "subgraphs": reach.workflows.keys().collect::<Vec<_>>(),
        "diagnostics": diagnostics,
        "releases": live.ledger.releases(Some(&Unit::workflow(&workflow.name))),
    });
    Page::new("workflow.html", data)
}

/// Gravest first. A commit that was deployed is never judged again, so only another can have errors.
fn diagnostics(live: &Live, Resolved { commit, catalog, workflow, .. }: &Resolved) -> Vec<Diagnostic> {
    let Some(file) = catalog.workflow_file(&workflow.name) else { return Vec::new() };
    let mut found = verdict::remarks(catalog, &file.path);
    if !live.ledger.was_deployed(&commit.to_string()) {
        let passed = live.deployed.as_ref().map(|deployed| &*deployed.catalog);
        found.extend(verdict::examine(catalog, Level::Error, passed).into_iter().filter(|it| it.path == file.path));
    }
    found.sort_by_key(|diagnostic| std::cmp::Reverse(diagnostic.level));
    found
}

fn flag(level: Level) -> Option<Flag> {
    match level {
        Level::Error => Some(Flag::Error),
        Level::Warning => Some(Flag::Warning),
        Level::Advice | Level::Off => None,
    }
}

fn card(workflow: &Workflow, node: &Node, diagnostics: &[Diagnostic]) -> Value {
    let fields = value::entries(workflow.source(node))
        .filter(|(name, value)| !value.is_null() && !SHOWN_APART.contains(&name.as_str()))
        .map(|(name, value)| match value {
            Value::String(text) => json!({"name": name, "text": text}),
            other => json!({"name": name, "json": format!("{other:#}")}),
        });
    let exits = node.edges.iter().map(|edge| {
        let cases = node.routing.cases.iter().filter(|case| case.output.inner == edge.key);
        json!({"key": edge.key, "to": edge.to, "when": cases.map(|case| case.when.to_string()).collect::<Vec<_>>()})
    });
    let playbooks = node.texts.iter().flat_map(|text| text.playbooks()).map(|(name, _)| names::playbook(name));
    let subgraph = match &node.kind {
        Kind::Subgraph(subgraph) => Some(&subgraph.child.inner),
        _ => None,
    };
    json!({
        "id": node.id,
        "type": node.type_name,
        "fields": fields.collect::<Vec<_>>(),
        "answer": node.directive().filter(|directive| directive.has_schema).map(|directive| answer(&directive.schema)),
        "exits": exits.collect::<Vec<_>>(),
        "playbooks": playbooks.collect::<BTreeSet<_>>(),
        "subgraph": subgraph,
        "diagnostics": diagnostics.iter().filter(|it| it.node_id.as_ref() == Some(&node.id)).collect::<Vec<_>>(),
    })
}

fn answer(schema: &Schema) -> Value {
    let properties = schema.properties().map(|(name, shape)| property(name, shape, schema.requires(name)));
    json!({"properties": properties.collect::<Vec<_>>(), "json": format!("{:#}", schema.shown)})
}

fn property(name: &str, schema: &Value, required: bool) -> Value {
    let kind = match (&schema["enum"], &schema["type"]) {
        (Value::Array(choices), _) | (_, Value::Array(choices)) => {
            choices.iter().map(Value::to_string).collect::<Vec<_>>().join(" | ")
        }
        (_, kind) => kind.as_str().unwrap_or("any").to_owned(),
    };
    json!({"name": name, "type": kind, "required": required, "description": schema["description"].as_str()})
}
