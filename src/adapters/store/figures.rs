//! The sums of the runs' figures, and the canaries that have halted.

use std::collections::BTreeMap;
use std::ops::Range;

use semver::Version;

use super::database::{Row, json, sql};
use super::{Result, Store};
use crate::model::canary::{Halt, Rollout};
use crate::model::figures::{Bucket, RunCount, Tally};
use crate::model::ids::{RunId, WorkflowId};
use crate::model::run::Event;

/// It changes with every change to the sums, which makes the processes that count take turns.
const REVISION: &str = "figures";

/// One run, counted up to its newest event.
pub struct Recount {
    pub run: RunId,
    pub workflow: WorkflowId,
    pub started_at: i64,
    pub before: RunCount,
    pub after: RunCount,
}

impl Recount {
    pub fn has_news(&self) -> bool {
        self.after != self.before
    }
}

/// How the runs of one version have ended.
pub struct Outcomes {
    pub workflow: String,
    pub version: String,
    pub succeeded: i64,
    pub failed: i64,
    pub stopped: i64,
}

impl Store {
    pub async fn figures_revision(&self) -> Result<String> {
        Ok(self.meta(REVISION).await?.unwrap_or_default())
    }

    /// Runs that have events which aren't counted yet, newest first. `before` is the last of the page before.
    pub async fn uncounted_runs(&self, before: Option<&RunId>, limit: usize) -> Result<Vec<RunId>> {
        let select = match before {
            Some(id) => {
                sql!("SELECT id FROM runs WHERE uncounted = 1 AND id < ?2 ORDER BY id DESC LIMIT ?1", limit, id)
            }
            None => sql!("SELECT id FROM runs WHERE uncounted = 1 ORDER BY id DESC LIMIT ?1", limit),
        };
        self.database.lookup(select).await?.iter().map(|row| Ok(row.text(0)?.into())).collect()
    }

    pub async fn run_count(&self, run: &RunId) -> Result<RunCount> {
        let rows = self.database.lookup(sql!("SELECT body FROM run_counts WHERE run = ?1", run)).await?;
        rows.first().map_or(Ok(RunCount::default()), |row| row.json(0))
    }

    /// The counts of a workflow's runs that started within a time, as far as they aren't pruned.
    pub async fn run_counts(&self, workflow: &str, started: Range<i64>) -> Result<Vec<RunCount>> {
        let select = "SELECT body FROM run_counts WHERE workflow = ?1 AND started_at >= ?2 AND started_at < ?3";
        self.database
            .scan(sql!(select, workflow, started.start, started.end))
            .await?
            .iter()
            .map(|row| row.json(0))
            .collect()
    }

    /// The events from one number to another, both included, without their replies.
    pub async fn bare_events(&self, run: &RunId, from: i64, to: i64) -> Result<Vec<Event>> {
        let select =
            sql!("SELECT body FROM events WHERE run = ?1 AND seq >= ?2 AND seq <= ?3 ORDER BY seq", run, from, to);
        self.database.lookup(select).await?.iter().map(|row| row.json(0)).collect()
    }

    pub async fn sum(&self, Bucket { subject, version, day }: &Bucket) -> Result<Tally> {
        let select =
            sql!("SELECT body FROM figures WHERE subject = ?1 AND version = ?2 AND day = ?3", subject, version, *day);
        self.database.lookup(select).await?.first().map_or(Ok(Tally::default()), |row| row.json(0))
    }

    /// Each version's sums for each day from `first_day` on.
    pub async fn sums_of(&self, workflow: &str, first_day: i64) -> Result<Vec<(String, Tally)>> {
        let select = sql!("SELECT version, body FROM figures WHERE subject = ?1 AND day >= ?2", workflow, first_day);
        self.database.scan(select).await?.iter().map(|row| Ok((row.text(0)?.to_owned(), row.json(1)?))).collect()
    }

    /// The sum of all versions of these workflows, for each day from `first_day` on.
    pub async fn sums_by_day(&self, workflows: &[WorkflowId], first_day: i64) -> Result<BTreeMap<i64, Tally>> {
        let mut by_day = BTreeMap::<i64, Tally>::new();
        for workflow in workflows {
            let select = sql!("SELECT day, body FROM figures WHERE subject = ?1 AND day >= ?2", workflow, first_day);
            for row in self.database.scan(select).await? {
                by_day.entry(row.int(0)?).or_default().add(&row.json(1)?);
            }
        }
        Ok(by_day)
    }

    pub async fn outcomes(&self) -> Result<Vec<Outcomes>> {
        let select = "SELECT subject, version, CAST(SUM(succeeded) AS BIGINT), CAST(SUM(failed) AS BIGINT), \
                      CAST(SUM(stopped) AS BIGINT) FROM figures WHERE subject NOT LIKE '% %' GROUP BY subject, version";
        let outcomes = |row: &Row| {
            let (workflow, version) = (row.text(0)?.to_owned(), row.text(1)?.to_owned());
            Ok(Outcomes { workflow, version, succeeded: row.int(2)?, failed: row.int(3)?, stopped: row.int(4)? })
        };
        self.database.scan(sql!(select)).await?.iter().map(outcomes).collect()
    }

    /// Stores the runs' counts with the new sums. Gives `false` where someone else has counted since `revision` was read.
    pub async fn commit_counts(
        &self,
        revision: &str,
        recounts: &[Recount],
        sums: &BTreeMap<Bucket, Tally>,
    ) -> Result<bool> {
        let take_turn = "INSERT INTO meta (name, body) VALUES (?1, ?2) \
                         ON CONFLICT (name) DO UPDATE SET body = ?2 WHERE meta.body = ?3";
        let mut statements = vec![sql!(take_turn, REVISION, &uuid::Uuid::new_v4().to_string(), revision).guard()];
        for (Bucket { subject, version, day }, sum) in sums {
            let upsert = "INSERT INTO figures (subject, version, day, succeeded, failed, stopped, body) \
                          VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) \
                          ON CONFLICT (subject, version, day) DO UPDATE SET succeeded = ?4, failed = ?5, stopped = ?6, body = ?7";
            statements.push(sql!(upsert, subject, version, *day, sum.succeeded, sum.failed, sum.stopped, json(sum)?));
        }
        for Recount { run, workflow, started_at, before, after } in recounts.iter().filter(|it| it.has_news()) {
            let upsert = "INSERT INTO run_counts (run, workflow, started_at, body) VALUES (?1, ?2, ?3, ?4) \
                          ON CONFLICT (run) DO UPDATE SET workflow = ?2, body = ?4";
            statements.push(sql!(upsert, run, workflow, *started_at, json(after)?));
            let (old, new) = (before.marks(), after.marks());
            let insert = "INSERT INTO run_marks (run, mark) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            statements.extend(new.difference(&old).map(|mark| sql!(insert, run, mark)));
            statements.extend(
                old.difference(&new).map(|it| sql!("DELETE FROM run_marks WHERE run = ?1 AND mark = ?2", run, it)),
            );
        }
        // These come last, since on PostgreSQL a run's next step waits from here to the commit. One that has moved on stays
        // uncounted.
        let done = "UPDATE runs SET uncounted = 0 WHERE id = ?1 AND seq = ?2";
        statements.extend(recounts.iter().map(|it| sql!(done, &it.run, it.after.events - 1)));
        self.database.transact(statements).await
    }

    /// The halt that holds for a rollout: its own, or that of the same canary at this or a later attempt.
    pub async fn halt(&self, rollout: &Rollout) -> Result<Option<Halt>> {
        let halts = self.halts(&rollout.channel, &rollout.names, &rollout.canary).await?;
        Ok(halts.into_iter().find(|(attempt, _)| *attempt >= rollout.attempt).map(|(_, halt)| halt))
    }

    /// Each time that a version has halted as a channel's canary, under any of a workflow's names, with its attempt.
    pub async fn halts(&self, channel: &str, names: &[WorkflowId], canary: &Version) -> Result<Vec<(i64, Halt)>> {
        let select = "SELECT rollout, body FROM halts WHERE substr(rollout, 1, length(?1)) = ?1 ORDER BY rollout";
        let mut halts = Vec::new();
        for name in names {
            for row in self.database.lookup(sql!(select, &Rollout::start_of_id(channel, name))).await? {
                if let Some(attempt) = Rollout::attempt_in_id(row.text(0)?, canary) {
                    halts.push((attempt, row.json(1)?));
                }
            }
        }
        Ok(halts)
    }

    /// Gives `false` where it has halted already.
    pub async fn add_halt(&self, rollout: &str, halt: &Halt) -> Result<bool> {
        let insert = "INSERT INTO halts (rollout, body) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
        self.database.transact(vec![sql!(insert, rollout, json(halt)?).guard()]).await
    }
}
