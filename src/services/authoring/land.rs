//! Puts a commit on a branch: here, with the work tree following, or on the remote of a mirror.

use std::time::Duration;

use crate::adapters::git::{self, Author, Git, Repo};
use crate::model::edit::FileChange;
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::words;
use crate::services::deploy::{self, Deploy, Site};

pub struct Landing<'a> {
    pub branch: &'a str,
    /// None for a new branch.
    pub tip: Option<CommitId>,
    pub parent: CommitId,
    pub changes: &'a [FileChange],
    pub author: &'a Author,
    pub message: &'a str,
}

/// Refuses where the branch is checked out and one of the files has changes that aren't committed.
pub fn ensure_clean(repo: &Repo, branch: &str, paths: &[String]) -> Result<()> {
    if repo.is_rebasing(branch) {
        return Err(Error::refused(format!("`{branch}` is being rebased")).hint("finish or abort the rebase first"));
    }
    let Some(tree) = repo.checkout_of(branch)? else { return Ok(()) };
    // Another edit, or a push, makes the tree look dirty while it updates it. The landing waits for a push.
    let _lock = repo.lock()?;
    if paths.is_empty() || repo.reader().branch(branch)?.is_some_and(|tip| deploy::is_landing(repo, tip)) {
        return Ok(());
    }
    let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored", "--"];
    let dirty = Git::inside(&tree).env("GIT_OPTIONAL_LOCKS", "0").args(status).args(paths).text()?;
    if dirty.is_empty() {
        return Ok(());
    }
    let files = words::listed(dirty.split('\0').filter_map(|line| line.get(3..)), 10);
    Err(Error::refused(format!("the work tree has uncommitted changes in {files}")).hint("commit or stash them first"))
}

impl Landing<'_> {
    /// Gives the new commit, or nothing where the branch has moved and the edit has to start over.
    pub async fn land(&self, deploy: &Deploy) -> Result<Option<CommitId>> {
        let commit = self.write_commit(&deploy.site)?;
        let has_landed = match &deploy.upstream {
            Some(upstream) => upstream.push(commit, self.branch, self.tip).await?,
            None => self.move_branch(&deploy.site.repo, commit)?,
        };
        if !has_landed {
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
        Ok(has_landed.then_some(commit))
    }

    fn write_commit(&self, Site { repo, settings, .. }: &Site) -> Result<CommitId> {
        let reader = repo.reader();
        let signers = if self.branch == settings.branch { settings.allowed_signers.as_deref() } else { None };
        let commit = reader.write_commit(self.parent, self.changes, self.author, self.message, signers.is_some())?;
        if let Some(signers) = signers
            && let Some(fault) = repo.signature_fault(&reader.commit(commit)?, signers)
        {
            let message = format!("only signed commits deploy here, and {fault}");
            return Err(Error::refused(message).hint("set `user.signingKey`"));
        }
        Ok(commit)
    }

    fn move_branch(&self, repo: &Repo, commit: CommitId) -> Result<bool> {
        let _lock = repo.lock()?;
        let reader = repo.reader();
        if reader.branch(self.branch)? != self.tip || deploy::is_landing(repo, self.parent) {
            return Ok(false);
        }
        let tree = repo.checkout_of(self.branch)?;
        // This refuses rather than overwrites, should a file have been touched since it was found clean.
        let switch = |from: CommitId, to: CommitId| {
            tree.iter().try_for_each(|tree| {
                Git::inside(tree).args(["update-index", "-q", "--refresh"]).output()?;
                Git::inside(tree).args(["read-tree", "-m", "-u", &from.to_string(), &to.to_string()]).text().map(drop)
            })
        };
        switch(self.parent, commit)?;
        let Err(error) = reader.move_branch(self.branch, self.tip, commit) else { return Ok(true) };
        switch(commit, self.parent)?;
        if matches!(error, git::Error::Moved(_)) { Ok(false) } else { Err(error.into()) }
    }
}
