//! The `start` tool.

use super::prelude::*;
use crate::services::api::StartRun;

pub const TOOL: Definition = Definition {
    name: "start",
    scope: Scope::Run,
    effect: Effect::Adds,
    description: "Start a run of a workflow and get its first task. Do the task, then call `step`.",
    actions: &[],
    required: &["workflowId"],
    arguments: &[&[
        ("workflowId", Text, "<id>, or <id>@<version, range, commit or branch>"),
        ("note", Text, "A short label to find the run by"),
        ("variables", Type::Object, "Starting values for the workflow's variables"),
        ("parentExecutionId", Text, "The run to return to afterwards, or \"none\""),
        ("playbooks", Type::OneOf(&["live", "pinned"]), "Default: live without a pin, else pinned"),
        ("idempotencyKey", Text, "Repeating a call with the same key starts no second run"),
    ]],
    handle: |call| Box::pin(handle(call)),
};

async fn handle(call: &Call<'_>) -> Result<Reply> {
    let args = &call.args;
    let live_playbooks = match args.text("playbooks")?.as_deref() {
        None => None,
        Some("live") => Some(true),
        Some("pinned") => Some(false),
        Some(_) => return Err(Error::invalid("`playbooks` must be `live` or `pinned`")),
    };
    let start = StartRun {
        workflow: args.need_id("workflowId")?,
        note: args.text("note")?,
        parent: args.text("parentExecutionId")?.filter(|parent| parent != "none").map(Into::into),
        variables: args.object("variables")?.unwrap_or_default(),
        live_playbooks,
        idempotency_key: args.text("idempotencyKey")?,
    };
    call.ask(start).await.map(Reply::from)
}
