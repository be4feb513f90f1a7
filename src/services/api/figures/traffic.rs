//! For a review: how much traffic each changed node carries, and how it fares now.

use semver::Version;

use super::stats::figures_of;
use crate::model::change::{Change, Comparison, Status};
use crate::model::pin::WorkflowSpec;
use crate::services::api::prelude::*;

#[derive(Serialize, Deserialize)]
pub struct GetTraffic {
    pub changes: Vec<ChangedNodes>,
}

/// All names are those from before the change.
#[derive(Serialize, Deserialize)]
pub struct ChangedNodes {
    pub workflow: WorkflowId,
    /// Where that has no runs yet, the newest version that has stands in.
    pub version: Option<Version>,
    pub nodes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Traffic {
    /// One for each node, the busiest first. They hold counts and the workflow's own names, and nothing that an agent said.
    pub lines: Vec<String>,
}

impl GetTraffic {
    pub fn of(comparison: &Comparison) -> Self {
        let changed = |change: &Change| {
            let existing = change.detail.nodes.iter().filter(|node| node.status != Status::Added);
            ChangedNodes {
                workflow: WorkflowSpec::from(change.renamed_from.as_ref().unwrap_or(&change.id).as_str()).id,
                version: change.from.clone(),
                nodes: existing.map(|node| node.renamed_from.as_ref().unwrap_or(&node.id).clone()).collect(),
            }
        };
        let changes = comparison.workflows.iter().chain(&comparison.channels).map(changed);
        Self { changes: changes.filter(|change| !change.nodes.is_empty()).collect() }
    }
}

impl Remote for GetTraffic {
    const NAME: &'static str = "traffic";
}

impl Operation for GetTraffic {
    type Output = Traffic;
    const ACTION: &'static str = "reading the figures";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Traffic> {
        let snapshot = app.deploy.reconciler.up_to_date().await;
        app.figures.catch_up().await?;
        let mut lines = Vec::new();
        for ChangedNodes { workflow, version, nodes } in &self.changes {
            let versions = figures_of(app, &snapshot, workflow, 0).await?;
            let replaced = version.as_ref().map(Version::to_string);
            let own = versions.iter().find(|figures| Some(&figures.version) == replaced.as_ref());
            let Some(mut figures) = own.or(versions.first()).cloned() else { continue };
            let spec = WorkflowSpec { id: workflow.clone(), pin: Some(figures.version.as_str().into()) };
            if let Ok(found) = snapshot.workflow(&spec, caller).await {
                figures.relate_to(&found.workflow, &found.catalog);
            }
            for id in nodes {
                let node = figures.node(id).cloned().unwrap_or_default();
                let line = format!("`{workflow}` {}, `{id}`: {}", figures.version, node.summary(figures.runs));
                lines.push((std::cmp::Reverse(node.visits), line));
            }
        }
        lines.sort();
        lines.dedup();
        Ok(Traffic { lines: lines.into_iter().map(|(_, line)| line).collect() })
    }
}
