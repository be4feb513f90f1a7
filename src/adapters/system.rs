//! The clock, randomness, and the ids that are made of both.

use std::time::Duration;

use crate::model::error::{Error, Result};
use crate::model::ids::RunId;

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

/// Lists rely on ids that sort by time, and some workflows test an id against the pattern of a version 4 UUID. So this is
/// a version 7 UUID with a 4 as its version.
pub fn run_id() -> RunId {
    let by_time = uuid::Builder::from_bytes(uuid::Uuid::now_v7().into_bytes());
    by_time.with_version(uuid::Version::Random).into_uuid().to_string().into()
}
