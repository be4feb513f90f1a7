//! Reads Telegram's `Markdown`, whose marks Slack shares. It isn't CommonMark: `*` is bold, and styles don't nest.

use std::sync::LazyLock;

use regex::Regex;

use super::source::{Source, shifted};
use super::{Style, Token, links, pattern};

const MARKS: [&str; 4] = ["```", "`", "*", "_"];

/// `[label](url "title")`, where the label may hold pairs of brackets and the URL pairs of parentheses.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\(\s*((?:[^()\s]|\([^()\s]*\))*)(?:\s+"[^"]*")?\s*\)"#)
});
static FENCE_LINE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^```[A-Za-z0-9_+#.-]*\r?\n"));
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?i)https?://[^\s<>"`|*]*[\w/=&&[^_]]"#));

pub fn read(mut source: Source) -> Vec<Token> {
    hide_underscores_in_addresses(&mut source);
    let (mut tokens, mut at) = (Vec::new(), 0);
    let mut open: Option<(Style, usize)> = None;
    while let Some((character, length)) = source.character(at) {
        let rest = &source.mask[at..];
        let in_code = open.as_ref().is_some_and(|(style, _)| style.is_code);
        if let Some((style, _)) = open.take_if(|(style, _)| rest.starts_with(&style.end)) {
            at += style.end.len();
            tokens.push(Token::Close(style));
        } else if !in_code && let Some(escaped) = escaped(rest) {
            at += 2;
            tokens.push(Token::Literal(escaped));
        } else if !in_code && let Some((link, length)) = link(&source, at) {
            at += length;
            tokens.extend(link);
        } else if open.is_none()
            && let Some(style) = opening(rest)
        {
            at += style.start.len();
            open = Some((style.clone(), tokens.len()));
            tokens.push(Token::Open(style));
        } else {
            at += length;
            tokens.push(character);
        }
    }
    // What looked like its closing mark was escaped, or inside a link.
    if let Some((style, index)) = open {
        tokens.splice(index..=index, style.start.chars().map(Token::Authored));
    }
    tokens
}

/// Otherwise `https://example.com/a_b_c` would lose its underscores to an italic `b`.
fn hide_underscores_in_addresses(source: &mut Source) {
    for address in ADDRESS.find_iter(&source.text) {
        let mask = &source.mask[address.range()];
        let hidden = mask.split("\\_").map(|part| part.replace('_', "-")).collect::<Vec<_>>().join("\\_");
        source.mask.replace_range(address.range(), &hidden);
    }
}

fn escaped(rest: &str) -> Option<char> {
    rest.strip_prefix('\\')?.chars().next().filter(|c| ['_', '*', '`', '['].contains(c))
}

/// A mark that nothing closes is an ordinary character.
fn opening(rest: &str) -> Option<Style> {
    let mark = MARKS.into_iter().find(|mark| rest.starts_with(mark))?;
    let start = FENCE_LINE.find(rest).map_or(mark, |line| line.as_str());
    let style = Style { start: start.to_owned(), end: mark.to_owned(), is_code: mark.starts_with('`') };
    rest[start.len()..].contains(mark).then_some(style)
}

fn link(source: &Source, at: usize) -> Option<(Vec<Token>, usize)> {
    let found = LINK.captures(&source.mask[at..])?;
    let group = |index| Some(source.characters(shifted(found.get(index)?.range(), at)).collect::<Vec<_>>());
    Some((links::link(group(1)?, &group(2)?), found.get(0)?.len()))
}
