//! The list of runs, and the page of one.

use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::page::{Page, Shown};
use super::visitor::SignedIn;
use super::{given, timeline};
use crate::adapters::threads::blocking;
use crate::model::graph::Picture;
use crate::model::ids::RunId;
use crate::model::run::RunStatus;
use crate::services::api::{
    CountRuns, FindRun, FoundRun, GetRunDetails, GetRunHistory, GetRunPath, ListRuns, RunPath, RunSelection,
};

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
    fn selection(&self) -> RunSelection {
        let statuses = match self.status {
            Standing::Any => Vec::new(),
            Standing::Waiting | Standing::Running => vec![RunStatus::Running],
            Standing::Completed => vec![RunStatus::Completed],
            Standing::Stopped => vec![RunStatus::Stopped],
        };
        let waiting = self.status == Standing::Waiting;
        RunSelection { owner: given(&self.owner), workflow: given(&self.workflow), statuses, waiting }
    }
}

pub async fn list(user: SignedIn, Query(listing): Query<Listing>) -> Shown {
    let offset = Some(listing.offset as usize);
    let runs = user.call(ListRuns { selection: listing.selection(), limit: Some(RUNS_PER_PAGE), offset }).await?;
    let workflows: Vec<_> = user.call(CountRuns(RunSelection::default())).await?.into_keys().collect();
    let data = json!({"runs": runs, "listing": listing, "perPage": RUNS_PER_PAGE, "workflows": workflows});
    Ok(Page::new("runs.html", data))
}

#[derive(Deserialize)]
pub struct Window {
    /// The first entry to show. By default the page ends with the newest.
    from: Option<u32>,
    /// How many entries a polling page knows of. While there are no more, it gets no content.
    seen: Option<usize>,
}

pub async fn show(user: SignedIn, Path(id): Path<RunId>, Query(window): Query<Window>) -> Shown<Response> {
    // Everything is cut at this total, which is read first: a step taken meanwhile is left whole to the next poll.
    let FoundRun { summary, events: total } = user.call(FindRun(id.clone())).await?;
    if window.seen == Some(total) {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let first = window.from.map_or(total.saturating_sub(ENTRIES_PER_PAGE), |from| total.min(from as usize));
    let end = total.min(first + ENTRIES_PER_PAGE);
    let entries = user.call(GetRunHistory { id: id.clone(), limit: end - first, offset: first }).await?.items;
    let variables = user.call(GetRunDetails(id.clone())).await?.variables;
    let path = user.call(GetRunPath { id, events: total.saturating_sub(PATH_ENTRIES)..total }).await?;
    let data = blocking(|| {
        json!({
            "path": path.map(|path| picture(&path, summary.status, total)),
            "run": summary,
            "variables": timeline::pretty(&variables.into()),
            "entries": entries.iter().map(timeline::entry).collect::<Vec<_>>(),
            "window": {"first": first, "end": end, "total": total, "size": ENTRIES_PER_PAGE},
        })
    });
    Ok(Page::new("run.html", data).into_response())
}

fn picture(RunPath { workflow, visited, last }: &RunPath, status: RunStatus, total: usize) -> Value {
    let visited: Vec<&str> = visited.iter().map(String::as_str).collect();
    let current = if status == RunStatus::Running { last.as_deref() } else { None };
    json!({
        "graph": Picture::of(workflow).with_path(&visited, current).inline_svg(),
        "focus": last.as_deref().or(visited.last().copied()),
        "cutTo": (total > PATH_ENTRIES).then_some(PATH_ENTRIES),
    })
}
