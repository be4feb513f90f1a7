//! The console's cookies.

use axum::http::{HeaderMap, header};
use cookie::SameSite;
use cookie::time::Duration;

use crate::services::api::Api;

const LIFETIME: Duration = Duration::days(30);
const ATTEMPT_LIFETIME: Duration = Duration::minutes(15);

pub struct Cookie {
    name: String,
    secure: bool,
    lifetime: Duration,
}

impl Cookie {
    pub fn session(api: &Api) -> Self {
        Self::new("flowpin_session", &api.settings().public_url)
    }

    /// What an action has done, on its way to the next page.
    pub fn news(api: &Api) -> Self {
        Self { lifetime: Duration::MINUTE, ..Self::new("flowpin_news", &api.settings().public_url) }
    }

    /// For a visit to the provider. Each has its own, since several tabs may be at it.
    pub fn attempt(api: &Api, state: &str) -> Self {
        let name = format!("flowpin_attempt_{}", hex::encode(state.bytes().take(6).collect::<Vec<_>>()));
        Self { lifetime: ATTEMPT_LIFETIME, ..Self::new(&name, &api.settings().public_url) }
    }

    /// What the CSRF token of a visitor without a token derives from.
    pub fn nonce(api: &Api) -> Self {
        Self::new("flowpin_csrf", &api.settings().public_url)
    }

    fn new(name: &str, public_url: &str) -> Self {
        let secure = public_url.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https:"));
        // The prefix keeps a neighbouring subdomain from planting the cookie.
        Self { name: format!("{}{name}", if secure { "__Host-" } else { "" }), secure, lifetime: LIFETIME }
    }

    pub fn read(&self, headers: &HeaderMap) -> Option<String> {
        // Other programs on this host may have set cookies that aren't ASCII.
        let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let mut cookies = lines.flat_map(cookie::Cookie::split_parse).flatten();
        cookies.find(|it| it.name() == self.name && !it.value().is_empty()).map(|it| it.value().to_owned())
    }

    /// The value of a `Set-Cookie` header.
    pub fn set(&self, value: &str) -> String {
        self.header(value, self.lifetime)
    }

    pub fn clear(&self) -> String {
        self.header("", Duration::ZERO)
    }

    fn header(&self, value: &str, lifetime: Duration) -> String {
        let cookie = cookie::Cookie::build((&self.name, value)).path("/").max_age(lifetime);
        // `Lax`, so that the link in a notification opens signed in.
        cookie.http_only(true).same_site(SameSite::Lax).secure(self.secure).to_string()
    }
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderValue;

    use super::*;

    #[test]
    fn a_cookie_is_secure_behind_https() {
        let header = |url| Cookie::new("name", url).header("value", Duration::seconds(9));
        assert_eq!(header("http://localhost"), "name=value; HttpOnly; SameSite=Lax; Path=/; Max-Age=9");
        assert_eq!(header("https://a.example"), "__Host-name=value; HttpOnly; SameSite=Lax; Secure; Path=/; Max-Age=9");
    }

    #[test]
    fn a_cookie_is_found_among_foreign_ones() {
        let line = HeaderValue::from_bytes(b"other=\xff; surname=no; name=yes").expect("a header value");
        let headers = HeaderMap::from_iter([(header::COOKIE, line)]);
        assert_eq!(Cookie::new("name", "http://localhost").read(&headers).as_deref(), Some("yes"));
    }
}
