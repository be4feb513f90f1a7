//! The review of one pull request: its verdict, and the comment that explains it.

use std::collections::BTreeSet;

use super::{Reviewer, independence, wording};
use crate::adapters::forge::{Light, PullRequest};
use crate::adapters::threads::blocking;
use crate::model::access::Caller;
use crate::model::change::Comparison;
use crate::model::change::report::Section;
use crate::model::error::{Error, ErrorKind, Result};
use crate::model::ids::CommitId;
use crate::model::proposal::{Outlook, PROPOSALS, State};
use crate::model::trial::PostedTrial;
use crate::services::api::{GetTraffic, ReplayOnFiles};
use crate::services::app::App;
use crate::services::deploy::pull_request_folder;
use crate::services::proposals::{self, Assessment, Manner};

/// For each workflow that a pull request changes.
const REPLAYED_RUNS: usize = 200;
/// Its news is the numbers of the pull requests that were last seen open, as JSON. This is a stored format.
const OPEN_REQUESTS: &str = "open pull requests";

/// What every pull request is judged against.
pub(super) struct Ground {
    tip: CommitId,
    /// The project's files in that tip, the versions that are taken, flowpin's rules, and the posted trials.
    identity: String,
}

impl Ground {
    /// All that the verdict on a pull request depends on.
    pub(super) fn news(&self, request: &PullRequest) -> String {
        let approvers = request.approvers.as_ref().map(|logins| format!(" approved by {}", serde_json::json!(logins)));
        format!("{} on {}{}", request.head, self.identity, approvers.unwrap_or_default())
    }
}

impl Reviewer<'_> {
    /// The ledger's tip is the same for all replicas. One that hasn't fetched it yet leaves the reviews to the others.
    pub(super) async fn ground(&self) -> Option<Ground> {
        let trials = self.app.store.trials_revision().await.ok()?;
        let snapshot = self.app.deploy.reconciler.last();
        let tip = snapshot.head().tip.as_ref()?.commit;
        let files = self.app.repo.reader().project_tree(tip).ok()?;
        let releases = snapshot.ledger().ok()?.records().iter().filter(|record| !record.releases().is_empty()).count();
        let identity = format!("{files} after {releases} by {} {trials}", env!("CARGO_PKG_VERSION"));
        Some(Ground { tip, identity: identity.trim_end().to_owned() })
    }

    pub(super) async fn review_request(&self, request: &PullRequest) -> Result<()> {
        let Some(ground) = self.ground().await else { return Ok(()) };
        self.teller
            .tell(&review_subject(request), &ground.news(request), self.judge_and_post(request, ground.tip))
            .await
    }

    async fn judge_and_post(&self, request: &PullRequest, tip: CommitId) -> Result<()> {
        let branch = &self.app.settings.branch;
        let (outlook, report) = match self.judge(request, tip).await {
            Ok(judged) => judged,
            // The pull request's own fault, such as a tree past the limits, is a verdict too.
            Err(error) if error.kind == ErrorKind::Refused => {
                let outlook = Outlook::of_error(error);
                let report = wording::report(&outlook, &Comparison::default(), Vec::new());
                (Some(outlook), report)
            }
            Err(error) => {
                self.withdraw(request, Light::Pending, wording::NOT_JUDGED).await?;
                return Err(error);
            }
        };
        let light = match outlook.as_ref().map(|outlook| outlook.state) {
            None | Some(State::Ready | State::Merged) => Light::Green,
            Some(State::Fails | State::Conflicts) => Light::Red,
            Some(State::Blocked) => Light::Pending,
        };
        let mut authors = Vec::new();
        if request.branch.as_ref().is_some_and(|branch| branch.starts_with(PROPOSALS)) {
            authors = self.app.proposals.authors(tip, request.head)?;
        }
        let (mut authorship, mut awaits_another) = (String::new(), false);
        if let Some(approvers) = request.approvers.as_ref().filter(|_| outlook.is_some() && light == Light::Green) {
            // An approval may have been taken back, so a forge that doesn't answer must not leave an earlier green.
            let found = match self.authorship(&authors).await {
                Ok(found) => found,
                Err(error) => return self.withdraw(request, Light::Pending, wording::NOT_JUDGED).await.and(Err(error)),
            };
            (authorship, awaits_another) = (found.explained(approvers), found.awaits_another(approvers));
        }
        let text =
            wording::comment(outlook.as_ref(), &report, request, (&proposals::names(&authors), &authorship), branch);
        // Most pull requests of a large repository are about something else. They get a status, since the forge may
        // require one, and no comment.
        let commented = self.comment(request, &text, outlook.is_some()).await;
        let description = outlook.as_ref().map_or(wording::UNTOUCHED.to_owned(), |it| it.summary(branch));
        let (light, description) =
            if awaits_another { (Light::Pending, independence::WAITS.to_owned()) } else { (light, description) };
        self.give_verdict(request, light, description).await.and(commented)
    }

    async fn comment(&self, request: &PullRequest, text: &str, may_be_the_first: bool) -> Result<()> {
        let (App { repo, store, .. }, subject) = (self.app, format!("comment on {}", request.url));
        if !may_be_the_first && store.told(&subject).await?.is_none() {
            return Ok(());
        }
        store.set_told(&subject, "made").await?;
        self.forge.keep_comment(request, &wording::marker(repo.project()), text).await
    }

    /// Puts these words in the place of whatever verdict the pull request shows.
    async fn withdraw(&self, request: &PullRequest, light: Light, why: &str) -> Result<()> {
        self.app.store.set_told(&review_subject(request), "").await?;
        let commented = self.comment(request, &wording::withdrawal(why, request.head), false).await;
        if self.verdict_on(request).await?.is_some() {
            self.give_verdict(request, light, why.to_owned()).await?;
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
        self.fetch_head(request).await?;
        let untouched = Ok((None, String::new()));
        if let Some(fork) = repo.merge_base(tip, request.head)
            && repo.reader().project_tree(fork)? == repo.reader().project_tree(request.head)?
        {
            return untouched;
        }
        let assessment = Assessment::of(deploy, tip, request.head, Manner::ByLine).await?;
        let Assessment { before, after, .. } = &assessment;
        let is_in_place_of_tip = assessment.base != tip && assessment.conflicts.is_empty();
        if !is_in_place_of_tip && before.differences(after).all(|file| file.is_foreign()) {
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
        let trials = Section::of_trials(self.trials(request, &assessment, &comparison).await?);
        let runs = vec![trials, Section::of_traffic(traffic.lines), Section::of_replays(replays)];
        let report = wording::report(&outlook, &comparison, runs);
        Ok((Some(outlook), report))
    }

    async fn trials(
        &self,
        request: &PullRequest,
        assessment: &Assessment,
        comparison: &Comparison,
    ) -> Result<Vec<String>> {
        // Its news is the head contents of the trials that were shown, as JSON. This is a stored format.
        let (App { store, proposals, .. }, subject) = (self.app, format!("trials on {}", request.url));
        let shown = store.told(&subject).await?.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        let trials = proposals.trials(assessment, comparison, request.head, &shown).await?;
        let now: BTreeSet<String> = trials.iter().map(|trial| trial.comparison.contents[1].clone()).collect();
        if !now.is_subset(&shown) {
            store.set_told(&subject, &serde_json::json!(&now | &shown).to_string()).await?;
        }
        Ok(trials.iter().flat_map(PostedTrial::lines).collect())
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

    /// Takes the verdicts off the pull requests that now go into another branch. Those that were closed keep theirs.
    pub(super) async fn withdraw_from_diverted(&self, requests: &[PullRequest]) -> Result<()> {
        let App { store, settings, .. } = self.app;
        let seen = store.told(OPEN_REQUESTS).await?.and_then(|json| serde_json::from_str(&json).ok());
        let seen: BTreeSet<u64> = seen.unwrap_or_default();
        let mut open: BTreeSet<u64> = requests.iter().map(|request| request.number).collect();
        let mut result = Ok(());
        for number in &seen - &open {
            let withdrawing = async {
                let Some(request) = self.forge.open_into_another(number, &settings.branch).await? else {
                    return Ok(());
                };
                self.withdraw(&request, Light::Green, &wording::diverted(&settings.branch)).await
            };
            if let Err(error) = withdrawing.await {
                open.insert(number);
                result = Err(error);
            }
        }
        if open != seen {
            store.set_told(OPEN_REQUESTS, &serde_json::json!(open).to_string()).await?;
        }
        result
    }

    /// Lets `git gc` have the commits of the forks' pull requests that are no longer open.
    pub(super) fn forget_closed(&self, requests: &[PullRequest]) -> Result<()> {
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

pub(super) fn review_subject(request: &PullRequest) -> String {
    format!("review of {}", request.url)
}
