//! Recorded runs, exported as scenarios or tried against another commit. Nothing here writes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Runs;
use crate::adapters::store::{Run, RunFilter, RunStatus, What};
use crate::model::engine::Input;
use crate::model::rehearse::{Departure, DepartureKind, RecordedStep, Recording};
use crate::model::words;
use crate::model::workflow::Catalog;
use crate::model::workflow::scenario::Action;
use crate::services::access::Caller;
use crate::services::error::Result;
use crate::services::system::blocking;

/// How the recorded runs of one workflow fare.
#[derive(Serialize, Deserialize)]
pub struct Replayed {
    pub id: String,
    pub runs: usize,
    /// How many take the same path.
    pub same: usize,
    pub departures: Vec<Departure>,
}

impl Replayed {
    pub fn lines(&self) -> Vec<String> {
        let departures = self.departures.iter().map(|Departure { run, kind, step, node, detail }| {
            let verb = if *kind == DepartureKind::Rejected { "is rejected" } else { "turns off" };
            format!("  run {run} {verb} at step {step} ({node}): {}", words::one_line(detail))
        });
        let total = format!("{}: the same path for {} of {}", self.id, self.same, words::count(self.runs, "run"));
        std::iter::once(total).chain(departures).collect()
    }
}

impl Runs {
    async fn recording(&self, run: &Run) -> Result<Recording> {
        let mut recording = Recording {
            id: run.id.clone(),
            workflow: run.workflow.clone(),
            variables: <_>::default(),
            start: RecordedStep::default(),
            steps: Vec::new(),
            completed: run.status == RunStatus::Completed,
        };
        for event in self.store.events(&run.id, 0, usize::MAX).await? {
            let mut beat = RecordedStep { trail: event.trail, notes: Vec::new() };
            for (key, version) in &beat.trail.notes_read {
                beat.notes.extend(self.store.note_versions(&run.owner, key, *version, 1).await?);
            }
            let action = match event.what {
                What::Started { variables, .. } => {
                    (recording.variables, recording.start) = (variables, beat);
                    continue;
                }
                What::Stepped { input: Input::Answer(answer) } => Action::Answer(answer),
                What::Stepped { input: Input::Teleport(id) } => Action::Teleport(id),
                // Passing a lock that the agent had set itself moves nothing.
                What::Unlocked if !beat.trail.visited.is_empty() => Action::Approve,
                What::VariablesSet { variables } => Action::SetVariables(variables),
                _ => continue,
            };
            recording.steps.push((action, beat));
        }
        Ok(recording)
    }

    pub async fn export(&self, caller: &Caller, id: &str) -> Result<serde_json::Value> {
        Ok(self.recording(&self.load(caller, id).await?).await?.scenario())
    }

    /// Tries the newest `limit` runs of each workflow, or of the named ones, against the catalog.
    pub async fn replay(
        &self,
        caller: &Caller,
        catalog: &Arc<Catalog>,
        only: Option<&[String]>,
        limit: usize,
    ) -> Result<Vec<Replayed>> {
        let filter = self.visible(caller, RunFilter::default());
        let is_named =
            |id: &String, name: &String| name == id || catalog.workflow(name).is_some_and(|it| it.answers_to(id));
        let mut reports = Vec::new();
        for id in self.store.count_runs(&filter).await?.into_keys() {
            if only.is_some_and(|names| !names.iter().any(|name| is_named(&id, name))) {
                continue;
            }
            let mut runs =
                self.store.runs(&RunFilter { workflow: Some(id.clone()), ..filter.clone() }, limit, 0).await?;
            // A preview ran on a branch that may never be merged.
            runs.retain(|run| !run.preview);
            if runs.is_empty() {
                continue;
            }
            let mut departures = Vec::new();
            for run in &runs {
                let (recording, catalog) = (self.recording(run).await?, catalog.clone());
                departures.extend(blocking(move || Ok(recording.replay(&catalog).err())).await?);
            }
            reports.push(Replayed { id, runs: runs.len(), same: runs.len() - departures.len(), departures });
        }
        Ok(reports)
    }
}
