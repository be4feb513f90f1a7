//! The `session` tool.

use super::annotating::{self, Guarded, Reminded};
use super::prelude::*;
use super::start::Parent;
use crate::adapters::threads::heavy;
use crate::model::engine::Question;
use crate::model::run::{Annotation, Standing};
use crate::model::workflow::skill::{INSTRUCTIONS, follow};
use crate::services::api::{
    ClaimChild, GetCurrentStep, GetDeclaredVariables, GetRunDetails, GetRunFiles, GetRunHistory, GetRunProgress,
    GetRunSkill, ListRuns, MigrateRuns, RewindRun, RunSelection, RunSkill, SetRunVariable, StopRun, UpdateRunNote,
};

pub static TOOL: Definition = Definition {
    name: "session",
    scope: Scope::Run,
    effect: Effect::Destroys,
    description: "Find, resume and control your runs. All but the first two actions take executionId.",
    actions: &ACTIONS,
    has_long_replies: true,
    handle: |call, slots| Box::pin(heavy(handle(call, slots))),
};

actions! {
    User = reads("user", "who you are") {}
    Executions = reads("executions", "list runs") {
        status: Option<Vec<String>> = "running (default), locked, completed, succeeded, failed, stopped or all",
        workflow_id: Option<String> = "Only runs of this workflow",
        search: Option<String> = "Text to find";
        page: Page
    }
    CurrentStep = reads("current_step", "the task to resume at") { ; execution_id: RunId = "The run's Process ID" }
    ExecutionContext = reads("execution_context", "state, variables and revisions") {
        names: Option<Vec<String>> = "Only these variables. `variables` is another name of this"; execution_id: RunId
    }
    History = reads("history", "what happened") { ; execution_id: RunId, page: Page }
    Progress = reads("progress", "its stages and plan") { ; execution_id: RunId }
    Variables = reads("variables", "which you may set") { names: Option<Vec<String>>; execution_id: RunId, page: Page }
    SetVariable = writes("set-variable") {
        variable_name: String = "The variable to set",
        variable_value: Value = "Its value; JSON text for anything but a string";
        run: Guarded, expected_context_revision: Option<String> = "From metadataRevisions"
    }
    UpdateNote = writes("update-note") { note: MayBeEmpty<String> = "The run's new label"; execution_id: RunId }
    UpdateTaskTitle = writes("update-task-title") {
        task_title: String = "What the run is about, for headings";
        run: Guarded, expected_task_identity_revision: Option<String> = "From metadataRevisions"
    }
    SetParent = writes("set-parent") {
        parent_execution_id: Parent = "A run, or \"none\"";
        run: Guarded, expected_parent_revision: Option<String> = "From metadataRevisions"
    }
    AwaitUser = writes("await-user", "notify the user of a question") {
        question: Option<String> = "The user answers in your chat",
        options: Option<Vec<String>> = "Up to 4 answers",
        resolve: bool = "Close the question; your next step does too";
        execution_id: RunId
    }
    Reminders = reads("reminders", "shown to you at the end") {
        reminder_status: Option<String> = "active or cancelled", search: Option<String>; execution_id: RunId, page: Page
    }
    AddReminder = writes("add-reminder") {
        reminder_text: String = "What to do after the run", idempotency_key: Option<String> = "A repeat adds nothing";
        run: Reminded
    }
    UpdateReminder = writes("update-reminder") { reminder_id: String = "From reminders", reminder_text: String; run: Reminded }
    RemoveReminder = writes("remove-reminder") { reminder_id: String; run: Reminded }
    Materialize = reads("materialize", "the files that the task asks for") { ; execution_id: RunId, offset: Option<usize> }
    Skill = reads("skill", "a file of a skill in the task") {
        skill: String = "The skill's name",
        path: Option<String> = "Without it, lists the files";
        execution_id: RunId,
        offset: Option<usize>
    }
    Claim = writes("claim", "take a child run: the one named, or else the next") {
        ; execution_id: Option<RunId>, parent_execution_id: Option<Parent>, idempotency_key: Option<String>
    }
    Migrate = writes("migrate", "move to another commit, if the user asks") {
        to: Option<Pin> = "migrate: a version, commit or branch. rewind: a node, or a history seq",
        dry_run: bool = "Only say what would happen";
        execution_id: RunId
    }
    Rewind = writes("rewind", "go back to an earlier task") {
        to: String, reason: Option<String> = "Why", dry_run: bool; execution_id: RunId
    }
    StopExecution = writes("stop-execution", "end it for good") { reason: Option<String>; run: Guarded }
}

async fn handle(call: &Call<'_>, slots: Slots) -> Result<Reply> {
    Ok(Reply::from(match Action::of(call, slots)? {
        Action::User {} => json!({"name": call.caller.principal.name, "scope": call.caller.principal.scopes}),
        Action::Executions { status, workflow_id, search, page } => {
            list_runs(call, selection(status, workflow_id, search)?, page).await?
        }
        Action::CurrentStep { execution_id } => call.ask(GetCurrentStep(execution_id)).await?.into(),
        Action::ExecutionContext { names, execution_id } => {
            let mut details = call.ask(GetRunDetails(execution_id)).await?;
            details.variables.retain(|name, _| names.as_ref().is_none_or(|names| names.contains(name)));
            fit(json!(details), limits::PAGE_BYTES)
        }
        Action::History { execution_id, page } => history(call, execution_id, page).await?,
        Action::Progress { execution_id } => {
            let found = call.ask(GetRunProgress(execution_id)).await?;
            let source = if found.progress.is_some() { "trace" } else { "metadata" };
            fit(joined(found, json!({"source": source})), limits::PAGE_BYTES)
        }
        Action::Variables { names, execution_id, page } => {
            let found = call.ask(GetDeclaredVariables(execution_id)).await?;
            let asked = found.variables.iter().filter(|it| names.as_ref().is_none_or(|names| names.contains(&it.name)));
            let revisions = json!({"revision": found.revision, "contextRevision": found.context_revision});
            joined(page.or_limit(100).of_all("variables", asked), revisions)
        }
        Action::UpdateTaskTitle { task_title, run, expected_task_identity_revision: part } => {
            annotating::annotate(call, run, part, Annotation::Title(task_title)).await?
        }
        Action::SetParent { parent_execution_id: Parent(parent), run, expected_parent_revision: part } => {
            annotating::annotate(call, run, part, Annotation::Parent(parent)).await?
        }
        Action::AwaitUser { resolve: false, question, options, execution_id } => {
            let question = Question::new(&question.ok_or_else(|| missing("question"))?, &options.unwrap_or_default())?;
            annotating::ask(call, execution_id, question).await?
        }
        Action::AwaitUser { resolve: true, question: None, options: None, execution_id } => {
            annotating::annotate(call, Guarded { execution_id, expected_revision: None }, None, Annotation::Answered)
                .await?
        }
        Action::AwaitUser { .. } => return Err(not_both("question", "resolve")),
        Action::Reminders { reminder_status, search, execution_id, page } => {
            annotating::reminders(call, execution_id, reminder_status, search, page).await?
        }
        Action::AddReminder { reminder_text: text, idempotency_key: key, run } => {
            run.change(call, Annotation::AddFollowUp { text, key }).await?
        }
        Action::UpdateReminder { reminder_id: id, reminder_text: text, run } => {
            run.change(call, Annotation::RewordFollowUp { id, text }).await?
        }
        Action::RemoveReminder { reminder_id: id, run } => run.change(call, Annotation::CancelFollowUp { id }).await?,
        Action::UpdateNote { note: MayBeEmpty(note), execution_id: id } => {
            json!(call.ask(UpdateRunNote { id, note }).await?)
        }
        Action::SetVariable { variable_name: name, variable_value: value, run, expected_context_revision: part } => {
            let (id, expected) = run.expecting(part);
            let revision = call.ask(SetRunVariable { id: id.clone(), name: name.clone(), value, expected }).await?;
            json!({"executionId": id, "variableName": name, "set": true, "contextRevision": revision})
        }
        Action::Materialize { execution_id, offset } => files(call, execution_id, offset.unwrap_or(0)).await?,
        Action::Skill { skill: name, path, execution_id: id, offset } => {
            skill(call.ask(GetRunSkill { id, name }).await?, path, offset)?
        }
        Action::Claim { execution_id: id, parent_execution_id, idempotency_key } => {
            let parent = parent_execution_id.and_then(|parent| parent.0);
            call.ask(ClaimChild { id, parent, idempotency_key, ..ClaimChild::default() }).await?.step.into()
        }
        Action::Migrate { to, dry_run, execution_id } => {
            let migrate = MigrateRuns { id: Some(execution_id), workflow: None, to, dry_run };
            let migration = call.ask(migrate).await?.migrations.pop();
            return Ok(Reply::from(json!(migration)).refused_if(migration.is_some_and(|it| !it.problems.is_empty())));
        }
        Action::Rewind { to, reason, dry_run, execution_id: id } => {
            let rewound = call.ask(RewindRun { id, to, reason, dry_run, expected: <_>::default() }).await?;
            if rewound.dry_run { json!(rewound) } else { rewound.step.into() }
        }
        Action::StopExecution { reason, run } => {
            let (id, expected) = run.expecting(None);
            json!(call.ask(StopRun { id, reason, expected }).await?)
        }
    }))
}

fn selection(status: Option<Vec<String>>, workflow: Option<String>, search: Option<String>) -> Result<RunSelection> {
    let asked = status.unwrap_or(vec!["running".to_owned()]);
    let standings = |name: &String| match name.as_str() {
        // Moira calls a run that waits for its agent `waiting`, and one that waits for a person `locked`.
        "waiting" => Ok(vec![Standing::Running]),
        "locked" => Ok(vec![Standing::Waiting]),
        "all" => Ok(Standing::ALL.to_vec()),
        name => Standing::named(name).map(|standing| vec![standing]),
    };
    let statuses = asked.iter().map(standings).collect::<Result<Vec<_>>>()?.concat();
    Ok(RunSelection { workflow: workflow.map(Into::into), search, statuses, ..RunSelection::default() })
}

pub async fn list_runs(call: &Call<'_>, selection: RunSelection, page: Page) -> Result<Value> {
    let paging = page.or_limit(20);
    let list = call.ask(ListRuns { selection, limit: Some(paging.limit), offset: Some(paging.offset) }).await?;
    Ok(paging.of_page("executions", &list.executions, list.total))
}

async fn history(call: &Call<'_>, id: RunId, page: Page) -> Result<Value> {
    let paging = page.or_limit(100);
    let mut page = call.ask(GetRunHistory { id, limit: paging.limit, offset: paging.offset }).await?;
    // The agent has seen the texts.
    for entry in &mut page.items {
        entry.text = None;
        entry.event.task = None;
    }
    Ok(paging.of_page("events", &page.items, page.total))
}

/// A file is never cut, since the agent has to write it exactly.
async fn files(call: &Call<'_>, id: RunId, offset: usize) -> Result<Value> {
    let files = call.ask(GetRunFiles(id)).await?;
    let mut bytes = 0;
    let fitting = files.iter().skip(offset).take_while(|file| {
        let is_first = bytes == 0;
        bytes += file.path.len() + file.content.len();
        is_first || bytes <= limits::PAGE_BYTES
    });
    let page: Vec<_> = fitting.collect();
    let next = Some(offset.saturating_add(page.len())).filter(|next| *next < files.len());
    Ok(json!({"files": page, "total": files.len(), "nextOffset": next}))
}

fn skill(RunSkill { files, command }: RunSkill, path: Option<String>, offset: Option<usize>) -> Result<Value> {
    let paths = || files.iter().map(|file| file.path.as_str());
    let Some(path) = path else {
        return Ok(fit(json!({"unpack": command, "files": paths().collect::<Vec<_>>()}), limits::PAGE_BYTES));
    };
    let file =
        follow(INSTRUCTIONS, &path).and_then(|path| files.iter().find(|file| file.path == path)).ok_or_else(|| {
            Error::not_found(format!("the skill has no file `{}`", words::clip(&path, 200)))
                .hint(words::suggest_or_list(&path, paths()))
        })?;
    let text = file
        .text()
        .ok_or_else(|| Error::invalid(format!("`{path}` is no text")).hint(format!("unpack the skill: {command}")))?;
    let (content, next) = text_page(text, offset);
    Ok(json!({"path": file.path, "content": content, "executable": file.is_executable, "nextOffset": next}))
}
