//! Accepting and dropping a proposal. Its page is a comparison.

use super::form::{go_to, proposal_page, turned_down};
use super::prelude::*;
use crate::model::error::ErrorKind;
use crate::services::api::{AcceptProposal, Closed, DropProposal, GetVerdict};

#[derive(Deserialize)]
pub struct Reviewed {
    name: String,
    /// The head that the page showed.
    commit: String,
}

pub async fn accept(user: SignedIn, Form(form): Form<Reviewed>) -> Shown<Response> {
    let operation = AcceptProposal { name: form.name.clone(), expected_commit: Some(form.commit.clone()) };
    user.permit(&operation)?;
    match user.call(operation).await {
        // The branch is gone after the first tap of a double tap, and also after someone else has dropped it.
        Err(error) if error.kind == ErrorKind::NotFound => {
            match user.call(GetVerdict { revision: form.commit }).await {
                Ok(Some(deploy)) if deploy.accepted => go_to("/"),
                _ => turned_down(error, "", "/compare"),
            }
        }
        result => answer(result, &form.name),
    }
}

pub async fn drop(user: SignedIn, Form(Reviewed { name, commit }): Form<Reviewed>) -> Shown<Response> {
    let operation = DropProposal { name: name.clone(), expected_commit: Some(commit) };
    user.permit(&operation)?;
    match user.call(operation).await {
        Err(error) if error.kind == ErrorKind::NotFound => go_to("/"),
        result => answer(result, &name),
    }
}

fn answer(result: Result<Closed>, name: &str) -> Shown<Response> {
    result.map_or_else(|error| turned_down(error, "", &proposal_page(name)), |_| go_to("/"))
}
