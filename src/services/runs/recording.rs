//! A stored run, as the steps that would repeat it. What a rewind has undone is left out.

use std::collections::HashMap;

use super::Runs;
use crate::model::decision::Decision;
use crate::model::engine::{Context, Input};
use crate::model::error::Result;
use crate::model::rehearse::{RecordedStep, Recording};
use crate::model::run::rewind::{self, Retraced};
use crate::model::run::{Event, EventKind, Run, RunStatus};
use crate::model::workflow::scenario::Action;

impl Runs {
    pub async fn recording(&self, run: &Run) -> Result<Recording> {
        self.recording_of(run, &self.store.events(&run.id, 0, run.events()).await?).await
    }

    async fn recording_of(&self, run: &Run, events: &[Event]) -> Result<Recording> {
        let mut recording = Recording {
            id: run.id.to_string(),
            workflow: run.workflow.to_string(),
            variables: <_>::default(),
            start: RecordedStep::default(),
            steps: Vec::new(),
            completed: run.status == RunStatus::Completed,
        };
        let mut last_decision: Option<Decision> = None;
        for event in events.iter().filter(|event| !run.has_undone(event)) {
            let mut step = RecordedStep { seq: event.seq, trail: event.trail.clone(), notes: Vec::new() };
            for (key, version) in &step.trail.notes_read {
                step.notes.extend(self.store.note_versions(run.notes_owner(), key, *version, 1).await?);
            }
            let action = match &event.kind {
                EventKind::Started { variables, .. } => {
                    recording.variables = variables.clone();
                    recording.start = step;
                    continue;
                }
                EventKind::Stepped { input: Input::Answer(answer) } => Some(Action::Answer(answer.clone())),
                EventKind::Stepped { input: Input::Teleport(id) } => Some(Action::Teleport(id.clone())),
                // Passing a lock that the agent had set itself moves nothing.
                EventKind::Unlocked { .. } if step.trail.visited.is_empty() => None,
                // With no decision before it, the step came with the PIN.
                EventKind::Unlocked { .. } => Some(Action::Decide(last_decision.unwrap_or_else(Decision::by_pin))),
                EventKind::Declined { stopped: true, .. } => event.decision().map(Action::Decide),
                EventKind::VariablesSet { variables } => Some(Action::SetVariables(variables.clone())),
                _ => {
                    last_decision = event.decision().or(last_decision);
                    continue;
                }
            };
            last_decision = None;
            recording.steps.extend(action.map(|action| (action, step)));
        }
        Ok(recording)
    }

    /// The run as it was at the event `to`. `events` are all that it has.
    pub async fn retrace(&self, run: &Run, events: &[Event], to: i64) -> Result<Retraced> {
        let catalogs = &self.deploy.site.catalogs;
        let mut context = self.context(run).await?;
        let workflow = context.catalog.workflow(&run.workflow).cloned();
        let names: Vec<&str> = workflow.iter().flat_map(|it| &it.names).map(|name| name.as_str()).collect();
        let mut contexts: HashMap<i64, Context> = HashMap::new();
        for event in events {
            if let EventKind::Started { commit, .. } | EventKind::Migrated { commit, .. } = event.kind {
                let catalog = catalogs.whole(commit).await?;
                let name = names.iter().find_map(|name| catalog.workflow(name)).map_or(&run.workflow, |it| &it.name);
                context = Context { catalog: catalog.clone(), ..self.context_at(run, commit, name).await? };
            }
            let mut playbooks = context.catalog.clone();
            if let Some(commit) = event.playbooks_commit.filter(|_| !event.playbooks.is_empty()) {
                // A force-push may have taken that commit away. Its texts matter only where one went into a variable.
                playbooks = catalogs.whole(commit).await.unwrap_or(playbooks);
            }
            contexts.insert(event.seq, Context { playbooks, now: event.at, ..context.clone() });
        }
        let recording = self.recording_of(run, events).await?;
        rewind::retrace(&recording, to, |step| contexts.get(&step.seq).unwrap_or(&context).clone())
    }
}
