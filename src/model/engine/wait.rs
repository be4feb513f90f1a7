//! What a paused run waits for, and until when. This is a stored format.

use serde::{Deserialize, Serialize};

use super::{Lock, Seal, Sent};

/// Each arrival at a node that pauses makes a new one, so nothing in it outlives the wait.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    #[serde(rename = "for")]
    pub awaited: Awaited,
    /// When the timer takes the run up, unless something else ends the wait first. Milliseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<i64>,
    /// What the agent has asked the user meanwhile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<Question>,
    /// What the agent is told along with its task, such as a person's reason for a decline.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    /// Someone else has brought the run here, and its agent hasn't been given the task yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unseen: bool,
    /// The command that began it had no notification channel, and has left it to the timer to tell people.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unannounced: bool,
    /// What a step sent before it failed to get past this wait, so that the next try doesn't send it again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sent: Vec<Sent>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Awaited {
    /// The agent's. At a `humanGate`, which `gate` is the label of, the agent is to ask a person first.
    Answer {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        gate: Option<String>,
    },
    /// A person's. If the agent has put the lock on a task, `gate` and `remind_at` are those of the task.
    Decision {
        lock: Box<Lock>,
        /// What an approval seals.
        #[serde(default, skip_serializing_if = "Seal::is_empty")]
        seal: Seal,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        gate: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        remind_at: Option<i64>,
    },
}

/// Its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    pub options: Vec<String>,
}

impl Wait {
    pub fn new(awaited: Awaited) -> Self {
        Self {
            awaited,
            until: None,
            question: None,
            notices: Vec::new(),
            is_unseen: false,
            is_unannounced: false,
            sent: Vec::new(),
        }
    }

    pub fn gate(&self) -> Option<&str> {
        match &self.awaited {
            Awaited::Answer { gate } | Awaited::Decision { gate, .. } => gate.as_deref(),
        }
    }

    /// What a person is being waited for, if one is.
    pub fn request_to_person(&self) -> Option<String> {
        match (&self.awaited, &self.question) {
            (Awaited::Decision { lock, .. }, _) if lock.is_closed() => Some(lock.excerpt()),
            (Awaited::Decision { .. }, _) => {
                self.until.is_none().then(|| "A node behind the lock has failed".to_owned())
            }
            (Awaited::Answer { .. }, Some(asked)) => Some(asked.question.clone()),
            (Awaited::Answer { gate }, None) => gate.clone(),
        }
    }
}
