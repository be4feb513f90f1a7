//! Fuzz targets, chosen by FUZZ_TARGET. The core is private to the library, so its sources are compiled in here.
#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../src/model/mod.rs"]
mod model;

use std::sync::{Arc, LazyLock};

use model::change;
use model::check::Locator;
use model::release::verdict::{self, Examined, Passed};
use model::workflow::config::Level;
use model::workflow::expression::Statement;
use model::workflow::file::{Content, Role};
use model::workflow::path::{Bindings, Path};
use model::workflow::syntax::Syntax;
use model::workflow::template::{Renderer, SkillTag, Sources, Template};
use model::workflow::value::{Found, same};
use model::workflow::{File, InMemory, Inventory, condition};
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
    fn skill(&self, _: &SkillTag) -> Option<&str> {
        Some("A skill, {{as.it_is}}")
    }

    fn note(&self, key: &str) -> Option<String> {
        Some(key.to_owned())
    }

    fn playbook(&self, name: &str) -> Option<Template> {
        Some(self.authored(&format!("{{{{{name}}}}}")))
    }

    fn defines(&self, _: &str, path: &Path) -> bool {
        path.root == "unset"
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

fn condition(text: &str) {
    match condition::text::parse(text) {
        Ok(tree) => {
            let printed = condition::text::print(&tree).expect("what was text can be text again");
            assert!(same(&condition::text::parse(&printed).expect("a printed condition"), &tree));
        }
        Err(error) => assert!(text.get(error.span).is_some()),
    }
}

/// A file, and after a NUL another whose value is written over it.
fn yaml(text: &str) {
    let (original, other) = text.split_once('\0').unwrap_or((text, text));
    let file = File::read("workflows/a.yaml", Role::Workflow, Content::Bytes(original.as_bytes()));
    let locator = Locator::new(&file);
    assert!(file.faults.iter().all(|fault| file.text.get(locator.span(&fault.place)).is_some()));

    let value = Syntax::Yaml.parse_whole(other).unwrap_or_else(|| json!({"text": other}));
    for original in ["", original] {
        let written = change::edit_yaml(original, &value);
        assert!(written.is_some() || !original.is_empty(), "any value can be printed");
        assert!(written.is_none_or(|text| Syntax::Yaml.parse_whole(&text).is_some_and(|read| same(&read, &value))));
    }
}

/// Three files, with a NUL between them.
fn merge(text: &str) {
    let [base, ours, theirs] = text.splitn(3, '\0').collect::<Vec<_>>()[..] else { return };
    let read = |text: &str| Syntax::of_text(ours).parse_whole(text).expect("a clean merge can be read");
    if let Some(merged) = change::merge(base, ours, theirs).filter(|merged| merged.conflicts.is_empty()) {
        let again = change::merge(&merged.text, &merged.text, &merged.text).expect("a clean merge is a workflow");
        assert!(again.conflicts.is_empty() && same(&read(&merged.text), &read(&again.text)));
    }
}

/// A workflow, a playbook, a scenario and a second workflow, with a NUL between them. They are judged whole, and then
/// with one of them as the change.
fn commit(text: &str) {
    const PATHS: [&str; 4] = ["workflows/w.yaml", "playbooks/p.md", "tests/t.yaml", "workflows/child.yaml"];
    let read = |(path, text): (&'static str, &str)| {
        (path, Role::of(path).map(|role| Arc::new(File::read(path, role, Content::Bytes(text.as_bytes())))))
    };
    let whole = Inventory::default().with(PATHS.into_iter().zip(text.split('\0')).map(read).collect());
    if whole.ensure_within_limits().is_err() {
        return;
    }
    let examine =
        |inventory, passed, floor| verdict::examine_all(inventory, passed, floor, &InMemory).expect("files in memory");
    let is_refused = verdict::has_errors(&examine(&whole, None, Level::Advice).diagnostics);
    let earlier = whole.with([(PATHS[text.len() % PATHS.len()], None)].into());
    let Examined { diagnostics, work } = examine(&earlier, None, Level::Error);
    let passed = Passed { inventory: earlier.clone(), work };
    if diagnostics.is_empty() {
        assert_eq!(verdict::has_errors(&examine(&whole, Some(&passed), Level::Error).diagnostics), is_refused);
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| match TARGET.as_str() {
    "templates" => template(text),
    "expressions" => expression(text),
    "conditions" => condition(text),
    "yaml" => yaml(text),
    "commits" => commit(text),
    _ => merge(text),
});
