//! Runs a scenario, and finds its first difference.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Value, json};

use super::coverage::Coverage;
use super::sandbox::{CapturedEffects, Sandbox};
use crate::model::engine::{Cause, Delivery, Draft, Outcome, Refusal, Trail};
use crate::model::workflow::Catalog;
use crate::model::workflow::fault::Pointer;
use crate::model::workflow::path::{Bindings, Path};
use crate::model::workflow::scenario::{Action, Channel, Child, Expect, Given, Scenario, ScenarioStep, Script};
use crate::model::workflow::value::{self, Found};
use crate::model::workflow::work::{self, Meter};
use crate::model::{limits, words};

/// The `executionId` of every scenario's run.
pub const RUN_ID: &str = "scenario";

/// The work of a step apart from the engine's.
const STEP: usize = 100;

/// An expectation that the run didn't meet, or a step that it refused.
#[derive(Debug)]
pub struct Difference {
    pub at: Pointer,
    pub message: String,
}

/// What an expectation is held against: one step, or the whole run.
#[derive(Default)]
struct Seen {
    visited: Vec<String>,
    notifications: Vec<String>,
    rejection: Option<String>,
}

impl Seen {
    fn add(&mut self, trail: &Trail) {
        self.visited.extend(trail.visited.iter().cloned());
        self.notifications.extend(trail.sent.iter().map(|sent| sent.text.clone()));
    }
}

/// For one scenario.
pub fn meter() -> Meter {
    Meter::new(limits::SCENARIO_WORK)
}

/// The scenario's run, before its first step.
pub fn start(catalog: &Arc<Catalog>, scenario: &Scenario, meter: &Meter) -> Result<Sandbox, Difference> {
    let mut effects = CapturedEffects::new(match scenario.channel {
        Channel::Delivers => Delivery::Delivered,
        Channel::Fails => Delivery::AllFailed("the scenario's channel fails".to_owned()),
        Channel::Absent => Delivery::NoConfiguredChannels,
    });
    (effects.has_forge, effects.meter) = (scenario.has_forge, meter.clone());
    for (index, note) in scenario.notes.iter().enumerate() {
        let mut draft =
            Draft::from_json(note).map_err(|message| Difference { at: Pointer::to("/notes").index(index), message })?;
        draft.workflow = note["workflow"].as_str().map(Into::into);
        effects.remember(&[draft.after(None, 0)]);
    }
    Sandbox::start(catalog, &scenario.workflow, RUN_ID, Cause::Start(&scenario.variables), effects).map_err(|refusal| {
        Difference { at: scenario.workflow.at.clone(), message: format!("the run didn't start: {refusal}") }
    })
}

/// A scenario that exhausts the meter fails for that reason, whatever it expects.
pub fn run(
    catalog: &Arc<Catalog>,
    scenario: &Scenario,
    coverage: &mut Coverage,
    meter: &Meter,
) -> Result<(), Difference> {
    let result = start(catalog, scenario, meter).and_then(|mut run| follow("", &scenario.script, &mut run, coverage));
    if !meter.is_exhausted() {
        return result;
    }
    let message = format!("the scenario passes the limit of {} units of work", limits::number(limits::SCENARIO_WORK));
    Err(Difference { at: scenario.workflow.at.clone(), message })
}

/// `within` starts the name of each step, and says which child it is of.
fn follow(within: &str, script: &Script, sandbox: &mut Sandbox, coverage: &mut Coverage) -> Result<(), Difference> {
    let (meter, mut whole) = (sandbox.effects.meter.clone(), Seen::default());
    let mut observe = |sandbox: &Sandbox, coverage: &mut Coverage| {
        let mut step = Seen::default();
        step.add(&sandbox.trail);
        whole.add(&sandbox.trail);
        coverage.add(sandbox);
        step
    };
    compare(&format!("{within}the start"), &script.start, sandbox, &observe(sandbox, coverage))?;
    for (index, step) in script.steps.iter().enumerate() {
        let recent: usize =
            sandbox.state.frames.iter().map(|frame| frame.variables.recent() + work::to_scan(frame.node.len())).sum();
        if !meter.afford(STEP + recent) {
            break;
        }
        let name = format!("{within}step {} (at `{}`)", index + 1, sandbox.state.node());
        let action = action_of(&name, step, sandbox, coverage)?;
        let seen = match sandbox.act(&action) {
            Ok(()) => observe(sandbox, coverage),
            Err(refusal) if step.expect.rejected => {
                // It may have measured every variable that it was about to replace.
                meter.afford(sandbox.state.bytes() / 8);
                Seen { rejection: Some(refusal.to_string()), ..Seen::default() }
            }
            Err(refusal) => {
                let verb = if matches!(refusal, Refusal::Invalid { .. }) { "was rejected" } else { "was refused" };
                return Err(Difference { at: step.at.clone(), message: format!("{name} {verb}: {refusal}") });
            }
        };
        compare(&name, &step.expect, sandbox, &seen)?;
    }
    compare(&format!("{within}the run"), &script.end, sandbox, &whole)
}

/// What a step does to the run. Children that have steps of their own are run first, one after another.
pub fn action_of<'s>(
    name: &str,
    step: &'s ScenarioStep,
    sandbox: &mut Sandbox,
    coverage: &mut Coverage,
) -> Result<Cow<'s, Action>, Difference> {
    let children = match &step.given {
        Given::Action(action) => return Ok(Cow::Borrowed(action)),
        Given::Children(children) => children,
    };
    let mut results = Vec::new();
    for (position, child) in children.iter().enumerate() {
        results.push(match child {
            Child::Result(result) => result.clone(),
            Child::Script(script) => {
                let name = format!("{name}, child {}", position + 1);
                let mut run = sandbox.child(position).map_err(|refusal| Difference {
                    at: step.at.key("children").index(position),
                    message: format!("{name} didn't start: {refusal}"),
                })?;
                follow(&format!("{name}, "), script, &mut run, coverage)?;
                sandbox.effects.notes = std::mem::take(&mut run.effects.notes);
                run.result()
            }
        });
    }
    Ok(Cow::Owned(Action::Children(results)))
}

struct RunValues<'a>(Value, &'a Meter);

impl Bindings for RunValues<'_> {
    fn get(&self, name: &str) -> Option<Found<'_>> {
        self.0.get(name).filter(|value| self.1.afford_value(value)).cloned().map(Found::data)
    }
}

fn compare(name: &str, expect: &Expect, sandbox: &Sandbox, seen: &Seen) -> Result<(), Difference> {
    let differ =
        |key: &str, message: String| Err(Difference { at: expect.at.key(key), message: format!("{name}: {message}") });
    let node = sandbox.state.node();
    if expect.rejected && seen.rejection.is_none() {
        return differ("rejected", format!("expected a rejection, but the run went on to `{node}`"));
    }
    if let Some(expected) = expect.node.as_ref().filter(|expected| **expected != node) {
        return differ("node", format!("expected to be at `{expected}`, but the run is at `{node}`"));
    }
    if let Some(expected) = &expect.visited
        && let Some(difference) = first_difference(expected, &seen.visited, |a, b| a == b)
    {
        return differ("visited", format!("node {difference}"));
    }
    match (expect.completed, sandbox.is_finished()) {
        (Some(true), false) => return differ("completed", format!("expected the end, but the run waits at `{node}`")),
        (Some(false), true) => return differ("completed", format!("expected a pause, but the run ended at `{node}`")),
        _ => {}
    }
    match (expect.outcome, &sandbox.outcome) {
        (Some(_), Outcome::Paused(_)) => {
            return differ("outcome", format!("expected the end, but the run is at `{node}`"));
        }
        (Some(expected), Outcome::Finished(ending, _)) if expected != *ending => {
            return differ("outcome", format!("the run ended at `{node}`, whose outcome is {}", json!(ending)));
        }
        _ => {}
    }
    if let Some(expected) = expect.evidence.filter(|expected| *expected != sandbox.state.evidence()) {
        return differ("evidence", format!("expected `{expected}` evidence, but it is `{}`", sandbox.state.evidence()));
    }
    match (expect.stopped, &sandbox.stopped) {
        (Some(true), None) => return differ("stopped", format!("expected a stop, but the run is at `{node}`")),
        (Some(false), Some(_)) => return differ("stopped", format!("the decline at `{node}` stopped the run")),
        _ => {}
    }
    let text =
        seen.rejection.clone().or(sandbox.stopped.as_ref().map(ToString::to_string)).unwrap_or_else(|| match &sandbox
            .outcome
        {
            Outcome::Paused(prompt) => prompt.parts().join("\n\n"),
            Outcome::Finished(_, output) => format!("{:#}", Value::Object(output.clone())),
        });
    let (meter, searches) = (&sandbox.effects.meter, 1 + expect.contains.len() + expect.excludes.len());
    if !meter.afford(searches * work::to_scan(text.len())) {
        return Ok(());
    }
    if let Some(part) = expect.contains.iter().find(|part| !text.contains(*part)) {
        return differ("contains", format!("expected {part:?} in the text, which is {:?}", words::clip(&text, 400)));
    }
    if let Some(part) = expect.excludes.iter().find(|part| text.contains(*part)) {
        return differ("excludes", format!("the text of `{node}` holds {part:?}"));
    }
    if let Some(expected) = &expect.notifications
        && let Some(difference) = first_difference(expected, &seen.notifications, |part, text| text.contains(part))
    {
        return differ("notifications", format!("notification {difference}"));
    }
    if expect.variables.is_empty() {
        return Ok(());
    }
    let root = sandbox.state.frames.first();
    let variables = RunValues(root.map(|frame| sandbox.context.variables(frame)).unwrap_or_default().into(), meter);
    meter.afford_value(&variables.0);
    for (path, expected) in &expect.variables {
        let found = Path::parse(path).and_then(|path| path.resolve(&variables)).map(|found| found.value.into_owned());
        if !value::same(expected, found.as_ref().unwrap_or(&Value::Null)) {
            let found =
                found.map_or("has no value".to_owned(), |it| format!("is {}", words::clip(&it.to_string(), 200)));
            let message = format!("{name}: expected `{path}` to be {expected}, but it {found}");
            return Err(Difference { at: expect.at.key("variables").key(path), message });
        }
    }
    Ok(())
}

fn first_difference(expected: &[String], seen: &[String], agree: impl Fn(&str, &str) -> bool) -> Option<String> {
    let agreeing = expected.iter().zip(seen).take_while(|(a, b)| agree(a, b)).count();
    let show =
        |list: &[String]| list.get(agreeing).map_or("nothing".to_owned(), |it| format!("`{}`", words::clip(it, 200)));
    (agreeing < expected.len().max(seen.len()))
        .then(|| format!("{} should be {}, but is {}", agreeing + 1, show(expected), show(seen)))
}
