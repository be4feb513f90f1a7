//! Requests to a forge's API: the token, pages, and rate limits.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, ETAG, HeaderMap, IF_NONE_MATCH, LINK, RETRY_AFTER};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde_json::Value;

use super::Kind;
use crate::adapters::web;
use crate::model::error::{Error, ErrorKind, Result};
use crate::model::words;

const TIMEOUT: Duration = Duration::from_secs(15);
/// A list that is longer is taken for a server that goes in circles.
const MOST_PAGES: usize = 200;
/// Each commit that a run waits for has a page or two.
const KNOWN_PAGES: usize = 512;
/// For a rate limit that names no time, as GitHub's manual asks. It doubles until a request succeeds.
const UNSTATED_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(3_600);
/// After a request that got no answer, so that the next ones don't each wait for their timeout.
const PAUSE_WHEN_DOWN: Duration = Duration::from_secs(2);
/// GitHub asks for this much time between requests that change something.
const GITHUB_WRITE_GAP: Duration = Duration::from_secs(1);

pub struct Client {
    kind: Kind,
    api: String,
    token: String,
    http: reqwest::Client,
    throttle: Mutex<Throttle>,
    /// The pages of the lists that are polled, by route. GitHub doesn't count a request that finds its page unchanged.
    known_pages: quick_cache::sync::Cache<String, Answer>,
}

#[derive(Default)]
struct Throttle {
    /// Until then, every request gives this error without being sent.
    paused: Option<(Instant, Error)>,
    /// How many rate limits have come in a row.
    limits_met: u32,
    next_write: Option<Instant>,
}

#[derive(Clone)]
struct Answer {
    is_unchanged: bool,
    headers: HeaderMap,
    body: Value,
}

impl Client {
    pub fn new(kind: Kind, api: String, token: String) -> Result<Self> {
        let http = web::client().map_err(Error::unavailable)?;
        Ok(Self {
            kind,
            api,
            token,
            http,
            throttle: Mutex::default(),
            known_pages: quick_cache::sync::Cache::new(KNOWN_PAGES),
        })
    }

    /// Fails while the forge is not to be asked.
    pub fn ensure_unpaused(&self) -> Result<()> {
        match &self.throttle.lock().paused {
            Some((until, error)) if Instant::now() < *until => Err(error.clone()),
            _ => Ok(()),
        }
    }

    pub async fn get(&self, route: &str) -> Result<Value> {
        Ok(self.send(self.request(Method::GET, route)).await?.body)
    }

    /// The last part of the address that a route redirects to. Nothing is sent there.
    pub async fn new_name(&self, route: &str) -> Option<String> {
        let response = self.request(Method::GET, route).send().await.ok()?;
        Some(header(response.headers(), "location")?.rsplit('/').next()?.to_owned())
    }

    pub async fn write(&self, method: Method, route: &str, body: &Value) -> Result<Value> {
        self.ensure_unpaused()?;
        if self.kind == Kind::Github {
            let turn = {
                let mut throttle = self.throttle.lock();
                let turn = throttle.next_write.map_or_else(Instant::now, |next| next.max(Instant::now()));
                throttle.next_write = Some(turn + GITHUB_WRITE_GAP);
                turn
            };
            tokio::time::sleep_until(turn.into()).await;
        }
        Ok(self.send(self.request(method, route).json(body)).await?.body)
    }

    /// Every item of a list. With `is_polled`, its pages are kept and asked for only if they have changed.
    pub async fn list(&self, path: &str, query: &str, is_polled: bool) -> Result<Vec<Value>> {
        self.list_under(None, path, query, is_polled).await
    }

    /// The same where each page is an object, with its items under a key.
    pub async fn list_under(&self, key: Option<&str>, path: &str, query: &str, is_polled: bool) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        let mut route = format!("{path}?{query}");
        for _ in 0..MOST_PAGES {
            let known = self.known_pages.get(&route);
            let mut request = self.request(Method::GET, &route);
            if let Some(tag) = known.as_ref().and_then(|page| page.headers.get(ETAG)) {
                request = request.header(IF_NONE_MATCH, tag);
            }
            let answer = self.send(request).await?;
            let page = known.filter(|_| answer.is_unchanged).unwrap_or(answer);
            let found =
                key.map_or(&page.body, |key| &page.body[key]).as_array().ok_or_else(|| self.not_understood())?;
            items.extend(found.iter().cloned());
            let next = next_query(&page.headers);
            // A full last page looks unchanged when a further one has come, so only a page that leads on is kept.
            if is_polled && page.headers.contains_key(ETAG) && (next.is_some() || found.len() < self.kind.page_size()) {
                self.known_pages.insert(route, page);
            }
            // Only the link's query is used, so the token goes to no address but the API's.
            let Some(next) = next else { return Ok(items) };
            route = format!("{path}?{next}");
        }
        Err(Error::unavailable(format!("{} lists more than {MOST_PAGES} pages", self.kind)))
    }

    pub fn not_understood(&self) -> Error {
        Error::invalid(format!("`{}` doesn't answer as {} does", self.api, self.kind))
            .hint("check `--forge` and `--forge-url`")
    }

    fn request(&self, method: Method, route: &str) -> RequestBuilder {
        let request =
            self.http.request(method, format!("{}/{route}", self.api)).timeout(TIMEOUT).bearer_auth(&self.token);
        match self.kind {
            Kind::Github => request.header(ACCEPT, "application/vnd.github+json"),
            Kind::Gitlab | Kind::Gitea => request.header(ACCEPT, "application/json"),
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Answer> {
        self.ensure_unpaused()?;
        let exchange = async {
            let response = request.send().await?;
            Ok((response.status(), response.headers().clone(), response.bytes().await?))
        };
        let (status, headers, bytes) = exchange.await.map_err(|error| {
            let cause = self.quote(&web::request_error(error));
            self.pause(PAUSE_WHEN_DOWN, format!("could not reach {}: {cause}", self.kind))
        })?;
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if status.is_success() || status == StatusCode::NOT_MODIFIED {
            self.throttle.lock().limits_met = 0;
            return Ok(Answer { is_unchanged: status == StatusCode::NOT_MODIFIED, headers, body });
        }
        let said = ["message", "errors", "error"].iter().filter_map(|key| body.get(key)).filter(|it| !it.is_null());
        let said: Vec<String> = said.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned)).collect();
        Err(self.refusal(status, &headers, &said.join(" ")))
    }

    fn refusal(&self, status: StatusCode, headers: &HeaderMap, said: &str) -> Error {
        let stated = stated_pause(headers, Timestamp::now());
        let names_a_limit = stated.is_some() || said.to_lowercase().contains("rate limit");
        if status == StatusCode::TOO_MANY_REQUESTS || status == StatusCode::FORBIDDEN && names_a_limit {
            let earlier = {
                let mut throttle = self.throttle.lock();
                throttle.limits_met += 1;
                throttle.limits_met - 1
            };
            let pause = stated.unwrap_or(UNSTATED_PAUSE * (1 << earlier.min(6))).min(LONGEST_PAUSE);
            return self
                .pause(pause, format!("{}'s rate limit is reached, so flowpin waits as long as it asks", self.kind));
        }
        let message = format!("{} answered {status} {}", self.kind, self.quote(said)).trim_end().to_owned();
        let rights = "FLOWPIN_FORGE_TOKEN must be allowed to write this repository's statuses and pull requests";
        match status.as_u16() {
            300..=399 => Error::invalid(message).hint("the repository has moved; follow its new URL"),
            401 => Error::new(ErrorKind::Unauthorized, message).hint("FLOWPIN_FORGE_TOKEN is wrong, or has expired"),
            403 => Error::new(ErrorKind::Forbidden, message).hint(rights),
            404 => Error::not_found(message).hint(format!("check `--forge-url`; {rights}")),
            400..=499 => Error::refused(message),
            _ => Error::unavailable(message),
        }
    }

    fn pause(&self, time: Duration, why: String) -> Error {
        let error = Error::unavailable(why);
        self.throttle.lock().paused = Some((Instant::now() + time, error.clone()));
        error
    }

    /// A server's words may quote the request, and they go to logs and agents.
    fn quote(&self, text: &str) -> String {
        words::clip(&words::one_line(&text.replace(&self.token, "[secret]")), 300)
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The query of the next page. All three forges name that in a `Link` header.
fn next_query(headers: &HeaderMap) -> Option<String> {
    let links = headers.get_all(LINK).iter().filter_map(|value| value.to_str().ok()).flat_map(|it| it.split('<'));
    let (url, _) = links.filter_map(|link| link.split_once('>')).find(|(_, rest)| rest.contains("rel=\"next\""))?;
    url.split_once('?').map(|(_, query)| query.to_owned())
}

/// GitHub's headers start with `x-`, and GitLab's don't.
fn stated_pause(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let until_reset = |prefix: &str| {
        header(headers, &format!("{prefix}ratelimit-remaining")).filter(|left| *left == "0")?;
        let reset: i64 = header(headers, &format!("{prefix}ratelimit-reset"))?.parse().ok()?;
        // The time is cut to a second, so the limit may last until the next one.
        Some(Duration::from_secs(reset.saturating_sub(now.as_second()).max(0).unsigned_abs().saturating_add(1)))
    };
    let asked = header(headers, RETRY_AFTER.as_str()).and_then(|value| web::retry_after(value, now));
    asked.or_else(|| until_reset("x-")).or_else(|| until_reset(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect()
    }

    #[test]
    fn only_the_query_of_the_next_link_is_taken() {
        let link = r#"<https://a.example/p?page=1>; rel="prev", <https://b.example/q?page=3&x=a,b>; rel="next""#;
        assert_eq!(next_query(&headers(&[("link", link)])).as_deref(), Some("page=3&x=a,b"));
        assert_eq!(next_query(&headers(&[("link", r#"<https://a.example/p?page=1>; rel="first""#)])), None);
    }

    #[test]
    fn a_reset_time_counts_only_when_nothing_is_left() {
        let pause =
            |pairs| stated_pause(&headers(pairs), Timestamp::from_second(1_000).unwrap()).map(|it| it.as_secs());
        assert_eq!(pause(&[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1030")]), Some(31));
        assert_eq!(pause(&[("ratelimit-remaining", "0"), ("ratelimit-reset", "900")]), Some(1));
        assert_eq!(pause(&[("x-ratelimit-remaining", "7"), ("x-ratelimit-reset", "1030")]), None);
        assert_eq!(pause(&[("retry-after", "5"), ("x-ratelimit-remaining", "0")]), Some(5));
    }
}
