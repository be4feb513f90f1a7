//! Giving the agent the task that its run is at, or the last reply of a run that has completed.

use super::resume::leave_wait;
use super::{Change, Computed, PendingEvent, Transition};
use crate::model::engine::Outcome;
use crate::model::error::Result;
use crate::model::run::{self, EventKind, Run, RunStatus};

pub struct FetchOpenTask {
    pub notice: Option<String>,
}

impl Change for FetchOpenTask {
    type Output = String;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<String>> {
        let (runs, caller) = (transition.runs, transition.caller);
        if let (RunStatus::Completed, Some(last_step)) = (run.status, run::issuing_event(&run.attempt)) {
            return Ok(Computed::unchanged(runs.store.reply(&run.id, last_step).await?.unwrap_or_default()));
        }
        run.ensure_running()?;
        // An admin's look changes nothing for the agent.
        let is_its_agent = caller.principal.name == run.owner;
        if run.state.is_released() {
            return leave_wait(run, !is_its_agent, transition).await;
        }
        let context = transition.context(run).await?;
        let mut effects = transition.effects(run);
        let (prompt, trail) = runs.pace.compute(run, None, context.engine.show(&run.state, &mut effects)).await?;
        let earlier = run.state.wait.iter().flat_map(|wait| wait.notices.iter().cloned());
        let notices: Vec<String> = self.notice.clone().into_iter().chain(earlier).chain(trail.notices()).collect();
        let text = run.header().step(&notices, &Outcome::Paused(prompt));
        let Some(wait) = run.state.wait.as_mut().filter(|wait| wait.is_unseen && is_its_agent) else {
            return Ok(Computed::unchanged(text));
        };
        wait.is_unseen = false;
        Ok(Computed::stored(PendingEvent::new(run, EventKind::Fetched, &caller.principal.name), text))
    }
}
