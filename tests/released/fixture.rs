//! A used repository of an earlier release, restored and served.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::server::PostgresServer;
use crate::support::*;

pub struct Fixture {
    pub folder: PathBuf,
    pub runs: Vec<OldRun>,
    manifest: Manifest,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OldRun {
    pub case: String,
    pub id: String,
    /// Its lock is decided and it hasn't moved past it, which a daemon may make up for at any moment.
    pub is_decided: bool,
    pub can_be_rewound: bool,
    /// Oldest first.
    pub tasks: Vec<OldTask>,
}

/// An entry of the history at which a run came to a task, and the variables that it had there.
#[derive(Deserialize)]
pub struct OldTask {
    pub seq: i64,
    pub node: String,
    pub variables: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Manifest {
    /// Each token's secret, by its name.
    tokens: HashMap<String, String>,
    prepared_start: Option<String>,
    tags_from_history: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Store<'a> {
    Sqlite,
    CopiedTo(&'a PostgresServer),
    /// As if the release had run on PostgreSQL, so that the migrations run there.
    OldOn(&'a PostgresServer),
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
            .map(|entry| entry.path())
            .map(|folder| Self {
                runs: read_json(&folder.join("runs.json")),
                manifest: read_json(&folder.join("manifest.json")),
                folder,
            })
            .collect();
        assert!(!fixtures.is_empty(), "there are no fixtures");
        fixtures
    }

    /// Those that have a run of this case, each with that run's id.
    pub fn having(case: &str) -> Vec<(String, Self)> {
        let with_id = |it: Self| Some((it.runs.iter().find(|run| run.case == case)?.id.clone(), it));
        let fixtures: Vec<_> = Self::all().into_iter().filter_map(with_id).collect();
        assert!(!fixtures.is_empty(), "no fixture has the case `{case}`");
        fixtures
    }

    /// The attempt id of a start that was prepared and never executed.
    pub fn prepared_start(&self) -> Option<&str> {
        self.manifest.prepared_start.as_deref()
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
        self.serve_changed(store, "", &[])
    }

    /// `sql` changes the old store before this release has seen it, and `variables` are for the daemon.
    pub fn serve_changed(&self, store: Store<'_>, sql: &str, variables: &[(&str, &str)]) -> Served<'_> {
        let repo = self.restore();
        rusqlite::Connection::open(repo.path.join(".git/flowpin/flowpin.db")).unwrap().execute_batch(sql).unwrap();
        let database = match store {
            Store::Sqlite => None,
            Store::CopiedTo(server) => {
                let url = server.new_database();
                repo.flowpin(&format!("store copy {url}")).ok();
                Some(url)
            }
            Store::OldOn(server) => Some(server.database_like(&repo.path.join(".git/flowpin/flowpin.db"))),
        };
        if database.is_some() {
            // Nothing can then pass by reading the old store.
            repo.remove(".git/flowpin/flowpin.db");
        }
        let flags = database.as_ref().map(|url| format!("--database {url}")).unwrap_or_default();
        let daemon = Daemon::start(&repo, &flags, variables);
        Served { fixture: self, repo, daemon, database }
    }
}

impl Served<'_> {
    pub fn flowpin(&self, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Ran {
        let database = self.database.iter().map(|url| ("FLOWPIN_DATABASE", url));
        run(command(BINARY, &self.repo.path).args(arguments).envs(database))
    }

    /// The output of a command that has to succeed.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.flowpin(&[arguments, &["--format", "json"]].concat()).ok().json()
    }

    /// The status and the body of an operation's response.
    pub fn api(&self, token_name: &str, operation: &str, body: &Value) -> (u16, Value) {
        let (route, headers) = (format!("/api/{operation}"), [("Content-Type", "application/json")]);
        let (status, text) = self.client(token_name).http("POST", &route, &headers, body.to_string().as_bytes());
        (status, serde_json::from_str(&text).unwrap_or_else(|_| panic!("not JSON: {text}")))
    }

    pub fn show(&self, run: &str) -> Value {
        let (status, shown) = self.api("admin", "run", &json!({"id": run}));
        assert_eq!(status, 200, "{shown}");
        shown
    }

    /// Answers each task of a run with the first input that it takes, and approves each lock, until it has completed.
    pub fn finish(&self, run: &str) {
        for _ in 0..20 {
            let shown = self.show(run);
            if shown["status"] == "completed" {
                return;
            }
            if shown["lock"].is_object() && shown["waitingFor"].is_string() {
                let approver = shown["lock"]["approvers"][0].as_str().unwrap_or("admin");
                let (status, reply) = self.api(approver, "approve", &json!({"id": run, "lock": shown["lock"]["id"]}));
                assert_eq!(status, 200, "{reply}");
            }
            let step = |input| {
                let step = json!({"processId": run, "attemptId": shown["attemptId"], "input": input});
                self.client(shown["owner"].as_str().unwrap()).call("step", step)
            };
            let inputs = [json!({"said": "enough"}), json!({}), json!("a text")];
            assert!(inputs.into_iter().any(|input| !step(input).failed), "no answer is taken: {shown}");
        }
        panic!("the run doesn't end: {}", self.show(run));
    }

    pub fn client(&self, token_name: &str) -> Client {
        Client::new(&self.daemon.url, Some(&self.fixture.manifest.tokens[token_name]))
    }
}
