//! Which branch is the deploy branch.
//!
//! A ledger is about one branch. Writers that disagreed would each take the other's deploys for force-pushes, so the
//! branch is recorded in the store, and every append is guarded by it.

use crate::adapters::git::{MAIN, Repo};
use crate::adapters::store::{Presence, Store};
use crate::model::error::{Error, Result};
use crate::services::settings::Settings;

/// The branch as the command line names it, and as the settings file has it.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub repo: &'a Repo,
    pub named: Option<&'a str>,
    pub saved: Option<&'a str>,
}

impl Choice<'_> {
    pub fn pick(self, recorded: Option<&str>) -> String {
        self.named.or(recorded).or(self.saved).map_or_else(|| self.repo.reader().default_branch(), str::to_owned)
    }

    /// A process that leaves nothing behind may look at any branch.
    pub async fn for_reader(self, store: &Store) -> Result<String> {
        Ok(self.pick(store.deploy_branch().await?.as_deref()))
    }

    pub async fn for_writer(self, store: &Store) -> Result<String> {
        let recorded = store.deploy_branch().await?;
        let branch = self.pick(recorded.as_deref());
        match recorded {
            Some(recorded) if recorded != branch => Err(mismatch(&recorded, &branch)),
            _ => Ok(branch),
        }
    }

    /// A daemon records its branch, and may move it while no other daemon runs.
    pub async fn for_daemon(self, store: &Store, presence: &Presence) -> Result<String> {
        let before = store.deploy_branch().await?;
        let mut branch = self.pick(before.as_deref());
        // A daemon that met an empty repository, or a remote that was down, could only guess.
        let was_guessed =
            self.named.is_none() && before.as_deref() == Some(MAIN) && !store.has_records_after(0).await?;
        if was_guessed {
            branch = self.repo.reader().default_branch();
        }
        store.claim_deploy_branch(before.as_ref().unwrap_or(&branch)).await?;
        let Some(recorded) = store.deploy_branch().await?.filter(|recorded| *recorded != branch) else {
            return Ok(branch);
        };
        if self.named.is_none() && !was_guessed {
            // Another daemon started at the same moment, and recorded its branch first.
            return Ok(recorded);
        }
        if !presence.is_alone().await? {
            return Err(Error::refused(format!("another daemon is serving `{recorded}` from this store"))
                .hint(format!("leave out `--branch`, or stop every daemon before moving to `{branch}`")));
        }
        store.move_deploy_branch(&branch).await?;
        tracing::warn!("moved the deploy branch from `{recorded}` to `{branch}`");
        Ok(branch)
    }
}

/// Records the branch of a ledger that has none. Format 1 kept it in the settings file alone, which a migration of the
/// store can't read.
pub async fn adopt_saved(store: &Store, repo: &Repo) -> Result<()> {
    if store.deploy_branch().await?.is_none()
        && store.has_records_after(0).await?
        && let Ok(Some(saved)) = Settings::load(repo)
    {
        store.claim_deploy_branch(&saved.branch).await?;
    }
    Ok(())
}

pub fn mismatch(recorded: &str, own: &str) -> Error {
    Error::refused(format!("the deploy branch is `{recorded}`, so nothing can be released from `{own}`")).hint(format!(
        "start again without `--branch` or FLOWPIN_BRANCH, and try a draft as `ID@{own}`; \
         to move the deploy branch, stop every daemon and run `flowpin serve --branch {own}`"
    ))
}
