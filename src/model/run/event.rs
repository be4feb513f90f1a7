//! One entry of a run's history. This is a stored format, and its JSON is public.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conversation::GateAnswer;
use super::{FollowUp, FollowUpStatus, Usage};
use crate::model::decision::Decision;
use crate::model::engine::{Input, Lock, Question, Trail};
use crate::model::evidence::command::{self, Report, Word};
use crate::model::evidence::signal::Signal;
use crate::model::evidence::status::{self, Check, StatusQuery};
use crate::model::ids::{CommitId, RunId};
use crate::model::words;
use crate::model::workflow::schema::Mismatch;
use crate::model::workflow::value::Object;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub seq: i64,
    pub at: i64,
    #[serde(flatten)]
    pub kind: EventKind,
    /// The name of the principal that caused it, `PIN`, or `flowpin`.
    pub by: String,
    /// The client that acted for that person.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub through: Option<String>,
    /// For a PIN, the name of the token that passed it on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entered_by: Option<String>,
    /// For a step at a `humanGate`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<GateAnswer>,
    /// What a worker's agent has used up for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Where the run stands afterwards.
    pub node: String,
    /// The start of the task that the agent was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(flatten)]
    pub trail: Trail,
    /// The playbooks in the step's text, with their versions.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub playbooks: BTreeMap<String, String>,
    /// The commit that those playbooks came from, other than the trail's fallbacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub playbooks_commit: Option<CommitId>,
    /// The attempt id that this event used up.
    #[serde(skip)]
    pub attempt: Option<String>,
    /// The whole text that the agent was given.
    #[serde(skip)]
    pub reply: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum EventKind {
    Started {
        variables: Object,
        version: String,
        commit: CommitId,
        /// The label that it began with.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<String>,
    },
    Stepped {
        input: Input,
    },
    /// The run has moved on from a lock that was decided.
    Unlocked {
        #[serde(flatten)]
        lock: LockMention,
        decision: Decision,
    },
    /// `flowpin exec` has run the open command.
    Executed {
        words: Vec<Word>,
        report: Box<Report>,
    },
    /// The forge has had news of the status that the run waits for, or has given no answer.
    Polled {
        query: StatusQuery,
        checks: Vec<Check>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        trouble: Option<String>,
    },
    Signalled {
        signal: Signal,
    },
    /// The run has moved on from one of those three, from its children, or from a deadline.
    Resumed,
    /// The agent has been given a task that someone else had brought the run to.
    Fetched,
    Rejected {
        input: Option<Input>,
        /// How the answer misses its schema.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        mismatches: Vec<RejectedField>,
        /// Or else what stood against the step.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
    Locked {
        reason: String,
    },
    Approved {
        #[serde(flatten)]
        lock: LockMention,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        comment: Option<String>,
        /// The lock needs further approvals.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        partial: bool,
    },
    Declined {
        #[serde(flatten)]
        lock: LockMention,
        reason: String,
        /// Whether that stopped the run.
        stopped: bool,
    },
    VariablesSet {
        variables: Object,
    },
    NoteUpdated {
        note: String,
    },
    Titled {
        title: String,
    },
    ParentSet {
        parent: Option<RunId>,
    },
    /// Added, reworded or cancelled.
    ReminderSaved {
        reminder: FollowUp,
    },
    /// By the agent, of the user.
    QuestionAsked {
        #[serde(flatten)]
        question: Question,
    },
    QuestionAnswered,
    Reminded,
    /// The hooks of a client have found the run in a conversation.
    Hooked {
        client: String,
    },
    /// At a `humanGate`. Their words are not kept.
    UserSpoke,
    /// The agent was about to stop, and was given its task again.
    StopHeld,
    Migrated {
        from_version: String,
        from_commit: CommitId,
        version: String,
        commit: CommitId,
    },
    Rewound {
        /// The number of the event that the run went back to.
        to: i64,
        reason: Option<String>,
    },
    Assigned {
        from: String,
        to: String,
    },
    /// A child whose agent had gone silent has got another.
    Claimed {
        from: String,
    },
    Stopped {
        reason: Option<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RejectedField {
    #[serde(flatten)]
    pub mismatch: Mismatch,
    /// The property of the task's schema that it is about. None for a field that the agent has made up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
}

impl RejectedField {
    pub fn new<'a>(mismatch: Mismatch, properties: impl Iterator<Item = &'a str>) -> Self {
        let holds_it = |name: &&str| {
            mismatch.field.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let property = properties.filter(holds_it).max_by_key(|name| name.len()).map(str::to_owned);
        Self { mismatch, property }
    }
}

/// The lock that an event is about, where that is known.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LockMention {
    #[serde(rename = "lock", default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The start of its reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
}

impl LockMention {
    pub fn of(lock: &Lock) -> Self {
        Self { id: Some(lock.id.clone()), request: Some(lock.excerpt()) }
    }
}

impl EventKind {
    pub fn lock(&self) -> Option<&LockMention> {
        match self {
            Self::Unlocked { lock, .. } | Self::Approved { lock, .. } | Self::Declined { lock, .. } => Some(lock),
            _ => None,
        }
    }

    /// What was wrong with a rejected step, in words.
    pub fn faults(&self) -> Vec<String> {
        let Self::Rejected { mismatches, reason, .. } = self else { return Vec::new() };
        mismatches.iter().map(|it| it.mismatch.to_string()).chain(reason.clone()).collect()
    }
}

impl Event {
    /// ` by lead`.
    pub fn credit(&self) -> String {
        let through = self.through.as_ref().map(|client| format!(" through {client}")).unwrap_or_default();
        match (&self.entered_by, self.gate) {
            (Some(agent), _) => format!(" by {}, entered by {agent}{through}", self.by),
            (None, Some(gate)) => format!(" by {}{through}, {}", self.by, gate.in_words()),
            (None, None) => format!(" by {}{through}", self.by),
        }
    }

    /// What happened and who did it, in one line.
    pub fn summary(&self) -> String {
        let brief = |value: &Value| Some(words::clip(&value.to_string(), 200));
        let (what, detail) = match &self.kind {
            EventKind::Started { version, commit, .. } => {
                (format!("started on {version} (commit {})", commit.short()), None)
            }
            EventKind::Stepped { input: Input::Answer(answer) } => ("answered".to_owned(), brief(answer)),
            EventKind::Stepped { input: Input::Teleport(id) } => (format!("teleported to {id}"), None),
            EventKind::Unlocked { .. } => ("moved on from the lock".to_owned(), None),
            EventKind::Executed { words, .. } => {
                let line = command::shell_line(words.iter().map(|word| word.text.as_str()));
                let given: Vec<String> =
                    words.iter().filter(|it| it.from_agent).map(|it| words::clip(&it.text, 60)).collect();
                let given = if given.is_empty() {
                    String::new()
                } else {
                    format!(" (from the agent: {})", words::listed(given, 5))
                };
                ("command run".to_owned(), Some(words::clip(&line, 200) + &given))
            }
            EventKind::Polled { checks, trouble, .. } => {
                ("the forge was asked".to_owned(), trouble.clone().or_else(|| Some(status::summary(checks))))
            }
            EventKind::Signalled { signal: Signal { name, failed, data, .. } } => {
                let verdict = if *failed { " as failed" } else { "" };
                (format!("signal {name} sent{verdict}"), brief(data).filter(|_| !data.is_null()))
            }
            EventKind::Resumed => ("moved on".to_owned(), None),
            EventKind::Approved { comment, partial: true, .. } => ("approved in part".to_owned(), comment.clone()),
            EventKind::Fetched => ("task fetched".to_owned(), None),
            EventKind::Rejected { .. } => ("rejected call".to_owned(), Some(self.kind.faults().join("; "))),
            EventKind::Locked { reason } => ("locked".to_owned(), Some(reason.clone())),
            EventKind::Approved { comment, .. } => ("approved".to_owned(), comment.clone()),
            EventKind::Declined { reason, stopped: false, .. } => ("declined".to_owned(), Some(reason.clone())),
            EventKind::Declined { reason, .. } => ("declined and stopped".to_owned(), Some(reason.clone())),
            EventKind::VariablesSet { variables } => ("variables set".to_owned(), brief(&variables.clone().into())),
            EventKind::NoteUpdated { note } => ("labelled".to_owned(), Some(note.clone())),
            EventKind::Titled { title } => ("titled".to_owned(), Some(title.clone())),
            EventKind::ParentSet { parent } => {
                ("parent set".to_owned(), Some(parent.as_deref().unwrap_or("none").to_owned()))
            }
            EventKind::ReminderSaved { reminder: FollowUp { status, text, .. } } => {
                let verb = if *status == FollowUpStatus::Active { "saved" } else { "cancelled" };
                (format!("reminder {verb}"), Some(text.clone()))
            }
            EventKind::QuestionAsked { question } => ("the user was asked".to_owned(), Some(question.question.clone())),
            EventKind::QuestionAnswered => ("question closed".to_owned(), None),
            EventKind::Reminded => ("reminded".to_owned(), None),
            EventKind::Hooked { client } => return format!("watched by the hooks of {client}"),
            EventKind::UserSpoke => return "the user spoke".to_owned(),
            EventKind::StopHeld => return "the agent was kept from stopping".to_owned(),
            EventKind::Migrated { from_version, version, .. } => {
                (format!("moved from {from_version} to {version}"), None)
            }
            EventKind::Rewound { to, reason } => (format!("rewound to {} (#{to})", self.node), reason.clone()),
            EventKind::Assigned { from, to } => (format!("handed from {from} to {to}"), None),
            EventKind::Claimed { from } => ("claimed".to_owned(), Some(format!("{from} had gone silent"))),
            EventKind::Stopped { reason } => ("stopped".to_owned(), reason.clone()),
        };
        format!("{what}{}{}", self.credit(), detail.map(|detail| format!(": {detail}")).unwrap_or_default())
    }
}
