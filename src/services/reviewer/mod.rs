//! The daemon's voice on a forge: a verdict on each pull request and each deploy, and a pull request for each proposal.
//!
//! It is a task of its own that holds no lock while it waits, so a forge that is down delays nothing else.

mod backlog;
mod independence;
mod requests;
mod statuses;
mod wording;

use std::sync::Arc;

use self::backlog::Backlog;
use self::requests::review_subject;
use super::api::Api;
use super::app::App;
use super::deploy::Upstream;
use super::teller::Teller;
use crate::adapters::forge::{Forge, PullRequest};
use crate::adapters::threads::{blocking, catching_panics, heavy};
use crate::model::error::{Error, Result};
use crate::model::proposal::{PROPOSALS, State};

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
    let (mut backlog, mut rounds, mut round_failure) = (Backlog::default(), 0, None);
    let (mut last_failure, mut last_trouble) = (None, None);
    loop {
        tokio::select! {
            () = reviewer.upstream.next_fetch() => {
                round_failure = heavy(reviewer.round(rounds, &mut backlog)).await.err();
                rounds += 1;
            }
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
    async fn round(&self, number: usize, backlog: &mut Backlog) -> Result<()> {
        self.forge.ensure_unpaused()?;
        let mut results = vec![self.report_deploys().await];
        let requests = self.forge.open_requests(&self.app.settings.branch).await?;
        results.extend([self.open_missing_requests(&requests).await, self.forget_closed(&requests)]);
        results.push(self.withdraw_from_diverted(&requests).await);
        let (mut due, mut reviewed) = (Vec::new(), Vec::new());
        if let Some(ground) = self.ground().await {
            for request in requests {
                match self.app.store.told(&review_subject(&request)).await?.unwrap_or_default() {
                    told if told == ground.news(&request) => reviewed.push(request),
                    told => due.push((told.starts_with(&request.head.to_string()), request)),
                }
            }
        }
        backlog.replace(due);
        results.push(self.renew_statuses(&reviewed, number).await);
        results.into_iter().collect()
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
            let has_one = requests.iter().any(|request| request.branch.as_ref() == Some(&branch));
            if !head.is_flowpins() || has_one || proposals.has_had_pull_request(&branch, head.id).await? {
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
}
