//! The template parser: tags and text to nested blocks.

use std::ops::Range;

use super::token::{Token, token};
use super::{BrokenBlock, Part, Tag, TagKind, Template};
use crate::model::limits;
use crate::model::workflow::fault::SyntaxError;
use crate::model::workflow::path::Path;

const ESCAPE_HINT: &str = "write `\\{{` where the braces are meant as text";

struct OpenBlock {
    name: &'static str,
    /// The opening tag.
    span: Range<usize>,
    /// None if that tag is malformed.
    tag: Option<usize>,
    /// The parts before the block.
    outer: Vec<Part>,
    /// The parts before `{{else}}`, and that tag, once it has been seen.
    body: Option<(Vec<Part>, Range<usize>)>,
}

#[derive(Default)]
struct TemplateBuilder {
    /// A playbook may hold another tool's blocks, which must neither be lost nor disturb the blocks around them.
    is_playbook: bool,
    parts: Vec<Part>,
    tags: Vec<Tag>,
    open: Vec<OpenBlock>,
    broken: Vec<BrokenBlock>,
}

pub fn parse(source: &str, prefix: &str, playbook: Option<&str>) -> (Template, Vec<BrokenBlock>) {
    let mut builder = TemplateBuilder { is_playbook: playbook.is_some(), ..TemplateBuilder::default() };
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
            Some((mut token, rest)) => {
                token.qualify(prefix);
                builder.text(text_start..start);
                at = source.len() - rest.len();
                text_start = at;
                builder.token(token, start..at);
            }
            None => at = start + 1,
        }
    }
    builder.text(text_start..source.len());
    builder.abandon_from(0);
    (Template::new(source, playbook, builder.parts, builder.tags), builder.broken)
}

impl TemplateBuilder {
    fn text(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.parts.push(Part::Text(range));
        }
    }

    fn report(&mut self, path: Option<Path>, span: Range<usize>, message: impl Into<String>, hint: impl Into<String>) {
        self.broken.push(BrokenBlock { error: SyntaxError::new(span, message, hint), path });
    }

    fn fail(&mut self, path: Option<Path>, span: Range<usize>, message: impl Into<String>, hint: &str) {
        self.report(path, span.clone(), message, hint);
        self.text(span);
    }

    fn innermost_path(&self) -> Option<Path> {
        self.tags[self.open.last()?.tag?].kind.path().cloned()
    }

    fn add(&mut self, kind: TagKind, span: Range<usize>) -> usize {
        self.tags.push(Tag { kind, end: span.end, span });
        self.tags.len() - 1
    }

    fn begin(&mut self, name: &'static str, tag: Option<usize>, span: Range<usize>) {
        self.open.push(OpenBlock { name, span, tag, outer: std::mem::take(&mut self.parts), body: None });
    }

    fn token(&mut self, token: Token, span: Range<usize>) {
        let has_room = self.open.len() < limits::NESTING;
        match token {
            Token::Print(kind) => {
                let tag = self.add(kind, span);
                self.parts.push(Part::Print(tag));
            }
            Token::Open(name, kind) if has_room => {
                let tag = self.add(kind, span.clone());
                self.begin(name, Some(tag), span);
            }
            Token::Open(_, kind) => {
                let message = format!("blocks are nested deeper than the limit of {}", limits::NESTING);
                self.fail(kind.path().cloned(), span, message, "flatten them");
            }
            Token::Else => match self.open.last_mut() {
                Some(block) if block.body.is_none() => block.body = Some((std::mem::take(&mut self.parts), span)),
                Some(_) => {
                    let message = "this block already has an `{{else}}`";
                    self.fail(self.innermost_path(), span, message, "nest another block");
                }
                None => self.fail(None, span, "`{{else}}` stands outside a block", ESCAPE_HINT),
            },
            Token::Close(name) => self.close(name, span),
            Token::Malformed(name, path) => {
                let argument = if matches!(name, "eq" | "neq") { " 'text'" } else { "" };
                let hint = format!("write `{{{{#{name} path{argument}}}}}`");
                self.report(path, span.clone(), format!("this `#{name}` is not written correctly"), hint);
                if self.is_playbook && has_room { self.begin(name, None, span) } else { self.text(span) }
            }
        }
    }

    fn close(&mut self, name: &str, span: Range<usize>) {
        let position = self.open.iter().rposition(|block| block.name == name || !self.is_playbook);
        let Some(position) = position else {
            return self.fail(None, span, format!("`{{{{/{name}}}}}` closes no block"), ESCAPE_HINT);
        };
        self.abandon_from(position + 1);
        let open = self.open[position].name;
        if open != name {
            let message = format!("`{{{{/{name}}}}}` closes a `#{open}` block");
            self.report(self.innermost_path(), span.clone(), message, format!("write `{{{{/{open}}}}}`"));
        }
        self.end_innermost(Some(span));
    }

    /// Ends the open blocks from this position on, which nothing closes.
    fn abandon_from(&mut self, position: usize) {
        while let Some(OpenBlock { name, span, .. }) = self.open[position..].last() {
            let message = format!("this `#{name}` block is never closed");
            let hint = format!("end it with `{{{{/{name}}}}}`");
            self.report(self.innermost_path(), span.clone(), message, hint);
            self.end_innermost(None);
        }
    }

    fn end_innermost(&mut self, closing: Option<Range<usize>>) {
        let Some(OpenBlock { span, tag, outer, body, .. }) = self.open.pop() else { return };
        let last = std::mem::replace(&mut self.parts, outer);
        let (body, divider, otherwise) = match body {
            Some((body, divider)) => (body, divider, last),
            None => (last, 0..0, Vec::new()),
        };
        match tag {
            Some(tag) if closing.is_some() || !self.is_playbook => {
                self.tags[tag].end = closing.unwrap_or(span).end;
                self.parts.push(Part::Block { tag, body, otherwise });
            }
            _ => {
                self.text(span);
                self.parts.extend(body);
                self.text(divider);
                self.parts.extend(otherwise);
                self.text(closing.unwrap_or_default());
            }
        }
    }
}
