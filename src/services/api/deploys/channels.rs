//! The channels, as a part of the status.

use semver::Version;

use crate::model::release::Ledger;
use crate::model::workflow::channels::{Channel, Entry};
use crate::services::api::prelude::*;
use crate::services::deploy::Snapshot;
use crate::services::figures::RolloutScore;

#[derive(Serialize, Deserialize)]
pub struct ChannelStatus {
    pub name: String,
    pub default: bool,
    /// The others get the deployed commit.
    pub workflows: Vec<EntryStatus>,
}

#[derive(Serialize, Deserialize)]
pub struct EntryStatus {
    pub id: String,
    pub version: Version,
    /// None once the workflow's file is deleted.
    pub deployed: Option<Version>,
    /// In releases.
    pub behind: usize,
    pub yanked: bool,
    pub canary: Option<CanaryStatus>,
}

#[derive(Serialize, Deserialize)]
pub struct CanaryStatus {
    pub version: Version,
    pub percent: u8,
    /// None while the store doesn't answer.
    #[serde(flatten)]
    pub standing: Option<RolloutScore>,
}

/// A canary that has halted, with what a person can do about it.
#[derive(Serialize)]
pub struct HaltedCanary<'a> {
    pub channel: &'a str,
    pub workflow: &'a str,
    version: &'a Version,
    /// What new runs get instead.
    fallback: &'a Version,
    reason: &'a str,
    pub remedies: [Remedy; 3],
}

/// Each is a promotion to the canary's channel.
#[derive(Serialize)]
pub struct Remedy {
    pub verb: &'static str,
    pub target: String,
    pub percent: Option<u8>,
}

impl ChannelStatus {
    pub fn halt_of<'a>(&'a self, entry: &'a EntryStatus) -> Option<HaltedCanary<'a>> {
        let CanaryStatus { version, percent, standing } = entry.canary.as_ref()?;
        let reason = &standing.as_ref()?.halted.as_ref()?.reason;
        let remedies = [("promote", version, None), ("retry", version, Some(*percent)), ("drop", &entry.version, None)]
            .map(|(verb, version, percent)| Remedy { verb, target: format!("{}@{version}", entry.id), percent });
        Some(HaltedCanary {
            channel: &self.name,
            workflow: &entry.id,
            version,
            fallback: &entry.version,
            reason,
            remedies,
        })
    }

    pub(super) async fn all(app: &App, snapshot: &Snapshot) -> Result<Vec<Self>> {
        if !snapshot.rollouts().is_empty() {
            // If this fails, the scores are a moment old.
            app.figures.count_newest().await.ok();
        }
        let mut all = Vec::new();
        for channel in snapshot.channels() {
            let mut workflows = Vec::new();
            for entry in &channel.entries {
                workflows.push(EntryStatus::of(app, snapshot, snapshot.ledger()?, channel, entry).await);
            }
            let default = snapshot.default_channel().is_some_and(|default| default.name == channel.name);
            all.push(Self { name: channel.name.clone(), default, workflows });
        }
        Ok(all)
    }
}

impl EntryStatus {
    async fn of(app: &App, snapshot: &Snapshot, ledger: &Ledger, channel: &Channel, entry: &Entry) -> Self {
        let version = &entry.version.number;
        let history = ledger.history(&snapshot.unit(&entry.workflow));
        let deployed = snapshot.deployed_outline(&entry.workflow);
        let mut canary = None;
        if let Some(rollout) = snapshot.rollout(channel, entry) {
            let standing = app.figures.standing(&rollout).await.ok();
            canary = Some(CanaryStatus { version: rollout.canary, percent: rollout.percent, standing });
        }
        Self {
            id: deployed.map_or(entry.workflow.clone(), |workflow| workflow.name.to_string()),
            version: version.clone(),
            deployed: deployed.and(history).and_then(|history| Some(history.latest()?.version.clone())),
            behind: history.map_or(0, |history| history.newer_than(version)),
            yanked: history.is_none_or(|history| history.is_yanked(version)),
            canary,
        }
    }
}
