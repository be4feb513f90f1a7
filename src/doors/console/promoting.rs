//! Promoting a halted canary, trying it again, or dropping it. Each is a promotion.

use super::committing::{self, Attempt, Consent};
use super::form::turned_down;
use super::prelude::*;
use crate::model::edit::Destination;
use crate::services::api::{GetOverview, HaltedCanary, Promote};

/// It stays in the address when the form is sent.
#[derive(Serialize, Deserialize)]
pub struct Proposed {
    target: String,
    to: String,
    percent: Option<u8>,
    /// What was typed into an earlier form.
    #[serde(default)]
    reason: String,
}

impl Proposed {
    fn operation(&self, destination: Destination) -> Promote {
        Promote { target: self.target.clone(), to: self.to.clone(), percent: self.percent, destination }
    }

    fn answers(&self, halt: &HaltedCanary<'_>) -> bool {
        halt.channel == self.to && halt.remedies.iter().any(|it| it.target == self.target && it.percent == self.percent)
    }
}

/// The canaries of one workflow that have halted, for the banners of its pages.
pub async fn halts_of(user: &SignedIn, workflow: &str) -> Result<Value> {
    let status = user.call(GetOverview { deploys: 0 }).await?.status;
    Ok(json!(status.halts().filter(|halt| halt.workflow == workflow).collect::<Vec<_>>()))
}

pub async fn confirm(user: SignedIn, Query(proposed): Query<Proposed>) -> Shown<Response> {
    user.permit(&proposed.operation(committing::dry_run()))?;
    let status = user.call(GetOverview { deploys: 0 }).await?.status;
    let Some(halt) = status.halts().find(|halt| proposed.answers(halt)) else {
        let error = Error::refused("that canary has been promoted, retried, dropped or replaced meanwhile");
        return turned_down(error, &proposed.reason, "/");
    };
    let effect = user.call(proposed.operation(committing::preview(&status))).await?;
    Ok(Page::new("promote.html", json!({"proposed": proposed, "tip": status.tip, "effect": effect, "halt": halt}))
        .into_response())
}

pub async fn promote(
    user: SignedIn,
    Query(proposed): Query<Proposed>,
    Form(consent): Form<Consent>,
) -> Shown<Response> {
    let promotion = proposed.operation(consent.destination());
    user.permit(&promotion)?;
    let outcome = user.call(promotion).await.map(|made| made.committed);
    let is_moot = outcome.is_err()
        && user.call(proposed.operation(committing::dry_run())).await.is_ok_and(|it| !it.committed.changed);
    let Proposed { target, to, percent, .. } = &proposed;
    let mut page = format!("/promote?target={}&to={}", page::url(target), page::url(to));
    page.extend(percent.map(|percent| format!("&percent={percent}")));
    let share = percent.map_or("Every new run of".to_owned(), |percent| format!("A share of {percent}% in"));
    let news = format!("{share} `{to}` now gets `{target}`.");
    consent.conclude(&user, Attempt { outcome, is_moot, kind: "promoted", news, page }).await
}
