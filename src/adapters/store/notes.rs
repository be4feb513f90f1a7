//! Notes. Every version is a row, and a deletion is a version too.

use super::database::{Statement, json, sql};
use super::{Result, Store};
use crate::model::engine::{Note, NoteFilter};

/// Guarded, so that of two writers of one version the second starts over.
pub(super) fn insert(owner: &str, note: &Note) -> Result<Statement> {
    let insert = "INSERT INTO notes (owner, name, version, deleted, tags, body) VALUES (?1, ?2, ?3, ?4, ?5, ?6) \
                  ON CONFLICT DO NOTHING";
    Ok(sql!(insert, owner, &note.key, i64::from(note.version), note.deleted, json(&note.tags)?, json(note)?).guard())
}

impl Store {
    pub async fn put_note(&self, owner: &str, note: &Note) -> Result<bool> {
        self.database.transact(vec![insert(owner, note)?]).await
    }

    /// The versions of a note up to `newest`, newest first.
    pub async fn note_versions(&self, owner: &str, key: &str, newest: u32, limit: usize) -> Result<Vec<Note>> {
        let select =
            "SELECT body FROM notes WHERE owner = ?1 AND name = ?2 AND version <= ?3 ORDER BY version DESC LIMIT ?4";
        let rows = self.database.lookup(sql!(select, owner, key, i64::from(newest), limit)).await?;
        rows.iter().map(|row| row.json(0)).collect()
    }

    /// The newest version, even if that is the note's deletion.
    pub async fn note(&self, owner: &str, key: &str) -> Result<Option<Note>> {
        Ok(self.note_versions(owner, key, u32::MAX, 1).await?.pop())
    }

    /// The keys of the notes that exist and match, in order.
    pub async fn note_keys(&self, owner: &str, filter: &NoteFilter) -> Result<Vec<String>> {
        // The two databases share no function for "contains", but a name contains what `replace` takes out of it.
        let select = "SELECT name, tags FROM notes AS this WHERE owner = ?1 AND (?2 = '' OR replace(name, ?2, '') <> name) \
                      AND deleted = 0 AND version = (SELECT MAX(version) FROM notes WHERE owner = ?1 AND name = this.name) \
                      ORDER BY name";
        let rows = self.database.scan(sql!(select, owner, filter.key_parts.first().map_or("", String::as_str))).await?;
        let mut keys = Vec::new();
        for row in rows {
            if filter.matches(row.text(0)?, &row.json::<Vec<String>>(1)?) {
                keys.push(row.text(0)?.to_owned());
            }
        }
        Ok(keys)
    }
}
