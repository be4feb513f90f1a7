//! Notes, outside any step.

use super::Runs;
use crate::adapters::store::{Leased, NoteChange, OutdatedNote};
use crate::model::engine::Note;
use crate::model::error::{Code, Error, Result};
use crate::model::run::Run;

impl Runs {
    /// The newest version up to this one that the run sees.
    pub async fn note_as_of(&self, run: &Run, address: &str, version: u32) -> Result<Option<Note>> {
        for owner in run.reads_notes_of(Note::workflow_in(address)) {
            if let Some(note) = self.store.note_versions(&owner, address, version, 1).await?.pop() {
                return Ok(Some(note));
            }
        }
        Ok(None)
    }

    /// The versions that were replaced before this time, and the notes that were deleted before it. Those that a stored
    /// run has read stay, for its replays, rewinds and approvals.
    pub async fn prunable_notes(&self, before: i64) -> Result<Vec<OutdatedNote>> {
        let mut outdated = self.store.notes_outdated_before(before).await?;
        if outdated.is_empty() {
            return Ok(outdated);
        }
        let read = self.store.note_versions_read().await?;
        for OutdatedNote { key, versions, deletion, .. } in &mut outdated {
            let is_unread = |version: &u32| !read.contains(&(key.clone(), *version));
            // Without its deletion, a version that stays would be the note again.
            let deletion = deletion.take().filter(|it| is_unread(it) && versions.iter().all(is_unread));
            versions.retain(is_unread);
            versions.extend(deletion);
        }
        Ok(outdated)
    }

    /// `next` makes the new version from the newest, which may be a deletion. It is called again if someone else was first.
    pub async fn save_note(&self, owner: &str, key: &str, next: impl Fn(Option<Note>) -> Result<Note>) -> Result<Note> {
        loop {
            let note = next(self.store.note(owner, key).await?)?;
            note.ensure_fits(self.store.note_bytes(owner).await?)
                .map_err(|why| Error::refused(why).code(Code::OverLimit))?;
            let change = NoteChange { owner: owner.to_owned(), reads: Vec::new(), writes: vec![&note] };
            if self.store.change_notes(&change).await? {
                return Ok(note);
            }
            self.store.wait_for_others(&Leased::Notes(owner.to_owned()), &[]).await?;
        }
    }
}
