//! Who decided or changed what. These records are kept apart from the runs, so they outlive a prune.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::access::Scopes;
use super::engine::Trail;
use super::ids::{CommitId, RunId, WorkflowId};
use super::run::{Event, EventKind, Run};
use super::words;
use super::workflow::value::Object;

/// This is a stored format: add to it, and rename nothing.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Audited {
    OfRun { run: RunId, workflow: WorkflowId, event: Box<Event> },
    OfSite { at: i64, by: String, act: Act },
}

/// What is done to the site as a whole.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Act {
    /// `target` is in words, such as `review to 1.2.0`.
    RolledBack {
        target: String,
        commit: CommitId,
        branch: String,
        reason: Option<String>,
    },
    /// `target` is in words, such as `review 1.2.0 to production`.
    Promoted {
        target: String,
        commit: CommitId,
        branch: String,
    },
    /// `commit` is the proposal's head.
    ProposalAccepted {
        branch: String,
        commit: CommitId,
    },
    ProposalDropped {
        branch: String,
        commit: CommitId,
    },
    Pruned {
        runs: usize,
    },
    NotesPruned {
        versions: usize,
    },
    RunDeleted {
        run: RunId,
        workflow: WorkflowId,
    },
    TokenCreated {
        name: String,
        scope: Scopes,
    },
    TokenRevoked {
        name: String,
    },
    /// `client` is the title of the session.
    SignedIn {
        client: String,
        scope: Scopes,
    },
    SessionEnded {
        owner: String,
        client: String,
        reason: Option<String>,
    },
    /// The provider has other things to say of a person's groups or address.
    ScopesChanged {
        name: String,
        scope: Scopes,
    },
    /// All their sessions have ended with it.
    PersonDropped {
        name: String,
        reason: String,
    },
}

/// An act that is about to move a branch. It is stored first, so that no crash parts the move from its record. This is a
/// stored format.
#[derive(Serialize, Deserialize)]
pub struct Intent {
    pub at: i64,
    pub by: String,
    pub act: Act,
    pub branch: String,
    /// Without one, the branch is deleted.
    pub commit: Option<CommitId>,
}

/// A rollback or a promotion, whose commit says so in its last line. That is how a daemon learns of one made in a clone.
/// The line is a stored format.
#[derive(Clone)]
pub enum Switch {
    Rollback { target: String, reason: Option<String> },
    Promotion { target: String },
}

const ROLLBACK: &str = "Flowpin-Rollback: ";
const PROMOTION: &str = "Flowpin-Promotion: ";

impl Switch {
    pub fn trailer(&self) -> String {
        match self {
            Self::Rollback { target, .. } => format!("{ROLLBACK}{}", words::one_line(target)),
            Self::Promotion { target } => format!("{PROMOTION}{}", words::one_line(target)),
        }
    }

    /// An agent's own words are one line of a message, and never begin it, so an edit can't pass for either.
    pub fn in_message(message: &str) -> Option<Self> {
        let subject = message.lines().next()?;
        let target = |key| Some(words::clip(message.lines().rev().find_map(|line| line.strip_prefix(key))?, 200));
        if subject.starts_with("Roll back ") {
            return Some(Self::Rollback { target: target(ROLLBACK)?, reason: None });
        }
        let is_promotion = ["Promote ", "Try "].iter().any(|verb| subject.starts_with(verb));
        target(PROMOTION).filter(|_| is_promotion).map(|target| Self::Promotion { target })
    }

    pub fn act(self, commit: CommitId, branch: String) -> Act {
        match self {
            Self::Rollback { target, reason } => Act::RolledBack { target, commit, branch, reason },
            Self::Promotion { target } => Act::Promoted { target, commit, branch },
        }
    }
}

impl Intent {
    pub fn record(&self) -> Audited {
        Audited::OfSite { at: self.at, by: self.by.clone(), act: self.act.clone() }
    }
}

/// Its JSON is public.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    pub time: String,
    pub by: String,
    pub execution_id: Option<RunId>,
    pub workflow_id: Option<WorkflowId>,
    pub summary: String,
    /// The `kind`, and the fields of that kind.
    #[serde(flatten)]
    pub details: Object,
}

impl Audited {
    /// The record of an event, if it is of a kind that is audited. It holds none of the agent's answers.
    pub fn of_event(run: &Run, event: &Event) -> Option<Self> {
        use EventKind::{Approved, Assigned, Declined, Migrated, Rewound, Signalled, Stopped};
        let (Approved { .. }
        | Declined { .. }
        | Signalled { .. }
        | Rewound { .. }
        | Assigned { .. }
        | Stopped { .. }
        | Migrated { .. }) = event.kind
        else {
            return None;
        };
        let event = Box::new(Event { task: None, trail: Trail::default(), reply: None, ..event.clone() });
        Some(Self::OfRun { run: run.id.clone(), workflow: run.workflow.clone(), event })
    }

    /// Who did what and when, without the requests and remarks, which may quote an answer.
    pub fn without_texts(mut self) -> Self {
        if let Self::OfRun { event, .. } = &mut self {
            match &mut event.kind {
                EventKind::Signalled { signal } => signal.data = serde_json::Value::Null,
                EventKind::Approved { lock, comment, .. } => (lock.request, *comment) = (None, None),
                EventKind::Declined { lock, reason, .. } => (lock.request, *reason) = (None, "(deleted)".to_owned()),
                EventKind::Rewound { reason, .. } | EventKind::Stopped { reason } => *reason = None,
                _ => {}
            }
        }
        self
    }
}

impl Act {
    /// What makes it one act, however often it is tried and whoever comes to record it.
    pub fn key(&self) -> Option<String> {
        match self {
            Self::RolledBack { commit, .. } | Self::Promoted { commit, .. } => Some(format!("commit {commit}")),
            _ => None,
        }
    }

    fn summary(&self, by: &str) -> String {
        match self {
            Self::RolledBack { target, commit, branch, reason } => {
                let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                format!("rolled back {target} by {by}, in commit {} on {branch}{reason}", commit.short())
            }
            Self::Promoted { target, commit, branch } => {
                format!("promoted {target} by {by}, in commit {} on {branch}", commit.short())
            }
            Self::ProposalAccepted { branch, commit } => format!("{branch} accepted by {by}, at {}", commit.short()),
            Self::ProposalDropped { branch, commit } => format!("{branch} dropped by {by}, at {}", commit.short()),
            Self::NotesPruned { versions } => {
                format!("{} of notes pruned by {by}", words::count(*versions, "old version"))
            }
            Self::Pruned { runs } => format!("{} pruned by {by}", words::count(*runs, "run")),
            Self::RunDeleted { .. } => format!("deleted by {by}"),
            Self::TokenCreated { name, scope } => format!("token {name} ({scope}) created by {by}"),
            Self::SignedIn { client, scope } => format!("{by} signed in with {client} ({scope})"),
            Self::SessionEnded { owner, client, reason } => {
                let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
                format!("{client} of {owner} signed out by {by}{reason}")
            }
            Self::ScopesChanged { name, scope } if scope.is_empty() => format!("{name} now has no scope"),
            Self::ScopesChanged { name, scope } => format!("{name} now has {scope}"),
            Self::PersonDropped { name, reason } => format!("{name} signed out everywhere: {reason}"),
            Self::TokenRevoked { name } => format!("token {name} revoked by {by}"),
        }
    }
}

impl From<Audited> for AuditEntry {
    fn from(audited: Audited) -> Self {
        let fields = |value: serde_json::Value| value.as_object().cloned().unwrap_or_default();
        match audited {
            Audited::OfRun { run, workflow, event } => {
                let mut details = fields(json!(event.kind));
                details.extend(event.entered_by.iter().map(|name| ("enteredBy".to_owned(), json!(name))));
                let request = event.kind.lock().and_then(|lock| lock.request.as_ref());
                let request = request.map(|request| format!(" (asked: {request})")).unwrap_or_default();
                Self {
                    time: words::timestamp(event.at),
                    summary: format!("{}{request}", event.summary()),
                    by: event.by,
                    execution_id: Some(run),
                    workflow_id: Some(workflow),
                    details,
                }
            }
            Audited::OfSite { at, by, act } => {
                let mut details = fields(json!(act));
                details.retain(|key, _| key != "run" && key != "workflow");
                let (time, summary) = (words::timestamp(at), act.summary(&by));
                let of_run = if let Act::RunDeleted { run, workflow } = act { Some((run, workflow)) } else { None };
                let (execution_id, workflow_id) = of_run.unzip();
                Self { time, summary, by, execution_id, workflow_id, details }
            }
        }
    }
}
