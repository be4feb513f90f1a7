//! Deletes one of the caller's notes. Its earlier versions stay in its history until a prune.

use super::get::no_such_note;
use crate::adapters::system;
use crate::model::engine::Note;
use crate::services::api::prelude::*;

pub struct DeleteNote {
    pub key: String,
}

impl Operation for DeleteNote {
    type Output = ();
    const ACTION: &'static str = "deleting a note";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Write;

    async fn perform(self, app: &App, caller: &Caller) -> Result<()> {
        let deletion = |last: Option<Note>| {
            let last = last.filter(|note| !note.deleted).ok_or_else(|| no_such_note(&self.key))?;
            let version = last.version.saturating_add(1);
            Ok(Note { value: String::new(), version, updated_at: system::now(), deleted: true, ..last })
        };
        app.runs.save_note(&caller.principal.name, &self.key, deletion).await.map(drop)
    }
}
