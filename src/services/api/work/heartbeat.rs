//! A worker's sign of life. It keeps a child from being offered again, and tells whether the task is still wanted.

use crate::adapters::system;
use crate::services::api::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Heartbeat {
    pub id: RunId,
    pub claim: Option<i64>,
    /// The worker lets go of the run, so a child is offered again at once.
    #[serde(default)]
    pub is_leaving: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pulse {
    /// The id of the open task's attempt. None once the run has ended.
    pub attempt: Option<String>,
    /// Whether it still waits for children or for an event.
    pub is_waiting: bool,
}

impl Remote for Heartbeat {
    const NAME: &'static str = "heartbeat";
}

impl Operation for Heartbeat {
    type Output = Pulse;
    const ACTION: &'static str = "working on a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Pulse> {
        let run = app.runs.find(caller, &self.id).await?;
        super::ensure_held(&run, caller, self.claim)?;
        if run.childhood.is_some() {
            let silent_at = if self.is_leaving { system::now() } else { system::after(run.patience()) };
            app.store.set_silence(&run, silent_at).await?;
        }
        Ok(Pulse { is_waiting: run.awaited_event().is_some(), attempt: run.is_running().then_some(run.attempt) })
    }
}
