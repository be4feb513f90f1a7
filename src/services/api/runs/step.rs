//! Answers a run's current task, and gives the next one.

use crate::adapters::store::Store;
use crate::model::engine::{Cause, Input, Refusal};
use crate::model::run::{self, Event, EventKind, Run, RunStatus};
use crate::model::workflow::value;
use crate::services::api::prelude::*;
use crate::services::runs::{Change, Computed, EnterPin, FetchOpenTask, PendingEvent, Telling, Transition, rejected};

const NOT_ANSWERED: &str = "your input was not taken, because you had not been given the run's open task. Do this one";

pub struct Step {
    pub id: RunId,
    pub input: Input,
    /// With the attempt id, a call that is repeated gets the reply of the first.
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

impl Operation for Step {
    type Output = Stepped;
    const ACTION: &'static str = "taking a step";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Stepped> {
        if let Some(stepped) = app.runs.change(caller, &self.id, &self).await?.output {
            return Ok(stepped);
        }
        let notice = (!self.input.is_for_a_lock()).then_some(NOT_ANSWERED);
        let task = app.runs.change(caller, &self.id, &FetchOpenTask { notice }).await?.output;
        Ok(if notice.is_some() { Stepped::Rejected(Code::StaleAttempt, task) } else { Stepped::Taken(task) })
    }
}

impl Change for Step {
    /// Nothing where someone else has moved the run. The step then answers nothing, and fetches the open task.
    type Output = Option<Stepped>;

    fn expects(&self, remembered: &Run) -> bool {
        self.attempt.as_ref() == Some(&remembered.attempt)
    }

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<Option<Stepped>>> {
        let store = &transition.runs.store;
        match &self.attempt {
            Some(attempt) if *attempt != run.attempt => {
                return Ok(Computed::unchanged(self.repeated(store, run, attempt).await?));
            }
            None if run.has_unseen_task() || has_ended_at_a_decision(store, run).await? => {
                return Ok(Computed::unchanged(None));
            }
            // The id is also in a run's details, which don't have the task.
            Some(_) if run.has_unseen_task() && transition.caller.name == run.owner => {
                return Ok(Computed::unchanged(None));
            }
            _ => run.ensure_running()?,
        }
        match (run.state.lock(), self.input.pin()) {
            (None, _) => Ok(self.answer(run, transition).await?.map(Some)),
            (Some(lock), _) if !lock.is_closed() => Ok(Computed::unchanged(None)),
            (Some(_), Some(pin)) => Ok(EnterPin(&pin).compute(run, transition).await?.map(|()| None)),
            (Some(_), None) => Err(Refusal::Locked.into()),
        }
    }
}

impl Step {
    async fn answer(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<Stepped>> {
        let (input, by) = (&self.input, &transition.caller.name);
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
                let kind = EventKind::Stepped { input: input.clone() };
                let pending = PendingEvent::advanced(run, kind, by, advance, &context, Telling::default())?;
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

    /// The reply that an attempt got when it was first sent.
    async fn repeated(&self, store: &Store, run: &Run, attempt: &str) -> Result<Option<Stepped>> {
        run.ensure_not_rewound_since(attempt)?;
        let event = match run::issuing_event(attempt) {
            Some(issued) => store.event_of_attempt(&run.id, issued, attempt).await?,
            None => None,
        };
        let is_same = |first: &Input| match (first, &self.input) {
            (Input::Answer(first), Input::Answer(again)) => value::same(first, again),
            (first, again) => first == again,
        };
        let problem = match event {
            Some(Event { kind: EventKind::Unlocked { .. }, .. }) => return Ok(None),
            Some(Event { kind: EventKind::Stepped { input }, reply: Some(reply), .. }) if is_same(&input) => {
                return Ok(Some(Stepped::Taken(reply)));
            }
            Some(Event { kind: EventKind::Stepped { .. }, .. }) => {
                format!("attempt `{}` has been used with another input", words::clip(attempt, 60))
            }
            _ => format!("`{}` is not the current attempt id of this run", words::clip(attempt, 60)),
        };
        Err(Error::refused(problem).code(Code::StaleAttempt).next(Next::ReadCurrentStep))
    }
}

async fn has_ended_at_a_decision(store: &Store, run: &Run) -> Result<bool> {
    let Some(last_step) = run::issuing_event(&run.attempt).filter(|_| run.status == RunStatus::Completed) else {
        return Ok(false);
    };
    let last_step = store.bare_events(&run.id, last_step, last_step).await?;
    Ok(matches!(last_step[..], [Event { kind: EventKind::Unlocked { .. }, .. }]))
}
