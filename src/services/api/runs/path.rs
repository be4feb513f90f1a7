//! The path that a run has taken through the workflow that it started, or through one of its subgraphs.

use std::ops::Range;
use std::sync::Arc;

use crate::model::run::{Event, Run};
use crate::model::workflow::Workflow;
use crate::services::api::prelude::*;

/// Events come with their answers, which may be large, so only this many are held at a time.
const EVENTS_AT_ONCE: usize = 25;

pub struct GetRunPath {
    pub id: RunId,
    pub subgraph: Option<WorkflowId>,
    /// The events to take the path from.
    pub events: Range<usize>,
}

pub struct RunPath {
    pub workflow: Arc<Workflow>,
    /// The ids of the nodes, in the order run.
    pub visited: Vec<String>,
    /// The node that the run stands at, or ended at.
    pub last: Option<String>,
    /// All that the run's workflow calls.
    pub subgraphs: Vec<WorkflowId>,
    /// What the history writes before the ids of this workflow's nodes.
    pub prefix: String,
}

impl Operation for GetRunPath {
    type Output = Option<RunPath>;
    const ACTION: &'static str = "reading a run";
    const SCOPE: Scope = Scope::Run;
    const ALSO_FOR_APPROVERS: bool = true;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Option<RunPath>> {
        let run = app.runs.find(caller, &self.id).await?;
        let catalog = app.deploy.site.catalogs.workflow(run.commit, &run.workflow).await?;
        let Some(root) = catalog.workflow(&run.workflow) else { return Ok(None) };
        let mut subgraphs = catalog.reach(root).workflows;
        // The child of a delegate node is a run of its own.
        let nodes = subgraphs.values().copied().chain([root]).flat_map(|it| it.calling_nodes());
        let called =
            nodes.filter(|(node, _)| node.delegate().is_none()).filter_map(|(_, it)| catalog.workflow(&it.child));
        let called: Vec<&str> = called.map(|it| it.name.as_str()).collect();
        subgraphs.retain(|name, _| called.contains(name));
        let subgraph = self.subgraph.and_then(|name| subgraphs.get(name.as_str()).copied());
        let workflow = subgraph.unwrap_or(root).clone();
        let prefix = subgraph.map(|it| format!("{}/", it.name)).unwrap_or_default();
        let visited = visited_nodes(app, &run, self.events).await?;
        let own = visited.iter().filter_map(|id| id.strip_prefix(&prefix)).filter(|id| workflow.node(id).is_some());
        let visited = own.map(str::to_owned).collect();
        let last = run.state.frames.iter().find(|frame| *workflow.name == frame.workflow).map(|it| it.node.clone());
        let subgraphs = subgraphs.into_keys().map(WorkflowId::from).collect();
        Ok(Some(RunPath { workflow, visited, last, subgraphs, prefix }))
    }
}

/// The nodes that a run entered in some of its events, without what a rewind has undone.
pub(super) async fn visited_nodes(app: &App, run: &Run, events: Range<usize>) -> Result<Vec<String>> {
    let mut visited = Vec::new();
    read_events(app, run, events, |event| visited.extend(event.trail.visited)).await?;
    Ok(visited)
}

/// Gives some of a run's events to `take`, oldest first, without those that a rewind has undone.
pub(super) async fn read_events(app: &App, run: &Run, events: Range<usize>, mut take: impl FnMut(Event)) -> Result<()> {
    let number = |seq: usize| seq.try_into().unwrap_or(i64::MAX);
    for first in events.clone().step_by(EVENTS_AT_ONCE) {
        let last = events.end.min(first + EVENTS_AT_ONCE) - 1;
        let read = app.store.bare_events(&run.id, number(first), number(last)).await?;
        read.into_iter().filter(|event| !run.has_undone(event)).for_each(&mut take);
    }
    Ok(())
}
