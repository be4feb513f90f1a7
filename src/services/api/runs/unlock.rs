//! Opens a lock with the PIN that a person has passed on.

use crate::model::run::RunSummary;
use crate::services::api::prelude::*;
use crate::services::runs::EnterPin;

pub struct Unlock {
    pub id: RunId,
    pub pin: String,
}

impl Operation for Unlock {
    type Output = RunSummary;
    const ACTION: &'static str = "unlocking a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunSummary> {
        let decided = app.runs.change(caller, &self.id, &EnterPin(&self.pin)).await?.run;
        Ok(RunSummary::from(&app.runs.move_on(&decided).await))
    }
}
