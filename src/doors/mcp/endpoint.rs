//! One exchange of JSON-RPC. HTTP and stdio both come through here, so they answer alike.

use std::sync::Arc;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use rmcp::model::{ErrorCode, ErrorData};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::{Value, json};

use super::{Server, ToolList};
use crate::doors::metrics::Metrics;
use crate::model::limits;
use crate::services::api::Api;

pub struct Endpoint(StreamableHttpService<Server, NeverSessionManager>);

impl Endpoint {
    pub fn new(api: Api, metrics: Arc<Metrics>, list: ToolList) -> Self {
        let server = Server { api, metrics, list };
        // Over HTTP, the guard has checked the size, the host and the origin.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(usize::MAX)
            .disable_allowed_hosts();
        Self(StreamableHttpService::new(move || Ok(server.clone()), Arc::default(), config))
    }

    /// `request` has the [`Caller`](crate::model::access::Caller) among its extensions.
    pub async fn exchange(&self, mut request: Parts, body: Bytes) -> Response {
        // The library demands that a client also takes a stream, though every answer here is JSON.
        if accepts_json(&request) {
            request.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        }
        let batch = body.trim_ascii_start().starts_with(b"[").then(|| serde_json::from_slice::<Vec<Value>>(&body));
        match batch {
            Some(Ok(messages)) if !messages.is_empty() => self.batch(request, messages).await,
            _ => self.single(request, body).await,
        }
    }

    async fn single(&self, request: Parts, body: Bytes) -> Response {
        if let Some(id) = removed_initialize(&request, &body) {
            let error = ErrorData::new(ErrorCode::METHOD_NOT_FOUND, "this revision has no `initialize`", None);
            return (StatusCode::NOT_FOUND, Json(json!({"jsonrpc": "2.0", "id": id, "error": error}))).into_response();
        }
        self.0.handle(Request::from_parts(request, Body::from(body))).await.into_response()
    }

    /// Revision 2025-03-26 has these. The messages are answered in their order.
    async fn batch(&self, request: Parts, messages: Vec<Value>) -> Response {
        if messages.len() > limits::BATCH_MESSAGES {
            let error =
                ErrorData::invalid_request(format!("a batch has at most {} messages", limits::BATCH_MESSAGES), None);
            return (StatusCode::BAD_REQUEST, Json(json!({"jsonrpc": "2.0", "id": null, "error": error})))
                .into_response();
        }
        let mut answers = Vec::new();
        for message in messages {
            let (response, body) = self.single(request.clone(), message.to_string().into()).await.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
            match serde_json::from_slice::<Value>(&body) {
                Ok(answer) => answers.push(answer),
                Err(_) if response.status.is_success() => {}
                // It is the request's headers that were refused.
                Err(_) => return Response::from_parts(response, body.into()),
            }
        }
        if answers.is_empty() { StatusCode::ACCEPTED.into_response() } else { Json(answers).into_response() }
    }
}

/// The id of an `initialize` in revision 2026-07-28. The library would take it for that of an earlier one.
fn removed_initialize(request: &Parts, body: &[u8]) -> Option<Value> {
    request.headers.get("mcp-protocol-version").filter(|version| *version == "2026-07-28")?;
    if request.headers.get("mcp-method").is_some_and(|method| method != "initialize") {
        return None;
    }
    let message: Value = serde_json::from_slice(body).ok()?;
    message.get("id").filter(|_| message["method"] == "initialize").cloned()
}

fn accepts_json(request: &Parts) -> bool {
    let lists = request.headers.get_all(header::ACCEPT).into_iter().filter_map(|list| list.to_str().ok());
    let mut kinds =
        lists.flat_map(|list| list.split(',')).filter_map(|kind| kind.split(';').next()).map(str::trim).peekable();
    kinds.peek().is_none()
        || kinds.any(|kind| ["application/json", "application/*", "*/*", ""].contains(&&*kind.to_lowercase()))
}
