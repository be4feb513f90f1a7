//! An event that is about to be committed. Making one brings the run up to it.

use super::context::StepContext;
use crate::adapters::store::StartKey;
use crate::adapters::system;
use crate::model::engine::{Advance, Note, Outcome, Sent, Trail};
use crate::model::error::Result;
use crate::model::run::{self, Event, EventKind, Run, RunStatus};
use crate::model::workflow::model::Ending;
use crate::model::workflow::value::Object;
use crate::model::{limits, words};

/// How much of a task's text its event keeps apart, for lists of events.
const TASK_CHARS: usize = 240;
/// Locks and waits can follow each other without end while the agent is away.
const MOST_MISSED_NOTICES: usize = 20;

pub struct PendingEvent {
    pub event: Event,
    pub(super) notes: Vec<Note>,
    pub start_key: Option<StartKey>,
    /// The `finalOutput`, where the event completes the run.
    pub(super) output: Object,
}

/// What the agent is told of a step, besides its task.
#[derive(Default)]
pub struct Telling {
    pub notice: Option<String>,
    /// A notice for this reply alone. It is left out when the task is given again.
    pub aside: Option<String>,
    /// The reply to this call doesn't go to the run's agent.
    pub is_unseen: bool,
}

impl PendingEvent {
    /// `by` is the name of whoever caused it.
    pub fn new(run: &mut Run, kind: EventKind, by: &str) -> Self {
        run.seq += 1;
        run.updated_at = system::now();
        let event = Event {
            seq: run.seq,
            at: run.updated_at,
            kind,
            by: by.to_owned(),
            through: None,
            entered_by: None,
            gate: None,
            usage: None,
            node: run.state.node(),
            task: None,
            trail: Trail::default(),
            playbooks: <_>::default(),
            playbooks_commit: None,
            attempt: None,
            reply: None,
        };
        Self { event, notes: Vec::new(), start_key: None, output: Object::new() }
    }

    /// One that uses the current attempt id up, and issues the next.
    pub fn with_new_attempt(run: &mut Run, kind: EventKind, by: &str) -> Result<Self> {
        let mut pending = Self::new(run, kind, by);
        let used_attempt = std::mem::replace(&mut run.attempt, run::attempt_id(run.seq, &system::random::<6>()?));
        run.advances += usize::from(!used_attempt.is_empty());
        pending.event.attempt = (!used_attempt.is_empty()).then_some(used_attempt);
        Ok(pending)
    }

    /// A step that the engine took, with its reply and a new attempt id.
    pub fn advanced(
        run: &mut Run,
        kind: EventKind,
        by: &str,
        Advance { state, outcome, trail, notes }: Advance,
        context: &StepContext,
        Telling { notice, aside, is_unseen }: Telling,
    ) -> Result<Self> {
        let left = std::mem::replace(&mut run.state, state).wait;
        let mut event = Self::with_new_attempt(run, kind, by)?.event;
        match &outcome {
            Outcome::Finished(..) => run.status = RunStatus::Completed,
            Outcome::Paused(prompt) => event.task = Some(words::clip(&prompt.task, TASK_CHARS)),
        }
        run.requests += usize::from(run.state.closed_lock().is_some());
        run.has_failed = trail.outcome == Some(Ending::Failure);
        if let Some(label) = &trail.label {
            run.label = Some(words::clip(label, limits::RUN_NOTE_CHARS));
        }
        run.progress_title.clone_from(&trail.progress_title);
        let with_version = |name: &String| (name.clone(), context.playbook_version(name, run, &trail));
        event.playbooks = trail.playbooks.iter().map(with_version).collect();
        event.playbooks_commit = Some(context.playbooks_commit);

        let has_missed = matches!(
            event.kind,
            EventKind::Unlocked { .. } | EventKind::Resumed | EventKind::Locked { .. } | EventKind::Reminded
        );
        let mut notices = left.filter(|wait| wait.is_unseen && has_missed).map(|wait| wait.notices).unwrap_or_default();
        notices.drain(..notices.len().saturating_sub(MOST_MISSED_NOTICES));
        notices.extend(notice.into_iter().chain(trail.notices_of_events()));
        let shown: Vec<String> = notices.iter().cloned().chain(aside).chain(trail.fallback_notices()).collect();
        event.reply = Some(run.header().step(&shown, &outcome));
        if let Some(wait) = &mut run.state.wait {
            wait.notices = notices;
            wait.is_unseen = is_unseen;
        }
        event.trail = trail;
        let output = if let Outcome::Finished(_, output) = outcome { output } else { Object::new() };
        Ok(Self { event, notes, start_key: None, output })
    }

    pub fn having_sent(mut self, sent: impl IntoIterator<Item = Sent>) -> Self {
        self.event.trail.sent.extend(sent);
        self
    }

    /// With the text for the agent as the output.
    pub fn replying(self) -> Computed<String> {
        let reply = self.event.reply.clone().unwrap_or_default();
        Computed::stored(self, reply)
    }
}

/// The result of a [`Change`](super::Change).
pub struct Computed<T> {
    /// Without one, nothing is stored.
    pub event: Option<PendingEvent>,
    /// For the caller, once the event is stored. A refusal may have an event too.
    pub result: Result<T>,
}

impl<T> Computed<T> {
    pub fn stored(event: PendingEvent, output: T) -> Self {
        Self { event: Some(event), result: Ok(output) }
    }

    pub fn unchanged(output: T) -> Self {
        Self { event: None, result: Ok(output) }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Computed<U> {
        Computed { event: self.event, result: self.result.map(change) }
    }
}
