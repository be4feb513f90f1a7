//! The caller's notes that match, by key.

use crate::model::engine::{Note, NoteFilter};
use crate::services::api::Page;
use crate::services::api::prelude::*;

pub struct ListNotes {
    pub filter: NoteFilter,
    pub limit: usize,
    pub offset: usize,
}

impl Operation for ListNotes {
    type Output = Page<Note>;
    const ACTION: &'static str = "listing notes";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Page<Note>> {
        let keys = app.store.note_keys(&caller.principal.name, &self.filter).await?;
        let mut items = Vec::new();
        for key in keys.iter().skip(self.offset).take(self.limit) {
            items.extend(app.store.note(&caller.principal.name, key).await?);
        }
        Ok(Page { items, total: keys.len() })
    }
}
