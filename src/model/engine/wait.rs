//! What a paused run waits for, and until when. This is a stored format.

use serde::{Deserialize, Serialize};

use super::{Delegation, Lock, Refusal, Seal, Sent};
use crate::model::evidence::Observation;
use crate::model::evidence::status::{self, Check, StatusQuery};
use crate::model::words;

/// Each arrival at a node that pauses makes a new one, so nothing in it outlives the wait.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    #[serde(rename = "for")]
    pub awaited: Awaited,
    /// When the timer takes the run up, unless something else ends the wait first. Milliseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<i64>,
    /// When the node's `timeout` is over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<i64>,
    /// What has ended the wait, until the run has moved on from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Observation>,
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
    /// At a `humanGate`, a hook has reported that the user spoke after the task was shown.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_user_spoken: bool,
    /// A hook has kept the agent from stopping at this task.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_held_a_stop: bool,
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
    /// A person's. If the agent has put the lock on a task, `gate`, `remind_at` and `deadline` are those of the task.
    Decision {
        lock: Box<Lock>,
        /// What an approval seals.
        #[serde(default, skip_serializing_if = "Seal::is_empty")]
        seal: Seal,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        gate: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        remind_at: Option<i64>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        deadline: Option<i64>,
    },
    /// The report of `flowpin exec`, whose URL holds this secret.
    Command {
        secret: String,
    },
    /// `checks` and `trouble` are what came of asking the forge the last time.
    Status {
        query: StatusQuery,
        checks: Vec<Check>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        trouble: Option<String>,
    },
    Signal {
        name: String,
        senders: Vec<String>,
    },
    Children(Box<Delegation>),
    /// Nothing but the deadline.
    Time,
}

/// Its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    pub options: Vec<String>,
}

impl Awaited {
    /// How a status stood when the forge was last asked.
    pub fn last_seen(&self) -> Option<String> {
        let Self::Status { checks, trouble, .. } = self else { return None };
        let trouble = trouble.as_ref().map(|trouble| format!("no answer from the forge ({trouble})"));
        trouble.or_else(|| (!checks.is_empty()).then(|| status::summary(checks)))
    }
}

impl Wait {
    pub fn new(awaited: Awaited) -> Self {
        Self {
            awaited,
            until: None,
            deadline: None,
            observed: None,
            question: None,
            notices: Vec::new(),
            is_unseen: false,
            is_unannounced: false,
            has_user_spoken: false,
            has_held_a_stop: false,
            sent: Vec::new(),
        }
    }

    pub fn gate(&self) -> Option<&str> {
        match &self.awaited {
            Awaited::Answer { gate } | Awaited::Decision { gate, .. } => gate.as_deref(),
            _ => None,
        }
    }

    /// For a task whose `humanGate` has changed under it. The agent has to see it, and to ask, anew.
    pub fn replace_gate(&mut self, label: Option<String>) {
        let (gate, reminder) = match &mut self.awaited {
            Awaited::Answer { gate } if self.observed.is_none() => (gate, &mut self.until),
            Awaited::Decision { gate, remind_at, .. } => (gate, remind_at),
            _ => return,
        };
        reminder.take_if(|_| label.is_none());
        self.is_unseen |= label.is_some();
        (*gate, self.has_user_spoken) = (label, false);
    }

    /// Whether it has got what it was for, so that the run has only to move on.
    pub fn is_over(&self) -> bool {
        self.observed.is_some() || matches!(&self.awaited, Awaited::Decision { lock, .. } if !lock.is_closed())
    }

    /// Makes it due, for whoever has ended it. From then on no deadline counts.
    pub fn end(&mut self, observed: Option<Observation>, now: i64) {
        (self.observed, self.until, self.deadline) = (observed, Some(now), None);
    }

    /// Ends it if its deadline has passed.
    pub fn expire(&mut self, now: i64) {
        if self.deadline.is_some_and(|deadline| deadline <= now) {
            self.end(Some(Observation::Timeout), now);
        }
    }

    /// When the timer has to take the run up.
    pub fn due_at(&self) -> Option<i64> {
        self.until.into_iter().chain(self.deadline).min()
    }

    /// The status, signal, children or time that is being waited for, if one is.
    pub fn event(&self) -> Option<String> {
        match &self.awaited {
            _ if self.is_over() => None,
            Awaited::Status { query, .. } => Some(query.to_string()),
            Awaited::Signal { name, senders } if senders.is_empty() => Some(format!("the signal `{name}`")),
            Awaited::Signal { name, senders } => Some(format!("the signal `{name}` from {}", senders.join(" or "))),
            Awaited::Children(delegation) => Some(delegation.to_string()),
            Awaited::Time => Some("a timer".to_owned()),
            Awaited::Answer { .. } | Awaited::Decision { .. } | Awaited::Command { .. } => None,
        }
    }

    /// The children that are being waited for, if any are.
    pub fn delegation(&self) -> Option<&Delegation> {
        match &self.awaited {
            Awaited::Children(delegation) if !self.is_over() => Some(delegation),
            _ => None,
        }
    }

    /// What a person is being waited for, if one is.
    pub fn request_to_person(&self) -> Option<String> {
        match (&self.awaited, &self.question) {
            _ if self.is_over() => self.until.is_none().then(|| "A node behind this one has failed".to_owned()),
            (Awaited::Decision { lock, .. }, _) => Some(lock.excerpt()),
            (_, Some(asked)) => Some(asked.question.clone()),
            (_, None) => self.gate().map(str::to_owned),
        }
    }

    /// Refuses an answer, a teleport, a lock or a variable of the agent's where the run isn't up to the agent.
    pub(super) fn ensure_agents_turn(&self) -> Result<(), Refusal> {
        match &self.awaited {
            _ if self.is_over() => Err(Refusal::Denied(
                "the run has yet to move on from here; if a node behind this one fails, an admin can migrate or rewind it".to_owned(),
            )),
            Awaited::Decision { .. } => Err(Refusal::Locked),
            _ => self.event().map_or(Ok(()), |event| Err(Refusal::Waiting(words::clip(&event, 500)))),
        }
    }
}
