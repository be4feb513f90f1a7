//! What is live, and why the tip isn't.

use super::{ChannelStatus, HaltedCanary};
use crate::model::check::Diagnostic;
use crate::services::api::prelude::*;
use crate::services::deploy::{Listed, Snapshot};

#[derive(Serialize, Deserialize)]
pub struct GetStatus {}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub deployed: Option<CommitId>,
    pub tip: Option<CommitId>,
    pub branch: String,
    /// The project's folder, unless that is the top of the repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub subject: Option<String>,
    /// Whether the deployed commit came by a force-push.
    pub force_pushed: bool,
    /// Why the tip isn't live, where it isn't.
    pub reason: Option<String>,
    /// Says so where the deployed commit has no workflow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
    pub workflows: Vec<Listed>,
    pub playbooks: Vec<Listed>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skills: Vec<Listed>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub channels: Vec<ChannelStatus>,
    pub follow: Option<Following>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Following {
    pub url: String,
    pub last_fetch: Option<String>,
    pub stale_seconds: Option<i64>,
    pub error: Option<String>,
    /// Why the forge's statuses, comments or pull requests are behind, if they are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub forge_error: Option<String>,
    /// Why the remote lacks some release tags, if they are to be pushed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tags_error: Option<String>,
}

impl Remote for GetStatus {
    const NAME: &'static str = "status";
}

impl Operation for GetStatus {
    type Output = Status;
    const ACTION: &'static str = "reading the status";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;
    const NEEDS: Needs = Needs::History;

    async fn perform(self, app: &App, _: &Caller) -> Result<Status> {
        let snapshot = app.deploy.reconciler.reconcile().await;
        match &snapshot.trouble {
            Some(trouble) if snapshot.deployed.is_none() => Err(trouble.clone()),
            _ => Status::of(app, &snapshot).await,
        }
    }
}

impl Status {
    pub fn halts(&self) -> impl Iterator<Item = HaltedCanary<'_>> {
        self.channels.iter().flat_map(|channel| channel.workflows.iter().filter_map(|entry| channel.halt_of(entry)))
    }

    pub(super) async fn of(app: &App, snapshot: &Snapshot) -> Result<Self> {
        let obstacle = (!snapshot.is_tip_live()).then(|| snapshot.obstacle());
        let follow = app.deploy.upstream.as_ref().zip(app.deploy.site.remote.clone()).map(|(upstream, url)| {
            let fetches = upstream.fetches();
            Following {
                url,
                last_fetch: fetches.last_success.map(words::timestamp),
                stale_seconds: fetches.seconds_since_success(),
                error: fetches.error,
                forge_error: upstream.forge_trouble(),
                tags_error: upstream.tag_trouble(),
            }
        });
        Ok(Self {
            deployed: snapshot.deployed.as_ref().map(|deployed| deployed.commit),
            tip: snapshot.tip,
            branch: app.settings.branch.clone(),
            path: (!app.repo.project().is_top()).then(|| app.repo.project().to_string()),
            warning: snapshot.emptiness(),
            subject: snapshot.head().deployed.as_ref().map(|record| record.subject.clone()),
            force_pushed: snapshot.head().was_force_pushed,
            reason: obstacle.as_ref().map(Error::one_line),
            diagnostics: obstacle.map(|obstacle| obstacle.diagnostics).unwrap_or_default(),
            workflows: snapshot.workflows(),
            playbooks: snapshot.playbooks(),
            skills: snapshot.skills(),
            channels: ChannelStatus::all(app, snapshot).await?,
            follow,
        })
    }
}
