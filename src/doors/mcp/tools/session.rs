//! The `session` tool.

use super::prelude::*;
use crate::adapters::threads::heavy;
use crate::model::run::RunStatus;
use crate::services::api::{
    GetCurrentStep, GetRunDetails, GetRunFiles, GetRunHistory, ListRuns, MigrateRuns, RewindRun, RunSelection,
    SetRunVariable, StopRun, UpdateRunNote,
};

pub const TOOL: Definition = Definition {
    name: "session",
    scope: Scope::Run,
    effect: Effect::Destroys,
    description: "Find, resume and control your runs. All but the first two actions take executionId.",
    actions: Action::TABLE,
    required: &["action"],
    arguments: &[
        &[
            EXECUTION,
            ("status", Texts, "running (default), waiting, locked, completed, stopped or all"),
            ("workflowId", Text, "Only runs of this workflow"),
            ("variables", Texts, "Only these variables"),
            ("note", Text, "The run's new label"),
            ("variableName", Text, "The variable to set"),
            ("variableValue", Text, "Its value; JSON text for anything but a string"),
            ("to", Text, "migrate: a version, commit or branch. rewind: a node, or a history seq"),
            ("dryRun", Flag, "Only say what would happen"),
            ("reason", Text, "Why"),
        ],
        PAGING,
    ],
    handle: |call| Box::pin(heavy(handle(call))),
};

actions! {
    User = "user": "who you are",
    Executions = "executions": "list runs (status, workflowId)",
    CurrentStep = "current_step": "the task to resume at",
    ExecutionContext = "execution_context": "state and variables (variables)",
    History = "history": "what happened",
    UpdateNote = "update-note": "(note)",
    SetVariable = "set-variable": "where the workflow allows it (variableName, variableValue)",
    Materialize = "materialize": "the files that the task asks for",
    Migrate = "migrate": "move to another commit, if the user asks (to, dryRun)",
    Rewind = "rewind": "go back to an earlier task (to, reason, dryRun)",
    StopExecution = "stop-execution": "end it for good (reason)",
}

async fn handle(call: &Call<'_>) -> Result<Reply> {
    let args = &call.args;
    Ok(match args.action()? {
        Action::User => json!({"name": call.caller.name, "scope": call.caller.scope}).into(),
        Action::Executions => list_runs(call, selection(args)?).await?,
        Action::CurrentStep => call.ask(GetCurrentStep(args.run_id()?)).await?.into(),
        Action::ExecutionContext => {
            let mut details = call.ask(GetRunDetails(args.run_id()?)).await?;
            if let Some(names) = args.texts("variables")?.filter(|names| !names.is_empty()) {
                details.variables.retain(|name, _| names.contains(name));
            }
            fit(json!(details), limits::PAGE_BYTES).into()
        }
        Action::History => history(call).await?,
        Action::UpdateNote => {
            let id = args.run_id()?;
            let note = args.need_value("note")?.as_str().ok_or_else(|| Error::invalid("`note` must be a string"))?;
            json!(call.ask(UpdateRunNote { id, note: note.to_owned() }).await?).into()
        }
        Action::SetVariable => {
            let id = args.run_id()?;
            let name = args.need("variableName")?;
            let reply = json!({"executionId": id, "variableName": name, "set": true});
            call.ask(SetRunVariable { id, name, value: args.need_value("variableValue")?.clone() }).await?;
            reply.into()
        }
        Action::Materialize => files(call).await?,
        Action::Migrate => {
            let id = Some(args.run_id()?);
            let migrate = MigrateRuns { id, workflow: None, to: args.id("to")?, dry_run: args.is_set("dryRun")? };
            let migration = call.ask(migrate).await?.migrations.pop();
            Reply { text: json!(migration).to_string(), refused: migration.is_some_and(|it| !it.problems.is_empty()) }
        }
        Action::Rewind => {
            let (id, to, reason) = (args.run_id()?, args.need("to")?, args.text("reason")?);
            let rewound =
                call.ask(RewindRun { id, to, reason, dry_run: args.is_set("dryRun")?, seen_entries: None }).await?;
            if rewound.dry_run { json!(rewound).into() } else { rewound.step.into() }
        }
        Action::StopExecution => {
            json!(call.ask(StopRun { id: args.run_id()?, reason: args.text("reason")? }).await?).into()
        }
    })
}

fn selection(args: &Args) -> Result<RunSelection> {
    let asked = args.texts("status")?.filter(|asked| !asked.is_empty()).unwrap_or(vec!["running".to_owned()]);
    let mut statuses = Vec::new();
    for name in &asked {
        statuses.extend(match name.as_str() {
            // Moira calls a run that waits for its agent `waiting`.
            "running" | "waiting" | "locked" => &[RunStatus::Running][..],
            "completed" => &[RunStatus::Completed],
            "stopped" | "failed" => &[RunStatus::Stopped],
            "all" => &RunStatus::ALL,
            other => return Err(Error::invalid(format!("unknown status `{}`", words::clip(other, 60)))),
        });
    }
    let waiting = asked.iter().all(|name| name == "locked");
    Ok(RunSelection { workflow: args.id("workflowId")?, statuses, waiting, ..RunSelection::default() })
}

pub async fn list_runs(call: &Call<'_>, selection: RunSelection) -> Result<Reply> {
    let paging = call.args.paging(20)?;
    let list = call.ask(ListRuns { selection, limit: Some(paging.limit), offset: Some(paging.offset) }).await?;
    Ok(paging.of_page("executions", &list.executions, list.total).into())
}

async fn history(call: &Call<'_>) -> Result<Reply> {
    let id = call.args.run_id()?;
    let paging = call.args.paging(100)?;
    let mut page = call.ask(GetRunHistory { id, limit: paging.limit, offset: paging.offset }).await?;
    // The agent has seen the texts.
    for entry in &mut page.items {
        entry.text = None;
        entry.event.task = None;
    }
    Ok(paging.of_page("events", &page.items, page.total).into())
}

/// A file is never cut, since the agent has to write it exactly.
async fn files(call: &Call<'_>) -> Result<Reply> {
    let files = call.ask(GetRunFiles(call.args.run_id()?)).await?;
    let offset = call.args.number("offset")?.unwrap_or(0);
    let mut bytes = 0;
    let fitting = files.iter().skip(offset).take_while(|file| {
        let is_first = bytes == 0;
        bytes += file.path.len() + file.content.len();
        is_first || bytes <= limits::PAGE_BYTES
    });
    let page: Vec<_> = fitting.collect();
    let next = Some(offset.saturating_add(page.len())).filter(|next| *next < files.len());
    Ok(json!({"files": page, "total": files.len(), "nextOffset": next}).into())
}
