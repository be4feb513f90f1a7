//! The list of runs, and the page of one.

use std::ops::Range;

use axum::http::StatusCode;

use super::prelude::*;
use super::{fields, timeline};
use crate::model::graph::Picture;
use crate::model::ids::{RunId, WorkflowId};
use crate::model::run::{RunStatus, Standing};
use crate::services::api::{
    CountRuns, FindRun, FoundRun, GetRunHistory, GetRunPath, GetRunProgress, GetRunVariables, ListChildren,
    ListRunOwners, ListRuns, RunPath, RunSelection, VariableScope,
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
    /// Standings with commas between them, or `any`.
    status: String,
    search: String,
    idle: String,
    version: String,
    /// Such as `rejections at inspect`. The figures link to lists with one.
    mark: String,
    offset: u32,
}

impl Listing {
    fn selection(&self) -> Result<RunSelection> {
        let names = self.status.split(',').filter(|name| !["", "any"].contains(name));
        let statuses = names.map(Standing::named).collect::<Result<_>>()?;
        let idle_seconds = given::<String>(&self.idle).as_deref().map(idle_seconds).transpose()?;
        let (owner, workflow, search) = (given(&self.owner), given(&self.workflow), given(&self.search));
        let (version, marks) = (given(&self.version), given(&self.mark).into_iter().collect());
        Ok(RunSelection { owner, workflow, version, statuses, search, waiting: false, idle_seconds, marks })
    }
}

pub fn idle_seconds(text: &str) -> Result<u64> {
    let time = humantime::parse_duration(text.trim());
    time.map(|time| time.as_secs())
        .map_err(|_| Error::invalid("the idle time can't be read").hint("write one such as `7d` or `12h`"))
}

/// The one name that differs from what was typed only in its letter case, or else what was typed.
fn as_spelled(typed: &str, names: &[String]) -> String {
    let wanted = typed.trim().to_lowercase();
    let alike: Vec<&String> = names.iter().filter(|name| name.to_lowercase() == wanted).collect();
    if let [only] = alike[..] { only.clone() } else { typed.to_owned() }
}

pub async fn list(user: SignedIn, Query(mut listing): Query<Listing>) -> Shown {
    let (mut workflows, mut owners) = (Vec::new(), Vec::new());
    if user.permit(&ListRunOwners).is_ok() {
        owners = user.call(ListRunOwners).await?;
    }
    let counts = CountRuns(RunSelection::default());
    if user.permit(&counts).is_ok() {
        workflows = user.call(counts).await?.keys().map(ToString::to_string).collect();
    }
    let (name, pin) = listing.workflow.split_at(listing.workflow.find('@').unwrap_or(listing.workflow.len()));
    listing.workflow = as_spelled(name, &workflows) + pin;
    listing.status.make_ascii_lowercase();
    listing.owner = as_spelled(&listing.owner, &owners);

    let offset = Some(listing.offset as usize);
    let runs = user.call(ListRuns { selection: listing.selection()?, limit: Some(RUNS_PER_PAGE), offset }).await?;
    let data = json!({
        "runs": runs, "listing": listing, "perPage": RUNS_PER_PAGE, "workflows": workflows, "owners": owners, "standings": Standing::ALL,
    });
    Ok(Page::new("runs.html", data))
}

#[derive(Deserialize)]
pub struct Window {
    /// The first entry to show. By default the page ends with the newest.
    from: Option<u32>,
    /// How many entries a polling page knows of. While there are no more, it gets no content.
    seen: Option<usize>,
    /// The subgraph to draw, in place of the run's own workflow.
    graph: Option<WorkflowId>,
}

pub async fn show(user: SignedIn, Path(id): Path<RunId>, Query(window): Query<Window>) -> Shown<Response> {
    // Everything is cut at this total, which is read first: a step taken meanwhile is left whole to the next poll.
    let FoundRun { summary, events: total } = user.call(FindRun(id.clone())).await?;
    let children = user.call(ListChildren(id.clone())).await?;
    // What children do makes no entry in their parent's history.
    if window.seen == Some(total) && !children.iter().any(|child| child.standing.is_open()) {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let first = window.from.map_or(total.saturating_sub(ENTRIES_PER_PAGE), |from| total.min(from as usize));
    let end = total.min(first + ENTRIES_PER_PAGE);
    let entries = entries(&user, &id, first..end).await?;
    let variables = user.call(GetRunVariables(id.clone())).await?;
    let progress = user.call(GetRunProgress(id.clone())).await?;
    let path =
        user.call(GetRunPath { id, subgraph: window.graph, events: total.saturating_sub(PATH_ENTRIES)..total }).await?;
    let data = blocking(|| {
        json!({
            "path": path.map(|path| picture(&path, summary.status, total)),
            "run": summary,
            "children": children,
            "progress": progress.progress,
            "scopes": variables.scopes.into_iter().map(scope).collect::<Vec<_>>(),
            "output": variables.output.map(|output| fields::of(&output.into())),
            "entries": entries,
            "window": {"first": first, "end": end, "total": total, "size": ENTRIES_PER_PAGE},
        })
    });
    Ok(Page::new("run.html", data).into_response())
}

async fn entries(user: &SignedIn, id: &RunId, window: Range<usize>) -> Result<Vec<Value>> {
    let (mut shown, mut asked) = (Vec::new(), None);
    // An answer is to the node of the entry before it.
    let mut offset = window.start.saturating_sub(1);
    while offset < window.end {
        let page = user.call(GetRunHistory { id: id.clone(), limit: window.end - offset, offset }).await?.items;
        if page.is_empty() {
            break;
        }
        for entry in page {
            shown.extend(window.contains(&offset).then(|| blocking(|| timeline::entry(&entry, asked.as_deref()))));
            asked = Some(entry.event.node);
            offset += 1;
        }
    }
    Ok(shown)
}

fn scope(VariableScope { workflow, set, defaults }: VariableScope) -> Value {
    json!({"workflow": workflow, "set": fields::of(&set.into()), "defaults": fields::of(&defaults.into())})
}

fn picture(RunPath { workflow, visited, last, subgraphs, prefix }: &RunPath, status: RunStatus, total: usize) -> Value {
    let visited: Vec<&str> = visited.iter().map(String::as_str).collect();
    let current = if status == RunStatus::Running { last.as_deref() } else { None };
    json!({
        "graph": Picture::of(workflow).with_path(&visited, current).inline_svg(),
        "focus": last.as_deref().or(visited.last().copied()),
        "workflow": workflow.name,
        "subgraphs": subgraphs,
        "prefix": prefix,
        "cutTo": (total > PATH_ENTRIES).then_some(PATH_ENTRIES),
    })
}
