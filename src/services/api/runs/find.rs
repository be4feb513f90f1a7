//! Where one run stands. This is cheap enough to poll.

use crate::model::run::RunSummary;
use crate::services::api::prelude::*;

pub struct FindRun(pub RunId);

pub struct FoundRun {
    pub summary: RunSummary,
    /// How many entries its history has.
    pub events: usize,
}

impl Operation for FindRun {
    type Output = FoundRun;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const ALSO_FOR_APPROVERS: bool = true;
    const WORK: Work = Work::Read;

    async fn perform(self, app: &App, caller: &Caller) -> Result<FoundRun> {
        let run = app.runs.find(caller, &self.0).await?;
        Ok(FoundRun { summary: RunSummary::from(&run), events: run.events() })
    }
}
