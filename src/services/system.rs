//! The clock, randomness and threads, for the services.

use crate::services::error::{Error, Result};

/// Milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub fn after(duration: std::time::Duration) -> i64 {
    now().saturating_add(duration.as_millis().try_into().unwrap_or(i64::MAX))
}

/// A time as RFC 3339, to the second.
pub fn timestamp(milliseconds: i64) -> String {
    jiff::Timestamp::from_second(milliseconds / 1000).map(|time| time.to_string()).unwrap_or_default()
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::unavailable(format!("the system gave no randomness: {error}")))?;
    Ok(bytes)
}

/// Unguessable, and safe in a URL, a header or a shell.
pub fn secret() -> Result<String> {
    random::<24>().map(hex::encode)
}

/// Runs work that blocks, such as git or a long check, away from the threads that serve steps.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}
