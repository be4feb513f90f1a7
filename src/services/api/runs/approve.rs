//! Opens the lock that a run waits at. The next step is left to the agent, which has to see it.

use crate::model::run::{EventKind, Run, RunSummary};
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct Approve {
    pub id: RunId,
    /// The id of the lock that the person saw.
    #[serde(skip)]
    pub lock: Option<String>,
}

impl Remote for Approve {
    const NAME: &'static str = "approve";
}

impl Operation for Approve {
    type Output = RunSummary;
    const ACTION: &'static str = "approving a lock";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunSummary> {
        let approve = |run: &mut Run| {
            let lock = run.closed_lock()?;
            if self.lock.as_ref().is_some_and(|seen| *seen != lock.id) {
                let error = Error::refused("the run has moved on to another lock");
                return Err(error.hint("read its reason, and approve again"));
            }
            lock.opened_by = Some(caller.name.clone());
            Ok(EventKind::Approved { by: caller.name.clone() })
        };
        Ok(RunSummary::from(&app.runs.amend(caller, &self.id, approve).await?))
    }
}
