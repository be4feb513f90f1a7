//! Gives the space of deleted rows back to the file system.

use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;

use super::fault::fault;
use super::reserve::Reserve;
use crate::adapters::store::error::Result;

/// The value of `PRAGMA auto_vacuum` with which free pages can be given back a few at a time.
const INCREMENTAL: i64 = 2;
const PAGES_AT_ONCE: i64 = 256;
/// Between two batches of pages, steps get their turn.
const PAUSE: Duration = Duration::from_millis(10);
/// Steps wait while the log is emptied, so that doesn't wait long for a reader such as a backup.
const READER_PATIENCE: Duration = Duration::from_secs(1);

/// Lets a prune shrink the store without rewriting it. One that was made otherwise has to be written anew for that.
pub(super) fn make_incremental(connection: &Connection) -> Result<()> {
    if number(connection, "PRAGMA auto_vacuum")? == INCREMENTAL {
        return Ok(());
    }
    // The copy may be larger than the memory.
    let rewrite = "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY";
    connection.execute_batch(rewrite).map_err(fault)
}

/// Makes sure that a batch of deletions has room, even on a full disk.
pub fn make_room(path: &Path) -> Result<()> {
    let reserve = Reserve { database: path };
    // An attempt that runs out of room would use up what the deletions need.
    if reserve.spend_on_deleting() && reserve.has_room_for_log() {
        empty_log(path)?;
    }
    Ok(())
}

pub fn shrink(path: &Path) -> Result<()> {
    let connection = super::connect(path).map_err(fault)?;
    let free_pages = number(&connection, "PRAGMA freelist_count")?;
    // The log is emptied also after a failure, which may have left it large.
    release_pages(&connection, path, free_pages).and(empty_log(path))
}

fn number(connection: &Connection, pragma: &str) -> Result<i64> {
    connection.query_row(pragma, (), |row| row.get(0)).map_err(fault)
}

fn release_pages(connection: &Connection, path: &Path, pages: i64) -> Result<()> {
    for _ in 0..=pages / PAGES_AT_ONCE {
        make_room(path)?;
        // The pragma frees one page for each row that is read from it.
        connection.pragma(None, "incremental_vacuum", PAGES_AT_ONCE, |_| Ok(())).map_err(fault)?;
        std::thread::sleep(PAUSE);
    }
    Ok(())
}

/// The database's file takes its new size only when the log is moved into it.
fn empty_log(path: &Path) -> Result<()> {
    let connection = super::connect(path).map_err(fault)?;
    connection.busy_timeout(READER_PATIENCE).map_err(fault)?;
    // Where a reader is in the way, the writer's next checkpoint does the rest.
    number(&connection, "PRAGMA wal_checkpoint(TRUNCATE)").map(drop)
}
