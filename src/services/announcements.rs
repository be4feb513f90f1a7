//! Tells the notification channels of a refused deploy, a remote that has gone stale, a new proposal and a halted canary.

use std::time::Duration;

use super::app::App;
use super::teller::Teller;
use crate::adapters::threads::heavy;
use crate::model::canary::Rollout;
use crate::model::engine::{Delivery, Notification};
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::proposal::first_error;
use crate::model::words;

const TICK: Duration = Duration::from_secs(1);
/// Fewer failed fetches in a row are a hiccup.
const FAILURES_OF_A_STALE_REMOTE: u32 = 3;
const LINE_CHARS: usize = 400;

struct Announcer<'a> {
    app: &'a App,
    teller: Teller,
    /// The proposals' branches when all of them had been told of.
    told_proposals: Vec<(String, CommitId)>,
    /// Whether this mirror was stale when that was last told. Replicas speak only when theirs changes.
    told_stale: Option<bool>,
}

/// It never returns.
pub async fn announce(app: &App) {
    let mut announcer =
        Announcer { app, teller: Teller::new(app.store.clone()), told_proposals: Vec::new(), told_stale: None };
    let mut last_trouble = None;
    loop {
        tokio::time::sleep(TICK).await;
        let results = [
            announcer.refusal().await,
            announcer.staleness().await,
            announcer.proposals().await,
            announcer.halts().await,
        ];
        let trouble = results.into_iter().find_map(Result::err).map(|error| error.message);
        if let Some(cause) = trouble.as_ref().filter(|_| trouble != last_trouble) {
            tracing::warn!(cause, "could not tell the notification channels; will try again");
        }
        last_trouble = trouble;
    }
}

impl Announcer<'_> {
    async fn send(&self, lines: &[String]) -> Result<()> {
        let lines: Vec<String> = lines.iter().map(|line| words::clip(&words::one_line(line), LINE_CHARS)).collect();
        match self.app.channels.send(&Notification::plain(lines.join("\n"))).await {
            Delivery::AllFailed(cause) => Err(Error::unavailable(cause)),
            _ => Ok(()),
        }
    }

    async fn refusal(&self) -> Result<()> {
        let App { deploy, repo, settings, .. } = self.app;
        let snapshot = deploy.reconciler.last();
        let Some((record, diagnostics)) =
            snapshot.head().tip.as_ref().and_then(|record| Some((record, record.refusal()?)))
        else {
            return Ok(());
        };
        // A replica that lacks the commit leaves this to the one that saw it.
        let Ok(files) = repo.reader().project_tree(record.commit) else { return Ok(()) };
        let live = snapshot.head().deployed_commit().map(CommitId::short);
        // Later commits elsewhere in the repository are refused for the same files, which is no news.
        let news = format!("{files} after {}", live.as_deref().unwrap_or("nothing"));
        let lines = [
            format!(
                "Deploy refused: {} on {}, by {}: {}",
                record.commit.short(),
                settings.branch,
                record.author,
                record.subject
            ),
            first_error(diagnostics),
            live.map_or("Nothing is served until it is fixed.".to_owned(), |live| format!("{live} stays live.")),
            format!("{}/", settings.public_url),
        ];
        self.teller.tell("refused deploy", &news, self.send(&lines)).await
    }

    async fn halts(&self) -> Result<()> {
        let App { deploy, store, settings, .. } = self.app;
        let rollouts = deploy.reconciler.last().rollouts();
        for rollout in rollouts {
            let Some(halt) = store.halt(&rollout).await? else { continue };
            let Rollout { id, channel, workflow, stable, canary, .. } = rollout;
            let lines = [
                format!("Canary halted: {workflow} {canary} in {channel}."),
                format!("{}.", halt.reason),
                format!(
                    "New runs get {stable}, and open ones carry on. A commit promotes, retries or drops the canary."
                ),
                format!("{}/stats/{workflow}", settings.public_url),
            ];
            self.teller.tell(&format!("canary {channel} {workflow}"), &id, self.send(&lines)).await?;
        }
        Ok(())
    }

    async fn staleness(&mut self) -> Result<()> {
        let App { deploy, settings, .. } = self.app;
        let Some((upstream, remote)) = deploy.upstream.as_ref().zip(deploy.site.remote.as_ref()) else { return Ok(()) };
        let fetches = upstream.fetches();
        let is_stale = match fetches.failures {
            0 if fetches.last_success.is_some() => false,
            FAILURES_OF_A_STALE_REMOTE.. => true,
            _ => return Ok(()),
        };
        if self.told_stale == Some(is_stale) {
            return Ok(());
        }
        if is_stale {
            let last = fetches.last_success.map_or("never".to_owned(), words::timestamp);
            let lines = [
                format!("The remote has gone stale: {remote} can't be fetched, so new commits don't deploy."),
                fetches.error.unwrap_or_default(),
                format!("Last fetched: {last}"),
                format!("{}/", settings.public_url),
            ];
            self.teller.tell("remote", "stale", self.send(&lines)).await?;
        } else {
            self.teller.tell("remote", "fresh", async { Ok(()) }).await?;
        }
        self.told_stale = Some(is_stale);
        Ok(())
    }

    async fn proposals(&mut self) -> Result<()> {
        let App { proposals, settings, .. } = self.app;
        let branches: Vec<_> = proposals.branches()?.into_iter().map(|(branch, head)| (branch, head.id)).collect();
        if branches == self.told_proposals {
            return Ok(());
        }
        for proposal in heavy(proposals.open(usize::MAX)).await? {
            let lines = [
                format!("New proposal {}, by {}: {}", proposal.branch, proposal.author, proposal.subject),
                proposal.outlook.summary(&settings.branch),
                proposal.pull_request.unwrap_or_else(|| settings.proposal_url(&proposal.branch)),
            ];
            // A later commit or a rebase is no news, and a new proposal under an old name is.
            let news = format!("{} {}", proposal.created, proposal.subject);
            self.teller.tell(&proposal.branch, &news, self.send(&lines)).await?;
        }
        self.told_proposals = branches;
        Ok(())
    }
}
