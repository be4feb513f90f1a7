//! The HTTP door.

pub mod connections;
mod git;
mod guard;
mod hosts;
mod operations;
mod transfer;
mod webhook;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::any_service;
use axum::{Extension, Router, middleware};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::sync::Semaphore;
use tower_http::catch_panic::CatchPanicLayer;

pub use self::hosts::{Hosts, is_loopback};
use super::metrics::Metrics;
use super::web::Routes;
use super::{console, mcp};
use crate::adapters::threads;
use crate::model::access::Caller;
use crate::model::error::{Error, Result};
use crate::model::limits;
use crate::services::api::Measure;
use crate::services::daemon::Daemon;

const GIT_PROCESSES: usize = 32;

/// What every route may use.
struct Server {
    daemon: Arc<Daemon>,
    metrics: Arc<Metrics>,
    hosts: Hosts,
    webhook_secret: Option<String>,
    /// Past these two, a request is turned away rather than queued.
    request_room: Semaphore,
    git_processes: Arc<Semaphore>,
}

type ServerState = State<Arc<Server>>;

pub fn router(daemon: Arc<Daemon>, hosts: Hosts, webhook_secret: Option<String>) -> Router {
    let server = Arc::new(Server {
        daemon,
        metrics: Arc::default(),
        hosts,
        webhook_secret,
        request_room: Semaphore::new(guard::REQUEST_UNITS),
        git_processes: Arc::new(Semaphore::new(GIT_PROCESSES)),
    });
    let tools = mcp::Server { api: server.daemon.api.clone(), metrics: server.metrics.clone() };
    // The guard checks Host and Origin on every route, this one included.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(limits::REQUEST_BYTES)
        .disable_allowed_hosts();
    let mcp = StreamableHttpService::new(move || Ok(tools.clone()), Arc::new(NeverSessionManager::default()), config);
    Router::new()
        .add("POST", "/mcp", any_service(mcp))
        .get("/metrics", metrics)
        .merge(operations::routes())
        .merge(git::routes())
        .fallback(async || Error::not_found("there is no such route"))
        .layer(middleware::from_fn_with_state(server.clone(), guard::authenticate))
        // The console identifies its callers itself, since it also takes a cookie.
        .merge(console::routes(server.daemon.api.clone()))
        // The routes below need no token, or carry a secret of their own.
        .get("/healthz", "ok\n")
        .get("/readyz", ready)
        .post("/webhook", webhook::receive)
        .get("/transfer/{secret}", transfer::download)
        .put("/transfer/{secret}", transfer::upload)
        .post("/transfer/{secret}", transfer::upload)
        .layer(DefaultBodyLimit::max(limits::REQUEST_BYTES))
        .layer(middleware::from_fn_with_state(server.clone(), guard::admit))
        .layer(CatchPanicLayer::custom(|payload| threads::panic_error(payload).into_response()))
        .with_state(server)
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
