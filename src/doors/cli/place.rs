//! The global options: which repository a command is about, or which daemon.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::environment::variable;
use super::{credentials, output};
use crate::adapters::git::{self, ProjectPath, Repo};
use crate::adapters::store::Address;
use crate::adapters::{hooks, web};
use crate::doors::wording::{Reader, Worded};
use crate::model::error::{Error, Result};
use crate::model::words;
use crate::services::api::{Api, Needs, Operation, Overrides, Remote};
use crate::services::files::Files;

pub const DEFAULT_SERVER: &str = "http://127.0.0.1:7420";
const SERVER_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Place {
    /// The repository, or the project's folder in it [default: the one around the current folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub repo: Option<PathBuf>,
    /// The folder that holds workflows/, from the top of the repository [default: found from --repo, or the one served]
    #[arg(long = "path", id = "project_path", global = true, value_name = "FOLDER", env = hooks::PROJECT_VARIABLE)]
    pub path: Option<String>,
    /// The deploy branch [default: the one last served, or main, or the repository's default]
    #[arg(long, global = true, env = "FLOWPIN_BRANCH")]
    pub branch: Option<String>,
    /// Keep runs in postgres://… or sqlite:PATH [default: SQLite, inside the git directory]
    #[arg(long, global = true, value_name = "URL", env = "FLOWPIN_DATABASE", hide_env_values = true)]
    pub database: Option<String>,
    /// Ask a running daemon, as whoever has run `login`, or with the token in FLOWPIN_TOKEN
    #[arg(long, global = true, value_name = "URL", env = "FLOWPIN_SERVER")]
    pub server: Option<String>,
}

impl Place {
    pub fn folder(&self) -> PathBuf {
        self.repo.clone().or_else(|| std::env::current_dir().ok()).unwrap_or_else(|| ".".into())
    }

    /// A path that was typed starts at `--repo` if it exists there.
    pub fn locate(&self, given: &Path) -> PathBuf {
        self.repo.as_ref().map(|repo| repo.join(given)).filter(|path| path.exists()).unwrap_or(given.to_owned())
    }

    pub fn repo(&self) -> Result<Repo> {
        let (named, folder) = (self.overrides()?.path, self.folder());
        Ok(Repo::discover(&folder)?.choose_project(&folder, named.as_ref())?)
    }

    pub fn overrides(&self) -> Result<Overrides> {
        if let Some(branch) = self.branch.as_ref().filter(|branch| !git::is_branch_name(branch)) {
            return Err(Error::invalid(format!("`{branch}` can't be the name of a branch")));
        }
        let address = |url: &String| {
            Address::parse(url).ok_or_else(|| Error::invalid("`--database` takes `postgres://…` or `sqlite:PATH`"))
        };
        let project = |path: &String| {
            ProjectPath::parse(path).ok_or_else(|| {
                Error::invalid(format!("`{path}` is not a folder inside a repository"))
                    .hint("`--path` starts at the repository's top, as in `--path tools/agents`")
            })
        };
        Ok(Overrides {
            path: self.path.as_ref().map(project).transpose()?,
            branch: self.branch.clone(),
            forge_token: variable("FLOWPIN_FORGE_TOKEN").map(|token| token.trim().to_owned()),
            database: self.database.as_ref().map(address).transpose()?,
        })
    }

    /// The daemon to ask. A `--repo` on the command line wins over a FLOWPIN_SERVER in the environment.
    pub fn server(&self) -> Option<&str> {
        let is_overruled = self.repo.is_some() && self.server == variable("FLOWPIN_SERVER");
        if is_overruled { None } else { self.server.as_deref() }
    }

    /// Says which options on the command line have no effect, because of where the command is carried out.
    pub fn note_ignored(&self, may_ask_a_daemon: bool) {
        let is_typed = |value: &Option<String>, name| value.is_some() && *value != variable(name);
        if !may_ask_a_daemon && is_typed(&self.server, "FLOWPIN_SERVER") {
            output::aside("note: this command asks no daemon, so `--server` is ignored");
        }
        let is_steered = is_typed(&self.branch, "FLOWPIN_BRANCH") || is_typed(&self.database, "FLOWPIN_DATABASE");
        if may_ask_a_daemon && self.server().is_some() && is_steered {
            output::aside(
                "note: the daemon uses its own branch and database, whatever `--branch` and `--database` say",
            );
        }
    }

    /// The files of a revision, or else those around the current folder.
    pub fn files(&self, revision: Option<&str>) -> Result<Files> {
        match revision {
            Some(revision) => Files::at_revision(self.repo()?, revision),
            None => Files::around(&self.folder(), &self.overrides()?),
        }
    }

    /// What a revision means in the clone at hand, since `HEAD` is another commit on the server.
    pub fn local_commit(&self, revision: &str) -> String {
        let commit = self.repo().ok().and_then(|repo| repo.reader().revision(revision).ok());
        commit.map_or(revision.to_owned(), |commit| commit.to_string())
    }

    pub fn unserved_clone(&self) -> Option<Error> {
        self.overrides().ok()?.unserved_clone(&self.repo().ok()?)
    }

    /// For a command that means a daemon's runs or tokens.
    pub fn warn_if_unserved_clone(&self) {
        if let Some(slip) = self.unserved_clone() {
            output::aside(format!("note: {}", Reader::Terminal.text(&slip)));
        }
    }

    /// Performs an operation in the repository.
    pub async fn call<O: Operation>(&self, operation: O) -> Result<O::Output> {
        if matches!(O::NEEDS, Needs::Store | Needs::NewStore) {
            self.warn_if_unserved_clone();
        }
        Api::call_in(self.repo()?, &self.overrides()?, operation).await
    }

    /// Has the daemon perform an operation if there is one to ask, and else performs it in the repository.
    pub async fn ask<O: Remote>(&self, operation: O) -> Result<O::Output> {
        match self.server() {
            Some(server) => ask_server(server, &operation, SERVER_TIMEOUT).await,
            None => self.call(operation).await,
        }
    }
}

pub async fn ask_server<O: Remote>(server: &str, operation: &O, timeout: Duration) -> Result<O::Output> {
    let url = format!("{}/api/{}", server.trim_end_matches('/'), O::NAME);
    let mut request = web::client_for(&url).map_err(Error::unavailable)?.post(url).timeout(timeout).json(operation);
    if let Some(token) = credentials::token_for(server).await? {
        request = request.bearer_auth(token);
    }
    exchange(request, "`--server` takes the daemon's URL, such as http://127.0.0.1:7420").await
}

/// Sends a request to a daemon. The hint is for when none answers there.
pub async fn exchange<T: DeserializeOwned>(request: reqwest::RequestBuilder, hint: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Failure {
        error: Worded,
    }
    let unreachable = |error: reqwest::Error| {
        let error = error.without_url();
        Error::unavailable(format!("could not reach the daemon: {}", words::causes(&error))).hint(hint).caused_by(error)
    };
    let response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    let body = response.bytes().await.map_err(unreachable)?;
    let foreign = |error: serde_json::Error| {
        if status.is_success() && error.is_data() {
            return Error::invalid(format!("the answer is not what this flowpin expects: {error}")).caused_by(error);
        }
        Error::unavailable(format!("the server answered {status}, and not as flowpin does")).hint(hint)
    };
    if status.is_success() {
        serde_json::from_slice(&body).map_err(foreign)
    } else {
        Err(serde_json::from_slice(&body).map_or_else(foreign, |Failure { error }| error.into()))
    }
}
