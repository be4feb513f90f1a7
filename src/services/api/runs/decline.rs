//! Says no to the lock that a run waits at.

use crate::model::decision::Choice;
use crate::services::api::prelude::*;
use crate::services::runs::{Decide, Decided};

#[derive(Serialize, Deserialize)]
pub struct Decline {
    pub id: RunId,
    /// As for [`Approve`](super::Approve).
    pub lock: Option<String>,
    #[serde(default)]
    pub reason: String,
}

impl Remote for Decline {
    const NAME: &'static str = "decline";
}

impl Operation for Decline {
    type Output = Decided;
    const ACTION: &'static str = "declining a lock";
    const SCOPE: Scope = Scope::Approve;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Decided> {
        let remark @ Some(_) = super::remark(Some(&self.reason))? else {
            return Err(Error::invalid("a decline needs a reason").hint("say what the agent should do differently"));
        };
        app.runs
            .decide(caller, &self.id, &Decide { lock: self.lock.as_deref(), choice: Choice::Declined, remark })
            .await
    }
}
