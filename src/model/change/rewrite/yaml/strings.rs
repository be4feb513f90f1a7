//! A string as YAML, in the plainest form that gives back every character.

use std::sync::LazyLock;

use regex::Regex;
use unicode_width::UnicodeWidthStr;

use super::habit::Habit;
use super::printer::OpenBlock;
use super::wrap::{Wrapper, folds};
use super::{MOST_WIDTH, WIDTH};
use crate::model::workflow::yaml::tree::Style;
use crate::model::workflow::yaml::{is_blank, plain_value};

/// The place for a text.
#[derive(Clone, Copy)]
pub struct Room {
    /// The columns before it on its first line.
    pub used: usize,
    /// Of its key or dash.
    pub column: usize,
    /// Of its other lines.
    pub indent: usize,
}

pub struct Written {
    /// At least one, without indentation. The first is a block's header.
    pub lines: Vec<String>,
    pub indent: usize,
    pub block: Option<OpenBlock>,
}

pub fn width(text: &str) -> usize {
    text.width()
}

/// YAML looks only 1,024 characters ahead for a key's colon, so a longer key needs a `?`.
pub fn is_long_key(written: &str) -> bool {
    written.len() > 1_000
}

/// The text on one line, with the quotes of `style` where they can hold it.
pub fn inline(text: &str, style: Option<Style>, in_brackets: bool) -> String {
    let suits_single = match style {
        Some(Style::Single) => true,
        Some(Style::Double) => false,
        _ if is_plain(text) && !(in_brackets && text.contains([',', '[', ']', '{', '}', ':', '?'])) => {
            return text.to_owned();
        }
        _ => text.contains(['"', '\\']) && !text.contains('\''),
    };
    if suits_single && !text.contains(|c| matches!(c, '\n' | '\t') || needs_escape(c)) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        format!("\"{}\"", escaped(text))
    }
}

pub fn write(text: &str, habit: Option<&Habit>, room: Room) -> Written {
    let style = habit.map(|habit| habit.style);
    let indent = habit.and_then(|habit| habit.indent).filter(|indent| *indent > room.column).unwrap_or(room.indent);
    let wrapper = Wrapper::new(habit, indent);
    let as_block = |style| block(text, style, &wrapper, Room { indent, ..room });
    let flowing = |lines| Written { lines, indent, block: None };
    let fits_block = fits_block(text, habit.is_some_and(|habit| habit.has_trailing_blanks));
    if let Some(written) = style.filter(|style| style.is_block() && fits_block).and_then(as_block) {
        return written;
    }
    let is_wrapped = habit.is_some_and(|habit| !habit.style.is_block() && habit.indent.is_some());
    // Scripts without spaces can be wrapped only in double quotes.
    let needs_cuts = text.split(is_blank).any(|word| !word.is_ascii() && width(word) > MOST_WIDTH);
    if !text.contains('\n') {
        let line = inline(text, style, false);
        let limit = match habit {
            Some(habit) if habit.widest > MOST_WIDTH => usize::MAX,
            Some(_) => MOST_WIDTH,
            None => WIDTH,
        };
        // Where nothing is escaped, the text stands in the line as it is, and so do its folds.
        let quote = &line[..usize::from(line != text)];
        if is_wrapped && line.len() == text.len() + 2 * quote.len() && !needs_cuts {
            let mut lines: Vec<_> = wrapper.wrap(text, 0).into_iter().map(str::to_owned).collect();
            enclose(&mut lines, quote);
            return flowing(lines);
        }
        if !is_wrapped && room.used + width(&line) <= limit || folds(text).next().is_none() && !needs_cuts {
            return flowing(vec![line]);
        }
    }
    let is_short = |line: &str| indent + width(line) <= MOST_WIDTH || folds(line).next().is_none() || is_inset(line);
    let new_style = if text.contains('\n') && text.split('\n').all(is_short) { Style::Literal } else { Style::Folded };
    let keeps_quotes = is_wrapped && style == Some(Style::Double);
    let as_new_block = (fits_block && !needs_cuts && !keeps_quotes).then_some(new_style).and_then(as_block);
    as_new_block.unwrap_or_else(|| flowing(quoted_lines(text, &wrapper)))
}

/// Whether every YAML reader takes this for the same text without quotes, those of YAML 1.1 too.
fn is_plain(text: &str) -> bool {
    static TYPED_IN_OLD_YAML: LazyLock<Regex> = LazyLock::new(|| {
        let decimal = r"([0-9][0-9_:,]*(\.[0-9_]*)?|\.[0-9_]+)(e[-+]?[0-9]+)?";
        let number = format!(r"[-+]?({decimal}|0[box][0-9a-f_,]+|\.inf)|\.nan|\.");
        let time = "[0-9]{4}-[0-9]+-[0-9]+((t| +)[0-9].*)?";
        Regex::new(&format!("(?i)^(y|yes|n|no|on|off|true|false|null|<<|=|{number}|{time})$")).expect("a valid pattern")
    });
    !text.starts_with(|c: char| c.is_whitespace() || "-?:,[]{}#&*!|>'\"%@`".contains(c))
        && !text.starts_with("...")
        && !text.ends_with([' ', ':'])
        && !text.contains(|c| matches!(c, '\n' | '\t') || needs_escape(c))
        && !text.contains(": ")
        && !text.contains(" #")
        && plain_value(text).is_some_and(|value| value.is_string())
        && !TYPED_IN_OLD_YAML.is_match(text)
}

/// What YAML can't hold as it is, or some reader or editor takes for a line break.
fn needs_escape(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t')
        || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if needs_escape(c) => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => out.push(c),
        }
    }
    out
}

/// Blanks at the end of a line, and empty lines at the end of a block, would be lost to the next editor that trims them.
fn fits_block(text: &str, may_trail: bool) -> bool {
    let body = text.strip_suffix('\n').unwrap_or(text);
    body.contains(|c| !is_blank(c))
        && !body.ends_with('\n')
        && !body.contains(needs_escape)
        && (may_trail || !body.split('\n').any(|line| line.ends_with(is_blank)))
}

/// A folded block leaves such a line, and the breaks around it, as they are.
fn is_inset(line: &str) -> bool {
    line.starts_with(is_blank)
}

/// None where the header can't state the indentation that the text needs it to.
fn block(text: &str, style: Style, wrapper: &Wrapper<'_>, room: Room) -> Option<Written> {
    let body = text.strip_suffix('\n').unwrap_or(text);
    let mut header = String::from(if style == Style::Literal { "|" } else { ">" });
    if body.trim_start_matches('\n').starts_with([' ', '\t']) {
        header.push(char::from_digit(u32::try_from(room.indent - room.column).ok()?, 10)?);
    }
    header.extend((body.len() == text.len()).then_some('-'));
    let mut lines = vec![header];
    let mut follows_flowing = false;
    let mut offset = 0;
    for line in body.split('\n') {
        if style == Style::Literal || line.is_empty() || is_inset(line) {
            lines.push(line.to_owned());
            follows_flowing &= line.is_empty();
        } else {
            // One line break between two flowing lines would be read as a space.
            lines.extend(follows_flowing.then(String::new));
            lines.extend(wrapper.wrap(line, offset).into_iter().map(str::to_owned));
            follows_flowing = true;
        }
        offset += line.len() + 1;
    }
    let block = OpenBlock { indent: room.indent, column: room.column, keeps_empty_lines: false };
    Some(Written { lines, indent: room.indent, block: Some(block) })
}

/// The form that holds anything. A line that ends in a backslash goes on without a space.
fn quoted_lines(text: &str, wrapper: &Wrapper<'_>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        for (index, piece) in wrapper.wrap(line, offset).into_iter().enumerate() {
            for (part_index, part) in wrapper.cut(piece).into_iter().enumerate() {
                let follows_fold = index > 0 && part_index == 0;
                if let Some(last) = lines.last_mut().filter(|_| !follows_fold) {
                    last.push('\\');
                }
                let guard = if part.starts_with(' ') && !lines.is_empty() { "\\" } else { "" };
                lines.push([guard, &escaped(part)].concat());
            }
        }
        offset += line.len();
    }
    enclose(&mut lines, "\"");
    lines
}

fn enclose(lines: &mut [String], quote: &str) {
    lines.first_mut().into_iter().for_each(|first| first.insert_str(0, quote));
    lines.last_mut().into_iter().for_each(|last| last.push_str(quote));
}
