//! What has come of a worker's task, with what that has cost.

use serde_json::Value;

use crate::adapters::git;
use crate::model::engine::Input;
use crate::model::evidence::command::Report;
use crate::model::limits;
use crate::model::run::{EventKind, Run, Usage};
use crate::services::api::prelude::*;
use crate::services::api::runs::{ExecKey, Execution, ReportCommand, Step, Stepped, StopRun, Taking, key_hash};
use crate::services::runs::{Change, Computed, PendingEvent, Transition};

const BRANCH_BYTES: usize = 200;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HandIn {
    pub id: RunId,
    pub attempt: String,
    pub claim: Option<i64>,
    pub idempotency_key: String,
    pub work: Handed,
    pub usage: Option<Usage>,
    /// Where the changes of a child are kept.
    pub branch: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Handed {
    Answer(Value),
    /// At a `humanGate`.
    PersonsAnswer(Value),
    Teleport(String),
    /// The agent's reply had no answer in it.
    NoAnswer,
    Command {
        words: Vec<String>,
        report: Box<Report>,
    },
    /// Stops the run for this reason, whichever task is open.
    Stop(String),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Acceptance {
    Taken,
    /// For these faults. The task is still open.
    Rejected(Vec<String>),
    /// The task is no longer open, and nothing was stored.
    Overtaken,
}

impl Remote for HandIn {
    const NAME: &'static str = "hand-in";
}

impl Operation for HandIn {
    type Output = Acceptance;
    const ACTION: &'static str = "taking a step";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Acceptance> {
        if self.branch.as_ref().is_some_and(|name| name.len() > BRANCH_BYTES || !git::is_branch_name(name)) {
            return Err(Error::invalid(format!("`branch` is no name of a branch of up to {BRANCH_BYTES} bytes")));
        }
        let overtaken = [Code::StaleAttempt, Code::RunRewound, Code::RunStopped, Code::RunEnded, Code::RunLocked];
        match app.runs.change(caller, &self.id, &self).await {
            Err(error) if overtaken.contains(&error.code) => Ok(Acceptance::Overtaken),
            changed => Ok(changed?.output),
        }
    }
}

impl Change for HandIn {
    type Output = Acceptance;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<Acceptance>> {
        super::ensure_held(run, transition.caller, self.claim)?;
        let key = key_hash(transition.caller, &self.idempotency_key);
        let is_repeat = run.last_hand_in.replace(key.clone()) == Some(key);
        if let Some((childhood, branch)) = run.childhood.as_mut().zip(self.branch.clone()) {
            childhood.branch = Some(branch);
        }
        let Computed { event, result } = self.apply(run, transition).await?;
        let Some(mut pending) = event else { return Ok(Computed { event: None, result }) };
        pending.event.usage = self.usage.as_ref().map(Usage::bounded);
        let faults = pending.event.kind.faults();
        let result = if faults.is_empty() { result } else { Ok(Acceptance::Rejected(faults)) };
        // Only a rejection leaves the attempt id as it was, and so gets this far twice.
        let is_stored = is_repeat && matches!(result, Ok(Acceptance::Rejected(_)));
        Ok(Computed { event: (!is_stored).then_some(pending), result })
    }
}

impl HandIn {
    async fn apply(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<Acceptance>> {
        let (caller, is_current) = (transition.caller, run.attempt == self.attempt && run.is_running());
        let input = match &self.work {
            Handed::Stop(reason) => {
                let kind = StopRun::stop(run, caller, Some(words::clip(reason, limits::REMARK_CHARS)))?;
                let event = kind.map(|kind| PendingEvent::new(run, kind, &caller.principal.name));
                return Ok(Computed { event, result: Ok(Acceptance::Taken) });
            }
            Handed::Command { words, report } if is_current && let Some(secret) = run.command_secret() => {
                let key = ExecKey { run: run.id.clone(), secret: secret.to_owned() };
                let execution =
                    Execution { id: self.idempotency_key.clone(), words: words.clone(), report: *report.clone() };
                return Ok(ReportCommand(key, execution).compute(run, transition).await?.map(|_| Acceptance::Taken));
            }
            Handed::NoAnswer if is_current => {
                let reason = Some("the reply didn't end with an answer in JSON".to_owned());
                let kind = EventKind::Rejected { input: None, mismatches: Vec::new(), reason };
                let faults = Acceptance::Rejected(kind.faults());
                return Ok(Computed::stored(PendingEvent::new(run, kind, &caller.principal.name), faults));
            }
            Handed::Command { .. } | Handed::NoAnswer => return Ok(Computed::unchanged(Acceptance::Overtaken)),
            // A migration may have put a gate on the task since the agent was given it.
            Handed::Answer(_) | Handed::Teleport(_) if is_current && run.gate_answer().is_some() => {
                return Ok(Computed::unchanged(Acceptance::Overtaken));
            }
            Handed::PersonsAnswer(answer) => {
                run.hear_user();
                Input::Answer(answer.clone())
            }
            Handed::Answer(answer) => Input::Answer(answer.clone()),
            Handed::Teleport(node) => Input::Teleport(node.clone()),
        };
        let step = Step { id: run.id.clone(), input, attempt: Some(self.attempt.clone()), strays: Vec::new() };
        Ok(step.compute(run, transition).await?.map(|taking| match taking {
            Taking::Done(Stepped::Taken(_)) => Acceptance::Taken,
            Taking::Done(Stepped::Rejected(_, text)) => Acceptance::Rejected(vec![text]),
            Taking::Fetch | Taking::Refused(..) => Acceptance::Overtaken,
        }))
    }
}
