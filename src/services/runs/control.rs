//! Changes to a run from outside its graph: locks, notes, variables, reminders, stopping and pruning.

use std::sync::Arc;
use std::time::Duration;

use super::turn::Change;
use super::{Runs, Setting, ensure_running};
use crate::adapters::store::{Run, RunStatus, Scope, What};
use crate::model::engine::{Effects, Notification, Refusal, Sent};
use crate::model::workflow::value::Object;
use crate::model::{limits, words};
use crate::services::access::Caller;
use crate::services::error::{Error, Result};
use crate::services::system;

const REMINDER_POLL: Duration = Duration::from_secs(1);

impl Runs {
    async fn amend(&self, caller: &Caller, id: &str, edit: impl Fn(&mut Run, &Setting) -> Result<What>) -> Result<Run> {
        let mut turn = self.turn(id).await;
        loop {
            let mut run = turn.load(caller).await?;
            let setting = self.setting(&run).await?;
            let what = edit(&mut run, &setting)?;
            let mut change = Change::new(run, what);
            if turn.commit(&mut change).await? {
                return Ok(change.run);
            }
        }
    }

    pub async fn update_note(&self, caller: &Caller, id: &str, note: &str) -> Result<Run> {
        let note = words::clip(note, limits::RUN_NOTE_CHARS);
        self.amend(caller, id, |run, _| Ok(What::NoteUpdated { note: run.note.insert(note.clone()).clone() })).await
    }

    pub async fn stop(&self, caller: &Caller, id: &str, reason: Option<&str>) -> Result<Run> {
        let stop = |run: &mut Run, _: &Setting| {
            ensure_running(run)?;
            (run.status, run.remind_at) = (RunStatus::Stopped, None);
            Ok(What::Stopped {
                by: caller.name.clone(),
                reason: reason.map(|it| words::clip(it, limits::RUN_NOTE_CHARS)),
            })
        };
        self.amend(caller, id, stop).await
    }

    pub async fn set_variables(&self, caller: &Caller, id: &str, variables: &Object) -> Result<Run> {
        let set = |run: &mut Run, setting: &Setting| {
            ensure_running(run)?;
            run.state = setting.context.set_variables(&run.state, variables)?;
            Ok(What::VariablesSet { variables: variables.clone() })
        };
        self.amend(caller, id, set).await
    }

    /// Opens the lock, and leaves the next step to the agent, which has to see it. `lock` is the id that the person saw.
    pub async fn approve(&self, caller: &Caller, id: &str, lock: Option<&str>) -> Result<Run> {
        caller.require(Scope::Admin, "approving a lock")?;
        let approve = |run: &mut Run, _: &Setting| {
            ensure_running(run)?;
            let closed = run.state.lock.as_mut().filter(|it| it.is_closed());
            let closed = closed.ok_or_else(|| not_locked(id))?;
            if lock.is_some_and(|seen| seen != closed.id) {
                return Err(
                    Error::refused("the run has moved on to another lock").hint("read its reason, and approve again")
                );
            }
            closed.opened_by = Some(caller.name.clone());
            Ok(What::Approved { by: caller.name.clone() })
        };
        self.amend(caller, id, approve).await
    }

    pub async fn unlock(&self, caller: &Caller, id: &str, pin: &str) -> Result<Run> {
        let outcome = parking_lot::Mutex::new(Ok(()));
        let unlock = |run: &mut Run, _: &Setting| {
            ensure_running(run)?;
            let lock = run.state.lock.as_mut().filter(|it| it.is_closed()).ok_or_else(|| not_locked(id))?;
            let tried = lock.try_pin(pin).map_err(|error| Error::from(Refusal::Pin { error, lock: lock.clone() }));
            outcome.lock().clone_from(&tried);
            Ok(match tried {
                Ok(()) => What::Approved { by: "PIN".to_owned() },
                Err(error) => What::Rejected { input: None, errors: vec![error.message] },
            })
        };
        let run = self.amend(caller, id, unlock).await?;
        outcome.into_inner().map(|()| run)
    }

    /// Locks a run at the agent's own wish, and gives the step that says so.
    pub async fn lock(&self, caller: &Caller, id: &str, reason: &str) -> Result<String> {
        let mut turn = self.turn(id).await;
        loop {
            let run = turn.load(caller).await?;
            ensure_running(&run)?;
            let setting = self.setting(&run).await?;
            let advance = setting.context.lock(&run.state, reason, &mut turn.world(&run)).await;
            if turn.outbox().overtaken {
                continue;
            }
            let what = What::Locked { reason: words::clip(reason, limits::RUN_NOTE_CHARS) };
            let mut change = Change::advanced(run, what, advance?, &setting, None)?;
            if turn.commit(&mut change).await? {
                return Ok(change.event.reply.unwrap_or_default());
            }
        }
    }

    /// Sends the reminders of human gates as they come due.
    pub async fn remind(self: Arc<Self>) {
        loop {
            tokio::time::sleep(REMINDER_POLL).await;
            let due = self.store.runs_to_remind(system::now()).await.unwrap_or_default();
            for result in futures_util::future::join_all(due.iter().map(|id| self.remind_of(id))).await {
                if let Err(error) = result {
                    tracing::debug!(cause = error.message, "a reminder has to wait");
                }
            }
        }
    }

    /// The lease and the guard make one of any number of daemons the sender.
    async fn remind_of(&self, id: &str) -> Result<()> {
        let mut turn = self.turn(id).await;
        let run = turn.load(&Caller::local()).await?;
        if run.remind_at.is_none_or(|at| at > system::now()) {
            return Ok(());
        }
        let label = run.state.gate.as_deref().unwrap_or_default();
        let text = format!("Reminder: {} is still waiting for you: {label}\n{}", run.workflow, self.url(id));
        let delivery =
            turn.world(&run).notify(&Notification::plain(text.clone())).await.map_err(Refusal::Unavailable)?;
        let mut change = Change::new(Run { remind_at: None, ..run }, What::Reminded);
        change.event.trail.sent.push(Sent { node: change.event.node.clone(), text, delivery });
        turn.commit(&mut change).await.map(drop)
    }

    /// Deletes the runs that ended longer ago than `age`, and gives their number and that of the pins let go.
    pub async fn prune(&self, caller: &Caller, age: Duration, dry_run: bool) -> Result<(usize, usize)> {
        caller.require(Scope::Admin, "pruning runs")?;
        let ended = self
            .store
            .ended_before(system::now().saturating_sub(age.as_millis().try_into().unwrap_or(i64::MAX)))
            .await?;
        if dry_run {
            return Ok((ended.len(), 0));
        }
        self.store.delete_runs(&ended).await?;
        Ok((ended.len(), self.deployer.release_pins().await?))
    }
}

fn not_locked(id: &str) -> Error {
    Error::refused(format!("run {id} has no closed lock"))
        .hint("`flowpin runs list --waiting` shows the runs that wait for a person")
}
