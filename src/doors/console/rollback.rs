//! Rolling back.

use super::committing::{self, Attempt, Consent};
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
    #[serde(flatten)]
    consent: Consent,
}

fn operation(target: &str, destination: Destination) -> RollBack {
    RollBack { target: Target::from(target.to_owned()), workflow: None, confirmed: !destination.dry_run, destination }
}

pub async fn confirm(user: SignedIn, Query(Proposed { target, reason }): Query<Proposed>) -> Shown {
    user.permit(&operation(&target, committing::dry_run()))?;
    let status = user.call(GetOverview { deploys: 0 }).await?.status;
    let effect = user.call(operation(&target, committing::preview(&status))).await?;
    Ok(Page::new("rollback.html", json!({"target": target, "tip": status.tip, "effect": effect, "reason": reason})))
}

pub async fn roll_back(user: SignedIn, Form(Confirmed { target, consent }): Form<Confirmed>) -> Shown<Response> {
    let rollback = operation(&target, consent.destination());
    user.permit(&rollback)?;
    let outcome = user.call(rollback).await.map(|made| made.committed);
    let is_moot = outcome.is_err()
        && user.call(operation(&target, committing::dry_run())).await.is_ok_and(|it| !it.committed.changed);
    let (news, page) = (format!("Rolled back to {target}."), format!("/rollback?target={}", page::url(&target)));
    consent.conclude(&user, Attempt { outcome, is_moot, kind: "rolled-back", news, page }).await
}
