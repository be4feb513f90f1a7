//! Telegram pings an `@name` even in plain text, so one in a value is broken by a character without width.

use std::sync::LazyLock;

use regex::Regex;

use super::{Token, pattern};

const WORD_JOINER: char = '\u{2060}';

/// Telegram sees no mention inside a URL, but it does in `https://@name`, which it doesn't take for one.
static REAL_HOST: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)^https?://([a-z0-9-]+\.)+[a-z]{2,}(:\d+)?/"));
static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern("[^A-Za-z0-9]@"));

/// Code, URLs and e-mail addresses ping nobody, and are left fit to be copied.
pub fn disarm(tokens: &[Token]) -> Vec<Token> {
    let mut out = Vec::with_capacity(tokens.len());
    let (mut code_depth, mut after_word) = (0_usize, false);
    for token in tokens {
        match token {
            Token::Open(style) if style.is_code => code_depth += 1,
            Token::Close(style) if style.is_code => code_depth = code_depth.saturating_sub(1),
            _ => {}
        }
        match token {
            _ if code_depth > 0 => out.push(token.clone()),
            Token::Literal('@') if !after_word => out.extend(['@', WORD_JOINER].map(Token::Literal)),
            Token::Address(url) if MENTION.is_match(url) && !REAL_HOST.is_match(url) => {
                out.extend(disarm(&url.chars().map(Token::Literal).collect::<Vec<_>>()));
            }
            Token::Link { label, url } => out.push(Token::Link { label: disarm(label), url: url.clone() }),
            _ => out.push(token.clone()),
        }
        after_word = token.character().is_some_and(|c| c.is_ascii_alphanumeric());
    }
    out
}
