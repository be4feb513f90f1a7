//! The clock, and randomness.

use std::time::Duration;

use crate::model::error::{Error, Result};

/// Milliseconds since 1970.
pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub fn after(duration: Duration) -> i64 {
    now().saturating_add(milliseconds(duration))
}

pub fn ago(duration: Duration) -> i64 {
    now().saturating_sub(milliseconds(duration))
}

fn milliseconds(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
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
