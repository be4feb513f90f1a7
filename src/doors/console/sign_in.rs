//! Signing in and out, which is setting and clearing a cookie.

use axum::Extension;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::Redirect;

use super::cookies::Cookie;
use super::prelude::*;
use super::visitor::Visitor;
use crate::model::error::ErrorKind;
use crate::services::api::Api;

#[derive(Deserialize)]
pub struct Return {
    #[serde(default)]
    next: String,
}

/// Browsers read `//host` and `/\host` as another site, and drop the tabs and line ends in between.
pub fn local_path(wanted: &str) -> &str {
    let is_plain = wanted.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && wanted.starts_with('/') && !wanted.starts_with("//") { wanted } else { "/" }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Credentials {
    token: String,
    csrf: String,
    next: String,
}

pub async fn form(Extension(visitor): Extension<Visitor>, Query(to): Query<Return>) -> Response {
    match visitor.caller {
        Ok(_) => Redirect::to(local_path(&to.next)).into_response(),
        Err(_) => Page::new("login.html", json!({"next": local_path(&to.next)})).into_response(),
    }
}

pub async fn sign_in(
    State(api): State<Api>,
    Extension(visitor): Extension<Visitor>,
    Form(Credentials { token, csrf, next }): Form<Credentials>,
) -> Shown<Response> {
    let (token, next) = (token.trim(), local_path(&next));
    let again =
        |status, why: &str| (status, Page::new("login.html", json!({"next": next, "refusal": why}))).into_response();
    if !visitor.was_given_to_sign_in(&csrf) {
        let why = format!(
            "the form was out of date, so enter the token again. If that happens twice, allow cookies, and use {}",
            api.settings().public_url
        );
        return Ok(again(StatusCode::FORBIDDEN, &why));
    }
    match api.authenticate(Some(token)).await {
        Ok(caller) if caller.is_local() => Ok(Redirect::to(next).into_response()),
        Ok(_) => Ok(([(header::SET_COOKIE, Cookie::token(&api).set(token))], Redirect::to(next)).into_response()),
        Err(error) if error.kind == ErrorKind::Unauthorized => Ok(again(StatusCode::UNAUTHORIZED, &error.message)),
        Err(error) => Err(error.into()),
    }
}

pub async fn confirm_sign_out() -> Page {
    Page::new("logout.html", json!({}))
}

pub async fn sign_out(State(api): State<Api>) -> impl IntoResponse {
    ([(header::SET_COOKIE, Cookie::token(&api).clear())], Redirect::to("/login"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_path_is_returned_to() {
        assert_eq!(local_path("/runs?status=waiting"), "/runs?status=waiting");
        for foreign in ["", "runs", "https://a.example", "//a.example", "/\\a.example", "/\t/a.example", "/\n"] {
            assert_eq!(local_path(foreign), "/", "{foreign:?}");
        }
    }
}
