//! Following a remote: a bare mirror that is fetched, and never pushed to.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::{Deployer, Live, Settings, refs, settings};
use crate::adapters::git::{self, Git, Oid, Repo};
use crate::services::error::{Error, Result};
use crate::services::system;

const STATE_FILE: &str = "follow.json";
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// How the fetches have been going.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fetches {
    pub last_success: Option<i64>,
    pub error: Option<String>,
}

/// Opens the mirror of a URL, making it if the folder is missing or empty.
pub fn open_mirror(folder: &Path, url: &str, branch: &str) -> Result<Repo> {
    // A relative path would be read from inside the mirror.
    let url = Path::new(url).canonicalize().map_or(url.to_owned(), |path| path.to_string_lossy().into_owned());
    if folder.read_dir().map_or(true, |mut entries| entries.next().is_none()) {
        std::fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        Git::inside(folder).args(["init", "--quiet", "--bare", &format!("--initial-branch={branch}")]).text()?;
    }
    let repo = Repo::discover(folder)?;
    let is_ours = Settings::load(&repo).is_ok_and(|settings| settings.mirror)
        || repo.setting("remote.origin.url").as_ref() == Some(&url)
        || repo.reader().references("refs/heads/")?.is_empty();
    if repo.work_dir().is_some() || !is_ours {
        return Err(Error::invalid(format!(
            "`{}` is not a mirror, and a fetch would overwrite its branches",
            repo.root().display()
        ))
        .hint("give `--repo` a new folder"));
    }
    repo.git().args(["config", "--", "remote.origin.url", &url]).text()?;
    Ok(repo)
}

impl Deployer {
    pub fn fetches(&self) -> Fetches {
        settings::load(self.repo(), STATE_FILE).unwrap_or_default()
    }

    fn remote_git(&self) -> Git {
        // A mirror made by `git clone --mirror` would otherwise push, and delete, everything.
        self.repo().git().config("remote.origin.mirror", "false").config("gc.autoDetach", "false")
    }

    /// Fetches and deploys. With the remote down, the last good commit stays in service.
    pub async fn fetch(&self, timeout: Duration) -> Result<Arc<Live>> {
        let _turn = self.fetching.lock().await;
        let tags =
            refs::TAG_FOLDERS.map(|folder| format!("+{}{folder}/*:{}{folder}/*", refs::TAGS, refs::UPSTREAM_TAGS));
        let mut tries = 0;
        loop {
            let known = self.refresh().await.ledger.records().len();
            // Tags come first, so that they are there by the time the branch moves.
            let fetch =
                self.remote_git().args(["fetch", "--quiet", "--prune", "--no-tags", "--refmap=", "origin"]).args(&tags);
            let fetched = fetch.args(["+refs/heads/*:refs/heads/*"]).within(timeout).await;
            let last_success = if fetched.is_ok() { Some(system::now()) } else { self.fetches().last_success };
            settings::save(
                self.repo(),
                STATE_FILE,
                &Fetches { last_success, error: fetched.as_ref().err().map(|it| it.to_string()) },
            )?;
            fetched?;
            let live = self.refresh_after(Some(known)).await;
            // Another replica wrote during the fetch, so this one can't tell whose tip is newer.
            let overtaken = live.ledger.records().len() > known
                && live.ledger.tip().map(|record| record.commit.clone()) != live.tip.map(|tip| tip.to_string());
            tries += 1;
            if !overtaken || tries == 3 {
                return Ok(live);
            }
        }
    }

    /// Pushes a commit to a branch of the remote, and gives `false` where that has moved on.
    pub async fn push_upstream(&self, commit: Oid, branch: &str) -> Result<bool> {
        let refspec = format!("{commit}:{}", git::branch_ref(branch));
        match self
            .remote_git()
            .args(["push", "--quiet", "--no-verify", "origin", &refspec])
            .within(DEFAULT_TIMEOUT)
            .await
        {
            Ok(()) => Ok(true),
            Err(error)
                if ["fetch first", "non-fast-forward", "but expected"]
                    .iter()
                    .any(|it| error.to_string().contains(it)) =>
            {
                Ok(false)
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn push_tags(&self, timeout: Duration) -> Result<()> {
        let refspecs = refs::TAG_FOLDERS.map(|folder| format!("{0}{folder}/*:{0}{folder}/*", refs::TAGS));
        Ok(self.remote_git().args(["push", "--quiet", "--no-verify", "origin"]).args(&refspecs).within(timeout).await?)
    }

    /// Fetches at every interval, and at once when woken.
    pub async fn follow(self: Arc<Self>, interval: Duration, timeout: Duration, wake: Arc<Notify>) {
        let (mut failing, mut tags_pushed) = (false, 0);
        loop {
            match self.fetch(timeout).await {
                Ok(live) => {
                    if std::mem::take(&mut failing) {
                        tracing::info!("the remote answers again");
                    }
                    let records = live.ledger.records().len();
                    if self.settings().push_tags && tags_pushed != records {
                        match self.push_tags(timeout).await {
                            Ok(()) => tags_pushed = records,
                            Err(error) => tracing::warn!(cause = error.message, "could not push the release tags"),
                        }
                    }
                }
                Err(error) if !std::mem::replace(&mut failing, true) => {
                    tracing::warn!(cause = error.message, "could not fetch; serving the last good commit");
                }
                Err(_) => {}
            }
            let _ = tokio::time::timeout(interval, wake.notified()).await;
        }
    }
}
