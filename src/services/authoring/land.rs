//! Puts a commit on a branch: here, with the work tree following, or on the remote of a mirror.

use std::sync::Arc;
use std::time::Duration;

use crate::adapters::git::{self, Author, FileChange, Git, Oid, Repo};
use crate::model::words;
use crate::services::deploy::{Deployer, follow, receive};
use crate::services::error::{Error, Result};
use crate::services::system::blocking;

pub struct Landing {
    pub branch: String,
    /// None for a new branch.
    pub tip: Option<Oid>,
    pub parent: Oid,
    pub changes: Vec<FileChange>,
    pub author: Author,
    pub message: String,
}

/// Refuses where the branch is checked out and one of the files has changes that aren't committed.
pub fn ensure_clean(repo: &Repo, branch: &str, paths: &[String]) -> Result<()> {
    if repo.is_rebasing(branch) {
        return Err(Error::refused(format!("`{branch}` is being rebased")).hint("finish or abort the rebase first"));
    }
    let Some(tree) = repo.checkout_of(branch)?.filter(|_| !paths.is_empty()) else { return Ok(()) };
    // Another edit, or a push, makes the tree look dirty while it updates it. The landing waits for a push.
    let _lock = repo.lock()?;
    if repo.reader().reference(&git::branch_ref(branch))?.is_some_and(|tip| receive::is_landing(repo, tip)) {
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

/// Gives the new commit, or nothing where the branch has moved and the edit has to start over.
pub async fn land(deployer: &Arc<Deployer>, landing: Landing) -> Result<Option<Oid>> {
    let (shared, branch) = (deployer.shared.clone(), landing.branch.clone());
    let written = blocking(move || {
        let Landing { branch, tip, parent, changes, author, message } = &landing;
        let (repo, reader) = (&shared.repo, shared.repo.reader());
        let signers = shared.settings.allowed_signers.as_deref().filter(|_| *branch == shared.settings.branch);
        let commit = reader.write_commit(*parent, changes, author, message, signers.is_some())?;
        if let Some(fault) = signers.and_then(|signers| repo.signature_fault(&reader.commit(commit).ok()?, signers)) {
            return Err(
                Error::refused(format!("only signed commits deploy here, and {fault}")).hint("set `user.signingKey`")
            );
        }
        if shared.settings.mirror {
            return Ok(Some(commit));
        }
        let _lock = repo.lock()?;
        let name = git::branch_ref(branch);
        if reader.reference(&name)? != *tip || receive::is_landing(repo, *parent) {
            return Ok(None);
        }
        let tree = repo.checkout_of(branch)?;
        // This refuses rather than overwrites, should a file have been touched since it was found clean.
        let switch = |from: Oid, to: Oid| {
            tree.iter().try_for_each(|tree| {
                Git::inside(tree).args(["update-index", "-q", "--refresh"]).output()?;
                Git::inside(tree).args(["read-tree", "-m", "-u", &from.to_string(), &to.to_string()]).text().map(drop)
            })
        };
        switch(*parent, commit)?;
        match reader.move_branch(&name, *tip, commit) {
            Ok(()) => Ok(Some(commit)),
            Err(error) => {
                switch(commit, *parent)?;
                if matches!(error, git::Error::Moved(_)) { Ok(None) } else { Err(error.into()) }
            }
        }
    });
    let Some(commit) = written.await? else {
        tokio::time::sleep(Duration::from_millis(25)).await;
        return Ok(None);
    };
    if !deployer.settings().mirror {
        return Ok(Some(commit));
    }
    let pushed = deployer.push_upstream(commit, &branch).await?;
    match deployer.fetch(follow::DEFAULT_TIMEOUT).await {
        // The remote has the commit, and the next fetch will bring it.
        Err(_) if pushed => Ok(Some(commit)),
        fetched => fetched.map(|_| pushed.then_some(commit)),
    }
}
