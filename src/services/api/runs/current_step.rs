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
        let (prompt, trail) = app.runs.prompt(&run).await?;
        Ok(run.header().step(&trail.notices(), &Outcome::Paused(prompt)))
    }
}
