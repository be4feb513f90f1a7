//! What `serve` was started with, kept where the hooks and the other commands find it.

use std::path::PathBuf;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::state_file;
use crate::adapters::forge::ForgeSettings;
use crate::adapters::git::{MAIN, Repo};
use crate::model::access::ScopeRule;
use crate::model::error::{Error, Result};

const FILE: &str = "settings.json";

/// This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// The deploy branch. The store has the last word on it; the file's copy is for those who can't reach the store.
    pub branch: String,
    /// The repository follows its remote `origin`, and takes no pushes.
    pub mirror: bool,
    pub push_tags: bool,
    /// Its token is not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forge: Option<ForgeSettings>,
    pub allowed_signers: Option<PathBuf>,
    pub review_edits: bool,
    /// The runs are in the database that `--database` named. Its URL may hold a password, so that is not kept.
    pub external_database: bool,
    pub public_url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sign_in: Option<SignInSettings>,
}

/// Who may sign in. The provider's secret is not kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignInSettings {
    pub issuer: String,
    pub grants: Vec<ScopeRule>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            branch: MAIN.to_owned(),
            mirror: false,
            push_tags: false,
            forge: None,
            allowed_signers: None,
            review_edits: false,
            external_database: false,
            public_url: "http://127.0.0.1:7420".to_owned(),
            sign_in: None,
        }
    }
}

impl Settings {
    /// Nothing where the repository has never been served.
    pub fn load(repo: &Repo) -> Result<Option<Self>> {
        let path = repo.state_dir().join(FILE);
        match std::fs::read(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            // Defaults would switch the signature check off, so a damaged file is an error.
            bytes => serde_json::from_slice(&bytes.map_err(Error::io("read", &path))?).map(Some).map_err(|error| {
                Error::invalid(format!("`{}` is damaged: {error}", path.display()))
                    .hint("start `flowpin serve`, which rewrites it")
                    .caused_by(error)
            }),
        }
    }

    /// The console's page of a proposal.
    pub fn proposal_url(&self, branch: &str) -> String {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'/');
        format!("{}/compare?to={}", self.public_url, utf8_percent_encode(branch, ESCAPED))
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        state_file::save(repo, FILE, self)
    }
}
