//! The new name in a file's text.

use std::ops::Range;

use serde_json::Value;

use super::document;
use crate::model::change;
use crate::model::check::Locator;
use crate::model::error::{Error, Result};
use crate::model::symbols::Mention;
use crate::model::workflow::File;
use crate::model::workflow::file::{Content, Role};
use crate::model::workflow::path::{Hyphen, is_in_name};
use crate::model::workflow::syntax::Syntax;

/// The text of the one file that the mentions are in.
pub fn renamed(mentions: &[Mention<'_>], old: &str, new: &str) -> Result<String> {
    let file = mentions[0].file;
    let locator = Locator::new(file);
    let is_name = |span: &Range<usize>| file.text.get(span.clone()).is_some_and(|it| it == old || it.contains("\\u"));
    let spans = mentions.iter().map(|mention| mention.locate(&locator)).filter(is_name);
    // Swapping the bytes of the name keeps every comment and line break around it.
    let swapped = replaced(&file.text, spans.map(|span| (span, new)));
    if file.role == Role::Playbook {
        return Ok(swapped);
    }
    let before = document_of(file).ok_or_else(|| Error::bug(format!("`{}` has no value to rename in", file.path)))?;
    let wanted = document::renamed(before.clone(), file.workflow().map(|it| &**it), mentions, new);
    // The writer sees to the rest: a name that needs quotes or braces, or an alias that isn't to be renamed.
    let syntax = Syntax::of(&file.path);
    Ok(match document_of(&File::read(&file.path, file.role, Content::Bytes(swapped.as_bytes()))) {
        Some(document) if *document == wanted => swapped,
        Some(_) => change::rewrite(syntax, &swapped, &wanted),
        None => change::rewrite(syntax, &file.text, &wanted),
    })
}

fn document_of(file: &File) -> Option<&Value> {
    let of_a_test = file.scenario().map(|it| &it.document).or(file.trial().map(|it| &it.document));
    file.workflow().map(|workflow| &workflow.document).or(of_a_test)
}

/// The edits may come in any order, and one may come twice.
pub fn replaced<'a>(text: &str, edits: impl IntoIterator<Item = (Range<usize>, &'a str)>) -> String {
    let mut edits: Vec<_> = edits.into_iter().collect();
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for (span, new) in edits {
        if let Some(between) = text.get(copied..span.start) {
            result.extend([between, new]);
            copied = span.end;
        }
    }
    result + &text[copied..]
}

/// A text whose line ends are `\n`, with those of an earlier text that has as many lines.
pub fn with_line_ends_of(earlier: &str, text: &str) -> String {
    let ends = earlier.match_indices(['\r', '\n']).filter_map(|(at, end)| match end {
        "\r" if earlier[at..].starts_with("\r\n") => Some("\r\n"),
        "\n" if earlier[..at].ends_with('\r') => None,
        _ => Some(end),
    });
    replaced(text, text.match_indices('\n').zip(ends).map(|((at, _), end)| (at..at + 1, end)))
}

/// The numbers, from 1, of the lines in which a name stands as a word.
pub fn lines_with_word<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let in_name = |c| is_in_name(c, Hyphen::Minus);
    let has_word = move |line: &str| {
        line.match_indices(word).any(|(at, _)| {
            let (before, after) = (&line[..at], &line[at + word.len()..]);
            let is_joined = before.trim_end_matches('-').ends_with(in_name) && !before.ends_with("\\n");
            !is_joined && !after.trim_start_matches('-').starts_with(in_name)
        })
    };
    text.lines().zip(1..).filter(move |(line, _)| has_word(line)).map(|(_, number)| number)
}
