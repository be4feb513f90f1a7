//! The mentions in a scenario's file.

use std::sync::Arc;

use serde_json::Value;

use super::collect::{Collector, Reading};
use super::scope::Scope;
use super::workflow::{keys_at, strings_at};
use super::{Holder, Symbol, Usage};
use crate::model::ids::NodeRef;
use crate::model::rehearse::{self, Coverage, Sandbox};
use crate::model::workflow::fault::Pointer;
use crate::model::workflow::scenario::{Action, Child, Given, Scenario, Script};
use crate::model::workflow::{Catalog, Workflow};

pub fn collect(catalog: &Catalog, scenario: &Scenario, found: &mut Collector<'_>) {
    let Some(tested) = catalog.workflow(&scenario.workflow) else { return };
    let document = &scenario.document;
    let holder = Holder::Value(scenario.workflow.at.clone());
    found.add(Symbol::Workflow(tested.name.clone()), Usage::Reads, &holder, 0..scenario.workflow.len());

    variables(document, Pointer::to("/variables"), tested, found);
    // Where there are other workflows, only running the scenario shows whose step an answer is for.
    let start = || rehearse::scenario::start(&Arc::new(catalog.clone()), scenario, &rehearse::scenario::meter()).ok();
    let run = if tested.calls.is_empty() { None } else { start() };
    Walk { catalog, document, found }.script(tested, &scenario.script, run);
}

fn variables(document: &Value, at: Pointer, of: &Workflow, found: &mut Collector<'_>) {
    for (holder, name) in keys_at(document, at) {
        found.name(Symbol::Variable(of.name.clone(), name.to_owned()), Usage::Reads, holder);
    }
}

struct Walk<'w, 'a> {
    catalog: &'w Catalog,
    document: &'w Value,
    found: &'w mut Collector<'a>,
}

impl Walk<'_, '_> {
    fn script(&mut self, tested: &Workflow, script: &Script, mut run: Option<Sandbox>) {
        let (catalog, document) = (self.catalog, self.document);
        for step in &script.steps {
            let frames = run.iter().flat_map(|run| &run.state.frames);
            let stack: Vec<&Workflow> =
                frames.filter_map(|frame| Some(&**catalog.workflow(&frame.workflow)?)).collect();
            let innermost = stack.last().copied().unwrap_or(tested);
            variables(document, step.at.key("input"), innermost, self.found);
            variables(document, step.at.key("set"), innermost, self.found);
            match (&step.given, &run) {
                (Given::Action(Action::Teleport(id)), _) => {
                    let owner = stack.iter().copied().rfind(|it| it.node(id).is_some_and(|node| node.is_teleport()));
                    let symbol = Symbol::Node(owner.unwrap_or(innermost).name.clone(), id.clone());
                    self.found.name(symbol, Usage::Reads, Holder::Value(step.at.key("teleportTo")));
                }
                (Given::Children(children), Some(run)) => self.children(children, &step.at.key("children"), run),
                _ => {}
            }
            // A step that is refused leaves the run where it was, and the scenario may expect just that.
            if let Some(run) = &mut run
                && let Ok(action) = rehearse::scenario::action_of("", step, run, &mut Coverage::default())
            {
                let _ = run.act(&action);
            }
        }
        let scope = Scope::new(tested);
        for expect in script.steps.iter().map(|step| &step.expect).chain([&script.start, &script.end]) {
            // One that isn't given has the place of what would hold it.
            if ["start", "expect"].contains(&expect.at.segments().last().unwrap_or_default().as_str()) {
                expectation(catalog, &scope, document, &expect.at, self.found);
            }
        }
    }

    fn children(&mut self, children: &[Child], at: &Pointer, parent: &Sandbox) {
        let delegation = parent.state.wait.as_ref().and_then(|wait| wait.delegation());
        let Some(workflow) = delegation.and_then(|it| self.catalog.workflow(&it.workflow)) else { return };
        for (position, child) in children.iter().enumerate() {
            match child {
                Child::Script(script) => self.script(workflow, script, parent.child(position).ok()),
                Child::Result(_) => variables(self.document, at.index(position).key("output"), workflow, self.found),
            }
        }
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
