//! YAML 1.2 text to values, and places back to byte ranges.

pub mod cuts;
pub mod foreign;
mod locate;
#[cfg(test)]
mod tests;
pub mod traps;
pub mod tree;
mod values;

use std::ops::Range;

use serde_json::Value;

pub use self::locate::{characters, locate};
pub use self::tree::{Node, tree};
pub use self::values::{plain_value, value};
use super::fault::Fault;

/// The value of the text, if it has one. A duplicate key is a fault that still leaves a value.
pub fn parse(text: &str, faults: &mut Vec<Fault>) -> Option<Value> {
    tree(text).and_then(|tree| value(text, &tree, faults)).map_err(|fault| faults.push(fault)).ok()
}

/// The comments of a text, each from its `#` to the end of its line, as far as the text is YAML.
pub fn comments(text: &str) -> Vec<Range<usize>> {
    let options = granit_parser::options! { max_buffered_comment_events: usize::MAX };
    let events = granit_parser::Parser::new_from_str_with_options(text, options).map_while(Result::ok);
    let comments = events.filter(|(event, _)| matches!(event, granit_parser::Event::Comment { .. }));
    comments.filter_map(|(_, span)| span.byte_range()).collect()
}

/// YAML's own blanks. Others, such as U+00A0, are characters like any letter.
pub fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n')
}

pub fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind(['\r', '\n']).map_or(0, |end| end + 1)
}

/// The end of the line that holds this byte, before its line break.
pub fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\r', '\n']).map_or(text.len(), |length| at + length)
}

/// The start of the line after the one that holds this byte.
pub fn next_line(text: &str, at: usize) -> usize {
    let end = line_end(text, at);
    text.len().min(end + if text[end..].starts_with("\r\n") { 2 } else { 1 })
}
