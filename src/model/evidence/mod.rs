//! What flowpin learns of a run's work without taking the agent's word: from a command, a forge or a signal.

pub mod command;
pub mod signal;
pub mod status;

use serde::{Deserialize, Serialize};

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

/// What ends a wait for a command, a status or a signal, or any wait that has a deadline. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Observation {
    Command(Box<Report>),
    Status(Vec<Check>),
    Signal(Signal),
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

    /// The connection that a node takes on it.
    pub fn connection(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::NotChecked => "error",
            Self::TimedOut => "timeout",
        }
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
