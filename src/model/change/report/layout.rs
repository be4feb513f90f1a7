//! The rows that the text and the Markdown report both show, before either gives them its own markup.

use crate::model::change::detail::{Detail, Edit, FieldChange, PartChange};
use crate::model::change::prose::{Line, Mark, Span};
use crate::model::change::{Bump, Change, Reason, Status};
use crate::model::words;

pub const CODE: &str = "code that runs on people's machines";
/// Unchanged characters that are kept on each side of an edit within a line.
const CONTEXT_CHARS: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    Faint,
    Breaking,
    /// A whole row that was removed. Its first column has the sign as well.
    Gone,
    New,
    /// Words that were removed within a row.
    Struck,
    Inserted,
}

pub type Row = Vec<(Tone, String)>;

/// The rows about one node or variable, or about the rest of the file.
pub type Block = Vec<Row>;

pub fn versions(change: &Change) -> Option<String> {
    match (&change.from, &change.to) {
        (Some(from), Some(to)) if from != to => Some(format!("{from} → {to}")),
        (Some(version), _) | (_, Some(version)) => Some(version.to_string()),
        (None, None) => None,
    }
}

pub fn verdict(change: &Change) -> String {
    match (&change.renamed_from, change.status) {
        (Some(from), _) => format!("{}, renamed from `{from}`", change.bump),
        (_, Status::Added) => "added".into(),
        (_, Status::Removed) => "removed".into(),
        _ if change.bump == Bump::None && change.to.is_none() => "changed".into(),
        _ if change.bump == Bump::None => "same content".into(),
        _ => change.bump.to_string(),
    }
}

/// Such as `2 nodes added, 1 changed; 1 variable removed`.
pub fn tally(detail: &Detail) -> String {
    let of = |parts: &[PartChange], noun: &str| {
        let verbs = [
            (Status::Added, "added"),
            (Status::Removed, "removed"),
            (Status::Renamed, "renamed"),
            (Status::Modified, "changed"),
        ];
        let counts = verbs.map(|(status, verb)| (parts.iter().filter(|part| part.status == status).count(), verb));
        let phrase = |(index, (count, verb)): (usize, &(usize, &str))| match index {
            0 => format!("{} {verb}", words::count(*count, noun)),
            _ => format!("{count} {verb}"),
        };
        counts.iter().filter(|(count, _)| *count > 0).enumerate().map(phrase).collect::<Vec<_>>().join(", ")
    };
    let both = [of(&detail.nodes, "node"), of(&detail.variables, "variable")];
    both.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("; ")
}

pub fn blocks(detail: &Detail) -> impl Iterator<Item = Block> {
    let rest: Block = detail.fields.iter().flat_map(|change| field(change, "")).collect();
    let parts = detail.nodes.iter().chain(&detail.variables).map(part);
    Some(rest).filter(|rows| !rows.is_empty()).into_iter().chain(parts)
}

fn part(part: &PartChange) -> Block {
    let (tone, sign, what) = match (part.status, &part.renamed_from) {
        (_, Some(from)) => (Tone::Plain, "~ ", format!(", renamed from {from}")),
        (Status::Added, _) => (Tone::New, "+ ", ", added".into()),
        (Status::Removed, _) => (Tone::Gone, "- ", ", removed".into()),
        _ => (Tone::Plain, "~ ", String::new()),
    };
    let heading =
        vec![(tone, sign.into()), (Tone::Heading, part.id.clone()), (tone, format!(" ({}{what})", part.kind))];
    std::iter::once(heading).chain(part.fields.iter().flat_map(|change| field(change, "    "))).collect()
}

fn field(change: &FieldChange, indent: &str) -> Vec<Row> {
    let name = |suffix: &str| (Tone::Plain, format!("{indent}{}{suffix}", change.name));
    let below = |rows: Vec<Row>| {
        let indented = rows.into_iter().map(|row| [vec![(Tone::Plain, format!("{indent}  "))], row].concat());
        std::iter::once(vec![name(":")]).chain(indented).collect()
    };
    match &change.edit {
        Edit::Route { from, to } => {
            let ends = [(Tone::Struck, from), (Tone::Inserted, to)].map(|(tone, id)| Some((tone, id.clone()?)));
            vec![std::iter::once(name(" → ")).chain(ends.into_iter().flatten()).collect()]
        }
        Edit::Schema(reasons) => {
            let row = |reason: &Reason| match reason.bump {
                Bump::Major => vec![(Tone::Breaking, format!("! {}", reason.text))],
                _ => vec![(Tone::Plain, format!("· {}", reason.text))],
            };
            below(reasons.iter().map(row).collect())
        }
        Edit::Code(lines) => {
            let heading = vec![name(", "), (Tone::Breaking, format!("{CODE}:"))];
            let rows =
                lines.iter().flat_map(in_full).map(|row| [vec![(Tone::Plain, format!("{indent}  "))], row].concat());
            std::iter::once(heading).chain(rows).collect()
        }
        Edit::Text(lines) => match lines.as_slice() {
            [line] => vec![[vec![name(": ")], by_word(line)].concat()],
            _ => below(by_line(lines)),
        },
    }
}

/// A line of code as it was and as it is, with nothing left out.
fn in_full(line: &Line) -> Vec<Row> {
    let without =
        |mark| line.iter().filter(|span| span.mark != mark).map(|span| span.text.as_str()).collect::<String>();
    let row = |tone, sign: char, text: String| vec![(tone, format!("{sign}│ {text}"))];
    let (was, is) = (row(Tone::Gone, '-', without(Mark::Added)), row(Tone::New, '+', without(Mark::Removed)));
    match line.as_slice() {
        [Span { mark: Mark::Removed, .. }] => vec![was],
        [Span { mark: Mark::Added, .. }] => vec![is],
        spans if spans.iter().all(|span| span.mark == Mark::Same) => vec![row(Tone::Plain, ' ', without(Mark::Added))],
        _ => vec![was, is],
    }
}

/// The changed lines and their neighbours. A bar sets the sign off from the text, whose lists have dashes too.
fn by_line(lines: &[Line]) -> Vec<Row> {
    let is_changed = |at: usize| lines.get(at).is_some_and(|line| line.iter().any(|span| span.mark != Mark::Same));
    let mut rows = Vec::new();
    let mut next = 0;
    for (at, line) in lines.iter().enumerate() {
        let above = at.checked_sub(1).is_some_and(is_changed);
        let below = is_changed(at + 1);
        let is_blank = line.iter().all(|span| span.text.is_empty());
        if !(is_changed(at) || above && below || (above || below) && !is_blank) {
            continue;
        }
        if at > next && !rows.is_empty() {
            rows.push(vec![(Tone::Faint, " ⋮".into())]);
        }
        next = at + 1;
        let whole = |tone, sign: char, text: &str| vec![(tone, format!("{sign}│ {text}"))];
        rows.push(match line.as_slice() {
            [Span { mark: Mark::Same, text }] => whole(Tone::Faint, ' ', &words::clip(text, 2 * CONTEXT_CHARS)),
            [Span { mark: Mark::Removed, text }] => whole(Tone::Gone, '-', text),
            [Span { mark: Mark::Added, text }] => whole(Tone::New, '+', text),
            _ => [whole(Tone::Plain, '~', ""), by_word(line)].concat(),
        });
    }
    rows
}

fn by_word(line: &Line) -> Row {
    let cell = |(at, span): (usize, &Span)| match span.mark {
        Mark::Removed => (Tone::Struck, span.text.clone()),
        Mark::Added => (Tone::Inserted, span.text.clone()),
        Mark::Same => (Tone::Plain, elide(&span.text, at > 0, at + 1 < line.len())),
    };
    line.iter().enumerate().map(cell).collect()
}

/// Unchanged text, cut down to the words next to the edits before and after it.
fn elide(text: &str, keep_start: bool, keep_end: bool) -> String {
    if text.chars().nth(3 * CONTEXT_CHARS).is_none() {
        return text.to_owned();
    }
    let head = &text[..text.char_indices().nth(CONTEXT_CHARS).map_or(0, |(at, _)| at)];
    let tail = &text[text.char_indices().nth_back(CONTEXT_CHARS).map_or(0, |(at, _)| at)..];
    let head = if keep_start { head.rfind(' ').map_or(head, |at| &head[..=at]) } else { "" };
    let tail = if keep_end { tail.find(' ').map_or(tail, |at| &tail[at..]) } else { "" };
    format!("{head}…{tail}")
}
