//! `sendMessage` of the Telegram Bot API.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Telegram, markup, request_error};
use crate::model::engine::Notification;
use crate::model::workflow::model::Markup;

/// Telegram takes 4,096 characters after markup is parsed. Counting UTF-16 units before that is on the safe side.
const MESSAGE_UNITS: usize = 4_096;
const MOST_PARTS: usize = 10;

impl Telegram {
    pub(super) async fn send(
        &self,
        client: &reqwest::Client,
        chat: &str,
        notification: &Notification,
        limit: Duration,
    ) -> Result<(), String> {
        let deadline = Instant::now() + limit;
        let parts = markup::split(&notification.pieces, MESSAGE_UNITS, MOST_PARTS);
        for (index, pieces) in parts.iter().enumerate() {
            let mut plain = json!({"chat_id": chat, "text": markup::telegram(pieces, Markup::Plain)});
            if notification.silent {
                plain["disable_notification"] = true.into();
            }
            let buttons = notification.telegram.as_ref().and_then(|options| options.reply_markup.clone());
            if let Some(buttons) = buttons.filter(|_| index + 1 == parts.len()) {
                plain["reply_markup"] = buttons;
            }
            let mut marked = plain.clone();
            if notification.markup != Markup::Plain {
                marked["text"] = markup::telegram(pieces, notification.markup).into();
                marked["parse_mode"] = if notification.markup == Markup::Html { "HTML" } else { "Markdown" }.into();
            }
            match self.call(client, &marked, deadline).await {
                // The author's markup is unbalanced, or a split cut through it. The words still matter.
                Err(cause) if marked != plain && cause.contains("can't parse entities") => {
                    self.call(client, &plain, deadline).await?;
                }
                other => other?,
            }
        }
        Ok(())
    }

    async fn call(&self, client: &reqwest::Client, message: &Value, deadline: Instant) -> Result<(), String> {
        let url = format!("{}/bot{}/sendMessage", self.api.trim_end_matches('/'), self.token);
        loop {
            let response = client.post(&url).json(message).send().await.map_err(request_error)?;
            let status = response.status();
            let reply: Value = response.json().await.unwrap_or_default();
            if status.is_success() && reply["ok"] == true {
                return Ok(());
            }
            let wait = reply["parameters"]["retry_after"].as_u64().map(|seconds| Duration::from_secs(seconds.max(1)));
            match wait.filter(|wait| *wait < deadline.saturating_duration_since(Instant::now())) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => {
                    return Err(format!("{} {}", status.as_u16(), reply["description"].as_str().unwrap_or_default()));
                }
            }
        }
    }
}
