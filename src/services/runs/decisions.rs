//! A person's decision on a lock.
//!
//! It is stored first, and makes the run's wait due. Moving on is a change of its own, since that may send a notification
//! or fail. So a decision is never lost, and after a crash the timer does the rest.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::{Change, Computed, PendingEvent, Runs, Transition};
use crate::adapters::system;
use crate::model::access::Caller;
use crate::model::decision::{BY_PIN, Choice, Decision};
use crate::model::engine::Refusal;
use crate::model::error::{Error, Result};
use crate::model::ids::RunId;
use crate::model::run::{EventKind, Run, RunSummary};

/// How long a command waits for a daemon's timer to move the run.
const PATIENCE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(50);

/// Its JSON is public.
#[derive(Serialize, Deserialize)]
pub struct Decided {
    /// As it is now. For an approver who may not see that, as it was at the decision.
    #[serde(flatten)]
    pub run: RunSummary,
    /// The start of the reason of the lock that was decided.
    pub request: String,
    pub sequel: Sequel,
}

/// What has come of a decision.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sequel {
    Moved,
    /// The lock needs further approvals.
    Waiting,
    /// The lock has no `declined` connection.
    Stopped,
    /// The run moves on once a daemon or its agent comes to it.
    Pending,
    /// A node behind the lock has failed, as the history says.
    Failed,
}

pub struct Decide<'a> {
    /// The id of the lock that the person was asked about.
    pub lock: Option<&'a str>,
    pub choice: Choice,
    pub remark: Option<String>,
}

/// The PIN that a person has passed on.
pub struct EnterPin<'a>(pub &'a str);

impl Change for Decide<'_> {
    /// The lock's request.
    type Output = String;
    // An approver sees a run only while it waits for them, and one who comes late still has to learn why not.
    const TAKES_ANY_RUN: bool = true;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<String>> {
        let caller = transition.caller;
        let lock = run.lock_to_decide(caller, self.lock)?;
        transition.runs.delegators(run).await?.iter().try_for_each(|it| it.ensure_owners_may_decide(lock, caller))?;
        let request = lock.excerpt();
        if self.choice == Choice::Approved && lock.is_approved_by(&caller.principal.name) {
            return Ok(Computed::unchanged(request));
        }
        if self.lock.is_none() {
            run.ensure_lock_needs_no_name(self.choice)?;
        }
        let decision = Decision { by: caller.principal.name.clone(), choice: self.choice, remark: self.remark.clone() };
        let is_dead_end = decision.is_decline() && transition.runs.context(run).await?.stops_on_decline(&run.state);
        let kind = run.decide(decision, caller.door, is_dead_end, system::now())?;
        Ok(Computed::stored(PendingEvent::new(run, kind, &caller.principal.name), request))
    }
}

impl Change for EnterPin<'_> {
    type Output = ();

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<()>> {
        let caller = transition.caller;
        run.ensure_running()?;
        let Some(lock) = run.state.closed_lock_mut() else { return Err(run.no_closed_lock()) };
        if let Err(error) = lock.try_pin(self.0) {
            // The lock counts a wrong PIN, and the history keeps no PIN.
            let kind = EventKind::Rejected { input: None, mismatches: Vec::new(), reason: Some(error.to_string()) };
            let event = PendingEvent::new(run, kind, &caller.principal.name);
            return Ok(Computed { event: Some(event), result: Err(Error::from(Refusal::Pin { error })) });
        }
        let kind = run.decide(Decision::by_pin(), caller.door, false, system::now())?;
        let mut pending = PendingEvent::new(run, kind, BY_PIN);
        pending.event.entered_by = Some(caller.principal.name.clone());
        Ok(Computed::stored(pending, ()))
    }
}

impl Runs {
    /// Stores the decision, and takes the run to its next wait.
    pub async fn decide(&self, caller: &Caller, id: &RunId, decide: &Decide<'_>) -> Result<Decided> {
        let decided = self.change(caller, id, decide).await?;
        let now = self.move_on(&decided.run).await;
        let sequel = match now.state.lock() {
            _ if !decided.run.is_running() => Sequel::Stopped,
            _ if decided.run.state.closed_lock().is_some() => Sequel::Waiting,
            _ if now.attempt != decided.run.attempt => Sequel::Moved,
            Some(_) if now.due_at().is_none() => Sequel::Failed,
            _ => Sequel::Pending,
        };
        let shown = if now.is_visible_to(caller) { &now } else { &decided.run };
        Ok(Decided { run: RunSummary::from(shown), request: decided.output, sequel })
    }

    /// Sees to a wait that a change has just made due, and gives the run as it is then. If that fails, the timer tries again.
    pub async fn move_on(&self, changed: &Run) -> Run {
        let is_due = |run: &Run| run.due_at().is_some_and(|at| at <= system::now()) && run.attempt == changed.attempt;
        let mut deadline = Instant::now() + PATIENCE;
        if is_due(changed) && self.may_wake().await {
            self.wake(&changed.id).await;
            deadline = Instant::now();
        }
        loop {
            let run = self.get(None, &changed.id).await.unwrap_or_else(|_| changed.clone());
            if !is_due(&run) || Instant::now() >= deadline {
                return run;
            }
            tokio::time::sleep(POLL).await;
        }
    }
}
