//! The habits of a JSON file, read off its text, and new values written with them.

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde_json::Value;

use crate::model::workflow::json::span;

/// A new list that would be longer than this on one line gets a line for each item.
const INLINE_BYTES: usize = 60;

/// Where a value starts: on a line with this indentation, or among others on one line.
#[derive(Clone, Copy)]
pub enum Margin<'a> {
    Indented(&'a str),
    Inline,
}

impl<'a> Margin<'a> {
    /// The margin of whatever follows this punctuation and space.
    pub fn after(gap: &'a str) -> Self {
        let Some((_, line)) = gap.rsplit_once('\n') else { return Self::Inline };
        Self::Indented(&line[..line.len() - line.trim_start_matches([' ', '\t']).len()])
    }
}

pub struct Style {
    newline: &'static str,
    /// One level of indentation. None in a file that is all on one line.
    indent: Option<String>,
    colon: String,
    /// Whether short lists of plain values stand on one line.
    inline_lists: bool,
    escapes: Escapes,
}

impl Style {
    pub fn of(text: &str, tree: &ast::Value<'_>) -> Self {
        let first = tree.as_object().and_then(|object| object.properties.first());
        let indent = match first.map(|first| Margin::after(&text[tree.start()..first.start()])) {
            Some(Margin::Indented(indent)) => Some(indent.to_owned()),
            Some(Margin::Inline) if !text[span(tree)].contains('\n') => None,
            _ => Some("  ".to_owned()),
        };
        let colon = first.map(|first| &text[first.name.end()..first.value.start()]).filter(|it| !it.contains('\n'));
        Self {
            newline: if text.contains("\r\n") { "\r\n" } else { "\n" },
            indent,
            colon: colon.unwrap_or(": ").to_owned(),
            inline_lists: inline_votes(text, tree) > 0,
            escapes: Escapes::of(text).unwrap_or_default(),
        }
    }

    pub fn outermost(&self) -> Margin<'static> {
        if self.indent.is_some() { Margin::Indented("") } else { Margin::Inline }
    }

    pub fn comma(&self) -> &'static str {
        if self.colon.ends_with(' ') { ", " } else { "," }
    }

    /// Writes a string in the place of another, whose own escapes count for more than the file's.
    pub fn replace_string(&self, out: &mut String, source: &str, text: &str) {
        Escapes::of(source).as_ref().unwrap_or(&self.escapes).write(out, text);
    }

    pub fn write_member(&self, out: &mut String, key: Option<&str>, value: &Value, margin: Margin<'_>) {
        if let Some(key) = key {
            self.escapes.write(out, key);
            out.push_str(&self.colon);
        }
        self.write(out, value, margin);
    }

    pub fn write(&self, out: &mut String, value: &Value, margin: Margin<'_>) {
        match value {
            Value::String(text) => self.escapes.write(out, text),
            Value::Array(items) if !items.is_empty() => {
                let plain = || items.iter().all(|item| !item.is_array() && !item.is_object());
                let inline = self.inline_lists && plain() && value.to_string().len() <= INLINE_BYTES;
                let margin = if inline { Margin::Inline } else { margin };
                self.write_all(out, ['[', ']'], items.iter().map(|item| (None, item)), margin);
            }
            Value::Object(fields) if !fields.is_empty() => {
                self.write_all(out, ['{', '}'], fields.iter().map(|(key, value)| (Some(key.as_str()), value)), margin);
            }
            _ => out.push_str(&value.to_string()),
        }
    }

    fn write_all<'a>(
        &self,
        out: &mut String,
        [open, close]: [char; 2],
        members: impl Iterator<Item = (Option<&'a str>, &'a Value)>,
        margin: Margin<'_>,
    ) {
        let (comma, inner, outer) = match (margin, &self.indent) {
            (Margin::Indented(own), Some(step)) => {
                (",", [self.newline, own, step].concat(), [self.newline, own].concat())
            }
            _ => (self.comma(), String::new(), String::new()),
        };
        out.push(open);
        for (index, (key, value)) in members.enumerate() {
            out.extend([if index > 0 { comma } else { "" }, &inner]);
            self.write_member(out, key, value, Margin::after(&inner));
        }
        out.push_str(&outer);
        out.push(close);
    }
}

/// How many more of the file's lists of plain values stand on one line than on several.
fn inline_votes(text: &str, tree: &ast::Value<'_>) -> isize {
    let is_plain = |item: &ast::Value<'_>| item.as_object().is_none() && item.as_array().is_none();
    match tree {
        ast::Value::Object(object) => object.properties.iter().map(|it| inline_votes(text, &it.value)).sum(),
        ast::Value::Array(array) if !array.elements.is_empty() && array.elements.iter().all(is_plain) => {
            if text[span(array)].contains('\n') { -1 } else { 1 }
        }
        ast::Value::Array(array) => array.elements.iter().map(|item| inline_votes(text, item)).sum(),
        _ => 0,
    }
}

/// The characters that a file escapes although JSON doesn't ask it to, as Python, PHP and Go each do.
#[derive(Default)]
struct Escapes {
    non_ascii: bool,
    /// One bit for each printable ASCII character that is written as `\u00XX`.
    ascii: u128,
    slash: bool,
    upper_case: bool,
}

impl Escapes {
    /// None where the text shows no habit either way.
    fn of(source: &str) -> Option<Self> {
        let mut escapes = Self::default();
        let mut raw = 0u128;
        let mut bytes = source.bytes().enumerate();
        while let Some((_, byte)) = bytes.next() {
            if byte != b'\\' {
                raw |= bit(byte.into());
                continue;
            }
            match bytes.next() {
                Some((_, b'/')) => escapes.slash = true,
                Some((at, b'u')) => {
                    let digits = source.get(at + 1..at + 5).unwrap_or_default();
                    let unit = u32::from_str_radix(digits, 16).unwrap_or(0);
                    escapes.upper_case |= digits.contains(|c: char| c.is_ascii_uppercase());
                    escapes.non_ascii |= unit > 0x7f;
                    escapes.ascii |= bit(unit);
                }
                _ => {}
            }
        }
        let shows_habit = escapes.non_ascii || escapes.slash || escapes.ascii != 0 || !source.is_ascii();
        escapes.non_ascii &= source.is_ascii();
        escapes.slash &= raw & bit('/'.into()) == 0;
        escapes.ascii &= !raw;
        shows_habit.then_some(escapes)
    }

    fn write(&self, out: &mut String, text: &str) {
        out.push('"');
        for c in text.chars() {
            let by_habit = self.ascii & bit(c.into()) != 0 || self.non_ascii && !c.is_ascii();
            match c {
                '"' | '\\' if !by_habit => out.extend(['\\', c]),
                '/' if self.slash => out.push_str("\\/"),
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                '\u{8}' => out.push_str("\\b"),
                '\u{c}' => out.push_str("\\f"),
                _ if by_habit || c < ' ' => {
                    for unit in c.encode_utf16(&mut [0; 2]) {
                        let digits = if self.upper_case { format!("{unit:04X}") } else { format!("{unit:04x}") };
                        out.extend(["\\u", &digits]);
                    }
                }
                _ => out.push(c),
            }
        }
        out.push('"');
    }
}

/// The bit of a printable ASCII character, and none for any other.
fn bit(code: u32) -> u128 {
    if (0x20..0x7f).contains(&code) { 1 << code } else { 0 }
}
