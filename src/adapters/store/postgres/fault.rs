//! Sorts PostgreSQL's errors by what has to be done about them.

use std::sync::Arc;

use tokio_postgres::error::SqlState;

use crate::adapters::store::error::{Error, failed};

pub fn fault(error: tokio_postgres::Error) -> Error {
    match error.code() {
        Some(&SqlState::DATA_CORRUPTED | &SqlState::INDEX_CORRUPTED) => Error::Corrupt(Arc::new(error)),
        Some(&SqlState::DISK_FULL) => Error::Full(Arc::new(error)),
        Some(&SqlState::UNDEFINED_TABLE) => Error::Gone("the database lacks flowpin's tables".to_owned()),
        _ => failed(error),
    }
}
