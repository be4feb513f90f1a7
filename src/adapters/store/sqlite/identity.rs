//! Whether the files that SQLite has open are still the store. It would go on writing to deleted ones.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use crate::adapters::store::error::{Error, Result, failed};

pub struct Identity {
    database: OpenFile,
    log: OpenFile,
    was_lost: AtomicBool,
}

/// This is known by its metadata alone: closing a handle on the file would drop the locks that SQLite holds on it.
struct OpenFile {
    path: PathBuf,
    inode: (u64, u64),
}

impl OpenFile {
    fn at(path: PathBuf) -> Result<Self> {
        let metadata = path.metadata().map_err(failed)?;
        Ok(Self { path, inode: (metadata.dev(), metadata.ino()) })
    }

    fn verify(&self, least_bytes: u64) -> Result<()> {
        let fate = match self.path.metadata() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => "deleted",
            Err(error) => return Err(failed(error)),
            Ok(now) if (now.dev(), now.ino()) != self.inode => "replaced",
            Ok(now) if now.len() < least_bytes => "emptied",
            Ok(_) => return Ok(()),
        };
        // Callers without a token may read this, so it leaves the folder out.
        let name = self.path.file_name().unwrap_or_default().display();
        Err(Error::Gone(format!("`{name}` was {fate} while it was in use")))
    }
}

impl Identity {
    /// The database must be open, so that its write-ahead log exists.
    pub fn of(database: &Path) -> Result<Self> {
        Ok(Self {
            database: OpenFile::at(database.to_owned())?,
            log: OpenFile::at(super::log_of(database))?,
            was_lost: AtomicBool::new(false),
        })
    }

    pub fn verify(&self) -> Result<()> {
        let verdict = self.database.verify(1).and_then(|()| self.log.verify(0));
        self.was_lost.store(verdict.is_err(), Ordering::Relaxed);
        verdict
    }

    /// For reads, which are too many to ask the file system each time.
    pub fn verify_if_suspect(&self) -> Result<()> {
        if self.was_lost.load(Ordering::Relaxed) { self.verify() } else { Ok(()) }
    }
}
