//! An admin's corrections to runs: stopping, rewinding and handing over.

use super::form::{go_to, run_page, turned_down};
use super::prelude::*;
use super::runs;
use crate::model::ids::RunId;
use crate::model::run::{EventKind, HistoryEntry};
use crate::services::api::{AssignRun, FindRun, GetRunHistory, ListOwners, RewindRun, StopIdleRuns, StopRun};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fields {
    reason: String,
    /// The entry to rewind to, or the token to hand over to.
    to: String,
    /// How many entries the history had when the page was loaded.
    seen: usize,
    idle: String,
    workflow: String,
    owner: String,
}

pub async fn confirm_stop(user: SignedIn, Path(id): Path<RunId>) -> Shown {
    user.permit(&StopRun { id: id.clone(), reason: None, expected: <_>::default() })?;
    Ok(Page::new("stop.html", json!({"run": user.call(FindRun(id)).await?.summary})))
}

pub async fn stop(user: SignedIn, Path(id): Path<RunId>, Form(form): Form<Fields>) -> Shown<Response> {
    let stop = StopRun { id: id.clone(), reason: given(&form.reason), expected: <_>::default() };
    user.permit(&stop)?;
    if let Err(error) = user.call(stop).await
        && user
            .call(FindRun(id.clone()))
            .await?
            .summary
            .stopped
            .is_none_or(|stop| stop.by != user.caller.principal.name)
    {
        return turned_down(error, &form.reason, &run_page(&id));
    }
    go_to(&run_page(&id))
}

fn idle_runs(user: &SignedIn, form: &Fields, dry_run: bool) -> Result<StopIdleRuns> {
    let (workflow, owner, reason) = (given(&form.workflow), given(&form.owner), given(&form.reason));
    let stop = StopIdleRuns { idle_seconds: 0, workflow, owner, reason, dry_run };
    user.permit(&stop)?;
    Ok(StopIdleRuns { idle_seconds: runs::idle_seconds(&form.idle)?, ..stop })
}

pub async fn confirm_stop_idle(user: SignedIn, Query(form): Query<Fields>) -> Shown {
    let runs = user.call(idle_runs(&user, &form, true)?).await?;
    Ok(Page::new("stop-idle.html", json!({"runs": runs, "form": form})))
}

pub async fn stop_idle(user: SignedIn, Form(form): Form<Fields>) -> Shown<Response> {
    match user.call(idle_runs(&user, &form, false)?).await {
        Ok(_) => go_to("/runs?status=stopped"),
        Err(error) => turned_down(error, &form.reason, "/runs"),
    }
}

pub async fn confirm_rewind(user: SignedIn, Path(id): Path<RunId>, Query(form): Query<Fields>) -> Shown {
    let dry_run = RewindRun { id: id.clone(), to: form.to, reason: None, dry_run: true, seen_entries: None };
    user.permit(&dry_run)?;
    let seen = user.call(FindRun(id)).await?.events;
    Ok(Page::new("rewind.html", json!({"run": user.call(dry_run).await?, "seen": seen})))
}

pub async fn rewind(user: SignedIn, Path(id): Path<RunId>, Form(form): Form<Fields>) -> Shown<Response> {
    let (to, reason) = (form.to.clone(), given(&form.reason));
    let rewind = RewindRun { id: id.clone(), to, reason, dry_run: false, seen_entries: Some(form.seen) };
    user.permit(&rewind)?;
    if let Err(error) = user.call(rewind).await {
        let next = user.call(GetRunHistory { id: id.clone(), limit: 1, offset: form.seen }).await?.items;
        let is_this_rewind = |HistoryEntry { event, .. }: &HistoryEntry| {
            matches!(event.kind, EventKind::Rewound { to, .. } if form.to == format!("#{to}"))
                && event.by == user.caller.principal.name
        };
        if !next.iter().any(is_this_rewind) {
            return turned_down(error, &form.reason, &run_page(&id));
        }
    }
    go_to(&run_page(&id))
}

pub async fn confirm_assign(user: SignedIn, Path(id): Path<RunId>) -> Shown {
    user.permit(&AssignRun { id: id.clone(), to: String::new() })?;
    let run = user.call(FindRun(id)).await?.summary;
    let mut names = user.call(ListOwners).await?;
    names.retain(|name| *name != run.owner);
    Ok(Page::new("assign.html", json!({"run": run, "names": names})))
}

pub async fn assign(user: SignedIn, Path(id): Path<RunId>, Form(form): Form<Fields>) -> Shown<Response> {
    let assign = AssignRun { id: id.clone(), to: form.to.clone() };
    user.permit(&assign)?;
    if let Err(error) = user.call(assign).await
        && user.call(FindRun(id.clone())).await?.summary.owner != form.to
    {
        return turned_down(error, "", &run_page(&id));
    }
    go_to(&run_page(&id))
}
