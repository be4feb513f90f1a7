//! What can go wrong in the store, and what to do about it.

use std::sync::Arc;

use crate::model::{error, words};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Shared, since one failed commit fails every transaction of its group.
    #[error("the run store failed: {}", words::causes(&**.0))]
    Failed(#[source] Arc<dyn std::error::Error + Send + Sync>),
    #[error("the run store holds something that flowpin can't read: {}", words::causes(&**.0))]
    Damaged(#[source] Box<dyn std::error::Error + Send + Sync>),
    #[error("the run store has more waiting work than it takes")]
    Busy,
    #[error("the run store's writer has stopped")]
    WriterStopped,
    #[error("the run store has schema version {0}, which only a newer flowpin reads")]
    Newer(usize),
    #[error("the target database is already in use")]
    NotEmpty,
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn failed(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Failed(Arc::new(error))
}

impl From<Error> for error::Error {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        let worded = match error {
            Error::Failed(_) | Error::Busy => {
                Self::unavailable(message).hint("repeat the same call once the store is well again")
            }
            Error::Damaged(_) => Self::new(error::ErrorKind::Internal, message).hint("restore a backup"),
            Error::WriterStopped => Self::new(error::ErrorKind::Internal, message).hint("restart flowpin"),
            Error::Newer(_) => Self::unavailable(message).hint("upgrade flowpin"),
            Error::NotEmpty => Self::invalid(message).hint("copy into an empty one"),
        };
        worded.caused_by(error)
    }
}
