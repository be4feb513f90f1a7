//! Valid YAML in which a text without quotes loses some of its words.

use std::collections::HashSet;
use std::ops::Range;

use super::tree::{Entry, Form, Node, Style};
use super::{is_blank, line_end, line_start, next_line, plain_value};
use crate::model::words;
use crate::model::workflow::fault::{Fault, Flaw, Place};

const QUOTE: &str = "put the whole text in quotes";
/// What stands under these is prose, even if only one word of it is left.
const PROSE_KEYS: [&str; 9] = [
    "directive",
    "completionCondition",
    "description",
    "message",
    "reason",
    "hint",
    "title",
    "label",
    "systemReminder",
];
/// No sentence ends with one of these.
const OPEN_ENDS: [&str; 12] = ["a", "an", "the", "of", "and", "or", "with", "by", "as", "its", "each", "no"];

/// A comment seldom starts with one of these, and the rest of a sentence often does.
const SEQUELS: [&str; 9] = ["and", "or", "in", "of", "to", "for", "from", "with", "on"];

pub fn cut_texts(text: &str, root: &Node) -> Vec<Fault> {
    let target = |node: &Node| if let Form::Alias(target) = &node.form { Some(target.span.start) } else { None };
    let aliased: HashSet<usize> = root.descendants().into_iter().filter_map(target).collect();
    let in_node = |node: &Node| {
        let unused = node.entries().iter().filter(|it| !aliased.contains(&it.value.span.start));
        by_commas(text, node)
            .into_iter()
            .chain(unused.filter_map(by_unused_anchor))
            .chain(node.entries().iter().filter_map(|it| in_entry(text, it)))
            .collect::<Vec<_>>()
    };
    root.descendants().into_iter().flat_map(in_node).collect()
}

pub fn cut(at: Range<usize>, cause: &str, lost: &str, hint: &str) -> Fault {
    let message = format!("{cause}, so `{}` is not part of the text", words::clip(&words::one_line(lost), 40));
    Fault::new(Flaw::CutText, Place::Bytes(at), message, hint)
}

/// Between braces, what follows a comma is the next key. A real one has a colon, and is a name.
pub fn by_commas(text: &str, node: &Node) -> Vec<Fault> {
    let has_colon = |entry: &Entry| text[entry.head.clone()].ends_with(':');
    let is_words = |entry: &Entry| entry.name().is_some_and(|name| name.contains(is_blank));
    let between = |pair: &[Entry]| {
        let [before, entry] = pair else { return None };
        let (value, key) = (plain(&before.value)?, plain(entry.key.as_ref()?)?);
        let is_rest = !has_colon(entry) || is_words(entry) && !is_words(before) && is_text(value);
        let hint = "put the whole text in quotes, or else this key, with a colon and a value after it";
        (has_colon(before) && !value.is_empty() && is_rest)
            .then(|| cut(entry.head.clone(), "between braces, a comma ends a text without quotes", key, hint))
    };
    let braces = node.collection().filter(|it| it.is_flow && it.is_mapping);
    braces.iter().flat_map(|it| it.entries.windows(2)).filter_map(between).collect()
}

pub fn in_entry(text: &str, entry: &Entry) -> Option<Fault> {
    let value = plain(&entry.value).filter(|value| value.is_empty() || is_text(value))?;
    let is_prose = value.contains(is_blank) || entry.name().is_some_and(|key| PROSE_KEYS.contains(&key));
    by_anchor(&entry.value)
        .or_else(|| by_comment_after(text, &entry.value, value, is_prose))
        .or_else(|| by_comment_line(text, entry).filter(|_| is_prose && !value.is_empty()))
}

fn plain(node: &Node) -> Option<&str> {
    node.scalar().filter(|scalar| scalar.style == Style::Plain).map(|scalar| scalar.text.as_str())
}

fn is_text(plain: &str) -> bool {
    plain_value(plain).is_some_and(|value| value.is_string())
}

/// People put a space after the `#` of a comment, and none in `#12` or `#general`.
fn is_one_word_with_its_sign(comment: &str) -> bool {
    comment.starts_with('#') && comment.trim_start_matches('#').starts_with(|c| !is_blank(c))
}

fn by_anchor(node: &Node) -> Option<Fault> {
    let name =
        node.anchor.as_ref().filter(|name| name.contains(|c: char| c.is_ascii_punctuation() && !"-_.".contains(c)))?;
    Some(lost_to_anchor(node, name))
}

fn lost_to_anchor(node: &Node, name: &str) -> Fault {
    cut(node.span.clone(), "`&` starts an anchor in YAML", &format!("&{name}"), QUOTE)
}

fn by_unused_anchor(entry: &Entry) -> Option<Fault> {
    let is_prose = plain(&entry.value).is_some() && entry.name().is_some_and(|key| PROSE_KEYS.contains(&key));
    let name = entry.value.anchor.as_ref().filter(|_| is_prose && by_anchor(&entry.value).is_none())?;
    Some(Fault { flaw: Flaw::AlteredText, ..lost_to_anchor(&entry.value, name) })
}

fn by_comment_after(text: &str, node: &Node, value: &str, is_prose: bool) -> Option<Fault> {
    let end = line_end(text, node.span.end);
    let comment = Some(text[node.span.end..end].trim_start_matches(is_blank)).filter(|rest| rest.starts_with('#'))?;
    let is_open = value.rsplit_once(' ').is_some_and(|(_, last)| OPEN_ENDS.contains(&last))
        && text[node.span.end..].starts_with(" #");
    let is_cut = is_open || is_one_word_with_its_sign(comment);
    let sequel = text[node.span.end..end].strip_prefix(" # ").and_then(|rest| rest.split_once(' '));
    let may_go_on = is_prose && !value.ends_with(['.', '!', '?']) && sequel.is_some_and(|it| SEQUELS.contains(&it.0));
    if !is_cut && !may_go_on {
        return None;
    }
    let hint = "put the whole text in quotes, or a real comment on a line of its own";
    let fault = cut(end - comment.len()..end, "` #` starts a comment in YAML", comment, hint);
    // After a single name, such as that of a node, it is more likely a comment.
    let is_sure = is_prose || value.is_empty() || comment[1..].starts_with(|c: char| c.is_ascii_digit());
    Some(if is_cut && is_sure { fault } else { Fault { flaw: Flaw::AlteredText, ..fault } })
}

/// A heading above a text whose `|` was forgotten, or a last line that happens to start with `#`.
fn by_comment_line(text: &str, entry: &Entry) -> Option<Fault> {
    let Range { start, end } = entry.value.span;
    let content = |start: usize| text[start..line_end(text, start)].trim_start_matches(is_blank);
    let lines = std::iter::successors(Some(next_line(text, entry.head.end)), |at| Some(next_line(text, *at)));
    let above = lines.take_while(|at| *at < start).find(|at| content(*at).starts_with('#'));
    let below = Some(next_line(text, end)).filter(|at| {
        let indent = line_end(text, *at) - at - content(*at).len();
        is_one_word_with_its_sign(content(*at))
            && text[end..*at].trim().is_empty()
            && indent > entry.head.start - line_start(text, entry.head.start)
    });
    let at = above.or(below)?;
    let hint = "write `|-` after the key, or move a real comment above the key";
    Some(cut(at..line_end(text, at), "a line that starts with `#` is a comment in YAML", content(at), hint))
}
