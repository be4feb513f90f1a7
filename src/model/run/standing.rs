//! How a run stands, in the words that every list shows and filters by.

use serde::{Deserialize, Serialize};

use super::{Run, RunStatus};
use crate::model::error::{Error, Result};
use crate::model::words;

/// A run that is waiting is also running, and one that has completed has either succeeded or failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Running,
    /// For a person.
    Waiting,
    Completed,
    Succeeded,
    Failed,
    Stopped,
}

impl Standing {
    pub const ALL: [Self; 6] =
        [Self::Running, Self::Waiting, Self::Completed, Self::Succeeded, Self::Failed, Self::Stopped];

    /// This is a stored format.
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Waiting => "waiting",
            Self::Completed => "completed",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Stopped => "stopped",
        }
    }

    pub fn named(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|standing| standing.name() == name).ok_or_else(|| {
            let known = words::listed(Self::ALL.map(Self::name), Self::ALL.len());
            Error::invalid(format!("unknown status `{}`", words::clip(name, 60))).hint(format!("there are {known}"))
        })
    }

    /// What [`Run::standing`] gives for the runs that a filter by this one finds.
    pub fn covers(&self) -> &[Self] {
        match self {
            Self::Running => &[Self::Running, Self::Waiting],
            Self::Completed => &[Self::Succeeded, Self::Failed],
            Self::Waiting | Self::Succeeded | Self::Failed | Self::Stopped => std::slice::from_ref(self),
        }
    }
}

impl Run {
    /// The narrowest that it has.
    pub fn standing(&self) -> Standing {
        match self.status {
            RunStatus::Running if self.waiting_for().is_some() => Standing::Waiting,
            RunStatus::Running => Standing::Running,
            RunStatus::Completed if self.has_failed => Standing::Failed,
            RunStatus::Completed => Standing::Succeeded,
            RunStatus::Stopped => Standing::Stopped,
        }
    }
}
