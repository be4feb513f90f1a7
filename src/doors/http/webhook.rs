//! `/webhook`: a forge's push event. It is only a signal to fetch, and its content is never read.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderName, StatusCode};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::ServerState;
use crate::doors::web::header_text;
use crate::model::error::{Error, ErrorKind, Result};

pub async fn receive(
    State(server): ServerState,
    headers: HeaderMap,
    body: Bytes,
) -> Result<(StatusCode, &'static str)> {
    let Some(secret) = &server.webhook_secret else {
        return Err(
            Error::new(ErrorKind::Forbidden, "the webhook is off").hint("set FLOWPIN_WEBHOOK_SECRET for the daemon")
        );
    };
    let header = |name| header_text(&headers, HeaderName::from_static(name));
    let signed = || {
        let signature = hex::decode(header("x-hub-signature-256")?.strip_prefix("sha256=")?).ok()?;
        Hmac::<Sha256>::new_from_slice(secret.as_bytes()).ok()?.chain_update(&body).verify_slice(&signature).ok()
    };
    let has_token = header("x-gitlab-token").is_some_and(|token| token.as_bytes().ct_eq(secret.as_bytes()).into());
    if !has_token && signed().is_none() {
        let hint = "give the forge the same secret as FLOWPIN_WEBHOOK_SECRET";
        return Err(Error::new(ErrorKind::Unauthorized, "the webhook's signature or token is wrong").hint(hint));
    }
    server.daemon.fetch_soon();
    Ok((StatusCode::ACCEPTED, "fetching\n"))
}
