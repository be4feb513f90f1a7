//! Tries recorded runs against files, which need not be committed. Nothing is sent or stored.

use std::sync::Arc;

use super::{CountRuns, RunSelection};
use crate::model::rehearse::Departure;
use crate::model::workflow::Inventory;
use crate::services::api::prelude::*;

pub struct ReplayOnFiles {
    pub inventory: Arc<Inventory>,
    /// By default all that have runs.
    pub workflows: Option<Vec<WorkflowId>>,
    /// The newest runs to try, for each workflow.
    pub limit: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Replays {
    pub workflows: Vec<Replayed>,
}

/// How the recorded runs of one workflow fare.
#[derive(Serialize, Deserialize)]
pub struct Replayed {
    pub id: WorkflowId,
    pub runs: usize,
    /// How many take the same path.
    pub same: usize,
    pub departures: Vec<Departure>,
}

impl Operation for ReplayOnFiles {
    type Output = Replays;
    const ACTION: &'static str = "replaying runs";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Replays> {
        let mut workflows = Vec::new();
        for id in CountRuns(RunSelection::default()).perform(app, caller).await?.into_keys() {
            let filter = RunSelection { workflow: Some(id.clone()), ..<_>::default() }.filter(app, caller).await?;
            if !filter.workflows.iter().any(|name| self.is_asked_for(name)) {
                continue;
            }
            let mut runs = app.store.runs(&filter, self.limit, 0).await?;
            // A preview ran on a branch that may never be merged.
            runs.retain(|run| !run.preview);
            let mut departures = Vec::new();
            for run in &runs {
                let catalog = self.inventory.load(self.inventory.find_workflow(&run.workflow)?, &app.repo)?;
                departures.extend(app.runs.recording(run).await?.replay(&catalog).err());
            }
            if !runs.is_empty() {
                workflows.push(Replayed { id, runs: runs.len(), same: runs.len() - departures.len(), departures });
            }
        }
        Ok(Replays { workflows })
    }
}

impl ReplayOnFiles {
    fn is_asked_for(&self, name: &WorkflowId) -> bool {
        let means_it = |asked: &WorkflowId| {
            asked == name
                || self.inventory.workflow_outline(asked).is_some_and(|it| it.names.iter().any(|own| *own == **name))
        };
        self.workflows.as_ref().is_none_or(|asked| asked.iter().any(means_it))
    }
}
