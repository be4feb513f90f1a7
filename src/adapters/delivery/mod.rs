//! Notifications on their way to people: Telegram, and a webhook that Slack accepts.

mod markup;
mod post;
mod telegram;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use futures_util::future::{OptionFuture, join};

use self::post::Poster;
use self::telegram::Moves;
use super::web;
use crate::model::engine::{Delivery, Notification};
use crate::model::words;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(60);
/// No channel takes a message with nothing to see, and to call it delivered would hide that nobody was told.
const BLANK: &str = "the message is blank";

#[derive(Default)]
pub struct Channels {
    pub telegram: Option<Telegram>,
    pub webhook: Option<String>,
    /// Runs take each notification for delivered, as a preview does.
    pub only_pretend: bool,
    client: OnceLock<Result<reqwest::Client, String>>,
    moves: Moves,
}

pub struct Telegram {
    pub api: String,
    pub token: String,
    pub chat: Option<String>,
}

/// The longest that [`Channels::send`] takes.
pub fn timeout(notification: &Notification) -> Duration {
    let own = notification.telegram.as_ref().and_then(|options| options.timeout);
    own.unwrap_or(DEFAULT_TIMEOUT).min(LONGEST_TIMEOUT)
}

impl Channels {
    pub fn new(telegram: Option<Telegram>, webhook: Option<String>) -> Self {
        Self { telegram, webhook, ..Self::default() }
    }

    pub fn pretending() -> Self {
        Self { only_pretend: true, ..Self::default() }
    }

    fn targets<'a>(&'a self, notification: &'a Notification) -> (Option<(&'a Telegram, &'a str)>, Option<&'a str>) {
        let own_chat = notification.telegram.as_ref().and_then(|options| options.chat.as_deref());
        let telegram = self.telegram.as_ref().and_then(|bot| Some((bot, own_chat.or(bot.chat.as_deref())?)));
        (telegram, self.webhook.as_deref().filter(|_| notification.telegram.is_none()))
    }

    /// Whether a message of flowpin's own would reach anyone.
    pub fn exist(&self) -> bool {
        self.can_send(&Notification::plain(String::new()))
    }

    pub fn can_send(&self, notification: &Notification) -> bool {
        !matches!(self.targets(notification), (None, None))
    }

    /// Sends on every channel at once, each within the timeout.
    pub async fn send(&self, notification: &Notification) -> Delivery {
        if !self.can_send(notification) {
            return Delivery::NoConfiguredChannels;
        }
        let client = match self.client.get_or_init(web::client) {
            Ok(client) => client,
            Err(cause) => return Delivery::AllFailed(cause.clone()),
        };
        let (limit, (telegram, webhook)) = (timeout(notification), self.targets(notification));
        let poster = Poster { client, deadline: Instant::now() + limit };
        let telegram =
            telegram.map(|(bot, chat)| bounded("Telegram", limit, bot.send(poster, &self.moves, chat, notification)));
        let webhook = webhook.map(|url| bounded("the webhook", limit, send_to_webhook(poster, url, notification)));
        let (telegram, webhook) = join(OptionFuture::from(telegram), OptionFuture::from(webhook)).await;
        let results: Vec<_> = telegram.into_iter().chain(webhook).collect();
        let causes: Vec<_> =
            results.iter().filter_map(|result| result.as_ref().err()).map(|it| self.scrub(it)).collect();
        match causes.len() {
            0 => Delivery::Delivered,
            failures if failures < results.len() => Delivery::Partial(causes.join("; ")),
            _ => Delivery::AllFailed(causes.join("; ")),
        }
    }

    /// A server's error may quote the request, and causes go to agents and logs.
    fn scrub(&self, cause: &str) -> String {
        let secrets =
            self.telegram.iter().flat_map(|bot| [bot.token.as_str(), bot.token.rsplit(':').next().unwrap_or_default()]);
        let secrets = secrets.chain(self.webhook.as_deref()).filter(|secret| !secret.is_empty());
        words::clip(
            &words::one_line(&secrets.fold(cause.to_owned(), |text, secret| text.replace(secret, "[secret]"))),
            300,
        )
    }
}

async fn bounded(channel: &str, limit: Duration, send: impl Future<Output = Result<(), String>>) -> Result<(), String> {
    let result = tokio::time::timeout(limit, send).await;
    let result = result.unwrap_or_else(|_| Err(format!("timed out after {}", humantime::format_duration(limit))));
    result.map_err(|cause| format!("{channel}: {cause}"))
}

async fn send_to_webhook(poster: Poster<'_>, url: &str, notification: &Notification) -> Result<(), String> {
    let body = markup::slack::body(notification).ok_or(BLANK)?;
    let response = poster.post(url, &body).await?;
    if response.status().is_success() { Ok(()) } else { Err(format!("it answered {}", response.status())) }
}
