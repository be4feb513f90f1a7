//! A real run as data: to be tried against another commit, or turned into a scenario.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sandbox::{CapturedEffects, Sandbox};
use crate::model::decision::{Choice, Decision};
use crate::model::engine::{Cause, Delivery, Inputs, Note, Trail, check_start_policy};
use crate::model::evidence::command::Report;
use crate::model::evidence::signal::Signal;
use crate::model::roster::GROUP;
use crate::model::workflow::Catalog;
use crate::model::workflow::model::Ending;
use crate::model::workflow::scenario::Action;
use crate::model::workflow::value::Object;

pub struct Recording {
    pub id: String,
    pub workflow: String,
    pub variables: Object,
    /// Its variables came from a parent, and not from a caller.
    pub is_child: bool,
    pub start: RecordedStep,
    pub steps: Vec<(Action, RecordedStep)>,
    pub completed: bool,
}

/// What one step of a real run read and did.
#[derive(Default)]
pub struct RecordedStep {
    /// The number of its event.
    pub seq: i64,
    pub trail: Trail,
    /// The notes that it read, in the versions that it read.
    pub notes: Vec<Note>,
}

/// Where a replayed run stops being the run that was recorded.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Departure {
    pub run: String,
    pub kind: DepartureKind,
    /// 0 is the start.
    pub step: usize,
    pub node: String,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DepartureKind {
    Diverged,
    Rejected,
}

impl RecordedStep {
    pub fn prepare(&self, effects: &mut CapturedEffects) {
        effects.remember(&self.notes);
        effects.deliveries = self.trail.sent.iter().map(|sent| sent.delivery.clone()).collect();
        effects.has_forge = !self.trail.lacked_forge;
    }

    /// A path is the same when it pauses or ends at the same node: the agent sees nothing of the nodes between.
    pub fn detour(&self, sandbox: &Sandbox) -> Option<String> {
        let was = self.trail.visited.last()?;
        let is = sandbox.state.node();
        let same = self.trail.visited.iter().zip(&sandbox.trail.visited).take_while(|(a, b)| a == b).last();
        let turn = same.map(|(node, _)| format!(", turning off at `{node}`")).unwrap_or_default();
        (*was != is).then(|| format!("went to `{is}` instead of `{was}`{turn}"))
    }
}

impl Recording {
    /// Feeds the recorded answers to the catalog, with the notes and channels that the run met.
    pub fn replay(&self, catalog: &Arc<Catalog>) -> Result<(), Departure> {
        let depart = |kind, step, node: &str, detail| Departure {
            run: self.id.clone(),
            kind,
            step,
            node: node.to_owned(),
            detail,
        };
        let mut effects = CapturedEffects::new(Delivery::Delivered);
        self.start.prepare(&mut effects);
        let inputs = Inputs { variables: self.variables.clone(), sealed: Vec::new() };
        let cause = if self.is_child { Cause::Claim(&inputs) } else { Cause::Start(&self.variables) };
        let started = catalog.workflow(&self.workflow).filter(|_| !self.is_child);
        let allowed = started.map_or(Ok(()), |it| check_start_policy(it, &self.variables));
        let mut sandbox = allowed
            .and_then(|()| Sandbox::start(catalog, &self.workflow, &self.id, cause, effects))
            .map_err(|refusal| depart(DepartureKind::Rejected, 0, "start", refusal.to_string()))?;
        if let Some(detour) = self.start.detour(&sandbox) {
            return Err(depart(DepartureKind::Diverged, 0, "start", detour));
        }
        for (step, (action, recorded)) in (1..).zip(&self.steps) {
            let node = sandbox.state.node();
            recorded.prepare(&mut sandbox.effects);
            sandbox.act(action).map_err(|refusal| depart(DepartureKind::Rejected, step, &node, refusal.to_string()))?;
            if let Some(detour) = recorded.detour(&sandbox) {
                return Err(depart(DepartureKind::Diverged, step, &node, detour));
            }
        }
        Ok(())
    }

    /// The scenario that gives the same answers and expects the same nodes.
    pub fn scenario(&self) -> Value {
        let recorded_steps = || std::iter::once(&self.start).chain(self.steps.iter().map(|(_, recorded)| recorded));
        let mut scenario = json!({"workflow": self.workflow, "description": format!("Recorded from run {}", self.id)});
        if !self.variables.is_empty() {
            scenario["variables"] = self.variables.clone().into();
        }
        let mut notes: Vec<Value> = Vec::new();
        // A key that holds the run's id was written by the run, and the scenario writes its own.
        for note in recorded_steps()
            .flat_map(|recorded| &recorded.notes)
            .filter(|note| !note.deleted && !note.key.contains(&self.id))
        {
            if !notes
                .iter()
                .any(|known| known["key"] == note.key && known["workflow"].as_str() == note.workflow.as_deref())
            {
                let mut given = json!({"key": note.key, "value": note.value, "tags": note.tags});
                note.workflow.iter().for_each(|workflow| given["workflow"] = json!(workflow));
                notes.push(given);
            }
        }
        if !notes.is_empty() {
            scenario["notes"] = notes.into();
        }
        if recorded_steps().any(|recorded| recorded.trail.lacked_forge) {
            scenario["forge"] = false.into();
        }
        match recorded_steps().flat_map(|recorded| &recorded.trail.sent).next().map(|sent| &sent.delivery) {
            Some(Delivery::NoConfiguredChannels) => scenario["channel"] = "absent".into(),
            Some(Delivery::AllFailed(_)) => scenario["channel"] = "fails".into(),
            _ => {}
        }
        scenario["start"] = json!({"node": self.start.trail.visited.last()});
        let steps = self.steps.iter().map(|(action, recorded)| {
            let mut step = match action {
                Action::Answer(answer) => json!({"input": answer}),
                Action::Teleport(id) => json!({"teleportTo": id}),
                Action::Decide(Decision { by, choice: Choice::Declined, remark }) => {
                    json!({"decline": remark, "by": by})
                }
                Action::Decide(Decision { by, remark: Some(comment), .. }) => {
                    json!({"approve": true, "comment": comment, "by": by})
                }
                Action::Decide(Decision { by, .. }) => json!({"approve": true, "by": by}),
                Action::SetVariables(variables) => json!({"set": variables}),
                Action::Command(report) => json!({"command": Report { watched: Vec::new(), ..Report::clone(report) }}),
                Action::Status(checks) => {
                    json!({"status": checks.iter().map(|check| (check.name.as_str(), json!(check.state))).collect::<Value>()})
                }
                Action::Signal(Signal { name, by, groups, failed, data }) => {
 // A scenario knows nobody's groups, and names the one that let the sender in.
 let by = groups.first().map_or(by.clone(), |group| format!("{GROUP}{group}"));
                    json!({"signal": name, "by": by, "failed": failed, "data": data})
                }
Action::Children(results) => json!({"children": results}),
                Action::Timeout => json!({"timeout": true}),
            };
            if let Some(node) = recorded.trail.visited.last() {
                step["expect"] = json!({"node": node});
            }
            step
        });
        scenario["steps"] = steps.collect();
        scenario["expect"] = json!({"completed": self.completed});
        if let Some(Ending::Failure) = recorded_steps().last().and_then(|last| last.trail.outcome) {
            scenario["expect"]["outcome"] = json!(Ending::Failure);
        }
        scenario
    }
}
