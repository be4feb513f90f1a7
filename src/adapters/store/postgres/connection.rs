//! One connection, to PostgreSQL itself or to a pooler such as PgBouncer.
//!
//! A pooler may hand each transaction to another session, which other clients use too. So through one, nothing is kept
//! in the session: no prepared statement, and no setting.

use std::collections::HashMap;

use tokio::task::AbortHandle;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, SimpleQueryMessage};

use super::fault::fault;
use super::server::Server;
use crate::adapters::store::database::{Cell, Statement};
use crate::adapters::store::deadline;
use crate::adapters::store::error::Result;

/// A pooler opens its sessions without the client's application name, and sets that afterwards.
const IS_DIRECT: &str = "SELECT source = 'client' FROM pg_settings WHERE name = 'application_name'";

/// A guard has to see what others have committed while it waited for them, whatever the database's default is.
const ISOLATION: &str = "ISOLATION LEVEL READ COMMITTED";

pub struct Connection {
    client: Client,
    _socket: Socket,
    is_direct: bool,
    prepared: HashMap<(String, Vec<Type>), tokio_postgres::Statement>,
}

/// Closes the socket when it is dropped. The driver would first wait for answers that may never come.
struct Socket(AbortHandle);

impl Drop for Socket {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// `set` is `SET` for the session, or `SET LOCAL` for one transaction.
fn time_limits(set: &str) -> String {
    let (statement, silence) = (deadline::STATEMENT.as_millis(), deadline::SILENCE.as_millis());
    format!("{set} statement_timeout = {statement}; {set} idle_in_transaction_session_timeout = {silence}")
}

/// Every parameter is typed by its value, since SQL shared with SQLite can't cast.
fn type_of(param: &Cell) -> Type {
    match param {
        Cell::Null => Type::UNKNOWN,
        Cell::Int(_) => Type::INT8,
        Cell::Text(_) => Type::TEXT,
        Cell::Bytes(_) => Type::BYTEA,
    }
}

fn text(statement: &Statement) -> String {
    statement.sql.replace('?', "$")
}

fn params(statement: &Statement) -> Vec<&(dyn ToSql + Sync)> {
    statement.params.iter().map(|param| param as _).collect()
}

fn typed_params(statement: &Statement) -> Vec<(&(dyn ToSql + Sync), Type)> {
    statement.params.iter().map(|param| (param as _, type_of(param))).collect()
}

impl Connection {
    pub async fn open(server: &Server) -> Result<Self> {
        let (client, task) = server.connect().await?;
        let mut this = Self { client, _socket: Socket(task), is_direct: false, prepared: HashMap::new() };
        this.is_direct = this.value(IS_DIRECT).await?.as_deref() == Some("t");
        if this.is_direct {
            this.batch(&format!("{}; SET SESSION CHARACTERISTICS AS TRANSACTION {ISOLATION}", time_limits("SET")))
                .await?;
        }
        Ok(this)
    }

    pub fn is_direct(&self) -> bool {
        self.is_direct
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub async fn batch(&self, sql: &str) -> Result<()> {
        self.client.batch_execute(sql).await.map_err(fault)
    }

    /// The first column of the first row, as text.
    pub async fn value(&self, sql: &str) -> Result<Option<String>> {
        let messages = self.client.simple_query(sql).await.map_err(fault)?;
        Ok(messages.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => row.try_get(0).ok().flatten().map(str::to_owned),
            _ => None,
        }))
    }

    pub async fn begin(&self) -> Result<()> {
        if self.is_direct {
            return self.batch("BEGIN").await;
        }
        self.batch(&format!("BEGIN {ISOLATION}; {}", time_limits("SET LOCAL"))).await
    }

    pub async fn query(&mut self, statement: &Statement) -> Result<Vec<tokio_postgres::Row>> {
        if !self.is_direct {
            return self.client.query_typed(&text(statement), &typed_params(statement)).await.map_err(fault);
        }
        let prepared = self.prepare(statement).await?;
        self.client.query(&prepared, &params(statement)).await.map_err(fault)
    }

    /// Gives the number of rows that the statement changed or found.
    pub async fn execute(&mut self, statement: &Statement) -> Result<u64> {
        if !self.is_direct {
            return self.client.execute_typed(&text(statement), &typed_params(statement)).await.map_err(fault);
        }
        let prepared = self.prepare(statement).await?;
        self.client.execute(&prepared, &params(statement)).await.map_err(fault)
    }

    async fn prepare(&mut self, statement: &Statement) -> Result<tokio_postgres::Statement> {
        let key = (text(statement), statement.params.iter().map(type_of).collect::<Vec<_>>());
        if let Some(prepared) = self.prepared.get(&key) {
            return Ok(prepared.clone());
        }
        let prepared = self.client.prepare_typed(&key.0, &key.1).await.map_err(fault)?;
        self.prepared.insert(key, prepared.clone());
        Ok(prepared)
    }
}
