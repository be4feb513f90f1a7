//! Deletes one of the caller's notes. Its earlier versions stay in its history.

use super::GetNote;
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
        loop {
            let last = GetNote { key: self.key.clone(), version: None }.perform(app, caller).await?;
            let version = last.version.saturating_add(1);
            let deletion = Note { value: String::new(), version, updated_at: system::now(), deleted: true, ..last };
            if app.runs.put_note(&caller.name, &deletion).await? {
                return Ok(());
            }
        }
    }
}
