//! What holds for all rules together.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::Value;

use super::example::{self, EVERYTHING, check};
use super::rule::ExamplePart::Nodes;
use super::*;
use crate::model::workflow::fault::Pointer;
use crate::model::workflow::value::{entries, items};

fn reported_here() -> impl Iterator<Item = &'static Rule> {
    RULES.iter().copied().filter(|rule| !rule.finders.is_empty())
}

#[test]
fn each_bad_example_fires_and_causes_no_other_error() {
    for rule in reported_here() {
        let found = check(rule.bad);
        assert!(found.iter().any(|it| it.rule == rule.id && it.level == rule.level), "{}: {found:#?}", rule.id);
        assert!(found.iter().all(|it| it.rule == rule.id || it.level != Level::Error), "{}: {found:#?}", rule.id);
    }
}

#[test]
fn each_good_example_is_silent() {
    for rule in reported_here() {
        let (parts, fixes) = rule.good_example();
        let found = run(&example::catalog(parts, &fixes), EVERYTHING);
        assert!(found.iter().all(|it| it.rule != rule.id && it.level != Level::Error), "{}: {found:#?}", rule.id);
    }
}

#[test]
fn ids_are_unique() {
    assert_eq!(RULES.iter().map(|rule| rule.id).collect::<HashSet<_>>().len(), RULES.len());
}

#[test]
fn the_rules_page_is_current() {
    let row = |rule: &&Rule| format!("| [`{0}`](#{0}) | {1} | {2} |\n", rule.id, rule.level.name(), rule.summary);
    let table: String = RULES.iter().map(row).collect();
    let sections: Vec<String> = RULES.iter().map(|rule| rule.explain()).collect();
    let intro = include_str!("intro.md");
    let page = format!("{intro}\n| Rule | Level | Finds |\n| --- | --- | --- |\n{table}\n{}", sections.join("\n"));
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md");
    if std::env::var_os("UPDATE_DOCS").is_some_and(|value| value == "1") {
        std::fs::write(path, &page).expect("a writable docs folder");
    }
    let current = std::fs::read_to_string(path).is_ok_and(|text| text == page);
    assert!(current, "docs/rules.md is stale: run this test with UPDATE_DOCS=1");
}

#[test]
fn a_diagnostic_has_its_position_in_characters_and_its_node() {
    let node = r#"
{"id": "шаг", "type": "lock", "reason": "\"я\" {{x}}", "connections": {"unlocked": "end"}}"#;
    let found = serde_json::to_value(check(&[Nodes(node)])).expect("diagnostics are JSON");
    let [line, column, end, node] = ["line", "column", "endColumn", "nodeId"].map(|key| found[0][key].to_string());
    assert_eq!([line, column, end, node], ["4", "48", "53", "\"шаг\""]);
}

#[test]
fn the_configuration_and_the_floor_set_what_runs() {
    let levels = |config: &str, metadata: &str, floor| {
        let node = format!(
            r#"{{"id": "a", "type": "lock", "reason": "{{{{x}}}}", "maxRetries": 1, "metadata": {{{metadata}}},
                 "connections": {{"unlocked": "end"}}}}"#
        );
        let files =
            [("workflows/a.json", example::workflow("", &node)), ("flowpin.toml", format!("[rules]\n{config}"))];
        let found = run(&Catalog::of(&files), floor);
        found.iter().map(|it| format!("{} {}", it.level.name(), it.rule)).collect::<Vec<_>>().join(", ")
    };
    let raised = "ignored-field = 'error'";
    let only_error = "error undefined-name";
    assert_eq!(levels("", "", Level::Advice), "error undefined-name, warning ignored-field");
    assert_eq!(levels("", "", Level::Error), only_error);
    assert_eq!(levels("ignored-field = 'off'", "", Level::Off), only_error);
    assert_eq!(levels(raised, "", Level::Error), "error undefined-name, error ignored-field");
    assert_eq!(levels(raised, r#""allow": ["ignored-field", "undefined-name"]"#, Level::Error), only_error);
    assert_eq!(levels("undefined-name = 'off'", "", Level::Error), "error invalid-config, error undefined-name");
}

#[test]
fn the_longest_loop_needs_no_stack() {
    let last = crate::model::limits::NODES - 3;
    let node = |n: usize| {
        let next = if n == last { 0 } else { n + 1 };
        let exit = if n == last { r#", "error": "end""# } else { "" };
        format!(
            r#"{{"id": "n{n}", "type": "agent-directive", "directive": "Use {{{{v}}}}.", "completionCondition": "Done",
                 "expressions": ["v = 1"], "connections": {{"success": "n{next}"{exit}}}}}"#
        )
    };
    let nodes = (0..=last).map(node).collect::<Vec<_>>().join(",");
    let found = run(&Catalog::of(&[("workflows/a.json", example::workflow("", &nodes))]), EVERYTHING);
    assert_eq!(found.iter().map(|it| &it.rule).collect::<Vec<_>>(), ["read-before-write", "unbounded-loop"]);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1_000))]

    /// Copying values about inside an example gives files that are nearly right, which reach the deepest code.
    #[test]
    fn diagnostics_of_a_scrambled_example_lie_in_its_file(rule: Index, is_good: bool, copies: [(Index, Index); 3]) {
        let rule = *rule.get(&reported_here().collect::<Vec<_>>());
        let (good, fixes) = rule.good_example();
        let catalog = if is_good { example::catalog(good, &fixes) } else { example::catalog(rule.bad, &[]) };
        let Some(workflow) = catalog.workflow("example") else { return Ok(()) };
        let mut document = workflow.document.clone();
        for (from, to) in copies {
            let pointers = pointers(&document, Pointer::root());
            let value = document.pointer(from.get::<String>(&pointers)).cloned().unwrap_or_default();
            *document.pointer_mut(to.get::<String>(&pointers)).expect("a pointer into the document") = value;
        }
        let text = format!("{document:#}");
        for found in run(&Catalog::of(&[("workflows/example.json", &text)]), EVERYTHING) {
            let line = text.lines().nth(found.line - 1);
            prop_assert!(line.is_some_and(|line| found.column <= line.chars().count() + 1), "{found:?}");
        }
    }
}

fn pointers(value: &Value, at: Pointer) -> Vec<String> {
    let fields = entries(value).map(|(key, inner)| (inner, at.key(key)));
    let children = fields.chain(items(value).iter().enumerate().map(|(index, inner)| (inner, at.index(index))));
    children.flat_map(|(inner, at)| pointers(inner, at)).chain([at.to_string()]).collect()
}

fn with_lock(top: &str, reason: &str) -> String {
    let node = format!(r#"{{"id": "a", "type": "lock", "reason": "{reason}", "connections": {{"unlocked": "end"}}}}"#);
    example::workflow(top, &node)
}

#[test]
fn findings_are_capped() {
    let catalog = Catalog::of(&[("workflows/a.json", with_lock("", &"{{x}}".repeat(1_000)))]);
    assert_eq!(run(&catalog, EVERYTHING).len(), findings::MOST);
}
