//! Locks a run at the agent's own wish, and gives the step that says so.

use crate::model::limits;
use crate::model::run::EventKind;
use crate::services::api::prelude::*;
use crate::services::runs::PendingEvent;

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
        let mut turn = app.runs.turn(&self.id).await;
        loop {
            let run = turn.load(caller).await?;
            run.ensure_running()?;
            let context = app.runs.step_context(&run).await?;
            let advance = context.engine.lock(&run.state, &self.reason, &mut turn.effects(&run)).await;
            if turn.must_compute_again(&advance) || turn.was_overtaken() {
                continue;
            }
            let kind = EventKind::Locked { reason: words::clip(&self.reason, limits::RUN_NOTE_CHARS) };
            let mut pending = PendingEvent::advanced(run, kind, &caller.name, advance?, &context, None)?;
            if turn.commit(&mut pending).await? {
                return Ok(pending.into_reply());
            }
        }
    }
}
