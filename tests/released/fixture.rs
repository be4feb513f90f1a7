//! A used repository of an earlier release, restored and served.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::server::PostgresServer;
use crate::support::*;

pub struct Fixture {
    pub folder: PathBuf,
    manifest: Manifest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    /// Each token's secret, by its name.
    tokens: HashMap<String, String>,
    tags_from_history: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Store<'a> {
    Sqlite,
    CopiedTo(&'a PostgresServer),
}

/// A copy of a fixture, with a daemon on it.
pub struct Served<'a> {
    pub fixture: &'a Fixture,
    pub repo: Repo,
    pub daemon: Daemon,
    database: Option<String>,
}

pub fn read_json<T: DeserializeOwned>(file: &Path) -> T {
    let text = std::fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    serde_json::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

impl Fixture {
    /// Every `tests/fixtures/format-*`.
    pub fn all() -> Vec<Self> {
        let entries = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").read_dir().unwrap();
        let fixtures: Vec<Self> = entries
            .map(Result::unwrap)
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("format-"))
            .map(|entry| Self { manifest: read_json(&entry.path().join("manifest.json")), folder: entry.path() })
            .collect();
        assert!(!fixtures.is_empty(), "there are no fixtures");
        fixtures
    }

    pub fn tags_from_history(&self) -> &[String] {
        &self.manifest.tags_from_history
    }

    /// A copy that this release hasn't touched yet.
    pub fn restore(&self) -> Repo {
        let repo = Repo::empty();
        let bundle = self.folder.join("repo.bundle");
        run(command("git", &repo.path).args(["fetch", "--update-head-ok"]).arg(bundle).arg("refs/*:refs/*")).ok();
        repo.git("reset --hard").ok();
        for file in self.folder.join("state").read_dir().unwrap().map(Result::unwrap) {
            repo.write(&format!(".git/flowpin/{}", file.file_name().display()), std::fs::read(file.path()).unwrap());
        }
        repo
    }

    pub fn serve(&self, store: Store<'_>) -> Served<'_> {
        let repo = self.restore();
        let database = match store {
            Store::Sqlite => None,
            Store::CopiedTo(server) => {
                let url = server.new_database();
                repo.flowpin(&format!("store copy {url}")).ok();
                // Nothing can then pass by reading the old store.
                repo.remove(".git/flowpin/flowpin.db");
                Some(url)
            }
        };
        let flags = database.as_ref().map(|url| format!("--database {url}")).unwrap_or_default();
        let daemon = Daemon::start(&repo, &flags, &[]);
        Served { fixture: self, repo, daemon, database }
    }
}

impl Served<'_> {
    pub fn flowpin(&self, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Ran {
        let database = self.database.iter().map(|url| ("FLOWPIN_DATABASE", url));
        run(command(BINARY, &self.repo.path).args(arguments).envs(database))
    }

    pub fn client(&self, token_name: &str) -> Client {
        Client::new(&self.daemon.url, Some(&self.fixture.manifest.tokens[token_name]))
    }
}
