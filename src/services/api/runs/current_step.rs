//! The text of the step that a run waits at, or the last reply of a completed run.

use crate::services::api::prelude::*;
use crate::services::runs::FetchOpenTask;

pub struct GetCurrentStep(pub RunId);

impl Operation for GetCurrentStep {
    type Output = String;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<String> {
        Ok(app.runs.change(caller, &self.0, &FetchOpenTask { notice: None }).await?.output)
    }
}
