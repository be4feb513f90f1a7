//! The one error of the services: what went wrong, and what to do next. Doors turn it into a status or an exit code.

use serde::{Deserialize, Serialize};

use crate::adapters::{git, store};
use crate::model::check::Diagnostic;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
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
    /// It may work later.
    Unavailable,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, diagnostics: Vec::new() }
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

    /// For `map_err` on a file operation: `Error::io("read", &path)`.
    pub fn io(verb: &str, path: &std::path::Path) -> impl FnOnce(std::io::Error) -> Self {
        move |error| Self::unavailable(format!("could not {verb} `{}`: {error}", path.display()))
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn with(self, diagnostics: Vec<Diagnostic>) -> Self {
        Self { diagnostics, ..self }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)?;
        if let Some(hint) = &self.hint {
            write!(f, "\nhint: {hint}")?;
        }
        if !self.diagnostics.is_empty() {
            write!(f, "\n\n{}", crate::model::check::format::text(&self.diagnostics, None, false).trim_end())?;
        }
        Ok(())
    }
}

impl From<git::Error> for Error {
    fn from(error: git::Error) -> Self {
        let message = error.to_string();
        match error {
            git::Error::NotARepository(_) => {
                Self::not_found(message).hint("pass `--repo DIR`, or make a repository with `flowpin init DIR`")
            }
            git::Error::Reftable => {
                Self::invalid(message).hint("convert it with `git refs migrate --ref-format=files`")
            }
            git::Error::Missing(_) => Self::unavailable(message).hint("fetch it again from a clone that has it"),
            git::Error::TooManyFiles => Self::refused(message).hint("move other files out of flowpin's folders"),
            git::Error::Moved(_) | git::Error::Failed { .. } => Self::unavailable(message),
        }
    }
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        let hint = match error {
            store::Error::Newer(_) => "upgrade flowpin",
            store::Error::Busy | store::Error::Failed(_) => "repeat the same call once the store is well again",
        };
        Self::unavailable(error.to_string()).hint(hint)
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::unavailable(format!("the work was cut short: {error}"))
    }
}
