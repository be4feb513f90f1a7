//! Notes. Every version is a row, and a deletion is a version too. A row's `name` is the note's address.

use super::database::{Statement, json, sql};
use super::error::{damaged, failed};
use super::{Leased, Result, Store};
use crate::model::engine::{Note, NoteFilter, NoteRead};
use crate::model::limits;

/// What one transaction does with an owner's notes. It is held back if any of what it has read has changed, and if it
/// writes while the notes are leased, or past their limit.
pub struct NoteChange<'a> {
    pub owner: String,
    pub reads: Vec<&'a NoteRead>,
    pub writes: Vec<&'a Note>,
}

impl NoteChange<'_> {
    /// The lease comes first, so that on PostgreSQL too the guards after it see every earlier writer.
    pub(super) fn statements(&self) -> Result<Vec<Statement>> {
        let (owner, mut statements) = (&self.owner, Vec::new());
        if !self.writes.is_empty() {
            statements.extend(Leased::Notes(owner.to_owned()).for_one_transaction());
        }
        for read in &self.reads {
            statements.push(still_holds(owner, read)?);
        }
        for note in &self.writes {
            let insert = "INSERT INTO notes (owner, name, version, deleted, tags, body) \
                          VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO NOTHING";
            let version = i64::from(note.version);
            statements.push(sql!(
                insert,
                owner,
                &note.address(),
                version,
                note.deleted,
                json(&note.tags)?,
                json(note)?
            ));
        }
        if !self.writes.is_empty() {
            let bytes: usize = self.writes.iter().map(|note| note.bytes()).sum();
            let most = if self.writes.iter().all(|note| note.deleted) { usize::MAX } else { limits::NOTES_BYTES };
            let upsert = "INSERT INTO note_totals (owner, bytes) VALUES (?1, ?2) ON CONFLICT (owner) \
                          DO UPDATE SET bytes = note_totals.bytes + ?2 WHERE note_totals.bytes + ?2 <= ?3";
            statements.push(sql!(upsert, owner, bytes, most));
        }
        Ok(statements.into_iter().map(Statement::guard).collect())
    }
}

/// Finds a row if the same read would see the same now.
fn still_holds(owner: &str, read: &NoteRead) -> Result<Statement> {
    match read {
        NoteRead::Key { address, version } => {
            let select =
                "SELECT 1 WHERE (SELECT COALESCE(MAX(version), 0) FROM notes WHERE owner = ?1 AND name = ?2) = ?3";
            Ok(sql!(select, owner, address, i64::from(*version)))
        }
        NoteRead::Search { filter, matching_versions } => {
            let mut statement = select_matching("COUNT(*)", owner, filter)?;
            let seen = statement.bind(*matching_versions);
            statement.sql = format!("SELECT 1 WHERE ({}) = {seen}", statement.sql).into();
            Ok(statement)
        }
    }
}

/// Selects from the versions that match a filter, and perhaps from a few more whose tags only look like its tag.
fn select_matching(columns: &str, owner: &str, filter: &NoteFilter) -> Result<Statement> {
    let mut statement = sql!("", owner);
    let mut select = format!("SELECT {columns} FROM notes AS this WHERE owner = ?1");
    let tag = filter.tag.as_ref().map(serde_json::to_string).transpose().map_err(failed)?;
    let parts = filter.key_parts.iter().map(|part| ("name", part)).chain(tag.iter().map(|tag| ("tags", tag)));
    for (column, part) in parts.filter(|(_, part)| !part.is_empty()) {
        // The two databases share no function for "contains", but a text contains what `replace` takes out of it.
        select += &format!(" AND replace({column}, {}, '') <> {column}", statement.bind(part));
    }
    statement.sql = select.into();
    Ok(statement)
}

impl Store {
    /// Gives `false` where the change was held back.
    pub async fn change_notes(&self, change: &NoteChange<'_>) -> Result<bool> {
        self.database.transact(change.statements()?).await
    }

    /// The versions of a note up to `newest`, newest first.
    pub async fn note_versions(&self, owner: &str, key: &str, newest: u32, limit: usize) -> Result<Vec<Note>> {
        let select =
            "SELECT body FROM notes WHERE owner = ?1 AND name = ?2 AND version <= ?3 ORDER BY version DESC LIMIT ?4";
        let rows = self.database.lookup(sql!(select, owner, key, i64::from(newest), limit)).await?;
        rows.iter().map(|row| row.json(0)).collect()
    }

    /// The numbers of the versions that a note has, newest first. A prune leaves gaps.
    pub async fn note_version_numbers(&self, owner: &str, key: &str) -> Result<Vec<u32>> {
        let select = sql!("SELECT version FROM notes WHERE owner = ?1 AND name = ?2 ORDER BY version DESC", owner, key);
        self.database.scan(select).await?.iter().map(|row| row.int(0)?.try_into().map_err(damaged)).collect()
    }

    /// What all versions of an owner's notes take.
    pub async fn note_bytes(&self, owner: &str) -> Result<usize> {
        let rows = self.database.lookup(sql!("SELECT bytes FROM note_totals WHERE owner = ?1", owner)).await?;
        rows.iter().map(|row| row.count(0)).sum()
    }

    /// The newest version, even if that is the note's deletion.
    pub async fn note(&self, owner: &str, key: &str) -> Result<Option<Note>> {
        Ok(self.note_versions(owner, key, u32::MAX, 1).await?.pop())
    }

    /// The number for a [`NoteRead::Search`], which has to be taken before the search.
    pub async fn matching_note_versions(&self, owner: &str, filter: &NoteFilter) -> Result<i64> {
        self.database.scan(select_matching("COUNT(*)", owner, filter)?).await?.iter().map(|row| row.int(0)).sum()
    }

    /// The addresses of the notes that exist and match, in order.
    pub async fn note_keys(&self, owner: &str, filter: &NoteFilter) -> Result<Vec<String>> {
        let mut select = select_matching("name, tags", owner, filter)?;
        let is_newest = "version = (SELECT MAX(version) FROM notes WHERE owner = ?1 AND name = this.name)";
        select.sql = format!("{} AND deleted = 0 AND {is_newest} ORDER BY name", select.sql).into();
        let rows = self.database.scan(select).await?;
        let mut keys = Vec::new();
        for row in rows {
            if filter.matches(row.text(0)?, &row.json::<Vec<String>>(1)?) {
                keys.push(row.text(0)?.to_owned());
            }
        }
        Ok(keys)
    }
}
