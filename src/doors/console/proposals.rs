//! Accepting and dropping a proposal. Its page is a comparison.

use super::form::{done, proposal_page, turned_down};
use super::prelude::*;
use crate::model::error::ErrorKind;
use crate::services::api::{AcceptProposal, DropProposal, GetVerdict};

#[derive(Deserialize)]
pub struct Reviewed {
    name: String,
    /// The head that the page showed.
    commit: String,
    #[serde(default)]
    effect: String,
}

impl Reviewed {
    /// `accepts` says which of the two was asked for. The branch is gone after the first tap of a double tap, and also
    /// after someone else has accepted or dropped it.
    async fn conclude(&self, user: &SignedIn, outcome: Result<String>, accepts: bool) -> Shown<Response> {
        let fate = |is_accepted| format!("{} has been {}", self.name, if is_accepted { "accepted" } else { "dropped" });
        match outcome {
            Ok(details) => done(user, &format!("{}. {details}", fate(accepts)), "/"),
            Err(error) if error.kind == ErrorKind::NotFound => {
                let verdict = user.call(GetVerdict { revision: self.commit.clone() }).await;
                match verdict.is_ok_and(|deploy| deploy.is_some_and(|it| it.accepted)) {
                    is_accepted if is_accepted == accepts => done(user, &format!("{}.", fate(accepts)), "/"),
                    is_accepted => turned_down(Error::refused(fate(is_accepted) + " meanwhile"), "", "/compare"),
                }
            }
            Err(error) => turned_down(error, "", &proposal_page(&self.name)),
        }
    }
}

pub async fn accept(user: SignedIn, Form(form): Form<Reviewed>) -> Shown<Response> {
    let (expected_commit, expected_effect) = (Some(form.commit.clone()), Some(form.effect.clone()));
    let operation = AcceptProposal { name: form.name.clone(), expected_commit, expected_effect };
    user.permit(&operation)?;
    let outcome = user.call(operation).await.map(|closed| [closed.notices, closed.releases].concat().join(" "));
    form.conclude(&user, outcome, true).await
}

pub async fn drop(user: SignedIn, Form(form): Form<Reviewed>) -> Shown<Response> {
    let operation = DropProposal { name: form.name.clone(), expected_commit: Some(form.commit.clone()) };
    user.permit(&operation)?;
    let outcome = user.call(operation).await.map(|closed| format!("It was at {}.", closed.head.short()));
    form.conclude(&user, outcome, false).await
}
