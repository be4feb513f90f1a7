//! Finding and dropping the versions of notes that are no longer the newest.

use std::collections::HashSet;

use super::database::sql;
use super::{Result, Store, audit};
use crate::model::audit::Audited;
use crate::model::engine::{Note, Trail};

/// Rows that are read or deleted at once. Few, so that steps get through in between.
const AT_ONCE: usize = 100;

/// What a prune may drop of one note.
pub struct OutdatedNote {
    pub owner: String,
    pub key: String,
    /// Oldest first.
    pub versions: Vec<u32>,
    /// The newest version, if that is its deletion.
    pub deletion: Option<u32>,
}

impl Store {
    /// The versions that were replaced before this time.
    pub async fn notes_outdated_before(&self, time: i64) -> Result<Vec<OutdatedNote>> {
        let select = "SELECT owner, body FROM notes WHERE (owner, name, version) > (?1, ?2, ?3) \
                      ORDER BY owner, name, version LIMIT ?4";
        let mut found = Vec::<OutdatedNote>::new();
        let mut last = (String::new(), String::new(), 0);
        loop {
            let rows = self.database.scan(sql!(select, &last.0, &last.1, i64::from(last.2), AT_ONCE)).await?;
            if rows.is_empty() {
                found.retain(|note| !note.versions.is_empty() || note.deletion.is_some());
                return Ok(found);
            }
            for row in rows {
                let (owner, note) = (row.text(0)?.to_owned(), row.json::<Note>(1)?);
                let is_old = note.updated_at < time;
                let deletion = (is_old && note.deleted).then_some(note.version);
                match found.last_mut().filter(|it| it.owner == owner && it.key == note.address()) {
                    Some(outdated) => {
                        outdated.versions.extend(is_old.then_some(last.2));
                        outdated.deletion = deletion;
                    }
                    None => found.push(OutdatedNote {
                        owner: owner.clone(),
                        key: note.address(),
                        versions: Vec::new(),
                        deletion,
                    }),
                }
                last = (owner, note.address(), note.version);
            }
        }
    }

    /// Each key and version that a stored run has read, whoever owns the note.
    pub async fn note_versions_read(&self) -> Result<HashSet<(String, u32)>> {
        let (mut read, mut first) = (HashSet::new(), String::new());
        loop {
            let ids = self
                .database
                .scan(sql!("SELECT id FROM runs WHERE id > ?1 ORDER BY id LIMIT ?2", &first, AT_ONCE))
                .await?;
            let Some(last) = ids.last().map(|row| row.text(0)).transpose()? else { return Ok(read) };
            let mut after = (first, i64::MAX);
            loop {
                let select = "SELECT run, seq, body FROM events WHERE (run, seq) > (?1, ?2) AND run <= ?3 \
                              AND body LIKE '%\"notesRead\"%' ORDER BY run, seq LIMIT ?4";
                let events = self.database.scan(sql!(select, &after.0, after.1, last, AT_ONCE)).await?;
                let Some(newest) = events.last() else { break };
                after = (newest.text(0)?.to_owned(), newest.int(1)?);
                for event in &events {
                    read.extend(event.json::<Trail>(2)?.notes_read);
                }
            }
            first = last.to_owned();
        }
    }

    /// In this order, so that a deletion goes after all that it hides. The record is stored with the first that go.
    pub async fn drop_note_versions(
        &self,
        owner: &str,
        key: &str,
        versions: &[u32],
        record: &mut Option<Audited>,
    ) -> Result<()> {
        for batch in versions.chunks(AT_ONCE) {
            let mut delete = sql!("", owner, key);
            let listed = delete.bind_all(batch.iter().copied().map(i64::from));
            let rows = format!("FROM notes WHERE owner = ?1 AND name = ?2 AND version IN ({listed})");
            let mut subtract = delete.clone();
            let freed = format!("SELECT CAST(COALESCE(SUM(octet_length(body)), 0) AS BIGINT) {rows}");
            subtract.sql = format!("UPDATE note_totals SET bytes = bytes - ({freed}) WHERE owner = ?1").into();
            delete.sql = format!("DELETE {rows}").into();
            // With the total locked first, the second of two prunes counts only what the first has left.
            let lock = sql!("UPDATE note_totals SET bytes = bytes WHERE owner = ?1", owner);
            self.make_room_for_deleting().await?;
            let record = record.take().map(|record| audit::insert(&record)).transpose()?;
            self.database.transact([lock, subtract, delete].into_iter().chain(record).collect()).await?;
        }
        Ok(())
    }
}
