//! Who may report the result of a run's open command: whoever has the secret in its URL.

use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;

use super::Run;
use crate::model::engine::Awaited;
use crate::model::error::{Code, Error, Result};
use crate::model::evidence::Concluded;

/// The report that a run took last, so that the same one sent again happens once. This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastReport {
    pub secret: String,
    /// The sender's own name for it.
    pub id: String,
    pub concluded: Concluded,
}

fn is_same(known: &str, given: &str) -> bool {
    known.as_bytes().ct_eq(given.as_bytes()).into()
}

/// It is the same for a run that doesn't exist, since whoever asks has shown no right to know.
pub fn url_is_void() -> Error {
    Error::not_found("this URL is not that of the run's open task")
        .code(Code::StaleAttempt)
        .hint("`session` with action `current_step` says how the run stands, and gives any open task with its own line")
}

impl Run {
    /// That of the open command, if there is one.
    pub fn command_secret(&self) -> Option<&str> {
        match &self.state.wait.as_ref().filter(|wait| !wait.is_over())?.awaited {
            Awaited::Command { secret } => Some(secret),
            _ => None,
        }
    }

    pub fn ensure_awaits_command(&self, given: &str) -> Result<()> {
        if self.command_secret().is_some_and(|secret| is_same(secret, given)) { Ok(()) } else { Err(url_is_void()) }
    }

    /// What a report came to, if the run has taken it already.
    pub fn conclusion_of(&self, secret: &str, id: &str) -> Option<&Concluded> {
        self.last_report.as_ref().filter(|last| is_same(&last.secret, secret) && last.id == id).map(|it| &it.concluded)
    }

    /// Voids the URLs that its agent has been given.
    pub(super) fn replace_secret(&mut self, new: String) {
        self.last_report = None;
        if let Some(Awaited::Command { secret }) = self.state.wait.as_mut().map(|wait| &mut wait.awaited) {
            *secret = new;
        }
    }
}
