//! The list of workflows, and one at a pin: its graph, its nodes and its releases.

use std::collections::{BTreeSet, HashMap};

use super::prelude::*;
use super::{deploys, promoting, variables};
use crate::model::check::Diagnostic;
use crate::model::graph::Picture;
use crate::model::pin::{Pin, WorkflowSpec};
use crate::model::release::UnitKind;
use crate::model::workflow::schema::Schema;
use crate::model::workflow::{Catalog, Node, Workflow, names, value};
use crate::services::api::{GetOverview, InspectWorkflow, Inspection, Resolved};

/// The fields that a node's card shows in a form of their own.
const SHOWN_APART: [&str; 7] = ["id", "type", "connections", "connectionLabels", "condition", "cases", "inputSchema"];

#[derive(Deserialize)]
pub struct Filter {
    #[serde(default)]
    search: String,
}

pub async fn list(user: SignedIn, Query(Filter { search }): Query<Filter>) -> Shown {
    let (mut workflows, wanted) =
        (user.call(GetOverview { deploys: 0 }).await?.status.workflows, search.trim().to_lowercase());
    workflows.retain(|it| {
        [it.id.as_str(), &it.name, &it.description].iter().any(|text| text.to_lowercase().contains(&wanted))
    });
    let deleted = deploys::deletions(&user, UnitKind::Workflow).await.unwrap_or_default();
    Ok(Page::new("workflows.html", json!({"workflows": workflows, "deleted": deleted, "search": search})))
}

pub async fn show(user: SignedIn, Path(spec): Path<String>) -> Shown {
    let spec = WorkflowSpec::from(spec.as_str());
    let inspection = user.call(InspectWorkflow(spec.clone())).await?;
    let halts = promoting::halts_of(&user, &inspection.found.workflow.name).await?;
    Ok(blocking(|| page(&inspection, spec.pin, halts)))
}

fn page(Inspection { found, diagnostics, releases }: &Inspection, pin: Option<Pin>, halts: Value) -> Page {
    let Resolved { workflow, catalog, .. } = found;
    let flags = diagnostics.iter().filter_map(|it| Some((it.node_id.as_deref()?, it.level)));
    let reach = catalog.reach(workflow);
    let mut entrances: HashMap<&str, Vec<Value>> = HashMap::new();
    for (node, edge) in workflow.nodes.iter().flat_map(|node| node.edges.iter().map(move |edge| (node, edge))) {
        entrances.entry(edge.to.as_str()).or_default().push(json!({"from": node.id, "key": edge.key}));
    }
    let (variables, printed) = variables::of(workflow);
    let nodes = workflow.nodes.iter().zip(printed).map(|(node, printed)| {
        let mut card = card(workflow, node, diagnostics);
        card["entrances"] = json!(entrances.get(node.id.as_str()));
        card["variables"] = json!(printed);
        card
    });
    let data = json!({
        "id": workflow.name,
        "title": workflow.title,
        "description": workflow.description,
        "version": found.version,
        "commit": found.commit,
        "pin": pin,
        "notice": found.notice,
        "graph": Picture::of(workflow).with_flags(flags).inline_svg(),
        "nodes": nodes.collect::<Vec<_>>(),
        "variables": variables,
        "reminder": workflow.reminder.as_deref().or(catalog.default_reminder(workflow)),
        "playbooks": reach.playbooks,
        "playbookTexts": playbook_texts(workflow, catalog, &reach.playbooks),
        "halts": halts,
        "skills": reach.skills.keys().collect::<Vec<_>>(),
        "subgraphs": reach.workflows.keys().collect::<Vec<_>>(),
        "diagnostics": diagnostics,
        "releases": releases,
    });
    Page::new("workflow.html", data)
}

/// Each playbook's text, with the nodes that include it themselves, through another playbook or in a subgraph.
fn playbook_texts(workflow: &Workflow, catalog: &Catalog, reached: &BTreeSet<&str>) -> Vec<Value> {
    let mut includers: HashMap<&str, Vec<&str>> = HashMap::new();
    for node in &workflow.nodes {
        let mut included = catalog.playbooks_from(own_playbooks(node).collect());
        let child = node.call().and_then(|call| catalog.workflow(&call.child));
        included.extend(child.into_iter().flat_map(|child| catalog.reach(child).playbooks));
        included.into_iter().for_each(|name| includers.entry(name).or_default().push(&node.id));
    }
    let text = |name: &&str| {
        Some(json!({"name": name, "text": catalog.playbook(name)?.body.source(), "nodes": includers.get(name)}))
    };
    reached.iter().filter_map(text).collect()
}

fn own_playbooks(node: &Node) -> impl Iterator<Item = &str> {
    node.texts.iter().flat_map(|text| text.playbooks()).map(|(name, _)| names::playbook(name))
}

fn card(workflow: &Workflow, node: &Node, diagnostics: &[Diagnostic]) -> Value {
    let mut source = workflow.source(node).clone();
    if let Some(when) = node.directive().and_then(|directive| directive.gate.as_ref()?.when.as_ref()) {
        source["humanGate"]["when"] = when.to_string().into();
    }
    let fields = value::entries(&source)
        .filter(|(name, value)| !value.is_null() && !SHOWN_APART.contains(&name.as_str()))
        .map(|(name, value)| match value {
            Value::String(text) => json!({"name": name, "text": text}),
            other => json!({"name": name, "json": format!("{other:#}")}),
        });
    // The first case that holds decides, so their order is part of what they mean.
    let mut edges: Vec<_> = node.edges.iter().collect();
    edges.sort_by_key(|edge| {
        node.routing.cases.iter().position(|case| case.output.inner == edge.key).unwrap_or(usize::MAX)
    });
    let exits = edges.into_iter().map(|edge| {
        let cases = node.routing.cases.iter().filter(|case| case.output.inner == edge.key);
        let when: Vec<_> = cases.map(|case| case.when.to_string()).collect();
        json!({"key": edge.key, "label": workflow.edge_label(node, &edge.key), "to": edge.to, "when": when})
    });
    json!({
        "id": node.id,
        "type": node.type_name,
        "fields": fields.collect::<Vec<_>>(),
        "answer": node.directive().filter(|directive| directive.has_schema).map(|directive| answer(&directive.schema)),
        "exits": exits.collect::<Vec<_>>(),
        "playbooks": own_playbooks(node).collect::<BTreeSet<_>>(),
        "subgraph": node.call().map(|call| &call.child.inner),
        "diagnostics": diagnostics.iter().filter(|it| it.node_id.as_ref() == Some(&node.id)).collect::<Vec<_>>(),
    })
}

fn answer(schema: &Schema) -> Value {
    let properties = schema.properties().map(|(name, shape)| variables::property(name, shape, schema.requires(name)));
    json!({"properties": properties.collect::<Vec<_>>(), "json": format!("{:#}", schema.shown)})
}
