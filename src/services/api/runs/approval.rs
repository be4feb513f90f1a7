//! All that someone needs to decide a lock, or else what has become of it.

use super::path::read_events;
use serde_json::Value;

use crate::model::engine::Input;
use crate::model::error::ErrorKind;
use crate::model::run::{DecidedLock, EventKind, Finding, Findings, Run, RunSummary};
use crate::services::api::prelude::*;

const SHOWN_ANSWERS: usize = 3;
/// How far back the answers are looked for.
const SEARCHED_EVENTS: i64 = 25;

pub struct GetApproval {
    pub id: RunId,
    /// The id of the lock that the person was asked about.
    pub lock: Option<String>,
}

pub enum Approval {
    Pending {
        run: Box<RunSummary>,
        /// The latest, newest first, each with the node that asked.
        answers: Vec<(String, Value)>,
        /// Newest first.
        findings: Vec<Finding>,
        /// Whether a decline would stop the run.
        is_dead_end: bool,
    },
    Decided(DecidedLock),
    /// Why the caller has nothing to decide.
    NotPending(Error),
}

impl Operation for GetApproval {
    type Output = Approval;
    const ACTION: &'static str = "deciding a lock";
    const SCOPE: Scope = Scope::Approve;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Approval> {
        // Whoever has been sent a lock's id may learn its outcome.
        let run = app.runs.get(self.lock.is_none().then_some(caller), &self.id).await?;
        if let Some(decided) = self.lock.as_ref().and_then(|lock| run.decision_on(lock)) {
            return Ok(Approval::Decided(decided.clone()));
        }
        match run.lock_to_decide(caller, self.lock.as_deref()) {
            Ok(_) => Ok(Approval::Pending {
                answers: latest_answers(app, &run).await?,
                findings: findings(app, &run).await?,
                is_dead_end: app.runs.context(&run).await?.stops_on_decline(&run.state),
                run: Box::new(RunSummary::from(&run)),
            }),
            Err(error) if error.kind == ErrorKind::Forbidden => Err(error),
            Err(error) => Ok(Approval::NotPending(error)),
        }
    }
}

async fn latest_answers(app: &App, run: &Run) -> Result<Vec<(String, Value)>> {
    let events = app.store.bare_events(&run.id, run.seq - SEARCHED_EVENTS, run.seq).await?;
    let answers = events.array_windows().rev().filter_map(|[before, event]| match &event.kind {
        EventKind::Stepped { input: Input::Answer(answer) } if !run.has_undone(event) => Some((&before.node, answer)),
        _ => None,
    });
    let telling = answers.filter(|(_, answer)| answer.as_object().is_none_or(|fields| !fields.is_empty()));
    Ok(telling.take(SHOWN_ANSWERS).map(|(node, answer)| (node.clone(), answer.clone())).collect())
}

/// From the whole history, or an agent could push a failure out of sight with entries of its own.
async fn findings(app: &App, run: &Run) -> Result<Vec<Finding>> {
    let mut findings = Findings::default();
    read_events(app, run, 0..run.events(), |event| findings.add(event)).await?;
    Ok(findings.newest_first())
}
