//! Writes Slack's `mrkdwn`. Slack reads `<…>` as links and mentions, so the only angle brackets are those of links.

use serde_json::{Value, json};

use super::mentions::disarm;
use super::split::split;
use super::{Token, escape, read};
use crate::model::engine::Notification;
use crate::model::workflow::model::Markup;

/// Slack cuts a message at 40,000 characters.
const MOST_CHARS: usize = 39_000;
/// Slack has no escape for its marks, but ignores one that touches an invisible character.
const GUARD: char = '\u{ad}';

/// The webhook's body, unless the message is blank.
pub fn body(notification: &Notification) -> Option<Value> {
    // Slack pings nobody for a bare `@channel`, but other servers that take its webhooks do.
    let tokens = disarm(&read(&notification.pieces, notification.markup));
    let is_markdown = notification.markup == Markup::Markdown;
    // `<url|label>` is part of `mrkdwn`, so HTML with a link needs it too.
    let mrkdwn = is_markdown || tokens.iter().any(|token| matches!(token, Token::Link { .. }));
    let writer = Writer { is_markdown, mrkdwn };
    let width = |token: &Token| writer.write(std::slice::from_ref(token)).chars().count();
    let part = split(&tokens, MOST_CHARS, 1, width).pop()?;
    Some(json!({"text": writer.write(&part), "mrkdwn": mrkdwn}))
}

struct Writer {
    /// Whether the author's marks are meant for Slack.
    is_markdown: bool,
    mrkdwn: bool,
}

impl Writer {
    fn write(&self, tokens: &[Token]) -> String {
        let mut out = String::new();
        for (index, token) in tokens.iter().enumerate() {
            match token {
                Token::Authored(c) if self.is_markdown => out.push_str(&escape(&c.to_string())),
                Token::Authored(c) | Token::Literal(c) => {
                    let guard = (self.mrkdwn && is_mark(*c, &out, tokens.get(index + 1))).then_some(GUARD);
                    out.extend(guard.into_iter().chain(escape(&c.to_string()).chars()).chain(guard));
                }
                Token::Open(style) if self.is_markdown => out.push_str(&style.start),
                Token::Close(style) if self.is_markdown => out.push_str(&style.end),
                Token::Open(_) | Token::Close(_) => {}
                Token::Address(url) if self.mrkdwn => out.push_str(&format!("<{}>", escape(url))),
                Token::Address(url) => out.push_str(&escape(url)),
                Token::Link { label, url } => {
                    out.push_str(&format!("<{}|{}>", escape(url), self.write(label).replace(['\r', '\n'], " ")));
                }
            }
        }
        out
    }
}

/// Whether Slack could read the character as markup, where it stands.
fn is_mark(c: char, before: &str, next: Option<&Token>) -> bool {
    let is_word = |c: Option<char>| c.is_some_and(|c| c.is_ascii_alphanumeric());
    match c {
        '*' | '~' | '`' => true,
        // Inside a word it is no mark, and a guard would break `a_b@example.com`.
        '_' => !(is_word(before.chars().next_back()) && is_word(next.and_then(Token::character))),
        // It starts a quote only at the start of a line.
        '>' => before.trim_end_matches([' ', '\t']).chars().next_back().is_none_or(|c| c == '\n' || c == '\r'),
        _ => false,
    }
}
