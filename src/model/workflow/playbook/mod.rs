//! Playbooks: Markdown with optional front matter, which may well have been written for another tool.

pub mod front_matter;
mod scope;
#[cfg(test)]
mod tests;

use std::ops::Range;

use semver::Version;
use serde_json::json;

use self::front_matter::{Field, Parts};
use super::fault::{Flaw, Place, SyntaxError};
use super::parse::fields::Faults;
use super::template::{BrokenBlock, Template};
use super::{names, parse, value};

/// Those of the front matter that flowpin reads.
const KEYS: [&str; 3] = ["description", "version", "template"];

#[derive(Debug)]
pub struct Playbook {
    /// `name`, or `owner/name`.
    pub name: String,
    pub declared: Version,
    pub description: String,
    /// False where the front matter turns tags off. The body then has none.
    pub is_template: bool,
    pub body: Template,
    /// These stay as written, and are faults only to a workflow that defines their names.
    pub broken_blocks: Vec<BrokenBlock>,
    /// What has no effect in the front matter, though it seems meant to. The spans count from the start of the file.
    pub ignored: Vec<SyntaxError>,
    /// Where the body starts in the file's text.
    offset: usize,
    /// Identifies the description and the body.
    pub digest: String,
}

impl Playbook {
    /// Reads text whose line ends are `\n`. `prefix` is that of its import.
    pub fn parse(prefix: &str, name: &str, text: &str, faults: &Faults) -> Self {
        if !names::is_valid_playbook(name) {
            let hint = format!("keep it at `playbooks/<name>.md` or `playbooks/<owner>/<name>.md`; {}", names::RULE);
            faults.add(Flaw::Id, Place::Bytes(0..0), format!("`{name}` can't be the name of a playbook"), hint);
        }
        let (name, parts) = (&format!("{prefix}{name}"), front_matter::split(text));
        let [description, version, template] = KEYS.map(|key| front_matter::field(parts.front, key));
        let description = description.map(|field| field.text).unwrap_or_default();
        front_matter::cut(parts, "description").into_iter().for_each(|fault| faults.push(fault));
        let is_template = !template.as_ref().is_some_and(|field| field.text.eq_ignore_ascii_case("false"));
        let source = without_last_newline(parts.rest);
        let (body, broken_blocks) = if is_template {
            Template::of_playbook(prefix, name, source)
        } else {
            (Template::plain(source), Vec::new())
        };

        // Tags hold digests, so each file keeps the one that it has always had: under a fence with blanks after it, that
        // of the whole text. `template: false` counts only where it can make a difference.
        let identity = match parts.opening {
            "" | "---\n" if !is_template && source.contains("{{") => json!([description, source, false]),
            "" | "---\n" => json!([description, source]),
            _ => json!(["", without_last_newline(text)]),
        };
        Self {
            name: name.to_owned(),
            declared: version.as_ref().and_then(|field| parse::version(&field.text)).unwrap_or(Version::new(1, 0, 0)),
            description,
            is_template,
            body,
            broken_blocks,
            ignored: ignored(parts, version, template),
            offset: text.len() - parts.rest.len(),
            digest: value::digest(&identity),
        }
    }

    /// What decides the text that a run gets.
    pub fn wording(&self) -> (&str, bool) {
        (self.body.source(), self.is_template)
    }

    /// The bytes in the file of a span of the body.
    pub fn in_file(&self, span: Range<usize>) -> Range<usize> {
        self.offset + span.start..self.offset + span.end
    }

    /// The place in the file of a span of the body.
    pub fn place(&self, span: Range<usize>) -> Place {
        Place::Bytes(self.in_file(span))
    }
}

fn without_last_newline(text: &str) -> &str {
    text.strip_suffix('\n').unwrap_or(text)
}

fn ignored(parts: Parts<'_>, version: Option<Field>, template: Option<Field>) -> Vec<SyntaxError> {
    let prose = front_matter::prose(parts.front).map(|line| {
        let message =
            "this text stands between two `---` at the top, so it is front matter and the agent never sees it";
        let hint = "move it below the second `---`, or remove the first if that is meant as a rule";
        SyntaxError::new(line, message, hint)
    });
    let version = version.filter(|field| parse::version(&field.text).is_none()).map(|Field { text, span }| {
        let message = format!("`{text}` is not a version, and is ignored");
        SyntaxError::new(span, message, "write three numbers, such as `1.0.0`")
    });
    // Any other value is another tool's, such as the name of a layout.
    let means_false = |field: &Field| ["no", "off", "0"].contains(&field.text.to_lowercase().as_str());
    let template = template.filter(means_false).map(|Field { text, span }| {
        SyntaxError::new(span, format!("`template: {text}` leaves the tags on"), "write `template: false`")
    });
    let misspelt = front_matter::misspelt(parts.front, &KEYS).into_iter().map(|(span, meant)| {
        SyntaxError::new(
            span.clone(),
            format!("`{}` has no effect", &parts.front[span]),
            format!("did you mean `{meant}`?"),
        )
    });
    let offset = parts.opening.len();
    let in_file = |it: SyntaxError| SyntaxError { span: offset + it.span.start..offset + it.span.end, ..it };
    [prose, version, template].into_iter().flatten().chain(misspelt).map(in_file).collect()
}
