//! Puts a commit on a branch: here, with the work tree following, or on the remote of a mirror.

use crate::adapters::git::{self, Author, Oid, Repo, Signing, Turn};
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::words;
use crate::services::deploy::{Deploy, Moved, Site};

pub struct NewCommit<'a> {
    pub parents: Vec<CommitId>,
    /// Of the whole repository.
    pub tree: Oid,
    pub author: &'a Author,
    pub message: &'a str,
}

/// Refuses where the branch is checked out and one of the files has changes that aren't committed. The paths
/// are from the top of the repository.
pub fn ensure_clean(repo: &Repo, branch: &str, paths: &[String]) -> Result<()> {
    if repo.is_rebasing(branch) {
        return Err(Error::refused(format!("`{branch}` is being rebased")).hint("finish or abort the rebase first"));
    }
    let dirty = match repo.checkouts()?.get(&git::branch_ref(branch)) {
        Some(folder) if !paths.is_empty() => git::uncommitted(folder, paths)?,
        _ => Vec::new(),
    };
    if dirty.is_empty() {
        return Ok(());
    }
    let files = words::listed(dirty, 10);
    Err(Error::refused(format!("the work tree has uncommitted changes in {files}")).hint("commit or stash them first"))
}

/// Moves a branch on from `tip`, or makes it. Without a commit, the branch is deleted.
pub async fn move_branch(
    deploy: &Deploy,
    turn: &Turn<'_>,
    branch: &str,
    tip: Option<CommitId>,
    commit: Option<CommitId>,
) -> Result<Moved> {
    let has_moved = match (&deploy.upstream, commit, tip) {
        (Some(upstream), ..) => return upstream.push(commit, branch, tip).await,
        (None, Some(commit), _) => turn.move_branch(branch, tip, commit)?,
        (None, None, Some(tip)) => turn.delete_branch(branch, tip)?,
        (None, None, None) => true,
    };
    Ok(if has_moved { Moved::Done } else { Moved::Overtaken })
}

pub fn rejected(branch: &str, why: &str) -> Error {
    Error::refused(format!("the remote doesn't allow this change to `{branch}`: {why}"))
}

impl NewCommit<'_> {
    /// For the deploy branch. Where only signed commits deploy, it is signed.
    pub fn write(&self, Site { repo, settings, .. }: &Site) -> Result<CommitId> {
        let Some(signers) = settings.allowed_signers.as_deref() else { return self.write_as(repo, Signing::None) };
        let commit = self.write_as(repo, Signing::Own)?;
        match repo.signature_fault(&repo.reader().commit(commit)?, signers) {
            None => Ok(commit),
            Some(fault) => {
                Err(Error::refused(format!("only signed commits deploy here, and {fault}"))
                    .hint("set `user.signingKey`"))
            }
        }
    }

    /// For a proposal. It is signed where git has a key, since a rule of the forge may demand that of all that is merged.
    pub fn write_proposed(&self, repo: &Repo, is_by_agent: bool, notices: &mut Vec<String>) -> Result<CommitId> {
        if repo.setting("user.signingKey").is_none() {
            return self.write_as(repo, Signing::None);
        }
        self.write_as(repo, if is_by_agent { Signing::ForAgent } else { Signing::Own }).or_else(|error| {
            tracing::warn!(cause = error.message, "a proposal stays unsigned");
            notices.push(format!("The commit is not signed, since `user.signingKey` did not work: {}.", error.message));
            self.write_as(repo, Signing::None)
        })
    }

    fn write_as(&self, repo: &Repo, signing: Signing) -> Result<CommitId> {
        Ok(repo.reader().write_commit(&self.parents, self.tree, self.author, self.message, signing)?)
    }
}
