//! Printing. A closed pipe is no error, and text from files and agents can't steer the terminal.

use std::io::Write;

use crate::model::check::{self, Diagnostic};
use crate::model::words;
use crate::model::workflow::Catalog;
use crate::model::workflow::config::Level;

pub fn has_color() -> bool {
    anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
}

/// Text that is already safe, or that is meant for another program.
pub fn raw(text: &str) {
    let _ = std::io::stdout().lock().write_all(text.as_bytes());
}

fn tame(text: &str) -> String {
    text.chars().filter(|c| !c.is_control() || matches!(c, '\n' | '\t')).collect()
}

pub fn line(text: impl AsRef<str>) {
    raw(&format!("{}\n", tame(text.as_ref())));
}

/// A line on standard error.
pub fn aside(text: impl AsRef<str>) {
    let _ = writeln!(std::io::stderr().lock(), "{}", tame(text.as_ref()));
}

pub fn json<T: serde::Serialize>(value: &T) {
    raw(&format!("{:#}\n", serde_json::json!(value)));
}

/// Rows with their columns lined up.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) {
    use unicode_width::UnicodeWidthStr;
    let rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(|cell| words::one_line(&cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    for row in &rows {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell}{}", " ".repeat(width - cell.width())));
        line(cells.collect::<Vec<_>>().join("  ").trim_end());
    }
}

pub fn diagnostics(diagnostics: &[Diagnostic], catalog: Option<&Catalog>) {
    if !diagnostics.is_empty() {
        raw(&format!("{}\n\n", check::format::text(diagnostics, catalog, has_color()).trim_end()));
    }
}

pub fn count(diagnostics: &[Diagnostic], level: Level) -> usize {
    diagnostics.iter().filter(|diagnostic| diagnostic.level == level).count()
}
