//! The difference between two texts: by line, and by word within the lines that were edited.
//!
//! Every search is bounded by size, so a huge text gets a coarser answer rather than a slower one.

use std::hash::Hash;
use std::ops::Range;

use serde::Serialize;
use similar::{Algorithm, DiffTag};

use crate::model::workflow::diff::pairing::{ALIKE, Vocabulary};

/// Past this many lines or words between the common start and the common end, the middle counts as replaced.
pub(super) const MOST_ITEMS: usize = 50_000;
/// How many lines ahead an edited line is looked for.
const LOOKAHEAD: usize = 30;
/// Two lone lines up to this long are shown as one edit, however little they share.
const SHORT_BYTES: usize = 40;
/// Two changes with less unchanged text than this between them are shown as one, which reads better.
const ISLAND_BYTES: usize = 4;
/// Braces that stay open for longer than this are not read as a tag.
const TAG_BYTES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Same,
    Removed,
    Added,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Span {
    pub mark: Mark,
    pub text: String,
}

/// One line, without its line end. A line that was kept, removed or added whole has one span.
pub type Line = Vec<Span>;

/// A stretch that differs, as ranges of the old and of the new items.
pub(super) type Hunk = (Range<usize>, Range<usize>);

pub(super) fn hunks<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<Hunk> {
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(old, new)| old == new).count();
    let was = start..old.len() - end;
    let is = start..new.len() - end;
    if was.len() + is.len() > MOST_ITEMS {
        return vec![(was, is)];
    }
    let mut at_old = start;
    let mut at_new = start;
    let mut hunks = Vec::new();
    for step in similar::capture_diff(Algorithm::Myers, old, was, new, is) {
        let hunk = (at_old..at_old + step.old_range().len(), at_new..at_new + step.new_range().len());
        at_old = hunk.0.end;
        at_new = hunk.1.end;
        hunks.extend((step.tag() != DiffTag::Equal).then_some(hunk));
    }
    join(hunks, |between| between.is_empty())
}

/// Merges neighbouring hunks where `is_trifling` holds for the old items between them.
fn join(hunks: Vec<Hunk>, is_trifling: impl Fn(Range<usize>) -> bool) -> Vec<Hunk> {
    let mut joined: Vec<Hunk> = Vec::new();
    for (old, new) in hunks {
        match joined.last_mut() {
            Some(last) if is_trifling(last.0.end..old.start) => (last.0.end, last.1.end) = (old.end, new.end),
            _ => joined.push((old, new)),
        }
    }
    joined
}

/// Every line of both texts, in reading order. An absent text has no lines.
pub(super) fn lines(before: Option<&str>, after: Option<&str>) -> Vec<Line> {
    let [old, new] = [before, after].map(|text| text.iter().flat_map(|text| text.split('\n')).collect::<Vec<_>>());
    let mut lines = Vec::new();
    let mut done = 0;
    let mut budget = 4 * MOST_ITEMS;
    // Blank lines match anywhere, and would split a hunk so that an edited paragraph isn't paired with its old text.
    for (was, is) in join(hunks(&old, &new), |between| old[between].iter().all(|line| line.is_empty())) {
        lines.extend(whole(Mark::Same, &old[done..was.start]));
        done = was.end;
        edited(&old[was], &new[is], &mut budget, &mut lines);
    }
    lines.extend(whole(Mark::Same, &old[done..]));
    lines
}

fn whole(mark: Mark, lines: &[&str]) -> impl Iterator<Item = Line> {
    lines.iter().map(move |line| vec![Span { mark, text: line.to_string() }])
}

fn edited(old: &[&str], new: &[&str], budget: &mut usize, lines: &mut Vec<Line>) {
    let mut from_old = 0;
    let mut from_new = 0;
    for (was, is) in counterparts(old, new).into_iter().chain([(old.len(), new.len())]) {
        let gone = &old[from_old..was];
        let come = &new[from_new..is];
        // The blank lines that were let into the hunk.
        let blank = |(a, b): &(&&str, &&str)| a.is_empty() && b.is_empty();
        let leading = gone.iter().zip(come).take_while(blank).count();
        let trailing = gone[leading..].iter().rev().zip(come[leading..].iter().rev()).take_while(blank).count();
        lines.extend(whole(Mark::Same, &gone[..leading]));
        lines.extend(whole(Mark::Removed, &gone[leading..gone.len() - trailing]));
        lines.extend(whole(Mark::Added, &come[leading..come.len() - trailing]));
        lines.extend(whole(Mark::Same, &gone[gone.len() - trailing..]));
        lines.extend(old.get(was).zip(new.get(is)).map(|(old, new)| by_word(old, new, budget)));
        from_old = was + 1;
        from_new = is + 1;
    }
}

/// Pairs the position of each edited line with that of the line it became. Both positions ascend.
fn counterparts(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    match (old, new) {
        ([], _) | (_, []) => return Vec::new(),
        ([old], [new]) if old.len().max(new.len()) <= SHORT_BYTES => return vec![(0, 0)],
        _ if old.len() + new.len() > MOST_ITEMS => return Vec::new(),
        _ => {}
    }
    let vocabularies: Vec<_> = new.iter().map(|line| Vocabulary::of(line)).collect();
    let mut next = 0;
    let counterpart = |(was, line): (usize, &&str)| {
        let words = Vocabulary::of(line);
        let scores =
            vocabularies.iter().enumerate().skip(next).take(LOOKAHEAD).map(|(is, it)| (is, words.likeness(it)));
        let (is, _) = scores.filter(|(_, score)| *score >= ALIKE).min_by(|a, b| b.1.total_cmp(&a.1))?;
        next = is + 1;
        Some((was, is))
    };
    old.iter().enumerate().filter_map(counterpart).collect()
}

/// `budget` is how many more words of this text may be searched.
fn by_word(before: &str, after: &str, budget: &mut usize) -> Line {
    let old = words(before);
    let new = words(after);
    let found = if *budget > 0 { hunks(&old, &new) } else { vec![(0..old.len(), 0..new.len())] };
    *budget = budget.saturating_sub(old.len() + new.len());
    let is_island = |between: Range<usize>| old[between].iter().map(|word| word.len()).sum::<usize>() < ISLAND_BYTES;
    let mut line = Vec::new();
    let mut done = 0;
    let mut push = |mark, words: &[&str]| line.extend((!words.is_empty()).then(|| Span { mark, text: words.concat() }));
    for (was, is) in join(found, is_island) {
        push(Mark::Same, &old[done..was.start]);
        done = was.end;
        push(Mark::Removed, &old[was]);
        push(Mark::Added, &new[is]);
    }
    push(Mark::Same, &old[done..]);
    line
}

/// Words, tags, operators, and each other character on its own. A name such as `check-tests.failed` is one word.
fn words(mut rest: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = rest.chars().next() {
        let length =
            tag_length(rest).unwrap_or_else(|| name_length(rest).max(operator_length(rest)).max(first.len_utf8()));
        words.push(&rest[..length]);
        rest = &rest[length..];
    }
    words
}

fn tag_length(text: &str) -> Option<usize> {
    let start = text.starts_with("{{").then(|| &text[..text.floor_char_boundary(TAG_BYTES)])?;
    Some(start.find("}}")? + 2)
}

fn operator_length(text: &str) -> usize {
    text.len() - text.trim_start_matches(['=', '!', '<', '>']).len()
}

fn name_length(text: &str) -> usize {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let joins = |at: usize, c: char| matches!(c, '-' | '.') && at > 0 && text[at + 1..].starts_with(is_letter);
    text.char_indices().find(|&(at, c)| !is_letter(c) && !joins(at, c)).map_or(text.len(), |(at, _)| at)
}
