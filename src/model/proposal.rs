//! A branch under `proposals/`, as people read about it. Its JSON is public.

use super::workflow::value;
use serde::{Deserialize, Serialize};

use super::check::Diagnostic;
use super::error::Error;
use super::ids::CommitId;
use super::words;
use super::workflow::config::Level;

/// The start of the name of a proposal's branch. This is a stored format.
pub const PROPOSALS: &str = "proposals/";

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    pub branch: String,
    pub commit: CommitId,
    /// Of its first commit.
    pub subject: String,
    pub author: String,
    pub created: String,
    /// Of all its commits.
    #[serde(default)]
    pub authors: Vec<String>,
    /// Of its last commit.
    pub time: String,
    /// The messages of its commits, oldest first.
    pub messages: Vec<String>,
    #[serde(flatten)]
    pub outlook: Outlook,
    pub pull_request: Option<String>,
}

/// What accepting a proposal would do.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outlook {
    pub state: State,
    /// A line for each, or why it can't be merged at all.
    pub conflicts: Vec<String>,
    /// The errors and the warnings that it brings. Where it is blocked, the errors are those of the deploy branch.
    pub diagnostics: Vec<Diagnostic>,
    pub releases: Vec<String>,
    /// What it changes in the channels, and which of its releases they hold back, in whole sentences.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub channels: Vec<String>,
    /// The files that it changes and that flowpin doesn't read, from the top of the repository.
    pub other_files: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ready,
    /// The result of the merge doesn't pass the check.
    Fails,
    /// The result has only errors that the deploy branch has without it.
    Blocked,
    Conflicts,
    Merged,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Fails => "fails",
            Self::Blocked => "blocked",
            Self::Conflicts => "conflicts",
            Self::Merged => "merged",
        }
    }
}

impl Outlook {
    /// For a branch that could not be assessed, such as one whose files pass a limit.
    pub fn of_error(error: Error) -> Self {
        if error.diagnostics.is_empty() {
            return Self { conflicts: vec![error.one_line()], ..Self::only(State::Conflicts) };
        }
        Self { diagnostics: error.diagnostics, ..Self::only(State::Fails) }
    }

    pub fn only(state: State) -> Self {
        Self {
            state,
            conflicts: Vec::new(),
            diagnostics: Vec::new(),
            releases: Vec::new(),
            channels: Vec::new(),
            other_files: Vec::new(),
        }
    }

    /// It changes when the deploy branch releases something that the proposal releases too, or moves that in a channel.
    pub fn effect(&self) -> String {
        value::digest(&serde_json::json!([self.releases, self.channels]))
    }

    /// The verdict in one sentence, without its full stop.
    pub fn summary(&self, deploy_branch: &str) -> String {
        match self.state {
            State::Ready if self.releases.is_empty() => "Passes the check, and makes no new version".to_owned(),
            State::Ready => format!("Passes the check: {}", self.releases.join("; ")),
            State::Fails => format!("Fails the check: {}", first_error(&self.diagnostics)),
            State::Blocked => {
                format!("Waits for `{deploy_branch}`, which is broken: {}", first_error(&self.diagnostics))
            }
            State::Conflicts => format!("Conflicts with `{deploy_branch}`: {}", self.conflicts.join("; ")),
            State::Merged => format!("Is in `{deploy_branch}` already"),
        }
    }
}

/// Such as `workflows/a.json:3: there is no node x (and 2 more errors)`.
pub fn first_error(diagnostics: &[Diagnostic]) -> String {
    let mut errors = diagnostics.iter().filter(|diagnostic| diagnostic.level == Level::Error);
    let first = errors.next().map(|it| format!("{}:{}: {}", it.path, it.line, it.message)).unwrap_or_default();
    match errors.count() {
        0 => first,
        more => format!("{first} (and {})", words::count(more, "more error")),
    }
}
