//! The syntax tree of a YAML text, with a byte range on every key and value.
//!
//! The parser's events say nothing of dashes, colons, anchors and block headers, so a cursor follows them in the text.

use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;

use granit_parser::{Event, Parser, ScalarKind, Span, StrInput, StructureStyle, Tag};

use super::{is_blank, line_end, traps};
use crate::model::limits;
use crate::model::workflow::fault::{Fault, Flaw, Place};
use crate::model::workflow::json::{too_deep, too_heavy};

pub struct Node {
    /// Without the anchor and the tag. A block of text runs from its header to the end of its last line.
    pub span: Range<usize>,
    pub anchor: Option<String>,
    /// As written, but `!!name` for each tag of the core schema.
    pub tag: Option<String>,
    pub form: Form,
    /// How many collections deep it is, through aliases too.
    height: usize,
}

pub enum Form {
    Scalar(Scalar),
    Alias(Rc<Node>),
    Collection(Collection),
}

pub struct Scalar {
    pub text: String,
    pub style: Style,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Single,
    Double,
    Literal,
    Folded,
}

pub struct Collection {
    pub is_mapping: bool,
    /// Written with brackets and commas, and not by indentation.
    pub is_flow: bool,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    /// The key with its colon, or the dash. Empty for an item between brackets.
    pub head: Range<usize>,
    pub key: Option<Rc<Node>>,
    pub value: Rc<Node>,
}

impl Style {
    pub fn is_block(self) -> bool {
        matches!(self, Self::Literal | Self::Folded)
    }
}

impl Node {
    /// The node itself, or the one that it is an alias of.
    pub fn resolved(&self) -> &Self {
        match &self.form {
            Form::Alias(target) => target,
            _ => self,
        }
    }

    pub fn scalar(&self) -> Option<&Scalar> {
        match &self.form {
            Form::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    pub fn collection(&self) -> Option<&Collection> {
        match &self.form {
            Form::Collection(collection) => Some(collection),
            _ => None,
        }
    }

    pub fn entries(&self) -> &[Entry] {
        self.collection().map_or(&[], |collection| &collection.entries)
    }

    /// This node and all that are written inside it, keys too, in the order of the text.
    pub fn descendants(&self) -> Vec<&Self> {
        let (mut found, mut pending) = (Vec::new(), vec![self]);
        while let Some(node) = pending.pop() {
            found.push(node);
            pending.extend(
                node.entries().iter().flat_map(|entry| entry.key.iter().chain([&entry.value])).rev().map(Rc::as_ref),
            );
        }
        found
    }
}

impl Entry {
    /// The key as it is written, so the key `true` is a name like any other.
    pub fn name(&self) -> Option<&str> {
        Some(&self.key.as_ref()?.resolved().scalar()?.text)
    }
}

/// The one document of a text. A text that has only comments gives a null.
pub fn tree(text: &str) -> Result<Rc<Node>, Fault> {
    let options = granit_parser::options! { emit_comments: false };
    let parser = Parser::new_from_str_with_options(text, options);
    let mut builder = Builder { text, parser, cursor: 0, anchors: HashMap::new(), nodes: 0 };
    let mut root = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd { .. }, _) => break,
            (Event::DocumentStart { explicit: true, .. }, span) => builder.cursor = span.end,
            (Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. }, _) => {}
            // A `---` at the very end starts a document with nothing in it.
            (Event::Scalar { style, .. }, _) if root.is_some() && style.is_omitted() => {}
            (_, span) if root.is_some() => {
                let at = builder.cursor.min(span.start);
                let hint = "keep one document in a file, and indent a `---` that is part of a text";
                let place = Place::Bytes(super::line_start(text, at)..at);
                return Err(Fault::new(Flaw::Yaml, place, "a second YAML document starts here", hint));
            }
            (event, span) => root = Some(builder.node(event, span, 1)?),
        }
    }
    let nothing = Form::Scalar(Scalar { text: String::new(), style: Style::Plain });
    Ok(root.unwrap_or_else(|| Rc::new(Node { span: 0..0, anchor: None, tag: None, form: nothing, height: 0 })))
}

struct Builder<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The end of what the tree holds so far.
    cursor: usize,
    anchors: HashMap<usize, Rc<Node>>,
    /// Each weighs one unit at least.
    nodes: usize,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), Fault> {
        let bytes = |span: Span| span.byte_range().unwrap_or_default();
        match self.parser.next() {
            Some(Ok((event, span))) => Ok((event, bytes(span))),
            Some(Err(error)) => Err(traps::syntax_fault(self.text, &error)),
            None => Err(Fault::new(Flaw::Yaml, Place::Bytes(0..0), "the YAML ends too soon", "complete the file")),
        }
    }

    /// Where the next token starts, past blanks and comments.
    fn ahead(&self) -> usize {
        let mut rest = &self.text[self.cursor..];
        loop {
            rest = rest.trim_start_matches(|c| is_blank(c) || c == '\u{feff}');
            if !rest.starts_with('#') {
                return self.text.len() - rest.len();
            }
            rest = &rest[line_end(rest, 0)..];
        }
    }

    fn pass(&mut self, indicator: char) {
        let at = self.ahead();
        if self.text[at..].starts_with(indicator) {
            self.cursor = at + 1;
        }
    }

    /// Passes this many anchors and tags, and gives the anchor's name.
    fn properties(&mut self, count: usize) -> Option<String> {
        let mut anchor = None;
        for _ in 0..count {
            let start = self.ahead();
            let rest = &self.text[start..];
            let is_verbatim = rest.starts_with("!<");
            let length = rest.find(|c| is_blank(c) || !is_verbatim && ",[]{}".contains(c)).unwrap_or(rest.len());
            anchor = rest[..length].strip_prefix('&').map(str::to_owned).or(anchor);
            self.cursor = start + length;
        }
        anchor
    }

    fn node(&mut self, event: Event<'a>, given: Range<usize>, depth: usize) -> Result<Rc<Node>, Fault> {
        self.nodes += 1;
        if self.nodes > limits::FILE_WEIGHT {
            return Err(too_heavy());
        }
        let id = match event {
            Event::Scalar { anchor_id, .. }
            | Event::SequenceStart { anchor_id, .. }
            | Event::MappingStart { anchor_id, .. } => anchor_id,
            _ => 0,
        };
        let tag = event.tag().map(tag_name);
        let anchor = self.properties(usize::from(id != 0) + usize::from(tag.is_some()));
        let is_mapping = matches!(event, Event::MappingStart { .. });
        let (span, form) = match event {
            Event::Scalar { value, style, .. } => self.scalar(value.into_owned(), style.kind(), given),
            Event::SequenceStart { .. } | Event::MappingStart { .. } if depth > limits::NESTING => {
                return Err(too_deep(Place::Bytes(given)));
            }
            Event::SequenceStart { style, .. } | Event::MappingStart { style, .. } => {
                self.collection(is_mapping, style == StructureStyle::Flow, given, depth)?
            }
            Event::Alias { anchor_id, .. } if let Some(target) = self.anchors.get(&anchor_id) => {
                (given, Form::Alias(target.clone()))
            }
            _ => {
                let message = "this alias stands inside the value that it names, so it would never end";
                return Err(Fault::new(Flaw::Yaml, Place::Bytes(given), message, "write the value out"));
            }
        };
        let height = match &form {
            Form::Scalar(_) => 0,
            Form::Alias(target) => target.height,
            Form::Collection(collection) => {
                let children = collection.entries.iter().flat_map(|entry| entry.key.iter().chain([&entry.value]));
                1 + children.map(|child| child.height).max().unwrap_or(0)
            }
        };
        if depth + height > limits::NESTING + 1 {
            return Err(too_deep(Place::Bytes(span)));
        }
        self.cursor = span.end;
        let node = Rc::new(Node { span, anchor, tag, form, height });
        if id != 0 {
            self.anchors.insert(id, node.clone());
        }
        Ok(node)
    }

    fn scalar(&self, mut text: String, kind: ScalarKind, given: Range<usize>) -> (Range<usize>, Form) {
        let style = match kind {
            ScalarKind::SingleQuoted => Style::Single,
            ScalarKind::DoubleQuoted => Style::Double,
            ScalarKind::Literal => Style::Literal,
            ScalarKind::Folded => Style::Folded,
            _ => Style::Plain,
        };
        let span = if style.is_block() {
            self.block_span(&text, given.end)
        } else if given.is_empty() {
            text.clear();
            self.cursor..self.cursor
        } else {
            given
        };
        (span, Form::Scalar(Scalar { text, style }))
    }

    /// The parser's span takes in the empty lines after a block, and leaves out its header.
    fn block_span(&self, text: &str, given_end: usize) -> Range<usize> {
        let start = self.ahead();
        let written = self.text.get(start..given_end).unwrap_or_default().trim_end_matches(is_blank);
        let mut end = line_end(self.text, start + written.len());
        // Lines that look empty are the block's own where the text has them.
        let content = text.trim_end_matches(is_blank);
        let tail = &text[content.len()..];
        let unseen_lines = tail.strip_suffix('\n').unwrap_or(tail).matches('\n').count();
        for _ in 0..unseen_lines + usize::from(content.is_empty() && !text.is_empty()) {
            end = line_end(self.text, super::next_line(self.text, end));
        }
        start..end
    }

    fn collection(
        &mut self,
        is_mapping: bool,
        is_flow: bool,
        opening: Range<usize>,
        depth: usize,
    ) -> Result<(Range<usize>, Form), Fault> {
        let start = self.ahead();
        // A lone `key: value` in a list has no brackets of its own.
        let has_brackets = is_flow && self.text.get(opening.clone()).is_some_and(|it| it.starts_with(['[', '{']));
        if has_brackets {
            self.cursor = opening.end;
        }
        let mut entries = Vec::new();
        let end = loop {
            let (mut event, mut span) = self.next()?;
            if matches!(event, Event::SequenceEnd { .. } | Event::MappingEnd { .. }) {
                break if has_brackets { span.end } else { self.cursor };
            }
            if has_brackets {
                self.pass(',');
            }
            self.cursor = self.ahead();
            let head = self.cursor;
            let mut key = None;
            if is_mapping {
                if span.start > head || span.is_empty() {
                    self.pass('?');
                }
                key = Some(self.node(event, span, depth + 1)?);
                self.pass(':');
                (event, span) = self.next()?;
            } else if !is_flow {
                self.pass('-');
            }
            entries.push(Entry { head: head..self.cursor, key, value: self.node(event, span, depth + 1)? });
        };
        Ok((start..end.max(start), Form::Collection(Collection { is_mapping, is_flow, entries })))
    }
}

fn tag_name(tag: &Tag) -> String {
    tag.core_suffix().map_or_else(|| tag.to_string(), |name| format!("!!{name}"))
}
