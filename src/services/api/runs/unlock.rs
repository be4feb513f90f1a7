//! Opens a lock with the PIN that a person has passed on.

use crate::model::decision::Decision;
use crate::model::engine::Refusal;
use crate::model::run::{EventKind, RunSummary};
use crate::services::api::prelude::*;
use crate::services::runs::PendingEvent;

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
        let mut turn = app.runs.turn(&self.id).await;
        loop {
            let mut run = turn.load(caller).await?;
            run.ensure_running()?;
            let Some(lock) = run.state.lock.as_mut().filter(|lock| lock.is_closed()) else {
                return Err(run.no_closed_lock());
            };
            let outcome = lock
                .try_pin(&self.pin)
                .map_err(|error| Error::from(Refusal::Pin { error, lock: Box::new(lock.clone()) }));
            // A wrong PIN is an event too, since the lock counts it. So it is reported only once that is stored.
            let kind = match &outcome {
                Ok(()) => run.decide(Decision::by_pin(), caller.door, false)?,
                Err(error) => EventKind::Rejected { input: None, errors: vec![error.message.clone()] },
            };
            let mut pending = PendingEvent::new(run, kind, &caller.name);
            if outcome.is_ok() {
                pending.credit_pin();
            }
            if turn.commit(&mut pending).await? {
                return outcome.map(|()| RunSummary::from(&pending.run));
            }
        }
    }
}
