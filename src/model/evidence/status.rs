//! What a forge says of a commit's checks.

use serde::{Deserialize, Serialize};

use super::Conclusion;
use crate::model::ids::CommitId;
use crate::model::words;

/// This is a stored format, and its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StatusQuery {
    /// None for the one that the daemon follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    pub commit: CommitId,
    pub names: Vec<String>,
}

/// A commit status, a check run or a job. This is a stored format, and its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    /// Its page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckState {
    Failed,
    /// It has ended without a result.
    Skipped,
    Missing,
    Pending,
    Passed,
}

impl CheckState {
    pub const NAMES: [(&str, Self); 5] = [
        ("failed", Self::Failed),
        ("skipped", Self::Skipped),
        ("missing", Self::Missing),
        ("pending", Self::Pending),
        ("passed", Self::Passed),
    ];
}

impl StatusQuery {
    /// One check for each name that is waited for. Of several with one name, the worst counts.
    pub fn pick(&self, found: &[Check]) -> Vec<Check> {
        let pick = |name: &String| {
            let worst = found.iter().filter(|check| check.name == *name).min_by_key(|check| check.state);
            worst.cloned().unwrap_or_else(|| Check { name: name.clone(), state: CheckState::Missing, url: None })
        };
        self.names.iter().map(pick).collect()
    }
}

impl std::fmt::Display for StatusQuery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let checks = if self.names.len() == 1 { "check" } else { "checks" };
        write!(f, "the {checks} {} on commit {}", words::listed(&self.names, 10), self.commit.short())?;
        self.repository.iter().try_for_each(|repository| write!(f, " of {repository}"))
    }
}

/// Nothing while they may all still pass.
pub fn conclusion(checks: &[Check]) -> Option<Conclusion> {
    match checks.iter().map(|check| check.state).min()? {
        CheckState::Failed | CheckState::Skipped => Some(Conclusion::Failed),
        CheckState::Missing | CheckState::Pending => None,
        CheckState::Passed => Some(Conclusion::Passed),
    }
}

/// `` `build` passed, `lint` failed (https://…) ``.
pub fn summary(checks: &[Check]) -> String {
    let describe = |Check { name, state, url }: &Check| {
        let page = url.as_ref().filter(|_| *state < CheckState::Missing).map(|url| format!(" ({url})"));
        format!("`{name}` {}{}", CheckState::NAMES[*state as usize].0, page.unwrap_or_default())
    };
    checks.iter().map(describe).collect::<Vec<_>>().join(", ")
}
