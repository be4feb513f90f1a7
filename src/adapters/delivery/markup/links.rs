//! Which URLs become links. A value may fill in the author's link, but never both name it and aim it.

use std::sync::LazyLock;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use regex::Regex;

use super::{Token, is_blank, pattern, plain};

/// A link is never cut, so it has to fit one of Telegram's messages. Anything longer is ordinary text.
const LONGEST_UNITS: usize = 4_000;
/// These would end a URL in one of the channels' forms.
const DELIMITERS: [char; 5] = ['<', '>', '"', '|', '`'];

static SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern("^[A-Za-z][A-Za-z0-9+.-]*:"));
static WHOLE_HOST: LazyLock<Regex> = LazyLock::new(|| pattern("^[^:]+://[^/?#]+[/?#]"));
/// The schemes that a value may choose. Telegram's `tg://user?id=…` would be a mention.
static OPEN_SCHEME: LazyLock<Regex> = LazyLock::new(|| pattern("(?i-u)^(https?://|mailto:)"));

/// The author's link: as a link where that is safe, and otherwise as its label and then its URL.
pub fn link(mut label: Vec<Token>, url: &[Token]) -> Vec<Token> {
    let written = plain(url);
    let target = encode(written.trim());
    if target.is_empty() {
        return label;
    }
    let authored: String =
        url.iter().map_while(|token| if let Token::Authored(c) = token { Some(*c) } else { None }).collect();
    let shown = plain(&label);
    let can_link = (SCHEME.is_match(&authored) || OPEN_SCHEME.is_match(&target))
        && units(&shown) + units(&target) <= LONGEST_UNITS;
    if can_link && (shown.trim() == written.trim() || !label.iter().any(Token::is_visible)) {
        return vec![Token::Address(target)];
    }
    let value_names_it = label.iter().any(|token| matches!(token, Token::Literal(_)));
    let value_aims_it = authored != written && !WHOLE_HOST.is_match(&authored);
    let disguised = value_names_it && (value_aims_it || shown.contains("://"));
    if can_link && !disguised {
        return vec![Token::Link { label, url: target }];
    }
    label.extend(" (".chars().map(Token::Literal));
    if can_link {
        label.push(Token::Address(target));
    } else {
        label.extend(written.trim().chars().map(Token::Literal));
    }
    label.push(Token::Literal(')'));
    label
}

/// The most that the text can take up, once characters without width are added to it.
fn units(text: &str) -> usize {
    text.encode_utf16().count() + text.matches(['@', '`', '\\']).count()
}

fn ends_url(c: char) -> bool {
    is_blank(c) || DELIMITERS.contains(&c)
}

fn encode(url: &str) -> String {
    let mut out = String::new();
    for c in url.chars() {
        if ends_url(c) {
            out.extend(utf8_percent_encode(c.encode_utf8(&mut [0; 4]), NON_ALPHANUMERIC));
        } else {
            out.push(c);
        }
    }
    out
}

/// Makes one token of each URL in running text, whoever wrote which part of it, so that nothing escapes or cuts it.
pub fn find_addresses(mut rest: &[Token]) -> Vec<Token> {
    let mut tokens = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        let length = address_length(rest);
        let (taken, after) = rest.split_at(length.unwrap_or(1));
        match length.map(|_| plain(taken)).filter(|url| units(url) <= LONGEST_UNITS) {
            Some(url) => tokens.push(Token::Address(url)),
            None => tokens.extend_from_slice(taken),
        }
        rest = after;
    }
    tokens
}

/// How many tokens the URL at the start takes, without the punctuation of the sentence around it.
fn address_length(tokens: &[Token]) -> Option<usize> {
    let characters = || tokens.iter().map_while(Token::character).take_while(|c| !ends_url(*c));
    let starts_with =
        |scheme: &&str| characters().map(|c| c.to_ascii_lowercase()).take(scheme.len()).eq(scheme.chars());
    let scheme = ["https://", "http://"].into_iter().find(starts_with)?;
    let (mut length, mut depth) = (0, 0_usize);
    for (index, c) in characters().enumerate() {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' if depth == 0 => break,
            ')' | ']' => depth -= 1,
            _ => {}
        }
        // An id in a value may well end in an underscore.
        let is_punctuation = ".,;:!?'*([".contains(c) || matches!(tokens[index], Token::Authored('_' | '~'));
        if !is_punctuation {
            length = index + 1;
        }
    }
    (length > scheme.len()).then_some(length)
}
