//! SQLite: any number of readers, and one writer thread that commits whatever is waiting as one group.

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, OptionalExtension, ToSql, params_from_iter};
use tokio::sync::oneshot;

use super::database::{Cell, Database, Row, Statement};
use super::error::{Error, Result, failed};
use super::migrations;

/// Transactions that may wait for the writer. Past this, callers are told to come back.
const QUEUE: usize = 2_048;
const GROUP: usize = 256;
/// After a group of more than this many, the writer waits a moment for the next. Under load, fewer and larger commits
/// leave more of the processor to the steps; a lone caller never waits.
const BUSY_GROUP: usize = 4;
const LINGER: Duration = Duration::from_micros(1_500);
const IDLE_READERS: usize = 4;

struct Job {
    statements: Vec<Statement>,
    done: oneshot::Sender<Result<bool>>,
}

pub struct Sqlite {
    readers: Arc<Readers>,
    jobs: mpsc::SyncSender<Job>,
    writer: std::thread::JoinHandle<()>,
    _scratch: Option<tempfile::TempDir>,
}

struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
}

impl ToSql for Cell {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null => to.assign_null(),
            Self::Int(number) => number.to_sql(to),
            Self::Text(text) => text.to_sql(to),
            Self::Bytes(bytes) => bytes.to_sql(to),
        }
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    connection.set_prepared_statement_cache_capacity(48);
    // Every commit empties a reader's cache, so a large one would only take memory.
    connection.execute_batch("PRAGMA cache_size = -256")?;
    connection
        .execute_batch("PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864")?;
    Ok(connection)
}

/// An error of SQLite's that doesn't say which file it is about.
#[derive(Debug, thiserror::Error)]
#[error("`{}`", .0.display())]
struct InFile(PathBuf, #[source] rusqlite::Error);

fn migrate(connection: &mut Connection, path: &Path) -> Result<()> {
    let in_file = |error| failed(InFile(path.to_owned(), error));
    let next_step = |connection: &Connection| {
        let mut stored: Option<String> = None;
        // `Connection::table_exists` would answer from the schema as it was before another process made the tables.
        let meta_table = "SELECT 1 FROM sqlite_schema WHERE name = 'meta'";
        if connection.prepare(meta_table).and_then(|mut query| query.exists(())).map_err(in_file)? {
            stored =
                connection.query_row(migrations::READ_VERSION, (), |row| row.get(0)).optional().map_err(in_file)?;
        }
        migrations::next_step(stored.as_deref())
    };
    if next_step(connection)?.is_none() {
        return Ok(());
    }
    // SQLite's own waiting doesn't cover the switch to WAL, and would give up on a step that takes long.
    let turn = std::fs::File::create(path.with_extension("init")).map_err(failed)?;
    turn.lock().map_err(failed)?;
    connection.execute_batch("PRAGMA journal_mode = WAL").map_err(in_file)?;
    loop {
        let transaction =
            connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate).map_err(in_file)?;
        let Some(step) = next_step(&transaction)? else { return Ok(()) };
        let step = format!("{}; {}", migrations::CREATE_META, step.replace("BYTEA", "BLOB"));
        transaction.execute_batch(&step).and_then(|()| transaction.commit()).map_err(in_file)?;
    }
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let in_file = |error| failed(InFile(path.to_owned(), error));
        let mut connection = connect(path).map_err(in_file)?;
        migrate(&mut connection, path)?;
        connection.execute_batch("PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -1500").map_err(in_file)?;
        let (jobs, queue) = mpsc::sync_channel(QUEUE);
        let writer = std::thread::Builder::new().name("sqlite".into()).spawn(move || write(&connection, &queue));
        let readers = Arc::new(Readers { path: path.to_owned(), idle: Mutex::default() });
        Ok(Self { readers, jobs, writer: writer.map_err(failed)?, _scratch: None })
    }

    pub fn path(&self) -> &Path {
        &self.readers.path
    }

    pub fn scratch() -> Result<Self> {
        let folder = tempfile::tempdir().map_err(failed)?;
        let opened = Self::open(&folder.path().join("scratch.db"))?;
        Ok(Self { _scratch: Some(folder), ..opened })
    }

    /// A consistent copy, also while others write.
    pub fn backup(path: &Path, to: &Path) -> Result<()> {
        connect(path).and_then(|connection| connection.backup("main", to, None::<fn(_)>)).map_err(failed)
    }
}

fn write(connection: &Connection, queue: &mpsc::Receiver<Job>) {
    let mut was_busy = false;
    while let Ok(first) = queue.recv() {
        let mut group = vec![first];
        if was_busy {
            std::thread::sleep(LINGER);
        }
        let result = commit(connection, &mut group, queue);
        was_busy = group.len() > BUSY_GROUP;
        match result {
            Ok(verdicts) => group.into_iter().zip(verdicts).for_each(|(job, held)| drop(job.done.send(Ok(held)))),
            Err(error) => {
                // SQLite rolls back by itself after some errors, and then this one fails harmlessly.
                let _ = connection.execute_batch("ROLLBACK");
                let error = Arc::new(error);
                group.into_iter().for_each(|job| drop(job.done.send(Err(Error::Failed(error.clone())))));
            }
        }
    }
}

/// Runs the group's jobs, and those that arrive meanwhile, in one transaction.
fn commit(connection: &Connection, group: &mut Vec<Job>, queue: &mpsc::Receiver<Job>) -> rusqlite::Result<Vec<bool>> {
    let execute = |sql| connection.prepare_cached(sql)?.execute([]);
    execute("BEGIN IMMEDIATE")?;
    let mut verdicts = Vec::new();
    while let Some(Job { statements, .. }) = group.get(verdicts.len()) {
        // No savepoint is needed when the only guard is the first statement.
        let may_undo = statements.iter().skip(1).any(|statement| statement.is_guard);
        if may_undo {
            execute("SAVEPOINT job")?;
        }
        let mut held = true;
        for Statement { sql, params, is_guard } in statements {
            if connection.prepare_cached(sql)?.execute(params_from_iter(params))? == 0 && *is_guard {
                held = false;
                break;
            }
        }
        if may_undo {
            connection.execute_batch(if held { "RELEASE job" } else { "ROLLBACK TO job; RELEASE job" })?;
        }
        verdicts.push(held);
        if group.len() < GROUP {
            group.extend(queue.try_recv());
        }
    }
    execute("COMMIT")?;
    Ok(verdicts)
}

impl Readers {
    fn read(&self, statement: &Statement) -> Result<Vec<Row>> {
        let idle = self.idle.lock().pop();
        let connection = idle.map_or_else(|| connect(&self.path), Ok).map_err(failed)?;
        let rows = rows(&connection, statement).map_err(failed)?;
        let mut idle = self.idle.lock();
        if idle.len() < IDLE_READERS {
            idle.push(connection);
        }
        Ok(rows)
    }
}

fn rows(connection: &Connection, statement: &Statement) -> rusqlite::Result<Vec<Row>> {
    let mut prepared = connection.prepare_cached(&statement.sql)?;
    let columns = prepared.column_count();
    let cell = |value: ValueRef<'_>| match value {
        ValueRef::Integer(number) => Cell::Int(number),
        ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => Cell::Bytes(bytes.to_owned()),
        ValueRef::Null | ValueRef::Real(_) => Cell::Null,
    };
    let row = |row: &rusqlite::Row<'_>| {
        (0..columns).map(|column| row.get_ref(column).map(cell)).collect::<rusqlite::Result<_>>()
    };
    prepared.query_map(params_from_iter(&statement.params), |found| row(found).map(Row))?.collect()
}

#[async_trait]
impl Database for Sqlite {
    /// In WAL mode a read never waits for the writer, and takes less time than a hop to another thread.
    async fn lookup(&self, statement: Statement) -> Result<Vec<Row>> {
        self.readers.read(&statement)
    }

    async fn scan(&self, statement: Statement) -> Result<Vec<Row>> {
        let readers = self.readers.clone();
        tokio::task::spawn_blocking(move || readers.read(&statement)).await.map_err(failed)?
    }

    async fn transact(&self, statements: Vec<Statement>) -> Result<bool> {
        let (done, verdict) = oneshot::channel();
        self.jobs.try_send(Job { statements, done }).map_err(|error| match error {
            mpsc::TrySendError::Full(_) => Error::Busy,
            mpsc::TrySendError::Disconnected(_) => Error::WriterStopped,
        })?;
        verdict.await.map_err(|_| Error::WriterStopped)?
    }

    fn check_writer(&self) -> Result<()> {
        if self.writer.is_finished() { Err(Error::WriterStopped) } else { Ok(()) }
    }
}
