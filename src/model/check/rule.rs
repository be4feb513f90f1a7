//! What a rule is made of, and how it explains itself.

use super::facts::{Facts, Project};
use super::findings::Findings;
use crate::model::workflow::File;
use crate::model::workflow::config::Level;
use crate::model::workflow::fault::Flaw;

pub struct Rule {
    pub id: &'static str,
    /// The level that it has unless `flowpin.toml` sets another.
    pub level: Level,
    pub summary: &'static str,
    pub(super) why: &'static str,
    pub(super) bad: &'static [ExamplePart],
    pub(super) good: &'static [ExamplePart],
    /// Empty for a rule that other code reports.
    pub(super) finders: &'static [Finder],
}

/// For the tests of the formats.
#[cfg(test)]
pub(super) static SAMPLE: Rule =
    Rule { id: "rule", level: Level::Error, summary: "", why: "", bad: &[], good: &[], finders: &[] };

pub(super) enum Finder {
    /// The faults of this kind that showed while the file was read.
    Flaw(Flaw),
    File(fn(&Project<'_>, &File, &mut Findings<'_>)),
    Workflow(fn(&Facts<'_>, &mut Findings<'_>)),
}

/// A piece of an example. `Top` and `Nodes` are the parts that matter of one workflow, called `example`.
#[derive(Clone, Copy)]
pub(super) enum ExamplePart {
    /// Top-level keys, without the braces around them.
    Top(&'static str),
    /// Nodes, without the brackets around them.
    Nodes(&'static str),
    /// Another file of the repository: its path and its text.
    Other(&'static str, &'static str),
}

impl Rule {
    /// Why the rule exists, with a bad and a good example, as Markdown.
    pub fn explain(&self) -> String {
        let Self { id, level, summary, why, .. } = self;
        let [bad, good] =
            [self.bad, self.good].map(|parts| parts.iter().map(ExamplePart::markdown).collect::<String>());
        format!("## {id}\n\n**{}**: {summary}\n\n{why}\n\n### Bad\n{bad}\n### Good\n{good}", level.name())
    }

    /// Whether `flowpin.toml` and `metadata.allow` apply. An error marks a file that can't run, so they don't.
    pub(super) fn is_adjustable(&self) -> bool {
        self.level != Level::Error
    }
}

impl ExamplePart {
    fn markdown(&self) -> String {
        let (title, language, text) = match *self {
            Self::Top(text) | Self::Nodes(text) => (String::new(), "json", text),
            Self::Other(path, text) => (format!("\n`{path}`:\n"), path.rsplit('.').next().unwrap_or_default(), text),
        };
        format!("{title}\n```{language}\n{}\n```\n", dedent(text))
    }
}

/// An example's text without the indentation that it has in its source file.
pub(super) fn dedent(text: &str) -> String {
    let lines = || text.trim_start_matches('\n').trim_end().lines();
    let margin = lines().filter_map(|line| line.find(|c| c != ' ')).min().unwrap_or(0);
    lines().map(|line| line.get(margin..).unwrap_or_default()).collect::<Vec<_>>().join("\n")
}
