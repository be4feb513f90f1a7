//! Runs and their events. The JSON of both is a stored format: add to it, and rename nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::database::{Row, json, sql};
use super::{Result, Store, notes};
use crate::model::engine::{Input, Note, Sent, Settled, State, Trail};
use crate::model::workflow::value::Object;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: String,
    pub owner: String,
    pub workflow: String,
    pub version: String,
    pub commit: String,
    pub live_playbooks: bool,
    /// A preview shows its notifications instead of sending them.
    pub preview: bool,
    pub status: RunStatus,
    /// The number of its last event, which guards the next.
    pub seq: i64,
    /// The id that the next step must name, if it names one.
    pub attempt: String,
    /// The event at which the variables were last settled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settled_at: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// Milliseconds since 1970, like every time in the store.
    pub created_at: i64,
    pub updated_at: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remind_at: Option<i64>,
    /// What a step of the current attempt sent before it failed, so that a retry doesn't send it again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sent: Vec<Sent>,
    /// Until then, some process is sending a notification for the next step.
    #[serde(skip)]
    pub busy_until: i64,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Running,
    Completed,
    Stopped,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub seq: i64,
    pub at: i64,
    #[serde(flatten)]
    pub what: What,
    /// Where the run stands afterwards.
    pub node: String,
    #[serde(flatten)]
    pub trail: Trail,
    /// The playbooks in the step's text, with their versions, and the commit that they came from.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub playbooks: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub playbooks_commit: Option<String>,
    /// The attempt id that this event used up.
    #[serde(skip)]
    pub attempt: Option<String>,
    #[serde(skip)]
    pub reply: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum What {
    Started {
        variables: Object,
        version: String,
        commit: String,
    },
    Stepped {
        input: Input,
    },
    /// A step past an open lock. Its input is left out, since it may hold the PIN.
    Unlocked,
    Rejected {
        input: Option<Input>,
        errors: Vec<String>,
    },
    Locked {
        reason: String,
    },
    Approved {
        by: String,
    },
    VariablesSet {
        variables: Object,
    },
    NoteUpdated {
        note: String,
    },
    Reminded,
    Migrated {
        by: String,
        from_version: String,
        from_commit: String,
        version: String,
        commit: String,
    },
    Stopped {
        by: String,
        reason: Option<String>,
    },
}

/// Everything that one event changes, committed whole or not at all.
pub struct Transition<'a> {
    /// As it is after the event.
    pub run: &'a Run,
    pub event: &'a Event,
    pub settled: Option<&'a Settled>,
    pub notes: &'a [Note],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RunFilter {
    pub owner: Option<String>,
    pub workflow: Option<String>,
    /// Empty for any.
    pub statuses: Vec<RunStatus>,
    /// Only runs that wait for a person.
    pub waiting: bool,
}

/// The claim of an `idempotencyKey` on a run id.
#[derive(Clone)]
pub struct StartKey {
    pub run: String,
    /// A digest of the arguments that came with the key.
    pub request: String,
    pub busy_until: i64,
}

impl RunFilter {
    /// The runs that haven't ended.
    pub fn open() -> Self {
        Self { statuses: vec![RunStatus::Running], ..Self::default() }
    }
}

impl RunStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Stopped => "stopped",
        }
    }
}

impl Run {
    /// What a person is being waited for, if one is.
    pub fn waiting_for(&self) -> Option<&str> {
        let lock = self.state.lock.as_ref().filter(|lock| lock.is_closed()).map(|lock| lock.reason.as_str());
        lock.or(self.state.gate.as_deref()).filter(|_| self.status == RunStatus::Running)
    }
}

fn run(row: &Row) -> Result<Run> {
    Ok(Run { busy_until: row.int(1), ..row.json(0)? })
}

fn event(row: &Row) -> Result<Event> {
    Ok(Event { reply: row.bytes(1).map(|bytes| String::from_utf8_lossy(bytes).into_owned()), ..row.json(0)? })
}

/// The runs that match a [`RunFilter`], in which an empty text matches everything.
macro_rules! filtered {
    ($select:literal, $rest:literal, $filter:expr $(, $param:expr)*) => {
        sql!(
            concat!(
                $select,
                " FROM runs WHERE (?1 = '' OR owner = ?1) AND (?2 = '' OR workflow = ?2) AND (?3 = '' OR replace(?3, status, '') <> ?3) \
                 AND waiting >= ?4 ",
                $rest
            ),
            $filter.owner.as_deref().unwrap_or_default(),
            $filter.workflow.as_deref().unwrap_or_default(),
            &$filter.statuses.iter().map(|status| status.name()).collect::<String>(),
            $filter.waiting
            $(, $param)*
        )
    };
}

impl Store {
    pub async fn run(&self, id: &str) -> Result<Option<Run>> {
        let rows = self.database.lookup(sql!("SELECT body, busy_until FROM runs WHERE id = ?1", id)).await?;
        rows.first().map(run).transpose()
    }

    /// The settled variables as of an event, unless later ones have replaced them.
    pub async fn settled(&self, run: &str, seq: i64) -> Result<Option<Settled>> {
        let rows = self.database.lookup(sql!("SELECT body FROM settled WHERE run = ?1 AND seq = ?2", run, seq)).await?;
        rows.first().map(|row| row.json(0)).transpose()
    }

    /// Gives `false` where the run, or a note that the step wrote, has changed since it was read.
    pub async fn commit(&self, Transition { run, event, settled, notes }: Transition<'_>) -> Result<bool> {
        let mut row = sql!(
            "UPDATE runs SET workflow = ?2, commit_id = ?3, status = ?4, waiting = ?5, seq = ?6, updated_at = ?7, \
             remind_at = ?8, body = ?9, busy_until = 0 WHERE id = ?1 AND seq = ?6 - 1",
            &run.id,
            &run.workflow,
            &run.commit,
            run.status.name(),
            run.waiting_for().is_some(),
            run.seq,
            run.updated_at,
            run.remind_at,
            json(run)?,
        );
        if run.seq == 0 {
            row.sql = "INSERT INTO runs (id, workflow, commit_id, status, waiting, seq, updated_at, remind_at, body, owner, \
                       busy_until) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, 0) ON CONFLICT DO NOTHING";
            row.params.push((&run.owner).into());
        }
        let mut statements = vec![row.guard()];
        statements.push(sql!(
            "INSERT INTO events (run, seq, attempt, body, reply) VALUES (?1, ?2, ?3, ?4, ?5)",
            &run.id,
            event.seq,
            event.attempt.as_ref(),
            json(event)?,
            event.reply.clone().map(String::into_bytes),
        ));
        if let Some(settled) = settled {
            statements.push(sql!(
                "INSERT INTO settled (run, seq, body) VALUES (?1, ?2, ?3) ON CONFLICT (run) DO UPDATE SET seq = ?2, body = ?3",
                &run.id,
                run.seq,
                json(settled)?,
            ));
        }
        for note in notes {
            statements.push(notes::insert(&run.owner, note)?);
        }
        self.database.transact(statements).await
    }

    /// Marks the run as busy until a time, if it is still as it was read.
    pub async fn lease(&self, run: &str, seq: i64, previous: i64, until: i64) -> Result<bool> {
        let update = "UPDATE runs SET busy_until = ?4 WHERE id = ?1 AND seq = ?2 AND busy_until = ?3";
        self.database.transact(vec![sql!(update, run, seq, previous, until).guard()]).await
    }

    /// The event that used up an attempt id, which was issued at event `issued`.
    pub async fn event_of_attempt(&self, run: &str, issued: i64, attempt: &str) -> Result<Option<Event>> {
        let select = "SELECT body, reply FROM events WHERE run = ?1 AND seq > ?2 AND attempt = ?3 ORDER BY seq LIMIT 1";
        self.database.lookup(sql!(select, run, issued, attempt)).await?.first().map(event).transpose()
    }

    pub async fn events(&self, run: &str, from: i64, limit: usize) -> Result<Vec<Event>> {
        let select = "SELECT body, reply FROM events WHERE run = ?1 AND seq >= ?2 ORDER BY seq LIMIT ?3";
        self.database.scan(sql!(select, run, from, limit)).await?.iter().map(event).collect()
    }

    /// Newest first, since run ids sort by time.
    pub async fn runs(&self, filter: &RunFilter, limit: usize, offset: usize) -> Result<Vec<Run>> {
        let select = filtered!("SELECT body, busy_until", "ORDER BY id DESC LIMIT ?5 OFFSET ?6", filter, limit, offset);
        self.database.scan(select).await?.iter().map(run).collect()
    }

    /// How many runs match, for each workflow.
    pub async fn count_runs(&self, filter: &RunFilter) -> Result<BTreeMap<String, usize>> {
        let rows = self.database.scan(filtered!("SELECT workflow, COUNT(*)", "GROUP BY workflow", filter)).await?;
        Ok(rows.iter().map(|row| (row.text(0).to_owned(), row.int(1).try_into().unwrap_or(0))).collect())
    }

    pub async fn runs_to_remind(&self, now: i64) -> Result<Vec<String>> {
        let rows = self.database.lookup(sql!("SELECT id FROM runs WHERE remind_at <= ?1 LIMIT 100", now)).await?;
        Ok(rows.iter().map(|row| row.text(0).to_owned()).collect())
    }

    pub async fn commits_in_use(&self) -> Result<Vec<String>> {
        let rows = self.database.scan(sql!("SELECT DISTINCT commit_id FROM runs")).await?;
        Ok(rows.iter().map(|row| row.text(0).to_owned()).collect())
    }

    /// The runs that ended before a time.
    pub async fn ended_before(&self, time: i64) -> Result<Vec<String>> {
        let rows =
            self.database.scan(sql!("SELECT id FROM runs WHERE status <> 'running' AND updated_at < ?1", time)).await?;
        Ok(rows.iter().map(|row| row.text(0).to_owned()).collect())
    }

    pub async fn delete_runs(&self, ids: &[String]) -> Result<()> {
        // Small transactions let steps through in between.
        for ids in ids.chunks(100) {
            let delete = |id: &String| {
                [
                    sql!("DELETE FROM events WHERE run = ?1", id),
                    sql!("DELETE FROM settled WHERE run = ?1", id),
                    sql!("DELETE FROM runs WHERE id = ?1", id),
                ]
            };
            self.database.transact(ids.iter().flat_map(delete).collect()).await?;
        }
        let keys = "DELETE FROM start_keys WHERE busy_until < ?1 AND NOT EXISTS (SELECT 1 FROM runs WHERE id = start_keys.run)";
        self.database.transact(vec![sql!(keys, jiff::Timestamp::now().as_millisecond())]).await.map(drop)
    }

    pub async fn start_key(&self, hash: &str) -> Result<Option<StartKey>> {
        let rows =
            self.database.lookup(sql!("SELECT run, request, busy_until FROM start_keys WHERE hash = ?1", hash)).await?;
        let key = |row: &Row| StartKey {
            run: row.text(0).to_owned(),
            request: row.text(1).to_owned(),
            busy_until: row.int(2),
        };
        Ok(rows.first().map(key))
    }

    /// Claims a key that is new, or whose claim still ends at `previous`.
    pub async fn claim_start_key(&self, hash: &str, key: &StartKey, previous: i64) -> Result<bool> {
        let upsert = "INSERT INTO start_keys (hash, run, request, busy_until) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (hash) \
                      DO UPDATE SET request = ?3, busy_until = ?4 WHERE start_keys.busy_until = ?5 AND start_keys.run = ?2";
        self.database.transact(vec![sql!(upsert, hash, &key.run, &key.request, key.busy_until, previous).guard()]).await
    }
}
