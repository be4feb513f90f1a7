//! `/webhook`: a forge's event. It is only a signal to fetch, so its content is signed for and never read or kept.

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::StreamExt;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::{ServerState, guard};
use crate::doors::web::header_text;
use crate::model::error::{Error, ErrorKind};
use crate::model::limits;

/// A signature that a request claims, and the computation that has to arrive at it once it has had the body.
struct Claim {
    mac: Hmac<Sha256>,
    /// While a key is being replaced, there is one for each key.
    signatures: Vec<Vec<u8>>,
}

pub async fn receive(State(server): ServerState, headers: HeaderMap, body: Body) -> Result<Response, Response> {
    let Some(secret) = &server.webhook_secret else {
        let error = Error::new(ErrorKind::Forbidden, "the webhook is off");
        return Err(error.hint("set FLOWPIN_WEBHOOK_SECRET for the daemon").into_response());
    };
    let mut claims: Vec<Claim> =
        [of_body(secret, &headers), of_message(secret, &headers)].into_iter().flatten().collect();
    let _room = server.request_room.take("(the webhook)").ok_or_else(guard::overloaded)?;
    let reading = async {
        let (mut chunks, mut length) = (body.into_data_stream(), 0);
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(guard::unreadable)?;
            length += chunk.len();
            if length > limits::WEBHOOK_BYTES {
                return Err(guard::too_large(limits::WEBHOOK_BYTES));
            }
            claims.iter_mut().for_each(|claim| claim.mac.update(&chunk));
        }
        Ok(())
    };
    guard::in_time(reading).await?;

    let is_true = |claim: &Claim| claim.signatures.iter().any(|it| claim.mac.clone().verify_slice(it).is_ok());
    let has_token =
        header_text(&headers, "x-gitlab-token").is_some_and(|token| token.as_bytes().ct_eq(secret.as_bytes()).into());
    if !has_token && !claims.iter().any(is_true) {
        let error = Error::new(ErrorKind::Unauthorized, "the webhook's signature or token is wrong");
        return Err(error.hint("give the forge the same secret as FLOWPIN_WEBHOOK_SECRET").into_response());
    }
    server.daemon.fetch_soon();
    Ok((StatusCode::ACCEPTED, "fetching\n").into_response())
}

/// GitHub and Gitea sign the body in the first header, and Bitbucket in the second.
fn of_body(secret: &str, headers: &HeaderMap) -> Option<Claim> {
    let header = |name: &str| header_text(headers, name);
    let signature = header("x-hub-signature-256").or_else(|| header("x-hub-signature"))?.strip_prefix("sha256=")?;
    Some(Claim { mac: Hmac::new_from_slice(secret.as_bytes()).ok()?, signatures: vec![hex::decode(signature).ok()?] })
}

/// GitLab's signing token follows Standard Webhooks. The time isn't checked, since a replay only causes a fetch.
fn of_message(secret: &str, headers: &HeaderMap) -> Option<Claim> {
    let header = |name: &str| header_text(headers, name);
    let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok()?;
    let start = format!("{}.{}.", header("webhook-id")?, header("webhook-timestamp")?);
    let signatures = header("webhook-signature")?.split(' ');
    Some(Claim {
        mac: Hmac::new_from_slice(&key).ok()?.chain_update(start),
        signatures: signatures.filter_map(|it| BASE64_STANDARD.decode(it.strip_prefix("v1,")?).ok()).collect(),
    })
}
