//! What the engine asks of its caller. The daemon answers from the real world; `run`, `test` and `replay` don't.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::lock::{Lock, LockRequest};
use super::notes::{Note, NoteFilter};
use crate::model::limits;
use crate::model::workflow::Catalog;
use crate::model::workflow::model::Markup;
use crate::model::workflow::template::Piece;
use crate::model::workflow::work::Meter;

/// The caller can't do its part just now. No workflow can route around that: the step doesn't happen.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Unavailable(pub Box<dyn std::error::Error + Send + Sync>);

pub trait Effects: Send {
    /// The newest version of the note at an [address](Note::address), even if that is its deletion.
    fn note(&mut self, address: &str) -> impl Future<Output = Result<Option<Note>, Unavailable>> + Send;

    /// The newest up to a version.
    fn note_as_of(
        &mut self,
        address: &str,
        version: u32,
    ) -> impl Future<Output = Result<Option<Note>, Unavailable>> + Send;

    fn notes(&mut self, filter: &NoteFilter) -> impl Future<Output = Result<Vec<Note>, Unavailable>> + Send;

    /// How much of their limit the notes take that the run saves to: a workflow's, or else its owner's.
    fn note_bytes(&mut self, workflow: Option<&str>) -> impl Future<Output = Result<usize, Unavailable>> + Send;

    fn notify(&mut self, notification: &Notification) -> impl Future<Output = Result<Delivery, Unavailable>> + Send;

    /// Makes a lock, and tells a person about it.
    fn lock(&mut self, request: LockRequest) -> impl Future<Output = Result<(Lock, Delivery), Unavailable>> + Send;

    /// A URL at which the files of the current node can be downloaded, where there is a server.
    fn files_url(&mut self) -> impl Future<Output = Result<Option<String>, Unavailable>> + Send;

    /// A line for a shell that unpacks a skill of the run, and prints where, if the run is kept anywhere.
    fn skill_command(&mut self, _: &str) -> impl Future<Output = Result<Option<String>, Unavailable>> + Send {
        async { Ok(None) }
    }

    /// That of a skill in the run's commit.
    fn skill_version(
        &mut self,
        catalog: &Catalog,
        name: &str,
    ) -> impl Future<Output = Result<String, Unavailable>> + Send {
        async { Ok(catalog.skill(name).map(|skill| skill.declared.to_string()).unwrap_or_default()) }
    }

    /// An unguessable text.
    fn secret(&mut self) -> Result<String, Unavailable>;

    /// What the ids of a new delegation's children start with.
    fn delegation_id(&mut self) -> String;

    /// Where `flowpin exec` finds the run, with the secret of its open command.
    fn exec_url(&self, secret: &str) -> String;

    /// For the work of one step.
    fn meter(&self) -> Meter {
        Meter::new(limits::STEP_WORK)
    }

    /// Whether anyone can ask a forge for a status.
    fn has_forge(&self) -> bool;
}

#[derive(Clone, Debug, PartialEq)]
pub struct Notification {
    pub pieces: Vec<Piece>,
    pub markup: Markup,
    pub silent: bool,
    /// Set where it is for Telegram alone.
    pub telegram: Option<ForTelegram>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForTelegram {
    pub chat: Option<String>,
    pub reply_markup: Option<Value>,
    pub timeout: Option<Duration>,
}

impl Notification {
    pub fn plain(text: String) -> Self {
        Self { pieces: vec![Piece { text, authored: false }], markup: Markup::Plain, silent: false, telegram: None }
    }

    pub fn text(&self) -> String {
        self.pieces.iter().map(|piece| piece.text.as_str()).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", content = "cause", rename_all = "snake_case")]
pub enum Delivery {
    Delivered,
    Partial(String),
    NoConfiguredChannels,
    AllFailed(String),
    /// Put into the step's text instead of being sent, as in a preview.
    Shown,
}

impl Delivery {
    /// The value of `userNotificationStatus`.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Delivered | Self::Shown => "delivered",
            Self::Partial(_) => "partial",
            Self::NoConfiguredChannels => "no_configured_channels",
            Self::AllFailed(_) => "all_failed",
        }
    }

    pub fn reached_someone(&self) -> bool {
        matches!(self, Self::Delivered | Self::Partial(_))
    }
}
