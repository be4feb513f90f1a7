//! Proposals: the branches under `proposals/`, what merging each would do, and their pull requests.
//!
//! Nearly all of this runs the git program, so it belongs in a heavy operation.

mod assessment;
mod merge;
mod trials;

use std::sync::Arc;

use indexmap::IndexSet;

pub use self::assessment::Assessment;
pub use self::merge::Manner;
use super::deploy::{Deploy, Site};
use crate::adapters::git::{self, Author, Commit, Oid};
use crate::adapters::store::Leased;
use crate::model::change::report;
use crate::model::edit::message;
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::proposal::{Outlook, PROPOSALS, Proposal, State};
use crate::model::words;

const CACHED: usize = 2_000;
/// Of one proposal.
const SHOWN_MESSAGES: usize = 50;
const MESSAGE_CHARS: usize = 4_000;
/// Of which the authors are listed.
const MOST_COMMITS: usize = 1_000;
const NAME_CHARS: usize = 100;

pub struct Proposals {
    deploy: Arc<Deploy>,
    /// By the project's tree on the deploy branch, and a proposal's head. None for a branch about something else.
    outlooks: quick_cache::sync::Cache<(Oid, CommitId), Option<Outlook>>,
    /// The heads that were found merged, and the tip at the time. That stays so until a force-push.
    merged: quick_cache::sync::Cache<CommitId, CommitId>,
}

impl Proposals {
    pub fn new(deploy: Arc<Deploy>) -> Self {
        Self { deploy, outlooks: quick_cache::sync::Cache::new(CACHED), merged: quick_cache::sync::Cache::new(CACHED) }
    }

    fn site(&self) -> &Site {
        &self.deploy.site
    }

    /// Every branch under `proposals/` with its head, newest first.
    pub fn branches(&self) -> Result<Vec<(String, Commit)>> {
        let reader = self.site().repo.reader();
        let named = |(name, id): (String, Oid)| Some((format!("{PROPOSALS}{name}"), reader.commit(id.into()).ok()?));
        let mut branches: Vec<_> =
            reader.references(&git::branch_ref(PROPOSALS))?.into_iter().filter_map(named).collect();
        branches.sort_by_key(|(_, head)| std::cmp::Reverse(head.time));
        Ok(branches)
    }

    /// The newest proposals that change this project and have not been merged.
    pub async fn open(&self, limit: usize) -> Result<Vec<Proposal>> {
        let Some(tip) = self.site().tip()? else { return Ok(Vec::new()) };
        let mut open = Vec::new();
        for (branch, head) in self.branches()? {
            if open.len() >= limit {
                break;
            }
            if let Some(outlook) = self.outlook(tip, head.id).await?.filter(|outlook| outlook.state != State::Merged) {
                open.push(self.describe(branch, tip, head.id, outlook).await?);
            }
        }
        Ok(open)
    }

    /// One proposal, open or merged, by its name with or without `proposals/`.
    pub async fn find(&self, name: &str) -> Result<Proposal> {
        let branch = format!("{PROPOSALS}{}", name.strip_prefix(PROPOSALS).unwrap_or(name));
        let head = self.site().repo.reader().branch(&branch)?;
        let Some((tip, head)) = self.site().tip()?.zip(head) else {
            let branches = self.branches()?;
            return Err(Error::not_found(format!("there is no proposal `{}`", words::clip(&branch, 200)))
                .hint(words::suggest_or_list(&branch, branches.iter().map(|(name, _)| name.as_str()))));
        };
        let outlook = self.outlook(tip, head).await?.ok_or_else(|| {
            Error::not_found(format!("`{branch}` changes nothing in `{}`", self.site().repo.project()))
                .hint("it may be about another project of this repository")
        })?;
        self.describe(branch, tip, head, outlook).await
    }

    /// The head of a proposal's branch, unless that has been merged and the next edit starts afresh.
    pub fn unmerged_head(&self, branch: &str) -> Result<Option<CommitId>> {
        let head = self.site().repo.reader().branch(branch)?;
        let tip = self.site().tip()?;
        Ok(head.filter(|head| !tip.is_some_and(|tip| self.is_merged(tip, *head))))
    }

    /// A branch that git can't merge at all counts as open, and its assessment says why.
    fn is_merged(&self, tip: CommitId, head: CommitId) -> bool {
        let snapshot = self.deploy.reconciler.last();
        let is_on_chain = |commit| snapshot.ledger().is_ok_and(|ledger| ledger.position_on_chain(commit).is_some());
        if self.merged.get(&head).is_some_and(|then| then == tip || is_on_chain(then)) {
            return true;
        }
        let repo = &self.site().repo;
        let is_merged =
            repo.merge_base(tip, head).is_some_and(|fork| merge::is_merged(repo, [fork, tip, head]).unwrap_or(false));
        if is_merged {
            self.merged.insert(head, tip);
        }
        is_merged
    }

    async fn outlook(&self, tip: CommitId, head: CommitId) -> Result<Option<Outlook>> {
        let key = (self.site().repo.reader().project_tree(tip)?, head);
        if let Some(known) = self.outlooks.get(&key) {
            return Ok(known);
        }
        let outlook = match self.find_outlook(tip, head).await {
            // One branch that can't be merged must not hide the others. The cause may pass, so it isn't kept.
            Err(error) => {
                return Ok(Some(Outlook::of_error(error)));
            }
            Ok(outlook) => outlook,
        };
        self.outlooks.insert(key, outlook.clone());
        Ok(outlook)
    }

    async fn find_outlook(&self, tip: CommitId, head: CommitId) -> Result<Option<Outlook>> {
        if self.is_merged(tip, head) {
            return Ok(Some(Outlook::only(State::Merged)));
        }
        let repo = &self.site().repo;
        let fork = repo.merge_base(tip, head).unwrap_or(tip);
        let [before, after] = [fork, head].map(|commit| repo.reader().commit(commit).map(|commit| commit.tree));
        let (before, after) = (before?, after?);
        repo.reader().ensure_small_change(before, after)?;
        let mut other_files = repo.changed_paths(before, after)?;
        if other_files.iter().all(|path| repo.project().strip(path).is_none()) {
            return Ok(None);
        }
        let assessment = Assessment::of(&self.deploy, tip, head, Manner::ByNode).await?;
        let is_read = |path: &str| {
            [&assessment.before, &assessment.after]
                .iter()
                .any(|it| it.item(path).is_some_and(|file| !file.is_foreign()))
        };
        other_files.retain(|path| !repo.project().strip(path).is_some_and(is_read));
        Ok(Some(Outlook { other_files, ..assessment.outlook() }))
    }

    async fn describe(&self, branch: String, tip: CommitId, head: CommitId, outlook: Outlook) -> Result<Proposal> {
        let pull_request = self.site().store.told(&pull_request_subject(&branch)).await?;
        let reader = self.site().repo.reader();
        let own = self.site().repo.line_between(tip, head, &[])?.into_iter().take(SHOWN_MESSAGES);
        let commits = own.map(|commit| reader.commit(commit)).collect::<git::Result<Vec<_>>>()?;
        let last = reader.commit(head)?;
        let first = commits.first().unwrap_or(&last);
        Ok(Proposal {
            branch,
            commit: head,
            subject: words::clip(first.subject(), 200),
            author: first.author.clone(),
            authors: names(&self.authors(tip, head)?),
            created: words::timestamp(first.authored),
            time: words::timestamp(last.time),
            messages: commits.iter().map(|commit| words::clip(commit.message.trim_end(), MESSAGE_CHARS)).collect(),
            outlook,
            pull_request: pull_request.and_then(|news| Some(news.split_once(' ')?.1.to_owned())),
        })
    }

    /// Everyone who wrote a commit of a branch, in the order of their first.
    pub fn authors(&self, tip: CommitId, head: CommitId) -> Result<Vec<Author>> {
        let (repo, reader) = (&self.site().repo, self.site().repo.reader());
        let own = repo.commits_between(Some(tip), head)?.into_iter().take(MOST_COMMITS).rev().chain([head]);
        let author =
            |commit: Commit| Author { name: words::clip(&commit.author, NAME_CHARS), email: commit.author_email };
        let authors = own.map(|commit| Ok(author(reader.commit(commit)?)));
        Ok(authors.collect::<Result<IndexSet<_>>>()?.into_iter().collect())
    }

    /// Opens a pull request for a proposal, or finds the one that is open. Gives nothing where there is no forge.
    pub async fn open_pull_request(&self, branch: &str, head: CommitId) -> Result<Option<String>> {
        let Site { forge: Some(forge), repo, settings, .. } = self.site() else { return Ok(None) };
        let commit = repo.reader().commit(head)?;
        let mut paragraphs = commit.message.split("\n\n").map(|text| words::one_line(&message::as_typed(text)));
        // A forge makes the title the message of a merge.
        let title = message::inert(&paragraphs.next().unwrap_or_default());
        // The list of changes that ends the message is in the report as well.
        let reason = paragraphs.next().filter(|text| !text.starts_with("- "));
        let reason = reason.map(|text| format!("\n\nThe reason given: {}", report::markdown_line(&text)));
        // The comment names the authors, since more may come.
        let text = format!("Proposed through flowpin.{}", reason.unwrap_or_default());
        // An edit and the reviewer may both come here, and Gitea takes two pull requests of one branch if they arrive at once.
        let store = &self.site().store;
        let lease = store.lease(&Leased::News(format!("opening {branch}"))).await?;
        let opened = forge.open_request(branch, &settings.branch, &title, &text).await;
        store.release(lease).await;
        let url = opened?;
        self.note_pull_request(branch, head, &url).await?;
        Ok(Some(url))
    }

    pub async fn note_pull_request(&self, branch: &str, head: CommitId, url: &str) -> Result<()> {
        let (subject, news) = (pull_request_subject(branch), format!("{head} {url}"));
        if self.site().store.told(&subject).await?.as_ref() != Some(&news) {
            self.site().store.set_told(&subject, &news).await?;
        }
        Ok(())
    }

    /// Whether this head has had a pull request. One that a person closed must stay closed.
    pub async fn has_had_pull_request(&self, branch: &str, head: CommitId) -> Result<bool> {
        let news = self.site().store.told(&pull_request_subject(branch)).await?;
        Ok(news.is_some_and(|news| news.starts_with(&head.to_string())))
    }
}

/// Each once, though someone may have written under two addresses.
pub fn names(authors: &[Author]) -> Vec<String> {
    authors.iter().map(|author| author.name.clone()).collect::<IndexSet<_>>().into_iter().collect()
}

/// Its news is a head of the branch, a space, and the URL of the pull request. This is a stored format.
fn pull_request_subject(branch: &str) -> String {
    format!("pull request of {branch}")
}
