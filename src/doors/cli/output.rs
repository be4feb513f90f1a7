//! Printing. Text from files and agents can't steer the terminal, and output that was lost fails the command.

use std::io::{ErrorKind, Write};

use parking_lot::Mutex;
use serde::Serialize;

use crate::model::check::{self, Diagnostic};
use crate::model::error::{Error, Result};
use crate::model::words;
use crate::model::workflow::Catalog;

/// Whether the answer is yes.
pub type Answer = Result<bool>;

/// For a command whose exit code 1 means that the work has failed, and nothing else.
pub fn never_a_no(mut error: Error) -> Error {
    error.kind = crate::model::error::ErrorKind::Unavailable;
    error
}

#[derive(clap::Args, Clone, Copy)]
pub struct Output {
    /// How to report
    #[arg(long, value_enum, default_value_t, global = true)]
    pub format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// The first write to standard output that failed.
static FAILURE: Mutex<Option<std::io::Error>> = Mutex::new(None);

fn remember(written: std::io::Result<()>) {
    // A closed pipe only means that the reader has seen enough, as with `| head`.
    if let Err(error) = written
        && error.kind() != ErrorKind::BrokenPipe
    {
        FAILURE.lock().get_or_insert(error);
    }
}

/// Fails if any of the command's output was lost.
pub fn finish() -> Result<()> {
    remember(std::io::stdout().flush());
    FAILURE.lock().take().map_or(Ok(()), |error| Err(Error::io("write to", "standard output".as_ref())(error)))
}

/// Prints what the parser of the arguments has to say, and gives the exit code for it.
pub fn usage(message: &clap::Error) -> u8 {
    remember(message.print());
    if message.use_stderr() { 2 } else { 0 }
}

impl Output {
    /// Prints an operation's output as JSON, or else through `as_text`.
    pub fn print<T: Serialize>(self, value: &T, as_text: impl FnOnce(&T)) {
        match self.format {
            Format::Json => json(value),
            Format::Text => as_text(value),
        }
    }
}

pub fn has_color() -> bool {
    anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
}

/// Text that is already safe, or that is meant for another program.
pub fn raw(text: &str) {
    remember(std::io::stdout().lock().write_all(text.as_bytes()));
}

/// The output of a program that flowpin runs, as that wrote it.
pub fn pass_on(bytes: &[u8], is_error: bool) {
    if is_error {
        let _ = std::io::stderr().lock().write_all(bytes);
    } else {
        let mut stdout = std::io::stdout().lock();
        remember(stdout.write_all(bytes).and_then(|()| stdout.flush()));
    }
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

pub fn json(value: &impl Serialize) {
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
