//! The tools that run workflows: `list`, `start`, `step`, `session`, `notes` and `lock`.

use serde_json::{Value, json};

use super::Call;
use super::args::fit;
use crate::adapters::store::{RunFilter, RunStatus};
use crate::model::engine::{Draft, Input, Note, NoteFilter};
use crate::model::workflow::value::Object;
use crate::model::{limits, words};
use crate::services::error::{Error, ErrorKind, Result};
use crate::services::runs::{HistoryEntry, Move, Reply, RunSummary, Start};

impl Call<'_> {
    pub(super) async fn list(&self) -> Result<Reply> {
        let live = self.app.deployer.live().await;
        self.app.deployer.serving(&live)?;
        let search = self.args.text("search")?.unwrap_or_default().to_lowercase();
        let matching = live.workflows().into_iter().filter(|workflow| {
            let text = format!("{} {} {}", workflow.id, workflow.name, workflow.description).to_lowercase();
            search.split_whitespace().all(|word| text.contains(word))
        });
        Ok(self.args.page(50)?.of("workflows", matching.map(|workflow| json!(workflow))).into())
    }

    pub(super) async fn start(&self) -> Result<Reply> {
        let args = &self.args;
        let live_playbooks = match args.text("playbooks")?.as_deref() {
            None => None,
            Some(mode @ ("live" | "pinned")) => Some(mode == "live"),
            Some(_) => return Err(Error::invalid("`playbooks` must be `live` or `pinned`")),
        };
        let request = Start {
            workflow: args.need("workflowId")?,
            note: args.text("note")?,
            parent: args.text("parentExecutionId")?.filter(|parent| parent != "none"),
            variables: args.object("variables")?.unwrap_or_default(),
            live_playbooks,
            idempotency_key: args.text("idempotencyKey")?,
        };
        self.app.runs.start(self.caller, &request).await.map(Reply::from)
    }

    pub(super) async fn step(&self) -> Result<Reply> {
        let input =
            match (self.args.text("teleportTo")?, Input::answer(self.args.get("input").cloned().unwrap_or_default())) {
                (None, answer) => answer,
                (Some(id), Input::Answer(none)) if none == json!({}) => Input::Teleport(id),
                (Some(_), _) => {
                    return Err(Error::invalid("`step` takes `input` or `teleportTo`, not both")
                        .hint("jump first, then answer"));
                }
            };
        self.app
            .runs
            .step(self.caller, &self.args.need("processId")?, &input, self.args.text("attemptId")?.as_deref())
            .await
    }

    fn run_id(&self) -> Result<String> {
        self.args.text("processId")?.map_or_else(|| self.args.need("executionId"), Ok)
    }

    /// An agent's lists hold its own runs, even where its token could see more.
    async fn own_runs(&self, filter: RunFilter) -> Result<Value> {
        let (page, filter) = (self.args.page(20)?, RunFilter { owner: Some(self.caller.name.clone()), ..filter });
        let list = self.app.runs.list(self.caller, filter, page.limit, page.offset).await?;
        Ok(page.reply("executions", list.executions.iter().map(|run| json!(run)), list.total))
    }

    async fn executions(&self) -> Result<Value> {
        let asked = self.args.texts("status")?.filter(|asked| !asked.is_empty()).unwrap_or(vec!["running".to_owned()]);
        let mut statuses = Vec::new();
        for name in &asked {
            statuses.extend(match name.as_str() {
                // Moira calls a run that waits for its agent `waiting`.
                "running" | "waiting" | "locked" => &[RunStatus::Running][..],
                "completed" => &[RunStatus::Completed],
                "stopped" | "failed" => &[RunStatus::Stopped],
                "all" => &[RunStatus::Running, RunStatus::Completed, RunStatus::Stopped],
                other => return Err(Error::invalid(format!("unknown status `{}`", words::clip(other, 60)))),
            });
        }
        let waiting = asked.iter().all(|name| name == "locked");
        self.own_runs(RunFilter { workflow: self.args.text("workflowId")?, statuses, waiting, owner: None }).await
    }

    pub(super) async fn session(&self, action: &str) -> Result<Reply> {
        let (runs, caller, args) = (&self.app.runs, self.caller, &self.args);
        let id = match action {
            "user" => return Ok(json!({"name": caller.name, "scope": caller.scope}).into()),
            "executions" => return self.executions().await.map(Reply::from),
            _ => self.run_id()?,
        };
        Ok(match action {
            "current_step" => runs.current_step(caller, &id).await?.into(),
            "execution_context" => {
                let mut details = runs.details(caller, &id).await?;
                if let Some(names) = args.texts("variables")?.filter(|names| !names.is_empty()) {
                    details.variables.retain(|name, _| names.contains(name));
                }
                fit(json!(details), limits::PAGE_BYTES).into()
            }
            "history" => {
                let page = args.page(100)?;
                let (entries, total) = runs.history(caller, &id, page.limit, page.offset).await?;
                let without_text = entries.into_iter().map(|entry| json!(HistoryEntry { text: None, ..entry }));
                page.reply("events", without_text, total).into()
            }
            "update-note" => {
                let note =
                    args.need_value("note")?.as_str().ok_or_else(|| Error::invalid("`note` must be a string"))?;
                json!(RunSummary::from(&runs.update_note(caller, &id, note).await?)).into()
            }
            "stop-execution" => {
                json!(RunSummary::from(&runs.stop(caller, &id, args.text("reason")?.as_deref()).await?)).into()
            }
            "set-variable" => {
                let (name, given) = (args.need("variableName")?, args.need_value("variableValue")?);
                let set = async |value: Value| {
                    runs.set_variables(caller, &id, &Object::from_iter([(name.clone(), value)])).await
                };
                let run =
                    match (set(given.clone()).await, given.as_str().and_then(|text| serde_json::from_str(text).ok())) {
                        (Err(error), Some(parsed)) if error.kind == ErrorKind::Invalid => set(parsed).await?,
                        (result, _) => result?,
                    };
                json!({"executionId": run.id, "variableName": name, "set": true}).into()
            }
            "materialize" => {
                // A body is never cut: the agent has to write it exactly.
                let (files, offset, mut bytes) =
                    (runs.files(caller, &id).await?, args.number("offset")?.unwrap_or(0), 0);
                let fitting = files.iter().skip(offset).take_while(|file| {
                    let first = bytes == 0;
                    bytes += file.path.len() + file.content.len();
                    first || bytes <= limits::PAGE_BYTES
                });
                let page: Vec<_> = fitting.collect();
                let next = Some(offset.saturating_add(page.len())).filter(|next| *next < files.len());
                json!({"files": page, "total": files.len(), "nextOffset": next}).into()
            }
            _ => {
                let (pin, dry_run) = (args.text("to")?, args.flag("dryRun")?.unwrap_or(false));
                let migration =
                    runs.migrate(caller, &id, Move { pin: pin.as_deref(), dry_run, by_admin: false }).await?;
                Reply { refused: !migration.problems.is_empty(), text: json!(migration).to_string() }
            }
        })
    }

    pub(super) async fn notes(&self, action: &str) -> Result<Reply> {
        let (runs, caller, args, page) = (&self.app.runs, self.caller, &self.args, self.args.page(50)?);
        let brief = |note: &Note| {
            let Note { key, value, tags, version, updated_at, deleted, .. } = note;
            let preview = words::clip(value, 120);
            json!({"key": key, "version": version, "tags": tags, "size": value.len(), "preview": preview, "updatedAt": updated_at, "deleted": deleted})
        };
        Ok(Reply::from(match action {
            "list" => {
                let filter =
                    NoteFilter { tag: args.text("tag")?, key_parts: args.text("keySearch")?.into_iter().collect() };
                let (notes, total) = runs.notes(caller, &filter, page.limit, page.offset).await?;
                page.reply("notes", notes.iter().map(brief), total)
            }
            "get" => {
                let version = args.number("version")?.map(|version| version.try_into().unwrap_or(u32::MAX));
                json!(runs.note(caller, &args.need("key")?, version).await?)
            }
            "history" => {
                let (versions, total) = runs.note_history(caller, &args.need("key")?, page.limit, page.offset).await?;
                page.reply("versions", versions.iter().map(brief), total)
            }
            "save" => {
                let draft =
                    json!({"key": args.need("key")?, "value": args.need_value("value")?, "tags": args.texts("tags")?});
                let note = runs.save_note(caller, &Draft::from_json(&draft).map_err(Error::invalid)?).await?;
                json!({"key": note.key, "version": note.version})
            }
            _ => {
                let key = args.need("key")?;
                runs.delete_note(caller, &key).await.map(|()| json!({"key": key, "deleted": true}))?
            }
        }))
    }

    pub(super) async fn lock(&self, action: &str) -> Result<Reply> {
        let (runs, caller) = (&self.app.runs, self.caller);
        let status = |run| {
            let RunSummary { execution_id, lock, .. } = RunSummary::from(&run);
            json!({"executionId": execution_id, "locked": lock.as_ref().is_some_and(|lock| lock.opened_by.is_none()), "lock": lock})
        };
        Ok(match action {
            "list" => self.own_runs(RunFilter { waiting: true, ..RunFilter::default() }).await?.into(),
            "status" => status(runs.load(caller, &self.run_id()?).await?).into(),
            "lock" => runs.lock(caller, &self.run_id()?, &self.args.need("reason")?).await?.into(),
            _ => {
                let mut opened = status(runs.unlock(caller, &self.run_id()?, &self.args.need("pin")?).await?);
                opened["next"] = "call `session` with action `current_step`".into();
                opened.into()
            }
        })
    }
}
