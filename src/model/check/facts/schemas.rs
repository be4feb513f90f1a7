//! Reading JSON Schemas without compiling them.

use serde_json::Value;

use crate::model::workflow::declaration::registry_entry;
use crate::model::workflow::fault::Pointer;
use crate::model::workflow::schema::dialect::{HOLD_SCHEMAS, NAME_SCHEMAS};
use crate::model::workflow::schema::{is_open, moira};
use crate::model::workflow::value::{JsonType, entries, items, strings};
use crate::model::workflow::{Node, Workflow};

const OTHER_KEYWORDS: &str = "\
    type description default enum const required minimum maximum minLength maxLength minItems maxItems pattern \
    format title examples exclusiveMinimum exclusiveMaximum multipleOf uniqueItems minContains maxContains \
    minProperties maxProperties dependentRequired contentEncoding contentMediaType deprecated readOnly writeOnly nullable \
    id $id $schema $ref $comment $anchor $dynamicRef $dynamicAnchor $recursiveRef $recursiveAnchor $vocabulary";

/// The keywords of every draft.
pub fn keywords<'a>() -> impl Iterator<Item = &'a str> {
    OTHER_KEYWORDS.split_ascii_whitespace().chain(NAME_SCHEMAS).chain(HOLD_SCHEMAS)
}

/// A schema of the workflow, or one within such a schema.
pub struct Subschema<'a> {
    pub at: Pointer,
    pub schema: &'a Value,
    /// Whether it is a whole `inputSchema`.
    is_answer: bool,
    /// Whether [closing](crate::model::workflow::schema::Schema::closed) reaches it.
    is_closed: bool,
}

impl Subschema<'_> {
    /// Whether no value may have a field of this name.
    pub fn refuses_field(&self, name: &str) -> bool {
        let schema = self.schema;
        let is_global = self.is_answer && strings(&schema["globalInputs"]).any(|global| global == name);
        let takes_others = is_open(schema) || !self.is_closed && schema["additionalProperties"].is_null();
        !takes_others && !is_global && schema["properties"].get(name).is_none()
    }
}

pub fn subschemas(workflow: &Workflow) -> Vec<Subschema<'_>> {
    let whole = |at, schema, is_answer, is_closed| Subschema { at, schema, is_answer, is_closed };
    let registry = workflow.registry.iter().map(|(name, it)| whole(registry_entry(name), &it.shown, false, true));
    let of_node = |node: &_, key| (Node::at(node).key(key), &workflow.source(node)[key]);
    let answers =
        workflow.directives().map(|(node, _)| of_node(node, "inputSchema")).map(|(at, it)| whole(at, it, true, true));
    let commands = workflow.nodes.iter().filter(|node| node.command().is_some());
    let outputs = commands.map(|node| of_node(node, "outputSchema")).map(|(at, it)| whole(at, it, false, false));
    let (mut pending, mut found): (Vec<_>, _) = (registry.chain(answers).chain(outputs).collect(), Vec::new());
    while let Some(outer) = pending.pop() {
        for (key, value) in entries(outer.schema) {
            let inner =
                |at, schema| whole(at, schema, false, outer.is_closed && (key == "properties" || key == "items"));
            if NAME_SCHEMAS.contains(&key.as_str()) {
                pending.extend(entries(value).map(|(name, schema)| inner(outer.at.key(key).key(name), schema)));
            } else if HOLD_SCHEMAS.contains(&key.as_str()) {
                pending.push(inner(outer.at.key(key), value));
                pending.extend(
                    items(value).iter().enumerate().map(|(n, schema)| inner(outer.at.key(key).index(n), schema)),
                );
            }
        }
        found.push(outer);
    }
    found
}

/// The keys of these schemas that are no keywords, with their places.
pub fn foreign_keys<'a>(subschemas: &[Subschema<'a>]) -> Vec<(&'a str, Pointer)> {
    let mut found = Vec::new();
    for Subschema { at, schema, is_answer, .. } in subschemas {
        let is_known = |key: &str, value| {
            moira::is_enforced(key, value, *is_answer)
                || *is_answer && key == "globalInputs"
                || keywords().any(|it| it == key)
        };
        let foreign = entries(schema).filter(|(key, value)| !value.is_null() && !is_known(key, value));
        found.extend(foreign.map(|(key, _)| (key.as_str(), at.key(key))));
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
