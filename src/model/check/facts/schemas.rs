//! Reading JSON Schemas without compiling them.

use serde_json::Value;

use crate::model::workflow::Workflow;
use crate::model::workflow::declaration::registry_entry;
use crate::model::workflow::fault::Pointer;
use crate::model::workflow::schema::dialect::{HOLD_SCHEMAS, NAME_SCHEMAS};
use crate::model::workflow::schema::moira;
use crate::model::workflow::value::{JsonType, entries, items, strings};

const OTHER_KEYWORDS: &str = "\
    type description default enum const required minimum maximum minLength maxLength minItems maxItems pattern \
    format title examples exclusiveMinimum exclusiveMaximum multipleOf uniqueItems minContains maxContains \
    minProperties maxProperties dependentRequired contentEncoding contentMediaType deprecated readOnly writeOnly nullable \
    id $id $schema $ref $comment $anchor $dynamicRef $dynamicAnchor $recursiveRef $recursiveAnchor $vocabulary";

/// The keywords of every draft.
pub fn keywords<'a>() -> impl Iterator<Item = &'a str> {
    OTHER_KEYWORDS.split_ascii_whitespace().chain(NAME_SCHEMAS).chain(HOLD_SCHEMAS)
}

/// The keys, in any schema of the workflow, that are no keywords, with their places.
pub fn foreign_keys(workflow: &Workflow) -> Vec<(&str, Pointer)> {
    let registry = workflow.registry.iter().map(|(name, schema)| (registry_entry(name), &schema.shown, false));
    let answers =
        workflow.directives().map(|(it, _)| (it.at().key("inputSchema"), &workflow.source(it)["inputSchema"], true));
    let commands = workflow.nodes.iter().filter(|node| node.command().is_some());
    let outputs = commands.map(|it| (it.at().key("outputSchema"), &workflow.source(it)["outputSchema"], false));
    let mut pending: Vec<(Pointer, &Value, bool)> = registry.chain(answers).chain(outputs).collect();
    let mut found = Vec::new();
    while let Some((at, schema, is_answer)) = pending.pop() {
        for (key, value) in entries(schema) {
            if NAME_SCHEMAS.contains(&key.as_str()) {
                pending.extend(entries(value).map(|(name, inner)| (at.key(key).key(name), inner, false)));
            } else if HOLD_SCHEMAS.contains(&key.as_str()) {
                pending.push((at.key(key), value, false));
                pending.extend(items(value).iter().enumerate().map(|(n, inner)| (at.key(key).index(n), inner, false)));
            } else if moira::is_enforced(key, value, is_answer) {
                continue;
            } else if !(is_answer && key == "globalInputs" || keywords().any(|keyword| keyword == key)) {
                found.push((key.as_str(), at.key(key)));
            }
        }
    }
    found
}

/// The types that a schema names. None means any.
pub fn types(schema: &Value) -> impl Iterator<Item = &str> {
    schema["type"].as_str().into_iter().chain(strings(&schema["type"]))
}

/// Whether the schema's `type` lets this value through.
pub fn admits_type(schema: &Value, value: &Value) -> bool {
    let is_whole = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    let fits = |name| name == JsonType::of(value).name() || name == "integer" && is_whole;
    schema["type"].is_null() || types(schema).any(fits)
}
