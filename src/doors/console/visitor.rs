//! Who is at the browser, and the cookies that say so.
//!
//! The sign-in cookie holds the token itself. So there is no session for replicas to share, and none that could
//! outlive a revoked token.

use axum::http::{HeaderMap, header};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use crate::doors::http::guard;
use crate::services::access::{self, Caller};
use crate::services::app::App;
use crate::services::error::{Error, ErrorKind, Result};
use crate::services::system;

const COOKIE_SECONDS: u32 = 30 * 24 * 60 * 60;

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
    pub async fn of(app: &App, headers: &HeaderMap) -> Result<Self> {
        let secret = guard::secret(headers).or_else(|| Cookie::token(app).read(headers));
        let caller = match access::authenticate(&app.store, secret.as_deref()).await {
            Err(error) if error.kind != ErrorKind::Unauthorized => return Err(error),
            caller => caller,
        };
        // The CSRF token derives from something that no other site knows: the token, or else a random cookie.
        let token = secret.filter(|_| caller.as_ref().is_ok_and(|caller| !caller.is_local()));
        let (key, new_cookie) = match token.or_else(|| Cookie::nonce(app).read(headers)) {
            Some(key) => (key, None),
            None => system::secret().map(|nonce| (nonce.clone(), Some(Cookie::nonce(app).set(&nonce))))?,
        };
        let mac = Hmac::<Sha256>::new_from_slice(key.as_bytes())
            .map_err(|error| Error::unavailable(format!("could not make a CSRF token: {error}")))?;
        let csrf_token = hex::encode(mac.chain_update("flowpin console form").finalize().into_bytes());
        Ok(Self { caller, csrf_token, new_cookie })
    }

    pub fn was_given(&self, csrf_token: &str) -> bool {
        self.csrf_token.as_bytes().ct_eq(csrf_token.as_bytes()).into()
    }
}

pub struct Cookie {
    name: String,
    secure: bool,
}

impl Cookie {
    pub fn token(app: &App) -> Self {
        Self::new("flowpin_token", &app.deployer.settings().public_url)
    }

    fn nonce(app: &App) -> Self {
        Self::new("flowpin_csrf", &app.deployer.settings().public_url)
    }

    fn new(name: &str, public_url: &str) -> Self {
        let secure = public_url.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https:"));
        // The prefix keeps a neighbouring subdomain from planting the cookie.
        Self { name: format!("{}{name}", if secure { "__Host-" } else { "" }), secure }
    }

    fn read(&self, headers: &HeaderMap) -> Option<String> {
        // Other programs on this host may have set cookies that aren't ASCII.
        let pairs = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        let mut pairs = pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='));
        pairs.find(|(name, value)| *name == self.name && !value.is_empty()).map(|(_, value)| value.to_owned())
    }

    pub fn set(&self, value: &str) -> String {
        self.header(value, COOKIE_SECONDS)
    }

    pub fn clear(&self) -> String {
        self.header("", 0)
    }

    /// `Lax`, so that the link in a notification opens signed in.
    fn header(&self, value: &str, seconds: u32) -> String {
        let secure = if self.secure { "; Secure" } else { "" };
        format!("{}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}", self.name)
    }
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[test]
    fn a_cookie_is_secure_behind_https() {
        let header = |url| Cookie::new("name", url).header("value", 9);
        assert_eq!(header("http://localhost"), "name=value; Path=/; Max-Age=9; HttpOnly; SameSite=Lax");
        assert_eq!(header("https://a.example"), "__Host-name=value; Path=/; Max-Age=9; HttpOnly; SameSite=Lax; Secure");
    }

    #[test]
    fn a_cookie_is_found_among_foreign_ones() {
        let line = HeaderValue::from_bytes(b"other=\xff; surname=no; name=yes").expect("a header value");
        let headers = HeaderMap::from_iter([(header::COOKIE, line)]);
        assert_eq!(Cookie::new("name", "http://localhost").read(&headers).as_deref(), Some("yes"));
    }
}
