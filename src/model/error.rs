//! The one error that reaches a door: what went wrong, and what to do next. Doors turn it into a status or an exit code.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::check::{self, Diagnostic};
use super::engine::{Refusal, Unavailable};
use super::words;

pub type Result<T> = std::result::Result<T, Error>;

/// Its JSON is public.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip)]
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

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, diagnostics: Vec::new(), source: None }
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

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn with_diagnostics(self, diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics, ..self }
    }

    pub fn caused_by(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }

    /// The message and the hint, without the diagnostics.
    pub fn one_line(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}; {hint}", self.message),
            None => self.message.clone(),
        }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)?;
        if let Some(hint) = &self.hint {
            write!(f, "\nhint: {hint}")?;
        }
        if !self.diagnostics.is_empty() {
            write!(f, "\n\n{}", check::format::text(&self.diagnostics, None, false).trim_end())?;
        }
        Ok(())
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

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let message = refusal.to_string();
        match refusal {
            Refusal::Unavailable(Unavailable(cause)) => match cause.downcast::<Self>() {
                Ok(error) if error.kind == ErrorKind::Internal => *error,
                Ok(error) => error.hint("nothing was changed; repeat the same call later"),
                Err(_) => Self::unavailable(message),
            },
            Refusal::Invalid { .. } => Self::invalid(format!("VALIDATION ERROR: {message}")),
            Refusal::Locked | Refusal::Pin { .. } => {
                Self::refused(message).hint("tell the user, and wait for them to approve")
            }
            Refusal::Denied(_) => Self::refused(message),
            Refusal::Failed { .. } => Self::refused(message).hint(
                "the step was not taken; if no other answer avoids this, tell the user that the workflow needs a fix",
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
    fn the_source_is_kept_and_stays_out_of_the_json() {
        let error = Error::io("read", Path::new("file"))(io::ErrorKind::PermissionDenied.into());
        let source = error.source().and_then(|source| source.downcast_ref::<io::Error>());
        assert_eq!(source.map(io::Error::kind), Some(io::ErrorKind::PermissionDenied));
        let expected =
            serde_json::json!({"kind": "unavailable", "message": "could not read `file`: permission denied"});
        assert_eq!(serde_json::json!(error), expected);
    }

    #[test]
    fn a_bug_in_an_effect_is_still_a_bug_after_the_engine() {
        let refusal = Refusal::Unavailable(Error::bug("broken").into());
        assert_eq!(Error::from(refusal).kind, ErrorKind::Internal);
    }
}
