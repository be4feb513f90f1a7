//! Writes Telegram's `Markdown` and `HTML`.

use super::mentions::disarm;
use super::split::split;
use super::{Style, Token, escape, plain, read};
use crate::model::workflow::model::Markup;
use crate::model::workflow::template::Piece;

const ZERO_WIDTH_SPACE: char = '\u{200b}';
const FENCE: &str = "```";

pub struct Part {
    pub marked: String,
    /// The same words, for when Telegram refuses the markup.
    pub plain: String,
}

/// At most `most` parts, none blank, that each show at most `units` UTF-16 units.
pub fn parts(pieces: &[Piece], markup: Markup, units: usize, most: usize) -> Vec<Part> {
    let write = match markup {
        Markup::Plain => plain,
        Markup::Markdown => markdown,
        Markup::Html => html,
    };
    let parts = split(&read(pieces, markup), units, most, |token| width(token, markup));
    // Mentions come last, since a cut can make one of an e-mail address, and the loss of its style one of code.
    let part = |tokens: &Vec<Token>| Part { marked: write(&disarm(tokens)), plain: plain(&disarm(&unstyled(tokens))) };
    parts.iter().map(part).collect()
}

fn unstyled(tokens: &[Token]) -> Vec<Token> {
    let mut out = Vec::new();
    for token in tokens {
        match token {
            Token::Open(_) | Token::Close(_) => {}
            Token::Link { label, url } => {
                out.extend(unstyled(label));
                out.extend([
                    Token::Literal(' '),
                    Token::Literal('('),
                    Token::Address(url.clone()),
                    Token::Literal(')'),
                ]);
            }
            _ => out.push(token.clone()),
        }
    }
    out
}

/// At least what a token shows, with markup or without.
fn width(token: &Token, markup: Markup) -> usize {
    let character = |c: char| match c {
        // These may get a character without width after them.
        '@' => 2,
        '`' | '\\' if markup == Markup::Markdown => 2,
        _ => c.len_utf16(),
    };
    match token {
        Token::Authored(c) | Token::Literal(c) => character(*c),
        Token::Open(_) | Token::Close(_) => 1,
        Token::Address(_) | Token::Link { .. } => plain(std::slice::from_ref(token)).chars().map(character).sum(),
    }
}

fn html(tokens: &[Token]) -> String {
    let quote = |text: &str| escape(text).replace('"', "&quot;");
    let written = tokens.iter().map(|token| match token {
        Token::Authored(c) | Token::Literal(c) => quote(&c.to_string()),
        Token::Open(style) => style.start.clone(),
        Token::Close(style) => style.end.clone(),
        Token::Address(url) => quote(url),
        Token::Link { label, url } => format!("<a href=\"{}\">{}</a>", quote(url), html(label)),
    });
    written.collect()
}

fn markdown(tokens: &[Token]) -> String {
    let (mut writer, mut style) = (MarkdownWriter::default(), None);
    for token in tokens {
        match token {
            Token::Authored(c) | Token::Literal(c) => writer.character(*c, style),
            Token::Open(opened) => style = Some(opened),
            Token::Close(_) => style = None,
            Token::Address(url) => url.chars().for_each(|c| writer.character(c, style)),
            Token::Link { label, url } => {
                writer.enter(None);
                writer.mark(&format!("[{}]({})", plain(label).replace(']', "］"), url.replace(')', "%29")));
            }
        }
    }
    writer.enter(None);
    writer.out
}

/// Entities don't nest and a backslash escapes only outside them, so an entity is closed around a link or its own mark.
#[derive(Default)]
struct MarkdownWriter<'a> {
    out: String,
    entity: Option<&'a Style>,
}

impl<'a> MarkdownWriter<'a> {
    fn character(&mut self, c: char, style: Option<&'a Style>) {
        self.enter(style.filter(|style| !style.end.chars().eq([c])));
        match (self.entity, c) {
            (None, '_' | '*' | '`' | '[') => self.out.push('\\'),
            (Some(style), '`') if style.end == FENCE => self.keep_apart_from('`'),
            _ => {}
        }
        self.out.push(c);
    }

    fn enter(&mut self, style: Option<&'a Style>) {
        if self.entity == style {
            return;
        }
        if let Some(old) = self.entity {
            if old.end == FENCE {
                self.keep_apart_from('`');
            }
            self.out.push_str(&old.end);
        }
        if let Some(new) = style {
            // Telegram takes a word that touches the fence for the name of a language, and hides it.
            self.mark(if new.start == FENCE { "```\n" } else { &new.start });
        }
        self.entity = style;
    }

    /// Starts an entity, whose mark a backslash just before it would escape.
    fn mark(&mut self, mark: &str) {
        self.keep_apart_from('\\');
        self.out.push_str(mark);
    }

    fn keep_apart_from(&mut self, last: char) {
        if self.out.ends_with(last) {
            self.out.push(ZERO_WIDTH_SPACE);
        }
    }
}
