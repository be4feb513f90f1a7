//! Stops a run.

use crate::model::limits;
use crate::model::run::{EventKind, Expected, Run, RunSummary, Stop};
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct StopRun {
    pub id: RunId,
    pub reason: Option<String>,
    #[serde(skip)]
    pub expected: Expected,
}

impl Remote for StopRun {
    const NAME: &'static str = "cancel";
}

impl Operation for StopRun {
    type Output = RunSummary;
    const ACTION: &'static str = "stopping a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    fn scope(&self, caller: &Caller) -> Scope {
        caller.scope_to_steer()
    }

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunSummary> {
        // An agent has to be able to stop, however much it has to say.
        let reason = match caller.is_agent() {
            true => self.reason.map(|reason| words::clip(&reason, limits::REMARK_CHARS)),
            false => super::remark(self.reason.as_deref())?,
        };
        let stop = |run: &mut Run| {
            run.ensure_running()?;
            self.expected.ensure(run, String::new)?;
            Self::stop(run, caller, reason.clone())
        };
        Ok(RunSummary::from(&app.runs.amend(caller, &self.id, stop).await?.run))
    }
}

impl StopRun {
    pub(in crate::services::api) fn stop(
        run: &mut Run,
        caller: &Caller,
        reason: Option<String>,
    ) -> Result<Option<EventKind>> {
        run.ensure_running()?;
        run.stop(Stop { by: caller.principal.name.clone(), reason: reason.clone(), declined: false });
        Ok(Some(EventKind::Stopped { reason }))
    }
}
