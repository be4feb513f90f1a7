//! The services, put together for one repository.

use std::path::PathBuf;
use std::sync::Arc;

use super::auth::{Auth, SignIn};
use super::authoring::Authoring;
use super::deploy::branch::{self, Choice};
use super::deploy::{Deploy, Mode, Site};
use super::figures::Figures;
use super::proposals::Proposals;
use super::runs::Runs;
use super::settings::Settings;
use crate::adapters::delivery::Channels;
use crate::adapters::git::{self, ProjectPath, Repo};
use crate::adapters::store::{Address, Store};
use crate::model::error::{Error, ErrorKind, Result};

pub struct App {
    pub repo: Repo,
    pub store: Store,
    pub settings: Arc<Settings>,
    pub deploy: Arc<Deploy>,
    pub runs: Arc<Runs>,
    pub figures: Arc<Figures>,
    pub authoring: Authoring,
    pub proposals: Arc<Proposals>,
    pub channels: Arc<Channels>,
    pub auth: Auth,
    /// Only a process that serves HTTP has this.
    pub hosting: Option<Hosting>,
}

/// What the hooks of a push over HTTP are started with.
pub struct Hosting {
    /// Authors may clone and push a repository of which the project is only a folder.
    pub shares_repository: bool,
    /// This binary.
    pub program: PathBuf,
    pub database: Option<Address>,
    pub sign_in: Option<Arc<SignIn>>,
}

/// What a command may name in place of what the repository has recorded.
#[derive(Clone, Default)]
pub struct Overrides {
    pub path: Option<ProjectPath>,
    pub branch: Option<String>,
    pub database: Option<Address>,
    /// The repository never records this one.
    pub forge_token: Option<String>,
}

/// How much an operation depends on the daemon's store, where a command runs it with no daemon to ask.
///
/// Where the store isn't there and the operation can do without, an empty one stands in and nothing is kept.
#[derive(Clone, Copy, PartialEq)]
pub enum Needs {
    /// Commits and tags are enough to compute the answer.
    History,
    /// The same, but the answer means something only in a repository that a daemon serves.
    ServedHistory,
    /// The runs or the tokens, which a repository without a store has none of.
    Store,
    /// A store to keep something in, which is made if there is none.
    NewStore,
    /// For the receive hooks, which also write tags. They make a store, and do without one that they can't reach.
    Tags,
}

impl Overrides {
    pub fn branch_choice<'a>(&'a self, repo: &'a Repo, saved: Option<&'a Settings>) -> Choice<'a> {
        Choice { repo, named: self.branch.as_deref(), saved: saved.map(|settings| settings.branch.as_str()) }
    }

    /// Says so where a command that is about a daemon runs in a clone that none has served, which is an easy slip.
    pub fn unserved_clone(&self, repo: &Repo) -> Option<Error> {
        if self.database.is_some() || own_store(repo).exists() || !matches!(Settings::load(repo), Ok(None)) {
            return None;
        }
        repo.setting("remote.origin.url")?;
        let message = "no daemon has served this clone, so it has no deploys, runs or tokens of its own";
        Some(Error::not_found(message).hint("pass `--server URL`, or the daemon's `--repo`"))
    }

    /// Opens the store that `--database` names, or else the repository's own, making it if it is missing.
    pub async fn open_store(&self, repo: &Repo) -> Result<Store> {
        let address = self.database.clone().unwrap_or_else(|| Address::Sqlite(own_store(repo)));
        if self.database.is_none() {
            repo.make_state_dir()?;
        }
        let opened = Store::open(&address).await;
        repo.share_state_files()?;
        let store = opened.map_err(|error| match (Error::from(error), address) {
            (error, Address::Postgres(_)) if error.kind == ErrorKind::Unavailable => {
                error.hint("check that PostgreSQL is up, and the URL in `--database` or FLOWPIN_DATABASE")
            }
            (error, _) => error,
        })?;
        if self.database.is_some() {
            ensure_same_project(&store, repo).await?;
        }
        branch::adopt_saved(&store, repo).await?;
        Ok(store)
    }

    /// Whether to open the real store.
    fn uses_store(&self, repo: &Repo, settings: &Settings, needs: Needs) -> Result<bool> {
        if self.database.is_some() {
            return Ok(true);
        }
        match needs {
            Needs::ServedHistory if let Some(slip) = self.unserved_clone(repo) => Err(slip),
            Needs::Store | Needs::NewStore if settings.external_database => {
                Err(Error::invalid("this repository is served with `--database`, so its runs and tokens are there")
                    .hint("pass the same `--database`, set FLOWPIN_DATABASE, or use `--server`"))
            }
            _ if settings.external_database => Ok(false),
            Needs::NewStore | Needs::Tags => Ok(true),
            // A command that only looks leaves nothing in a clone that has never been served.
            Needs::History | Needs::ServedHistory | Needs::Store => Ok(own_store(repo).exists()),
        }
    }
}

/// Two projects in one ledger would each take the other's deploys for the deletion of every workflow.
async fn ensure_same_project(store: &Store, repo: &Repo) -> Result<()> {
    let own = repo.project().to_string();
    match store.project().await? {
        None => Ok(store.set_project(&own).await?),
        Some(recorded) if recorded == own => Ok(()),
        Some(recorded) => {
            Err(Error::invalid(format!("this database belongs to the project in `{recorded}`, not `{own}`"))
                .hint(format!("pass `--path {recorded}`, or give this project a database of its own")))
        }
    }
}

pub fn own_store(repo: &Repo) -> PathBuf {
    repo.state_dir().join("flowpin.db")
}

impl App {
    pub fn new(site: Site, mode: Mode, channels: Channels, hosting: Option<Hosting>) -> Self {
        let deploy = Arc::new(Deploy::new(site, mode));
        let proposals = Arc::new(Proposals::new(deploy.clone()));
        let channels = Arc::new(channels);
        let figures = Arc::new(Figures::new(deploy.clone()));
        Self {
            repo: deploy.site.repo.clone(),
            store: deploy.site.store.clone(),
            settings: deploy.site.settings.clone(),
            runs: Arc::new(Runs::new(deploy.clone(), channels.clone(), figures.clone(), hosting.is_some())),
            figures,
            authoring: Authoring::new(deploy.clone(), proposals.clone()),
            proposals,
            channels,
            auth: Auth::new(&deploy.site, hosting.as_ref().and_then(|it| it.sign_in.clone())),
            deploy,
            hosting,
        }
    }

    /// Opens a repository with what it was last served with. A process that `writes` also records the deploys it sees.
    pub async fn open(
        repo: Repo,
        overrides: &Overrides,
        needs: Needs,
        writes: bool,
        channels: Channels,
    ) -> Result<Self> {
        if needs == Needs::Tags {
            git::require_version()?;
        }
        let saved = Settings::load(&repo)?;
        let settings = saved.clone().unwrap_or_default();
        let uses_store = overrides.uses_store(&repo, &settings, needs)?;
        let store = if uses_store { overrides.open_store(&repo).await? } else { Store::scratch()? };
        let mode = match needs {
            _ if !uses_store || !writes => Mode::Observe,
            Needs::Tags => Mode::Publish,
            _ => Mode::Record,
        };
        let choice = overrides.branch_choice(&repo, saved.as_ref());
        let branch = match mode {
            Mode::Observe => choice.for_reader(&store).await?,
            Mode::Record | Mode::Publish => choice.for_writer(&store).await?,
        };
        let site = Site::new(repo, store, Arc::new(Settings { branch, ..settings }), overrides.forge_token.clone())?;
        Ok(Self::new(site, mode, channels, None))
    }
}
