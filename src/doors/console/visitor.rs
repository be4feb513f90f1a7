//! Who is at the browser.

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::request::Parts;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use super::cookies::Cookie;
use crate::adapters::system;
use crate::doors::web;
use crate::model::access::{Caller, Door};
use crate::model::error::{Error, ErrorKind, Result};
use crate::services::api::{Api, Operation};

#[derive(Clone)]
pub struct Visitor {
    /// Or why there is none.
    pub caller: Result<Caller>,
    /// What this visitor's forms must send back.
    pub csrf_token: String,
    /// A `Set-Cookie` value without which the CSRF token won't be recognised.
    pub new_cookie: Option<String>,
}

impl Visitor {
    pub async fn of(api: &Api, headers: &HeaderMap) -> Result<Self> {
        let secret = web::secret(headers).or_else(|| Cookie::token(api).read(headers));
        let caller = match api.authenticate(secret.as_deref()).await {
            Err(error) if error.kind != ErrorKind::Unauthorized => return Err(error),
            caller => caller.map(|caller| caller.through(Door::Console)),
        };
        // The CSRF token derives from something that no other site knows: the token, or else a random cookie.
        let token = if caller.as_ref().is_ok_and(|caller| !caller.is_local()) { secret } else { None };
        let (key, new_cookie) = match token.or_else(|| Cookie::nonce(api).read(headers)) {
            Some(key) => (key, None),
            None => system::secret().map(|nonce| (nonce.clone(), Some(Cookie::nonce(api).set(&nonce))))?,
        };
        let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).map_err(Error::bug_in("make a CSRF token"))?;
        let csrf_token = hex::encode(mac.chain_update("flowpin console form").finalize().into_bytes());
        Ok(Self { caller, csrf_token, new_cookie })
    }

    pub fn was_given(&self, csrf_token: &str) -> bool {
        self.csrf_token.as_bytes().ct_eq(csrf_token.as_bytes()).into()
    }
}

/// A visitor who has signed in, or who needs no token.
pub struct SignedIn {
    api: Api,
    pub caller: Caller,
}

impl FromRequestParts<Api> for SignedIn {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, api: &Api) -> Result<Self> {
        let visitor = parts.extensions.get::<Visitor>().ok_or_else(|| Error::bug("a page is outside the gate"))?;
        Ok(Self { api: api.clone(), caller: visitor.caller.clone()? })
    }
}

impl SignedIn {
    pub fn permit(&self, operation: &impl Operation) -> Result<()> {
        self.api.permit(&self.caller, operation)
    }

    pub async fn call<O: Operation>(&self, operation: O) -> Result<O::Output> {
        self.api.call(&self.caller, operation).await
    }
}
