//! The nodes that pause: what happens on arrival, what the agent is shown, and what an answer does.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::bindings::JustAnswered;
use super::command::CANNOT_RUN;
use super::effects::{Delivery, Effects, Notification};
use super::events;
use super::machine::{Interruption, Machine, Next};
use super::{Awaited, Lock, LockRequest, Outcome, Prompt, Refusal, Seal, Sent, Wait};
use crate::model::output_file::OutputFile;
use crate::model::workflow::model::{FileSpec, SkillSpec, Text, unsafe_path};
use crate::model::workflow::path::Path;
use crate::model::workflow::schema::moira::RunKeyword;
use crate::model::workflow::schema::{Mismatch, Schema};
use crate::model::workflow::value::{Object, Variable};
use crate::model::workflow::{Kind, work};
use crate::model::{limits, words};

const LISTED_FILES: usize = 100;
static NOTHING: LazyLock<Schema> = LazyLock::new(Schema::of_nothing);
static PIN: LazyLock<Schema> = LazyLock::new(|| {
    let pin = json!({"type": ["string", "integer"], "description": "The PIN, once the user has given it to you"});
    Schema::new(json!({"type": "object", "properties": {"pin": pin}}))
});

impl<E: Effects> Machine<'_, E> {
    pub async fn pause(&mut self) -> Result<Next, Interruption> {
        let (_, node) = self.here()?;
        self.begin_check()?;
        let mut wait = self.arrive().await?;
        if let Some(early) = wait.observed.take() {
            return self.observe(&wait.awaited, early);
        }
        wait.deadline = node.timeout.filter(|_| node.edge("timeout").is_some()).map(|it| self.context.after(it));
        self.begin(wait).await
    }

    async fn begin(&mut self, wait: Wait) -> Result<Next, Interruption> {
        self.state.wait = Some(wait);
        Ok(Next::Done(Outcome::Paused(self.prompt().await?)))
    }

    /// What happens once for each arrival, and not again when the step is shown again.
    async fn arrive(&mut self) -> Result<Wait, Interruption> {
        let (workflow, node) = self.here()?;
        match &node.kind {
            Kind::Lock { reason, approvers, quorum } => {
                self.spend(workflow.weight())?;
                let (reason, seal) = Box::pin(self.reason(reason)).await?;
                let request =
                    LockRequest { place: self.state.place(), reason, approvers: approvers.clone(), quorum: *quorum };
                return self.ask_for_decision(request, seal).await;
            }
            Kind::Command(_) => return Ok(Wait::new(Awaited::Command { secret: self.effects.secret()? })),
            Kind::Wait(event) => return Box::pin(self.await_event(event)).await,
            Kind::Delegate(delegate) => return Box::pin(self.delegate(delegate)).await,
            _ => {}
        }
        let Some((gate, label)) = node.directive().and_then(|it| it.gate.as_ref()).zip(self.gate_label().await?) else {
            return Ok(Wait::new(Awaited::Answer { gate: None }));
        };
        let text = format!("{} is waiting for you: {label}\n{}", workflow.title, self.context.run.url);
        let mut wait = Wait::new(Awaited::Answer { gate: Some(label) });
        if gate.notify && self.send(&Notification::plain(text)).await? != Delivery::Shown {
            wait.until = gate.remind_after.map(|after| self.context.after(after));
        }
        Ok(wait)
    }

    /// Nothing unless the node has a `humanGate` whose condition holds.
    pub async fn gate_label(&mut self) -> Result<Option<String>, Interruption> {
        let (_, node) = self.here()?;
        let gate = node.directive().and_then(|directive| directive.gate.as_ref());
        let holding = self.view(None, |view| gate.filter(|gate| gate.when.as_ref().is_none_or(|it| it.holds(view))))?;
        let Some(gate) = holding else { return Ok(None) };
        let label = self.texts(gate.label.as_slice()).await?.pop().unwrap_or_else(|| node.id.clone());
        Ok(Some(words::clip(&label, limits::RUN_NOTE_CHARS)))
    }

    async fn ask_for_decision(&mut self, request: LockRequest, seal: Seal) -> Result<Wait, Interruption> {
        let (lock, delivery) = self.effects.lock(request).await?;
        self.trail.sent.push(Sent::new(self.state.node(), &format!("Approval needed: {}", lock.excerpt()), delivery));
        let task = self.state.wait.as_ref();
        let (gate, remind_at) = (task.and_then(Wait::gate).map(str::to_owned), task.and_then(|task| task.until));
        let deadline = task.and_then(|task| task.deadline);
        Ok(Wait::new(Awaited::Decision { lock: Box::new(lock), seal, gate, remind_at, deadline }))
    }

    /// Puts a lock on the task that the run stands at.
    pub async fn lock_task(&mut self, reason: &str) -> Result<Next, Interruption> {
        let request =
            LockRequest { place: self.state.place(), reason: reason.to_owned(), approvers: Vec::new(), quorum: 1 };
        let wait = self.ask_for_decision(request, Seal::default()).await?;
        self.begin(wait).await
    }

    /// Goes on from a wait that has got what it was for.
    pub async fn resume(&mut self) -> Result<Next, Interruption> {
        let (workflow, node) = self.here()?;
        let (lock, seal, task) = match self.state.wait.take() {
            Some(Wait { observed: Some(observed), awaited, .. }) => return self.observe(&awaited, observed),
            Some(Wait { awaited: Awaited::Decision { lock, seal, gate, remind_at, deadline }, .. }) => {
                (lock, seal, Wait { until: remind_at, deadline, ..Wait::new(Awaited::Answer { gate }) })
            }
            _ => return Err(Interruption::Limit("the run has nothing to act on".to_owned())),
        };
        let decision =
            lock.decision.ok_or_else(|| Interruption::Limit("the run has no decision to act on".to_owned()))?;
        self.trail.decision = Some(decision.clone());
        match node.kind {
            Kind::Lock { .. } => {}
            // The agent had put this lock on a task, which still waits for its answer.
            Kind::Command(_) => return self.pause().await,
            _ => return self.begin(task).await,
        }
        if !decision.is_decline() {
            self.seal(seal)?;
        }
        let (field, key) = if decision.is_decline() { ("reason", "declined") } else { ("comment", "unlocked") };
        // Some workflows name a variable like their lock, and it has to keep its value.
        if !workflow.declares(&node.id) {
            let deciders = || lock.approvals.iter().filter(|_| !decision.is_decline()).chain([&decision]);
            let by: Vec<&str> = deciders().map(|it| it.by.as_str()).collect();
            let remarks: Vec<&str> = deciders().filter_map(|it| it.remark.as_deref()).collect();
            let results = json!({"by": by.join(", "), field: remarks.join("\n")});
            self.set(&node.id, Variable::data(results));
        }
        Ok(Next::Take(key.to_owned()))
    }

    pub async fn prompt(&mut self) -> Result<Prompt, Interruption> {
        let (workflow, node) = self.here()?;
        let id = &self.context.run.id;
        let wait = self.state.wait.as_ref();
        let (event, deadline) = (wait.and_then(Wait::event), wait.and_then(|wait| wait.deadline));
        self.rendered_skills.clear();
        let (task, criteria, schema) = match (self.state.lock(), &node.kind) {
            (Some(lock), _) => (
                self.waiting_task(lock),
                Some("A person has decided".to_owned()),
                (lock.tries_left() > 0).then_some(&*PIN),
            ),
            (_, Kind::Wait(_) | Kind::Delegate(_)) if let Some((wait, event)) = wait.zip(event.as_ref()) => {
                (events::waiting_task(&wait.awaited, event, id), None, None)
            }
            (_, Kind::Command(_)) if let Some(Awaited::Command { secret }) = wait.map(|it| it.awaited.clone()) => {
                (Box::pin(self.command_task(&secret)).await?, None, Some(&*CANNOT_RUN))
            }
            (_, Kind::Directive(directive)) => {
                let task = self.text(&directive.task).await?;
                let criteria = self.texts(directive.criteria.as_slice()).await?.pop();
                (task, criteria, directive.has_schema.then_some(&directive.schema))
            }
            (_, Kind::Materialize { base, files, skills }) => {
                let files = self.files(base, files, skills).await?;
                let list: String = files.iter().take(LISTED_FILES).map(|file| format!("\n- {}", file.path)).collect();
                let more = if files.len() > LISTED_FILES {
                    format!("\n- and {} more", files.len() - LISTED_FILES)
                } else {
                    String::new()
                };
                let is_plain = files.iter().all(|file| file.text().is_some() && !file.is_executable);
                let care = if is_plain {
                    ""
                } else {
                    " Decode those that have an `encoding`, and give those that are `executable` the run bit."
                };
                let download = self.effects.files_url().await?.map(|url| {
                    format!("Run this in your working folder:\n\n```sh\ncurl -fsS '{url}' | tar -xf -\n```\n\nOr call")
                });
                let task = format!(
                    "Write these files:{list}{more}\n\n{} `session` with action `materialize` and executionId `{id}`, and write \
                     each body that it gives exactly as it is.{care}",
                    download.as_deref().unwrap_or("Call"),
                );
                (task, Some("Every file is written".to_owned()), None)
            }
            _ => return Err(Interruption::Limit("the run stands at a node that has no task".to_owned())),
        };
        let skills = if self.rendered_skills.is_empty() { Vec::new() } else { Box::pin(self.offer_skills()).await? };
        let workflows =
            self.state.frames.iter().rev().filter_map(|frame| self.context.catalog.workflow(&frame.workflow));
        let reminder = workflows.clone().find_map(|workflow| workflow.reminder.as_deref());
        let hints = workflows.clone().flat_map(|it| it.teleports.iter().map(|index| it.nodes[*index].weight));
        let fixed = reminder.or(self.context.catalog.default_reminder(workflow)).map_or(0, str::len)
            + schema.map_or(0, |it| it.text().len());
        self.spend(hints.sum::<usize>() + work::to_scan(fixed))?;
        let mut seen = HashSet::new();
        let teleports = workflows
            .flat_map(|workflow| workflow.teleports.iter().map(|index| &workflow.nodes[*index]))
            .filter(|teleport| seen.insert(&teleport.id))
            .filter_map(|teleport| Some((teleport.id.clone(), teleport.directive()?.hint.clone()?)));
        Ok(Prompt {
            task,
            skills,
            criteria,
            time_left: deadline.map(|deadline| deadline.saturating_sub(self.context.now).max(0)),
            takes_answer: event.is_none(),
            schema: schema.map(|schema| schema.text().to_owned()),
            reminder: reminder.or(self.context.catalog.default_reminder(workflow)).map(str::to_owned),
            teleports: if self.state.lock().is_some() || event.is_some() { Vec::new() } else { teleports.collect() },
        })
    }

    fn waiting_task(&self, lock: &Lock) -> String {
        let who = match &lock.approvers[..] {
            _ if lock.quorum > 1 => format!("Tell the user that {} must", lock.deciders()),
            [] => "Tell the user, who can".to_owned(),
            names => format!("Tell the user that only {} can", words::listed(names, 10)),
        };
        let pin = match lock.tries_left() {
            0 => "",
            _ => " They were also sent a PIN: if they give it to you, answer with it. Never guess it.",
        };
        format!(
            "Wait for a person to approve this: {}\n\nThe run is locked. {who} approve or decline it at {}\n\n\
             Don't decide it yourself. `lock` with action `wait` returns on their decision. \
             Once they have decided, answer with {{}}.{pin}",
            lock.excerpt(),
            lock.url(&self.context.run.url),
        )
    }

    pub async fn files(
        &mut self,
        base: &Text,
        specs: &[FileSpec],
        skills: &[SkillSpec],
    ) -> Result<Vec<OutputFile>, Interruption> {
        let (workflow, _) = self.here()?;
        let base = self.text(base).await?;
        let (mut files, mut bytes, mut paths) = (Vec::new(), 0, HashSet::new());
        let mut place = |parts: &[&str]| {
            let refuse =
                |path: &str, why: &str| Interruption::Failed(format!("the path `{}` {why}", words::clip(path, 200)));
            if let Some((part, why)) = parts.iter().find_map(|part| Some((part, unsafe_path(part)?))) {
                return Err(refuse(part, why));
            }
            let names = parts.iter().flat_map(|part| part.split(['/', '\\'])).filter(|name| !matches!(*name, "" | "."));
            let path = names.collect::<Vec<_>>().join("/");
            match unsafe_path(&path).or((!paths.insert(path.clone())).then_some("is listed twice")) {
                Some(why) => Err(refuse(&path, why)),
                None => Ok(path),
            }
        };
        for SkillSpec { name, path } in skills {
            let folder = self.texts(path.as_slice()).await?.pop();
            let folder = folder.as_deref().or(name.rsplit('/').next()).unwrap_or(name);
            for file in &self.skill(name)?.files {
                self.spend(work::to_keep(file.path.len()))?;
                files.push(OutputFile { path: place(&[&base, folder, &file.path])?, ..file.clone() });
            }
        }
        for spec in specs {
            let path = place(&[&base, &self.text(&spec.path).await?])?;
            // The body is the default as committed, whatever the run has put in the variable since.
            let default =
                spec.from.as_ref().and_then(|name| workflow.registry.get(name.as_str())?.shown.get("default"));
            let content = match default {
                Some(Value::String(text)) => match workflow.authored.get(text) {
                    Some(template) => self.text(template).await?,
                    None => text.clone(),
                },
                Some(other) => format!("{other:#}\n"),
                None => String::new(),
            };
            self.spend(work::to_keep(path.len()) + work::to_scan(content.len()))?;
            bytes += content.len();
            if bytes > limits::RENDERED_BYTES {
                let most = limits::bytes(limits::RENDERED_BYTES);
                return Err(Interruption::Limit(format!("the files are larger than the limit of {most}")));
            }
            files.push(OutputFile::of_text(path, &content));
        }
        Ok(files)
    }

    /// The answer as it counts, or a refusal if it doesn't fit the task that the run is at.
    pub async fn check<'v>(&mut self, given: &'v Value) -> Result<Cow<'v, Value>, Refusal> {
        let (_, node) = self.here().map_err(|it| self.refusal(it))?;
        let schema = node.directive().filter(|it| it.has_schema).map(|directive| &directive.schema);
        let schema = schema.or(node.command().map(|_| &*CANNOT_RUN));
        if node.command().is_some() && given.get("cannotRun").is_none() {
            let message = "no answer stands in for a command: run the `flowpin exec` line of the task".to_owned();
            return Err(Refusal::Invalid {
                mismatches: vec![Mismatch { field: String::new(), message }],
                schema: Some(CANNOT_RUN.text().to_owned()),
            });
        }
        let answer = schema.unwrap_or(&NOTHING).without_fillers(given);
        let mut mismatches = schema.unwrap_or(&NOTHING).mismatches_within(&answer, &self.meter);
        if let Some(schema) = schema.filter(|_| mismatches.is_empty()) {
            mismatches = self.mismatches_with_run(schema, &answer).await.map_err(|it| self.refusal(it))?;
        }
        if mismatches.is_empty() {
            return Ok(answer);
        }
        Err(Refusal::Invalid { mismatches, schema: schema.map(|schema| schema.text().to_owned()) })
    }

    /// Takes in an answer that has been checked.
    pub fn accept(&mut self, answer: &Value) -> Result<Next, Interruption> {
        let (workflow, node) = self.here()?;
        self.state.wait = None;
        if node.command().is_some() {
            return self.cannot_run(answer);
        }
        if node.directive().is_none() {
            return self.route(None);
        }
        self.trail.label = answer["execution_note"].as_str().map(str::to_owned);
        let is_read = !(node.routing.cases.is_empty() && node.routing.expressions.is_empty());
        let fields = answer.as_object().filter(|_| is_read);
        let own = self.view(None, |view| {
            fields.map(|fields| JustAnswered::new(workflow, node, fields, view.variables.get(&node.id)))
        })?;
        self.store(answer.clone())?;
        self.route(own)
    }

    async fn mismatches_with_run(&mut self, schema: &Schema, answer: &Value) -> Result<Vec<Mismatch>, Interruption> {
        let mut mismatches = Vec::new();
        for keyword in RunKeyword::all_of(&schema.shown) {
            let mut variables = Object::new();
            for name in keyword.reads() {
                let value = self.value(&Path { root: name.to_owned(), segments: Vec::new() }).await?;
                variables.extend(value.map(|value| (name.to_owned(), value)));
            }
            mismatches.extend(keyword.mismatches(answer, variables));
        }
        Ok(mismatches)
    }

    /// Moves to a teleport of the innermost workflow that has it, leaving the subgraphs inside that one.
    pub fn teleport(&mut self, id: &str) -> Result<Next, Refusal> {
        let workflows = self.state.frames.iter().filter_map(|frame| self.context.catalog.workflow(&frame.workflow));
        let workflows: Vec<_> = workflows.collect();
        let Some(depth) = workflows.iter().rposition(|it| it.node(id).is_some_and(|node| node.is_teleport())) else {
            let ids: Vec<_> =
                workflows.iter().flat_map(|it| it.teleports.iter().map(|index| &it.nodes[*index].id)).collect();
            let known = if ids.is_empty() { "this workflow has none".to_owned() } else { words::listed(ids, 10) };
            return Err(Refusal::Denied(format!("`{}` is not a teleport; available: {known}", words::clip(id, 100))));
        };
        self.state.frames.truncate(depth + 1);
        self.state.frames[depth].node = id.to_owned();
        self.state.wait = None;
        Ok(Next::Enter)
    }
}
