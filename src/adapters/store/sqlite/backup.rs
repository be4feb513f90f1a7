//! A consistent copy of the store, also while others write.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use super::fault::fault_in;
use crate::adapters::store::error::{Error, Result};

fn unwritten(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Backup(Arc::new(error))
}

/// The copy gets its name only once it is whole and on disk.
pub fn back_up(path: &Path, to: &Path) -> Result<()> {
    let to = std::path::absolute(to).map_err(unwritten)?;
    let folder = to.parent().unwrap_or(&to);
    let partial = tempfile::Builder::new().prefix(".flowpin-partial-").tempfile_in(folder).map_err(unwritten)?;
    copy(path, partial.path())?;
    let publish = || {
        partial.as_file().set_permissions(path.metadata()?.permissions())?;
        partial.as_file().sync_all()?;
        partial.persist_noclobber(&to)?;
        File::open(folder)?.sync_all()
    };
    publish().map_err(unwritten)
}

/// `VACUUM INTO` reads one snapshot. SQLite's backup API would start over at every write of the daemon's.
fn copy(path: &Path, to: &Path) -> Result<()> {
    let source = super::connect(path).map_err(fault_in(path))?;
    let copied = source.execute("VACUUM INTO CAST(?1 AS TEXT)", [to.as_os_str().as_bytes()]);
    copied.map_err(|error| match fault_in(path)(error) {
        // The cause names the store, and it is the copy that lacks room.
        Error::Full(_) => unwritten(std::io::Error::from(std::io::ErrorKind::StorageFull)),
        other => other,
    })?;
    // The copy comes out with a rollback journal, and a store is expected to have a write-ahead log.
    super::connect(to).and_then(|copy| copy.execute_batch("PRAGMA journal_mode = WAL")).map_err(unwritten)
}
