//! The HTTP door.

pub mod connections;
mod exec;
mod git;
mod guard;
mod hosts;
mod oauth;
mod operations;
mod shares;
mod transfer;
mod webhook;

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Router, middleware};
use serde::Deserialize;
use tower_http::catch_panic::CatchPanicLayer;

pub use self::hosts::{Hosts, is_loopback};
use self::shares::Room;
use super::console;
use super::mcp::{Endpoint, ToolList};
use super::metrics::Metrics;
use super::web::Routes;
use crate::adapters::threads;
use crate::model::access::Caller;
use crate::model::error::{Error, Result};
use crate::model::limits;
use crate::services::api::Measure;
use crate::services::daemon::Daemon;

const GIT_PROCESSES: usize = 64;

/// What every route may use.
struct Server {
    daemon: Arc<Daemon>,
    metrics: Arc<Metrics>,
    separate_tools: Endpoint,
    grouped_tools: Endpoint,
    hosts: Hosts,
    webhook_secret: Option<String>,
    /// Past its caller's share of these two, a request is turned away rather than queued.
    request_room: Room,
    git_processes: Room,
}

type ServerState = State<Arc<Server>>;

pub fn router(daemon: Arc<Daemon>, hosts: Hosts, webhook_secret: Option<String>) -> Router {
    let counted = Arc::<Metrics>::default();
    let endpoint = |list| Endpoint::new(daemon.api.clone(), counted.clone(), list);
    let server = Arc::new(Server {
        separate_tools: endpoint(ToolList::Separate),
        grouped_tools: endpoint(ToolList::Grouped),
        daemon,
        metrics: counted,
        hosts,
        webhook_secret,
        request_room: Room::new(guard::REQUEST_UNITS),
        git_processes: Room::new(GIT_PROCESSES),
    });
    Router::new()
        .post("/mcp", mcp)
        .get("/metrics", metrics)
        .merge(operations::routes())
        .merge(git::routes())
        .fallback(async || Error::not_found("there is no such route"))
        .layer(middleware::from_fn_with_state(server.clone(), guard::authenticate))
        // The console identifies its callers itself, since it also takes a cookie.
        .merge(console::routes(server.daemon.api.clone()))
        // The routes below need no token, or carry a secret of their own.
        .merge(oauth::routes(server.clone()))
        .get("/healthz", "ok\n")
        .get("/readyz", ready)
        .post("/webhook", webhook::receive)
        .get("/exec/{run}/{secret}", exec::order)
        .post("/exec/{run}/{secret}", exec::report)
        .get("/transfer/{secret}", transfer::download)
        .put("/transfer/{secret}", transfer::upload)
        .post("/transfer/{secret}", transfer::upload)
        .layer(DefaultBodyLimit::max(limits::REQUEST_BYTES))
        .layer(middleware::from_fn_with_state(server.daemon.api.clone(), console::guide_strays))
        .layer(middleware::from_fn_with_state(server.clone(), guard::admit))
        .layer(middleware::from_fn(console::errors_as_pages))
        .layer(CatchPanicLayer::custom(|payload| threads::panic_error(payload).into_response()))
        .with_state(server)
}

async fn mcp(State(server): ServerState, request: Parts, body: Bytes) -> Result<Response> {
    #[derive(Deserialize)]
    struct Choice {
        #[serde(default)]
        tools: ToolList,
    }

    let unknown =
        |_| Error::invalid("`tools` must be `separate` or `grouped`").hint("correct the server's URL in the client");
    let endpoint = match Query::<Choice>::try_from_uri(&request.uri).map_err(unknown)?.tools {
        ToolList::Separate => &server.separate_tools,
        ToolList::Grouped => &server.grouped_tools,
    };
    Ok(endpoint.exchange(request, body).await)
}

/// Needs no token, so it says nothing about why.
async fn ready(State(server): ServerState) -> (StatusCode, &'static str) {
    if server.daemon.is_ready().await {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "not ready; `flowpin status` or the log says why\n")
    }
}

async fn metrics(State(server): ServerState, Extension(caller): Extension<Caller>) -> Result<impl IntoResponse> {
    let measures = server.daemon.api.call(&caller, Measure).await?;
    let kind = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((kind, server.metrics.text(&measures)?))
}
