//! An admin's corrections to runs: stopping, rewinding and handing over.

use super::form::{done, run_page, turned_down};
use super::prelude::*;
use super::runs;
use crate::model::ids::RunId;
use crate::model::run::{EventKind, Expected};
use crate::model::words;
use crate::services::api::{AssignRun, FindRun, GetRunHistory, ListOwners, RewindRun, StopIdleRuns, StopRun};

/// Of the idle runs. Only those that a page lists are stopped.
const LISTED_RUNS: usize = 500;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fields {
    reason: String,
    /// The entry to rewind to, or the token to hand over to.
    to: String,
    /// How many entries the history had when the page was loaded.
    seen: usize,
    /// The ids of the runs that the page has listed, with blanks between them.
    runs: String,
    idle: String,
    workflow: String,
    owner: String,
}

impl Fields {
    /// An action on one run, of which a double tap has just made the entry that follows those that the page has seen.
    async fn conclude(
        &self,
        user: &SignedIn,
        id: &RunId,
        outcome: Result<()>,
        is_it: impl Fn(&EventKind) -> bool,
        news: &str,
    ) -> Shown<Response> {
        if let Err(error) = outcome {
            let next = user.call(GetRunHistory { id: id.clone(), limit: 1, offset: self.seen }).await?.items;
            if !next.iter().any(|it| it.event.by == user.caller.principal.name && is_it(&it.event.kind)) {
                return turned_down(error, &self.reason, &run_page(id));
            }
        }
        done(user, news, &run_page(id))
    }
}

pub async fn confirm_stop(user: SignedIn, Path(id): Path<RunId>) -> Shown {
    user.permit(&StopRun { id: id.clone(), reason: None, expected: <_>::default() })?;
    let found = user.call(FindRun(id)).await?;
    Ok(Page::new("stop.html", json!({"run": found.summary, "seen": found.events})))
}

pub async fn stop(user: SignedIn, Path(id): Path<RunId>, Form(form): Form<Fields>) -> Shown<Response> {
    let stop = StopRun { id: id.clone(), reason: given(&form.reason), expected: Expected::with_entries(form.seen) };
    user.permit(&stop)?;
    let is_it = |kind: &EventKind| matches!(kind, EventKind::Stopped { reason } if *reason == given(&form.reason));
    form.conclude(&user, &id, user.call(stop).await.map(drop), is_it, "You have stopped the run.").await
}

fn idle_runs(user: &SignedIn, form: &Fields, dry_run: bool) -> Result<StopIdleRuns> {
    let (workflow, owner, reason) = (given(&form.workflow), given(&form.owner), given(&form.reason));
    let only = (!dry_run).then(|| form.runs.split_whitespace().map(RunId::from).collect());
    let stop = StopIdleRuns { idle_seconds: 0, workflow, owner, reason, only, dry_run };
    user.permit(&stop)?;
    Ok(StopIdleRuns { idle_seconds: runs::idle_seconds(&form.idle)?, ..stop })
}

pub async fn confirm_stop_idle(user: SignedIn, Query(form): Query<Fields>) -> Shown {
    let mut runs = user.call(idle_runs(&user, &form, true)?).await?;
    runs.executions.truncate(LISTED_RUNS);
    Ok(Page::new("stop-idle.html", json!({"runs": runs, "form": form})))
}

pub async fn stop_idle(user: SignedIn, Form(form): Form<Fields>) -> Shown<Response> {
    match user.call(idle_runs(&user, &form, false)?).await {
        Ok(stopped) if stopped.total == 0 && !form.reason.trim().is_empty() => {
            turned_down(Error::refused("each of these runs has moved on or ended meanwhile"), &form.reason, "/runs")
        }
        Ok(stopped) => {
            let listed = words::count(form.runs.split_whitespace().count(), "listed run");
            done(&user, &format!("You have stopped {} of {listed}.", stopped.total), "/runs?status=stopped")
        }
        Err(error) => turned_down(error, &form.reason, "/runs"),
    }
}

pub async fn confirm_rewind(user: SignedIn, Path(id): Path<RunId>, Query(form): Query<Fields>) -> Shown {
    let dry_run = RewindRun { id: id.clone(), to: form.to, reason: None, dry_run: true, expected: <_>::default() };
    user.permit(&dry_run)?;
    let seen = user.call(FindRun(id)).await?.events;
    Ok(Page::new("rewind.html", json!({"run": user.call(dry_run).await?, "seen": seen})))
}

pub async fn rewind(user: SignedIn, Path(id): Path<RunId>, Form(form): Form<Fields>) -> Shown<Response> {
    let (to, reason) = (form.to.clone(), given(&form.reason));
    let rewind = RewindRun { id: id.clone(), to, reason, dry_run: false, expected: Expected::with_entries(form.seen) };
    user.permit(&rewind)?;
    let is_it = |kind: &EventKind| matches!(kind, EventKind::Rewound { to, reason } if form.to == format!("#{to}") && *reason == given(&form.reason));
    form.conclude(&user, &id, user.call(rewind).await.map(drop), is_it, "You have rewound the run.").await
}

pub async fn confirm_assign(user: SignedIn, Path(id): Path<RunId>) -> Shown {
    let mut names = user.call(ListOwners).await?;
    let found = user.call(FindRun(id)).await?;
    names.retain(|name| *name != found.summary.owner);
    Ok(Page::new("assign.html", json!({"run": found.summary, "seen": found.events, "names": names})))
}

pub async fn assign(user: SignedIn, Path(id): Path<RunId>, Form(form): Form<Fields>) -> Shown<Response> {
    let assign = AssignRun { id: id.clone(), to: form.to.clone(), expected: Expected::with_entries(form.seen) };
    user.permit(&assign)?;
    let is_it = |kind: &EventKind| matches!(kind, EventKind::Assigned { to, .. } if *to == form.to);
    let news = format!("You have handed the run to {}.", form.to);
    form.conclude(&user, &id, user.call(assign).await.map(drop), is_it, &news).await
}
