//! Playbooks: Markdown with optional front matter.

use std::ops::Range;

use semver::Version;
use serde_json::json;
use yaml_rust2::parser::{Event, Parser};

use super::fault::{Flaw, Place};
use super::parse::fields::Faults;
use super::template::Template;
use super::{names, parse, value};

#[derive(Debug)]
pub struct Playbook {
    /// `name`, or `owner/name`.
    pub name: String,
    pub declared: Version,
    pub description: String,
    pub body: Template,
    /// Where the body starts in the file's text.
    offset: usize,
    /// Identifies the description and the body.
    pub digest: String,
}

/// The front matter without its fences, and the rest. Line ends must be `\n`.
pub fn split(text: &str) -> (Option<&str>, &str) {
    let Some(after) = text.strip_prefix("---\n") else { return (None, text) };
    let mut end = 0;
    for line in after.split_inclusive('\n') {
        if line.trim_end() == "---" {
            return (Some(&after[..end]), &after[end + line.len()..]);
        }
        end += line.len();
    }
    (None, text)
}

impl Playbook {
    /// Reads text whose line ends are `\n`.
    pub fn parse(name: &str, text: &str, faults: &Faults) -> Self {
        if !names::is_valid_playbook(name) {
            let hint = format!("keep it at `playbooks/<name>.md` or `playbooks/<owner>/<name>.md`; {}", names::RULE);
            faults.add(Flaw::Id, Place::Bytes(0..0), format!("`{name}` can't be the name of a playbook"), hint);
        }
        let (front, rest) = split(text);
        let fields = front_matter(front.unwrap_or_default()).unwrap_or_else(|error| {
            let hint = "quote a value that holds a colon";
            faults.add(Flaw::Shape, Place::Bytes(0..3), format!("the front matter is not YAML: {error}"), hint);
            Vec::new()
        });
        let field = |key: &str| fields.iter().find(|(name, _)| name == key).map(|(_, value)| value.trim());
        let declared = field("version").and_then(|given| {
            parse::version(given).or_else(|| {
                let start = text.find("version").unwrap_or(0);
                let place = Place::Bytes(start..start + 7);
                let hint = "write three numbers, such as `1.0.0`";
                faults.add(Flaw::Shape, place, format!("`{given}` is not a version"), hint);
                None
            })
        });
        let (body, errors) = Template::parse(rest.strip_suffix('\n').unwrap_or(rest));
        let description = field("description").unwrap_or_default().to_owned();
        let playbook = Self {
            name: name.to_owned(),
            declared: declared.unwrap_or(Version::new(1, 0, 0)),
            digest: value::digest(&json!([description, body.source()])),
            description,
            body,
            offset: text.len() - rest.len(),
        };
        errors
            .into_iter()
            .for_each(|error| faults.add(Flaw::Template, playbook.place(error.span), error.message, error.hint));
        playbook
    }

    /// The place in the file of a span of the body.
    pub fn place(&self, span: Range<usize>) -> Place {
        Place::Bytes(self.offset + span.start..self.offset + span.end)
    }
}

/// The top-level scalars. Reading events rather than a document means that no alias is ever expanded.
fn front_matter(text: &str) -> Result<Vec<(String, String)>, yaml_rust2::ScanError> {
    let mut parser = Parser::new_from_str(text);
    let mut depth = 0;
    let mut flat = Vec::new();
    loop {
        match parser.next_token()?.0 {
            Event::StreamEnd => break,
            Event::Scalar(text, ..) if depth == 1 => flat.push(text),
            Event::Alias(_) if depth == 1 => flat.push(String::new()),
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                flat.extend((depth == 1).then(String::new));
                depth += 1;
            }
            Event::MappingEnd | Event::SequenceEnd => depth -= 1,
            _ => {}
        }
    }
    Ok(flat.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect())
}
