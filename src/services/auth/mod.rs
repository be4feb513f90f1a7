//! Finding out who is calling: by a token, or by the secret of a short-lived URL.

pub mod grants;

use crate::adapters::store::Store;
use crate::model::access::Caller;
use crate::model::error::{Error, ErrorKind, Result};

/// Asks the store every time, so that a revoked token stops working at once.
pub async fn authenticate(store: &Store, secret: Option<&str>) -> Result<Caller> {
    if let Some(secret) = secret
        && let Some(token) = store.token(secret).await?
    {
        return Ok(token.into());
    }
    if !store.has_tokens().await? {
        return Ok(Caller::local());
    }
    let message = if secret.is_some() { "this token is unknown or revoked" } else { "this daemon needs a token" };
    let hint = "send `Authorization: Bearer <token>`, give it to git as the password, or set FLOWPIN_TOKEN";
    Err(Error::new(ErrorKind::Unauthorized, message).hint(hint))
}
