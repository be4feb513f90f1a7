//! The text on nodes, labels and groups, and the room that it needs.
//!
//! No font is at hand, so widths are generous estimates for the fonts and sizes in `styles.css`.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::geometry::{Px, Size};
use super::parts::{Group, Node};
use super::shape::Shape;
use crate::model::words;

pub const CAPTION_HEIGHT: Px = 13;
pub const NAME_HEIGHT: Px = 17;
pub const DETAIL_HEIGHT: Px = 14;
pub const PADDING: Px = 9;

pub struct Face {
    /// Empty where it would only repeat the name.
    pub caption: String,
    pub name: Vec<String>,
    pub detail: Vec<String>,
    pub size: Size,
}

impl Face {
    pub fn of(node: &Node) -> Self {
        let caption = match node.caption {
            caption if !node.reachable => format!("{caption} · unreachable"),
            caption if caption == node.id => String::new(),
            caption => caption.to_owned(),
        };
        let name = wrap(&node.id, 26);
        let detail = wrap(&node.detail, 32);
        let widths = name.iter().map(|line| sans(line, 13)).chain(detail.iter().map(|line| mono(line, 11)));
        let text = widths.fold(sans(&caption.to_uppercase(), 10), Px::max);
        let least = if matches!(node.shape, Shape::Start | Shape::End) { 96 } else { 144 };
        let height = Px::from(!caption.is_empty()) * CAPTION_HEIGHT
            + name.len().max(1) as Px * NAME_HEIGHT
            + detail.len() as Px * DETAIL_HEIGHT;
        let size = Size { width: even((text + 2 * node.shape.inset()).max(least)), height: even(height + 2 * PADDING) };
        Self { caption, name, detail, size }
    }
}

pub fn label_size(label: &str) -> Option<Size> {
    (!label.is_empty()).then(|| Size { width: even(sans(label, 11) + 14), height: 18 })
}

pub fn heading(group: &Group) -> Vec<String> {
    wrap(&group.label, 18)
}

pub fn heading_width(group: &Group) -> Px {
    heading(group).iter().map(|line| sans(line, 13)).max().unwrap_or(0)
}

/// The text on one line of at most `columns`, without the characters that would reorder what follows it.
pub fn clip(text: &str, columns: usize) -> String {
    let mut line = words::one_line(text);
    line.retain(|c| !matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}'));
    if fitting(&line, columns) < line.len() {
        line.truncate(fitting(&line, columns.saturating_sub(1)));
        line.push('…');
    }
    line
}

/// At most two lines. What doesn't fit goes from the middle, since a test ends with the value that it looks for.
fn wrap(text: &str, columns: usize) -> Vec<String> {
    let text = clip(text, 10 * columns);
    let head = &text[..fitting(&text, columns)];
    if head.len() == text.len() {
        return if text.is_empty() { Vec::new() } else { vec![text] };
    }
    // Best is a break that loses nothing, then one between words, then one that makes for a narrow node.
    let breaks = head.match_indices([' ', '-', '_', '.', '/']).map(|(at, separator)| (at + 1, separator));
    let best = breaks.min_by_key(|(at, separator)| {
        let lost = text[*at..].width().saturating_sub(columns);
        (lost, *separator != " ", *separator != ".", at.abs_diff(text.len() / 2))
    });
    let (first, second) = text.split_at(best.map_or(head.len(), |(at, _)| at));
    vec![first.trim_end().to_owned(), ending(second, columns)]
}

fn ending(text: &str, columns: usize) -> String {
    if fitting(text, columns) == text.len() {
        return text.to_owned();
    }
    let reversed: String = text.chars().rev().collect();
    format!("…{}", &text[text.len() - fitting(&reversed, columns.saturating_sub(1))..])
}

/// How many bytes fit. A combining mark counts as a column, so that a pile of them is cut too.
fn fitting(text: &str, columns: usize) -> usize {
    let mut used = 0;
    let overflows = |(_, c): &(usize, char)| {
        used += c.width().unwrap_or(1).max(1);
        used > columns
    };
    text.char_indices().find(overflows).map_or(text.len(), |(at, _)| at)
}

fn sans(text: &str, font_size: Px) -> Px {
    let hundredths_of_an_em = |c: char| match c {
        'i' | 'j' | 'l' | 'I' | ' ' | '.' | ',' | ':' | '\'' | '·' => 30,
        'f' | 'r' | 't' | '-' => 43,
        'm' | 'w' | 'M' | 'W' | '@' | '%' | '…' => 95,
        'A'..='Z' => 74,
        _ if c.is_ascii() => 61,
        _ => [0, 74, 120][c.width().unwrap_or(0).min(2)],
    };
    text.chars().map(hundredths_of_an_em).sum::<Px>() * font_size / 100
}

fn mono(text: &str, font_size: Px) -> Px {
    text.width() as Px * font_size * 61 / 100
}

/// An even size has its centre on a whole pixel.
fn even(length: Px) -> Px {
    length + length % 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_breaks_near_its_middle_and_keeps_both_ends() {
        assert_eq!(wrap("ask-the-user-about-the-plan", 20), ["ask-the-user-", "about-the-plan"]);
        assert_eq!(wrap("review.issues == 0", 16), ["review.issues", "== 0"]);
        assert_eq!(wrap("abcdefghijkl", 4), ["abcd", "…jkl"]);
    }

    #[test]
    fn clipping_counts_columns() {
        assert_eq!(clip("計画を確認する", 7), "計画を…");
        assert_eq!(clip(" two\n\u{202e}lines ", 9), "two lines");
    }
}
