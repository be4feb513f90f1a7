//! What a rule is made of, and how it explains itself.

use serde_json::Value;

use super::facts::{Facts, Project};
use super::findings::Findings;
use crate::model::change;
use crate::model::workflow::File;
use crate::model::workflow::config::Level;
use crate::model::workflow::fault::Flaw;
use crate::model::workflow::syntax::Syntax;

/// The errors that an author may mean, and then has to own up to at the node.
const WAYS_ROUND_A_LOCK: [&str; 2] = ["caller-skips-lock", "teleport-skips-lock"];

pub struct Rule {
    pub id: &'static str,
    /// The level that it has unless `flowpin.toml` sets another.
    pub level: Level,
    pub summary: &'static str,
    pub(super) why: &'static str,
    pub(super) bad: &'static [ExamplePart],
    pub(super) good: Good,
    /// Empty for a rule that other code reports.
    pub(super) finders: &'static [Finder],
}

/// For the tests of the formats.
#[cfg(test)]
pub(super) static SAMPLE: Rule =
    Rule { id: "rule", level: Level::Error, summary: "", why: "", bad: &[], good: Good::Rewrite(&[]), finders: &[] };

pub(super) enum Finder {
    /// The faults of this kind that showed while the file was read.
    Flaw(Flaw),
    File(fn(&Project<'_>, &File, &mut Findings<'_>)),
    Workflow(fn(&Facts<'_>, &mut Findings<'_>)),
}

/// How the bad example is put right.
pub(super) enum Good {
    /// By replacing the first text with the second.
    Fix(&'static str, &'static str),
    /// By several such replacements, in order.
    Fixes(&'static [Edit<'static>]),
    Rewrite(&'static [ExamplePart]),
}

/// A text, and what replaces it.
pub(super) type Edit<'a> = (&'a str, &'a str);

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
        // An example whose fault lies in its JSON text can't be shown in any other form.
        let has_yaml = self.bad.iter().all(|part| !part.is_json() || part.value(&[]).is_some());
        let bad: String = self.bad.iter().map(|part| part.markdown(&[], has_yaml)).collect();
        let (parts, fixes) = self.good_example();
        let good: String = parts.iter().map(|part| part.markdown(&fixes, has_yaml)).collect();
        format!("## {id}\n\n**{}**: {summary}\n\n{why}\n\n### Bad\n{bad}\n### Good\n{good}", level.name())
    }

    /// The parts of the good example, and the edits to make in each.
    pub(super) fn good_example(&self) -> (&'static [ExamplePart], Vec<Edit<'static>>) {
        match self.good {
            Good::Fix(from, to) => (self.bad, vec![(from, to)]),
            Good::Fixes(edits) => (self.bad, edits.to_vec()),
            Good::Rewrite(parts) => (parts, Vec::new()),
        }
    }

    /// Whether `flowpin.toml` may set its level.
    pub(super) fn is_adjustable(&self) -> bool {
        self.level != Level::Error
    }

    /// Whether a node's `metadata.allow` applies. Other errors mark a file that can't run.
    pub(super) fn can_be_allowed(&self) -> bool {
        self.is_adjustable() || WAYS_ROUND_A_LOCK.contains(&self.id)
    }
}

impl ExamplePart {
    pub(super) fn text(&self, edits: &[Edit<'_>]) -> String {
        let (Self::Top(text) | Self::Nodes(text) | Self::Other(_, text)) = *self;
        edits.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
    }

    fn is_json(&self) -> bool {
        !matches!(self, Self::Other(path, _) if Syntax::named_by(path) != Some(Syntax::Json))
    }

    /// The part as the keys of a file.
    fn value(&self, edits: &[Edit<'_>]) -> Option<Value> {
        let text = self.text(edits);
        Syntax::Json.parse_whole(&match self {
            _ if !self.is_json() => return None,
            Self::Top(_) => format!("{{{text}}}"),
            Self::Other(path, _) if !path.starts_with("workflows/") => text,
            Self::Nodes(_) | Self::Other(..) => format!(r#"{{"nodes": [{text}]}}"#),
        })
    }

    fn markdown(&self, edits: &[Edit<'_>], as_yaml: bool) -> String {
        let path = if let Self::Other(path, _) = *self { Some(path) } else { None };
        let (language, text) = match self.value(edits).filter(|_| as_yaml) {
            Some(value) => ("yaml", change::rewrite(Syntax::Yaml, "", &value)),
            None => (path.and_then(|path| path.rsplit('.').next()).unwrap_or("json"), dedent(&self.text(edits))),
        };
        let name = path.and_then(|path| path.rsplit_once('.')).map(|(name, _)| format!("\n`{name}.{language}`:\n"));
        format!("{}\n```{language}\n{}\n```\n", name.unwrap_or_default(), text.trim_end())
    }
}

/// An example's text without the indentation that it has in its source file.
pub(super) fn dedent(text: &str) -> String {
    let lines = || text.trim_start_matches('\n').trim_end().lines();
    let margin = lines().filter_map(|line| line.find(|c| c != ' ')).min().unwrap_or(0);
    lines().map(|line| line.get(margin..).unwrap_or_default()).collect::<Vec<_>>().join("\n")
}
