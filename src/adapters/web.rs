//! What all of flowpin's own HTTP requests share.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use crate::model::{limits, words};

fn builder() -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    builder.user_agent(concat!("flowpin/", env!("CARGO_PKG_VERSION")))
}

pub fn client() -> Result<reqwest::Client, String> {
    builder().build().map_err(request_error)
}

/// Reading the system's certificates would take most of a hook's time, and plain HTTP needs none.
pub fn client_for(url: &str) -> Result<reqwest::Client, String> {
    if url.starts_with("http://") { builder().tls_certs_only([]).build().map_err(request_error) } else { client() }
}

/// The URL of a channel is a secret, so it is left out.
pub fn request_error(error: reqwest::Error) -> String {
    words::causes(&error.without_url())
}

/// The status and the JSON of an answer from a server that has no right to our time or memory. Other text reads as null.
pub async fn small_json(request: reqwest::RequestBuilder) -> Result<(reqwest::StatusCode, serde_json::Value), String> {
    const MOST_BYTES: usize = 512 * 1024;
    let request = request.header(reqwest::header::ACCEPT, "application/json").timeout(Duration::from_secs(10));
    let (mut response, mut body) = (request.send().await.map_err(request_error)?, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(request_error)? {
        body.extend_from_slice(&chunk);
        if body.len() > MOST_BYTES {
            return Err(format!("the answer is larger than {}", limits::bytes(MOST_BYTES)));
        }
    }
    Ok((response.status(), serde_json::from_slice(&body).unwrap_or_default()))
}

/// A `Retry-After` header holds seconds or a date.
pub fn retry_after(value: &str, now: Timestamp) -> Option<Duration> {
    if let Ok(seconds) = value.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = DateTimeParser::new().parse_timestamp(value).ok()?;
    Some(date.duration_since(now).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2015-10-21T07:28:00Z".parse().unwrap();
        for (value, millis) in [
            ("30", Some(30_000)),
            ("1.5", Some(1_500)),
            ("Wed, 21 Oct 2015 07:28:05 GMT", Some(5_000)),
            ("Wed, 21 Oct 2015 07:00:00 GMT", Some(0)),
            ("-1", None),
            ("NaN", None),
            ("1e99", None),
            ("soon", None),
        ] {
            assert_eq!(retry_after(value, now), millis.map(Duration::from_millis), "{value}");
        }
    }
}
