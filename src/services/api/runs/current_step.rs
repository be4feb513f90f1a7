//! The text of the step that a run waits at, or the last reply of a completed run.

use crate::model::engine::Outcome;
use crate::model::run::{self, RunStatus};
use crate::services::api::prelude::*;

pub struct GetCurrentStep(pub RunId);

impl Operation for GetCurrentStep {
    type Output = String;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Read;

    async fn perform(self, app: &App, caller: &Caller) -> Result<String> {
        let run = app.runs.load(caller, &self.0).await?;
        if let (RunStatus::Completed, Some(last_step)) = (run.status, run::issuing_event(&run.attempt)) {
            return Ok(app.store.reply(&run.id, last_step).await?.unwrap_or_default());
        }
        run.ensure_running()?;
        Ok(run.header().step(&[], &Outcome::Paused(app.runs.prompt(&run).await?)))
    }
}
