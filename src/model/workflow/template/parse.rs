//! The template parser. Braces that are no tag stay text, so Go and GitHub Actions syntax passes through.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Parsed, Part, Tag, TagKind, Template};
use crate::model::limits;
use crate::model::workflow::fault::SyntaxError;
use crate::model::workflow::path::{Hyphen, Path, name_length};

const BLOCKS: [&str; 5] = ["if", "unless", "eq", "neq", "each"];
const ESCAPE_HINT: &str = "write `\\{{` where the braces are meant as text";

enum Token {
    Print(TagKind),
    Open(&'static str, TagKind),
    Else,
    Close(&'static str),
    Malformed(&'static str),
}

struct OpenBlock {
    name: &'static str,
    tag: usize,
    /// The parts before the block.
    outer: Vec<Part>,
    /// The parts before `{{else}}`, once that has been seen.
    body: Option<Vec<Part>>,
}

#[derive(Default)]
struct TemplateBuilder {
    parts: Vec<Part>,
    tags: Vec<Tag>,
    open: Vec<OpenBlock>,
    errors: Vec<SyntaxError>,
}

pub fn parse(source: &str) -> (Template, Vec<SyntaxError>) {
    let mut builder = TemplateBuilder::default();
    let mut text_start = 0;
    let mut at = 0;
    while let Some(found) = source[at..].find("{{") {
        let start = at + found;
        if source[text_start..start].ends_with('\\') {
            builder.text(text_start..start - 1);
            text_start = start;
            at = start + 2;
            continue;
        }
        let in_each = builder.open.iter().any(|block| block.name == "each");
        match token(&source[start + 2..], in_each) {
            Some((token, rest)) => {
                builder.text(text_start..start);
                at = source.len() - rest.len();
                text_start = at;
                builder.token(token, start..at);
            }
            None => at = start + 1,
        }
    }
    builder.text(text_start..source.len());
    while let Some(OpenBlock { name, tag, .. }) = builder.open.last() {
        let message = format!("this `#{name}` block is never closed");
        let hint = format!("end it with `{{{{/{name}}}}}`");
        builder.errors.push(SyntaxError::new(builder.tags[*tag].span.clone(), message, hint));
        builder.close();
    }
    let TemplateBuilder { parts, tags, errors, .. } = builder;
    (Template(Arc::new(Parsed { source: source.to_owned(), parts, tags, program: OnceLock::new() })), errors)
}

impl TemplateBuilder {
    fn text(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.parts.push(Part::Text(range));
        }
    }

    fn fail(&mut self, span: Range<usize>, message: String, hint: &str) {
        self.errors.push(SyntaxError::new(span.clone(), message, hint));
        self.text(span);
    }

    fn token(&mut self, token: Token, span: Range<usize>) {
        let tag = self.tags.len();
        match token {
            Token::Print(kind) => {
                self.tags.push(Tag { kind, span });
                self.parts.push(Part::Print(tag));
            }
            Token::Open(..) if self.open.len() >= limits::NESTING => {
                self.fail(
                    span,
                    format!("blocks are nested deeper than the limit of {}", limits::NESTING),
                    "flatten them",
                );
            }
            Token::Open(name, kind) => {
                self.tags.push(Tag { kind, span });
                self.open.push(OpenBlock { name, tag, outer: std::mem::take(&mut self.parts), body: None });
            }
            Token::Else => match self.open.last_mut() {
                Some(block) if block.body.is_none() => block.body = Some(std::mem::take(&mut self.parts)),
                Some(_) => self.fail(span, "this block already has an `{{else}}`".into(), "nest another block"),
                None => self.fail(span, "`{{else}}` stands outside a block".into(), ESCAPE_HINT),
            },
            Token::Close(name) => match self.open.last().map(|block| block.name) {
                None => self.fail(span, format!("`{{{{/{name}}}}}` closes no block"), ESCAPE_HINT),
                Some(open) => {
                    if open != name {
                        let message = format!("`{{{{/{name}}}}}` closes a `#{open}` block");
                        self.errors.push(SyntaxError::new(span, message, format!("write `{{{{/{open}}}}}`")));
                    }
                    self.close();
                }
            },
            Token::Malformed(name) => {
                let argument = if matches!(name, "eq" | "neq") { " 'text'" } else { "" };
                let hint = format!("write `{{{{#{name} path{argument}}}}}`");
                self.fail(span, format!("this `#{name}` is not written correctly"), &hint);
            }
        }
    }

    fn close(&mut self) {
        let Some(OpenBlock { tag, outer, body, .. }) = self.open.pop() else { return };
        let last = std::mem::replace(&mut self.parts, outer);
        let (body, otherwise) = match body {
            Some(body) => (body, last),
            None => (last, Vec::new()),
        };
        self.parts.push(Part::Block { tag, body, otherwise });
    }
}

/// The tag at the start of `text`, which follows `{{`, and what comes after the tag.
fn token(text: &str, in_each: bool) -> Option<(Token, &str)> {
    let block = |sigil: char| {
        let text = text.strip_prefix(sigil)?;
        let (word, rest) = text.split_at(name_length(text, Hyphen::InName));
        Some((BLOCKS.into_iter().find(|name| *name == word)?, rest))
    };
    if let Some((name, rest)) = block('#') {
        // `{{#if}}` without a path stays text: the author is writing about templates.
        return rest
            .starts_with(char::is_whitespace)
            .then(|| opening(name, rest).unwrap_or((Token::Malformed(name), rest)));
    }
    let (token, rest) = if let Some((name, rest)) = block('/') {
        (Token::Close(name), rest)
    } else if let Some(rest) = text.strip_prefix("else").filter(|rest| rest.starts_with("}}")) {
        (Token::Else, rest)
    } else if in_each && let Some(rest) = text.strip_prefix("@index") {
        (Token::Print(TagKind::Index), rest)
    } else if let Some(text) = text.strip_prefix("note:") {
        let (key, rest) = note_key(text)?;
        (Token::Print(TagKind::Note(parse(key).0)), rest)
    } else if let Some(text) = text.strip_prefix("playbook:") {
        let (name, rest) = text.split_at(text.find(|c: char| c.is_whitespace() || "{}<>".contains(c))?);
        (Token::Print(TagKind::Playbook(Some(name).filter(|name| !name.is_empty())?.to_owned())), rest)
    } else {
        let (path, rest) = Path::prefix(text, Hyphen::InName)?;
        (Token::Print(TagKind::Value(path)), rest)
    };
    Some((token, rest.strip_prefix("}}")?))
}

fn opening<'a>(name: &'static str, text: &'a str) -> Option<(Token, &'a str)> {
    let (path, rest) = Path::prefix(text.trim_start(), Hyphen::InName)?;
    let rest = rest.trim_start();
    let (kind, rest) = match name {
        "if" => (TagKind::If(path), rest),
        "unless" => (TagKind::Unless(path), rest),
        "each" => (TagKind::Each(path), rest),
        _ => {
            let quote = rest.chars().next().filter(|c| matches!(c, '\'' | '"'))?;
            let (literal, rest) = rest[1..].split_once(quote)?;
            let kind = if name == "eq" { TagKind::Eq } else { TagKind::Neq };
            (kind(path, literal.to_owned()), rest.trim_start())
        }
    };
    Some((Token::Open(name, kind), rest.strip_prefix("}}")?))
}

/// A note's key, which is name characters and references, and what follows it.
fn note_key(text: &str) -> Option<(&str, &str)> {
    let mut rest = text;
    loop {
        rest = &rest[name_length(rest, Hyphen::InName)..];
        match rest.strip_prefix("{{") {
            Some(inner) => rest = Path::prefix(inner, Hyphen::InName)?.1.strip_prefix("}}")?,
            None => return (rest.len() < text.len()).then(|| text.split_at(text.len() - rest.len())),
        }
    }
}
