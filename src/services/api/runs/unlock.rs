//! Opens a lock with the PIN that a person has passed on.

use crate::model::engine::Refusal;
use crate::model::run::{EventKind, Run, RunSummary};
use crate::services::api::prelude::*;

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
        // A wrong PIN is an event too, since the lock counts it. So it is reported only once that is stored.
        let mut outcome = Ok(());
        let try_pin = |run: &mut Run| {
            let lock = run.closed_lock()?;
            outcome = lock.try_pin(&self.pin).map_err(|error| Error::from(Refusal::Pin { error, lock: lock.clone() }));
            Ok(match &outcome {
                Ok(()) => EventKind::Approved { by: "PIN".to_owned() },
                Err(error) => EventKind::Rejected { input: None, errors: vec![error.message.clone()] },
            })
        };
        let run = app.runs.amend(caller, &self.id, try_pin).await?;
        outcome.map(|()| RunSummary::from(&run))
    }
}
