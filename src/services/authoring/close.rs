//! Accepting and dropping a proposal.

use serde::{Deserialize, Serialize};

use super::land::{self, NewCommit};
use super::{Authoring, broken_branch};
use crate::adapters::git::{self, Turn};
use crate::model::access::Caller;
use crate::model::audit::Act;
use crate::model::edit::message;
use crate::model::error::{Code, Error, Next, Result};
use crate::model::ids::{CommitId, HashPrefix};
use crate::model::proposal::{Proposal, State};
use crate::services::deploy::Moved;
use crate::services::proposals::{Assessment, Manner};

/// What became of a proposal. Its JSON is public.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Closed {
    pub branch: String,
    /// Where the branch was, for whoever wants it back.
    pub head: CommitId,
    /// The merge, for a proposal that was accepted.
    pub commit: Option<CommitId>,
    pub releases: Vec<String>,
    /// What it means for the channels, and what happened otherwise than was asked, in whole sentences.
    pub notices: Vec<String>,
}

impl Authoring {
    /// Merges a proposal by node if the result passes the check, and deletes its branch. `expected` is the head that the
    /// person has reviewed.
    pub async fn accept(
        &self,
        name: &str,
        expected: Option<&str>,
        effect: Option<&str>,
        caller: &Caller,
    ) -> Result<Closed> {
        self.until_landed(&self.settings.branch, || self.try_accept(name, expected, effect, caller)).await
    }

    pub async fn drop_proposal(&self, name: &str, expected: Option<&str>, caller: &Caller) -> Result<Closed> {
        let attempt = || async {
            let turn = self.deploy.site.repo.take_turn()?;
            let Proposal { branch, commit: head, .. } = self.as_reviewed(name, expected).await?;
            let act = Act::ProposalDropped { branch: branch.clone(), commit: head };
            let is_gone = self.delete(&turn, &branch, head, Some((&caller.principal.name, act))).await?;
            Ok(is_gone.then(|| Closed { branch, head, commit: None, releases: Vec::new(), notices: Vec::new() }))
        };
        self.until_landed(name, attempt).await
    }

    async fn as_reviewed(&self, name: &str, expected: Option<&str>) -> Result<Proposal> {
        let proposal = self.proposals.find(name).await?;
        if expected.is_some_and(|hash| !HashPrefix::parse(hash).is_some_and(|it| proposal.commit.starts_with(&it))) {
            let message = format!("`{}` has changed, and is at {} now", proposal.branch, proposal.commit.short());
            return Err(Error::refused(message).code(Code::StaleRevision).hint("review it again"));
        }
        Ok(proposal)
    }

    async fn try_accept(
        &self,
        name: &str,
        expected: Option<&str>,
        effect: Option<&str>,
        caller: &Caller,
    ) -> Result<Option<Closed>> {
        let (site, deploy_branch) = (&self.deploy.site, &self.settings.branch);
        let turn = site.repo.take_turn()?;
        let snapshot = self.deploy.reconciler.reconcile().await.untroubled()?;
        let Proposal { branch, commit: head, subject, outlook, pull_request, .. } =
            self.as_reviewed(name, expected).await?;
        if outlook.state == State::Merged {
            return Err(Error::refused(format!("`{branch}` is in `{deploy_branch}` already")).next(Next::DropProposal));
        }
        let tip = snapshot.tip.ok_or_else(|| snapshot.obstacle())?;
        let assessment = Assessment::of(&self.deploy, tip, head, Manner::ByNode).await?;
        let outlook = assessment.outlook();
        match outlook.state {
            State::Conflicts => {
                let conflicts = outlook.conflicts.join("; ");
                return Err(Error::refused(format!("`{branch}` conflicts with `{deploy_branch}`: {conflicts}"))
                    .hint(format!("merge `{deploy_branch}` into it in a clone, or drop it and have it made again")));
            }
            State::Fails => {
                let message = format!("merged with `{branch}`, the files don't pass the check, so nothing was written");
                return Err(Error::refused(message).with_diagnostics(outlook.diagnostics));
            }
            State::Blocked => return Err(broken_branch(deploy_branch, outlook.diagnostics)),
            State::Ready if effect.is_some_and(|seen| seen != outlook.effect()) => {
                let message = format!(
                    "`{deploy_branch}` has changed since this page was loaded, so the proposal would now do something else"
                );
                return Err(Error::refused(message).code(Code::StaleRevision));
            }
            State::Ready | State::Merged => {}
        }
        let paths = site.repo.changed_paths(site.repo.reader().commit(tip)?.tree, assessment.tree)?;
        land::ensure_clean(&site.repo, deploy_branch, &paths)?;

        let message = message::compose(&subject, &format!("Accepted from {branch}."), &outlook.releases);
        let author = &self.author_for(caller);
        let new = NewCommit { parents: vec![tip, head], tree: assessment.tree, author, message: &message };
        let commit = new.write(site)?;
        let act = Act::ProposalAccepted { branch: branch.clone(), commit: head };
        match self
            .move_audited(&turn, deploy_branch, (Some(tip), Some(commit)), Some((&caller.principal.name, act)))
            .await?
        {
            Moved::Done => {}
            Moved::Overtaken => return Ok(None),
            Moved::Rejected(why) => {
                let request = pull_request.unwrap_or_else(|| format!("a pull request of `{branch}`"));
                return Err(land::rejected(deploy_branch, &why).hint(format!("merge {request} on the forge")));
            }
        }
        let notice = match self.delete(&turn, &branch, head, None).await {
            Ok(true) => None,
            Ok(false) => Some(format!("`{branch}` got another commit meanwhile, and stays open with that.")),
            Err(error) => Some(format!("`{branch}` was not deleted: {}.", error.message)),
        };
        drop(turn);
        self.deploy.reconciler.reconcile().await;
        let notices = outlook.channels.into_iter().chain(notice).collect();
        Ok(Some(Closed { branch, head, commit: Some(commit), releases: outlook.releases, notices }))
    }

    /// Gives `false` where the branch has moved on from `head`.
    async fn delete(&self, turn: &Turn<'_>, branch: &str, head: CommitId, deed: Option<(&str, Act)>) -> Result<bool> {
        if let Some(folder) = self.deploy.site.repo.checkouts()?.get(&git::branch_ref(branch)) {
            let message = format!("`{branch}` is checked out in `{}`", folder.display());
            return Err(Error::refused(message).hint("switch to another branch there"));
        }
        match self.move_audited(turn, branch, (Some(head), None), deed).await? {
            Moved::Done => Ok(true),
            Moved::Overtaken => Ok(false),
            Moved::Rejected(why) => Err(land::rejected(branch, &why)),
        }
    }
}
