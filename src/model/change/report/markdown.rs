//! The report for a pull request: what matters most comes first, and the whole fits in one comment.

use super::escape::{code, html, inline};
use super::layout::{self, Block, Row, Tone};
use super::picture;
use crate::model::change::{Bump, Change, Comparison, Reason};
use crate::model::words;

/// GitHub refuses a comment of more than 65,536 characters. The difference is for the closing note, and for
/// whatever the poster adds.
const COMMENT_BYTES: usize = 62_000;
const TABLE_BYTES: usize = 8_000;
const BREAKING_BYTES: usize = 10_000;
const REACH_BYTES: usize = 3_000;
/// For all of the caller's sections together.
const SECTIONS_BYTES: usize = 12_000;
/// With less than this, the details of a workflow aren't worth opening.
const LEAST_DETAIL_BYTES: usize = 4_000;
/// The least that a node is cut down to before later nodes are left out instead.
const LEAST_BLOCK_BYTES: usize = 500;
/// Kept free for closing tags and for saying what was left out.
const NOTE_BYTES: usize = 400;
const LINE_CHARS: usize = 400;
const NAME_CHARS: usize = 100;
/// `<pre>` doesn't wrap, and this is about the width of a comment.
const COLUMNS: usize = 110;

/// Lines of plain text under a heading, such as the diagnostics that a change brings.
#[derive(Clone, Debug)]
pub struct Section {
    pub title: String,
    pub lines: Vec<String>,
}

impl Section {
    pub fn of_diagnostics(diagnostics: &[impl ToString]) -> Self {
        let lines = diagnostics.iter().map(ToString::to_string).collect();
        Self { title: "Diagnostics that this change brings".to_owned(), lines }
    }

    pub fn of_traffic(lines: Vec<String>) -> Self {
        Self { title: "How the changed nodes fare now".to_owned(), lines }
    }

    pub fn of_trials(lines: Vec<String>) -> Self {
        Self { title: "Tried on real agents".to_owned(), lines }
    }

    pub fn of_replays(lines: Vec<String>) -> Self {
        Self { title: "Recorded runs, replayed".to_owned(), lines }
    }
}

pub fn markdown(comparison: &Comparison, sections: &[Section]) -> String {
    let mut changes: Vec<_> = comparison.all().collect();
    changes.sort_by_key(|(_, change)| std::cmp::Reverse(change.bump));

    let mut page = Page { text: "## Workflow changes\n\n".into(), cut: false };
    if changes.is_empty() {
        page.text.push_str("No workflow or playbook changed.\n\n");
    }
    let weakening =
        comparison.weakenings().map(|(change, weaker)| format!("- {} {}\n", name(change), line(&weaker.to_string())));
    page.list("### Weaker evidence\n\n", weakening.collect(), REACH_BYTES);
    let scripts = changes.iter().filter(|(_, change)| !change.code.is_empty());
    let scripts =
        scripts.map(|(_, change)| format!("- {}: {}\n", name(change), line(&words::listed(&change.code, 10))));
    page.list(&format!("### Changes {}\n\n", layout::CODE), scripts.collect(), REACH_BYTES);
    let header = "| Name | Kind | Before | After | Change |\n| --- | --- | --- | --- | --- |\n";
    page.list(header, changes.iter().map(|(kind, change)| table_row(kind, change)).collect(), TABLE_BYTES);
    let breaking = changes.iter().flat_map(|(_, change)| {
        let major = change.reasons.iter().filter(|reason| reason.bump == Bump::Major);
        major.map(|reason| format!("- {}: {}\n", name(change), line(&reason.text)))
    });
    page.list("### Breaking changes\n\n", breaking.collect(), BREAKING_BYTES);
    let closing = changes.iter().flat_map(|(_, change)| {
        change.closes.iter().map(|closing| format!("- {} {}\n", name(change), line(&closing.to_string())))
    });
    page.list("### Releases that this closes\n\n", closing.collect(), REACH_BYTES);
    let reaching = changes.iter().filter(|(_, change)| !change.reaches.is_empty());
    let reach = |(kind, change): &(&str, &Change)| {
        format!("- {kind} {} reaches {}\n", name(change), line(&words::listed(&change.reaches, 10)))
    };
    page.list("### Workflows reached\n\n", reaching.map(reach).collect(), REACH_BYTES);

    let sections: Vec<_> = sections.iter().filter(|section| !section.lines.is_empty()).collect();
    let end = page.text.len() + SECTIONS_BYTES;
    for (done, section) in sections.iter().enumerate() {
        let room = end.saturating_sub(page.text.len()) / (sections.len() - done);
        let lines = section.lines.iter().map(|text| format!("- {}\n", line(text))).collect();
        page.list(&format!("### {}\n\n", line(&section.title)), lines, room);
    }
    page.all_details(&changes);
    if page.cut {
        page.text.push_str("_This report was cut to fit in a comment. `flowpin diff` shows the whole change._\n");
    }
    page.text
}

fn name(change: &Change) -> String {
    code(&words::clip(&change.id, NAME_CHARS))
}

/// Anyone's text as one short line of Markdown, in which it stays text.
pub fn line(text: &str) -> String {
    inline(&words::one_line(&words::clip(text, LINE_CHARS)))
}

fn table_row(kind: &str, change: &Change) -> String {
    let [from, to] = [&change.from, &change.to].map(|version| version.as_ref().map_or("–".into(), ToString::to_string));
    let strong = if change.bump == Bump::Major { "**" } else { "" };
    let verdict = line(&layout::verdict(change));
    format!("| {} | {} | {from} | {to} | {strong}{verdict}{strong} |\n", name(change), kind.to_lowercase())
}

/// How many of the items, from the first on, fit in so many bytes.
fn fitting(items: &[String], mut room: usize) -> usize {
    items.iter().map_while(|item| room.checked_sub(item.len()).map(|left| room = left)).count()
}

struct Page {
    text: String,
    /// Whether anything was left out.
    cut: bool,
}

impl Page {
    /// Adds at most `room` bytes, and nothing where there are no items.
    fn list(&mut self, heading: &str, items: Vec<String>, room: usize) {
        if items.is_empty() {
            return;
        }
        let Some(room) = room.checked_sub(heading.len() + NOTE_BYTES) else {
            self.cut = true;
            return;
        };
        let shown = fitting(&items, room);
        self.text.extend([heading, &items[..shown].concat(), "\n"]);
        self.left_out(items.len() - shown, "more line");
    }

    fn left_out(&mut self, count: usize, noun: &str) {
        if count > 0 {
            self.cut = true;
            self.text.push_str(&format!("_Left out: {}._\n\n", words::count(count, noun)));
        }
    }

    /// Small changes are shown whole, and the large ones share what they leave.
    fn all_details(&mut self, changes: &[(&str, &Change)]) {
        let mut room = COMMENT_BYTES.saturating_sub(self.text.len());
        let shown = &changes[..changes.len().min(room / LEAST_DETAIL_BYTES)];
        let mut pages: Vec<Page> = shown.iter().map(|(kind, change)| Self::details(kind, change, room)).collect();
        let mut by_size: Vec<usize> = (0..pages.len()).collect();
        by_size.sort_by_key(|at| pages[*at].text.len());
        for (done, at) in by_size.into_iter().enumerate() {
            let share = room / (shown.len() - done);
            if pages[at].text.len() > share {
                pages[at] = Self::details(shown[at].0, shown[at].1, share);
            }
            room = room.saturating_sub(pages[at].text.len());
        }
        for page in pages {
            self.text.push_str(&page.text);
            self.cut |= page.cut;
        }
        self.left_out(changes.len() - shown.len(), "more changed file");
    }

    /// One file, in at most `room` bytes.
    fn details(kind: &str, change: &Change, room: usize) -> Self {
        let heading = format!("### {kind} {}\n\n", name(change));
        let mut page = Self { text: heading.clone(), cut: false };
        let tally = layout::tally(&change.detail);
        if !tally.is_empty() {
            page.text.push_str(&format!("{tally}.\n\n"));
        }
        if let Some(picture) = picture::of(&change.detail) {
            if picture.len() <= room / 4 {
                page.text.push_str(&picture);
            } else {
                page.cut = true;
                page.text.push_str("_Left out: the picture._\n\n");
            }
        }
        let reason = |reason: &Reason| format!("- {}: {}\n", reason.bump, line(&reason.text));
        let reasons: Vec<_> = change.reasons.iter().filter(|it| it.bump != Bump::Major).map(reason).collect();
        if !reasons.is_empty() {
            let title = words::count(reasons.len(), "compatible change");
            page.text.push_str(&format!("<details><summary>{title}</summary>\n\n"));
            page.list("", reasons, (room / 8).max(2 * NOTE_BYTES));
            page.text.push_str("</details>\n\n");
        }
        page.blocks(layout::blocks(&change.detail).collect(), room.saturating_sub(page.text.len() + NOTE_BYTES));
        if page.text == heading {
            page.text.clear();
        }
        page
    }

    fn blocks(&mut self, blocks: Vec<Block>, room: usize) {
        if blocks.is_empty() {
            return;
        }
        let blocks: Vec<Vec<String>> = blocks.iter().map(|block| block.iter().flat_map(wrapped).collect()).collect();
        // Where not everything fits, the longest are cut first, so that none crowds out the nodes after it.
        let sizes: Vec<usize> = blocks.iter().map(|lines| lines.iter().map(String::len).sum::<usize>() + 1).collect();
        let mut most = room;
        while most > LEAST_BLOCK_BYTES && sizes.iter().map(|size| most.min(*size)).sum::<usize>() > room {
            most -= most / 10;
        }
        let texts: Vec<String> = blocks.iter().map(|lines| self.clipped(lines, most)).collect();
        let shown = fitting(&texts, room);
        self.text.push_str("<details open><summary>What changed</summary>\n\n<pre>\n");
        self.text.extend([texts[..shown].concat().trim_end(), "\n</pre>\n</details>\n\n"]);
        self.left_out(texts.len() - shown, "more changed part");
    }

    fn clipped(&mut self, lines: &[String], room: usize) -> String {
        if fitting(lines, room.saturating_sub(1)) == lines.len() {
            return lines.concat() + "\n";
        }
        self.cut = true;
        let note = |count| format!("     ⋮ left out: {}\n\n", words::count(count, "line"));
        let shown = fitting(lines, room.saturating_sub(note(lines.len()).len()));
        lines[..shown].concat() + &note(lines.len() - shown)
    }
}

/// One row as lines of HTML. None starts in the first column, where GitLab would look for a command.
fn wrapped(row: &Row) -> Vec<String> {
    let margin = row.iter().flat_map(|(_, text)| text.chars()).take_while(|c| *c == ' ').take(6).count() + 4;
    let mut lines = Vec::new();
    let mut line = String::from(" ");
    let mut column = 1;
    for (tone, text) in row {
        let (open, close) = match tone {
            Tone::Heading | Tone::Breaking => ("<b>", "</b>"),
            Tone::Struck => ("<del>", "</del>"),
            Tone::Inserted => ("<ins>", "</ins>"),
            Tone::Plain | Tone::Faint | Tone::Gone | Tone::New => ("", ""),
        };
        line.push_str(open);
        for piece in text.split_inclusive(' ').flat_map(pieces) {
            let width = piece.chars().count();
            if column + width > COLUMNS && column > margin {
                let ended = line.strip_suffix(open).map_or_else(|| format!("{line}{close}"), str::to_owned);
                lines.push(ended + "\n");
                line = format!("{:margin$}{open}", "");
                column = margin;
            }
            line.push_str(&html(piece));
            column += width;
        }
        line.push_str(close);
    }
    lines.push(format!("{}\n", line.trim_end()));
    lines
}

/// A word in pieces that each fit on a line.
fn pieces(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = word.split_at(word.char_indices().nth(COLUMNS / 2).map_or(word.len(), |(at, _)| at));
        word = rest;
        (!piece.is_empty()).then_some(piece)
    })
}
