//! One of the caller's notes.

use crate::model::engine::Note;
use crate::services::api::prelude::*;

pub struct GetNote {
    pub key: String,
    /// By default the newest.
    pub version: Option<u32>,
}

impl Operation for GetNote {
    type Output = Note;
    const ACTION: &'static str = "reading a note";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Read;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Note> {
        let Self { key, version } = self;
        let note = app.store.note_versions(&caller.principal.name, &key, version.unwrap_or(u32::MAX), 1).await?.pop();
        note.filter(|note| !note.deleted && version.is_none_or(|version| version == note.version))
            .ok_or_else(|| no_such_note(&key))
    }
}

pub(super) fn no_such_note(key: &str) -> Error {
    Error::not_found(format!("there is no such note or version: `{}`", words::clip(key, 120)))
        .code(Code::NoteNotFound)
        .next(Next::ListNotes)
}
