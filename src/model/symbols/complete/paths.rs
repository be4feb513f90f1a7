//! The paths that can have a value at a node.

use indexmap::IndexMap;
use serde_json::Value;

use super::{Offer, OfferKind};
use crate::model::check::facts::Project;
use crate::model::symbols::describe::type_of;
use crate::model::symbols::scope::Scope;
use crate::model::workflow::flow::graph::{Graph, can_teleport};
use crate::model::workflow::flow::writes::{self, Written};
use crate::model::workflow::model::BUILT_IN_NAMES;
use crate::model::workflow::path::Path;
use crate::model::workflow::value::entries;
use crate::model::workflow::{Catalog, Workflow};

/// A moment of a run.
#[derive(Clone, Copy)]
pub enum Moment {
    Any,
    /// As the run arrives at this node.
    Before(usize),
    /// Once this node has its answer.
    After(usize),
}

pub fn at(catalog: &Catalog, workflow: &Workflow, moment: Moment) -> Vec<Offer> {
    let scope = Scope::new(workflow);
    let mut paths: IndexMap<String, &Value> = IndexMap::new();
    let schema = |name: &str| scope.schemas(name).next().unwrap_or(&Value::Null);
    // What no node sets has to come from the caller.
    let is_given = |name: &&String| {
        let listed = workflow.policy.start_variables.iter().flatten().any(|it| it == *name);
        listed || scope.writes.of(name).is_empty() || workflow.policy.writable.contains_key(*name)
    };
    let project = Project::new(catalog, catalog);
    let supplied = project.handovers_to(workflow).flat_map(|handover| &handover.sets);
    for name in workflow.defaults.keys().chain(workflow.registry.keys().filter(is_given)).chain(supplied) {
        paths.insert(name.clone(), schema(name));
    }
    for (node, _) in workflow.nodes.iter().zip(passed(workflow, moment)).filter(|(_, is_passed)| *is_passed) {
        paths.extend(writes::globals(workflow, node).into_iter().map(|(name, _)| (name.to_owned(), schema(name))));
        paths.extend(writes::fields(node).into_iter().map(|(field, written)| {
            (format!("{}.{field}", node.id), if let Written::Answer(own) = written { own } else { &Value::Null })
        }));
        let output = node.command().and_then(|command| command.output.as_ref());
        paths.extend(output.map(|schema| (format!("{}.data", node.id), &schema.shown)));
    }
    paths.extend(BUILT_IN_NAMES.map(|name| (name.to_owned(), &Value::Null)));
    let mut offers = Vec::new();
    paths.into_iter().for_each(|(path, schema)| add_with_properties(path, schema, &mut offers));
    offers
}

pub fn offer(path: String, schema: &Value) -> Offer {
    let about = schema["description"].as_str().unwrap_or_default().to_owned();
    Offer { text: path, kind: OfferKind::Variable, detail: type_of(schema), about }
}

fn add_with_properties(path: String, schema: &Value, offers: &mut Vec<Offer>) {
    if Path::parse(&path).is_some() {
        offers.push(offer(path.clone(), schema));
        for (name, inner) in entries(&schema["properties"]) {
            add_with_properties(format!("{path}.{name}"), inner, offers);
        }
    }
}

/// For each node, whether a run may have done its work by then.
fn passed(workflow: &Workflow, moment: Moment) -> Vec<bool> {
    let graph = Graph::of(workflow);
    let count = workflow.nodes.len();
    let mut pauses: Vec<usize> = (0..count).filter(|it| can_teleport(&workflow.nodes[*it])).collect();
    let mut previous = |node: usize| {
        let jumps = if workflow.nodes[node].is_teleport() { std::mem::take(&mut pauses) } else { Vec::new() };
        [graph.previous[node].clone(), jumps].concat()
    };
    let seeds = match moment {
        Moment::Before(node) if graph.live[node] => previous(node),
        Moment::After(node) if graph.live[node] => vec![node],
        // A node that nothing leads to yet may come to stand anywhere.
        _ => return vec![true; count],
    };
    Graph::flood(count, seeds, previous)
}
