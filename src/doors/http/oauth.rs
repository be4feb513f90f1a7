//! The endpoints that OAuth clients call. The pages at which a person consents are the console's.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::FormRejection;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Form, Json, Router};
use headers::authorization::Basic;
use headers::{Authorization, HeaderMapExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Server, ServerState};
use crate::doors::web::{RESOURCE_METADATA, Routes};
use crate::model::access::Scopes;
use crate::model::access::oauth::{AGENTS_SCOPE, COMMAND_LINE, Client, DeviceCodes, Refusal, TokenRequest, Tokens};
use crate::model::error::Result;

const GRANT_TYPES: [&str; 2] = ["authorization_code", "refresh_token"];

type Sent<T> = Result<Form<T>, FormRejection>;

pub fn routes(server: Arc<Server>) -> Router<Arc<Server>> {
    Router::new()
        .get(RESOURCE_METADATA, resource)
        .get(&format!("{RESOURCE_METADATA}/mcp"), resource)
        .get("/.well-known/oauth-authorization-server", authorization_server)
        .post("/oauth/register", register)
        .post("/oauth/token", token)
        .post("/oauth/revoke", revoke)
        .post("/oauth/device", device)
        .route_layer(middleware::from_fn_with_state(server, require_provider))
}

async fn require_provider(State(server): ServerState, request: Request, next: Next) -> Result<impl IntoResponse> {
    server.daemon.api.auth().sign_in()?;
    Ok(([(header::CACHE_CONTROL, "no-store")], next.run(request).await))
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status =
            if self.error == Self::UNAVAILABLE { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::BAD_REQUEST };
        (status, Json(self)).into_response()
    }
}

fn read<T>(form: Sent<T>) -> Result<T, Refusal> {
    form.map(|Form(fields)| fields).map_err(|rejection| Refusal::new("invalid_request", rejection.body_text()))
}

fn scopes() -> Value {
    Scopes::from(AGENTS_SCOPE).spelled_out().split(' ').collect()
}

async fn resource(State(server): ServerState) -> Json<Value> {
    let url = &server.daemon.api.settings().public_url;
    Json(json!({
        "resource": format!("{url}/mcp"),
        "resource_name": "flowpin",
        "authorization_servers": [url],
        "scopes_supported": scopes(),
        "bearer_methods_supported": ["header"],
    }))
}

async fn authorization_server(State(server): ServerState) -> Result<Json<Value>> {
    let (url, sign_in) = (&server.daemon.api.settings().public_url, server.daemon.api.auth().sign_in()?);
    Ok(Json(json!({
        "issuer": url,
        "authorization_endpoint": format!("{url}/oauth/authorize"),
        "token_endpoint": format!("{url}/oauth/token"),
        "registration_endpoint": format!("{url}/oauth/register"),
        "revocation_endpoint": format!("{url}/oauth/revoke"),
        "scopes_supported": scopes(),
        "response_types_supported": ["code"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": !sign_in.client_hosts.is_empty(),
    })))
}

async fn register(body: Bytes) -> Result<(StatusCode, Json<Value>), Refusal> {
    let client: Client =
        serde_json::from_slice(&body).map_err(|error| Refusal::new("invalid_client_metadata", error.to_string()))?;
    let registered = json!({
        "client_id": client.register()?,
        "client_name": client.title(),
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": "none",
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
    });
    Ok((StatusCode::CREATED, Json(registered)))
}

async fn token(
    State(server): ServerState,
    headers: HeaderMap,
    form: Sent<TokenRequest>,
) -> Result<Json<Tokens>, Refusal> {
    let mut request = read(form)?;
    if let Some(basic) = headers.typed_get::<Authorization<Basic>>().filter(|_| request.client_id.is_empty()) {
        request.client_id = percent_encoding::percent_decode_str(basic.username()).decode_utf8_lossy().into_owned();
    }
    server.daemon.api.auth().issue_tokens(&request).await.map(Json)
}

#[derive(Deserialize)]
struct Revocation {
    token: String,
}

async fn revoke(State(server): ServerState, form: Sent<Revocation>) -> Result<Json<Value>, Refusal> {
    server.daemon.api.auth().revoke(&read(form)?.token).await?;
    Ok(Json(json!({})))
}

#[derive(Deserialize)]
struct DeviceRequest {
    client_id: String,
    scope: Scopes,
    machine: Option<String>,
}

async fn device(State(server): ServerState, form: Sent<DeviceRequest>) -> Result<Json<DeviceCodes>, Refusal> {
    let DeviceRequest { client_id, scope, machine } = read(form)?;
    if client_id != COMMAND_LINE {
        return Err(Refusal::new("unauthorized_client", "this way in is for `flowpin login`"));
    }
    Ok(Json(server.daemon.api.auth().begin_device(scope, machine.as_deref()).await?))
}
