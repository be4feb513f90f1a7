//! The figures of one workflow, by version and by node.

use std::cmp::Reverse;

use semver::Version;

use crate::adapters::system;
use crate::model::figures::{ByClient, SideBySide, VersionFigures};
use crate::model::pin::{Pin, WorkflowSpec};
use crate::model::release::Unit;
use crate::services::api::prelude::*;
use crate::services::deploy::Snapshot;

#[derive(Serialize, Deserialize)]
pub struct GetStats {
    /// With a pin, only that version.
    pub workflow: WorkflowSpec,
    /// Only runs that started from this time on.
    pub since: Option<jiff::Timestamp>,
    /// The versions to set side by side, the baseline first. By default the two newest that have runs.
    pub compare: Option<[Pin; 2]>,
    #[serde(default, rename = "byClient")]
    pub by_client: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Stats {
    pub id: WorkflowId,
    /// Newest first.
    pub versions: Vec<VersionFigures>,
    pub comparison: Option<SideBySide>,
    #[serde(default, rename = "byClient", skip_serializing_if = "Option::is_none")]
    pub by_client: Option<ByClient>,
}

impl Remote for GetStats {
    const NAME: &'static str = "stats";
}

impl Operation for GetStats {
    type Output = Stats;
    const ACTION: &'static str = "reading the figures";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Stats> {
        let WorkflowSpec { id: typed, pin } = self.workflow;
        let snapshot = app.deploy.reconciler.up_to_date().await;
        let id = snapshot.current_name(&typed);
        app.figures.catch_up().await?;
        let since = self.since.map_or(0, |time| time.as_millisecond().max(0));
        let mut versions = figures_of(app, &snapshot, &id, since).await?;
        if versions.is_empty() && !snapshot.head().has_released(&Unit::workflow(&id)) {
            let deployed = snapshot.workflows();
            return Err(Error::not_found(format!("there is no workflow `{}`", words::clip(&id, 100)))
                .code(Code::WorkflowNotFound)
                .hint(words::suggest_or_list(&id, deployed.iter().map(|workflow| workflow.id.as_str()))));
        }

        let of_pin = async |pin: Pin| -> Result<VersionFigures> {
            let spec = WorkflowSpec { id: typed.clone(), pin: Some(pin) };
            let version = snapshot.workflow(&spec, caller).await?.version;
            let counted = versions.iter().find(|figures| figures.version == version).cloned();
            Ok(counted.unwrap_or_else(|| VersionFigures::of(version, &<_>::default(), 0)))
        };
        let comparison = match (self.compare, versions.as_slice()) {
            (Some([from, to]), _) => Some(SideBySide::of(&of_pin(from).await?, &of_pin(to).await?)),
            (None, [to, from, ..]) if pin.is_none() => Some(SideBySide::of(from, to)),
            (None, _) => None,
        };
        if let Some(pin) = pin {
            versions = vec![of_pin(pin).await?];
        }
        let mut by_client = None;
        if self.by_client {
            by_client = Some(app.figures.by_client(&snapshot.names_of(&id), since).await?.of_versions(&versions));
        }
        Ok(Stats { id, versions, comparison, by_client })
    }
}

/// What has been counted of each version, newest first.
pub(super) async fn figures_of(
    app: &App,
    snapshot: &Snapshot,
    id: &WorkflowId,
    since: i64,
) -> Result<Vec<VersionFigures>> {
    let sums = app.figures.by_version(&snapshot.names_of(id), since).await?;
    let mut versions: Vec<_> =
        sums.into_iter().map(|(version, sum)| VersionFigures::of(version, &sum, system::now())).collect();
    versions.sort_by_cached_key(|figures| Reverse(Version::parse(&figures.version).ok()));
    Ok(versions)
}
