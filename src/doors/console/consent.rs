//! The pages at which a person lets an agent's client or a command line in.

use super::form::go_to;
use super::prelude::*;
use crate::doors::web::status_of;
use crate::doors::wording::Reader;
use crate::model::access::Scope;
use crate::model::access::oauth::{AuthorizationRequest, is_on_loopback};

pub const PATH: &str = "/oauth/authorize";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// The button.
    allow: Option<String>,
    /// The box that adds that scope.
    author: Option<String>,
    /// A command line's.
    code: String,
}

pub async fn ask_about_client(user: SignedIn, Query(request): Query<AuthorizationRequest>) -> Shown {
    let consent = user.api.auth().consent_to(&request, &user.caller).await?;
    let data = json!({
        "client": consent.client,
        "publisher": consent.publisher,
        "redirect": consent.redirect,
        "host": consent.redirect.host_str().filter(|_| consent.redirect.scheme() == "https" && !is_on_loopback(&consent.redirect)),
        "mayAuthor": consent.most_scopes.has(Scope::Author),
    });
    Ok(Page::new("consent.html", data))
}

pub async fn answer_client(
    user: SignedIn,
    Query(request): Query<AuthorizationRequest>,
    Form(answer): Form<Answer>,
) -> Shown<Response> {
    let allowed = answer.allow.map(|_| if answer.author.is_some() { Scope::Author } else { Scope::Run });
    go_to(user.api.auth().answer(&request, &user.caller, allowed).await?.as_str())
}

pub async fn ask_about_device(user: SignedIn) -> Shown {
    user.api.auth().sign_in()?;
    Ok(Page::new("device.html", json!({})))
}

/// The code comes first by itself, and then again with the person's answer.
pub async fn answer_device(user: SignedIn, Form(Answer { allow, code, .. }): Form<Answer>) -> Response {
    let auth = user.api.auth();
    let data = match allow {
        None => auth
            .device(&code, &user.caller)
            .await
            .map(|it| json!({"code": code, "title": it.title, "scope": it.scope.spelled_out()})),
        Some(allow) => auth
            .answer_device(&code, &user.caller, allow == "yes")
            .await
            .map(|is_in| json!({"isAnswered": true, "isIn": is_in})),
    };
    match data {
        Ok(data) => Page::new("device.html", data).into_response(),
        Err(error) => {
            (status_of(&error), Page::new("device.html", json!({"code": code, "error": Reader::Console.json(&error)})))
                .into_response()
        }
    }
}
