//! A promotion is a commit to `channels.toml`.

use semver::Version;

use crate::model::audit::Switch;
use crate::model::change::{Comparison, report};
use crate::model::edit::channels::Promotion;
use crate::model::edit::{self, Destination};
use crate::model::pin::WorkflowSpec;
use crate::model::release::Unit;
use crate::services::api::prelude::*;
use crate::services::authoring::{Committed, Terms};
use crate::services::deploy::{End, Snapshot};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Promote {
    /// `<id>@<pin>`, where the pin leads to a release. Without one, the deployed version.
    pub target: String,
    /// The channel.
    pub to: String,
    /// Makes it a canary, which gets this share of the starts.
    pub percent: Option<u8>,
    #[serde(flatten)]
    pub destination: Destination,
}

#[derive(Serialize, Deserialize)]
pub struct Promoted {
    /// Its `report` is always there.
    #[serde(flatten)]
    pub committed: Committed,
    pub channel: String,
    /// The node diff between the two versions, as plain text.
    pub diff: String,
}

impl Remote for Promote {
    const NAME: &'static str = "promote";
}

impl Operation for Promote {
    type Output = Promoted;
    const ACTION: &'static str = "promoting a version";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::HeavyWrite;
    const NEEDS: Needs = Needs::History;

    fn work(&self) -> Work {
        if self.destination.dry_run { Work::HeavyRead } else { Self::WORK }
    }

    async fn perform(self, app: &App, caller: &Caller) -> Result<Promoted> {
        let Self { target, to: channel, percent, destination } = self;
        if percent.is_some_and(|percent| percent > 100) {
            return Err(Error::invalid("a percentage is at most 100"));
        }
        let snapshot = app.deploy.reconciler.reconcile().await.untroubled()?;
        let found = snapshot.workflow(&target.as_str().into(), caller).await?;
        let workflow = snapshot.current_name(&found.workflow.name);
        let version = released_version(&snapshot, &workflow, &found.version, caller).await?;
        let halts = app.store.halts(&channel, &snapshot.names_of(&workflow), &version).await?;
        let promotion = Promotion {
            halted_attempt: halts.into_iter().map(|(attempt, _)| attempt).max().unwrap_or(0),
            deployed: snapshot.head().latest_version(&Unit::workflow(&workflow)).cloned(),
            channel: channel.clone(),
            workflow: workflow.to_string(),
            version: version.clone(),
            percent,
        };

        let live = snapshot.serving()?.commit;
        let before = app.deploy.site.catalogs.tree(live).await?;
        let after = edit::edited(&before.inventory, &promotion.plan(&before)?.changes);
        let comparison = app.deploy.compare(live, End { inventory: &after, commit: None }).await?;

        let branch = match &destination.branch {
            Some(name) => app.authoring.proposal(name)?,
            None => app.settings.branch.clone(),
        };
        let author = app.authoring.author_for(caller);
        let share = percent.map(|percent| format!("{percent}% of ")).unwrap_or_default();
        let switch = Switch::Promotion { target: format!("{workflow} {version} to {share}{channel}") };
        let terms = Terms {
            author,
            branch,
            destination: &destination,
            may_change_others: true,
            is_by_agent: caller.is_agent(),
            switch: Some((&caller.principal.name, switch)),
        };
        let mut committed = app.authoring.commit(terms, |base| promotion.plan(base)).await?;
        committed.version = Some(version);
        committed.notices.extend(snapshot.reopening(&found).await?.into_iter().chain(found.notice));
        if promotion.new_default(&before.inventory).is_some() {
            committed.notices.push(format!("`{channel}` becomes the default: what a start without a pin gets."));
        } else if after.channels().default.is_none() {
            let notice = "There is no default channel, so a start without a pin gets the deployed commit, unless its token has a channel.";
            committed.notices.push(notice.to_owned());
        }
        committed.report.get_or_insert_with(|| report::markdown(&comparison, &[]));
        let moves = Comparison { channels: comparison.channels, ..Comparison::default() };
        let diff = if moves.channels.is_empty() { String::new() } else { report::text(&moves, false) };
        Ok(Promoted { committed, channel, diff })
    }
}

/// A commit or a branch may have content that no release has, and then its label is no version.
async fn released_version(snapshot: &Snapshot, workflow: &str, label: &str, caller: &Caller) -> Result<Version> {
    match Version::parse(label) {
        Ok(version) if snapshot.workflow(&WorkflowSpec::release(workflow, &version), caller).await.is_ok() => {
            Ok(version)
        }
        _ => Err(Error::refused(format!("that `{workflow}` has not been released, and a channel holds only releases"))
            .hint("merge it into the deploy branch first")),
    }
}
