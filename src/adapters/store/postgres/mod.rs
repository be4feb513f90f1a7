//! PostgreSQL, for several daemons that serve the same runs.

mod connection;
mod fault;
mod pool;
mod server;
mod shared_reads;
mod tls;
mod url;

use async_trait::async_trait;
use tokio_postgres::types::private::BytesMut;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use self::connection::Connection;
use self::pool::{Loan, Pool};
use self::server::Server;
use self::shared_reads::SharedReads;
pub use self::url::with_absolute_paths;
use super::database::{Cell, Database, NewRow, Row, Statement};
use super::deadline::Deadline;
use super::error::{Error, Result, failed};
use super::migrations::{self, Migrator};

/// The key of the advisory lock that is held during a migration.
const MIGRATION_LOCK: i64 = 7420;
/// Each statement is a round trip, so a long history or a copy gets a new deadline whenever this many are done.
const STATEMENTS_PER_DEADLINE: usize = 32;

pub struct Postgres {
    pool: Pool,
    common_lookups: SharedReads<Statement, Result<Vec<Row>>>,
}

impl ToSql for Cell {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> std::result::Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) => number.to_sql_checked(kind, out),
            Self::Text(text) => text.to_sql_checked(kind, out),
            Self::Bytes(bytes) => bytes.to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl Postgres {
    pub async fn connect(url: &str) -> Result<Self> {
        let this = Self { pool: Pool::new(Server::at(url)?)?, common_lookups: SharedReads::new() };
        let deadline = Deadline::start();
        let mut loan = deadline.bound(this.pool.lend()).await?;
        // A store that is up to date needs no lock, and no right to create tables.
        let version = deadline.bound(loan.connection.value(migrations::READ_VERSION)).await;
        match version.and_then(|version| migrations::is_current(version.as_deref())) {
            Ok(true) => {}
            Ok(false) | Err(Error::Gone(_)) => migrations::migrate(&mut Migrating(&mut loan.connection)).await?,
            Err(error) => return Err(error),
        }
        loan.give_back();
        Ok(this)
    }
}

/// This has no deadline: a step takes as long as the tables are large, and other processes wait for it.
struct Migrating<'a>(&'a mut Connection);

impl Migrator for Migrating<'_> {
    async fn take_turn(&mut self) -> Result<()> {
        self.0.begin().await?;
        let no_limits = "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0";
        self.0.batch(&format!("{no_limits}; SELECT pg_advisory_xact_lock({MIGRATION_LOCK})")).await
    }

    async fn script(&mut self, sql: &str) -> Result<()> {
        // Ids sort by their bytes, as they do in SQLite.
        self.0.batch(&sql.replace(" TEXT", " TEXT COLLATE \"C\"")).await
    }

    async fn rows(&mut self, statement: Statement) -> Result<Vec<Row>> {
        self.0.query(&statement).await?.iter().map(row).collect()
    }
}

fn row(found: &tokio_postgres::Row) -> Result<Row> {
    (0..found.len()).map(|column| cell(found, column).map_err(failed)).collect::<Result<_>>().map(Row)
}

fn cell(row: &tokio_postgres::Row, column: usize) -> std::result::Result<Cell, tokio_postgres::Error> {
    Ok(match *row.columns()[column].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(column)?.into(),
        Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(column)?.into(),
        _ => row.try_get::<_, Option<String>>(column)?.map_or(Cell::Null, Cell::Text),
    })
}

async fn transact(mut loan: Loan, mut deadline: Deadline, statements: &[Statement]) -> Result<bool> {
    deadline.bound(loan.connection.begin()).await?;
    let mut held = true;
    for (number, statement) in (1..).zip(statements) {
        if deadline.bound(loan.connection.execute(statement)).await? == 0 && statement.is_guard {
            held = false;
            break;
        }
        if number % STATEMENTS_PER_DEADLINE == 0 {
            deadline = Deadline::start();
        }
    }
    deadline.bound(loan.connection.batch(if held { "COMMIT" } else { "ROLLBACK" })).await?;
    loan.give_back();
    Ok(held)
}

#[async_trait]
impl Database for Postgres {
    async fn lookup(&self, statement: Statement) -> Result<Vec<Row>> {
        let deadline = Deadline::start();
        let mut loan = deadline.bound(self.pool.lend()).await?;
        let rows = deadline.bound(loan.connection.query(&statement)).await?;
        loan.give_back();
        rows.iter().map(row).collect()
    }

    async fn common_lookup(&self, statement: Statement) -> Result<Vec<Row>> {
        self.common_lookups.ask(&statement, self.lookup(statement.clone())).await
    }

    async fn scan(&self, statement: Statement) -> Result<Vec<Row>> {
        self.lookup(statement).await
    }

    async fn transact(&self, statements: Vec<Statement>) -> Result<bool> {
        let deadline = Deadline::start();
        transact(deadline.bound(self.pool.lend()).await?, deadline, &statements).await
    }

    /// One statement is a transaction of its own, so this takes one round trip in place of four.
    async fn insert_if(&self, mut guard: Statement, row: NewRow) -> Result<bool> {
        let deadline = Deadline::start();
        let mut loan = deadline.bound(self.pool.lend()).await?;
        // Through a pooler, only a transaction can set the limit that ends the wait for a lock.
        if !loan.connection.is_direct() {
            return transact(loan, deadline, &[guard, row.insert()]).await;
        }
        let insert = format!("INSERT INTO {} SELECT {}", row.into, guard.bind_all(row.values));
        guard.sql = format!("WITH guard AS ({} RETURNING 1) {insert} FROM guard", guard.sql).into();
        let inserted = deadline.bound(loan.connection.execute(&guard)).await?;
        loan.give_back();
        Ok(inserted > 0)
    }
}
