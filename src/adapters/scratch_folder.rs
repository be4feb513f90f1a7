//! Temporary folders that are cleared away also after a kill.

use std::fs::File;
use std::path::Path;

use tempfile::TempDir;

use crate::model::error::{Error, Result};

const PREFIX: &str = "flowpin-scratch-";
/// A folder has it once its maker holds the lock.
const MARKER: &str = ".in-use";

/// It is removed when this is dropped.
pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn make() -> Result<Self> {
        let make = || {
            let folder = TempDir::with_prefix_in(PREFIX, tempfile::env::temp_dir().canonicalize()?)?;
            let lock = File::open(folder.path())?;
            lock.lock()?;
            File::create(folder.path().join(MARKER)).map(|_| Self { folder, _lock: lock })
        };
        make().map_err(Error::io("make a folder in", &tempfile::env::temp_dir()))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Removes those whose makers were killed.
    pub fn sweep() {
        let entries = tempfile::env::temp_dir().read_dir().into_iter().flatten().flatten();
        for folder in entries.filter(|it| it.file_name().to_string_lossy().starts_with(PREFIX)).map(|it| it.path()) {
            if folder.join(MARKER).exists() && File::open(&folder).is_ok_and(|lock| lock.try_lock().is_ok()) {
                // One that stays is in nobody's way.
                let _ = std::fs::remove_dir_all(folder);
            }
        }
    }
}
