//! Sorts SQLite's errors by what has to be done about them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::ErrorCode;

use crate::adapters::store::error::Error;

/// An error of SQLite's that doesn't say which file it is about.
#[derive(Debug, thiserror::Error)]
#[error("`{}`", .0.display())]
struct InFile(PathBuf, #[source] rusqlite::Error);

fn variant(error: &rusqlite::Error) -> fn(Arc<dyn std::error::Error + Send + Sync>) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Error::Corrupt,
        Some(ErrorCode::DiskFull) => Error::Full,
        _ => Error::Failed,
    }
}

pub fn fault(error: rusqlite::Error) -> Error {
    variant(&error)(Arc::new(error))
}

/// For `map_err`, where the reader of the error is someone who may know the path.
pub fn fault_in(path: &Path) -> impl Fn(rusqlite::Error) -> Error + Copy {
    move |error| variant(&error)(Arc::new(InFile(path.to_owned(), error)))
}
