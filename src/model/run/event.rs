//! One entry of a run's history. This is a stored format: add to it, and rename nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::engine::{Input, Trail};
use crate::model::ids::CommitId;
use crate::model::words;
use crate::model::workflow::value::Object;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub seq: i64,
    pub at: i64,
    #[serde(flatten)]
    pub kind: EventKind,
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
    },
    Stepped {
        input: Input,
    },
    /// A step past an open lock. Its input is left out, since it may hold the PIN.
    Unlocked,
    Rejected {
        input: Option<Input>,
        errors: Vec<String>,
    },
    Locked {
        reason: String,
    },
    Approved {
        by: String,
    },
    VariablesSet {
        variables: Object,
    },
    NoteUpdated {
        note: String,
    },
    Reminded,
    Migrated {
        by: String,
        from_version: String,
        from_commit: CommitId,
        version: String,
        commit: CommitId,
    },
    Stopped {
        by: String,
        reason: Option<String>,
    },
}

impl EventKind {
    /// What happened, in one line.
    pub fn summary(&self) -> String {
        let brief = |value: &Value| words::clip(&value.to_string(), 200);
        match self {
            Self::Started { version, commit, .. } => format!("started on {version} (commit {})", commit.short()),
            Self::Stepped { input: Input::Answer(answer) } => format!("answered {}", brief(answer)),
            Self::Stepped { input: Input::Teleport(id) } => format!("teleported to {id}"),
            Self::Unlocked => "passed the lock".to_owned(),
            Self::Rejected { errors, .. } => format!("rejected: {}", errors.join("; ")),
            Self::Locked { reason } => format!("locked: {reason}"),
            Self::Approved { by } => format!("approved by {by}"),
            Self::VariablesSet { variables } => format!("set {}", brief(&variables.clone().into())),
            Self::NoteUpdated { note } => format!("noted: {note}"),
            Self::Reminded => "reminded".to_owned(),
            Self::Migrated { by, from_version, version, .. } => {
                format!("moved from {from_version} to {version} by {by}")
            }
            Self::Stopped { by, reason: Some(reason) } => format!("stopped by {by}: {reason}"),
            Self::Stopped { by, reason: None } => format!("stopped by {by}"),
        }
    }
}
