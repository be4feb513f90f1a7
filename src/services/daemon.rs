//! A process that keeps running: the daemon of `serve`, or that of `mcp`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::api::Api;
use super::app::{App, Hosting, Needs, Overrides, own_store};
use super::auth::SignIn;
use super::deploy::{self, Mode, Site};
use super::settings::Settings;
use super::supervisor::Supervisor;
use super::{announcements, auth, reviewer};
use crate::adapters::delivery::Channels;
use crate::adapters::forge::{Forge, ForgeSettings};
use crate::adapters::git::{self, Reach, Repo};
use crate::adapters::hooks;
use crate::adapters::store::Store;
use crate::model::error::{Error, Result};

const DEFAULT_POLL: Duration = Duration::from_secs(30);
/// How long the first start waits to learn the remote's default branch.
const FIRST_CONTACT: Duration = Duration::from_secs(10);
const SHORTEST_POLL: Duration = Duration::from_millis(50);

/// What `serve` is started with.
pub struct Setup {
    pub overrides: Overrides,
    pub origin: Origin,
    pub poll: Option<Duration>,
    /// By default, edits are reviewed in a mirror.
    pub review_edits: Option<bool>,
    pub allowed_signers: Option<PathBuf>,
    pub share_repository: bool,
    pub public_url: String,
    pub exposure: Exposure,
    pub sign_in: Option<SignIn>,
    pub channels: Channels,
    /// This binary, for hooks to call.
    pub program: PathBuf,
}

/// Where the commits come from.
pub enum Origin {
    /// The repository itself. With `init`, it is made from the template if it is missing.
    Local {
        init: bool,
    },
    Remote {
        url: String,
        fetch_timeout: Option<Duration>,
        push_tags: bool,
        forge: Option<ForgeSettings>,
    },
}

/// Who can reach the daemon.
pub enum Exposure {
    Loopback,
    /// It listens on loopback, and takes requests for another host's name.
    Proxy,
    Network(std::net::SocketAddr),
}

pub struct Daemon {
    pub api: Api,
    app: Arc<App>,
    supervisor: Supervisor,
}

impl Daemon {
    /// Opens the repository at a folder for `serve`, and starts deploying.
    pub async fn serve(folder: &Path, setup: Setup) -> Result<Self> {
        let Setup { overrides, origin, program, .. } = setup;
        git::require_version()?;
        let forge = match &origin {
            Origin::Remote { url, forge: Some(forge), .. } => {
                let token = overrides.forge_token.as_ref().ok_or_else(|| {
                    Error::invalid("`--forge` needs a token")
                        .hint(format!("set FLOWPIN_FORGE_TOKEN to one for {}", forge.kind))
                })?;
                // A wrong address is refused before anything is made or saved.
                Forge::new(forge, url, token).map(|_| Some(forge.clone()))?
            }
            _ => None,
        };
        let repo = match &origin {
            Origin::Remote { url, .. } => deploy::open_mirror(folder, url)?,
            Origin::Local { init: true } if super::init::is_needed(folder) => {
                super::init::create_repository(folder, overrides.branch.as_deref(), &program)?
            }
            Origin::Local { .. } => Repo::discover(folder)?,
        };
        let repo = repo.choose_project(folder, overrides.path.as_ref())?;
        repo.remember_project()?;
        repair(&repo);
        if let Err(error) = hooks::renew(&repo, &program) {
            tracing::error!(
                cause = error.message,
                "could not update git's hooks and drivers; run `flowpin hook install`"
            );
        }
        // An empty store that was made here would only be in the way of the backup.
        if auth::has_had_tokens(&repo) && overrides.database.is_none() && !own_store(&repo).exists() {
            return Err(auth::tokens_are_lost(&repo));
        }
        let store = overrides.open_store(&repo).await?;
        if setup.sign_in.is_some() {
            store.close_to_strangers().await?;
        }
        ensure_protected(&store, &repo, &setup.exposure).await?;
        let presence = Arc::new(store.enter()?);
        repo.share_state_files()?;
        // Starting `serve` is the repair for a damaged settings file.
        let saved = Settings::load(&repo).unwrap_or_default();
        let is_mirror = matches!(origin, Origin::Remote { .. });
        if let Origin::Remote { fetch_timeout, .. } = &origin
            && overrides.branch.is_none()
            && !store.has_records_after(0).await?
        {
            let timeout = fetch_timeout.map_or(FIRST_CONTACT, |timeout| timeout.min(FIRST_CONTACT));
            let token = overrides.forge_token.as_deref().filter(|_| forge.is_some());
            if let Err(error) = deploy::adopt_default_branch(&repo, token, timeout).await {
                tracing::warn!(%error, "could not ask the remote for its default branch");
            }
        }
        let settings = Settings {
            branch: overrides.branch_choice(&repo, saved.as_ref()).for_daemon(&store, &presence).await?,
            mirror: is_mirror,
            push_tags: matches!(origin, Origin::Remote { push_tags: true, .. }),
            forge,
            allowed_signers: setup.allowed_signers,
            review_edits: setup.review_edits.unwrap_or(is_mirror),
            external_database: overrides.database.is_some(),
            public_url: setup.public_url,
            sign_in: setup.sign_in.as_ref().map(SignIn::settings),
        };
        settings.save(&repo)?;

        let hosting = Hosting {
            program,
            database: overrides.database,
            shares_repository: setup.share_repository,
            sign_in: setup.sign_in.map(Arc::new),
        };
        let site = Site::new(repo, store, Arc::new(settings), overrides.forge_token)?;
        let daemon = Self::new(App::new(site, Mode::Publish, setup.channels, Some(hosting))).await;
        daemon.app.auth.requires_token().await?;
        if let Err(error) = daemon.app.authoring.settle_audit().await {
            tracing::error!(cause = error.message, "could not complete the audit log");
        }
        let poll = setup.poll.unwrap_or(DEFAULT_POLL).max(SHORTEST_POLL);
        daemon.supervisor.keep_running("presence", presence, async |presence| presence.stay().await);
        daemon.supervisor.keep_running("reserve", daemon.app.clone(), async |app| app.store.keep_reserve().await);
        daemon.supervisor.keep_running("figures", daemon.app.figures.clone(), async |it| it.keep_counting().await);
        daemon.supervisor.keep_running("watch", daemon.app.deploy.clone(), move |deploy| async move {
            deploy::watch(&deploy.site, &deploy.reconciler, poll).await;
        });
        if let (Some(upstream), Origin::Remote { fetch_timeout, .. }) = (&daemon.app.deploy.upstream, origin) {
            let timeout = fetch_timeout.unwrap_or(deploy::DEFAULT_TIMEOUT);
            daemon.supervisor.keep_running("follow", upstream.clone(), move |upstream| async move {
                upstream.follow(poll, timeout).await;
            });
        }
        if daemon.app.deploy.site.forge.is_some() {
            let api = daemon.api.clone();
            daemon.supervisor.keep_running("forge", daemon.app.clone(), move |app| reviewer::review(app, api.clone()));
        }
        if daemon.app.channels.exist() {
            daemon
                .supervisor
                .keep_running("announcements", daemon.app.clone(), async |app| announcements::announce(&app).await);
        }
        Ok(daemon)
    }

    /// Opens a repository for one MCP client. It deploys only when a call makes it look at the branch.
    pub async fn for_one_client(repo: Repo, overrides: &Overrides, channels: Channels) -> Result<Self> {
        Ok(Self::new(App::open(repo, overrides, Needs::NewStore, true, channels).await?).await)
    }

    async fn new(app: App) -> Self {
        let app = Arc::new(app);
        // A client's own process without channels says nothing about the daemon that may run beside it.
        if app.hosting.is_some() || app.channels.exist() {
            if !app.channels.exist() && app.store.has_channels().await.unwrap_or(false) {
                tracing::warn!("this daemon has no notification channel, and the last one on this store had one");
            }
            // The store logs a failure, and a full disk must not keep the daemon from starting.
            app.store.set_has_channels(app.channels.exist()).await.ok();
        }
        let supervisor = Supervisor::default();
        supervisor.keep_running("timer", app.runs.clone(), async |runs| runs.keep_time().await);
        supervisor.keep_running("conversion", app.runs.clone(), async |runs| runs.convert_all().await);
        Self { api: Api::new(app.clone()), app, supervisor }
    }

    /// Whether it serves workflows, reaches its store, and has all its background tasks running.
    pub async fn is_ready(&self) -> bool {
        let is_serving = self.app.deploy.reconciler.last().is_of_use();
        is_serving && self.supervisor.is_healthy() && self.app.store.check().await.is_ok()
    }

    /// Makes a mirror fetch now.
    pub fn fetch_soon(&self) {
        if let Some(upstream) = &self.app.deploy.upstream {
            upstream.fetch_soon();
        }
    }

    pub fn repo(&self) -> &Repo {
        &self.app.repo
    }

    pub async fn stop_tasks(&self) {
        self.supervisor.stop().await;
    }
}

/// A restart is the whole repair after a crash. If this fails, the next push or edit tries again and reports it.
fn repair(repo: &Repo) {
    if let Err(error) = repo.repair_last_turn().and_then(|()| repo.remove_stale_locks(Reach::AllRefs)) {
        tracing::error!(%error, "could not repair what a killed push or edit has left");
    }
}

/// Without tokens every caller is an admin, which is safe on loopback only.
async fn ensure_protected(store: &Store, repo: &Repo, exposure: &Exposure) -> Result<()> {
    let way_in = match exposure {
        _ if store.is_closed().await? => return Ok(()),
        _ if auth::has_had_tokens(repo) => return Err(auth::tokens_are_lost(repo)),
        Exposure::Loopback => return Ok(()),
        Exposure::Proxy => "gets through the proxy".to_owned(),
        Exposure::Network(address) => format!("reaches {address}"),
    };
    Err(Error::invalid(format!("without a token, anyone who {way_in} could deploy and approve"))
        .hint(format!("first run `flowpin token create NAME --scope admin {}`", repo.as_options())))
}
