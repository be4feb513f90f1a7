//! The `lock` tool.

use std::time::Duration;

use super::prelude::*;
use super::session::list_runs;
use crate::model::run::RunSummary;
use crate::services::api::{FindRun, LockRun, RunSelection, Unlock, WaitForRun};

pub static TOOL: Definition = Definition {
    name: "lock",
    scope: Scope::Run,
    effect: Effect::Adds,
    description: "A locked run waits for a person. Only they can approve it or give you its PIN.",
    actions: &ACTIONS,
    has_long_replies: true,
    handle: |call, slots| Box::pin(handle(call, slots)),
};

actions! {
    Status = reads("status") { execution_id: RunId = "The run's Process ID" }
    List = reads("list", "your locked runs") { ; page: Page }
    Lock = writes("lock", "ask for an approval") { reason: String = "What the person is to approve"; execution_id: RunId }
    Wait = reads("wait", "until a lock or a wait ends") {
        seconds: Option<usize> = "Default 25; up to 600 if your client waits"; execution_id: RunId
    }
    Unlock = writes("unlock") { pin: String = "From the user. Never guess"; execution_id: RunId }
}

async fn handle(call: &Call<'_>, slots: Slots) -> Result<Reply> {
    Ok(match Action::of(call, slots)? {
        Action::Status { execution_id } => status(call.ask(FindRun(execution_id)).await?.summary).into(),
        Action::List { page } => list_runs(call, RunSelection { waiting: true, ..<_>::default() }, page).await?.into(),
        Action::Lock { execution_id: id, reason } => call.ask(LockRun { id, reason }).await?.into(),
        Action::Wait { execution_id: id, seconds } => {
            let patience = seconds.map(|seconds| Duration::from_secs(seconds as u64));
            status(call.ask(WaitForRun { id, patience }).await?).into()
        }
        Action::Unlock { execution_id: id, pin } => status(call.ask(Unlock { id, pin }).await?).into(),
    })
}

fn status(run: RunSummary) -> Value {
    let locked = run.closed_lock().is_some();
    let next = match &run.stopped {
        Some(stop) => format!("the run is stopped, because {stop}; tell the user, and do no more work on it"),
        None if run.awaited_event.is_some() => {
            "the run still waits; call `lock` with action `wait`, or come back later".to_owned()
        }
        None if locked && !run.has_unseen_task => "nobody has decided yet; call `lock` with action `wait`".to_owned(),
        None => "call `session` with action `current_step`".to_owned(),
    };
    let RunSummary { execution_id, status, lock, last_decision, stopped, preview, awaited_event, deadline, .. } = run;
    json!({
        "executionId": execution_id, "status": status, "locked": locked, "lock": lock, "lastDecision": last_decision, "stopped": stopped,
        "awaitedEvent": awaited_event, "deadline": deadline, "preview": preview, "next": next,
    })
}
