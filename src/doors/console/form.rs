//! What becomes of a form that can't be acted on any more.
//!
//! Each action has a page that says what will happen, and a POST that holds it to that. The second tap of a double tap
//! finds the action done, so each handler first looks whether its refusal only means that.

use axum::response::Redirect;

use super::prelude::*;
use crate::doors::web::status_of;
use crate::doors::wording::Reader;
use crate::model::ids::RunId;

pub fn run_page(id: &RunId) -> String {
    format!("/runs/{}", page::url(id))
}

pub fn proposal_page(branch: &str) -> String {
    format!("/compare?to={}", page::url(branch))
}

pub fn go_to(path: &str) -> Shown<Response> {
    Ok(Redirect::to(path).into_response())
}

/// Says what stands in the way, keeps what was `typed`, and links `back`. That link is the next step here.
pub fn turned_down(mut error: Error, typed: &str, back: &str) -> Shown<Response> {
    error.next = None;
    let data = json!({"error": Reader::Console.json(&error), "typed": typed, "back": back});
    Ok((status_of(&error), Page::new("stale.html", data)).into_response())
}
