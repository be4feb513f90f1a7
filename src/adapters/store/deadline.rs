//! How long a call to the database may take. Each limit leaves the one before it time to act.

use std::time::Duration;

use tokio::time::Instant;

use super::error::{Error, Result};

/// PostgreSQL ends a transaction whose client is silent for this long, which frees the rows of a frozen replica.
pub const SILENCE: Duration = Duration::from_secs(5);
/// The database itself gives up on a statement after this long, and can say why.
pub const STATEMENT: Duration = Duration::from_secs(10);
/// The caller gives up on a database that says nothing at all.
const CALL: Duration = Duration::from_secs(12);

#[derive(Clone, Copy)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn start() -> Self {
        Self(Instant::now() + CALL)
    }

    pub async fn bound<T>(self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::time::timeout_at(self.0, work).await.unwrap_or(Err(Error::TimedOut(CALL.as_secs())))
    }
}
