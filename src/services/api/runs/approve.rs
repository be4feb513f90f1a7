//! Opens the lock that a run waits at, and takes the run to its next wait.

use crate::model::decision::Choice;
use crate::services::api::prelude::*;
use crate::services::runs::{Decide, Decided};

#[derive(Serialize, Deserialize)]
pub struct Approve {
    pub id: RunId,
    /// The id of the lock that the person was asked about. Only a run's first request does without it.
    pub lock: Option<String>,
    pub comment: Option<String>,
}

impl Remote for Approve {
    const NAME: &'static str = "approve";
}

impl Operation for Approve {
    type Output = Decided;
    const ACTION: &'static str = "approving a lock";
    const SCOPE: Scope = Scope::Approve;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Decided> {
        let remark = super::remark(self.comment.as_deref())?;
        app.runs
            .decide(caller, &self.id, &Decide { lock: self.lock.as_deref(), choice: Choice::Approved, remark })
            .await
    }
}
