//! Takes a run back to a task that it was given earlier, with the variables as they were.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserializer;

use crate::model::engine::{Cause, State};
use crate::model::ids::NodeRef;
use crate::model::run::Expected;
use crate::model::run::rewind::Rewind;
use crate::model::run::{Event, EventKind, Run, RunStatus, RunSummary};
use crate::model::workflow::Catalog;
use crate::services::api::prelude::*;
use crate::services::runs::{Change, Changed, Computed, PendingEvent, Runs, Telling, Transition};

/// How much of a notification's text is repeated.
const EXCERPT_CHARS: usize = 120;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RewindRun {
    pub id: RunId,
    /// A node, or the number of an entry of the history.
    #[serde(deserialize_with = "text_or_number")]
    pub to: String,
    pub reason: Option<String>,
    #[serde(default)]
    pub dry_run: bool,
    #[serde(skip)]
    pub expected: Expected,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rewound {
    /// After a dry run, as it still is.
    #[serde(flatten)]
    pub run: RunSummary,
    /// The entry that it goes back to.
    pub to: i64,
    pub node: String,
    #[serde(flatten)]
    pub lasting: Lasting,
    pub dry_run: bool,
    /// The text of the step, for an agent.
    #[serde(skip)]
    pub step: String,
}

/// What the undone steps did that stays done.
#[derive(Serialize, Deserialize)]
pub struct Lasting {
    /// The keys of the notes that they saved.
    pub notes: Vec<String>,
    /// The start of each notification that reached someone.
    pub notifications: Vec<String>,
}

fn text_or_number<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<String, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(text) => Ok(text),
        other => Ok(other.to_string()),
    }
}

impl Remote for RewindRun {
    const NAME: &'static str = "rewind";
}

impl Operation for RewindRun {
    type Output = Rewound;
    const ACTION: &'static str = "rewinding a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyWrite;

    fn scope(&self, caller: &Caller) -> Scope {
        caller.scope_to_steer()
    }

    fn work(&self) -> Work {
        if self.dry_run { Work::HeavyRead } else { Self::WORK }
    }

    async fn perform(self, app: &App, caller: &Caller) -> Result<Rewound> {
        let reason = super::remark(self.reason.as_deref())?;
        let rewind = Self { reason, ..self };
        let Changed { run, output } = app.runs.change(caller, &rewind.id, &rewind).await?;
        Ok(if rewind.dry_run {
            output
        } else {
            Rewound { run: RunSummary::from(&app.runs.move_on(&run).await), ..output }
        })
    }
}

impl Change for RewindRun {
    type Output = Rewound;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<Rewound>> {
        let (runs, caller, dry_run) = (transition.runs, transition.caller, self.dry_run);
        self.expected.ensure(run, String::new)?;
        if run.childhood.is_some() && !run.is_running() {
            let error = Error::refused("this child run has ended, and its parent has the result");
            return Err(error
                .code(Code::CannotRewind)
                .hint("rewind the parent to its delegate node, which makes new children"));
        }
        let conversion = runs.convert(&run.id).await;
        let events = runs.store.bare_events(&run.id, 0, run.seq).await?;
        let target = run.rewind_target(&events, self.to.trim())?;
        let later = || events.iter().filter(|event| event.seq > target.seq);
        let undone: Vec<&Event> = later().filter(|event| !run.has_undone(event)).collect();
        if !caller.is_admin_in_person() {
            let nodes = undone.iter().flat_map(|event| &event.trail.visited).chain([&target.node]);
            let subgraphs: Vec<&str> = nodes.filter_map(|node| NodeRef::parse(node).subgraph).collect();
            run.ensure_agent_may_rewind(&undone, &*with_subgraphs(runs, run, subgraphs).await?)?;
        }
        let stored = runs.store.state_at(&run.id, target.seq).await?;
        let mut state = stored.ok_or_else(|| unconverted(target.seq, conversion.err()))?;
        let first_move = later().find_map(|event| match event.kind {
            EventKind::Migrated { from_commit, .. } => Some(from_commit),
            _ => None,
        });
        if let Some(commit) = first_move {
            state = on_present_commit(runs, caller, run, commit, &state).await?;
        }
        let lasting = Lasting::of(&undone);
        let (to, node) = (target.seq, state.node());
        let rewound =
            |run: &Run, node, lasting, step| Rewound { run: RunSummary::from(run), to, node, lasting, dry_run, step };
        if dry_run {
            return Ok(Computed::unchanged(rewound(run, node, lasting, String::new())));
        }
        // The context has to have what the earlier variables refer to.
        run.state.frames.clone_from(&state.frames);
        let context = transition.context(run).await?;
        let mut advance = transition.advance(run, &context, Cause::Rewind(&state)).await?;
        let would_notify = !advance.trail.sent.is_empty() && !run.preview && !caller.is_agent();
        if let Some(wait) = advance.state.wait.as_mut().filter(|_| would_notify)
            && !runs.may_wake().await
        {
            (wait.is_unannounced, wait.until) = (true, Some(context.engine.now));
            advance.trail.sent.clear();
        }
        let reason = self.reason.clone();
        let rewind = Rewind {
            seq: run.seq + 1,
            to,
            node: node.clone(),
            by: caller.principal.name.clone(),
            reason: reason.clone(),
        };
        let is_unseen = !(caller.is_agent() && caller.principal.name == run.owner);
        let telling = Telling { notice: Some(format!("{rewind}. {lasting}")), aside: None, is_unseen };
        (run.status, run.stopped, run.last_decision) = (RunStatus::Running, None, None);
        run.note_rewind(rewind);
        let pending = PendingEvent::advanced(
            run,
            EventKind::Rewound { to, reason },
            &caller.principal.name,
            advance,
            &context,
            telling,
        )?;
        Ok(pending.replying().map(|step| rewound(run, node, lasting, step)))
    }
}

/// The run's workflow and these others, which it may have called only before a migration.
async fn with_subgraphs(runs: &Runs, run: &Run, subgraphs: Vec<&str>) -> Result<Arc<Catalog>> {
    let catalogs = &runs.deploy.site.catalogs;
    let inventory = catalogs.inventory(run.commit).await?;
    let names: BTreeSet<&str> = subgraphs.into_iter().chain([run.workflow.as_str()]).collect();
    catalogs.load(|blobs| inventory.load(names.iter().filter_map(|name| inventory.workflow_item(name)), blobs)).await
}

fn unconverted(seq: i64, cause: Option<Error>) -> Error {
    let why = cause.map_or("it is damaged".to_owned(), |error| error.message);
    let message = format!("entry {seq} is from before an upgrade, and its variables can't be worked out: {why}");
    Error::refused(message).code(Code::CannotRewind).hint("the run can still go on, and be rewound to a later task")
}

/// The run stays on its commit, so a state from when it was on an earlier one has to make that move too.
async fn on_present_commit(runs: &Runs, caller: &Caller, run: &Run, earlier: CommitId, state: &State) -> Result<State> {
    let name = state.frames.first().map_or(run.workflow.as_str(), |frame| &frame.workflow);
    let (old, new) = match runs.deploy.site.catalogs.workflow_in_both(earlier, run.commit, name).await {
        Ok([old, new]) => (Some(old), new),
        // Git need not keep a commit that no run is on.
        Err(_) => {
            (None, with_subgraphs(runs, run, state.frames.iter().map(|frame| frame.workflow.as_str()).collect()).await?)
        }
    };
    super::migrate::migrated(caller, state, old.as_deref(), &new).map_err(|problems| {
        let message = format!("the run has been migrated since `{}`, and can't go on from there", state.node());
        Error::refused(format!("{message}: {}", problems.join("; "))).code(Code::CannotRewind).hint("name a later task")
    })
}

impl Lasting {
    fn of(undone: &[&Event]) -> Self {
        let trails = || undone.iter().map(|event| &event.trail);
        let notes: BTreeSet<&String> = trails().flat_map(|trail| &trail.notes_saved).collect();
        let sent = trails().flat_map(|trail| &trail.sent).filter(|sent| sent.delivery.reached_someone());
        let notifications = sent.map(|sent| words::clip(&words::one_line(&sent.text), EXCERPT_CHARS)).collect();
        Self { notes: notes.into_iter().cloned().collect(), notifications }
    }
}

impl std::fmt::Display for Lasting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let list =
            |what: &str, items: &[String]| (!items.is_empty()).then(|| format!("{what} {}", words::listed(items, 20)));
        let lists: Vec<String> =
            list("the notes", &self.notes).into_iter().chain(list("the notifications", &self.notifications)).collect();
        match &lists[..] {
            [] => f.write_str("The undone steps saved no note and sent no notification."),
            lists => write!(f, "These can't be undone: {}.", lists.join("; ")),
        }
    }
}
