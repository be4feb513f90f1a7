//! The one way in which a run changes: load it, compute the change, commit under a guard, and start over if need be.
//!
//! The commit is held back if the run, or a note that was read, has changed since. A notification can't be taken back like
//! that. So a computation that would send one only pretends to, and is repeated under leases that keep the others out.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Runs;
use super::children::Aftermath;
use super::context::StepContext;
use super::effects::{Outbox, RealEffects};
use super::pending::{Computed, PendingEvent};
use crate::adapters::store::{Columns, Commit, Lease, Leased, NoteChange};
use crate::adapters::system;
use crate::model::access::Caller;
use crate::model::engine::{Advance, Awaited, Cause, Effects, Note, Notification, Refusal, Sent, State};
use crate::model::error::{Error, Result};
use crate::model::evidence::children::ChildResult;
use crate::model::ids::RunId;
use crate::model::run::{EventKind, Run};

/// Something that can be done to a run.
pub trait Change: Sync {
    type Output: Send;

    /// For a change that finds out by itself whether the caller may make it.
    const TAKES_ANY_RUN: bool = false;

    /// Whether a run that this process remembers is likely to be current, which saves reading it.
    fn expects(&self, _remembered: &Run) -> bool {
        false
    }

    /// May be called any number of times, and only the last counts. So it acts on the world only through the transition.
    fn compute(
        &self,
        run: &mut Run,
        transition: &mut Transition<'_>,
    ) -> impl Future<Output = Result<Computed<Self::Output>>> + Send;
}

pub struct Changed<T> {
    pub run: Run,
    pub output: T,
}

/// What lasts from the first computation of a change to its commit.
pub struct Transition<'a> {
    pub runs: &'a Runs,
    pub caller: &'a Caller,
    /// The run, or the key that is to start it.
    subject: Leased,
    leases: Vec<Lease>,
    outbox: Outbox,
    /// The context of the last computation, and the event that the run was at.
    context: Option<(i64, Arc<StepContext>)>,
    aftermath: Aftermath,
}

enum Source<'a> {
    Stored(&'a RunId),
    New(&'a Run),
}

enum Try<T> {
    Done(Box<Changed<T>>),
    Again,
}

/// A change that needs nothing but the run.
struct Amendment<F>(F);

impl<F: Fn(&mut Run) -> Result<Option<EventKind>> + Sync> Change for Amendment<F> {
    type Output = bool;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<bool>> {
        let event = self.0(run)?.map(|kind| PendingEvent::new(run, kind, &transition.caller.principal.name));
        Ok(Computed { result: Ok(event.is_some()), event })
    }
}

impl Runs {
    pub async fn change<C: Change>(&self, caller: &Caller, id: &RunId, change: &C) -> Result<Changed<C::Output>> {
        let id = self.whole_id(caller, id).await?;
        self.transit(caller, Leased::Run(id.clone()), Source::Stored(&id), change).await
    }

    /// `amend` gives the event, or nothing where the run has that already. The output says whether it gave one.
    pub async fn amend(
        &self,
        caller: &Caller,
        id: &RunId,
        amend: impl Fn(&mut Run) -> Result<Option<EventKind>> + Sync,
    ) -> Result<Changed<bool>> {
        self.change(caller, id, &Amendment(amend)).await
    }

    /// Makes the first change to a run that isn't stored yet. `key` is the hash of its `idempotencyKey`.
    pub async fn create<C: Change>(
        &self,
        caller: &Caller,
        run: &Run,
        key: Option<&str>,
        change: &C,
    ) -> Result<C::Output> {
        let subject = key.map_or_else(|| Leased::Run(run.id.clone()), |hash| Leased::Start(hash.to_owned()));
        Ok(self.transit(caller, subject, Source::New(run), change).await?.output)
    }

    async fn transit<C: Change>(
        &self,
        caller: &Caller,
        subject: Leased,
        source: Source<'_>,
        change: &C,
    ) -> Result<Changed<C::Output>> {
        let mut transition = Transition {
            runs: self,
            caller,
            subject,
            leases: Vec::new(),
            outbox: Outbox::default(),
            context: None,
            aftermath: Aftermath::default(),
        };
        let result = transition.repeat(source, change).await;
        for lease in transition.leases {
            self.store.release(lease).await;
        }
        if transition.aftermath.concerns_others() {
            self.see_to(transition.aftermath).await;
        }
        result
    }
}

impl Transition<'_> {
    async fn repeat<C: Change>(&mut self, source: Source<'_>, change: &C) -> Result<Changed<C::Output>> {
        let (runs, viewer) = (self.runs, (!C::TAKES_ANY_RUN).then_some(self.caller));
        let mut remembered = match source {
            Source::Stored(id) => {
                runs.recent.get(id).filter(|run| change.expects(run) && run.is_visible_to(self.caller))
            }
            Source::New(_) => None,
        };
        loop {
            let may_be_stale = remembered.is_some();
            let run = match (remembered.take(), &source) {
                (Some(run), _) => run,
                (None, Source::Stored(id)) => runs.with_variables(runs.get(viewer, id).await?).await?,
                (None, Source::New(run)) => Run::clone(run),
            };
            if let Try::Done(changed) = self.try_once(run, may_be_stale, change).await? {
                return Ok(*changed);
            }
        }
    }

    async fn try_once<C: Change>(&mut self, mut run: Run, may_be_stale: bool, change: &C) -> Result<Try<C::Output>> {
        let columns = (run.seq != Run::NOT_STORED).then(|| Columns::from(&run));
        let (state, was_running) = (run.state.clone(), run.is_running());
        let awaited = run.delegation().map(|delegation| delegation.id.clone());
        if awaited.is_some() {
            Box::pin(self.runs.join_children(&mut run)).await?;
        }
        // Whatever comes after a deadline is too late, whether or not the timer has seen to it. Only a status gets a last look.
        if let Some(wait) = run.state.wait.as_mut().filter(|wait| !matches!(wait.awaited, Awaited::Status { .. })) {
            wait.expire(system::now());
        }
        self.outbox.begin_computation();
        let computed = change.compute(&mut run, self).await;
        if self.outbox.has_pretended {
            self.take_leases().await?;
            return Ok(Try::Again);
        }
        let Computed { event, result } = computed.unwrap_or_else(|error| Computed { event: None, result: Err(error) });
        // Only a commit would show that the run is current.
        if event.is_none() && may_be_stale {
            return Ok(Try::Again);
        }
        if let Some(mut pending) = event {
            if *pending.event.entered_by.as_ref().unwrap_or(&pending.event.by) == self.caller.principal.name {
                pending.event.through.clone_from(&self.caller.deputy);
            }
            let ended = run.result(&pending.output).filter(|_| was_running);
            if !self.commit(&mut run, columns, &state, &pending, ended.as_ref()).await? {
                // Someone else was first, or is still at it.
                let owners = pending.notes.iter().map(|note| run.saves_notes_as(note.workflow.as_deref()));
                for leased in std::iter::once(self.subject.clone())
                    .chain(BTreeSet::from_iter(owners).into_iter().map(Leased::Notes))
                {
                    self.runs.store.wait_for_others(&leased, &self.leases).await?;
                }
                return Ok(Try::Again);
            }
            self.aftermath = Aftermath::of(&run, awaited, ended.is_some());
        }
        Ok(Try::Done(Box::new(Changed { run, output: result? })))
    }

    /// Always in this order, so that no two transitions wait for each other.
    async fn take_leases(&mut self) -> Result<()> {
        let notes = self.outbox.quoted_owners.iter().cloned().map(Leased::Notes);
        let needed: Vec<Leased> = std::iter::once(self.subject.clone()).chain(notes).collect();
        let in_order = self.leases.iter().zip(&needed).take_while(|(lease, on)| lease.on == **on).count();
        for lease in self.leases.split_off(in_order) {
            self.runs.store.release(lease).await;
        }
        for on in &needed[in_order..] {
            self.leases.push(self.runs.store.lease(on).await?);
        }
        Ok(())
    }

    /// What the last computation has read and written, for each owner of notes.
    fn note_changes<'n>(&'n self, run: &Run, written: &'n [Note]) -> Vec<NoteChange<'n>> {
        let reads = || self.outbox.reads.iter().map(|read| (run.saves_notes_as(read.workflow()), read));
        let writes = || written.iter().map(|note| (run.saves_notes_as(note.workflow.as_deref()), note));
        let owners: BTreeSet<String> =
            reads().map(|(owner, _)| owner).chain(writes().map(|(owner, _)| owner)).collect();
        let change = |owner: String| NoteChange {
            reads: reads().filter(|(whose, _)| *whose == owner).map(|(_, read)| read).collect(),
            writes: writes().filter(|(whose, _)| *whose == owner).map(|(_, note)| note).collect(),
            owner,
        };
        owners.into_iter().map(change).collect()
    }

    /// Gives `false` where it was held back.
    async fn commit(
        &mut self,
        run: &mut Run,
        before: Option<Columns>,
        state: &State,
        pending: &PendingEvent,
        result: Option<&ChildResult>,
    ) -> Result<bool> {
        let PendingEvent { event, notes, start_key, .. } = pending;
        let change = run.log.append(run.seq, state, &mut run.state, !event.trail.visited.is_empty());
        let commit = Commit {
            run,
            before,
            event,
            change: change.as_ref(),
            notes: self.note_changes(run, notes),
            result,
            start_key: start_key.as_ref(),
            leases: &self.leases,
        };
        if !self.runs.store.commit(commit).await? {
            return Ok(false);
        }
        self.leases.clear();
        if run.is_running() {
            self.runs.recent.insert(run.id.clone(), run.clone());
        } else {
            self.runs.recent.remove(&run.id);
        }
        if let Some(arm) = run.arm.as_ref().filter(|_| run.has_gone_wrong()) {
            Box::pin(self.runs.figures.weigh(&run.id, arm)).await;
        }
        Ok(true)
    }

    /// Once something has been sent, the time and the playbooks stay as they were, so that it comes out the same again.
    pub async fn context(&mut self, run: &Run) -> Result<Arc<StepContext>> {
        let context = match self.context.take() {
            Some((seq, earlier)) if seq == run.seq && self.outbox.has_sent() => earlier,
            _ => Arc::new(self.runs.step_context(run).await?),
        };
        self.context = Some((run.seq, context.clone()));
        Ok(context)
    }

    pub(super) fn effects<'e>(&'e mut self, run: &'e Run) -> RealEffects<'e> {
        RealEffects::new(self.runs, run, &mut self.outbox, &self.leases)
    }

    /// Has the engine move the run, with the real notes and channels.
    pub async fn advance(
        &mut self,
        run: &Run,
        context: &StepContext,
        cause: Cause<'_>,
    ) -> std::result::Result<Advance, Refusal> {
        // The timer may have yet to stop it.
        if run.childhood.as_ref().and_then(|it| it.deadline).is_some_and(|deadline| deadline <= system::now()) {
            return Err(Refusal::Denied("the deadline has passed, and its parent no longer waits for it".to_owned()));
        }
        let pace = &self.runs.pace;
        let step = async {
            let mut advance = context.engine.advance(&run.state, cause, &mut self.effects(run)).await?;
            advance.trail.progress_title = context.engine.progress_title(&advance.state);
            Ok(advance)
        };
        pace.compute(run, Some(cause), step).await
    }

    /// The label of the `humanGate` that holds where the run stands, if one does.
    pub async fn gate_label(&mut self, run: &Run) -> Result<Option<String>> {
        let (pace, context) = (&self.runs.pace, self.context(run).await?);
        Ok(pace.compute(run, None, context.engine.gate_label(&run.state, &mut self.effects(run))).await?)
    }

    /// Sends a message of flowpin's own about the run.
    pub async fn notify(&mut self, run: &Run, text: String) -> Result<Sent> {
        let sending = self.effects(run).notify(&Notification::plain(text.clone())).await;
        let delivery = sending.map_err(|error| Error::from(Refusal::Unavailable(error)))?;
        Ok(Sent { node: run.state.node(), text, delivery })
    }
}
