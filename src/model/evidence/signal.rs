//! Signals: what someone other than the agent tells a run, and how a run keeps those that come early or twice.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::roster::is_among;

/// This is a stored format, and its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signal {
    pub name: String,
    /// The name of a principal.
    pub by: String,
    /// Those of the sender's groups that `senders` names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub data: Value,
}

/// Each sender's last signal of each name, oldest first. This is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inbox(Vec<Received>);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Received {
    signal: Signal,
    /// One that was taken stays, so that a repeat of it is known for one.
    is_taken: bool,
}

impl Signal {
    /// Without `senders`, anyone who may signal at all is one.
    pub fn is_from(&self, senders: &[String]) -> bool {
        senders.is_empty() || is_among(&self.by, &self.groups, senders)
    }
}

impl Inbox {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, signal: &Signal) -> bool {
        self.0.iter().any(|received| received.signal == *signal)
    }

    /// A repeat changes nothing.
    pub fn add(&mut self, signal: Signal) {
        if !self.has(&signal) {
            self.0.retain(|earlier| earlier.signal.name != signal.name || earlier.signal.by != signal.by);
            self.0.push(Received { signal, is_taken: false });
        }
    }

    /// The newest that fits. The older ones that fit are overtaken by it, and so used up too.
    pub fn take(&mut self, name: &str, senders: &[String]) -> Option<Signal> {
        let mut newest = None;
        for received in
            self.0.iter_mut().filter(|it| !it.is_taken && it.signal.name == name && it.signal.is_from(senders))
        {
            received.is_taken = true;
            newest = Some(received.signal.clone());
        }
        newest
    }

    /// From now on, a signal of this name is new even if it says what an earlier one said.
    pub fn expect_anew(&mut self, name: &str) {
        self.0.retain(|received| !received.is_taken || received.signal.name != name);
    }

    pub fn drop_those_of(&mut self, sender: &str) {
        self.0.retain(|received| received.signal.by != sender);
    }
}
