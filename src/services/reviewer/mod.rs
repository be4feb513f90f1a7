//! The daemon's voice on a forge: a verdict on each pull request and each deploy, and a pull request for each proposal.
//!
//! It is a task of its own that holds no lock while it waits, so a forge that is down delays nothing else.

mod backlog;
mod wording;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use self::backlog::Backlog;
use super::api::{Api, GetTraffic, ReplayOnFiles};
use super::app::App;
use super::deploy::{Upstream, pull_request_folder};
use super::proposals::{Assessment, Manner};
use super::teller::Teller;
use crate::adapters::forge::{CommitStatus, Forge, PullRequest};
use crate::adapters::git::Author;
use crate::adapters::system;
use crate::adapters::threads::{blocking, catching_panics, heavy};
use crate::model::access::Caller;
use crate::model::change::Comparison;
use crate::model::error::{Error, ErrorKind, Result};
use crate::model::ids::CommitId;
use crate::model::proposal::{Outlook, PROPOSALS, State};

/// The newest records of the ledger that get a status, if their commits are recent. A mirror's first walk has thousands.
const REPORTED_DEPLOYS: usize = 20;
const RECENT: Duration = Duration::from_secs(24 * 3_600);
/// For each workflow that a pull request changes.
const REPLAYED_RUNS: usize = 200;

struct Reviewer<'a> {
    app: &'a App,
    api: &'a Api,
    forge: &'a Forge,
    upstream: &'a Upstream,
    teller: &'a Teller,
}

/// What a [`Reviewer`] borrows, for each task that needs one.
struct Shared {
    app: Arc<App>,
    api: Api,
    teller: Teller,
}

impl Shared {
    fn reviewer(&self) -> Option<Reviewer<'_>> {
        let Self { app, api, teller } = self;
        Some(Reviewer {
            app,
            api,
            forge: app.deploy.site.forge.as_ref()?,
            upstream: app.deploy.upstream.as_deref()?,
            teller,
        })
    }

    async fn review(self: Arc<Self>, request: PullRequest) -> Result<()> {
        let Some(reviewer) = self.reviewer() else { return Ok(()) };
        catching_panics(heavy(reviewer.review_request(&request))).await
    }
}

/// Does a round after each fetch, and in between the reviews that those find due. It never returns.
pub async fn review(app: Arc<App>, api: Api) {
    let shared = Arc::new(Shared { teller: Teller::new(app.store.clone()), app, api });
    let Some(reviewer) = shared.reviewer() else { return std::future::pending().await };
    let (mut backlog, mut round_failure) = (Backlog::default(), None);
    let (mut last_failure, mut last_trouble) = (None, None);
    loop {
        tokio::select! {
            () = reviewer.upstream.next_fetch() => round_failure = heavy(reviewer.round(&mut backlog)).await.err(),
            () = backlog.progress() => {}
        }
        if reviewer.forge.ensure_unpaused().is_ok() {
            backlog.start_next(|request| shared.clone().review(request));
        }
        let failure = round_failure.as_ref().map(Error::one_line).or_else(|| backlog.failure());
        match &failure {
            _ if failure == last_failure => {}
            Some(cause) => tracing::warn!(cause, "could not bring the forge up to date; will try again"),
            None => tracing::info!("the forge is up to date again"),
        }
        let trouble = Some(failure.clone().or_else(|| backlog.delay()));
        if trouble != last_trouble {
            blocking(|| reviewer.upstream.note_forge_trouble(trouble.as_ref().and_then(Option::as_deref)));
        }
        (last_failure, last_trouble) = (failure, trouble);
    }
}

impl Reviewer<'_> {
    /// Tells of the deploys, and lines the pull requests up. One subject's failure holds up no other, and the first is
    /// given at the end.
    async fn round(&self, backlog: &mut Backlog) -> Result<()> {
        self.forge.ensure_unpaused()?;
        let mut results = vec![self.report_deploys().await];
        let requests = self.forge.open_requests(&self.app.settings.branch).await?;
        results.extend([self.open_missing_requests(&requests).await, self.forget_closed(&requests)]);
        let mut due = Vec::new();
        for request in requests {
            let Some((_, news)) = self.basis_of(&request) else { continue };
            let told = self.app.store.told(&review_subject(&request)).await?.unwrap_or_default();
            if told != news {
                due.push((told.starts_with(&request.head.to_string()), request));
            }
        }
        backlog.replace(due);
        results.into_iter().collect()
    }

    async fn report_deploys(&self) -> Result<()> {
        let ledger = self.app.deploy.reconciler.last().ledger()?.clone();
        let mut seen = HashSet::new();
        let newest_first = ledger.records().iter().rev().filter(|it| it.reached_the_branch() && seen.insert(it.commit));
        let records: Vec<_> = newest_first.take(REPORTED_DEPLOYS).collect();
        for (age, record) in records.into_iter().enumerate() {
            if age == 0 || record.committed_at > system::ago(RECENT) {
                let url = format!("{}/", self.app.settings.public_url);
                let status = CommitStatus { is_good: record.was_deployed(), description: wording::deploy(record), url };
                let subject = format!("deploy of {}", record.commit);
                self.teller
                    .tell(&subject, &status.description, self.forge.set_status(record.commit, None, &status))
                    .await?;
            }
        }
        Ok(())
    }

    /// For the proposals that were made while the forge was down, or by a process without its token.
    async fn open_missing_requests(&self, requests: &[PullRequest]) -> Result<()> {
        let proposals = &self.app.proposals;
        for PullRequest { branch, head, url, .. } in requests {
            if let Some(branch) = branch.as_ref().filter(|branch| branch.starts_with(PROPOSALS)) {
                proposals.note_pull_request(branch, *head, url).await?;
            }
        }
        let mut results = Vec::new();
        for (branch, head) in proposals.branches()? {
            // A person who pushes a branch opens its pull request when they are ready.
            let is_flowpins = head.committer == Author::flowpin().name;
            let has_one = requests.iter().any(|request| request.branch.as_ref() == Some(&branch));
            if !is_flowpins || has_one || proposals.has_had_pull_request(&branch, head.id).await? {
                continue;
            }
            let opening = async {
                if proposals.find(&branch).await.is_ok_and(|proposal| proposal.outlook.state != State::Merged) {
                    proposals.open_pull_request(&branch, head.id).await?;
                }
                Ok(())
            };
            results.push(self.teller.tell(&format!("opening of {branch}"), &head.id.to_string(), opening).await);
        }
        results.into_iter().collect()
    }

    /// The tip that a request is judged against, and all that the verdict depends on: the head, the project's files in
    /// that tip, and flowpin's rules.
    fn basis_of(&self, request: &PullRequest) -> Option<(CommitId, String)> {
        // The ledger's tip is the same for all replicas. One that hasn't fetched it yet leaves the review to the others.
        let tip = self.app.deploy.reconciler.last().head().tip.as_ref()?.commit;
        let files = self.app.repo.reader().project_tree(tip).ok()?;
        Some((tip, format!("{} on {files} by {}", request.head, env!("CARGO_PKG_VERSION"))))
    }

    async fn review_request(&self, request: &PullRequest) -> Result<()> {
        let Some((tip, news)) = self.basis_of(request) else { return Ok(()) };
        self.teller.tell(&review_subject(request), &news, self.judge_and_post(request, tip)).await
    }

    async fn judge_and_post(&self, request: &PullRequest, tip: CommitId) -> Result<()> {
        let App { deploy, settings, store, .. } = self.app;
        self.fetch_head(request).await?;
        let (outlook, report) = match self.judge(request, tip).await {
            // The pull request's own fault, such as a tree past the limits, is a verdict too.
            Err(error) if error.kind == ErrorKind::Refused => {
                let outlook = Outlook::of_error(error);
                let report = wording::report(&outlook, &Comparison::default(), Vec::new(), Vec::new());
                (Some(outlook), report)
            }
            judged => judged?,
        };
        let status = CommitStatus {
            is_good: outlook.as_ref().is_none_or(|outlook| outlook.state == State::Ready),
            description: outlook.as_ref().map_or(wording::UNTOUCHED.to_owned(), |it| it.summary(&settings.branch)),
            url: request.url.clone(),
        };
        // Most pull requests of a large repository are about something else. They get a status, since the forge may
        // require one, and no comment.
        let comment = format!("comment on {}", request.url);
        let mut commented = Ok(());
        if outlook.is_some() || store.told(&comment).await?.is_some() {
            let text = wording::comment(outlook.as_ref(), &report, request.head, &settings.branch);
            commented = self.forge.keep_comment(request, &wording::marker(deploy.site.repo.project()), &text).await;
            store.set_told(&comment, "made").await?;
        }
        let (subject, news) =
            (format!("status of {}", request.url), format!("{} {}", request.head, status.description));
        if store.told(&subject).await?.as_ref() != Some(&news) {
            self.forge.set_status(request.head, Some(request), &status).await?;
            store.set_told(&subject, &news).await?;
        }
        commented
    }

    async fn fetch_head(&self, request: &PullRequest) -> Result<()> {
        let has_it = || self.app.repo.reader().has_commit(request.head);
        if !has_it() {
            let ours = format!("{}{}", pull_request_folder(self.app.repo.project()), request.number);
            self.upstream.fetch_foreign(&self.forge.head_ref(request), &ours).await?;
        }
        if has_it() { Ok(()) } else { Err(Error::unavailable("its head can't be fetched yet")) }
    }

    /// The verdict and the report, or no verdict where the pull request changes nothing that flowpin reads.
    async fn judge(&self, request: &PullRequest, tip: CommitId) -> Result<(Option<Outlook>, String)> {
        let App { deploy, repo, .. } = self.app;
        let untouched = Ok((None, String::new()));
        if let Some(fork) = repo.merge_base(tip, request.head)
            && repo.reader().project_tree(fork)? == repo.reader().project_tree(request.head)?
        {
            return untouched;
        }
        let assessment = Assessment::of(deploy, tip, request.head, Manner::ByLine).await?;
        let Assessment { before, after, .. } = &assessment;
        if before.differences(after).all(|file| file.is_foreign()) {
            return untouched;
        }
        let (outlook, comparison) = (assessment.outlook(), assessment.comparison(deploy).await?);
        let replays = match (outlook.state, &request.branch) {
            (State::Ready, Some(_)) => self.replay(&assessment, &comparison).await?,
            // By choosing its conditions, a stranger could read real answers off the counts, a bit at a time.
            (State::Ready, None) if !comparison.workflows.is_empty() => vec![wording::NO_REPLAY_FOR_FORKS.to_owned()],
            _ => Vec::new(),
        };
        let traffic = self.api.call(&Caller::local(), GetTraffic::of(&comparison)).await?;
        let report = wording::report(&outlook, &comparison, traffic.lines, replays);
        Ok((Some(outlook), report))
    }

    async fn replay(&self, assessment: &Assessment, comparison: &Comparison) -> Result<Vec<String>> {
        let workflows = comparison.workflow_names();
        if workflows.is_empty() {
            return Ok(Vec::new());
        }
        let replay =
            ReplayOnFiles { inventory: assessment.after.clone(), workflows: Some(workflows), limit: REPLAYED_RUNS };
        Ok(wording::replays(&self.api.call(&Caller::local(), replay).await?))
    }

    /// Lets `git gc` have the commits of the forks' pull requests that are no longer open.
    fn forget_closed(&self, requests: &[PullRequest]) -> Result<()> {
        let (reader, folder) = (self.app.repo.reader(), pull_request_folder(self.app.repo.project()));
        let mut closed = reader.reference_names(&folder)?;
        for request in requests {
            closed.remove(&format!("{folder}{}", request.number));
        }
        if !closed.is_empty() {
            blocking(|| reader.delete_references(closed))?;
        }
        Ok(())
    }
}

fn review_subject(request: &PullRequest) -> String {
    format!("review of {}", request.url)
}
