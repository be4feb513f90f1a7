//! The list of runs, and the page of one.

use axum::Extension;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::page::{Page, Shown};
use super::{Services, timeline};
use crate::adapters::git;
use crate::adapters::store::{Run, RunFilter, RunStatus};
use crate::model::graph::Picture;
use crate::services::access::Caller;
use crate::services::app::App;
use crate::services::error::Result;
use crate::services::runs::RunSummary;
use crate::services::system::blocking;

const RUNS_PER_PAGE: usize = 50;
const ENTRIES_PER_PAGE: usize = 25;
/// The path is drawn from this many of the newest entries, so that a page's cost doesn't grow with the run.
const PATH_ENTRIES: usize = 1_000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    workflow: String,
    owner: String,
    status: Standing,
    offset: u32,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Standing {
    #[default]
    #[serde(alias = "")]
    Any,
    Waiting,
    Running,
    Completed,
    Stopped,
}

impl Listing {
    fn filter(&self) -> RunFilter {
        let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let statuses = match self.status {
            Standing::Any => Vec::new(),
            Standing::Waiting | Standing::Running => vec![RunStatus::Running],
            Standing::Completed => vec![RunStatus::Completed],
            Standing::Stopped => vec![RunStatus::Stopped],
        };
        let waiting = self.status == Standing::Waiting;
        RunFilter { owner: given(&self.owner), workflow: given(&self.workflow), statuses, waiting }
    }
}

pub async fn list(State(app): Services, Extension(caller): Extension<Caller>, Query(listing): Query<Listing>) -> Shown {
    let runs = app.runs.list(&caller, listing.filter(), RUNS_PER_PAGE, listing.offset as usize).await?;
    let workflows: Vec<_> = app.runs.count(&caller, RunFilter::default()).await?.into_keys().collect();
    let data = json!({"runs": runs, "listing": listing, "perPage": RUNS_PER_PAGE, "workflows": workflows});
    Ok(Page::new("runs.html", data))
}

#[derive(Deserialize)]
pub struct Window {
    /// The first entry to show. By default the page ends with the newest.
    from: Option<u32>,
    /// How many entries a polling page knows of. While there are no more, it gets no content.
    seen: Option<i64>,
}

pub async fn show(
    State(app): Services,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Query(window): Query<Window>,
) -> Shown<Response> {
    let run = app.runs.load(&caller, &id).await?;
    if window.seen == Some(run.seq + 1) {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    // Everything is cut at this count, which was read first: a step taken meanwhile is left whole to the next poll.
    let total = usize::try_from(run.seq + 1).unwrap_or(0);
    let first = window.from.map_or(total.saturating_sub(ENTRIES_PER_PAGE), |from| total.min(from as usize));
    let end = total.min(first + ENTRIES_PER_PAGE);
    let (entries, _) = app.runs.history(&caller, &id, end - first, first).await?;
    let data = json!({
        "run": RunSummary::from(&run),
        "variables": timeline::pretty(&app.runs.details(&caller, &id).await?.variables.into()),
        "path": path(&app, &caller, &run, total).await?,
        "entries": entries.iter().map(timeline::entry).collect::<Vec<_>>(),
        "window": {"first": first, "end": end, "total": total, "size": ENTRIES_PER_PAGE},
    });
    Ok(Page::new("run.html", data).into_response())
}

/// The workflow that was started, with the path on it. A subgraph is one node there.
async fn path(app: &App, caller: &Caller, run: &Run, total: usize) -> Result<Option<Value>> {
    let Some(commit) = git::oid(&run.commit) else { return Ok(None) };
    let Some(workflow) = app.deployer.catalog(commit).await?.workflow(&run.workflow).cloned() else { return Ok(None) };
    let (first, mut visited) = (total.saturating_sub(PATH_ENTRIES), Vec::new());
    // Entries come with their texts, which may be large, so only a page of them is held at a time.
    for offset in (first..total).step_by(ENTRIES_PER_PAGE) {
        let (entries, _) = app.runs.history(caller, &run.id, ENTRIES_PER_PAGE.min(total - offset), offset).await?;
        let ids = entries.into_iter().flat_map(|entry| entry.event.trail.visited);
        visited.extend(ids.filter_map(|id| workflow.position(&id)));
    }
    let last = run.state.frames.first().map(|frame| frame.node.clone());
    let is_running = run.status == RunStatus::Running;
    blocking(move || {
        let visited: Vec<&str> = visited.into_iter().map(|at| workflow.nodes[at].id.as_str()).collect();
        let picture = Picture::of(&workflow).with_path(&visited, last.as_deref().filter(|_| is_running));
        let focus = last.as_deref().or(visited.last().copied());
        Ok(Some(json!({"graph": picture.inline_svg(), "focus": focus, "cutTo": (first > 0).then_some(PATH_ENTRIES)})))
    })
    .await
}
