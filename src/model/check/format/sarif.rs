//! SARIF 2.1.0.

use indexmap::IndexSet;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::model::check::{self, Diagnostic};
use crate::model::workflow::config::Level;

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn sarif(diagnostics: &[Diagnostic]) -> Value {
    let mut ids = IndexSet::new();
    let results: Vec<Value> = diagnostics.iter().map(|it| result(it, ids.insert_full(it.rule.as_str()).0)).collect();
    let rules: Vec<Value> = ids.into_iter().map(descriptor).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "flowpin", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

fn descriptor(id: &str) -> Value {
    let Some(rule) = check::rule(id) else { return json!({"id": id}) };
    json!({
        "id": id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.why},
        "help": {"text": rule.why, "markdown": rule.explain()},
        "defaultConfiguration": {"level": level(rule.level)},
    })
}

fn result(diagnostic: &Diagnostic, rule_index: usize) -> Value {
    let Diagnostic { message, hint, .. } = diagnostic;
    let text = if hint.is_empty() { message.clone() } else { format!("{message}\nhelp: {hint}") };
    let mut location = json!({"physicalLocation": {
        "artifactLocation": {"uri": utf8_percent_encode(&diagnostic.path, ESCAPED_IN_PATH).to_string()},
        "region": {
            "startLine": diagnostic.line,
            "startColumn": diagnostic.column,
            "endLine": diagnostic.end_line,
            "endColumn": diagnostic.end_column,
        },
    }});
    if let Some(node) = &diagnostic.node_id {
        location["logicalLocations"] = json!([{"name": node, "kind": "object"}]);
    }
    json!({
        "ruleId": diagnostic.rule,
        "ruleIndex": rule_index,
        "level": level(diagnostic.level),
        // Single braces would mark a placeholder.
        "message": {"text": text.replace('{', "{{").replace('}', "}}")},
        "locations": [location],
    })
}

fn level(level: Level) -> &'static str {
    match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Advice => "note",
        Level::Off => "none",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::check::rule::SAMPLE;

    #[test]
    fn results_point_at_their_rule_and_file() {
        let about = |rule: &str| Diagnostic {
            rule: rule.to_owned(),
            ..Diagnostic::about(&SAMPLE, Level::Advice, "workflows/a b#.json", "bad {0}", "")
        };
        let log = sarif(&[about("no-end"), about("dead-end"), about("no-end")]);
        let run = &log["runs"][0];
        let last = &log["runs"][0]["results"][2];
        assert_eq!(run["tool"]["driver"]["rules"].as_array().map(Vec::len), Some(2));
        assert_eq!(run["tool"]["driver"]["rules"][0]["id"], "no-end");
        assert_eq!((&last["ruleIndex"], &last["level"]), (&json!(0), &json!("note")));
        assert_eq!(last["message"]["text"], "bad {{0}}");
        assert_eq!(last["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "workflows/a%20b%23.json");
    }
}
