//! Who has signed in with what, and ending that.

use super::form::done;
use super::prelude::*;
use crate::model::access::{Session, Token};
use crate::model::words;
use crate::services::api::{EndSession, ListSessions, ListTokens};

#[derive(Deserialize)]
pub struct Revocation {
    session: String,
}

pub async fn revoke(user: SignedIn, Form(Revocation { session }): Form<Revocation>) -> Shown<Response> {
    let news = match user.call(EndSession(session)).await? {
        Some(Session { title, owner, .. }) => format!("Signed out {title} of {owner}."),
        None => "That sign-in had ended already.".to_owned(),
    };
    done(&user, &news, "/access")
}

pub async fn show(user: SignedIn) -> Shown {
    let listed = user.call(ListSessions).await?;
    let session = |it: &Session| {
        json!({
            "id": it.id, "owner": it.owner, "kind": it.kind, "title": it.title, "scope": it.scope,
            "created": words::timestamp(it.created_at), "used": words::timestamp(it.last_used_at),
            "isThis": Some(&it.id) == user.caller.session.as_ref(),
        })
    };
    let token = |it: &Token| {
        let [used, expires] = [it.last_used_at, it.expires_at].map(|time| time.map(words::timestamp));
        json!({"name": it.name, "scope": it.scopes, "groups": it.groups, "used": used, "expires": expires})
    };
    let tokens = if user.permit(&ListTokens {}).is_ok() { user.call(ListTokens {}).await?.tokens } else { Vec::new() };
    let data = json!({
        "sessions": listed.sessions.iter().map(session).collect::<Value>(),
        "people": listed.people,
        "tokens": tokens.iter().filter(|it| !it.revoked).map(token).collect::<Value>(),
    });
    Ok(Page::new("access.html", data))
}
