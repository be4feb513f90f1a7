//! Getting each verdict to the place where the forge reads it, and keeping it there.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::join_all;

use super::{Reviewer, wording};
use crate::adapters::forge::{CommitStatus, Light, PIPELINE_FILE, Posting, PullRequest};
use crate::adapters::system;
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::release::Record;

/// The newest records of the ledger that get a status, if their commits are recent. A mirror's first walk has thousands.
const REPORTED_DEPLOYS: usize = 20;
const RECENT: Duration = Duration::from_secs(24 * 3_600);
/// How long a deploy's status waits for the commit's pipeline.
const PIPELINE_PATIENCE: Duration = Duration::from_secs(600);
/// Of the green verdicts, and of the others. On GitLab, each takes a request.
const RENEWED_IN_A_ROUND: usize = 25;

impl Reviewer<'_> {
    pub(super) async fn report_deploys(&self) -> Result<()> {
        let ledger = self.app.deploy.reconciler.last().ledger()?.clone();
        let mut seen = HashSet::new();
        let newest_first = ledger.records().iter().rev().filter(|it| it.reached_the_branch() && seen.insert(it.commit));
        let records: Vec<_> = newest_first.take(REPORTED_DEPLOYS).collect();
        for (age, record) in records.into_iter().enumerate() {
            let (subject, status) = (format!("deploy of {}", record.commit), self.status_of_deploy(record));
            if age > 0 && record.committed_at < system::ago(RECENT)
                || self.teller.has_told(&subject, &status.description).await?
            {
                continue;
            }
            let has_pipeline_file = self.has_pipeline_file(record.commit);
            let posting = self.forge.posting_on_branch(&self.app.settings.branch, &status, has_pipeline_file).await?;
            let is_done = match &posting {
                Some(posting) => self.post(posting).await?,
                None => record.seen_at < system::ago(PIPELINE_PATIENCE),
            };
            if is_done {
                self.app.store.set_told(&subject, &status.description).await?;
            }
        }
        Ok(())
    }

    fn status_of_deploy(&self, record: &Record) -> CommitStatus {
        CommitStatus {
            commit: record.commit,
            light: if record.was_deployed() { Light::Green } else { Light::Red },
            description: wording::deploy(record),
            url: format!("{}/", self.app.settings.public_url),
        }
    }

    /// The last that a pull request was given, if that was on the head that it has now.
    pub(super) async fn verdict_on(&self, request: &PullRequest) -> Result<Option<CommitStatus>> {
        let stored = self.app.store.told(&verdict_subject(request)).await?;
        let status = stored.and_then(|json| serde_json::from_str::<CommitStatus>(&json).ok());
        Ok(status.filter(|status| status.commit == request.head))
    }

    pub(super) async fn give_verdict(&self, request: &PullRequest, light: Light, description: String) -> Result<()> {
        let status = CommitStatus { commit: request.head, light, description, url: request.url.clone() };
        self.app.store.set_told(&verdict_subject(request), &serde_json::json!(status).to_string()).await?;
        self.show(request, &status).await
    }

    /// Posts again the verdicts whose place has changed, or has been given another. Where there are many, they take turns.
    pub(super) async fn renew_statuses(&self, requests: &[PullRequest], round: usize) -> Result<()> {
        let (mut green, mut others) = (Vec::new(), Vec::new());
        for request in requests {
            if let Some(status) = self.verdict_on(request).await? {
                if status.light == Light::Green { &mut green } else { &mut others }.push((request, status));
            }
        }
        let turns = [&others, &green].into_iter().filter_map(|all| {
            all.chunks(RENEWED_IN_A_ROUND).nth(round.checked_rem(all.len().div_ceil(RENEWED_IN_A_ROUND))?)
        });
        let showing: Vec<_> = turns.flatten().map(|(request, status)| self.show(request, status)).collect();
        join_all(showing).await.into_iter().collect()
    }

    async fn show(&self, request: &PullRequest, status: &CommitStatus) -> Result<()> {
        let snapshot = self.app.deploy.reconciler.last();
        let tip = snapshot.head().tip.as_ref().map(|record| record.commit);
        // A head that has come onto the deploy branch has one status for both, and what the deploy came to counts.
        let deploy = snapshot.ledger()?.record_of(request.head).filter(|record| {
            record.reached_the_branch() && tip.is_some_and(|tip| self.app.repo.is_ancestor(record.commit, tip))
        });
        let status = deploy.map_or_else(|| status.clone(), |record| self.status_of_deploy(record));
        let has_pipeline_file = tip.into_iter().chain([request.head]).any(|commit| self.has_pipeline_file(commit));
        match self.forge.posting_on_request(request, &status, has_pipeline_file).await? {
            Some(posting) => self.post(&posting).await.map(drop),
            None => Ok(()),
        }
    }

    /// Gives `false` where another process is at it.
    async fn post(&self, posting: &Posting) -> Result<bool> {
        self.teller.tell(&posting.place, &posting.news(), self.forge.post(posting)).await?;
        self.teller.has_told(&posting.place, &posting.news()).await
    }

    fn has_pipeline_file(&self, commit: CommitId) -> bool {
        let reader = self.app.repo.reader();
        let found =
            reader.commit(commit).and_then(|it| reader.files(it.tree, |_| false, |file| file.path == PIPELINE_FILE));
        found.is_ok_and(|found| !found.is_empty())
    }
}

fn verdict_subject(request: &PullRequest) -> String {
    format!("verdict on {}", request.url)
}
