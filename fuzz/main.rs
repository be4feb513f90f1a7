//! Fuzz targets, chosen by FUZZ_TARGET. The core is private to the library, so its sources are compiled in here.
#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../src/model/mod.rs"]
mod model;

use std::sync::LazyLock;

use model::change;
use model::workflow::expression::Statement;
use model::workflow::path::Bindings;
use model::workflow::template::{Renderer, Sources, Template};
use model::workflow::value::{Found, same};
use serde_json::{Value, json};

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set"));
static VALUES: LazyLock<Value> =
    LazyLock::new(|| json!({"a": [1, {"b": "é"}, null], "i": 1, "s": "{{a}}{{s}}", "n-1": {"x": 0.5}}));

struct Sample;

impl Bindings for Sample {
    fn get(&self, name: &str) -> Option<Found<'_>> {
        VALUES.get(name).map(|value| Found { authored: name == "s", ..Found::data(value.clone()) })
    }
}

impl Sources for Sample {
    fn note(&self, key: &str) -> Option<String> {
        Some(key.to_owned())
    }

    fn playbook(&self, name: &str) -> Option<Template> {
        Some(self.authored(&format!("{{{{{name}}}}}")))
    }

    fn authored(&self, text: &str) -> Template {
        Template::parse(text).0
    }
}

fn template(text: &str) {
    let (template, errors) = Template::parse(text);
    let spans = errors.into_iter().map(|error| error.span).chain(template.references().into_iter().map(|it| it.span));
    assert!(spans.into_iter().all(|span| text.get(span).is_some()));
    match (Renderer::new(Sample, 0).text(&template), Renderer::new(Sample, 0).pieces(&template)) {
        (Ok(whole), Ok(pieces)) => assert_eq!(whole, pieces.into_iter().map(|piece| piece.text).collect::<String>()),
        (Err(error), _) | (_, Err(error)) => assert!(error.to_string().contains("limit"), "{error}"),
    }
}

fn expression(text: &str) {
    match Statement::parse(text) {
        Ok(statement) => drop(statement.value.evaluate(&Sample)),
        Err(error) => assert!(text.get(error.span).is_some()),
    }
}

/// Three files, with a NUL between them.
fn merge(text: &str) {
    let [base, ours, theirs] = text.splitn(3, '\0').collect::<Vec<_>>()[..] else { return };
    if let Some(merged) = change::merge(base, ours, theirs).filter(|merged| merged.conflicts.is_empty()) {
        let document: Value = serde_json::from_str(&merged.text).expect("a clean merge is JSON");
        let again = change::merge(&merged.text, &merged.text, &merged.text).expect("a clean merge is a workflow");
        assert!(again.conflicts.is_empty() && same(&document, &serde_json::from_str(&again.text).expect("JSON")));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| match TARGET.as_str() {
    "templates" => template(text),
    "expressions" => expression(text),
    _ => merge(text),
});
