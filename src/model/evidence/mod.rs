//! What flowpin learns of a run's work without taking the agent's word: from a command, a forge, a signal or other runs.

pub mod children;
pub mod command;
pub mod signal;
pub mod status;

use serde::{Deserialize, Serialize};

use self::children::{ChildResult, Joined};
use self::command::Report;
use self::signal::Signal;
use self::status::Check;

/// What a run's success rests on, weakest first. This is a stored format, and its JSON is public.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// The agent's word.
    #[default]
    Claimed,
    /// A command that passed on the agent's machine.
    Checked,
    /// A status or a signal that passed, neither of which goes through the agent.
    Confirmed,
}

/// What ends a wait for a command, a status, a signal or children, or any wait that has a deadline. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Observation {
    Command(Box<Report>),
    Status(Vec<Check>),
    Signal(Signal),
    Children(Vec<ChildResult>),
    Timeout,
}

/// What an observation comes to. This is a stored format, and its JSON is public.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    Passed,
    Failed,
    /// The command says nothing about the work, for example because its program is missing.
    NotChecked,
    TimedOut,
}

/// How one node came out. This is a stored format, and its JSON is public.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Concluded {
    pub node: String,
    pub conclusion: Conclusion,
    /// Why, in a few words.
    pub detail: String,
    /// The one that it took.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal: Option<Signal>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub children: Option<Joined>,
}

impl Evidence {
    pub const NAMES: [(&str, Self); 3] =
        [("claimed", Self::Claimed), ("checked", Self::Checked), ("confirmed", Self::Confirmed)];

    pub fn is_claimed(&self) -> bool {
        *self == Self::Claimed
    }
}

impl std::fmt::Display for Evidence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(Self::NAMES[*self as usize].0)
    }
}

impl Conclusion {
    pub fn of(has_passed: bool) -> Self {
        if has_passed { Self::Passed } else { Self::Failed }
    }

    /// The connection that a node takes on it, where that isn't the node's ordinary way on.
    pub fn connection(self) -> Option<&'static str> {
        match self {
            Self::Passed => None,
            Self::Failed => Some("failed"),
            Self::NotChecked => Some("error"),
            Self::TimedOut => Some("timeout"),
        }
    }
}

impl Concluded {
    pub fn new(node: String, conclusion: Conclusion, detail: String) -> Self {
        Self { node, conclusion, detail, signal: None, children: None }
    }

    /// Whether it is a deadline's, or a no from someone other than the run's agent.
    pub fn overrules_the_agent(&self) -> bool {
        let is_of_others = self.signal.is_some() || self.children.as_ref().is_some_and(|it| it.is_independent);
        self.conclusion == Conclusion::TimedOut || self.conclusion == Conclusion::Failed && is_of_others
    }
}

impl std::fmt::Display for Concluded {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verb = match self.conclusion {
            Conclusion::Passed => "passed",
            Conclusion::Failed => "failed",
            Conclusion::NotChecked => "could not check",
            Conclusion::TimedOut => "ran out of time",
        };
        write!(f, "`{}` {verb}: {}", self.node, self.detail)
    }
}
