//! A worker's folder for one run, on the worker's machine. It outlives a kill, and only one process has it at a time.

use std::fs::{DirBuilder, File, Permissions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::disk;
use crate::model::error::{Error, Result};
use crate::model::ids::RunId;

const JOURNAL: &str = "journal.json";

pub struct Desk {
    folder: PathBuf,
    _lock: File,
}

impl Desk {
    /// The id comes from a daemon, and so is not trusted to be a plain name.
    fn folder_of(state_folder: &Path, run: &RunId) -> PathBuf {
        state_folder.join("flowpin/work").join(run.replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
    }

    /// Whether a worker has left one for the run, and no other has taken it since.
    pub fn is_deserted(state_folder: &Path, run: &RunId) -> bool {
        Self::folder_of(state_folder, run).join(JOURNAL).exists()
            && Self::take(state_folder, run).is_ok_and(|desk| desk.is_some())
    }

    /// Nothing while another process has it.
    pub fn take(state_folder: &Path, run: &RunId) -> Result<Option<Self>> {
        let folder = Self::folder_of(state_folder, run);
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            File::create(folder.join("lock"))
        };
        let lock = open().map_err(Error::io("write to", &folder))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { folder, _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Error::io("lock", &folder)(error)),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// A worker can go on without it, so one that can't be read counts as empty.
    pub fn journal<T: DeserializeOwned + Default>(&self) -> T {
        std::fs::read(self.path(JOURNAL)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn write_journal(&self, journal: &impl Serialize) -> Result<()> {
        let (path, bytes) =
            (self.path(JOURNAL), serde_json::to_vec(journal).map_err(Error::bug_in("write the journal"))?);
        let write =
            || Ok(disk::draft(&path, &bytes, Permissions::from_mode(0o600))?.into_temp_path().persist(&path)?);
        write().map_err(Error::io("write", &path))
    }

    /// One that stays is in nobody's way.
    pub fn clear(&self) {
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}
