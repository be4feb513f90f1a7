//! What `serve` was started with, kept where the hooks and the other commands find it.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::adapters::git::Repo;
use crate::services::error::{Error, Result};

const FILE: &str = "settings.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub branch: String,
    /// The repository follows its remote `origin`, and takes no pushes.
    pub mirror: bool,
    pub push_tags: bool,
    pub allowed_signers: Option<PathBuf>,
    pub review_edits: bool,
    /// The runs are in the database that `--database` named. Its URL may hold a password, so that is not kept.
    pub external_database: bool,
    pub public_url: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            branch: "main".to_owned(),
            mirror: false,
            push_tags: false,
            allowed_signers: None,
            review_edits: false,
            external_database: false,
            public_url: "http://127.0.0.1:7420".to_owned(),
        }
    }
}

impl Settings {
    pub fn load(repo: &Repo) -> Result<Self> {
        let path = repo.state_dir().join(FILE);
        match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Self::default()),
            // Defaults would switch the signature check off, so a damaged file is an error.
            bytes => serde_json::from_slice(&bytes.map_err(Error::io("read", &path))?).map_err(|error| {
                Error::invalid(format!("`{}` is damaged: {error}", path.display()))
                    .hint("start `flowpin serve`, which rewrites it")
            }),
        }
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        save(repo, FILE, self)
    }
}

/// A small file in the state directory that may be missing or stale without harm.
pub fn load<T: DeserializeOwned>(repo: &Repo, name: &str) -> Option<T> {
    serde_json::from_slice(&std::fs::read(repo.state_dir().join(name)).ok()?).ok()
}

pub fn save(repo: &Repo, name: &str, value: &impl Serialize) -> Result<()> {
    let dir = repo.make_state_dir()?;
    let write = |dir: &Path| {
        let mut file = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
            .tempfile_in(dir)?;
        std::io::Write::write_all(&mut file, &serde_json::to_vec_pretty(value)?)?;
        file.persist(dir.join(name)).map(drop).map_err(|error| error.error)
    };
    write(&dir).map_err(Error::io("write", &dir.join(name)))
}
