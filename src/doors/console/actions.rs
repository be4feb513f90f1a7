//! What an admin can do. Each action has a page that says what will happen, and a POST that holds it to that.

use axum::Form;
use axum::extract::{Path, Query};
use axum::response::Redirect;
use serde::Deserialize;
use serde_json::json;

use super::given;
use super::page::{Page, Shown};
use super::visitor::SignedIn;
use crate::model::edit::Destination;
use crate::model::ids::RunId;
use crate::model::pin::Target;
use crate::model::run::RunSummary;
use crate::services::api::{Approve, FindRun, GetOverview, RollBack, StopRun};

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
pub struct ProposedRollback {
    target: Target,
}

#[derive(Deserialize)]
pub struct ConfirmedRollback {
    target: Target,
    /// The commit on which the effect that was shown had been computed.
    expected_commit: String,
    #[serde(default)]
    reason: String,
}

pub async fn confirm_approval(user: SignedIn, Path(id): Path<RunId>) -> Shown {
    user.permit(&Approve { id: id.clone(), lock: None })?;
    Ok(Page::new("approve.html", json!({"run": user.call(FindRun(id)).await?.summary})))
}

pub async fn approve(user: SignedIn, Path(id): Path<RunId>, Form(form): Form<Approval>) -> Shown<Redirect> {
    Ok(back_to(&user.call(Approve { id, lock: Some(form.lock) }).await?))
}

pub async fn confirm_stop(user: SignedIn, Path(id): Path<RunId>) -> Shown {
    user.permit(&StopRun { id: id.clone(), reason: None })?;
    Ok(Page::new("stop.html", json!({"run": user.call(FindRun(id)).await?.summary})))
}

pub async fn stop(user: SignedIn, Path(id): Path<RunId>, Form(form): Form<Stop>) -> Shown<Redirect> {
    Ok(back_to(&user.call(StopRun { id, reason: given(&form.reason) }).await?))
}

pub async fn confirm_rollback(user: SignedIn, Query(ProposedRollback { target }): Query<ProposedRollback>) -> Shown {
    let destination = Destination { dry_run: true, ..Destination::default() };
    let mut dry_run = RollBack { target: target.clone(), workflow: None, confirmed: false, destination };
    user.permit(&dry_run)?;
    let tip = user.call(GetOverview { deploys: 0 }).await?.status.tip;
    dry_run.destination.expected_commit = tip.map(|tip| tip.to_string());
    Ok(Page::new("rollback.html", json!({"target": target, "tip": tip, "effect": user.call(dry_run).await?})))
}

pub async fn roll_back(user: SignedIn, Form(form): Form<ConfirmedRollback>) -> Shown<Redirect> {
    let message = given(&form.reason);
    let destination = Destination { expected_commit: Some(form.expected_commit), message, ..Destination::default() };
    user.call(RollBack { target: form.target, workflow: None, confirmed: true, destination }).await?;
    Ok(Redirect::to("/"))
}

fn back_to(run: &RunSummary) -> Redirect {
    Redirect::to(&format!("/runs/{}", run.execution_id))
}
