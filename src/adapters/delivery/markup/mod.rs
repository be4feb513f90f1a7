//! A message for each channel, in which the author's markup works and substituted values are text.
//!
//! A message is read once, into tokens whose styles are balanced. It is cut between tokens, and each channel writes
//! the tokens in its own form.

mod html;
mod links;
mod markdown;
mod mentions;
pub mod slack;
mod source;
mod split;
pub mod telegram;
#[cfg(test)]
mod tests;

use regex::Regex;

use self::source::Source;
use crate::model::workflow::model::Markup;
use crate::model::workflow::template::Piece;

#[derive(Clone, Debug, PartialEq)]
enum Token {
    /// A character of the author's.
    Authored(char),
    /// A character that must show as it is: one of a value, or one that the author escaped.
    Literal(char),
    Open(Style),
    Close(Style),
    /// A URL that shows as itself.
    Address(String),
    Link {
        label: Vec<Token>,
        url: String,
    },
}

/// Bold, code and the like, as the message's own markup spells it.
#[derive(Clone, Debug, PartialEq)]
struct Style {
    start: String,
    end: String,
    is_code: bool,
}

impl Token {
    fn character(&self) -> Option<char> {
        match self {
            Self::Authored(c) | Self::Literal(c) => Some(*c),
            _ => None,
        }
    }

    /// Telegram refuses a message of nothing but spaces and characters without width.
    fn is_visible(&self) -> bool {
        match self {
            Self::Authored(c) | Self::Literal(c) => !is_blank(*c),
            Self::Open(_) | Self::Close(_) => false,
            Self::Address(_) | Self::Link { .. } => true,
        }
    }
}

fn is_blank(c: char) -> bool {
    c.is_whitespace()
        || c.is_control()
        || matches!(c, '\u{ad}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{2800}' | '\u{3164}' | '\u{feff}' | '\u{fffc}')
}

fn read(pieces: &[Piece], markup: Markup) -> Vec<Token> {
    let source = Source::new(pieces);
    let tokens = match markup {
        Markup::Plain => source.characters(0..source.text.len()).collect(),
        Markup::Markdown => markdown::read(source),
        Markup::Html => html::read(&source),
    };
    links::find_addresses(&tokens)
}

/// The words without their styles, and each link's URL after its label.
fn plain(tokens: &[Token]) -> String {
    let mut out = String::new();
    for token in tokens {
        match token {
            Token::Authored(c) | Token::Literal(c) => out.push(*c),
            Token::Open(_) | Token::Close(_) => {}
            Token::Address(url) => out.push_str(url),
            Token::Link { label, url } => out.push_str(&format!("{} ({url})", plain(label))),
        }
    }
    out
}

/// The three characters that both Slack and Telegram's HTML want as entities.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn pattern(constant: &'static str) -> Regex {
    Regex::new(constant).expect("a constant pattern, which the tests compile")
}
