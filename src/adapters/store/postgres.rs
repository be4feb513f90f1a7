//! PostgreSQL, for several daemons that serve the same runs.

use std::time::Duration;

use async_trait::async_trait;
use deadpool_postgres::{GenericClient, Manager, Pool, PoolError, Runtime};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::types::private::BytesMut;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use super::database::{Cell, Database, Row, Statement};
use super::error::{Error, Result, failed};
use super::migrations;

const CONNECTIONS: usize = 16;
/// The key of the advisory lock that is held during a migration.
const MIGRATION_LOCK: i64 = 7420;
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Postgres(Pool);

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
        // TLS here always verifies the certificate and the host, so libpq's stricter modes mean `require`.
        let url = url.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
        let mut config: tokio_postgres::Config = url.parse().map_err(failed)?;
        if !url.contains("sslmode=") && config.get_hosts().iter().all(is_local) {
            config.ssl_mode(tokio_postgres::config::SslMode::Disable);
        }
        config.connect_timeout(TIMEOUT).tcp_user_timeout(3 * TIMEOUT).application_name("flowpin");
        let manager = if config.get_ssl_mode() == tokio_postgres::config::SslMode::Disable {
            Manager::new(config, tokio_postgres::NoTls)
        } else {
            let tls = rustls::ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
            let tls = tls
                .with_safe_default_protocol_versions()
                .and_then(|tls| tls.with_platform_verifier())
                .map_err(failed)?;
            Manager::new(config, tokio_postgres_rustls::MakeRustlsConnect::new(tls.with_no_client_auth()))
        };
        let pool = Pool::builder(manager).max_size(CONNECTIONS).runtime(Runtime::Tokio1);
        let this = Self(pool.wait_timeout(Some(TIMEOUT)).create_timeout(Some(TIMEOUT)).build().map_err(failed)?);
        this.migrate().await?;
        Ok(this)
    }

    async fn migrate(&self) -> Result<()> {
        let mut client = self.client().await?;
        // A store that is up to date needs no lock, and no right to create tables.
        if next_step(&client).await.is_ok_and(|step| step.is_none()) {
            return Ok(());
        }
        // Ids sort by their bytes, as they do in SQLite.
        let bytewise = |sql: &str| sql.replace(" TEXT", " TEXT COLLATE \"C\"");
        loop {
            let transaction = client.transaction().await.map_err(failed)?;
            let begin = format!("SELECT pg_advisory_xact_lock({MIGRATION_LOCK}); {}", migrations::CREATE_META);
            transaction.batch_execute(&bytewise(&begin)).await.map_err(failed)?;
            let Some(step) = next_step(&transaction).await? else { return Ok(()) };
            transaction.batch_execute(&bytewise(&step)).await.map_err(failed)?;
            transaction.commit().await.map_err(failed)?;
        }
    }

    async fn client(&self) -> Result<deadpool_postgres::Client> {
        self.0.get().await.map_err(|error| match error {
            PoolError::Timeout(deadpool_postgres::TimeoutType::Wait) => Error::Busy,
            other => failed(other),
        })
    }
}

async fn next_step(client: &impl GenericClient) -> Result<Option<String>> {
    let row = client.query_opt(migrations::READ_VERSION, &[]).await.map_err(failed)?;
    migrations::next_step(row.as_ref().map(|row| row.try_get(0)).transpose().map_err(failed)?)
}

fn is_local(host: &tokio_postgres::config::Host) -> bool {
    match host {
        tokio_postgres::config::Host::Tcp(name) => matches!(name.as_str(), "localhost" | "127.0.0.1" | "::1"),
        _ => true,
    }
}

/// Every parameter is typed by its value, since SQL shared with SQLite can't cast.
async fn prepare(client: &impl GenericClient, statement: &Statement) -> Result<tokio_postgres::Statement> {
    let types = statement.params.iter().map(|param| match param {
        Cell::Null => Type::UNKNOWN,
        Cell::Int(_) => Type::INT8,
        Cell::Text(_) => Type::TEXT,
        Cell::Bytes(_) => Type::BYTEA,
    });
    client.prepare_typed_cached(&statement.sql.replace('?', "$"), &types.collect::<Vec<_>>()).await.map_err(failed)
}

fn params(statement: &Statement) -> Vec<&(dyn ToSql + Sync)> {
    statement.params.iter().map(|param| param as _).collect()
}

fn cell(row: &tokio_postgres::Row, column: usize) -> std::result::Result<Cell, tokio_postgres::Error> {
    Ok(match *row.columns()[column].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(column)?.into(),
        Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(column)?.into(),
        _ => row.try_get::<_, Option<String>>(column)?.map_or(Cell::Null, Cell::Text),
    })
}

#[async_trait]
impl Database for Postgres {
    async fn lookup(&self, statement: Statement) -> Result<Vec<Row>> {
        let client = self.client().await?;
        let rows = client.query(&prepare(&client, &statement).await?, &params(&statement)).await.map_err(failed)?;
        let row = |row: &tokio_postgres::Row| {
            (0..row.len()).map(|column| cell(row, column).map_err(failed)).collect::<Result<_>>()
        };
        rows.iter().map(|found| row(found).map(Row)).collect()
    }

    async fn scan(&self, statement: Statement) -> Result<Vec<Row>> {
        self.lookup(statement).await
    }

    async fn transact(&self, statements: Vec<Statement>) -> Result<bool> {
        let mut client = self.client().await?;
        let transaction = client.transaction().await.map_err(failed)?;
        for statement in &statements {
            let prepared = prepare(&transaction, statement).await?;
            if transaction.execute(&prepared, &params(statement)).await.map_err(failed)? == 0 && statement.is_guard {
                return transaction.rollback().await.map(|()| false).map_err(failed);
            }
        }
        transaction.commit().await.map(|()| true).map_err(failed)
    }
}
