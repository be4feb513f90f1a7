//! The `lock` tool.

use super::prelude::*;
use super::session::list_runs;
use crate::model::run::RunSummary;
use crate::services::api::{FindRun, LockRun, RunSelection, Unlock};

pub const TOOL: Definition = Definition {
    name: "lock",
    scope: Scope::Run,
    effect: Effect::Adds,
    description: "A locked run waits for a person. Only they can approve it or give you its PIN.",
    actions: Action::TABLE,
    required: &["action"],
    arguments: &[
        &[EXECUTION, ("reason", Text, "What the person is to approve"), ("pin", Text, "From the user. Never guess")],
        PAGING,
    ],
    handle: |call| Box::pin(handle(call)),
};

actions! {
    Status = "status": "(executionId)",
    List = "list": "your locked runs",
    Lock = "lock": "ask for an approval (executionId, reason)",
    Unlock = "unlock": "(executionId, pin)",
}

async fn handle(call: &Call<'_>) -> Result<Reply> {
    let args = &call.args;
    Ok(match args.action()? {
        Action::Status => status(call.ask(FindRun(args.run_id()?)).await?.summary).into(),
        Action::List => list_runs(call, RunSelection { waiting: true, ..RunSelection::default() }).await?,
        Action::Lock => call.ask(LockRun { id: args.run_id()?, reason: args.need("reason")? }).await?.into(),
        Action::Unlock => {
            let mut opened = status(call.ask(Unlock { id: args.run_id()?, pin: args.need("pin")? }).await?);
            opened["next"] = "call `session` with action `current_step`".into();
            opened.into()
        }
    })
}

fn status(RunSummary { execution_id, lock, .. }: RunSummary) -> Value {
    let locked = lock.as_ref().is_some_and(|lock| lock.opened_by.is_none());
    json!({"executionId": execution_id, "locked": locked, "lock": lock})
}
