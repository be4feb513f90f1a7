//! One run, and its events.

use super::database::{NewRow, Row, Statement, json, sql};
use super::delegating::{self, Awaiting};
use super::{Lease, Leased, NoteChange, Result, Store, audit};
use crate::model::audit::Audited;
use crate::model::evidence::children::ChildResult;
use crate::model::ids::{CommitId, RunId, WorkflowId};
use crate::model::run::{Decline, Event, Run, Standing, StateChange};

/// Everything that one event changes, stored whole or not at all.
pub struct Commit<'a> {
    /// As it is after the event.
    pub run: &'a Run,
    /// The run's columns before the event. A new run has none.
    pub before: Option<Columns>,
    pub event: &'a Event,
    pub change: Option<&'a StateChange>,
    /// In the order of their owners.
    pub notes: Vec<NoteChange<'a>>,
    /// For the parent, where the event ends a child.
    pub result: Option<&'a ChildResult>,
    pub start_key: Option<&'a StartKey>,
    /// The committer's own, which this releases.
    pub leases: &'a [Lease],
}

/// What lists and the timer find a run by. Most steps change none of it, and then leave the indexes alone.
#[derive(Clone, PartialEq)]
pub struct Columns {
    owner: String,
    workflow: WorkflowId,
    commit: CommitId,
    standing: Standing,
    due_at: Option<i64>,
    awaiting: Option<Awaiting>,
}

impl From<&Run> for Columns {
    fn from(run: &Run) -> Self {
        let (owner, workflow) = (run.owner.clone(), run.workflow.clone());
        Self {
            owner,
            workflow,
            commit: run.commit,
            standing: run.standing(),
            due_at: run.due_at(),
            awaiting: Awaiting::of(run),
        }
    }
}

/// The `idempotencyKey` that has started a run.
#[derive(Clone)]
pub struct StartKey {
    pub hash: String,
    /// A digest of the arguments that came with it.
    pub request: String,
}

/// Reads the columns `body, reply`.
fn event(row: &Row) -> Result<Event> {
    Ok(Event { reply: row.bytes(1)?.map(|bytes| String::from_utf8_lossy(bytes).into_owned()), ..row.json(0)? })
}

/// Writes a run's row, if the stored one is at the event before and nobody has a lease on it.
fn write_run(run: &Run, before: Option<&Columns>, columns: &Columns) -> Result<Statement> {
    macro_rules! update {
        ($more:literal) => {
            concat!(
                "UPDATE runs SET seq = ?2, updated_at = ?3, body = ?4, uncounted = 1",
                $more,
                " WHERE id = ?1 AND seq = ?2 - 1 AND NOT EXISTS (SELECT 1 FROM leases WHERE name = ?5 AND ends_at > ?3)"
            )
        };
    }
    let Columns { owner, workflow, commit, standing, due_at, .. } = columns;
    let (id, seq, at, body, lease) =
        (&run.id, run.seq, run.updated_at, json(run)?, &Leased::Run(run.id.clone()).name());
    let (version, standing) = (&run.version, standing.name());
    let statement = match before {
        Some(before) if before == columns => sql!(update!(""), id, seq, at, body, lease),
        Some(_) => {
            let update =
                update!(", owner = ?6, workflow = ?7, version = ?8, commit_id = ?9, standing = ?10, due_at = ?11");
            sql!(update, id, seq, at, body, lease, owner, workflow, version, *commit, standing, *due_at)
        }
        None => {
            let insert = "INSERT INTO runs (id, seq, updated_at, body, owner, workflow, version, commit_id, standing, due_at) \
                          VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT DO NOTHING";
            sql!(insert, id, seq, at, body, owner, workflow, version, *commit, standing, *due_at)
        }
    };
    Ok(statement.guard())
}

/// A transaction changes its totals in the order of their kinds, so that no two wait for each other.
pub(super) fn add_to_total((owner, workflow, standing): (&str, &str, &str), runs: i64) -> Statement {
    let upsert = "INSERT INTO run_totals (owner, workflow, standing, runs) VALUES (?1, ?2, ?3, ?4) \
                  ON CONFLICT (owner, workflow, standing) DO UPDATE SET runs = run_totals.runs + ?4";
    sql!(upsert, owner, workflow, standing, runs)
}

fn move_in_totals(before: Option<&Columns>, after: &Columns) -> Vec<Statement> {
    fn kind(it: &Columns) -> (&str, &str, &str) {
        (&it.owner, &it.workflow, it.standing.name())
    }
    if before.map(kind) == Some(kind(after)) {
        return Vec::new();
    }
    let mut moves: Vec<_> = before.map(|before| (kind(before), -1)).into_iter().chain([(kind(after), 1)]).collect();
    moves.sort_unstable();
    moves.into_iter().map(|(kind, runs)| add_to_total(kind, runs)).collect()
}

impl Store {
    /// The run without its variables.
    pub async fn run(&self, id: &RunId) -> Result<Option<Run>> {
        let rows = self.database.lookup(sql!("SELECT body FROM runs WHERE id = ?1", id)).await?;
        rows.first().map(|row| row.json(0)).transpose()
    }

    /// Gives `false` where the run or a note that was read has changed since, or where someone else's lease is in the way.
    pub async fn commit(&self, commit: Commit<'_>) -> Result<bool> {
        let Commit { run, before, event, change, notes, result, start_key, leases } = commit;
        let columns = Columns::from(run);
        let guard = write_run(run, before.as_ref(), &columns)?;
        let new_event = NewRow {
            into: "events (run, seq, attempt, body, reply, changes)",
            values: vec![
                (&run.id).into(),
                event.seq.into(),
                event.attempt.as_ref().into(),
                json(event)?,
                event.reply.clone().map(String::into_bytes).into(),
                change.map(json).transpose()?.into(),
            ],
        };
        let mut statements = Vec::new();
        if let Some(StartKey { hash, request }) = start_key {
            let insert = "INSERT INTO start_keys (hash, run, request) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
            statements.push(sql!(insert, hash, &run.id, request).guard());
        }
        if let Some(audited) = Audited::of_event(run, event) {
            statements.push(audit::insert(&audited)?);
        }
        if let Some(decline) = Decline::of(run, event) {
            let upsert = "INSERT INTO declines (owner, place, run, at, body) VALUES (?1, ?2, ?3, ?4, ?5) \
                ON CONFLICT (owner, place) DO UPDATE SET run = ?3, at = ?4, body = ?5";
            statements.push(sql!(upsert, &run.owner, &run.state.place(), &run.id, decline.at, json(&decline)?));
        }
        statements.extend(delegating::as_child(run, event, result)?);
        let awaiting = [before.as_ref(), Some(&columns)].map(|columns| columns?.awaiting.as_ref());
        statements.extend(delegating::as_parent(run, event, awaiting)?);
        for change in &notes {
            statements.extend(change.statements()?);
        }
        // Last, since on PostgreSQL the other runs of the same kind wait from here to the commit.
        statements.extend(move_in_totals(before.as_ref(), &columns));
        if statements.is_empty() && leases.is_empty() {
            return self.database.insert_if(guard, new_event).await;
        }
        let all = leases.iter().map(Lease::release).chain([guard, new_event.insert()]).chain(statements);
        self.database.transact(all.collect()).await
    }

    /// The last decline of the lock at this place to this owner, unless it is older.
    pub async fn decline_since(&self, owner: &str, place: &str, time: i64) -> Result<Option<Decline>> {
        let select = sql!("SELECT body FROM declines WHERE owner = ?1 AND place = ?2 AND at >= ?3", owner, place, time);
        self.database.lookup(select).await?.first().map(|row| row.json(0)).transpose()
    }

    /// The event that used up an attempt id, which was issued at event `issued`.
    pub async fn event_of_attempt(&self, run: &RunId, issued: i64, attempt: &str) -> Result<Option<Event>> {
        let select = "SELECT body, reply FROM events WHERE run = ?1 AND seq > ?2 AND attempt = ?3 ORDER BY seq LIMIT 1";
        self.database.lookup(sql!(select, run, issued, attempt)).await?.first().map(event).transpose()
    }

    pub async fn events(&self, run: &RunId, from: i64, limit: usize) -> Result<Vec<Event>> {
        let select = "SELECT body, reply FROM events WHERE run = ?1 AND seq >= ?2 ORDER BY seq LIMIT ?3";
        self.database.scan(sql!(select, run, from, limit)).await?.iter().map(event).collect()
    }

    /// As many of those as have about so many bytes together, and at least one.
    pub async fn events_within(&self, run: &RunId, from: i64, limit: usize, bytes: usize) -> Result<Vec<Event>> {
        let sizes = "SELECT CAST(octet_length(body) + COALESCE(octet_length(reply), 0) AS BIGINT) FROM events \
                     WHERE run = ?1 AND seq >= ?2 ORDER BY seq LIMIT ?3";
        let (mut fitting, mut used) = (0, 0);
        for row in self.database.scan(sql!(sizes, run, from, limit)).await? {
            fitting += usize::from(used < bytes);
            used += row.count(0)?;
        }
        self.events(run, from, fitting).await
    }

    /// The text that the agent was given at an event.
    pub async fn reply(&self, run: &RunId, seq: i64) -> Result<Option<String>> {
        Ok(self.events(run, seq, 1).await?.pop().and_then(|event| event.reply))
    }

    /// The run that a key has started, and the digest of the arguments that came with the key.
    pub async fn started_by(&self, key_hash: &str) -> Result<Option<(RunId, String)>> {
        let rows = self.database.lookup(sql!("SELECT run, request FROM start_keys WHERE hash = ?1", key_hash)).await?;
        rows.first().map(|row| Ok((row.text(0)?.into(), row.text(1)?.to_owned()))).transpose()
    }
}
