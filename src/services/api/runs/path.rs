//! The path that a run has taken through the workflow that it started. A subgraph is one node there.

use std::ops::Range;
use std::sync::Arc;

use crate::model::workflow::Workflow;
use crate::services::api::prelude::*;

/// Events come with their texts, which may be large, so only this many are held at a time.
const EVENTS_AT_ONCE: usize = 25;

pub struct GetRunPath {
    pub id: RunId,
    /// The events to take the path from.
    pub events: Range<usize>,
}

pub struct RunPath {
    pub workflow: Arc<Workflow>,
    /// The ids of the nodes, in the order run.
    pub visited: Vec<String>,
    /// The node that the run stands at, or ended at.
    pub last: Option<String>,
}

impl Operation for GetRunPath {
    type Output = Option<RunPath>;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Option<RunPath>> {
        let run = app.runs.find(caller, &self.id).await?;
        let catalog = app.deploy.site.catalogs.get(run.commit).await?;
        let Some(workflow) = catalog.workflow(&run.workflow).cloned() else { return Ok(None) };
        let mut visited = Vec::new();
        for first in self.events.clone().step_by(EVENTS_AT_ONCE) {
            let count = EVENTS_AT_ONCE.min(self.events.end - first);
            let events = app.store.events(&run.id, first.try_into().unwrap_or(i64::MAX), count).await?;
            let nodes = events.into_iter().flat_map(|event| event.trail.visited);
            visited.extend(nodes.filter(|id| workflow.node(id).is_some()));
        }
        Ok(Some(RunPath { workflow, visited, last: run.state.frames.first().map(|frame| frame.node.clone()) }))
    }
}
