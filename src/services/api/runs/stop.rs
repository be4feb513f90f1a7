//! Stops a run for good.

use crate::model::access::Door;
use crate::model::limits;
use crate::model::run::{EventKind, Run, RunStatus, RunSummary};
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct StopRun {
    pub id: RunId,
    pub reason: Option<String>,
}

impl Remote for StopRun {
    const NAME: &'static str = "cancel";
}

impl Operation for StopRun {
    type Output = RunSummary;
    const ACTION: &'static str = "stopping a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    /// In the console, only an admin acts.
    fn scope(&self, caller: &Caller) -> Scope {
        if caller.door == Door::Console { Scope::Admin } else { Self::SCOPE }
    }

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunSummary> {
        let reason = self.reason.map(|reason| words::clip(&reason, limits::RUN_NOTE_CHARS));
        let stop = |run: &mut Run| {
            run.ensure_running()?;
            run.status = RunStatus::Stopped;
            run.remind_at = None;
            Ok(EventKind::Stopped { by: caller.name.clone(), reason: reason.clone() })
        };
        Ok(RunSummary::from(&app.runs.amend(caller, &self.id, stop).await?))
    }
}
