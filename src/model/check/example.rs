//! Completes the parts of an example into a repository, for tests.

use serde_json::{Value, json};

use super::rule::{Edit, ExamplePart, Rule, dedent};
use super::{Diagnostic, run};
use crate::model::workflow::Catalog;
use crate::model::workflow::config::Level;
use crate::model::workflow::value::entries;

pub const EVERYTHING: Level = Level::Advice;

/// A workflow of these keys and nodes, with a start before the first node and an `end` where a connection names one.
pub fn workflow(top: &str, nodes: &str) -> String {
    let given: Vec<Value> = serde_json::from_str(&format!("[{nodes}]")).unwrap_or_default();
    let first = given.first().map_or(json!("end"), |node| node["id"].clone());
    let start = json!({"id": "start", "type": "start", "connections": {"default": first}}).to_string();
    let has_start = given.iter().any(|node| node["type"] == "start" || node["id"] == "start");
    let needs_end = given.is_empty() || given.iter().flat_map(|it| entries(&it["connections"])).any(|it| it.1 == "end");
    let has_end = !needs_end || given.iter().any(|node| node["id"] == "end");
    let join =
        |parts: &[&str]| parts.iter().filter(|it| !it.trim().is_empty()).copied().collect::<Vec<_>>().join(",\n");
    let end = r#"{"id": "end", "type": "end"}"#;
    let nodes = join(&[if has_start { "" } else { &start }, nodes, if has_end { "" } else { end }]);
    let metadata = r#""metadata": {"name": "Example", "version": "1.0.0", "description": "An example"}"#;
    format!("{{{}}}", join(&[metadata, top, &format!(r#""nodes": [{nodes}]"#)]))
}

pub fn catalog(parts: &[ExamplePart], edits: &[Edit<'_>]) -> Catalog {
    for (done, (from, _)) in edits.iter().enumerate() {
        assert!(parts.iter().any(|part| part.text(&edits[..done]).contains(from)), "the example has no `{from}`");
    }
    let mut top = String::new();
    let mut nodes = String::new();
    let mut files = Vec::new();
    for part in parts {
        let text = part.text(edits);
        match *part {
            // An ellipsis stands for pages of text.
            ExamplePart::Top(_) => top = text.replace('…', &"And so on. ".repeat(500)),
            ExamplePart::Nodes(_) => nodes = text,
            // Another workflow may be given by its nodes alone.
            ExamplePart::Other(path, _)
                if path.starts_with("workflows/") && text.contains("\"type\"") && !text.contains("\"nodes\"") =>
            {
                files.push((path, workflow("", &text)));
            }
            ExamplePart::Other(path, _) => files.push((path, dedent(&text))),
        }
    }
    files.push(("workflows/example.json", workflow(&top, &nodes)));
    Catalog::of(&files)
}

pub fn check(parts: &[ExamplePart]) -> Vec<Diagnostic> {
    run(&catalog(parts, &[]), EVERYTHING)
}

impl Rule {
    /// What this rule says about an example, each finding as `message; hint`.
    pub(super) fn on(&self, parts: &[ExamplePart]) -> Vec<String> {
        self.on_edited(parts, &[])
    }

    /// The same for its bad example, after each `(from, to)` replacement.
    pub(super) fn on_bad(&self, edits: &[Edit<'_>]) -> Vec<String> {
        self.on_edited(self.bad, edits)
    }

    pub(super) fn on_bad_with(&self, more: ExamplePart, edits: &[Edit<'_>]) -> Vec<String> {
        self.on_edited(&[self.bad, &[more]].concat(), edits)
    }

    pub(super) fn on_good(&self, edits: &[Edit<'_>]) -> Vec<String> {
        let (parts, fixes) = self.good_example();
        self.on_edited(parts, &[&fixes[..], edits].concat())
    }

    pub(super) fn on_good_with(&self, more: ExamplePart, edits: &[Edit<'_>]) -> Vec<String> {
        let (parts, fixes) = self.good_example();
        self.on_edited(&[parts, &[more]].concat(), &[&fixes[..], edits].concat())
    }

    pub(super) fn on_edited(&self, parts: &[ExamplePart], edits: &[Edit<'_>]) -> Vec<String> {
        let found = run(&catalog(parts, edits), EVERYTHING);
        // A near miss that is no JSON would be silent for the wrong reason.
        assert!(self.id == "json-syntax" || found.iter().all(|it| it.rule != "json-syntax"), "{found:#?}");
        found.iter().filter(|it| it.rule == self.id).map(|it| format!("{}; {}", it.message, it.hint)).collect()
    }
}

#[track_caller]
pub fn silent(found: Vec<String>) {
    assert!(found.is_empty(), "expected nothing, found {found:#?}");
}

/// Asserts that there is exactly one finding, and that it holds this text.
#[track_caller]
pub fn says(found: Vec<String>, text: &str) {
    assert!(matches!(&found[..], [only] if only.contains(text)), "expected only `{text}`, found {found:#?}");
}
