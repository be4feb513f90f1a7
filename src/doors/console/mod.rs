//! The web console: pages that show what the services know, and forms that ask them to act.
//!
//! A handler gives a [`Page`](page::Page) of plain data. The [`gate`] around it knows the visitor, and renders it.

mod actions;
mod compare;
mod diff;
mod gate;
mod home;
mod markdown;
mod page;
mod playbooks;
mod runs;
mod sign_in;
mod timeline;
mod visitor;
mod workflows;

use std::sync::Arc;

use axum::extract::State;
use axum::http::header;
use axum::routing::{MethodRouter, get};
use axum::{Router, middleware};

use crate::model::graph;
use crate::services::app::App;

type Services = State<Arc<App>>;

pub fn routes<S>(app: Arc<App>) -> Router<S> {
    let csrf = middleware::from_fn(gate::require_csrf_token);
    Router::new()
        .route("/", get(home::show))
        .route("/workflows/{*spec}", get(workflows::show))
        .route("/compare", get(compare::show))
        .route("/runs", get(runs::list))
        .route("/runs/{id}", get(runs::show))
        .route("/runs/{id}/approve", get(actions::confirm_approval).post(actions::approve))
        .route("/runs/{id}/stop", get(actions::confirm_stop).post(actions::stop))
        .route("/rollback", get(actions::confirm_rollback).post(actions::roll_back))
        .route("/playbooks", get(playbooks::list))
        .route("/playbooks/{*spec}", get(playbooks::show))
        .route("/logout", get(sign_in::confirm_sign_out).post(sign_in::sign_out))
        .route_layer(csrf.clone())
        .route_layer(middleware::from_fn(gate::require_caller))
        // The routes below are open to anyone.
        .route("/login", get(sign_in::form).post(sign_in::sign_in).route_layer(csrf))
        .route_layer(middleware::from_fn_with_state(app.clone(), gate::receive))
        .route("/assets/console.css", asset("text/css; charset=utf-8", include_str!("assets/console.css")))
        .route("/assets/graph.css", asset("text/css; charset=utf-8", graph::STYLES))
        .route("/assets/console.js", asset("text/javascript; charset=utf-8", include_str!("assets/console.js")))
        .route("/assets/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .route_layer(middleware::map_response(gate::harden))
        .with_state(app)
}

fn asset(kind: &'static str, body: &'static str) -> MethodRouter<Arc<App>> {
    get(([(header::CONTENT_TYPE, kind)], body))
}
