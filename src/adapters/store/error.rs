//! What can go wrong in the store, and what to do about it.

use std::sync::Arc;

use crate::model::{error, words};

/// Shared, since one failed commit fails every transaction of its group.
type Cause = Arc<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the run store failed: {}", words::causes(&**.0))]
    Failed(#[source] Cause),
    #[error("the run store failed: {}", words::causes(&**.0))]
    Full(#[source] Cause),
    /// The database is sound, and one value in it isn't.
    #[error("the run store holds something that flowpin can't read: {}", words::causes(&**.0))]
    Damaged(#[source] Cause),
    #[error("the run store is corrupt: {}", words::causes(&**.0))]
    Corrupt(#[source] Cause),
    #[error("the run store is gone: {0}")]
    Gone(String),
    #[error("the run store didn't answer within {0} seconds")]
    TimedOut(u64),
    #[error("the run store has more waiting work than it takes")]
    Busy,
    #[error("the run store's writer has stopped")]
    WriterStopped,
    #[error("the run store has schema version {0}, which only a newer flowpin reads")]
    Newer(usize),
    #[error("the target database is already in use")]
    NotEmpty,
    /// This never holds the URL itself, which may have a password in it.
    #[error("the PostgreSQL URL can't be used: {0}")]
    Url(String),
    #[error("the PostgreSQL server's certificate can't be verified: {lack}")]
    Certificate { lack: &'static str, hint: &'static str },
    #[error("this database holds a `store copy` that was cut short")]
    HalfCopied,
    #[error("could not write the backup: {}", words::causes(&**.0))]
    Backup(#[source] Cause),
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn failed(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Failed(Arc::new(error))
}

pub fn damaged(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Error {
    Error::Damaged(error.into().into())
}

impl From<Error> for error::Error {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        let lasting = |message| Self::new(error::ErrorKind::Internal, message);
        let worded = match error {
            Error::Failed(_) | Error::Busy | Error::TimedOut(_) => {
                Self::unavailable(message).hint("repeat the same call once the store is well again")
            }
            Error::Full(_) => Self::unavailable(message)
                .hint("repeat the same call once its disk has room; `flowpin runs prune` makes some"),
            Error::Damaged(_) => lasting(message).hint("restore a backup"),
            Error::Corrupt(_) | Error::Gone(_) => {
                lasting(message).hint("stop flowpin, restore a backup of the store, and start it again")
            }
            Error::WriterStopped => lasting(message).hint("restart flowpin"),
            Error::Newer(_) => Self::unavailable(message).hint("upgrade flowpin"),
            Error::NotEmpty => Self::invalid(message).hint("copy into an empty one"),
            Error::Url(_) => Self::invalid(message).hint("correct `--database` or FLOWPIN_DATABASE"),
            Error::Certificate { hint, .. } => Self::invalid(message).hint(hint),
            Error::HalfCopied => Self::invalid(message).hint("run `flowpin store copy` again, which starts anew"),
            Error::Backup(_) => Self::unavailable(message).hint("name a new file, in a folder that has room for it"),
        };
        worded.caused_by(error)
    }
}
