//! Signing in and out, which is setting and clearing a cookie.

use axum::extract::{Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Extension, Form};
use serde::Deserialize;
use serde_json::json;

use super::cookies::Cookie;
use super::page::{Page, Shown};
use super::visitor::Visitor;
use crate::model::error::ErrorKind;
use crate::services::api::Api;

#[derive(Deserialize)]
pub struct Return {
    #[serde(default)]
    next: String,
}

impl Return {
    /// Browsers read `//host` and `/\host` as another site, and drop the tabs and line ends in between.
    fn local_path(&self) -> &str {
        let is_plain = self.next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
        if is_plain && self.next.starts_with('/') && !self.next.starts_with("//") { &self.next } else { "/" }
    }
}

#[derive(Deserialize)]
pub struct Credentials {
    token: String,
    #[serde(flatten)]
    to: Return,
}

pub async fn form(Extension(visitor): Extension<Visitor>, Query(to): Query<Return>) -> Response {
    match visitor.caller {
        Ok(_) => Redirect::to(to.local_path()).into_response(),
        Err(_) => Page::new("login.html", json!({"next": to.local_path()})).into_response(),
    }
}

pub async fn sign_in(State(api): State<Api>, Form(Credentials { token, to }): Form<Credentials>) -> Shown<Response> {
    let token = token.trim();
    let onward = Redirect::to(to.local_path());
    match api.authenticate(Some(token)).await {
        Ok(caller) if caller.is_local() => Ok(onward.into_response()),
        Ok(_) => Ok(([(header::SET_COOKIE, Cookie::token(&api).set(token))], onward).into_response()),
        Err(error) if error.kind == ErrorKind::Unauthorized => {
            let page = Page::new("login.html", json!({"next": to.local_path(), "refusal": error.message}));
            Ok((StatusCode::UNAUTHORIZED, page).into_response())
        }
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
        let path = |next: &str| Return { next: next.to_owned() }.local_path().to_owned();
        assert_eq!(path("/runs?status=waiting"), "/runs?status=waiting");
        for foreign in ["", "runs", "https://a.example", "//a.example", "/\\a.example", "/\t/a.example", "/\n"] {
            assert_eq!(path(foreign), "/", "{foreign:?}");
        }
    }
}
