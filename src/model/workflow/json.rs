//! JSON text to values, and places back to byte ranges.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::Value;

use super::fault::{Fault, Flaw, Place};
use super::value::Object;
use crate::model::limits;

const STRICT: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The syntax tree of strict JSON, with a byte range on every key and value.
pub fn tree(text: &str) -> Result<ast::Value<'_>, Fault> {
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &STRICT).map_err(syntax_fault)?;
    parsed.value.ok_or_else(|| Fault::new(Flaw::Syntax, Place::Bytes(0..0), "the file is empty", "write a JSON object"))
}

/// The value of the text, if it has one. A duplicate key is a fault that still leaves a value.
pub fn parse(text: &str, faults: &mut Vec<Fault>) -> Option<Value> {
    let parsed = tree(text).and_then(|tree| convert(tree, 1, faults)).and_then(|value| strictly(text).map(|()| value));
    parsed.map_err(|fault| faults.push(fault)).ok()
}

pub fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// The tree's parser lets control characters in strings, and blanks such as U+00A0, pass. Other readers of the file won't.
fn strictly(text: &str) -> Result<(), Fault> {
    serde_json::from_str::<serde::de::IgnoredAny>(text).map(drop).map_err(|error| {
        let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let near = text.floor_char_boundary((line_start + error.column()).saturating_sub(1));
        let hint = "in a string, write a line break as `\\n` and a tab as `\\t`; outside one, use plain spaces";
        let message = "JSON allows no raw control character or special blank here";
        Fault::new(Flaw::Syntax, Place::Bytes(near..near), message, hint)
    })
}

fn syntax_fault(error: ParseError) -> Fault {
    let place = Place::Bytes(error.range().start..error.range().end);
    let (message, hint) = match error.kind() {
        ParseErrorKind::NestingDepthExceeded => return too_deep(place),
        ParseErrorKind::CommentsNotAllowed => {
            ("JSON has no comments".to_owned(), "remove the comment, or keep its text under a `metadata` key")
        }
        ParseErrorKind::TrailingCommasNotAllowed => ("JSON allows no trailing comma".to_owned(), "remove this comma"),
        ParseErrorKind::SingleQuotedStringsNotAllowed => {
            ("JSON has no single-quoted strings".to_owned(), "use double quotes")
        }
        ParseErrorKind::ExpectedComma => ("a comma is missing".to_owned(), "put a comma between the two values"),
        other => (
            format!("invalid JSON: {}", other.to_string().to_lowercase()),
            "look for a missing quote, comma or bracket, or a merge conflict marker, at or before this place",
        ),
    };
    Fault::new(Flaw::Syntax, place, message, hint)
}

pub(super) fn duplicate_key(key: &str, place: Place) -> Fault {
    let message = format!("the key `{key}` appears twice in this object");
    Fault::new(Flaw::DuplicateKey, place, message, "keep one of the two")
}

pub(super) fn too_deep(place: Place) -> Fault {
    let message = format!("values are nested deeper than the limit of {}", limits::NESTING);
    Fault::new(Flaw::Limit, place, message, "flatten the structure")
}

pub(super) fn too_heavy() -> Fault {
    let message = format!("the file weighs more than the limit of {}", limits::number(limits::FILE_WEIGHT));
    let hint =
        "it has too many values, tags or large patterns; split it into subgraphs, playbooks or several scenarios";
    Fault::new(Flaw::Limit, Place::Bytes(0..0), message, hint)
}

fn convert(node: ast::Value<'_>, depth: usize, faults: &mut Vec<Fault>) -> Result<Value, Fault> {
    let range = span(&node);
    Ok(match node {
        ast::Value::NullKeyword(_) => Value::Null,
        ast::Value::BooleanLit(flag) => Value::Bool(flag.value),
        ast::Value::StringLit(string) => Value::String(string.value.into_owned()),
        ast::Value::NumberLit(number) => Value::Number(number.value.parse().map_err(|error| {
            Fault::new(Flaw::Syntax, Place::Bytes(range), format!("invalid JSON: {error}"), "write a plain number")
        })?),
        _ if depth > limits::NESTING => return Err(too_deep(Place::Bytes(range.start..range.start + 1))),
        ast::Value::Array(array) => {
            array.elements.into_iter().map(|item| convert(item, depth + 1, faults)).collect::<Result<_, _>>()?
        }
        ast::Value::Object(object) => {
            let mut fields = Object::with_capacity(object.properties.len());
            for property in object.properties {
                let place = Place::Bytes(span(&property.name));
                let key = property.name.into_string();
                if fields.contains_key(&key) {
                    faults.push(duplicate_key(&key, place));
                }
                fields.insert(key, convert(property.value, depth + 1, faults)?);
            }
            Value::Object(fields)
        }
    })
}

/// The bytes that a place stands for. A pointer to something absent gives the start of what should hold it.
pub fn locate(text: &str, tree: Option<&ast::Value<'_>>, place: &Place) -> Range<usize> {
    let (mut node, pointer) = match (place, tree, place.pointer()) {
        (Place::Bytes(range), ..) => return range.clone(),
        (_, Some(tree), Some(pointer)) => (tree, pointer),
        _ => return 0..0,
    };
    let mut key = None;
    for segment in pointer.segments() {
        let child = match node {
            ast::Value::Object(object) => {
                let property = object.properties.iter().rfind(|property| property.name.as_str() == segment);
                property.map(|property| (Some(span(&property.name)), &property.value))
            }
            ast::Value::Array(array) => {
                segment.parse().ok().and_then(|index: usize| array.elements.get(index)).map(|item| (None, item))
            }
            _ => None,
        };
        match child {
            Some(child) => (key, node) = child,
            None => return key.unwrap_or(node.start()..node.start() + 1),
        }
    }
    match (place, node) {
        (Place::Within(_, inner), ast::Value::StringLit(_)) => {
            let start = node.start() + 1;
            let raw = &text[start..node.end() - 1];
            start + raw_offset(raw, inner.start)..start + raw_offset(raw, inner.end)
        }
        (Place::Key(_), _) | (_, ast::Value::Object(_) | ast::Value::Array(_)) => {
            key.unwrap_or(node.start()..node.start() + 1)
        }
        _ => span(node),
    }
}

/// Where byte `decoded` of a string's text stands in its escaped source.
fn raw_offset(raw: &str, decoded: usize) -> usize {
    let mut at = 0;
    let mut seen = 0;
    while seen < decoded && at < raw.len() {
        let unit = || raw.get(at + 2..at + 6).and_then(|digits| u32::from_str_radix(digits, 16).ok());
        let (source, text) = match &raw.as_bytes()[at..] {
            // A surrogate pair decodes to four bytes, so each of its two escapes counts as two.
            [b'\\', b'u', ..] => (6, unit().and_then(char::from_u32).map_or(2, char::len_utf8)),
            [b'\\', ..] => (2, 1),
            _ => (1, 1),
        };
        at += source;
        seen += text;
    }
    raw.floor_char_boundary(at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_other_readers_refuse_is_refused() {
        for text in ["{\"k\u{12}ey\": 1}", "{\"key\": \"a\nb\"}", "{\"key\":\u{a0}1}", "[1,\u{c}2]"] {
            let mut faults = Vec::new();
            assert!(parse(text, &mut faults).is_none(), "{text:?}");
            assert!(faults[0].flaw == Flaw::Syntax, "{text:?}");
        }
    }
}
