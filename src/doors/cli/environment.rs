//! What this process was started with, and what stops it.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tokio::signal::unix::{SignalKind, signal};

use crate::adapters::delivery::{Channels, Telegram};
use crate::model::error::{Error, Result};

/// A variable of the environment, where an empty one counts as unset.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// This binary.
pub fn program() -> Result<PathBuf> {
    std::env::current_exe().map_err(Error::io("find", "flowpin".as_ref()))
}

/// Resolves on SIGTERM or SIGINT. The handlers are in place once this function returns.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let listen =
        |kind| signal(kind).map_err(|error| Error::unavailable(format!("could not listen for signals: {error}")));
    let mut terminate = listen(SignalKind::terminate())?;
    let mut interrupt = listen(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Reads an argument as one of the core's enums, by its name.
pub fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.map(name))
        .try_map(move |given| all.into_iter().find(|it| name(*it) == given).ok_or("unknown value"))
}

/// Where hooks and workers keep what has to outlive them.
pub fn state_folder() -> PathBuf {
    let in_home = || Some(std::env::home_dir()?.join(".local/state"));
    let named = variable("XDG_STATE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    named.or_else(in_home).unwrap_or_else(std::env::temp_dir)
}

pub fn channels() -> Channels {
    let telegram = variable("FLOWPIN_TELEGRAM_TOKEN").map(|token| Telegram {
        api: variable("FLOWPIN_TELEGRAM_URL").unwrap_or_else(|| "https://api.telegram.org".to_owned()),
        token: token.trim().to_owned(),
        chat: variable("FLOWPIN_TELEGRAM_CHAT"),
    });
    Channels::new(telegram, variable("FLOWPIN_NOTIFY_URL"))
}
