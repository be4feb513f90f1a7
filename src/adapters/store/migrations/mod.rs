//! The schema, as the numbered steps that make it. A released step never changes: add another.
//!
//! Each step is applied in one transaction, together with its number, while other processes wait.

mod step_0009_waits;

use super::database::{Row, Statement, sql};
use super::error::{Error, Result, damaged};

enum Step {
    /// Written once for both databases, with PostgreSQL's `BYTEA` for bytes.
    Sql(&'static str),
    Waits,
}

/// A step's number is its position, from 1.
const STEPS: &[Step] = &[
    Step::Sql(include_str!("0001_tables.sql")),
    Step::Sql(include_str!("0002_run_lists.sql")),
    Step::Sql(include_str!("0003_note_claims.sql")),
    Step::Sql(include_str!("0004_audit.sql")),
    Step::Sql(include_str!("0005_told.sql")),
    Step::Sql(include_str!("0006_figures.sql")),
    Step::Sql(include_str!("0007_totals.sql")),
    Step::Sql(include_str!("0008_leases.sql")),
    Step::Waits,
    Step::Sql(include_str!("0010_standings.sql")),
    Step::Sql(include_str!("0011_declines.sql")),
    Step::Sql(include_str!("0012_abandoned.sql")),
    Step::Sql(include_str!("0013_shares.sql")),
    Step::Sql(include_str!("0014_children.sql")),
    Step::Sql(include_str!("0015_trials.sql")),
    Step::Sql(include_str!("0016_people.sql")),
];

pub const READ_VERSION: &str = "SELECT body FROM meta WHERE name = 'schema'";

/// A connection that migrates.
pub trait Migrator {
    /// Begins a transaction, once no other process is migrating.
    async fn take_turn(&mut self) -> Result<()>;

    /// Runs statements that have no parameters, in the database's own dialect.
    async fn script(&mut self, sql: &str) -> Result<()>;

    async fn rows(&mut self, statement: Statement) -> Result<Vec<Row>>;
}

/// How many steps a store with this recorded version has had.
fn steps_taken(version: Option<&str>) -> Result<usize> {
    match version.map_or(Ok(0), str::parse).map_err(damaged)? {
        taken if taken > STEPS.len() => Err(Error::Newer(taken)),
        taken => Ok(taken),
    }
}

pub fn is_current(version: Option<&str>) -> Result<bool> {
    Ok(steps_taken(version)? == STEPS.len())
}

/// After an error, the connection has to be closed, which undoes the step that failed.
pub async fn migrate(database: &mut impl Migrator) -> Result<()> {
    loop {
        database.take_turn().await?;
        database.script("CREATE TABLE IF NOT EXISTS meta (name TEXT PRIMARY KEY, body TEXT NOT NULL)").await?;
        let version = database.rows(sql!(READ_VERSION)).await?;
        let taken = steps_taken(version.first().map(|row| row.text(0)).transpose()?)?;
        match STEPS.get(taken) {
            None => return database.script("ROLLBACK").await,
            Some(Step::Sql(script)) => database.script(script).await?,
            Some(Step::Waits) => step_0009_waits::apply(database).await?,
        }
        let record = "INSERT INTO meta (name, body) VALUES ('schema', ?1) ON CONFLICT (name) DO UPDATE SET body = ?1";
        database.rows(sql!(record, &(taken + 1).to_string())).await?;
        database.script("COMMIT").await?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_a_step_under_its_number() {
        let folder = std::path::Path::new(file!()).parent().unwrap();
        let files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
        assert_eq!(files.len(), STEPS.len() + 1, "each step has a file, beside this one");
        for (number, step) in (1..).zip(STEPS) {
            let is_its = |path: &&std::path::PathBuf| path.to_str().unwrap().contains(&format!("{number:04}_"));
            let text = std::fs::read_to_string(files.iter().find(is_its).unwrap()).unwrap();
            assert!(!matches!(step, Step::Sql(script) if *script != text), "step {number}");
        }
    }
}
