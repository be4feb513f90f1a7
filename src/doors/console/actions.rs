//! What an admin can do. Each action has a page that says what will happen, and a POST that holds it to that.

use axum::extract::{Path, Query, State};
use axum::response::Redirect;
use axum::{Extension, Form};
use serde::Deserialize;
use serde_json::json;

use super::Services;
use super::page::{Page, Shown};
use crate::adapters::store::{Run, Scope};
use crate::services::access::Caller;
use crate::services::authoring::{Destination, Rollback};
use crate::services::error::{Error, Result};
use crate::services::runs::RunSummary;

#[derive(Deserialize)]
pub struct Approval {
    /// The id of the lock whose reason was shown.
    lock: String,
}

#[derive(Deserialize)]
pub struct Stop {
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
pub struct Target {
    /// A revision, `ID@VERSION` or `playbooks/NAME@VERSION`.
    target: String,
}

#[derive(Deserialize)]
pub struct ConfirmedRollback {
    target: String,
    /// The commit on which the effect that was shown had been computed.
    expected_commit: String,
    #[serde(default)]
    reason: String,
}

pub async fn confirm_approval(
    State(app): Services,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
) -> Shown {
    caller.require(Scope::Admin, "approving a lock")?;
    Ok(Page::new("approve.html", json!({"run": RunSummary::from(&app.runs.load(&caller, &id).await?)})))
}

pub async fn approve(
    State(app): Services,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Form(Approval { lock }): Form<Approval>,
) -> Shown<Redirect> {
    Ok(back_to(&to_the_end(async move { app.runs.approve(&caller, &id, Some(&lock)).await }).await?))
}

pub async fn confirm_stop(State(app): Services, Extension(caller): Extension<Caller>, Path(id): Path<String>) -> Shown {
    caller.require(Scope::Admin, "stopping a run from the console")?;
    Ok(Page::new("stop.html", json!({"run": RunSummary::from(&app.runs.load(&caller, &id).await?)})))
}

pub async fn stop(
    State(app): Services,
    Extension(caller): Extension<Caller>,
    Path(id): Path<String>,
    Form(Stop { reason }): Form<Stop>,
) -> Shown<Redirect> {
    caller.require(Scope::Admin, "stopping a run from the console")?;
    Ok(back_to(&to_the_end(async move { app.runs.stop(&caller, &id, given(&reason)).await }).await?))
}

pub async fn confirm_rollback(
    State(app): Services,
    Extension(caller): Extension<Caller>,
    Query(Target { target }): Query<Target>,
) -> Shown {
    caller.require(Scope::Admin, "rolling back")?;
    let tip = app.deployer.branch_tip(&app.deployer.settings().branch)?.map(|tip| tip.to_string());
    let destination = Destination { expected_commit: tip.clone(), dry_run: true, ..Destination::default() };
    let request = Rollback { target, destination, ..Rollback::default() };
    let effect = app.authoring.rollback(&caller, &request, false).await?;
    Ok(Page::new("rollback.html", json!({"target": request.target, "tip": tip, "effect": effect})))
}

pub async fn roll_back(
    State(app): Services,
    Extension(caller): Extension<Caller>,
    Form(ConfirmedRollback { target, expected_commit, reason }): Form<ConfirmedRollback>,
) -> Shown<Redirect> {
    caller.require(Scope::Admin, "rolling back")?;
    let message = given(&reason).map(str::to_owned);
    let destination = Destination { expected_commit: Some(expected_commit), message, ..Destination::default() };
    let request = Rollback { target, workflow: None, confirmed: true, destination };
    to_the_end(async move { app.authoring.rollback(&caller, &request, false).await }).await?;
    Ok(Redirect::to("/"))
}

/// On a task of its own, a write isn't cut short when the browser hangs up.
async fn to_the_end<T: Send + 'static>(write: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    tokio::spawn(write).await.map_err(Error::from)?
}

fn given(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

fn back_to(run: &Run) -> Redirect {
    Redirect::to(&format!("/runs/{}", run.id))
}
