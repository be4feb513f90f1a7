//! The ways in which YAML surprises people, each with a message that names the cause.

use std::ops::Range;
use std::sync::LazyLock;

use granit_parser::{ErrorKind, ScanError};
use regex::Regex;

use super::locate::descend;
use super::tree::Node;
use super::{is_blank, line_end, line_start, next_line, plain_value};
use crate::model::workflow::fault::{Fault, Flaw, Place};
use crate::model::workflow::{json, value};

const QUOTE: &str = "put the whole text in quotes, or write `>-` and start the text on the next line";
const COLON: &str = "a colon in plain text starts a new key in YAML";
const BRACES: &str = "a value that starts with `{{` is an object in YAML, not a text with a tag";

fn fault(at: Range<usize>, message: impl Into<String>, hint: &str) -> Fault {
    Fault::new(Flaw::Yaml, Place::Bytes(at), message, hint)
}

/// The parser says where it gave up. The cause is mostly on that line.
pub(super) fn syntax_fault(text: &str, error: &ScanError) -> Fault {
    let at = text.floor_char_boundary(error.marker().byte_offset().unwrap_or(0));
    // For a tab on the line after a plain text, the parser names the text.
    let is_tab_ahead = matches!(error.kind(), ErrorKind::TabInPlainScalar);
    let at = text[at..].find('\t').filter(|_| is_tab_ahead).map_or(at, |offset| at + offset);
    let here = at..text.ceil_char_boundary(at + 1).min(line_end(text, at));
    let start = line_start(text, at);
    let line = &text[start..line_end(text, at)];
    let value_at = start + value_start(line);
    let value = &text[value_at..start + line.len()];
    if let Some(marker) = text.find("\n<<<<<<< ").map(|at| at + 1).or(text.starts_with("<<<<<<< ").then_some(0)) {
        let hint = "keep one side of the conflict, and remove the three marker lines";
        return fault(marker..marker + 7, "the file has a merge conflict marker", hint);
    }
    // A tab may start a line of a block, so only the other blanks count on the line before.
    let before = previous_line(text, start);
    let in_line_before =
        odd_indentation(text, before).filter(|_| !text[before..].trim_start_matches(' ').starts_with('\t'));
    if let Some(fault) = odd_indentation(text, start).or(in_line_before) {
        return fault;
    }
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => json::too_deep(Place::Bytes(here)),
        ErrorKind::UnexpectedCharacter { character, .. } if !character.is_ascii_graphic() => {
            let code = u32::from(*character);
            let at = text[start..].find(*character).map_or(at, |offset| start + offset);
            let hint = format!("remove it, or write `\\u{code:04x}` in a text with double quotes");
            fault(at..at, format!("YAML allows no raw control character, such as this U+{code:04X}"), &hint)
        }
        _ if value.starts_with("{{") => fault(value_at..value_at + 2, BRACES, QUOTE),
        ErrorKind::UnknownAnchor => {
            let hint = format!("define the anchor further up with `&`, or {QUOTE}");
            fault(here, "a value that starts with `*` is an alias in YAML, and no anchor has this name", &hint)
        }
        ErrorKind::UnknownQuotedScalarEscape | ErrorKind::InvalidQuotedScalarHexEscape => {
            fault(here, "a backslash starts an escape in double quotes", "double the backslash, or use single quotes")
        }
        ErrorKind::InvalidTrailingSingleQuotedScalar | ErrorKind::InvalidTrailingDoubleQuotedScalar => {
            let hint = "write `>-` and start the text on the next line, where quotes mean nothing";
            fault(here, "the text goes on after the quote that closes it", hint)
        }
        ErrorKind::InvalidBlockScalarHeader => {
            let hint = "start the text on the next line, or put a text that starts with `>` or `|` in quotes";
            fault(here, "`>` and `|` start a block in YAML, and no text may follow on their line", hint)
        }
        ErrorKind::InvalidBlockScalarIndent => {
            let hint = "indent the block evenly, and remove the blanks from the empty lines at its start";
            fault(here, "this line is indented less than the start of its block", hint)
        }
        ErrorKind::MappingValueNotAllowed | ErrorKind::SimpleKeyExpected
            if let Some(colon) = colon_without_space(text, start) =>
        {
            let hint = "put a plain space after it; one that was pasted may be a no-break space";
            fault(colon..colon + 1, "a colon ends a key only where a space follows it", hint)
        }
        _ if line.starts_with("```") => {
            fault(start..start + 3, "the file has a fence of Markdown", "remove the lines that start with backticks")
        }
        ErrorKind::MappingValueNotAllowed if value_at > at => {
            let hint = format!("if this is a key, line it up with the keys beside it; if not, {QUOTE}");
            fault(here, format!("this line continues the text above it, and {COLON}"), &hint)
        }
        ErrorKind::MappingValueNotAllowed => fault(here, COLON, QUOTE),
        _ if let Some(sign) = leading_sign(value) => {
            fault(value_at..value_at + 1, format!("plain text can't start with {sign} in YAML"), QUOTE)
        }
        _ => {
            let hint = "look for uneven indentation, or a missing colon, quote or bracket, at or before this place";
            fault(here, format!("invalid YAML: {}", error.info()), hint)
        }
    }
}

/// The start of the last line before this one that isn't empty.
fn previous_line(text: &str, start: usize) -> usize {
    line_start(text, text[..start].trim_end_matches(is_blank).len())
}

/// A blank other than a space, among those that start here. Text that is copied from a web page often has them.
pub(super) fn odd_indentation(text: &str, start: usize) -> Option<Fault> {
    let (offset, blank) = text[start..line_end(text, start)].char_indices().find(|(_, c)| *c != ' ')?;
    let name = if blank == '\t' { "a tab".to_owned() } else { format!("U+{:04X}", u32::from(blank)) };
    let place = start + offset..start + offset + blank.len_utf8();
    let message = format!("this line is indented with {name}, which YAML forbids");
    blank.is_whitespace().then(|| fault(place, message, "indent with spaces"))
}

/// Where a line's value starts, after its dashes and its key.
fn value_start(line: &str) -> usize {
    static HEAD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\s*(- +)*(([\w$./-]+|"[^"]*"|'[^']*') *:(\s+|$))?"#).expect("a valid pattern"));
    HEAD.find(line).map_or(0, |head| head.end())
}

/// The colon of something like `key:value`, on the line that starts here or on the one before it.
fn colon_without_space(text: &str, start: usize) -> Option<usize> {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^ *(- +)*[A-Za-z$][\w-]*(:)[^ \t\r\n/]").expect("a valid pattern"));
    let from = previous_line(text, start);
    Some(from + KEY.captures(&text[from..line_end(text, start)])?.get(2)?.start())
}

/// The character that keeps a value from being plain text.
fn leading_sign(value: &str) -> Option<String> {
    let first = value.chars().next()?;
    let is_followed = |close| value.rsplit_once(close).is_some_and(|(_, rest)| rest.contains(char::is_alphanumeric));
    let is_sign = "`@%,!&".contains(first) || value.starts_with("- ") || first == '[' && is_followed(']');
    is_sign.then(|| if first == '`' { "a backtick".to_owned() } else { format!("`{first}`") })
}

/// `{{name}}` is valid YAML: an object whose one key is an object.
pub(super) fn key_is_no_text(text: &str, mapping: &Node, key: &Node) -> Fault {
    let start = mapping.span.start;
    if text[start..].starts_with('{') && text[key.span.start..].starts_with('{') {
        return fault(start..key.span.start + 1, BRACES, QUOTE);
    }
    fault(key.span.clone(), "a key must be a text, and YAML reads this one as a list or an object", QUOTE)
}

/// Where the format wanted a string, says why YAML gave something else.
pub fn explain(text: &str, root: &Node, fault: &mut Fault) {
    let Place::Value(pointer) = &fault.place else { return };
    if fault.flaw != Flaw::Shape || fault.hint != "write a string" {
        return;
    }
    let (Some(entry), true) = descend(root, pointer) else { return };
    let node = entry.value.resolved();
    let written = &text[node.span.clone()];
    let cause = match (node.scalar(), node.collection()) {
        (Some(scalar), _) if let Some(value) = plain_value(&scalar.text).filter(|_| !written.is_empty()) => {
            let is_version = entry.name() == Some("version");
            fault.hint = if is_version { "write three numbers, such as `1.0.0`" } else { "put it in quotes" }.into();
            format!("YAML reads `{written}` as {}", value::kind(&value))
        }
        (_, Some(collection)) if collection.is_mapping || collection.is_flow => {
            fault.hint = QUOTE.into();
            match written.chars().next() {
                Some(bracket @ ('[' | '{')) => format!("plain text can't start with `{bracket}` in YAML"),
                _ => COLON.to_owned(),
            }
        }
        _ => return,
    };
    fault.message = format!("{}: {cause}", fault.message);
}

/// The blocks whose text is most likely not what its author sees.
pub fn altered_texts(text: &str, root: &Node) -> Vec<Fault> {
    let blocks = root.descendants().into_iter().filter(|node| node.scalar().is_some_and(|it| it.style.is_block()));
    blocks.filter_map(|node| trailing_blanks(text, node)).collect()
}

fn trailing_blanks(text: &str, node: &Node) -> Option<Fault> {
    let mut lines = std::iter::successors(Some(node.span.start), |at| Some(next_line(text, *at)))
        .skip(1)
        .take_while(|start| *start < node.span.end)
        .map(|start| (start, &text[start..line_end(text, start)]));
    let indent = lines.clone().find_map(|(_, line)| line.find(|c| c != ' ')).unwrap_or(usize::MAX);
    let (start, line) = lines.find(|(_, line)| line.len() > indent && line.ends_with(is_blank))?;
    let place = Place::Bytes(start + line.trim_end_matches(is_blank).len()..start + line.len());
    let message = "blanks at the end of a line are part of the text in a YAML block";
    let hint = "remove them throughout the block, or put the text in double quotes if they are meant";
    Some(Fault::new(Flaw::AlteredText, place, message, hint))
}
