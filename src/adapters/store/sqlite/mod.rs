//! SQLite: any number of readers, and one writer thread that commits whatever is waiting as one group.

mod backup;
mod fault;
mod identity;
mod reserve;
mod shrink;

use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use parking_lot::Mutex;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, OpenFlags, OptionalExtension, ToSql, params_from_iter};
use tokio::sync::oneshot;

pub use self::backup::back_up;
use self::fault::{fault, fault_in};
use self::identity::Identity;
pub use self::reserve::Reserve;
pub use self::shrink::{make_room, shrink};
use super::database::{Cell, Database, Row, Statement};
use super::deadline::{self, Deadline};
use super::error::{Error, Result, failed};
use super::migrations::{self, Migrator};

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
    identity: Arc<Identity>,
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

/// The write-ahead log of a database. SQLite keeps it beside the file that a link leads to.
fn log_of(database: &Path) -> PathBuf {
    let mut path = database.canonicalize().unwrap_or_else(|_| database.to_owned()).into_os_string();
    path.push("-wal");
    path.into()
}

/// Connects to a store that exists. An empty one must not take the place of one that has been deleted.
fn connect(path: &Path) -> rusqlite::Result<Connection> {
    connect_with(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE)
}

fn connect_with(path: &Path, flags: OpenFlags) -> rusqlite::Result<Connection> {
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(deadline::STATEMENT)?;
    connection.set_prepared_statement_cache_capacity(48);
    // Every commit empties a reader's cache, so a large one would only take memory.
    connection.execute_batch("PRAGMA cache_size = -256")?;
    // What a deleted run held must not linger in the unused parts of a page. This costs no further write.
    connection.execute_batch("PRAGMA secure_delete = FAST")?;
    connection
        .execute_batch("PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 67108864")?;
    Ok(connection)
}

struct Migrating<'a>(&'a Connection, &'a Path);

impl Migrator for Migrating<'_> {
    async fn take_turn(&mut self) -> Result<()> {
        self.script("BEGIN IMMEDIATE").await
    }

    async fn script(&mut self, sql: &str) -> Result<()> {
        self.0.execute_batch(&sql.replace("BYTEA", "BLOB")).map_err(fault_in(self.1))
    }

    async fn rows(&mut self, statement: Statement) -> Result<Vec<Row>> {
        rows(self.0, &statement).map_err(fault_in(self.1))
    }
}

fn migrate(connection: &Connection, path: &Path) -> Result<()> {
    let in_file = fault_in(path);
    let mut version: Option<String> = None;
    // `Connection::table_exists` would answer from the schema as it was before another process made the tables.
    let meta_table = "SELECT 1 FROM sqlite_schema WHERE name = 'meta'";
    if connection.prepare(meta_table).and_then(|mut query| query.exists(())).map_err(in_file)? {
        version = connection.query_row(migrations::READ_VERSION, (), |row| row.get(0)).optional().map_err(in_file)?;
    }
    let is_current = migrations::is_current(version.as_deref())?;
    let journal: String = connection.query_row("PRAGMA journal_mode", (), |row| row.get(0)).map_err(in_file)?;
    if is_current && journal == "wal" {
        return Ok(());
    }
    // SQLite's own waiting doesn't cover the switch to WAL, and would give up on a step that takes long.
    let turn = std::fs::File::create(path.with_extension("init")).map_err(failed)?;
    turn.lock().map_err(failed)?;
    shrink::make_incremental(connection)?;
    connection.execute_batch("PRAGMA journal_mode = WAL").map_err(in_file)?;
    // Nothing in a `Migrating` waits, so the future is done when it is first polled.
    migrations::migrate(&mut Migrating(connection, path)).now_or_never().unwrap_or(Err(Error::Busy))
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let in_file = fault_in(path);
        Reserve { database: path }.spend_on_start();
        let connection = connect_with(path, OpenFlags::default()).map_err(in_file)?;
        migrate(&connection, path)?;
        connection.execute_batch("PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -1500").map_err(in_file)?;
        let (jobs, queue) = mpsc::sync_channel(QUEUE);
        let identity = Arc::new(Identity::of(path)?);
        let readers = Arc::new(Readers { path: path.to_owned(), identity: identity.clone(), idle: Mutex::default() });
        let writer =
            std::thread::Builder::new().name("sqlite".into()).spawn(move || write(&connection, &identity, &queue));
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
}

fn write(connection: &Connection, identity: &Identity, queue: &mpsc::Receiver<Job>) {
    let mut was_busy = false;
    while let Ok(first) = queue.recv() {
        let mut group = vec![first];
        if was_busy {
            std::thread::sleep(LINGER);
        }
        let result = identity.verify().and_then(|()| commit(connection, &mut group, queue).map_err(fault));
        was_busy = group.len() > BUSY_GROUP;
        match result {
            Ok(verdicts) => group.into_iter().zip(verdicts).for_each(|(job, held)| drop(job.done.send(Ok(held)))),
            Err(error) => {
                // SQLite rolls back by itself after some errors, and then this one fails harmlessly.
                let _ = connection.execute_batch("ROLLBACK");
                group.into_iter().for_each(|job| drop(job.done.send(Err(error.clone()))));
            }
        }
    }
}

/// Runs the group's jobs, and those that arrive meanwhile, in one transaction.
fn commit(connection: &Connection, group: &mut Vec<Job>, queue: &mpsc::Receiver<Job>) -> rusqlite::Result<Vec<bool>> {
    let execute = |sql| connection.prepare_cached(sql)?.execute([]);
    execute("BEGIN IMMEDIATE")?;
    let mut verdicts = Vec::new();
    while let Some(Job { statements, done }) = group.get(verdicts.len()) {
        // Its caller has given up, and has been told that the write failed.
        if done.is_closed() {
            verdicts.push(false);
            continue;
        }
        // No savepoint is needed when the only guard is the first statement.
        let may_undo = statements.iter().skip(1).any(|statement| statement.is_guard);
        if may_undo {
            execute("SAVEPOINT job")?;
        }
        let mut held = true;
        for Statement { sql, params, is_guard } in statements {
            let (mut prepared, params) = (connection.prepare_cached(sql)?, params_from_iter(params));
            let has_row = if prepared.readonly() { prepared.exists(params)? } else { prepared.execute(params)? > 0 };
            if *is_guard && !has_row {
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
        self.identity.verify_if_suspect()?;
        let idle = self.idle.lock().pop();
        let connection = match idle {
            Some(connection) => connection,
            None => self.identity.verify().and_then(|()| connect(&self.path).map_err(fault))?,
        };
        // An emptied file would otherwise be reported as whatever SQLite stumbles on first.
        let rows =
            rows(&connection, statement).map_err(|error| self.identity.verify().err().unwrap_or(fault(error)))?;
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
        let reading = tokio::task::spawn_blocking(move || readers.read(&statement));
        Deadline::start().bound(async { reading.await.map_err(failed)? }).await
    }

    async fn transact(&self, statements: Vec<Statement>) -> Result<bool> {
        let (done, verdict) = oneshot::channel();
        self.jobs.try_send(Job { statements, done }).map_err(|error| match error {
            mpsc::TrySendError::Full(_) => Error::Busy,
            mpsc::TrySendError::Disconnected(_) => Error::WriterStopped,
        })?;
        Deadline::start().bound(async { verdict.await.map_err(|_| Error::WriterStopped)? }).await
    }

    fn check_writer(&self) -> Result<()> {
        if self.writer.is_finished() { Err(Error::WriterStopped) } else { self.readers.identity.verify() }
    }
}
