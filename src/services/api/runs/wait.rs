//! Waits until a run no longer waits for a decision, a status, a signal, children or a timer, and at most for a while.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use crate::model::run::RunSummary;
use crate::services::api::prelude::*;

/// Many MCP clients give a call up after 60 seconds, and some proxies after 30.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(25);
const LONGEST_PATIENCE: Duration = Duration::from_mins(10);
/// The decision may come through another process, so the store is the only place to see it.
const POLL: Duration = Duration::from_millis(200);
/// The more calls wait, the less often each looks, so that together they look this often.
const LOOKS_PER_POLL: u32 = 50;

/// Each call that waits holds one reference to it.
static WAITING: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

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
        let waiting = WAITING.clone();
        loop {
            let run = RunSummary::from(&app.runs.find(caller, &self.id).await?);
            // A decision may have led straight to another lock, which the agent has to tell the user of. Another wait is no news.
            let is_held = run.closed_lock().is_some() || run.awaited_event.is_some();
            if !is_held || run.has_unseen_task && run.awaited_event.is_none() || Instant::now() >= deadline {
                return Ok(run);
            }
            let crowd = u32::try_from(Arc::strong_count(&waiting)).unwrap_or(u32::MAX);
            tokio::time::sleep_until(deadline.min(Instant::now() + POLL * crowd.div_ceil(LOOKS_PER_POLL)).into()).await;
        }
    }
}
