//! The `start` tool.

use super::prelude::*;
use crate::doors::mcp::ToolList;
use crate::model::workflow::value::says_nothing;
use crate::services::api::{PrepareRun, Prepared, StartPreparedRun, StartRun};

pub static TOOL: Definition = Definition {
    name: "start",
    scope: Scope::Run,
    effect: Effect::Adds,
    description: "Start a run of a workflow and get its first task. Do the task, then call `step`. This needs only workflowId.",
    actions: &ACTIONS,
    has_long_replies: true,
    handle: |call, slots| Box::pin(handle(call, slots)),
};

actions! {
    Start = writes("start", "in one call") {
        workflow_id: Option<WorkflowSpec> = "<id>, or <id>@<version, range, channel, commit or branch>";
        options: Options,
        idempotency_key: Option<String> = "Repeating a call with the same key starts no second run",
        start_attempt_id: Option<String> = "From the reply to prepare",
    }
    Prepare = writes("prepare", "only reserve a run") { workflow_id: WorkflowSpec; options: Options }
    Execute = writes("execute", "start a prepared run") { start_attempt_id: String }
}

group! {
    #[derive(Default, PartialEq)]
    struct Options {
        note: Option<String> = "A short label to find the run by",
        variables: Option<Object> = "Starting values for the workflow's variables",
        parent_execution_id: Option<Parent> = "The run to return to afterwards, or \"none\"",
        playbooks: Option<Playbooks> = "Default: live without a pin, else pinned",
    }
}

#[derive(PartialEq)]
pub struct Parent(pub Option<RunId>);

#[derive(PartialEq)]
enum Playbooks {
    Live,
    Pinned,
}

typed! {
    Parent: Type::Text => |name, given| Ok(Self(Some(RunId::from_json(name, given)?).filter(|id| !id.eq_ignore_ascii_case("none"))));
    Playbooks: Type::OneOf(&["live", "pinned"]) => |name, given| match given.as_str() {
        Some("live") => Ok(Self::Live),
        Some("pinned") => Ok(Self::Pinned),
        _ => Err(Error::invalid(format!("`{name}` must be `live` or `pinned`"))),
    };
}

async fn handle(call: &Call<'_>, slots: Slots) -> Result<Reply> {
    Ok(Reply::from(match Action::of(call, slots)? {
        Action::Start { workflow_id, options, idempotency_key, start_attempt_id: None } => {
            let workflow = workflow_id.ok_or_else(|| missing("workflowId"))?;
            call.ask(StartRun { idempotency_key, ..request(workflow, options) }).await?
        }
        Action::Start { workflow_id, options, idempotency_key, start_attempt_id: Some(attempt) } => {
            if workflow_id.is_some() || idempotency_key.is_some() || options != Options::default() {
                return Err(Error::invalid("a prepared run takes no more arguments").hint("send only `startAttemptId`"));
            }
            call.ask(StartPreparedRun(attempt)).await?
        }
        Action::Prepare { workflow_id, options } => {
            prepared(call.ask(PrepareRun(request(workflow_id, options))).await?, call.list)
        }
        Action::Execute { start_attempt_id } => call.ask(StartPreparedRun(start_attempt_id)).await?,
    }))
}

fn request(workflow: WorkflowSpec, options: Options) -> StartRun {
    StartRun {
        workflow,
        note: options.note,
        parent: options.parent_execution_id.and_then(|parent| parent.0),
        variables: options.variables.into_iter().flatten().filter(|(_, value)| !says_nothing(value)).collect(),
        live_playbooks: options.playbooks.map(|playbooks| playbooks == Playbooks::Live),
        idempotency_key: None,
    }
}

fn prepared(Prepared { id, attempt, expires_at }: Prepared, list: ToolList) -> String {
    let tool = if list == ToolList::Grouped { "execution" } else { "start" };
    format!(
        "Process ID: {id}\nStart attempt ID: {attempt}\nExpires at: {}\n\n\
         Execute exactly: {tool}({{ action: \"execute\", startAttemptId: \"{attempt}\" }})",
        words::timestamp(expires_at),
    )
}
