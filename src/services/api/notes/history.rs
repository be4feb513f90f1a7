//! The versions of one of the caller's notes, newest first.

use super::get::no_such_note;
use crate::model::engine::Note;
use crate::services::api::Page;
use crate::services::api::prelude::*;

pub struct GetNoteHistory {
    pub key: String,
    pub limit: usize,
    pub offset: usize,
}

impl Operation for GetNoteHistory {
    type Output = Page<Note>;
    const ACTION: &'static str = "reading a note";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Page<Note>> {
        let Self { key, limit, offset } = self;
        // Versions count from 1 without gaps.
        let total = app.store.note(&caller.name, &key).await?.ok_or_else(|| no_such_note(&key))?.version;
        let newest = total.saturating_sub(offset.try_into().unwrap_or(u32::MAX));
        Ok(Page { items: app.store.note_versions(&caller.name, &key, newest, limit).await?, total: total as usize })
    }
}
