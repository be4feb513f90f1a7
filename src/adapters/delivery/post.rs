//! A request to a channel, repeated while the channel is busy and the send has time.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, Response, StatusCode};
use serde_json::Value;

use super::request_error;

/// Both channels take about one message a second, so an earlier try would only be refused again.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Poster<'a> {
    pub client: &'a Client,
    pub deadline: Instant,
}

impl Poster<'_> {
    /// The first answer that isn't a 429. Nothing else is repeated, since the message may have arrived.
    pub async fn post(&self, url: &str, body: &Value) -> Result<Response, String> {
        let mut guess = SHORTEST_WAIT;
        loop {
            let response = self.client.post(url).json(body).send().await.map_err(request_error)?;
            let status = response.status();
            if status != StatusCode::TOO_MANY_REQUESTS {
                return Ok(response);
            }
            let wait = asked_wait(response).await.unwrap_or(guess).max(SHORTEST_WAIT);
            if wait >= self.deadline.saturating_duration_since(Instant::now()) {
                return Err(format!("it answered {status}, and a wait of {}s would pass the timeout", wait.as_secs()));
            }
            tokio::time::sleep(wait).await;
            guess = guess.saturating_mul(2);
        }
    }
}

/// Slack names the wait in a header, and Telegram in the body.
async fn asked_wait(response: Response) -> Option<Duration> {
    let header = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
    if let Some(wait) = header.and_then(|value| retry_after(value, Timestamp::now())) {
        return Some(wait);
    }
    let reply: Value = response.json().await.ok()?;
    reply["parameters"]["retry_after"].as_u64().map(Duration::from_secs)
}

/// The header holds seconds or a date.
fn retry_after(value: &str, now: Timestamp) -> Option<Duration> {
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
