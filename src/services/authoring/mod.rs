//! Authoring: every write passes the verdict of a push, and becomes one commit.

mod audited;
mod close;
mod land;
mod take_back;

use std::sync::Arc;

use semver::Version;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::close::Closed;
use self::land::NewCommit;
use super::deploy::{Blame, Deploy, End, Judgement, Moved};
use super::proposals::Proposals;
use super::settings::Settings;
use crate::adapters::git::{Author, Turn};
use crate::adapters::system;
use crate::model::access::Caller;
use crate::model::audit::Switch;
use crate::model::change::{self, Bump, report};
use crate::model::check::{Diagnostic, rules};
use crate::model::edit::{self, Destination, Plan, Tree};
use crate::model::error::{Code, Error, Next, Result};
use crate::model::ids::{CommitId, HashPrefix};
use crate::model::proposal::PROPOSALS;
use crate::model::release::closing::weakened;
use crate::model::release::{ChannelEffect, Release, verdict};
use crate::model::words;
use crate::model::workflow::config::Level;
use crate::model::workflow::{Catalog, names};

/// How often an edit starts over before it gives up. Only writers that take no turn can move the branch under it: a
/// person who commits in the served repository, or anyone who pushes to a mirror's remote.
const TRIES: usize = 20;

pub struct Authoring {
    settings: Arc<Settings>,
    deploy: Arc<Deploy>,
    proposals: Arc<Proposals>,
    /// Edits of this process queue here, so that only one of them holds a thread while it waits for the turn.
    queue: tokio::sync::Mutex<()>,
}

/// Who commits, where, and on what terms.
#[derive(Clone)]
pub struct Terms<'a> {
    pub author: Author,
    pub branch: String,
    pub destination: &'a Destination,
    /// Whether the commit may also release workflows other than the one that it is about.
    pub may_change_others: bool,
    /// An agent could otherwise edit away the lock that it waits at.
    pub is_by_agent: bool,
    /// For a commit that is audited: the caller's name, and what it does.
    pub switch: Option<(&'a str, Switch)>,
}

/// What an edit did, or would do. Its JSON is public.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Committed {
    pub id: String,
    /// None for a dry run, and where nothing changed.
    pub commit: Option<CommitId>,
    pub branch: String,
    pub changed: bool,
    pub dry_run: bool,
    pub version: Option<Version>,
    pub bump: Option<Bump>,
    /// Of what is deployed now, for the next edit's `expectedRevision`.
    #[serde(default)]
    pub revision: usize,
    pub reasons: Vec<String>,
    /// Every release that the commit makes, or for a proposal would make once merged, in words.
    pub releases: Vec<String>,
    /// What it changes in the channels, and which of its releases they hold back, in whole sentences.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub channels: Vec<String>,
    pub files: Vec<String>,
    /// Those of the files that the commit deletes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deleted_files: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    /// For a proposal, the Markdown report on the whole branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
    /// For a proposal, where the remote is on a forge that flowpin knows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<String>,
    /// What happened otherwise than was asked, in whole sentences.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<String>,
    /// The same releases and channels, as values.
    #[serde(skip)]
    pub made: Vec<Arc<Release>>,
    #[serde(skip)]
    pub channel_effects: Vec<ChannelEffect>,
}

impl Authoring {
    pub fn new(deploy: Arc<Deploy>, proposals: Arc<Proposals>) -> Self {
        Self { settings: deploy.site.settings.clone(), deploy, proposals, queue: <_>::default() }
    }

    /// The full name of a proposal's branch.
    pub fn proposal(&self, name: &str) -> Result<String> {
        let own = name.strip_prefix(PROPOSALS).unwrap_or(name);
        if own == self.settings.branch || own.len() > 200 || !own.split('/').all(names::is_valid) {
            return Err(Error::invalid(format!("`{}` can't be the name of a proposal", words::clip(name, 100)))
                .hint(format!("name it other than the deploy branch; {}", names::RULE)));
        }
        Ok(format!("{PROPOSALS}{own}"))
    }

    /// Whom a commit that a person asks for is by.
    pub fn author_for(&self, caller: &Caller) -> Author {
        let user = if caller.is_local() { self.deploy.site.repo.user() } else { None };
        user.unwrap_or_else(|| Author::of(&caller.principal))
    }

    /// The branch that an agent's edit goes to.
    pub fn branch_for(&self, caller: &Caller, destination: &Destination) -> Result<String> {
        match &destination.branch {
            Some(name) => self.proposal(name),
            // Where only signed commits deploy, a person has to vouch for an agent's.
            None if self.settings.review_edits || self.settings.allowed_signers.is_some() => {
                Ok(format!("{PROPOSALS}{}-{}", caller.principal.handle(), hex::encode(system::random::<4>()?)))
            }
            None => Ok(self.settings.branch.clone()),
        }
    }

    /// Commits what `plan` makes of the branch's files. It is asked again whenever the branch moves meanwhile.
    ///
    /// This blocks between its waits, so it belongs in a heavy operation.
    pub async fn commit(&self, terms: Terms<'_>, plan: impl Fn(&dyn Tree) -> Result<Plan> + Sync) -> Result<Committed> {
        let mut committed = self.until_landed(&terms.branch, || self.try_commit(&terms, &plan)).await?;
        if let Some(commit) = committed.commit.filter(|_| committed.branch != self.settings.branch) {
            match self.proposals.open_pull_request(&committed.branch, commit).await {
                Ok(url) => committed.pull_request = url,
                Err(error) => committed.notices.push(format!(
                    "The branch is pushed, but its pull request could not be opened yet: {}. The daemon keeps trying.",
                    error.one_line()
                )),
            }
        }
        Ok(committed)
    }

    /// `attempt` gives nothing where the branch moved before it could.
    async fn until_landed<T, F>(&self, branch: &str, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<Option<T>>>,
    {
        let _first_in_line = self.queue.lock().await;
        for _ in 0..TRIES {
            if let Some(done) = attempt().await? {
                return Ok(done);
            }
        }
        Err(Error::unavailable(format!("`{branch}` kept moving")).hint("try again"))
    }

    async fn try_commit(
        &self,
        terms: &Terms<'_>,
        plan: &(impl Fn(&dyn Tree) -> Result<Plan> + Sync),
    ) -> Result<Option<Committed>> {
        let Terms { branch, destination, .. } = terms;
        let site = &self.deploy.site;
        let turn = site.repo.take_turn()?;
        let snapshot = self.deploy.reconciler.reconcile().await.untroubled()?;
        let tip = site.repo.reader().branch(branch)?;
        let is_proposal = *branch != self.settings.branch;
        let parents = match (tip, snapshot.tip) {
            // A merged proposal starts afresh. Its old head stays a parent, so that no force is needed to move the branch.
            (Some(old), Some(deploy_tip)) if is_proposal && self.proposals.unmerged_head(branch)?.is_none() => {
                if site.repo.is_ancestor(old, deploy_tip) { vec![deploy_tip] } else { vec![deploy_tip, old] }
            }
            (Some(tip), _) => vec![tip],
            (None, _) => vec![snapshot.serving()?.commit],
        };
        let parent = parents[0];
        ensure_expected(parent, destination.expected_commit.as_deref())?;
        let base = site.catalogs.tree(parent).await?;
        let mut plan = plan(&base)?;
        let unit = snapshot.unit(&plan.id);
        let revision = snapshot.head().revision(&unit);
        ensure_revision(revision, destination.expected_revision)?;
        plan.changes.retain(|change| base.bytes(&change.path).ok().as_ref() != Some(&change.content));
        let after = edit::edited(&base.inventory, &plan.changes);

        // A proposal is judged as what it will be once merged: one change on top of the deploy branch.
        let fork = match snapshot.tip {
            Some(deploy_tip) if is_proposal => site.repo.merge_base(deploy_tip, parent),
            _ => None,
        };
        let judged_on = fork.unwrap_or(parent);
        let mut judgement = self.deploy.judge_draft(Some(judged_on), &after, Level::Error).await?;
        if self.deploy.put_blame(judged_on, &after, &mut judgement).await? == Blame::Base {
            return Err(broken_branch(&self.settings.branch, judgement.diagnostics));
        }
        let releases = accept(judgement, &plan, terms)?;
        if terms.is_by_agent && !is_proposal {
            let [old, new] = Catalog::load_change(
                snapshot.serving().map_or(&base.inventory, |it| &it.inventory),
                &after,
                &site.repo,
            )?;
            ensure_locks_are_kept(&old, &new)?;
        }
        let mut report = None;
        if let Some(fork) = fork {
            report =
                Some(report::markdown(&self.deploy.compare(fork, End { inventory: &after, commit: None }).await?, &[]));
        }
        let own = releases.iter().find(|release| release.unit.id == plan.id);
        let channel_effects = ChannelEffect::all(&base.inventory, &after, &releases);
        let mut committed = Committed {
            id: plan.id.clone(),
            commit: None,
            branch: branch.clone(),
            changed: !plan.changes.is_empty(),
            dry_run: destination.dry_run,
            version: own.map(|release| &release.version).or(snapshot.head().latest_version(&unit)).cloned(),
            revision,
            bump: own.map_or(Some(Bump::None), |release| release.bump),
            reasons: own.map(|release| release.reasons.clone()).unwrap_or_default(),
            releases: releases.iter().map(|release| release.to_string()).collect(),
            files: plan.changes.iter().map(|change| change.path.clone()).collect(),
            deleted_files: plan.changes.iter().filter(|it| it.content.is_none()).map(|it| it.path.clone()).collect(),
            warnings: verdict::new_warnings(&base.inventory, &after, &site.repo)?,
            report,
            pull_request: None,
            notices: Vec::new(),
            made: releases,
            channels: channel_effects.iter().map(ToString::to_string).collect(),
            channel_effects,
        };
        let paths: Vec<String> = committed.files.iter().map(|path| site.repo.project().join(path)).collect();
        land::ensure_clean(&site.repo, branch, &paths)?;
        if destination.dry_run || !committed.changed {
            return Ok(Some(committed));
        }

        let explanation = destination.message.as_deref();
        let mut reasons = committed.reasons.clone();
        if judged_on != parent {
            // The release is that of the whole proposal, and the message is about this commit.
            let [old, new] = Catalog::load_change(&base.inventory, &after, &site.repo)?;
            let comparison = change::compare(&old, &new);
            let own = comparison.all().filter(|(_, change)| change.id == plan.id);
            reasons = own.flat_map(|(_, change)| &change.reasons).map(|reason| reason.text.clone()).collect();
        }
        let mut message = edit::message::commit_message(&plan, explanation, &reasons, &committed.releases);
        message.extend(terms.switch.iter().map(|(_, switch)| format!("\n{}\n", switch.trailer())));
        let tree = site.repo.reader().write_tree(site.repo.reader().commit(parent)?.tree, &plan.changes)?;
        let new = NewCommit { parents, tree, author: &terms.author, message: &message };
        let commit = match is_proposal {
            true => new.write_proposed(&site.repo, terms.is_by_agent, &mut committed.notices)?,
            false => new.write(site)?,
        };
        let committed = match self.land(&turn, terms, branch, tip, commit).await? {
            Moved::Done => Committed { commit: Some(commit), ..committed },
            Moved::Overtaken => return Ok(None),
            Moved::Rejected(why) if is_proposal => return Err(land::rejected(branch, &why)),
            Moved::Rejected(why) => {
                let commit = new.write_proposed(&site.repo, terms.is_by_agent, &mut committed.notices)?;
                let (proposal, commit) = self.propose_instead(&turn, terms, &new, commit).await?;
                committed.notices.push(format!(
                    "The remote takes no push to `{branch}` ({why}), so this is the proposal `{proposal}`. \
                     Nothing changes until someone merges it."
                ));
                let comparison = self.deploy.compare(parent, End { inventory: &after, commit: None }).await?;
                let report = Some(report::markdown(&comparison, &[]));
                Committed { commit: Some(commit), branch: proposal, report, ..committed }
            }
        };
        drop(turn);
        let deployed = self.deploy.reconciler.reconcile().await;
        Ok(Some(Committed { revision: deployed.head().revision(&deployed.unit(&plan.id)), ..committed }))
    }

    async fn land(
        &self,
        turn: &Turn<'_>,
        terms: &Terms<'_>,
        branch: &str,
        tip: Option<CommitId>,
        commit: CommitId,
    ) -> Result<Moved> {
        let deed = terms.switch.clone().map(|(by, switch)| (by, switch.act(commit, branch.to_owned())));
        self.move_audited(turn, branch, (tip, Some(commit)), deed).await
    }

    /// Pushes a commit that a protected deploy branch has turned down to a proposal, and gives its branch and head. The
    /// name follows from the change, so asking twice makes one proposal.
    async fn propose_instead(
        &self,
        turn: &Turn<'_>,
        terms: &Terms<'_>,
        new: &NewCommit<'_>,
        commit: CommitId,
    ) -> Result<(String, CommitId)> {
        let subject = new.message.lines().next().unwrap_or_default().to_lowercase();
        let words: Vec<&str> =
            subject.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let digest = hex::encode(Sha256::digest(format!("{} {}", new.parents[0], new.tree)));
        let branch = format!("{PROPOSALS}{:.60}-{digest:.8}", words.join("-"));
        if let Some(head) = self.deploy.site.repo.reader().branch(&branch)? {
            return Ok((branch, head));
        }
        match self.land(turn, terms, &branch, None, commit).await? {
            Moved::Rejected(why) => Err(land::rejected(&branch, &why)),
            Moved::Done => Ok((branch, commit)),
            // Another replica has just made the same proposal.
            Moved::Overtaken => Ok((branch.clone(), self.deploy.site.repo.reader().branch(&branch)?.unwrap_or(commit))),
        }
    }
}

/// The releases of a plan that may be committed.
fn accept(judgement: Judgement, plan: &Plan, terms: &Terms<'_>) -> Result<Vec<Arc<Release>>> {
    if judgement.is_refusal() {
        let mut refusal =
            Error::refused("the change doesn't pass the check, and nothing was written").code(Code::CheckFailed);
        if judgement.diagnostics.iter().any(|diagnostic| diagnostic.rule == rules::SCENARIO_FAILED.id) {
            refusal = refusal.next(Next::UpdateScenarios);
        }
        return Err(refusal.with_diagnostics(judgement.diagnostics));
    }
    let units = judgement.releases.iter().map(|release| &release.unit);
    let others: Vec<_> = units.filter(|unit| unit.is_workflow() && unit.id != plan.id).map(|unit| &unit.id).collect();
    if !terms.may_change_others && !others.is_empty() {
        let others = words::listed(others, 20);
        return Err(Error::refused(format!("restoring `{}` with all that it needs also changes {others}", plan.id))
            .code(Code::NeedsConfirmation)
            .next(Next::Confirm));
    }
    Ok(judgement.releases)
}

fn broken_branch(branch: &str, errors: Vec<Diagnostic>) -> Error {
    Error::refused(format!("`{branch}` fails the check by itself, so nothing was written; this change adds no error"))
        .code(Code::CheckFailed)
        .hint(format!("fix `{branch}` or roll it back, and then try again"))
        .with_diagnostics(errors)
}

fn ensure_locks_are_kept(live: &Catalog, edited: &Catalog) -> Result<()> {
    let Some((name, why)) = weakened(live, edited) else { return Ok(()) };
    Err(Error::refused(format!("this would weaken `{name}`, since {why}; nothing was written"))
        .hint("that is for a person to merge, so send it as a proposal, with `branch`"))
}

fn ensure_expected(commit: CommitId, expected: Option<&str>) -> Result<()> {
    let Some(expected) = expected else { return Ok(()) };
    if HashPrefix::parse(expected).is_some_and(|prefix| commit.starts_with(&prefix)) {
        return Ok(());
    }
    Err(Error::refused(format!("the branch is at {commit}, not at expectedCommit `{}`", words::clip(expected, 64)))
        .code(Code::StaleRevision)
        .hint(format!("read `<id>@{commit}`, and repeat the edit with that commit")))
}

fn ensure_revision(revision: usize, expected: Option<usize>) -> Result<()> {
    let Some(expected) = expected.filter(|expected| *expected != revision) else { return Ok(()) };
    Err(Error::refused(format!("WORKFLOW_REVISION_CONFLICT: it is at revision {revision}, not {expected}"))
        .code(Code::StaleRevision)
        .hint("read it again, and repeat the edit with the `revision` of that reply"))
}
