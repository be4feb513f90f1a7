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
    /// What a form that was loaded before signing in sends back.
    earlier_csrf_token: Option<String>,
    /// What their last action has done.
    pub news: Option<String>,
    /// The `Set-Cookie` values that go with a page: one without which the CSRF token won't be recognised, and one that ends the news.
    pub new_cookies: Vec<String>,
}

pub fn session_cookie(api: &Api, headers: &HeaderMap) -> Option<String> {
    Cookie::session(api).read(headers)
}

impl Visitor {
    pub async fn of(api: &Api, headers: &HeaderMap) -> Result<Self> {
        // The cookie comes first, since the header may hold the password of a proxy in front.
        let cookie = session_cookie(api, headers);
        let by_cookie = match &cookie {
            Some(cookie) => identify(api.auth().by_cookie(cookie).await)?.ok(),
            None => None,
        };
        let (caller, secret) = match by_cookie {
            Some(caller) => (Ok(caller), cookie),
            None => {
                let secret = web::secret(headers);
                (identify(by_token(api, secret.as_deref()).await)?, secret)
            }
        };

        // The CSRF token derives from something that no other site knows: the credential, or else a random cookie.
        let token = secret.filter(|_| caller.as_ref().is_ok_and(|caller| !caller.is_local()));
        let nonce = Cookie::nonce(api).read(headers);
        let earlier_csrf_token = nonce.as_deref().map(csrf_token).transpose()?;
        let (key, new_cookie) = match token.or(nonce) {
            Some(key) => (key, None),
            None => system::secret().map(|nonce| (nonce.clone(), Some(Cookie::nonce(api).set(&nonce))))?,
        };
        let news = Cookie::news(api)
            .read(headers)
            .map(|text| percent_encoding::percent_decode_str(&text).decode_utf8_lossy().into_owned());
        let new_cookies = new_cookie.into_iter().chain(news.is_some().then(|| Cookie::news(api).clear())).collect();
        Ok(Self { caller, csrf_token: csrf_token(&key)?, earlier_csrf_token, news, new_cookies })
    }

    /// For a page without a form.
    pub fn unknown() -> Self {
        let caller = Err(Error::new(ErrorKind::Unauthorized, "the visitor was not identified"));
        Self { caller, csrf_token: String::new(), earlier_csrf_token: None, news: None, new_cookies: Vec::new() }
    }

    pub fn was_given(&self, csrf_token: &str) -> bool {
        is_same(&self.csrf_token, csrf_token)
    }

    /// The visitor may have signed in from another tab since.
    pub fn was_given_to_sign_in(&self, csrf_token: &str) -> bool {
        self.was_given(csrf_token) || self.earlier_csrf_token.as_ref().is_some_and(|it| is_same(it, csrf_token))
    }
}

/// What was issued to a client opens no page.
pub async fn by_token(api: &Api, secret: Option<&str>) -> Result<Caller> {
    match api.auth().authenticate(secret).await? {
        Caller { session: Some(_), .. } => {
            Err(Error::new(ErrorKind::Unauthorized, "a client's token can't sign in to the console"))
        }
        caller => Ok(caller),
    }
}

/// The inner error says why there is no caller, and the outer one that it couldn't be found out.
fn identify(found: Result<Caller>) -> Result<Result<Caller>> {
    match found {
        Err(error) if error.kind != ErrorKind::Unauthorized => Err(error),
        caller => Ok(caller.map(|caller| caller.through(Door::Console))),
    }
}

fn csrf_token(key: &str) -> Result<String> {
    let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes()).map_err(Error::bug_in("make a CSRF token"))?;
    Ok(hex::encode(mac.chain_update("flowpin console form").finalize().into_bytes()))
}

fn is_same(one: &str, other: &str) -> bool {
    one.as_bytes().ct_eq(other.as_bytes()).into()
}

/// A visitor who has signed in, or who needs no token.
pub struct SignedIn {
    pub api: Api,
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
