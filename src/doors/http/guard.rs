//! What every request passes: Host and Origin, size and load, and then its token.

use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;

use super::shares::Share;
use super::{Server, ServerState};
use crate::doors::console;
use crate::doors::web::{header_text, secret};
use crate::model::access::Caller;
use crate::model::error::{Error, ErrorKind};
use crate::model::{limits, words};

/// A request takes one unit, and one more for each [`UNIT_BYTES`] of its body, which bounds memory as well as queues.
pub const REQUEST_UNITS: usize = 2_048;
const UNIT_BYTES: usize = 32 * 1024;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn admit(State(server): ServerState, request: Request, next: Next) -> Response {
    let headers = request.headers();
    let path = request.uri().path();
    let forbidden = |message: String, hint| Error::new(ErrorKind::Forbidden, message).hint(hint).into_response();
    let named = header_text(headers, header::HOST).unwrap_or_default();
    let Some(host) = named.parse().ok().filter(|host| server.hosts.allows(host)) else {
        let hint = "behind a proxy, start the daemon with `--public-url` or `--allowed-host`";
        return forbidden(format!("the host `{}` is not allowed", words::clip(named, 100)), hint);
    };
    if let Some(origin) =
        header_text(headers, header::ORIGIN).filter(|origin| !server.hosts.allows_origin(origin, &host))
    {
        return forbidden(
            format!("the origin `{}` is not allowed", words::clip(origin, 100)),
            "only the daemon's own pages may call it; behind a proxy, `--public-url` has to have their scheme, host and port",
        );
    }
    // Probes must answer under load, git streams its bodies to a bounded number of processes, and a webhook's isn't kept.
    if matches!(path, "/healthz" | "/readyz" | "/webhook") || path.starts_with("/repo.git/") {
        return next.run(request).await;
    }
    let (mut parts, body) = request.into_parts();
    let holder = identify(&server, &mut parts).await;
    let stated = header_text(&parts.headers, header::CONTENT_LENGTH).and_then(|length| length.parse().ok());
    match in_time(receive(&server, &holder, body, stated.unwrap_or(0))).await {
        Ok((bytes, _room)) => next.run(Request::from_parts(parts, bytes.into())).await,
        Err(refusal) => refusal,
    }
}

/// Whom a request's header names, or why it names nobody.
#[derive(Clone)]
struct Identified(Result<Caller, Error>);

/// The name whose share a request takes. Those who show no token have one between them.
async fn identify(server: &Server, request: &mut Parts) -> String {
    if ["/exec/", "/transfer/"].iter().any(|route| request.uri.path().starts_with(route)) {
        return "(a secret URL)".to_owned();
    }
    let api = &server.daemon.api;
    let mut caller = api.auth().authenticate(secret(&request.headers).as_deref()).await;
    request.extensions.insert(Identified(caller.clone()));
    if let (Err(_), Some(cookie)) = (&caller, console::session_cookie(api, &request.headers)) {
        caller = api.auth().by_cookie(&cookie).await;
    }
    caller.map_or("(no token)".to_owned(), |caller| caller.principal.name)
}

/// Bounds the reading of a body. After a refusal the rest of it is unread, so the connection can't be used again.
pub async fn in_time<T>(reading: impl Future<Output = Result<T, Response>>) -> Result<T, Response> {
    let late = || (StatusCode::REQUEST_TIMEOUT, Error::invalid("the request's body didn't arrive")).into_response();
    let read = tokio::time::timeout(BODY_TIMEOUT, reading).await.unwrap_or_else(|_| Err(late()));
    read.map_err(|refusal| ([(header::CONNECTION, "close")], refusal).into_response())
}

/// Reads a body, taking room for it as it arrives.
async fn receive(server: &Server, holder: &str, body: Body, stated: usize) -> Result<(Vec<u8>, Share), Response> {
    let no_room = || {
        server.metrics.overloads.inc();
        overloaded()
    };
    let mut room = server.request_room.take(holder).ok_or_else(no_room)?;
    let mut bytes = Vec::new();
    let mut chunks = body.into_data_stream();
    while stated.max(bytes.len()) <= limits::REQUEST_BYTES {
        let Some(chunk) = chunks.next().await else { return Ok((bytes, room)) };
        bytes.extend_from_slice(&chunk.map_err(unreadable)?);
        room = room.grown_to(1 + bytes.len() / UNIT_BYTES).ok_or_else(no_room)?;
    }
    Err(too_large(limits::REQUEST_BYTES))
}

pub fn unreadable(error: axum::Error) -> Response {
    Error::invalid(format!("could not read the request: {error}")).into_response()
}

pub fn too_large(limit: usize) -> Response {
    let message = format!("the request is larger than the limit of {}", limits::bytes(limit));
    (StatusCode::PAYLOAD_TOO_LARGE, Error::invalid(message)).into_response()
}

pub fn overloaded() -> Response {
    (
        [(header::RETRY_AFTER, "1")],
        Error::unavailable("this caller is at its limit of open requests").hint("try again in a second"),
    )
        .into_response()
}

pub async fn authenticate(State(server): ServerState, mut request: Request, next: Next) -> Response {
    let caller = match request.extensions_mut().remove() {
        Some(Identified(caller)) => caller,
        None => server.daemon.api.auth().authenticate(secret(request.headers()).as_deref()).await,
    };
    match caller.and_then(|caller| keep_agents_to_mcp(caller, request.uri().path())) {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        // An agent reads a tool's error, and never sees the body of a 503. Without a caller, every tool refuses.
        Err(error) if request.uri().path() == "/mcp" && error.kind != ErrorKind::Unauthorized => {
            request.extensions_mut().insert(error);
            next.run(request).await
        }
        Err(error) if request.uri().path().starts_with("/repo.git/") => super::git::refusal(&error),
        Err(error) => error.into_response(),
    }
}

/// Every other route is a person's, and would take the agent for the person that it acts for.
fn keep_agents_to_mcp(caller: Caller, path: &str) -> Result<Caller, Error> {
    if caller.deputy.is_none() || path == "/mcp" {
        return Ok(caller);
    }
    Err(Error::new(ErrorKind::Forbidden, "this token is an agent's, and works only at `/mcp`")
        .hint("tell the user; a person has to do this"))
}
