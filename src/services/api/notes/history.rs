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
        let numbers = app.store.note_version_numbers(&caller.principal.name, &key).await?;
        if numbers.is_empty() {
            return Err(no_such_note(&key));
        }
        let newest = numbers.get(offset).copied().unwrap_or(0);
        Ok(Page {
            items: app.store.note_versions(&caller.principal.name, &key, newest, limit).await?,
            total: numbers.len(),
        })
    }
}
