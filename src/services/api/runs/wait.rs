//! Waits until a run no longer waits for a decision, a status, a signal or a timer, and at most for a while.

use std::time::{Duration, Instant};

use crate::model::run::RunSummary;
use crate::services::api::prelude::*;

/// Many MCP clients give a call up after 60 seconds, and some proxies after 30.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(25);
const LONGEST_PATIENCE: Duration = Duration::from_mins(10);
/// The decision may come through another process, so the store is the only place to see it.
const POLL: Duration = Duration::from_millis(200);

pub struct WaitForRun {
    pub id: RunId,
    pub patience: Option<Duration>,
}

impl Operation for WaitForRun {
    type Output = RunSummary;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Read;

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunSummary> {
        let deadline = Instant::now() + self.patience.unwrap_or(DEFAULT_PATIENCE).min(LONGEST_PATIENCE);
        loop {
            let run = RunSummary::from(&app.runs.find(caller, &self.id).await?);
            // A decision may have led straight to another lock, which the agent has to tell the user of. Another wait is no news.
            let is_held = run.closed_lock().is_some() || run.awaited_event.is_some();
            if !is_held || run.has_unseen_task && run.awaited_event.is_none() || Instant::now() >= deadline {
                return Ok(run);
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
