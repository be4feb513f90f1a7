//! The one timer. It takes up each run whose wait is due, on whichever replica comes first.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::{AbortHandle, JoinSet};

use super::resume::leave_wait;
use super::{Change, Computed, PendingEvent, Runs, Telling, Transition};
use crate::adapters::system;
use crate::model::access::{Caller, FLOWPIN};
use crate::model::engine::{Awaited, Cause};
use crate::model::error::Result;
use crate::model::ids::RunId;
use crate::model::run::{EventKind, Run};

const TICK: Duration = Duration::from_millis(250);
/// The runs that one tick takes up, besides those that are under way.
const RUNS_PER_TICK: usize = 100;
/// A daemon without notification channels gives a replica that has them this long to be first.
const HEAD_START: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

/// Does what a wait that is due calls for.
struct Wake;

impl Change for Wake {
    type Output = ();

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<()>> {
        let now = system::now();
        let Some(wait) = run.state.wait.as_mut() else { return Ok(Computed::unchanged(())) };
        wait.expire(now);
        let due = wait.until.take_if(|until| *until <= now).map(|_| wait.clone());
        let Some(wait) = due else { return Ok(Computed::unchanged(())) };
        let event = match &wait.awaited {
            _ if wait.is_over() => {
                let Computed { event, result } = leave_wait(run, true, transition).await?;
                if event.is_none() {
                    result?;
                }
                event
            }
            _ if wait.is_unannounced => {
                let context = transition.context(run).await?;
                let advance = transition.advance(run, &context, Cause::Rewind(&run.state)).await?;
                let telling = Telling { is_unseen: true, ..Telling::default() };
                Some(PendingEvent::advanced(run, EventKind::Reminded, FLOWPIN, advance, &context, telling)?)
            }
            Awaited::Decision { .. } | Awaited::Answer { .. } => {
                let (label, url) = (wait.gate().unwrap_or_default(), transition.runs.url(&run.id));
                let text = format!("Reminder: {} is still waiting for you: {label}\n{url}", run.workflow);
                let sent = transition.notify(run, text).await?;
                Some(PendingEvent::new(run, EventKind::Reminded, FLOWPIN).having_sent([sent]))
            }
            Awaited::Command { .. }
            | Awaited::Status { .. }
            | Awaited::Signal { .. }
            | Awaited::Children(_)
            | Awaited::Time => None,
        };
        Ok(Computed { event, result: Ok(()) })
    }
}

/// Does what the wait's deadline would, at once. Gives whether it has one.
pub struct SkipToDeadline;

impl Change for SkipToDeadline {
    type Output = bool;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<bool>> {
        let Some(deadline) = run.state.wait.as_mut().and_then(|wait| wait.deadline.as_mut()) else {
            return Ok(Computed::unchanged(false));
        };
        *deadline = system::now();
        Ok(Wake.compute(run, transition).await?.map(|()| true))
    }
}

impl Runs {
    /// It never returns.
    pub async fn keep_time(self: Arc<Self>) {
        // Each run has a task of its own, so that a slow channel or a run that keeps failing holds up no other.
        let (mut tasks, mut under_way) = (JoinSet::new(), HashMap::<RunId, AbortHandle>::new());
        let delay = if self.channels.exist() { Duration::ZERO } else { HEAD_START };
        loop {
            tokio::time::sleep(TICK).await;
            while tasks.try_join_next().is_some() {}
            under_way.retain(|_, task| !task.is_finished());
            let due =
                self.store.due_runs(system::ago(delay), under_way.len() + RUNS_PER_TICK).await.unwrap_or_default();
            if !due.is_empty() && self.may_wake().await {
                for id in due {
                    under_way.entry(id.clone()).or_insert_with(|| tasks.spawn(self.clone().wake_or_pause(id)));
                }
            }
        }
    }

    async fn wake_or_pause(self: Arc<Self>, id: RunId) {
        let next_look = async {
            let run = self.get(None, &id).await?;
            if let Some(childhood) = &run.childhood {
                self.stop_orphans(&childhood.delegation).await?;
            }
            // The forge is asked before a deadline is acted on, since its answer may have come while no daemon ran.
            self.look_at_status(&run).await
        }
        .await;
        let pause = match (self.wake(&id).await, next_look) {
            (true, Ok(pause)) => pause.unwrap_or_default(),
            _ => PAUSE_AFTER_FAILURE,
        };
        tokio::time::sleep(pause).await;
    }

    /// Gives `false` where the run is still due.
    pub(super) async fn wake(&self, id: &RunId) -> bool {
        let woken = self.change(&Caller::local(), id, &Wake).await;
        woken
            .inspect_err(|error| tracing::warn!(run = %id, cause = error.message, "a run that is due has to wait"))
            .is_ok()
    }

    /// Waking may send notifications. So a command or a client's own process, which doesn't have the daemon's channels,
    /// leaves it to the daemon.
    pub async fn may_wake(&self) -> bool {
        self.serves_http || self.channels.exist() || self.store.has_channels().await.is_ok_and(|has| !has)
    }
}
