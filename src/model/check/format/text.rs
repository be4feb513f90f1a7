//! Diagnostics drawn on their source.

use std::collections::HashMap;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Renderer, Snippet};

use super::printable;
use crate::model::check::Diagnostic;
use crate::model::workflow::Catalog;
use crate::model::workflow::config::Level;

/// The characters shown of a line, which can hold a directive of several pages.
const WIDTH: usize = 100;
/// How many of them come before the span, where the line is cut.
const LEAD: usize = 30;

pub fn text(diagnostics: &[Diagnostic], catalog: Option<&Catalog>, color: bool) -> String {
    // Wide enough that the renderer never cuts an excerpt again, even one of double-width characters.
    let renderer = if color { Renderer::styled() } else { Renderer::plain() }.term_width(4 * WIDTH);
    let mut files: HashMap<&str, Vec<&str>> = HashMap::new();
    let draw = |diagnostic: &Diagnostic| {
        let line = catalog.and_then(|catalog| catalog.file(&diagnostic.path)).and_then(|file| {
            let lines = files.entry(&file.path).or_insert_with(|| file.text.lines().collect());
            lines.get(diagnostic.line.checked_sub(1)?).copied()
        });
        line.map_or_else(|| bare(diagnostic), |line| drawn(diagnostic, line, &renderer))
    };
    diagnostics.iter().map(draw).collect::<Vec<_>>().join("\n")
}

fn clean(text: &str) -> String {
    text.chars().map(printable).collect()
}

fn bare(diagnostic: &Diagnostic) -> String {
    let Diagnostic { rule, level, message, hint, path, line, column, .. } = diagnostic;
    let title = clean(&format!("{path}:{line}:{column}: {}[{rule}]: {message}", level.name()));
    if hint.is_empty() { format!("{title}\n") } else { format!("{title}\n  help: {}\n", clean(hint)) }
}

fn drawn(diagnostic: &Diagnostic, line: &str, renderer: &Renderer) -> String {
    let level = match diagnostic.level {
        Level::Error => annotate_snippets::Level::ERROR,
        Level::Warning => annotate_snippets::Level::WARNING,
        Level::Advice | Level::Off => annotate_snippets::Level::INFO.with_name("advice"),
    };
    let end = if diagnostic.end_line > diagnostic.line { usize::MAX } else { diagnostic.end_column };
    let (source, span) = excerpt(line, diagnostic.column.saturating_sub(1)..end.saturating_sub(1));
    let help = (!diagnostic.hint.is_empty()).then(|| annotate_snippets::Level::HELP.message(clean(&diagnostic.hint)));
    let snippet = Snippet::source(source).path(clean(&diagnostic.path)).line_start(diagnostic.line);
    let group = Group::with_title(level.primary_title(clean(&diagnostic.message)).id(clean(&diagnostic.rule)))
        .element(snippet.annotation(AnnotationKind::Primary.span(span)))
        .elements(help);
    with_column(&renderer.render(&[group]), diagnostic.column)
}

/// Corrects the `path:line:column` under the title, where the renderer counts from the start of the excerpt.
fn with_column(rendered: &str, column: usize) -> String {
    let corrected = |(index, line): (usize, &str)| match line.rsplit_once(':') {
        Some((origin, rest)) if index == 1 => {
            format!("{origin}:{column}{}\n", rest.trim_start_matches(|c: char| c.is_ascii_digit()))
        }
        _ => format!("{line}\n"),
    };
    rendered.lines().enumerate().map(corrected).collect()
}

/// The part of a line around a span of characters, and the span's bytes in that part.
fn excerpt(line: &str, span: Range<usize>) -> (String, Range<usize>) {
    let length = line.chars().count();
    let start = span.start.min(length);
    let first = start.saturating_sub(LEAD).min(length.saturating_sub(WIDTH));
    let last = length.min(first + WIDTH);
    let cut = |is_cut: bool| is_cut.then_some('…').into_iter();
    let shown = line.chars().skip(first).take(WIDTH).map(printable);
    let source: String = cut(first > 0).chain(shown).chain(cut(last < length)).collect();
    let byte = |column: usize| {
        source.char_indices().nth(column - first + usize::from(first > 0)).map_or(source.len(), |(at, _)| at)
    };
    let span = byte(start)..byte(span.end.clamp(start, last));
    (source, span)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::check::rule::SAMPLE;
    use crate::model::workflow::fault::Place;

    const PATH: &str = "playbooks/a.md";

    fn draw(source: &str, span: Range<usize>) -> String {
        let catalog = Catalog::of(&[(PATH, source)]);
        let diagnostic =
            Diagnostic::new(&SAMPLE, Level::Advice, &catalog.files()[0], &Place::Bytes(span), "bad", "fix");
        text(&[diagnostic], Some(&catalog), false)
    }

    #[test]
    fn draws_the_span_under_its_line() {
        let expected = "advice[rule]: bad\n --> playbooks/a.md:2:4\n  |\n2 | ёж two\n  |    ^^^\n  |\n  = help: fix\n";
        assert_eq!(draw("one\nёж two\n", 9..12), expected);
    }

    #[test]
    fn cuts_a_long_line_and_keeps_its_column() {
        let drawn = draw(&format!("{0}HERE{0}", "я".repeat(5_000)), 10_000..10_004);
        assert!(drawn.contains("a.md:1:5001"), "{drawn}");
        assert!(drawn.contains("яHEREя"), "{drawn}");
        assert!(drawn.contains(" ^^^^\n"), "{drawn}");
        assert!(drawn.lines().all(|line| line.chars().count() < 110), "{drawn}");
    }

    #[test]
    fn without_a_source_gives_one_line_and_the_hint() {
        let diagnostic = Diagnostic::about(&SAMPLE, Level::Error, PATH, "bad\u{1b}[2J\nnews", "fix");
        assert_eq!(
            text(&[diagnostic], None, true),
            "playbooks/a.md:1:1: error[rule]: bad\u{fffd}[2J news\n  help: fix\n"
        );
    }

    proptest! {
        #[test]
        fn any_span_draws_without_control_characters(
            source in "[a я漢\u{301}\u{200d}\u{1b}\u{9b}\u{202e}\t\r\n]{0,8}[ a漢\u{301}\u{7}]{0,200}",
            (line, column, end_line, end_column) in (0..4usize, 0..220usize, 0..4usize, 0..220usize),
        ) {
            let about = Diagnostic::about(&SAMPLE, Level::Error, PATH, &source, &source);
            let diagnostic = Diagnostic { line, column, end_line, end_column, ..about };
            let drawn = text(&[diagnostic], Some(&Catalog::of(&[(PATH, &source)])), false);
            prop_assert!(drawn.chars().all(|c| c == '\n' || printable(c) == c));
        }
    }
}
