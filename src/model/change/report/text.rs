//! The report for a terminal.

use anstyle::{AnsiColor, Style};

use super::escape::visible;
use super::layout::{self, Row, Tone};
use crate::model::change::{Bump, Change, Comparison};
use crate::model::words;

/// Without colour, words are marked as `git diff --word-diff` marks them.
pub fn text(comparison: &Comparison, color: bool) -> String {
    let warnings =
        comparison.weakenings().map(|(change, weaker)| vec![(Tone::Breaking, format!("{} {weaker}", change.id))]);
    let lead = Some(warnings.collect::<Vec<_>>()).filter(|rows| !rows.is_empty());
    let all: Vec<_> = lead.into_iter().chain(comparison.all().map(|(kind, change)| rows(kind, change))).collect();
    if all.is_empty() {
        return "No changes.\n".into();
    }
    all.join(&Row::new()).iter().map(|row| line(row, color) + "\n").collect()
}

fn rows(kind: &str, change: &Change) -> Vec<Row> {
    let note = |text: String| vec![(Tone::Plain, format!("  {text}"))];
    let versions = layout::versions(change).map(|versions| format!("  {versions}")).unwrap_or_default();
    let mut rows = vec![vec![
        (Tone::Heading, format!("{} {}", kind.to_lowercase(), change.id)),
        (Tone::Plain, format!("{versions}  ({})", layout::verdict(change))),
    ]];
    rows.extend(Some(layout::tally(&change.detail)).filter(|tally| !tally.is_empty()).map(note));
    rows.extend((!change.reaches.is_empty()).then(|| note(format!("reaches {}", words::listed(&change.reaches, 20)))));
    rows.extend(change.closes.iter().map(|closing| vec![(Tone::Breaking, format!("  {closing}"))]));
    for reason in &change.reasons {
        let tone = if reason.bump == Bump::Major { Tone::Breaking } else { Tone::Faint };
        rows.push(vec![(tone, format!("  {:5}  ", reason.bump)), (Tone::Plain, reason.text.clone())]);
    }
    for block in layout::blocks(&change.detail) {
        rows.push(Row::new());
        rows.extend(block.into_iter().map(|row| [note(String::new()), row].concat()));
    }
    rows
}

fn line(row: &Row, color: bool) -> String {
    let red = AnsiColor::Red.on_default();
    let green = AnsiColor::Green.on_default();
    let cell = |(tone, text): &(Tone, String)| {
        let text = visible(text);
        let style = match tone {
            Tone::Struck if !color => return format!("[-{text}-]"),
            Tone::Inserted if !color => return format!("{{+{text}+}}"),
            _ if !color => return text,
            Tone::Plain => Style::new(),
            Tone::Heading => Style::new().bold(),
            Tone::Faint => Style::new().dimmed(),
            Tone::Breaking => red.bold(),
            Tone::Gone => red,
            Tone::New => green,
            // Underlined or struck through as well as coloured, so that a changed space shows.
            Tone::Struck => red.strikethrough(),
            Tone::Inserted => green.underline(),
        };
        format!("{style}{text}{style:#}")
    };
    row.iter().map(cell).collect::<String>().trim_end().to_owned()
}
