//! Workflow commands, which GitHub Actions turns into annotations.

use super::printable;
use crate::model::check::Diagnostic;
use crate::model::workflow::config::Level;

pub fn github(diagnostics: &[Diagnostic]) -> String {
    diagnostics.iter().map(command).collect()
}

fn command(diagnostic: &Diagnostic) -> String {
    let Diagnostic { rule, level, message, hint, path, line, column, end_line, end_column, .. } = diagnostic;
    let name = match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Advice | Level::Off => "notice",
    };
    // GitHub takes columns only within one line.
    let columns = if line == end_line { format!(",col={column},endColumn={end_column}") } else { String::new() };
    let text = data(&if hint.is_empty() { message.clone() } else { format!("{message}\nhelp: {hint}") });
    format!(
        "::{name} file={},line={line},endLine={end_line}{columns},title={}::{text}\n",
        property(path),
        property(rule)
    )
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").chars().map(printable).collect()
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::check::rule::SAMPLE;

    #[test]
    fn a_file_cannot_start_a_command_of_its_own() {
        let diagnostic = Diagnostic::about(&SAMPLE, Level::Advice, "a,b:c.json", "50%\r\n::error::x", "fix it");
        assert_eq!(
            github(&[diagnostic]),
            "::notice file=a%2Cb%3Ac.json,line=1,endLine=1,col=1,endColumn=1,title=rule\
             ::50%25%0D%0A::error::x%0Ahelp: fix it\n"
        );
    }

    #[test]
    fn a_span_of_several_lines_has_no_columns() {
        let diagnostic = Diagnostic { end_line: 3, ..Diagnostic::about(&SAMPLE, Level::Error, "a.json", "bad", "") };
        assert_eq!(github(&[diagnostic]), "::error file=a.json,line=1,endLine=3,title=rule::bad\n");
    }
}
