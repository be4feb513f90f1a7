//! Answers a run's current task, and gives the next one.

use crate::model::engine::{self, Input, Refusal};
use crate::model::run::{self, EventKind, Run};
use crate::model::workflow::value;
use crate::services::api::prelude::*;
use crate::services::runs::{PendingEvent, Task};

const HOW_TO_RECOVER: &str = "call `session` with action `current_step` to get the current step and its attempt id";

pub struct Step {
    pub id: RunId,
    pub input: Input,
    /// With the attempt id, a call that is repeated gets the reply of the first.
    pub attempt: Option<String>,
}

/// The text for the agent. Either way, the run's history has it.
pub enum Stepped {
    Taken(String),
    /// The run is where it was.
    Rejected(String),
}

impl Operation for Step {
    type Output = Stepped;
    const ACTION: &'static str = "taking a step";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Stepped> {
        let Self { id, input, attempt } = &self;
        let (task, input_bytes) = match input {
            Input::Answer(answer) => (Task::Answer, value::size(answer)),
            Input::Teleport(node) => (Task::Teleport(node), node.len()),
        };
        let mut turn = app.runs.turn(id).await;
        let mut recalled = attempt.as_ref().and_then(|attempt| turn.recall(caller, attempt));
        loop {
            let run = match recalled.take() {
                Some(run) => run,
                None => turn.load(caller).await?,
            };
            if let Some(attempt) = attempt.as_ref().filter(|attempt| **attempt != run.attempt) {
                return stored_reply(app, id, attempt, input).await.map(Stepped::Taken);
            }
            run.ensure_running()?;
            let context = turn.context(&run).await?;
            // An answer to a lock may hold the PIN, so the history doesn't keep it.
            let recorded_input = (!context.engine.is_locked(&run.state)).then_some(input);
            let mut effects = turn.effects(&run);
            let step = context.engine.step(&run.state, input, &mut effects);
            let result = app.runs.pace.compute(&run, task, input_bytes, step).await;
            match result {
                _ if turn.must_compute_again(&result) || turn.was_overtaken() => {}
                Ok(advance) => {
                    let kind =
                        recorded_input.cloned().map_or(EventKind::Unlocked, |input| EventKind::Stepped { input });
                    let mut pending = PendingEvent::advanced(run, kind, advance, &context, None)?;
                    if turn.commit(&mut pending).await? {
                        return Ok(Stepped::Taken(pending.into_reply()));
                    }
                }
                Err(refusal @ (Refusal::Unavailable(_) | Refusal::Locked)) => return Err(refusal.into()),
                Err(refusal) => {
                    let (mut pending, text) = rejection(run, recorded_input, refusal);
                    if turn.commit(&mut pending).await? {
                        return Ok(Stepped::Rejected(text));
                    }
                }
            }
        }
    }
}

/// The reply that an attempt got when it was first sent.
async fn stored_reply(app: &App, id: &RunId, attempt: &str, input: &Input) -> Result<String> {
    let shown = words::clip(attempt, 60);
    let event = match run::issuing_event(attempt) {
        Some(issued) => app.store.event_of_attempt(id, issued, attempt).await?,
        None => None,
    };
    let Some(event) = event else {
        return Err(Error::refused(format!("`{shown}` is not the current attempt id of this run")).hint(HOW_TO_RECOVER));
    };
    let is_same_input = match (&event.kind, input) {
        (EventKind::Stepped { input: Input::Answer(first) }, Input::Answer(again)) => value::same(first, again),
        (EventKind::Stepped { input: first }, again) => first == again,
        (EventKind::Unlocked, Input::Answer(again)) => {
            again.as_object().is_some_and(|fields| fields.keys().all(|key| key == "pin"))
        }
        _ => false,
    };
    match event.reply {
        Some(reply) if is_same_input => Ok(reply),
        _ => Err(Error::refused(format!("attempt `{shown}` has been used with another input")).hint(HOW_TO_RECOVER)),
    }
}

/// The record of a refused step, which leaves the run's place and attempt id as they were, and the text for the agent.
fn rejection(mut run: Run, input: Option<&Input>, refusal: Refusal) -> (PendingEvent, String) {
    let mut errors = vec![refusal.to_string()];
    let mut sent = Vec::new();
    let mut text = None;
    match &refusal {
        Refusal::Invalid { mismatches, schema } => {
            errors = mismatches.iter().map(ToString::to_string).collect();
            text = Some(run.header().rejection(mismatches, schema.as_deref()));
        }
        Refusal::Pin { lock, .. } => run.state.lock = Some(lock.clone()),
        Refusal::Failed { sent: before_failing, .. } if !before_failing.is_empty() => {
            sent.clone_from(before_failing);
            run.sent.clone_from(before_failing);
        }
        Refusal::Failed { .. } | Refusal::Locked | Refusal::Denied(_) | Refusal::Unavailable(_) => {}
    }
    let is_storable = |input: &&Input| !matches!(input, Input::Answer(it) if engine::within_limits(it).is_err());
    let mut pending = PendingEvent::new(run, EventKind::Rejected { input: input.filter(is_storable).cloned(), errors });
    pending.event.trail.sent = sent;
    (pending, text.unwrap_or_else(|| Error::from(refusal).to_string()))
}
