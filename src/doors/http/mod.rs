//! The HTTP door.

mod git;
pub mod guard;
mod transfer;
mod webhook;

use std::path::PathBuf;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router, middleware};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::{Value, json};
use tokio::sync::{Notify, Semaphore};

use self::guard::Hosts;
use crate::doors::mcp;
use crate::doors::metrics::Metrics;
use crate::model::limits;
use crate::services::access::Caller;
use crate::services::app::App;
use crate::services::error::{Error, ErrorKind, Result};
use crate::services::operations::Operation;

/// What every route may use.
pub struct Daemon {
    pub app: Arc<App>,
    pub metrics: Arc<Metrics>,
    pub hosts: Hosts,
    pub webhook_secret: Option<String>,
    /// Makes the follower fetch now.
    pub fetch: Arc<Notify>,
    /// This binary and its `--database`, for the hooks of a push.
    pub program: PathBuf,
    pub database: Option<String>,
    pub capacity: Capacity,
}

/// Past these, a request is turned away rather than queued.
pub struct Capacity {
    requests: Semaphore,
    git_processes: Arc<Semaphore>,
}

impl Default for Capacity {
    fn default() -> Self {
        Self { requests: Semaphore::new(guard::REQUEST_UNITS), git_processes: Arc::new(Semaphore::new(32)) }
    }
}

pub type Shared = State<Arc<Daemon>>;

pub fn router(daemon: Arc<Daemon>) -> Router {
    let server = mcp::Server { app: daemon.app.clone(), metrics: daemon.metrics.clone() };
    // The guard checks Host and Origin on every route, this one included.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(limits::REQUEST_BYTES)
        .disable_allowed_hosts();
    let mcp = StreamableHttpService::new(move || Ok(server.clone()), Arc::new(NeverSessionManager::default()), config);
    Router::new()
        .route_service("/mcp", mcp)
        .route("/api/{operation}", post(operate))
        .route("/metrics", get(metrics))
        .merge(git::routes())
        .fallback(async || Error::not_found("there is no such route"))
        .layer(middleware::from_fn_with_state(daemon.clone(), guard::authenticate))
        // The console checks its callers itself, since it also takes a cookie.
        .merge(crate::doors::console::routes(daemon.app.clone()))
        // The routes below need no token, or carry a secret of their own.
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/webhook", post(webhook::receive))
        .route("/transfer/{secret}", get(transfer::download).put(transfer::upload).post(transfer::upload))
        .layer(DefaultBodyLimit::max(limits::REQUEST_BYTES))
        .layer(middleware::from_fn_with_state(daemon.clone(), guard::admit))
        .with_state(daemon)
}

impl ErrorKind {
    pub fn status(self) -> StatusCode {
        match self {
            Self::Invalid => StatusCode::BAD_REQUEST,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::Refused => StatusCode::CONFLICT,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let mut response = (self.kind.status(), Json(json!({"error": self}))).into_response();
        if self.kind == ErrorKind::Unauthorized {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer realm=\"flowpin\""));
        }
        response
    }
}

/// Needs no token, so it says nothing about why.
async fn ready(State(daemon): Shared) -> (StatusCode, &'static str) {
    let serving = daemon.app.deployer.last().deployed.is_some() && daemon.app.store.has_tokens().await.is_ok();
    if serving {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "not ready; `flowpin status` says why\n")
    }
}

async fn metrics(State(daemon): Shared) -> Result<impl IntoResponse> {
    let kind = [(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((kind, daemon.metrics.text(&daemon.app).await?))
}

async fn operate(
    State(daemon): Shared,
    Extension(caller): Extension<Caller>,
    Path(name): Path<String>,
    body: Bytes,
) -> Result<Json<Value>> {
    let invalid = |error: serde_json::Error| Error::invalid(format!("the request is not a valid operation: {error}"));
    let mut fields: serde_json::Map<_, _> =
        if body.is_empty() { <_>::default() } else { serde_json::from_slice(&body).map_err(invalid)? };
    fields.insert("operation".to_owned(), name.into());
    let operation: Operation = serde_json::from_value(fields.into()).map_err(invalid)?;
    // On a task of its own, a write isn't cut short when the client hangs up.
    tokio::spawn(async move { operation.perform(&daemon.app, &caller).await }).await?.map(Json)
}
