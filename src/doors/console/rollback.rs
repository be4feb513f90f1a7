//! Rolling back.

use super::form::{done, proposal_page, turned_down};
use super::prelude::*;
use crate::model::edit::Destination;
use crate::model::pin::Target;
use crate::services::api::{GetOverview, ReadAudit, RollBack};

/// Among which the first tap of a double tap is looked for.
const RECENT_ACTS: usize = 20;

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
    let news = format!("Rolled back to {}.", form.target);
    let mut error = match user.call(rollback).await {
        // A protected branch has made a proposal of it, whose page says what is left to do.
        Ok(made) if made.committed.report.is_some() => {
            return done(
                &user,
                "The branch is protected, so the rollback is a proposal. Nothing changes until it is merged.",
                &proposal_page(&made.committed.branch),
            );
        }
        Ok(_) => return done(&user, &news, "/"),
        Err(error) => error,
    };
    if user.call(dry_run(&form.target)).await.is_ok_and(|effect| !effect.committed.changed) {
        let recent = user.call(ReadAudit { limit: Some(RECENT_ACTS), ..ReadAudit::default() }).await?.entries;
        let last = recent.iter().rfind(|it| it.details.get("kind").is_some_and(|kind| kind == "rolled-back"));
        let reason = json!(given::<String>(&form.reason));
        if last.is_some_and(|it| it.by == user.caller.principal.name && it.details.get("reason") == Some(&reason)) {
            return done(&user, &news, "/");
        }
        return turned_down(Error::refused("someone has rolled it back meanwhile"), &form.reason, "/");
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
