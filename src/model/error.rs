//! The one error that reaches a door: what went wrong, and what to do next. Each door words it in its own terms.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::check::{Diagnostic, rules};
use super::engine::{Refusal, Unavailable};
use super::ids::RunId;
use super::scope::Scope;
use super::words;
use super::workflow::Unreadable;
use super::workflow::budget::Excess;
use super::workflow::config::Level;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub code: Code,
    pub message: String,
    pub next: Option<Next>,
    pub diagnostics: Vec<Diagnostic>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// The request itself is wrong.
    Invalid,
    NotFound,
    Unauthorized,
    Forbidden,
    /// The request is understood, and the answer is no.
    Refused,
    /// The same request may work later.
    Unavailable,
    /// A bug, or damaged data. Repeating the request won't help.
    Internal,
}

/// What a program matches on. These names are public, and `docs/diagnosing.md` says what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    MissingScope,
    NotAnApprover,
    WorkflowNotFound,
    PlaybookNotFound,
    PinNotFound,
    ReleaseClosed,
    NoteNotFound,
    RunNotFound,
    AmbiguousRun,
    RunEnded,
    RunStopped,
    RunRewound,
    RunReassigned,
    RunLocked,
    RunWaiting,
    NotChecked,
    OtherCommand,
    NotASender,
    NotAWorker,
    NothingToClaim,
    MissingAttempt,
    StaleAttempt,
    InvalidAnswer,
    StepFailed,
    WrongPin,
    LockDecided,
    NoClosedLock,
    OtherLock,
    CannotRewind,
    KeyReused,
    StaleRevision,
    CheckFailed,
    NameTaken,
    NeedsConfirmation,
    OverLimit,
    /// For an error that no caller would treat apart from the others of its kind.
    #[serde(untagged)]
    General(ErrorKind),
}

/// What the caller can do about an error. `doors/wording.rs` says it in the terms of each door. Its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", content = "about", rename_all = "kebab-case")]
pub enum Next {
    SendToken,
    /// At the daemon with this public URL, which has a provider.
    SignIn(String),
    AskForScope(Scope),
    SignInWithScope(Scope),
    ListTokens,
    ListWorkflows,
    ListNotes,
    ListRuns,
    ListWaitingRuns,
    ListReminders,
    ShowRun(RunId),
    /// Of a run that has ended.
    ReadHistory(RunId),
    ReadCurrentStep,
    ReadRevisions,
    /// Do no more work on a run that was stopped.
    LeaveRun,
    LeaveToNewOwner,
    AskAdminToRewind,
    /// Have one of the people that a lock names decide it.
    AskApprover,
    PrepareAgain,
    AskForUrl,
    /// Agree that a rollback changes other workflows too.
    Confirm,
    Overwrite,
    UpdateScenarios,
    DropProposal,
    /// Words that suit every door through which the error can leave.
    #[serde(skip)]
    Advice(String),
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            code: Code::General(kind),
            message: message.into(),
            next: None,
            diagnostics: Vec::new(),
            source: None,
        }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub fn bug(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Internal, message).hint("this is a bug in flowpin; please report it, with the log")
    }

    /// For `map_err` on something that only a bug makes fail: `Error::bug_in("render the page")`.
    pub fn bug_in<E: std::error::Error + Send + Sync + 'static>(action: &str) -> impl FnOnce(E) -> Self {
        move |error| Self::bug(format!("could not {action}: {}", words::causes(&error))).caused_by(error)
    }

    /// For `map_err` on a file operation: `Error::io("read", &path)`.
    pub fn io(verb: &str, path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |error| Self::unavailable(format!("could not {verb} `{}`: {error}", path.display())).caused_by(error)
    }

    /// For files that pass a limit together, and so are refused without being read. That is the verdict on them.
    pub fn over_limit(message: String, hint: &str) -> Self {
        let diagnostic = Diagnostic::about(&rules::OVER_LIMIT, Level::Error, "workflows", &message, hint);
        Self::refused(message).code(Code::OverLimit).hint(hint).with_diagnostics(vec![diagnostic])
    }

    pub fn code(self, code: Code) -> Self {
        Self { code, ..self }
    }

    pub fn next(self, next: Next) -> Self {
        Self { next: Some(next), ..self }
    }

    pub fn hint(self, advice: impl Into<String>) -> Self {
        self.next(Next::Advice(advice.into()))
    }

    pub fn with_diagnostics(self, diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics, ..self }
    }

    pub fn caused_by(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }

    /// The next step, where it needs no door to word it.
    pub fn advice(&self) -> Option<&str> {
        match &self.next {
            Some(Next::Advice(advice)) => Some(advice),
            _ => None,
        }
    }

    /// The message and the advice, for a log or as a part of another text.
    pub fn one_line(&self) -> String {
        self.advice().map_or_else(|| self.message.clone(), |advice| format!("{}; {advice}", self.message))
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.one_line())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

/// An effect's error passes through the engine unread, and comes out as it went in.
impl From<Error> for Unavailable {
    fn from(error: Error) -> Self {
        Self(Box::new(error))
    }
}

impl From<Excess> for Error {
    fn from(excess: Excess) -> Self {
        let hint = "move other tools' files out of `workflows/`, `playbooks/` and `tests/`, since excluded and uncommitted ones count \
                    too, or split the project; `git revert` takes a pushed commit back";
        Self::over_limit(excess.to_string(), hint)
    }
}

impl From<Unreadable> for Error {
    fn from(file: Unreadable) -> Self {
        Self::unavailable(file.to_string()).hint("fetch it again from a clone that has it; `git fsck` shows the damage")
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        const WAIT: &str = "tell the user, and wait for them to approve";
        let message = refusal.to_string();
        match refusal {
            Refusal::Unavailable(Unavailable(cause)) => match cause.downcast::<Self>() {
                Ok(error) if error.kind == ErrorKind::Internal => *error,
                Ok(error) => error.hint("nothing was changed; repeat the same call later"),
                Err(_) => Self::unavailable(message),
            },
            Refusal::Invalid { .. } => Self::invalid(format!("VALIDATION ERROR: {message}")).code(Code::InvalidAnswer),
            Refusal::Locked => Self::refused(message).code(Code::RunLocked).hint(WAIT),
            Refusal::Waiting(_) => Self::refused(message).code(Code::RunWaiting).hint("call `lock` with action `wait`"),
            Refusal::NotChecked { .. } => Self::refused(message).code(Code::NotChecked).hint(
                "the task stays open; remove the cause and run its line again, or tell the user that the work is not checked",
            ),
            Refusal::Pin { .. } => Self::refused(message).code(Code::WrongPin).hint(WAIT),
            Refusal::Denied(_) => Self::refused(message),
            Refusal::Failed { .. } => Self::refused(message).code(Code::StepFailed).hint(
                "the step was not taken; if no other answer avoids this, tell the user the cause: the workflow may need a fix",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::error::Error as _;
    use std::io;

    use super::*;

    #[test]
    fn the_source_is_kept() {
        let error = Error::io("read", Path::new("file"))(io::ErrorKind::PermissionDenied.into());
        let source = error.source().and_then(|source| source.downcast_ref::<io::Error>());
        assert_eq!(source.map(io::Error::kind), Some(io::ErrorKind::PermissionDenied));
    }

    #[test]
    fn a_bug_in_an_effect_is_still_a_bug_after_the_engine() {
        let refusal = Refusal::Unavailable(Error::bug("broken").into());
        assert_eq!(Error::from(refusal).kind, ErrorKind::Internal);
    }
}
