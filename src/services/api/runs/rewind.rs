//! Takes a run back to a task that it was given earlier, with the variables as they were.

use serde::Deserializer;

use crate::model::engine::State;
use crate::model::run::rewind::{Retraced, Rewind};
use crate::model::run::{Event, EventKind, Run, RunStatus, RunSummary};
use crate::services::api::prelude::*;
use crate::services::runs::PendingEvent;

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
    /// How many entries the history had when the person looked at it.
    #[serde(skip)]
    pub seen_entries: Option<usize>,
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
        let mut turn = app.runs.turn(&self.id).await;
        loop {
            let run = turn.load(caller).await?;
            if self.seen_entries.is_some_and(|seen| seen != run.events()) {
                return Err(Error::refused("the run has moved on since this page was loaded"));
            }
            let (to, state, lasting) = self.plan(app, caller, &run).await?;
            let node = state.node();
            if self.dry_run {
                return Ok(Rewound {
                    run: RunSummary::from(&run),
                    to,
                    node,
                    lasting,
                    dry_run: true,
                    step: String::new(),
                });
            }
            let context = turn.context(&run).await?;
            let advance = context.engine.ask_again(&state, &mut turn.effects(&run)).await;
            if turn.must_compute_again(&advance) || turn.was_overtaken() {
                continue;
            }
            let reopened = Run { status: RunStatus::Running, stopped: None, settled_at: None, ..run };
            let kind = EventKind::Rewound { to, reason: reason.clone() };
            let rewind = Rewind {
                seq: reopened.seq + 1,
                to,
                node: node.clone(),
                by: caller.name.clone(),
                reason: reason.clone(),
            };
            let notice = Some(format!("{rewind}. {lasting}"));
            let mut pending = PendingEvent::advanced(reopened, kind, &caller.name, advance?, &context, notice)?;
            pending.run.note_rewind(rewind);
            if turn.commit(&mut pending).await? {
                let run = RunSummary::from(&pending.run);
                return Ok(Rewound { run, to, node, lasting, dry_run: false, step: pending.into_reply() });
            }
        }
    }
}

impl RewindRun {
    /// The entry to go back to, and the run's state there.
    async fn plan(&self, app: &App, caller: &Caller, run: &Run) -> Result<(i64, State, Lasting)> {
        let events = app.store.events(&run.id, 0, run.events()).await?;
        let target = run.rewind_target(&events, self.to.trim())?;
        let undone: Vec<&Event> = events.iter().filter(|it| it.seq > target.seq && !run.has_undone(it)).collect();
        let catalog = app.deploy.site.catalogs.whole(run.commit).await?;
        if !caller.is_admin_in_person() {
            run.ensure_agent_may_rewind(&undone, target, &catalog)?;
        }
        let Retraced { mut state, catalog: then, later_notes } = app.runs.retrace(run, &events, target.seq).await?;
        // The run stays on its commit, so a state from before a migration has to make that move too.
        if events.iter().any(|it| it.seq > target.seq && matches!(it.kind, EventKind::Migrated { .. })) {
            let problems = super::migrate::obstacles(caller, &mut state, &then, &catalog);
            if !problems.is_empty() {
                let message = format!("the run has been migrated since `{}`, and can't go on from there", target.node);
                return Err(Error::refused(format!("{message}: {}", problems.join("; "))).hint("name a later task"));
            }
        }
        let mut notes: Vec<String> = later_notes.into_iter().map(|note| note.key).collect();
        notes.sort_unstable();
        notes.dedup();
        let sent = undone.iter().flat_map(|event| &event.trail.sent).filter(|sent| sent.delivery.reached_someone());
        let notifications = sent.map(|sent| words::clip(&words::one_line(&sent.text), EXCERPT_CHARS)).collect();
        Ok((target.seq, state, Lasting { notes, notifications }))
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
