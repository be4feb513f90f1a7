//! The two ends of every action: it is done and says so, or it is turned down and nothing typed is lost.
//!
//! Each action has a page that says what will happen, and a form that carries what that page has seen. The operation refuses if that no
//! longer holds. The second tap of a double tap finds the action done, so each handler first looks whether its refusal only means that.

use axum::http::header;
use axum::response::Redirect;

use super::cookies::Cookie;
use super::prelude::*;
use crate::doors::web::status_of;
use crate::doors::wording::Reader;
use crate::model::ids::RunId;
use crate::model::words;

/// It has to fit into a cookie, in any script.
const NEWS_CHARS: usize = 300;

pub fn run_page(id: &RunId) -> String {
    format!("/runs/{}", page::url(id))
}

pub fn proposal_page(branch: &str) -> String {
    format!("/compare?to={}", page::url(branch))
}

pub fn go_to(path: &str) -> Shown<Response> {
    Ok(Redirect::to(path).into_response())
}

/// Goes on to a page, which says once what has happened.
pub fn done(user: &SignedIn, what: &str, path: &str) -> Shown<Response> {
    let cookie = Cookie::news(&user.api).set(&page::url(&words::clip(what, NEWS_CHARS)));
    Ok(([(header::SET_COOKIE, cookie)], Redirect::to(path)).into_response())
}

/// Says what stands in the way, keeps what was `typed`, and links `back`. That link is the next step here.
pub fn turned_down(mut error: Error, typed: &str, back: &str) -> Shown<Response> {
    error.next = None;
    let data = json!({"error": Reader::Console.json(&error), "typed": typed, "back": back});
    Ok((status_of(&error), Page::new("stale.html", data)).into_response())
}
