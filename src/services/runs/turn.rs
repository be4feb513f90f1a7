//! One change to one run: read it, decide, commit under its guard, and start over if someone else was first.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OwnedMutexGuard;

use super::world::{Outbox, World};
use super::{Runs, Setting, header};
use crate::adapters::store::{Event, Run, RunStatus, Transition, What};
use crate::model::engine::{Advance, Note, Outcome, Trail};
use crate::model::{limits, words};
use crate::services::access::Caller;
use crate::services::deploy::ledger::Unit;
use crate::services::error::Result;
use crate::services::system;

/// How often to look whether another process has finished its step.
pub const WAIT: Duration = Duration::from_millis(25);

pub struct Turn<'a> {
    runs: &'a Runs,
    key: String,
    guard: Option<OwnedMutexGuard<()>>,
    outbox: Outbox,
}

impl Runs {
    pub(super) async fn turn(&self, key: &str) -> Turn<'_> {
        let key = key.trim();
        let mutex = {
            let mut turns = self.turns.lock();
            let mutex = turns.get(key).and_then(std::sync::Weak::upgrade).unwrap_or_default();
            turns.insert(key.to_owned(), Arc::downgrade(&mutex));
            mutex
        };
        let mut turn = Turn { runs: self, key: key.to_owned(), guard: None, outbox: Outbox::default() };
        turn.guard = Some(mutex.lock_owned().await);
        turn
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.guard = None;
        let mut turns = self.runs.turns.lock();
        if turns.get(&self.key).is_some_and(|mutex| mutex.strong_count() == 0) {
            turns.remove(&self.key);
        }
    }
}

/// The number of the event that issued an attempt id.
pub fn issued_at(attempt: &str) -> i64 {
    attempt.split_once('-').and_then(|(seq, _)| seq.parse().ok()).unwrap_or(i64::MAX)
}

/// An event that is about to be committed, and the run as it will be.
pub struct Change {
    pub run: Run,
    pub event: Event,
    notes: Vec<Note>,
}

impl Change {
    pub fn new(mut run: Run, what: What) -> Self {
        (run.seq, run.updated_at, run.busy_until) = (run.seq + 1, system::now(), 0);
        let event = Event {
            seq: run.seq,
            at: run.updated_at,
            what,
            node: run.state.node(),
            trail: Trail::default(),
            playbooks: <_>::default(),
            playbooks_commit: None,
            attempt: None,
            reply: None,
        };
        Self { run, event, notes: Vec::new() }
    }

    /// Ends the current attempt. An id starts with the number of the event that issued it, which finds its reply.
    pub fn new_attempt(&mut self) -> Result<String> {
        let attempt = format!("{}-{}", self.run.seq, hex::encode(system::random::<6>()?));
        Ok(std::mem::replace(&mut self.run.attempt, attempt))
    }

    /// A step that happened, with its reply.
    pub(super) fn advanced(
        run: Run,
        what: What,
        advance: Advance,
        setting: &Setting,
        notice: Option<String>,
    ) -> Result<Self> {
        let Advance { state, outcome, trail, notes } = advance;
        let mut change = Self { notes, ..Self::new(Run { state, sent: Vec::new(), ..run }, what) };
        change.event.attempt = Some(change.new_attempt()?).filter(|attempt| !attempt.is_empty());
        let Self { run, event, .. } = &mut change;
        run.status = if matches!(outcome, Outcome::Finished(_)) { RunStatus::Completed } else { RunStatus::Running };
        run.remind_at = trail.remind_after.filter(|_| !run.preview).map(system::after);
        run.note = trail.run_note.as_deref().map(|note| words::clip(note, limits::RUN_NOTE_CHARS)).or(run.note.take());
        let Setting { context, live, playbooks_commit } = setting;
        let version = |name| live.ledger.label(&Unit::playbook(name), playbooks_commit, &context.playbooks);
        let names = trail.playbooks.iter().map(|name| crate::model::workflow::names::playbook(name));
        event.playbooks = names.map(|name| (name.to_owned(), version(name))).collect();
        event.playbooks_commit = Some(playbooks_commit.clone());
        event.reply = Some(header(run).step(&notice.into_iter().chain(trail.notices()).collect::<Vec<_>>(), &outcome));
        event.trail = trail;
        Ok(change)
    }
}

impl<'a> Turn<'a> {
    /// The run, once no other process is in the middle of a step of it.
    pub async fn load(&mut self, caller: &Caller) -> Result<Run> {
        loop {
            let run = self.runs.load(caller, &self.key).await?;
            if run.busy_until <= system::now() || run.busy_until == self.outbox.leased_until {
                return Ok(run);
            }
            tokio::time::sleep(WAIT).await;
        }
    }

    /// The run without a read of the store, where this process issued the attempt. What is decided on it must go through
    /// a guard. A step at a lock can be refused without one, so a locked run is always read.
    pub fn recall(&self, caller: &Caller, attempt: &str) -> Option<Run> {
        let run = self.runs.recent.get(&self.key)?;
        (run.attempt == attempt && run.state.lock.is_none() && caller.may_see(&run)).then_some(run)
    }

    pub fn world<'w>(&'w mut self, run: &'w Run) -> World<'w> {
        World::new(self.runs, run, &mut self.outbox)
    }

    pub fn outbox(&mut self) -> &mut Outbox {
        &mut self.outbox
    }

    /// Gives `false` where the run has changed since it was loaded.
    pub async fn commit(&mut self, change: &mut Change) -> Result<bool> {
        let Change { run, event, notes } = change;
        let settled = run.state.settle();
        if settled.is_some() {
            run.settled_at = Some(run.seq);
        }
        let committed = self.runs.store.commit(Transition { run, event, settled: settled.as_ref(), notes }).await?;
        if committed && run.status == RunStatus::Running {
            self.runs.recent.insert(run.id.clone(), run.clone());
        } else {
            self.runs.recent.remove(&run.id);
        }
        Ok(committed)
    }
}
