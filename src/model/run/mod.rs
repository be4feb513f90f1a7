//! A run, and the events that make its history.

mod annotations;
mod changes;
mod children;
mod commands;
pub mod conversation;
mod event;
mod findings;
pub mod fit;
mod report;
pub mod rewind;
mod standing;
mod steering;
mod usage;

pub use self::usage::Usage;
use super::access::Caller;
use super::workflow::Workflow;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::annotations::{Annotation, Expected, FollowUp, FollowUpStatus, Revisions};
pub use self::changes::{StateChange, StateLog};
pub use self::children::{ChildStanding, ChildSummary, Childhood, Claim};
pub use self::commands::{LastReport, url_is_void};
pub use self::event::{Event, EventKind, LockMention, RejectedField};
pub use self::findings::{Finding, Findings};
pub use self::report::{HistoryEntry, LockSummary, RunSummary};
use self::rewind::Rewind;
pub use self::standing::Standing;
pub use self::steering::{DecidedLock, Decline, Stop, preview_notes};
use super::engine::{Header, Question, State};
use super::error::{Code, Error, Next, Result};
use super::evidence::Evidence;
use super::ids::{CommitId, RunId, WorkflowId};
use super::words;
use super::workflow::model::Ending;
use super::workflow::value::Object;

const ABOUT_CHARS: usize = 120;
const ABOUT_FIELDS: usize = 5;

/// This is a stored format. Times are milliseconds since 1970.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: RunId,
    /// The name of the token that started it, or that it was handed to.
    pub owner: String,
    /// Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_owners: Vec<String>,
    /// The program that its first agent ran in, such as `claude`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    /// The conversation that a hook has last reported it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    /// The start of its starting variables, or else of its first answer. It tells runs apart that have no label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    /// The workflow's name at `commit`.
    pub workflow: WorkflowId,
    /// A version, or the label of content that has none.
    pub version: String,
    pub commit: CommitId,
    pub live_playbooks: bool,
    /// A run on a commit that was never deployed. It sends nothing, changes no real note, and is not counted.
    pub preview: bool,
    /// The channel that gave it its version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// Its side of a canary's rollout.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub arm: Option<Arm>,
    /// Its workflow's `runtimePolicy.abandonAfter`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub abandon_after: Option<Duration>,
    pub status: RunStatus,
    /// Whether it completed at an `end` whose outcome is a failure.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_failed: bool,
    /// The number of its last event, which guards the next. It is [`Run::NOT_STORED`] before the first.
    pub seq: i64,
    /// The id that the next step must name.
    pub attempt: String,
    /// How often the attempt id has been replaced.
    pub advances: usize,
    pub log: StateLog,
    /// A text to find it by. The tools call it the run's `note`, as Moira does.
    #[serde(rename = "note", default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<RunId>,
    /// Set where that parent has delegated to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub childhood: Option<Childhood>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_title: Option<String>,
    /// The title that its workflow's `progress` gave it at its last step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress_title: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub follow_ups: Vec<FollowUp>,
    pub created_at: i64,
    pub updated_at: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stopped: Option<Stop>,
    /// How often it has asked for a decision.
    #[serde(default)]
    pub requests: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_decision: Option<DecidedLock>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_report: Option<LastReport>,
    /// The key of what a worker has handed in last, so that its usage counts once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_hand_in: Option<String>,
    /// Oldest first, without those that a later one has undone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rewinds: Vec<Rewind>,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Running,
    Completed,
    Stopped,
}

/// One side of a canary's rollout. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Arm {
    pub rollout: String,
    pub is_canary: bool,
}

impl Run {
    pub const NOT_STORED: i64 = -1;

    /// One that is yet to take its first step.
    pub fn new(id: RunId, owner: &Caller, workflow: &Workflow, version: String, commit: CommitId, now: i64) -> Self {
        Self {
            id,
            owner: owner.principal.name.clone(),
            former_owners: Vec::new(),
            client: owner.client.clone(),
            conversation: None,
            about: None,
            workflow: workflow.name.clone(),
            version,
            commit,
            live_playbooks: false,
            preview: false,
            channel: None,
            arm: None,
            abandon_after: workflow.policy.abandon_after,
            status: RunStatus::Running,
            has_failed: false,
            seq: Self::NOT_STORED,
            attempt: String::new(),
            advances: 0,
            log: StateLog::default(),
            label: None,
            parent: None,
            childhood: None,
            task_title: None,
            progress_title: None,
            follow_ups: Vec::new(),
            created_at: now,
            updated_at: 0,
            stopped: None,
            requests: 0,
            last_decision: None,
            last_report: None,
            last_hand_in: None,
            rewinds: Vec::new(),
            state: State::default(),
        }
    }

    pub fn is_running(&self) -> bool {
        self.status == RunStatus::Running
    }

    /// Nothing unless it has completed.
    pub fn outcome(&self) -> Option<Ending> {
        (self.status == RunStatus::Completed).then_some(if self.has_failed { Ending::Failure } else { Ending::Success })
    }

    /// What its success rests on. Nothing unless it has succeeded.
    pub fn evidence(&self) -> Option<Evidence> {
        (self.outcome() == Some(Ending::Success)).then(|| self.state.evidence())
    }

    /// Whether it has ended in anything but success.
    pub fn has_gone_wrong(&self) -> bool {
        self.status == RunStatus::Stopped || self.outcome() == Some(Ending::Failure)
    }

    pub fn ensure_running(&self) -> Result<()> {
        if self.is_running() {
            return Ok(());
        }
        if let Some(stop) = &self.stopped {
            let error = Error::refused(format!("run {} is stopped, because {stop}", self.id));
            return Err(error.code(Code::RunStopped).next(Next::LeaveRun));
        }
        Err(Error::refused(format!("run {} is completed", self.id))
            .code(Code::RunEnded)
            .next(Next::ReadHistory(self.id.clone())))
    }

    /// Takes note of what it is about, unless it has already.
    pub fn learn_about(&mut self, fields: &Object) {
        if self.about.is_none() {
            self.about = about(fields);
        }
    }

    /// Whether its id, or a text that lists show of it, holds this one, which is in lower case.
    pub fn mentions(&self, text: &str) -> bool {
        let shown = [&self.label, &self.task_title, &self.progress_title, &self.about];
        self.id.contains(text) || shown.into_iter().flatten().any(|own| own.to_lowercase().contains(text))
    }

    /// How many events its history has.
    pub fn events(&self) -> usize {
        usize::try_from(self.seq + 1).unwrap_or(0)
    }

    /// What a person is being waited for, if one is.
    pub fn waiting_for(&self) -> Option<String> {
        self.state.wait.as_ref()?.request_to_person()
    }

    /// The status, signal, children or time that it waits for, if it does.
    pub fn awaited_event(&self) -> Option<String> {
        self.state.wait.as_ref()?.event()
    }

    /// Whether it is up to its agent that it goes on.
    pub fn waits_for_agent(&self) -> bool {
        self.standing() == Standing::Running && self.awaited_event().is_none()
    }

    /// What the agent has asked the user since its last step.
    pub fn question(&self) -> Option<&Question> {
        self.state.wait.as_ref()?.question.as_ref()
    }

    /// Gives the question that was open.
    pub fn set_question(&mut self, question: Option<Question>) -> Option<Question> {
        std::mem::replace(&mut self.state.wait.as_mut()?.question, question)
    }

    /// Whether its agent has yet to be given the open task.
    pub fn has_unseen_task(&self) -> bool {
        self.state.wait.as_ref().is_some_and(|wait| wait.is_unseen)
    }

    /// When the timer has to take it up.
    pub fn due_at(&self) -> Option<i64> {
        self.state.wait.as_ref()?.due_at()
    }

    /// The lines that say which run a step's text is about.
    pub fn header(&self) -> Header<'_> {
        Header {
            id: &self.id,
            attempt: self.is_running().then_some(&self.attempt),
            workflow: &self.workflow,
            version: &self.version,
            commit: Some(self.commit),
            is_preview: self.preview,
            evidence: self.state.evidence(),
            parent: self.parent.as_deref().filter(|_| self.childhood.is_none()),
            is_child: self.childhood.is_some(),
            follow_ups: self
                .follow_ups
                .iter()
                .filter(|it| it.status == FollowUpStatus::Active)
                .map(|it| &*it.text)
                .collect(),
        }
    }
}

/// The start of some fields, which tells one run from another.
pub fn about(fields: &Object) -> Option<String> {
    let words = |(name, value): (&String, &Value)| {
        let text = value
            .as_str()
            .map_or_else(|| words::clip(&value.to_string(), ABOUT_CHARS), |it| words::clip(it, ABOUT_CHARS));
        format!("{name}: {text}")
    };
    let all: Vec<String> = fields.iter().take(ABOUT_FIELDS).map(words).collect();
    (!all.is_empty()).then(|| words::clip(&words::one_line(&all.join(", ")), ABOUT_CHARS))
}

/// An attempt id starts with the number of the event that issued it, so that its reply is found without a search.
pub fn attempt_id(seq: i64, random: &[u8]) -> String {
    format!("{seq}-{}", hex::encode(random))
}

/// The number of the event that issued an attempt id.
pub fn issuing_event(attempt: &str) -> Option<i64> {
    attempt.split_once('-')?.0.parse().ok()
}
