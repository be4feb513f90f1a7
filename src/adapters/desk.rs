//! A worker's folder for one run, on the worker's machine. It outlives a kill, and only one process has it at a time.

use std::fs::{DirBuilder, File, Permissions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::disk;
use crate::model::error::{Error, Result};
use crate::model::ids::RunId;

const DESKS: &str = "flowpin/work";
const JOURNAL: &str = "journal.json";

pub struct Desk {
    folder: PathBuf,
    _lock: File,
}

/// A worker can go on without it, so one that can't be read counts as empty.
fn read_journal<T: DeserializeOwned + Default>(folder: &Path) -> T {
    std::fs::read(folder.join(JOURNAL)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

impl Desk {
    /// The id comes from a daemon, and so is not trusted to be a plain name.
    fn folder_of(state_folder: &Path, run: &RunId) -> PathBuf {
        state_folder.join(DESKS).join(run.replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
    }

    /// Those that workers have left, that no other has taken since, and whose journal is one that is meant.
    pub fn deserted<T: DeserializeOwned + Default>(
        state_folder: &Path,
        is_meant: impl Fn(&T) -> bool,
    ) -> Vec<(RunId, Self)> {
        let entries = state_folder.join(DESKS).read_dir().into_iter().flatten().flatten();
        let runs = entries
            .filter(|entry| is_meant(&read_journal(&entry.path())))
            .map(|it| RunId::from(&*it.file_name().to_string_lossy()));
        runs.filter_map(|run| Some((run.clone(), Self::take(state_folder, &run).ok()??))).collect()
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

    pub fn journal<T: DeserializeOwned + Default>(&self) -> T {
        read_journal(&self.folder)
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
