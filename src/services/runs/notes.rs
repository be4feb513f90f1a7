//! Notes, outside any step.

use std::collections::BTreeSet;

use super::Runs;
use crate::adapters::store::{Leased, NoteChange};
use crate::model::engine::Note;
use crate::model::error::Result;
use crate::model::run::Run;

impl Runs {
    /// The newest version up to this one that the run sees.
    pub async fn note_as_of(&self, run: &Run, key: &str, version: u32) -> Result<Option<Note>> {
        for owner in run.reads_notes_of() {
            if let Some(note) = self.store.note_versions(&owner, key, version, 1).await?.pop() {
                return Ok(Some(note));
            }
        }
        Ok(None)
    }

    /// `next` makes the new version from the newest, which may be a deletion. It is called again if someone else was first.
    pub async fn save_note(&self, owner: &str, key: &str, next: impl Fn(Option<Note>) -> Result<Note>) -> Result<Note> {
        loop {
            let note = next(self.store.note(owner, key).await?)?;
            let change = NoteChange { reads: &BTreeSet::new(), writes: std::slice::from_ref(&note) };
            if self.store.change_notes(owner, &change).await? {
                return Ok(note);
            }
            self.store.wait_for_others(&Leased::Notes(owner.to_owned()), &[]).await?;
        }
    }
}
