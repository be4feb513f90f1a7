//! The web console: pages that show the output of operations, and forms that ask for them.
//!
//! A handler gives a [`Page`](page::Page) of plain data. The [`gate`] around it knows the visitor, and renders it.

mod access;
mod audit;
mod chart;
mod committing;
mod compare;
mod consent;
mod cookies;
mod deciding;
mod deploys;
mod diff;
mod fields;
mod form;
mod gate;
mod home;
mod markdown;
mod page;
mod playbooks;
mod promoting;
mod proposals;
mod rollback;
mod runs;
mod sign_in;
mod stats;
mod steering;
mod strays;
mod timeline;
mod variables;
mod visitor;
mod workflows;

use axum::http::header;
use axum::{Router, middleware};

pub use self::strays::{errors_as_pages, guide_strays};
pub use self::visitor::session_cookie;
use super::web::Routes;
use crate::model::graph;
use crate::services::api::Api;

/// Where the provider sends people back to.
pub const SIGN_IN_CALLBACK: &str = "/login/callback";

/// What most pages need.
mod prelude {
    pub(super) use axum::Form;
    pub(super) use axum::extract::{Path, Query};
    pub(super) use axum::response::{IntoResponse, Response};
    pub(super) use serde::{Deserialize, Serialize};
    pub(super) use serde_json::{Value, json};

    pub(super) use super::given;
    pub(super) use super::page::{self, Page, Shown};
    pub(super) use super::visitor::SignedIn;
    pub(super) use crate::adapters::threads::blocking;
    pub(super) use crate::model::error::{Error, Result};
}

pub fn routes<S>(api: Api) -> Router<S> {
    let asset = |kind: &'static str, body: &'static str| ([(header::CONTENT_TYPE, kind)], body);
    // Signing in checks its CSRF token itself.
    let open_to_anyone = Router::new()
        .get("/login", sign_in::form)
        .post("/login", sign_in::with_token)
        .get("/login/provider", sign_in::to_provider)
        .get(SIGN_IN_CALLBACK, sign_in::from_provider);
    Router::new()
        .get("/", home::show)
        .get("/deploys", deploys::list)
        .get("/workflows", workflows::list)
        .get("/workflows/{*spec}", workflows::show)
        .get("/stats/{*id}", stats::show)
        .get("/compare", compare::show)
        .post("/proposals/accept", proposals::accept)
        .post("/proposals/drop", proposals::drop)
        .get("/runs", runs::list)
        .get("/runs/{id}", runs::show)
        .get("/runs/{id}/approve", deciding::show)
        .post("/runs/{id}/approve", deciding::approve)
        .post("/runs/{id}/decline", deciding::decline)
        .get("/runs/{id}/stop", steering::confirm_stop)
        .post("/runs/{id}/stop", steering::stop)
        .get("/runs/{id}/rewind", steering::confirm_rewind)
        .post("/runs/{id}/rewind", steering::rewind)
        .get("/runs/{id}/assign", steering::confirm_assign)
        .post("/runs/{id}/assign", steering::assign)
        .get("/stop-idle", steering::confirm_stop_idle)
        .post("/stop-idle", steering::stop_idle)
        .get("/rollback", rollback::confirm)
        .post("/rollback", rollback::roll_back)
        .get("/promote", promoting::confirm)
        .post("/promote", promoting::promote)
        .get("/audit", audit::show)
        .get("/playbooks", playbooks::list)
        .get("/playbooks/{*spec}", playbooks::show)
        .get("/access", access::show)
        .post("/access/revoke", access::revoke)
        .get(consent::PATH, consent::ask_about_client)
        .post(consent::PATH, consent::answer_client)
        .get("/device", consent::ask_about_device)
        .post("/device", consent::answer_device)
        .get("/logout", sign_in::confirm_sign_out)
        .post("/logout", sign_in::sign_out)
        .route_layer(middleware::from_fn(gate::require_csrf_token))
        .route_layer(middleware::from_fn(gate::require_caller))
        .merge(open_to_anyone)
        .route_layer(middleware::from_fn_with_state(api.clone(), gate::receive))
        .get("/assets/console.css", asset("text/css; charset=utf-8", include_str!("assets/console.css")))
        .get("/assets/graph.css", asset("text/css; charset=utf-8", graph::STYLES))
        .get("/assets/console.js", asset("text/javascript; charset=utf-8", include_str!("assets/console.js")))
        .get("/assets/find.js", asset("text/javascript; charset=utf-8", include_str!("assets/find.js")))
        .get("/assets/map.js", asset("text/javascript; charset=utf-8", include_str!("assets/map.js")))
        .get("/assets/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .route_layer(middleware::map_response(gate::harden))
        .with_state(api)
}

/// The value of a form's field, unless that was left blank.
fn given<T: for<'a> From<&'a str>>(text: &str) -> Option<T> {
    Some(text.trim()).filter(|text| !text.is_empty()).map(|text| T::from(&text.replace("\r\n", "\n")))
}
