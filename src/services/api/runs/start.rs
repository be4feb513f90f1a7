//! Starts a run, and gives the text of its first step.

use serde_json::json;

use crate::adapters::store::{RunFilter, StartKey, Store};
use crate::adapters::system;
use crate::model::engine::{self, Cause};
use crate::model::limits;
use crate::model::pin::WorkflowSpec;
use crate::model::run::{EventKind, Run};
use crate::model::workflow::checks::Event;
use crate::model::workflow::value::{self, Object};
use crate::model::workflow::{Kind, Node, Workflow};
use crate::services::api::prelude::*;
use crate::services::deploy::{Assignment, Resolved, keep};
use crate::services::runs::{Change, Computed, PendingEvent, Telling, Transition};

const MENTIONED_RUNS: usize = 3;
const SUBJECT_CHARS: usize = 120;

/// This is a stored format, as a part of a grant.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StartRun {
    pub workflow: WorkflowSpec,
    pub note: Option<String>,
    pub parent: Option<RunId>,
    pub variables: Object,
    /// By default, playbooks are live unless a pin or a channel names the version.
    pub live_playbooks: Option<bool>,
    pub idempotency_key: Option<String>,
}

impl Operation for StartRun {
    type Output = String;
    const ACTION: &'static str = "starting a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<String> {
        self.start_as(app, caller, system::run_id()).await
    }
}

/// Under which an `idempotencyKey` is stored.
pub(in crate::services::api) fn key_hash(caller: &Caller, key: &str) -> String {
    value::digest(&json!([caller.principal.name, key]))
}

pub(super) async fn ensure_room_for_a_run(app: &App, caller: &Caller) -> Result<()> {
    if app.store.count_by_totals(&RunFilter::open_runs_of(&caller.principal.name)).await? < limits::OPEN_RUNS {
        return Ok(());
    }
    Err(Error::refused(format!("this token has {} open runs, which is the limit", limits::number(limits::OPEN_RUNS)))
        .code(Code::OverLimit)
        .hint("finish or stop some; an admin's `flowpin runs cancel --idle 7d` stops those that were left"))
}

impl StartRun {
    /// What the caller gets, if it may start that with these variables.
    pub(super) async fn admitted(&self, app: &App, caller: &Caller, id: &RunId) -> Result<(Assignment, Resolved)> {
        let snapshot = app.deploy.reconciler.up_to_date().await;
        let assignment = snapshot.assign(&self.workflow, caller, id).await?;
        let resolved = snapshot.runnable_workflow(&assignment.spec, caller).await?;
        snapshot.admit(&resolved, self.workflow.pin.as_ref(), caller).await?;
        if caller.channel.is_some() && assignment.spec.pin.is_some() && self.live_playbooks == Some(true) {
            return Err(Error::refused("this token runs only what its channel gives, and that includes the playbooks")
                .hint("leave `playbooks` out"));
        }
        engine::check_start_policy(&resolved.workflow, &self.variables)?;
        ensure_room_for_a_run(app, caller).await?;
        if let Some(parent) = &self.parent {
            app.runs.find(caller, parent).await?;
        }
        Ok((assignment, resolved))
    }

    /// An agent that has lost its context starts anew, where it was meant to go on.
    async fn other_open_runs(&self, app: &App, caller: &Caller, workflow: &Workflow) -> Result<Option<String>> {
        let filter = RunFilter {
            workflows: workflow.names.iter().map(|name| name.as_str().into()).collect(),
            ..RunFilter::open_runs_of(&caller.principal.name)
        };
        let total = app.store.count_by_totals(&filter).await?;
        let mut runs = if total == 0 { Vec::new() } else { app.store.runs(&filter, MENTIONED_RUNS, 0).await? };
        let unlisted = total.saturating_sub(runs.len());
        runs.retain(|run| self.parent.as_ref() != Some(&run.id));
        let line = |run: &Run| {
            let subject = [&run.task_title, &run.label, &run.about].into_iter().find_map(Option::as_deref);
            let subject =
                subject.map(|text| format!(", {}", json!(words::clip(text, SUBJECT_CHARS)))).unwrap_or_default();
            format!("{} (at `{}` since {}{subject})", run.id, run.state.node(), words::timestamp(run.updated_at))
        };
        let more = if unlisted > 0 { format!("; and {unlisted} more") } else { String::new() };
        Ok((!runs.is_empty()).then(|| {
            format!(
                "you have other open runs of this workflow: {}{more}. If the user meant one of those, stop this new run \
                 and go on there, with the actions `stop-execution` and `current_step` of `session`. Otherwise leave them alone",
                runs.iter().map(line).collect::<Vec<_>>().join("; ")
            )
        }))
    }

    pub(super) async fn start_as(&self, app: &App, caller: &Caller, id: RunId) -> Result<String> {
        let key = self.idempotency_key.as_ref().map(|key| {
            let request = json!([self.workflow.to_string(), self.parent, self.variables, self.live_playbooks]);
            StartKey { hash: key_hash(caller, key), request: value::digest(&request) }
        });
        // A repeat gets its reply even if the workflow is gone by now.
        if let Some(reply) = earlier_reply(&app.store, key.as_ref()).await? {
            return Ok(reply);
        }
        let (Assignment { spec, channel, arm }, resolved) = self.admitted(app, caller, &id).await?;
        keep::keep(&app.deploy.site, resolved.commit).await?;
        let other_runs = self.other_open_runs(app, caller, &resolved.workflow).await?;
        let notice = [resolved.notice.clone(), lack_of_tokens(caller, &resolved)].into_iter().flatten();
        let notice = notice.reduce(|first, second| format!("{first}. Also, {second}"));
        let mut run = Run {
            preview: resolved.is_preview(),
            live_playbooks: self.live_playbooks.unwrap_or(spec.pin.is_none()),
            channel,
            arm,
            label: self.note.as_deref().map(|note| words::clip(note, limits::RUN_NOTE_CHARS)),
            parent: self.parent.clone(),
            ..Run::new(id, caller, &resolved.workflow, resolved.version, resolved.commit, system::now())
        };
        run.learn_about(&self.variables);
        let first_step = FirstStep { variables: &self.variables, notice, other_runs, key };
        let reply = app.runs.create(caller, &run, first_step.key.as_ref().map(|key| &*key.hash), &first_step).await?;
        // `runs prune` may have let go of the commit while no run was on it.
        keep::keep(&app.deploy.site, run.commit).await?;
        Ok(reply)
    }
}

/// Without tokens everyone is `local`, and the agent had better hear of a dead end before it does the work.
fn lack_of_tokens(caller: &Caller, resolved: &Resolved) -> Option<String> {
    let needs_names = |node: &&Node| match &node.kind {
        Kind::Lock { approvers, quorum, .. } => !approvers.is_empty() || *quorum > 1,
        kind => matches!(kind, Kind::Wait(Event::Signal { .. })),
    };
    let node = caller.is_local().then(|| resolved.workflow.nodes.iter().find(needs_names))??;
    Some(format!(
        "`{}` waits for someone who has a token of their own. Tell the user now: `flowpin token create` makes one",
        node.id
    ))
}

struct FirstStep<'a> {
    variables: &'a Object,
    notice: Option<String>,
    other_runs: Option<String>,
    key: Option<StartKey>,
}

impl Change for FirstStep<'_> {
    type Output = String;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<String>> {
        if let Some(reply) = earlier_reply(&transition.runs.store, self.key.as_ref()).await? {
            return Ok(Computed::unchanged(reply));
        }
        let context = transition.context(run).await?;
        let advance = transition.advance(run, &context, Cause::Start(self.variables)).await?;
        let kind = EventKind::Started {
            variables: self.variables.clone(),
            version: run.version.clone(),
            commit: run.commit,
            note: run.label.clone(),
        };
        let telling = Telling { notice: self.notice.clone(), aside: self.other_runs.clone(), is_unseen: false };
        let mut pending =
            PendingEvent::advanced(run, kind, &transition.caller.principal.name, advance, &context, telling)?;
        pending.start_key.clone_from(&self.key);
        Ok(pending.replying())
    }
}

/// The first reply of the run that the key has started, if it has.
async fn earlier_reply(store: &Store, key: Option<&StartKey>) -> Result<Option<String>> {
    let Some(key) = key else { return Ok(None) };
    match store.started_by(&key.hash).await? {
        None => Ok(None),
        Some((run, request)) if request == key.request => Ok(store.reply(&run, 0).await?),
        Some((run, _)) => Err(Error::refused(format!("this idempotencyKey started run {run} with other arguments"))
            .code(Code::KeyReused)
            .hint("use a new key for a new run")),
    }
}
