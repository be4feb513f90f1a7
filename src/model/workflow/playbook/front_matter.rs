//! A playbook's front matter. Other tools keep their keys there too, often in something that is only nearly YAML.

use std::ops::Range;

use crate::model::workflow::fault::{Fault, Place};
use crate::model::workflow::yaml::{self, cuts};

/// A file's text in its parts. Line ends must be `\n`.
#[derive(Clone, Copy, Default)]
pub struct Parts<'a> {
    /// The line with the first `---`. Like the other fence, it is empty where there is no front matter.
    pub opening: &'a str,
    pub front: &'a str,
    pub closing: &'a str,
    pub rest: &'a str,
}

pub fn split(text: &str) -> Parts<'_> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut lines = lines(text);
    let opening = lines.next().filter(|(_, line)| is_fence(line));
    match opening.and_then(|(_, opening)| Some((opening, lines.find(|(_, line)| is_fence(line))?))) {
        Some((opening, (at, closing))) => {
            Parts { opening, front: &text[opening.len()..at], closing, rest: &text[at + closing.len()..] }
        }
        None => Parts { rest: text, ..Parts::default() },
    }
}

/// A top-level key's value.
pub struct Field {
    /// Before YAML gives it a type, so `1.10` stays that. It is empty for a list, an object or an alias.
    pub text: String,
    /// The key, in the front matter.
    pub span: Range<usize>,
}

/// The field, from the whole where that is YAML, or else from its own lines, where need be as they are written.
pub fn field(front: &str, key: &str) -> Option<Field> {
    let find = |root: &yaml::Node| {
        let entry = root.entries().iter().find(|entry| entry.name() == Some(key))?;
        let text = entry.value.scalar().map_or("", |scalar| scalar.text.trim());
        Some(Field { text: text.to_owned(), span: entry.key.as_ref()?.span.clone() })
    };
    if let Ok(root) = yaml::tree(front) {
        return find(&root);
    }
    let own = lines_of(front, key)?;
    let entry = &front[own.clone()];
    let text = match yaml::tree(entry).ok().and_then(|root| find(&root)) {
        Some(field) => field.text,
        None => entry.split_once(':')?.1.split_whitespace().collect::<Vec<_>>().join(" "),
    };
    Some(Field { text, span: own.start..own.start + key.len() })
}

/// How YAML cuts the [`field`] short, if it does. The place counts from the start of the file.
pub fn cut(Parts { opening, front, .. }: Parts<'_>, key: &str) -> Option<Fault> {
    let own = if yaml::tree(front).is_ok() { 0..front.len() } else { lines_of(front, key)? };
    let text = &front[own.clone()];
    let root = yaml::tree(text).ok()?;
    let mut entries = root.entries().iter().filter(|entry| entry.name() == Some(key));
    let entry = entries.next()?;
    let whole = |node: &yaml::Node, cause, hint| cuts::cut(node.span.clone(), cause, &text[node.span.clone()], hint);
    let quote = "put the whole text in quotes";
    let fault = match (entries.next(), entry.value.tag.as_deref().filter(|tag| *tag != "!!str")) {
        (Some(second), _) => whole(&second.value, "the key is there twice", "keep one of them"),
        (_, Some(tag)) => cuts::cut(entry.value.span.clone(), "`!` starts a tag in YAML", tag, quote),
        _ if entry.value.scalar().is_none() => whole(&entry.value, "YAML doesn't read this as a text", quote),
        _ => cuts::in_entry(text, entry).or_else(|| cuts::by_commas(text, &root).pop())?,
    };
    let Place::Bytes(span) = fault.place else { return None };
    let offset = opening.len() + own.start;
    Some(Fault { place: Place::Bytes(offset + span.start..offset + span.end), ..fault })
}

/// The keys that are a slip of the pen away from one of these, where that one is missing. Each comes with the one meant.
pub fn misspelt<'a>(front: &str, keys: &[&'a str]) -> Vec<(Range<usize>, &'a str)> {
    let slip = |(at, line): (usize, &str)| {
        let written = key_of(line)?;
        let meant = keys.iter().find(|key| strsim::osa_distance(&written.to_lowercase(), key) <= 1)?;
        Some((at..at + written.len(), *meant))
    };
    let present: Vec<&str> = keys.iter().copied().filter(|key| lines_of(front, key).is_some()).collect();
    lines(front).filter_map(slip).filter(|(_, meant)| !present.contains(meant)).collect()
}

/// The first line that starts with the key, and the indented ones under it.
pub fn lines_of(front: &str, key: &str) -> Option<Range<usize>> {
    let mut from_key = lines(front).skip_while(|(_, line)| key_of(line) != Some(key));
    let (start, first) = from_key.next()?;
    let under = from_key.take_while(|(_, line)| line.starts_with([' ', '\t', '\n']));
    let (at, last) = under.filter(|(_, line)| !line.trim().is_empty()).last().unwrap_or((start, first));
    Some(start..at + last.len())
}

/// The first line that reads as prose and not as part of a key, which suggests that the fences were meant as rules.
pub fn prose(front: &str) -> Option<Range<usize>> {
    let is_all_prose = is_all_prose(front);
    let is_sentence = |line: &str| line.starts_with(char::is_alphabetic) && key_of(line).is_none();
    let (at, line) =
        lines(front).find(|(_, line)| if is_all_prose { !line.trim().is_empty() } else { is_sentence(line) })?;
    Some(at..at + line.trim_end().len())
}

/// Whether there is text, and it doesn't start with a key. With no key below it, a `#` starts a heading.
pub fn is_all_prose(front: &str) -> bool {
    let first = front
        .lines()
        .map(|line| line.trim_start_matches([' ', '\t', '{']))
        .find(|line| !line.trim().is_empty() && !line.starts_with('#'));
    !front.trim().is_empty() && first.and_then(key_of).is_none()
}

/// The one word before the colon.
fn key_of(line: &str) -> Option<&str> {
    let key = line.split_once(':')?.0.trim_end();
    (!key.is_empty() && !key.contains(char::is_whitespace) && !key.starts_with('*')).then_some(key)
}

/// Each line with its end, and where it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |next, line| Some((std::mem::replace(next, *next + line.len()), line)))
}
