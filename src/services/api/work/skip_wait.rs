//! Lets the deadline of a run's wait pass at once. It has no route: only a trial does this, in its scratch store.

use crate::services::api::prelude::*;
use crate::services::runs::SkipToDeadline;

pub struct SkipWait(pub RunId);

impl Operation for SkipWait {
    /// Whether the wait had a deadline.
    type Output = bool;
    const ACTION: &'static str = "skipping a wait";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<bool> {
        Ok(app.runs.change(caller, &self.0, &SkipToDeadline).await?.output)
    }
}
