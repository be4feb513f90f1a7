//! What the store needs of a database. The SQL above this is written once, for SQLite and PostgreSQL alike.

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("the run store failed: {0}")]
    Failed(String),
    #[error("the run store has more waiting work than it takes")]
    Busy,
    #[error("the run store has schema version {0}, which only a newer flowpin reads")]
    Newer(i64),
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn failed(error: impl std::error::Error) -> Error {
    Error::Failed(crate::model::words::causes(&error))
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Null,
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

pub struct Row(pub Vec<Cell>);

/// SQL with parameters `?1`, `?2`, and so on.
pub struct Statement {
    pub sql: &'static str,
    pub params: Vec<Cell>,
    /// A guard must change a row, or else the whole transaction is undone.
    pub guard: bool,
}

#[async_trait]
pub trait Database: Send + Sync {
    /// A read that touches a few rows.
    async fn lookup(&self, statement: Statement) -> Result<Vec<Row>>;

    /// A read that may take a while.
    async fn scan(&self, statement: Statement) -> Result<Vec<Row>>;

    /// Returns once the statements are on disk, or with `false` where a guard held them back.
    async fn transact(&self, statements: Vec<Statement>) -> Result<bool>;
}

/// `sql!("… ?1 … ?2", a, b)`.
macro_rules! sql {
    ($sql:expr $(, $param:expr)* $(,)?) => {
        $crate::adapters::store::database::Statement { sql: $sql, params: vec![$($param.into()),*], guard: false }
    };
}
pub(super) use sql;

impl Statement {
    pub fn guard(self) -> Self {
        Self { guard: true, ..self }
    }
}

pub fn json(value: &impl Serialize) -> Result<Cell> {
    serde_json::to_string(value).map(Cell::Text).map_err(failed)
}

impl Row {
    pub fn int(&self, column: usize) -> i64 {
        if let Some(Cell::Int(number)) = self.0.get(column) { *number } else { 0 }
    }

    pub fn text(&self, column: usize) -> &str {
        if let Some(Cell::Text(text)) = self.0.get(column) { text } else { "" }
    }

    pub fn bytes(&self, column: usize) -> Option<&[u8]> {
        if let Some(Cell::Bytes(bytes)) = self.0.get(column) { Some(bytes) } else { None }
    }

    pub fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        serde_json::from_str(self.text(column)).map_err(failed)
    }
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<usize> for Cell {
    fn from(number: usize) -> Self {
        Self::Int(number.try_into().unwrap_or(i64::MAX))
    }
}

impl From<bool> for Cell {
    fn from(flag: bool) -> Self {
        Self::Int(flag.into())
    }
}

impl From<&str> for Cell {
    /// PostgreSQL takes no NUL in text. No stored name has one, so a search for one finds nothing either way.
    fn from(text: &str) -> Self {
        Self::Text(text.replace('\0', "\u{fffd}"))
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<Vec<u8>> for Cell {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes)
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
