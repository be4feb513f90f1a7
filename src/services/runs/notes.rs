//! An owner's notes, outside any run.

use super::Runs;
use crate::model::engine::{Draft, Note, NoteFilter};
use crate::model::words;
use crate::services::access::Caller;
use crate::services::error::{Error, Result};
use crate::services::system;

fn missing(key: &str) -> Error {
    Error::not_found(format!("there is no such note or version: `{}`", words::clip(key, 120)))
        .hint("action `list` shows the notes")
}

impl Runs {
    /// One page of the matching notes, and how many match.
    pub async fn notes(
        &self,
        caller: &Caller,
        filter: &NoteFilter,
        limit: usize,
        offset: usize,
    ) -> Result<(Vec<Note>, usize)> {
        let (keys, mut notes) = (self.store.note_keys(&caller.name, filter).await?, Vec::new());
        for key in keys.iter().skip(offset).take(limit) {
            notes.extend(self.store.note(&caller.name, key).await?);
        }
        Ok((notes, keys.len()))
    }

    pub async fn note(&self, caller: &Caller, key: &str, version: Option<u32>) -> Result<Note> {
        let note = self.store.note_versions(&caller.name, key, version.unwrap_or(u32::MAX), 1).await?.pop();
        note.filter(|note| !note.deleted && version.is_none_or(|version| version == note.version))
            .ok_or_else(|| missing(key))
    }

    /// One page of a note's versions, newest first, and how many it has.
    pub async fn note_history(
        &self,
        caller: &Caller,
        key: &str,
        limit: usize,
        offset: usize,
    ) -> Result<(Vec<Note>, usize)> {
        let total = self.store.note(&caller.name, key).await?.ok_or_else(|| missing(key))?.version;
        let newest = total.saturating_sub(offset.try_into().unwrap_or(u32::MAX));
        Ok((self.store.note_versions(&caller.name, key, newest, limit).await?, total as usize))
    }

    pub async fn save_note(&self, caller: &Caller, draft: &Draft) -> Result<Note> {
        loop {
            let note = draft.clone().after(self.store.note(&caller.name, &draft.key).await?.as_ref(), system::now());
            if self.store.put_note(&caller.name, &note).await? {
                return Ok(note);
            }
        }
    }

    /// Its earlier versions stay in its history.
    pub async fn delete_note(&self, caller: &Caller, key: &str) -> Result<()> {
        loop {
            let last = self.note(caller, key, None).await?;
            let version = last.version.saturating_add(1);
            let deletion = Note { value: String::new(), version, updated_at: system::now(), deleted: true, ..last };
            if self.store.put_note(&caller.name, &deletion).await? {
                return Ok(());
            }
        }
    }
}
