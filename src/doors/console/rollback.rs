//! Rolling back.

use super::form::{go_to, proposal_page, turned_down};
use super::prelude::*;
use crate::model::edit::Destination;
use crate::model::pin::Target;
use crate::services::api::{GetOverview, RollBack};

#[derive(Deserialize)]
pub struct Proposed {
    target: String,
    /// What was typed into an earlier form.
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
pub struct Confirmed {
    target: String,
    /// The commit on which the effect that was shown had been computed.
    expected_commit: String,
    #[serde(default)]
    reason: String,
}

fn dry_run(target: &str) -> RollBack {
    let destination = Destination { dry_run: true, ..Destination::default() };
    RollBack { target: Target::from(target.to_owned()), workflow: None, confirmed: false, destination }
}

pub async fn confirm(user: SignedIn, Query(Proposed { target, reason }): Query<Proposed>) -> Shown {
    let mut dry_run = dry_run(&target);
    user.permit(&dry_run)?;
    let tip = user.call(GetOverview { deploys: 0 }).await?.status.tip;
    dry_run.destination.expected_commit = tip.map(|tip| tip.to_string());
    let effect = user.call(dry_run).await?;
    Ok(Page::new("rollback.html", json!({"target": target, "tip": tip, "effect": effect, "reason": reason})))
}

pub async fn roll_back(user: SignedIn, Form(form): Form<Confirmed>) -> Shown<Response> {
    let expected_commit = Some(form.expected_commit.clone());
    let destination = Destination { expected_commit, message: given(&form.reason), ..Destination::default() };
    let rollback = RollBack { confirmed: true, destination, ..dry_run(&form.target) };
    user.permit(&rollback)?;
    let mut error = match user.call(rollback).await {
        // A protected branch has made a proposal of it, whose page says what is left to do.
        Ok(done) if done.committed.report.is_some() => return go_to(&proposal_page(&done.committed.branch)),
        Ok(_) => return go_to("/"),
        Err(error) => error,
    };
    if user.call(dry_run(&form.target)).await.is_ok_and(|effect| !effect.committed.changed) {
        return go_to("/");
    }
    let status = user.call(GetOverview { deploys: 0 }).await?.status;
    if let Some(tip) = status.tip.filter(|tip| tip.to_string() != form.expected_commit) {
        error.message = format!(
            "someone has pushed since this page was loaded: the branch is at {} now, so the rollback may do something else",
            tip.short()
        );
    }
    let again = format!("/rollback?target={}&reason={}", page::url(&form.target), page::url(&form.reason));
    turned_down(error, &form.reason, &again)
}
