//! Opens the lock that a run waits at.

use crate::model::decision::Choice;
use crate::model::run::RunSummary;
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Approve {
    pub id: RunId,
    /// The id of the lock that the person was asked about. Without it, whichever is closed.
    pub lock: Option<String>,
    pub comment: Option<String>,
}

impl Remote for Approve {
    const NAME: &'static str = "approve";
}

impl Operation for Approve {
    type Output = RunSummary;
    const ACTION: &'static str = "approving a lock";
    const SCOPE: Scope = Scope::Approve;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunSummary> {
        let comment = super::remark(self.comment.as_deref())?;
        Ok(RunSummary::from(&app.runs.decide(caller, &self.id, self.lock.as_deref(), Choice::Approved, comment).await?))
    }
}
