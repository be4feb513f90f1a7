//! Answers a run's current task, and gives the next one.

use serde_json::Value;

use crate::adapters::store::Store;
use crate::model::engine::{Cause, Input, Refusal};
use crate::model::run::{self, Event, EventKind, Run};
use crate::model::workflow::value;
use crate::services::api::prelude::*;
use crate::services::runs::{Change, Computed, EnterPin, FetchOpenTask, PendingEvent, Telling, Transition, rejected};

const NOT_GIVEN: &str = "you had not been given the run's open task";
const OVERTAKEN: &str = "a result or a deadline had ended that task";

pub struct Step {
    pub id: RunId,
    pub input: Input,
    /// A call that repeats one gets the reply of the first. A call without one is refused.
    pub attempt: Option<String>,
    /// The names of the values that the caller sent beside the input, and that nothing takes.
    pub strays: Vec<String>,
}

/// The text for the agent.
pub enum Stepped {
    Taken(String),
    /// The run is where it was, and the text says how to go on.
    Rejected(Code, String),
}

/// What a step comes to, before any task is fetched for it.
pub enum Taking {
    Done(Stepped),
    /// The run has moved on from its wait, which is all that the step asked for.
    Fetch,
    /// The input answers nothing, for this reason. The refusal has the open task.
    Refused(Code, String),
}

impl Operation for Step {
    type Output = Stepped;
    const ACTION: &'static str = "taking a step";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Stepped> {
        let fetch = async |notice| app.runs.change(caller, &self.id, &FetchOpenTask { notice }).await;
        Ok(match app.runs.change(caller, &self.id, &self).await?.output {
            Taking::Done(stepped) => stepped,
            Taking::Fetch => Stepped::Taken(fetch(None).await?.output),
            Taking::Refused(code, why) => {
                let notice = format!(
                    "your input was not taken, because {why}. This is where the run stands. Answer a task only once \
                     you have done it, and send its Step attempt ID as `attemptId`"
                );
                Stepped::Rejected(code, fetch(Some(notice)).await?.output)
            }
        })
    }
}

impl Change for Step {
    type Output = Taking;

    fn expects(&self, remembered: &Run) -> bool {
        self.attempt.as_ref() == Some(&remembered.attempt)
    }

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<Taking>> {
        // An admin's agent still sees the run, and would otherwise go on beside the new owner's.
        run.ensure_not_handed_on_from(transition.caller)?;
        run.ensure_child_is_held_by(transition.caller)?;
        if let Some(attempt) = self.attempt.as_ref().filter(|attempt| **attempt != run.attempt) {
            return Ok(Computed::unchanged(self.repeated(&transition.runs.store, run, attempt).await?));
        }
        run.ensure_running()?;
        if self.attempt.is_none() {
            return Ok(Computed::unchanged(Taking::Refused(Code::MissingAttempt, "it had no `attemptId`".to_owned())));
        }
        // The id is also in a run's details, which don't have the task.
        if run.has_unseen_task() && transition.caller.principal.name == run.owner {
            return Ok(Computed::unchanged(self.too_late(run)));
        }
        match (run.state.lock(), self.input.pin()) {
            (None, _) if run.state.is_released() => {
                Ok(Computed::unchanged(Taking::Refused(Code::StaleAttempt, OVERTAKEN.to_owned())))
            }
            (None, _) => Ok(self.answer(run, transition).await?.map(Taking::Done)),
            (Some(lock), _) if !lock.is_closed() => Ok(Computed::unchanged(self.too_late(run))),
            (Some(_), Some(pin)) => Ok(EnterPin(&pin).compute(run, transition).await?.map(|()| Taking::Fetch)),
            (Some(_), None) => Err(Refusal::Locked.into()),
        }
    }
}

impl Step {
    async fn answer(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<Stepped>> {
        let (input, by) = (&self.input, &transition.caller.principal.name);
        let context = transition.context(run).await?;
        let is_asked = |name: &str| context.engine.asked_fields(&run.state).any(|field| field == name);
        if let Input::Answer(answer) = input
            && let Some(field) = self.strays.iter().find(|it| answer.get(it).is_none() && is_asked(it))
        {
            return Err(Error::invalid(format!("`{field}` is a field of the answer, and was sent beside it"))
                .hint("put the whole answer into `input`, as one object"));
        }
        let refusal = match transition.advance(run, &context, Cause::Input(input)).await {
            Ok(advance) => {
                let (kind, gate) = (EventKind::Stepped { input: input.clone() }, run.gate_answer());
                if let Input::Answer(Value::Object(fields)) = input {
                    run.learn_about(fields);
                }
                let mut pending = PendingEvent::advanced(run, kind, by, advance, &context, Telling::default())?;
                pending.event.gate = gate;
                return Ok(pending.replying().map(Stepped::Taken));
            }
            Err(refusal) => refusal,
        };
        let text = match &refusal {
            Refusal::Invalid { mismatches, schema } => Some(run.header().rejection(mismatches, schema.as_deref())),
            _ => None,
        };
        let Computed { event, result } = rejected(run, Some(input), by, refusal, &context);
        Ok(Computed { event, result: text.map_or(result, |text| Ok(Stepped::Rejected(Code::InvalidAnswer, text))) })
    }

    /// For a step that finds that someone else has moved the run.
    fn too_late(&self, run: &Run) -> Taking {
        let is_pin_for_another_lock = self.input.pin().is_some() && run.state.closed_lock().is_some();
        if self.input.is_for_a_lock() && !is_pin_for_another_lock {
            return Taking::Fetch;
        }
        Taking::Refused(Code::StaleAttempt, NOT_GIVEN.to_owned())
    }

    /// The reply that an attempt got when it was first sent.
    async fn repeated(&self, store: &Store, run: &Run, attempt: &str) -> Result<Taking> {
        run.ensure_not_rewound_since(attempt)?;
        let event = match run::issuing_event(attempt) {
            Some(issued) => {
                run.ensure_not_claimed_since(issued)?;
                store.event_of_attempt(&run.id, issued, attempt).await?
            }
            None => None,
        };
        let is_same = |first: &Input| match (first, &self.input) {
            (Input::Answer(first), Input::Answer(again)) => value::same(first, again),
            (first, again) => first == again,
        };
        let problem = match event {
            Some(Event { kind: EventKind::Unlocked { .. }, .. }) => return Ok(self.too_late(run)),
            Some(Event { kind: EventKind::Stepped { input }, reply: Some(reply), .. }) if is_same(&input) => {
                return Ok(Taking::Done(Stepped::Taken(reply)));
            }
            Some(Event { kind: EventKind::Resumed, .. }) => OVERTAKEN.to_owned(),
            Some(Event { kind: EventKind::Stepped { .. }, .. }) => {
                format!("attempt `{}` has been used with another input", words::clip(attempt, 60))
            }
            _ => format!("`{}` is not the current attempt id of this run", words::clip(attempt, 60)),
        };
        if run.is_running() {
            return Ok(Taking::Refused(Code::StaleAttempt, problem));
        }
        Err(Error::refused(problem).code(Code::StaleAttempt).next(Next::ReadCurrentStep))
    }
}
