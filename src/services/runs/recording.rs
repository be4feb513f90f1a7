//! A stored run, as the steps that would repeat it.

use super::Runs;
use crate::model::engine::Input;
use crate::model::error::Result;
use crate::model::rehearse::{RecordedStep, Recording};
use crate::model::run::{EventKind, Run, RunStatus};
use crate::model::workflow::scenario::Action;

impl Runs {
    pub async fn recording(&self, run: &Run) -> Result<Recording> {
        let mut recording = Recording {
            id: run.id.to_string(),
            workflow: run.workflow.to_string(),
            variables: <_>::default(),
            start: RecordedStep::default(),
            steps: Vec::new(),
            completed: run.status == RunStatus::Completed,
        };
        for event in self.store.events(&run.id, 0, usize::MAX).await? {
            let mut step = RecordedStep { trail: event.trail, notes: Vec::new() };
            for (key, version) in &step.trail.notes_read {
                step.notes.extend(self.store.note_versions(&run.owner, key, *version, 1).await?);
            }
            let action = match event.kind {
                EventKind::Started { variables, .. } => {
                    recording.variables = variables;
                    recording.start = step;
                    continue;
                }
                EventKind::Stepped { input: Input::Answer(answer) } => Action::Answer(answer),
                EventKind::Stepped { input: Input::Teleport(id) } => Action::Teleport(id),
                // Passing a lock that the agent had set itself moves nothing.
                EventKind::Unlocked if !step.trail.visited.is_empty() => Action::Approve,
                EventKind::VariablesSet { variables } => Action::SetVariables(variables),
                _ => continue,
            };
            recording.steps.push((action, step));
        }
        Ok(recording)
    }
}
