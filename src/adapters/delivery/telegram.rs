//! `sendMessage` of the Telegram Bot API.

use std::collections::HashMap;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::post::Poster;
use super::{BLANK, Telegram, markup};
use crate::model::engine::Notification;
use crate::model::workflow::model::Markup;

/// Telegram takes 4,096 characters after markup is parsed. Counting UTF-16 units is on the safe side.
const MESSAGE_UNITS: usize = 4_096;
const MOST_PARTS: usize = 10;
/// A group becomes a supergroup once, so a server that names more moves than this is going in circles.
const MOST_MOVES: usize = 2;

/// The new ids of groups that have become supergroups, by the id that is configured.
#[derive(Default)]
pub struct Moves(Mutex<HashMap<String, i64>>);

impl Moves {
    fn current(&self, chat: &str) -> String {
        self.0.lock().get(chat).map_or_else(|| chat.to_owned(), i64::to_string)
    }

    /// Whether the move is news.
    fn record(&self, chat: &str, new: i64) -> bool {
        self.0.lock().insert(chat.to_owned(), new) != Some(new)
    }
}

impl Telegram {
    pub(super) async fn send(
        &self,
        poster: Poster<'_>,
        moves: &Moves,
        chat: &str,
        notification: &Notification,
    ) -> Result<(), String> {
        let parts = markup::telegram::parts(&notification.pieces, notification.markup, MESSAGE_UNITS, MOST_PARTS);
        if parts.is_empty() {
            return Err(BLANK.to_owned());
        }
        for (index, part) in parts.iter().enumerate() {
            let mut plain = json!({"text": part.plain});
            if notification.silent {
                plain["disable_notification"] = true.into();
            }
            let buttons = notification.telegram.as_ref().and_then(|options| options.reply_markup.clone());
            if let Some(buttons) = buttons.filter(|_| index + 1 == parts.len()) {
                plain["reply_markup"] = buttons;
            }
            let mut marked = plain.clone();
            if notification.markup != Markup::Plain {
                marked["text"] = part.marked.as_str().into();
                marked["parse_mode"] = if notification.markup == Markup::Html { "HTML" } else { "Markdown" }.into();
            }
            let has_markup = marked != plain;
            match self.call(poster, moves, chat, marked).await {
                // Telegram has rules of its own, such as which attributes a tag needs. The words still matter.
                Err(cause) if has_markup && cause.contains("can't parse entities") => {
                    self.call(poster, moves, chat, plain).await?;
                }
                other => other?,
            }
        }
        Ok(())
    }

    /// Sends one message to the chat, or to what the chat has become.
    async fn call(&self, poster: Poster<'_>, moves: &Moves, chat: &str, mut message: Value) -> Result<(), String> {
        let url = format!("{}/bot{}/sendMessage", self.api.trim_end_matches('/'), self.token);
        for _ in 0..=MOST_MOVES {
            message["chat_id"] = moves.current(chat).into();
            let response = poster.post(&url, &message).await?;
            let status = response.status();
            let reply: Value = response.json().await.unwrap_or_default();
            if status.is_success() && reply["ok"] == true {
                return Ok(());
            }
            let Some(new) = reply["parameters"]["migrate_to_chat_id"].as_i64() else {
                return Err(format!("{} {}", status.as_u16(), reply["description"].as_str().unwrap_or_default()));
            };
            if moves.record(chat, new) {
                let setting =
                    if self.chat.as_deref() == Some(chat) { "FLOWPIN_TELEGRAM_CHAT" } else { "the node's `chatId`" };
                tracing::warn!("Telegram chat {chat} has moved, and its messages follow it: set {setting} to {new}");
            }
        }
        Err(format!("chat {chat} keeps moving"))
    }
}
