//! What `flowpin login` keeps on a person's machine: one file for each daemon, which only they can read.

use std::fs::{DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::model::error::{Error, Result};

/// This is a stored format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Login {
    pub access_token: String,
    pub refresh_token: String,
    pub refresh_at: i64,
}

#[derive(Clone)]
pub struct LoginFile {
    folder: PathBuf,
    path: PathBuf,
}

impl LoginFile {
    pub fn new(state_folder: &Path, server: &str) -> Self {
        let folder = state_folder.join("flowpin/logins");
        Self { path: folder.join(format!("{}.json", hex::encode(&Sha256::digest(server)[..16]))), folder }
    }

    pub fn read(&self) -> Option<Login> {
        serde_json::from_slice(&std::fs::read(&self.path).ok()?).ok()
    }

    /// Waits until no other process is changing it, and keeps them out until the result is dropped.
    pub fn lock(&self) -> Result<File> {
        let lock = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
            File::create(self.path.with_extension("lock")).and_then(|file| file.lock().map(|()| file))
        };
        lock().map_err(Error::io("write to", &self.folder))
    }

    pub fn write(&self, login: &Login) -> Result<()> {
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec(login)?)?;
            file.as_file().sync_all()?;
            file.persist(&self.path).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(Error::io("write", &self.path))
    }

    pub fn remove(&self) -> Result<()> {
        std::fs::remove_file(&self.path).map_err(Error::io("remove", &self.path))
    }
}
