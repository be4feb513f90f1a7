//! Locks a run at the agent's own wish, and gives the step that says so.

use crate::model::engine::Cause;
use crate::model::limits;
use crate::model::run::{EventKind, Run};
use crate::services::api::prelude::*;
use crate::services::runs::{Change, Computed, PendingEvent, Telling, Transition};

pub struct LockRun {
    pub id: RunId,
    pub reason: String,
}

impl Operation for LockRun {
    type Output = String;
    const ACTION: &'static str = "locking a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyWrite;

    async fn perform(self, app: &App, caller: &Caller) -> Result<String> {
        Ok(app.runs.change(caller, &self.id, &self).await?.output)
    }
}

impl Change for LockRun {
    type Output = String;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<String>> {
        run.ensure_running()?;
        let context = transition.context(run).await?;
        let advance = transition.advance(run, &context, Cause::Lock(&self.reason)).await?;
        let kind = EventKind::Locked { reason: words::clip(&self.reason, limits::RUN_NOTE_CHARS) };
        Ok(PendingEvent::advanced(run, kind, &transition.caller.principal.name, advance, &context, Telling::default())?
            .replying())
    }
}
