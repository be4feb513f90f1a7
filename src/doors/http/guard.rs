//! What every request passes: Host and Origin, size and load, and then its token.

use std::net::IpAddr;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use futures_util::StreamExt;
use tokio::sync::SemaphorePermit;

use super::{Daemon, Shared};
use crate::model::{limits, words};
use crate::services::access;
use crate::services::error::{Error, ErrorKind};

/// A request takes one unit, and one more for each [`UNIT_BYTES`] of its body, which bounds memory as well as queues.
pub const REQUEST_UNITS: usize = 1_024;
const UNIT_BYTES: usize = 32 * 1024;
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// The names under which the daemon may be addressed. Any other could be a DNS rebinding attack.
pub struct Hosts {
    /// The public URL's host, and those of `--allowed-host`.
    pub names: Vec<String>,
    /// Beyond loopback, clients may use any of the machine's addresses. An address can't be rebound.
    pub any_address: bool,
}

impl Hosts {
    fn is_named(&self, host: &str) -> bool {
        self.names.iter().any(|name| name.eq_ignore_ascii_case(host))
    }

    fn allows(&self, authority: &Authority) -> bool {
        match authority.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.is_loopback() || self.any_address => true,
            _ => is_loopback(authority.host()) || self.is_named(authority.host()),
        }
    }

    /// A page on another port of this machine is foreign too.
    fn allows_origin(&self, origin: &str, host: &Authority) -> bool {
        let origin =
            origin.parse::<Uri>().ok().filter(|uri| uri.scheme().is_some()).and_then(|uri| uri.into_parts().authority);
        origin.is_some_and(|origin| match is_loopback(origin.host()) {
            true => is_loopback(host.host()) && origin.port_u16() == host.port_u16(),
            false => origin == *host || self.is_named(origin.host()),
        })
    }
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|it| it.is_loopback())
}

pub fn header_text(headers: &HeaderMap, name: impl Into<HeaderName>) -> Option<&str> {
    headers.get(name.into()).map(|value| value.to_str().unwrap_or_default())
}

pub async fn admit(State(daemon): Shared, request: Request, next: Next) -> Response {
    let (headers, path) = (request.headers(), request.uri().path());
    let forbidden = |message: String, hint| Error::new(ErrorKind::Forbidden, message).hint(hint).into_response();
    let named = header_text(headers, header::HOST).unwrap_or_default();
    let Some(host) = named.parse().ok().filter(|host| daemon.hosts.allows(host)) else {
        let hint = "behind a proxy, start the daemon with `--public-url` or `--allowed-host`";
        return forbidden(format!("the host `{}` is not allowed", words::clip(named, 100)), hint);
    };
    if let Some(origin) =
        header_text(headers, header::ORIGIN).filter(|origin| !daemon.hosts.allows_origin(origin, &host))
    {
        return forbidden(
            format!("the origin `{}` is not allowed", words::clip(origin, 100)),
            "only the daemon's own pages may call it",
        );
    }
    // Probes must answer under load, and git streams its bodies to a bounded number of processes.
    if matches!(path, "/healthz" | "/readyz") || path.starts_with("/repo.git/") {
        return next.run(request).await;
    }
    let (parts, body) = request.into_parts();
    let stated = header_text(&parts.headers, header::CONTENT_LENGTH).and_then(|length| length.parse().ok());
    let received = tokio::time::timeout(BODY_TIMEOUT, receive(&daemon, body, stated.unwrap_or(0))).await;
    match received.unwrap_or_else(|_| {
        Err((StatusCode::REQUEST_TIMEOUT, Error::invalid("the request's body didn't arrive")).into_response())
    }) {
        Ok((bytes, _room)) => next.run(Request::from_parts(parts, bytes.into())).await,
        // The rest of the body is unread, so the connection can't be used again.
        Err(refusal) => ([(header::CONNECTION, "close")], refusal).into_response(),
    }
}

/// Reads a body, taking room for it as it arrives.
async fn receive(daemon: &Daemon, body: Body, stated: usize) -> Result<(Vec<u8>, SemaphorePermit<'_>), Response> {
    let take = |units: usize| {
        let room = daemon.capacity.requests.try_acquire_many(units.try_into().unwrap_or(u32::MAX));
        room.inspect_err(|_| _ = daemon.metrics.overloads.inc()).ok()
    };
    let (mut bytes, mut room, mut chunks) = (Vec::new(), take(1).ok_or_else(overloaded)?, body.into_data_stream());
    while stated.max(bytes.len()) <= limits::REQUEST_BYTES {
        let Some(chunk) = chunks.next().await else { return Ok((bytes, room)) };
        bytes.extend_from_slice(
            &chunk.map_err(|error| Error::invalid(format!("could not read the request: {error}")).into_response())?,
        );
        room.merge(take(1 + bytes.len() / UNIT_BYTES - room.num_permits()).ok_or_else(overloaded)?);
    }
    let message = format!("the request is larger than the limit of {}", limits::bytes(limits::REQUEST_BYTES));
    Err((StatusCode::PAYLOAD_TOO_LARGE, Error::invalid(message)).into_response())
}

pub fn overloaded() -> Response {
    (
        [(header::RETRY_AFTER, "1")],
        Error::unavailable("the daemon is at its limit of open requests").hint("try again in a second"),
    )
        .into_response()
}

/// The token in a `Bearer` header, or git's Basic password. Some clients put a token in the user name instead.
pub fn secret(headers: &HeaderMap) -> Option<String> {
    let (scheme, value) = header_text(headers, header::AUTHORIZATION)?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(value.trim().to_owned());
    }
    let pair = String::from_utf8(base64::prelude::BASE64_STANDARD.decode(value.trim()).ok()?).ok()?;
    pair.split_once(':').map(|(user, password)| if password.is_empty() { user } else { password }.to_owned())
}

pub async fn authenticate(State(daemon): Shared, mut request: Request, next: Next) -> Response {
    match access::authenticate(&daemon.app.store, secret(request.headers()).as_deref()).await {
        Ok(caller) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Err(error) if request.uri().path().starts_with("/repo.git/") => super::git::refusal(&error),
        Err(error) => error.into_response(),
    }
}
