//! The mentions in a scenario's file.

use std::sync::Arc;

use serde_json::Value;

use super::collect::{Collector, Reading};
use super::scope::Scope;
use super::workflow::{keys_at, strings_at};
use super::{Holder, Symbol, Usage};
use crate::model::ids::NodeRef;
use crate::model::rehearse;
use crate::model::workflow::fault::Pointer;
use crate::model::workflow::scenario::{Action, Scenario};
use crate::model::workflow::{Catalog, Workflow};

pub fn collect(catalog: &Catalog, scenario: &Scenario, found: &mut Collector<'_>) {
    let Some(tested) = catalog.workflow(&scenario.workflow) else { return };
    let document = &scenario.document;
    let holder = Holder::Value(scenario.workflow.at.clone());
    found.add(Symbol::Workflow(tested.name.clone()), Usage::Reads, &holder, 0..scenario.workflow.len());

    let variables = |found: &mut Collector<'_>, of: &Workflow, at: Pointer| {
        for (holder, name) in keys_at(document, at) {
            found.name(Symbol::Variable(of.name.clone(), name.to_owned()), Usage::Reads, holder);
        }
    };
    variables(found, tested, Pointer::to("/variables"));
    let stacks = stacks(catalog, tested, scenario);
    let outermost = vec![&**tested];
    for (index, step) in scenario.steps.iter().enumerate() {
        let stack = stacks.get(index).unwrap_or(&outermost);
        let innermost = stack.last().copied().unwrap_or(tested);
        variables(found, innermost, step.at.key("input"));
        variables(found, innermost, step.at.key("set"));
        if let Action::Teleport(id) = &step.action {
            let owner = stack.iter().copied().rfind(|it| it.node(id).is_some_and(|node| node.is_teleport()));
            let symbol = Symbol::Node(owner.unwrap_or(innermost).name.clone(), id.clone());
            found.name(symbol, Usage::Reads, Holder::Value(step.at.key("teleportTo")));
        }
    }
    let scope = Scope::new(tested);
    let of_steps = scenario.steps.iter().map(|step| step.at.key("expect"));
    for at in of_steps.chain(["/start", "/expect"].map(Pointer::to)) {
        expectation(catalog, &scope, document, &at, found);
    }
}

fn expectation(catalog: &Catalog, scope: &Scope<'_>, document: &Value, at: &Pointer, found: &mut Collector<'_>) {
    for (holder, text) in ["node", "visited"].into_iter().flat_map(|key| strings_at(document, at.key(key))) {
        let NodeRef { subgraph, node: id } = NodeRef::parse(text);
        if let Some(owner) = catalog.workflow_outline(subgraph.unwrap_or(&scope.workflow.name)) {
            let symbol = Symbol::Node(owner.name.as_str().into(), id.to_owned());
            found.add(symbol, Usage::Reads, &holder, text.len() - id.len()..text.len());
        }
    }
    for (holder, path) in keys_at(document, at.key("variables")) {
        found.path(Reading::of(scope, &holder, path), 0);
    }
}

/// The workflows that the run is in before each step, outermost first. Where there are subgraphs, only running the
/// scenario shows whose step an answer is for.
fn stacks<'c>(catalog: &'c Catalog, tested: &Workflow, scenario: &Scenario) -> Vec<Vec<&'c Workflow>> {
    if tested.calls.is_empty() {
        return Vec::new();
    }
    let shared = Arc::new(catalog.clone());
    let Ok(mut sandbox) = rehearse::scenario::start(&shared, scenario, &rehearse::scenario::meter()) else {
        return Vec::new();
    };
    let mut stacks = Vec::new();
    for step in &scenario.steps {
        let frames = sandbox.state.frames.iter().filter_map(|frame| catalog.workflow(&frame.workflow));
        stacks.push(frames.map(|workflow| &**workflow).collect());
        // A step that is refused leaves the run where it was, and the scenario may expect just that.
        let _ = sandbox.act(&step.action);
    }
    stacks
}
