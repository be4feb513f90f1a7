//! JSON Schemas of answers and variables: what the agent sees, and what is checked.

mod cost;
pub mod dialect;
mod fillers;
pub mod moira;

use std::sync::OnceLock;

use indexmap::IndexMap;
use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, ValidationError, Validator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::cost::Parts;
use super::value::{entries, strings};
use super::work::Meter;
use crate::model::{limits, words};

/// Faults past this many add nothing for the agent that has to fix them.
const MOST_FAULTS: usize = 50;

#[derive(Debug)]
pub struct Schema {
    pub shown: Value,
    /// Whether objects that list their `properties` take no others.
    is_strict: bool,
    text: OnceLock<String>,
    validator: OnceLock<Result<Compiled, SchemaError>>,
}

#[derive(Debug)]
pub struct Compiled {
    validator: Validator,
    parts: Parts,
}

#[derive(Clone, Debug)]
pub struct SchemaError {
    /// A JSON Pointer into the schema.
    pub at: String,
    pub message: String,
}

/// One way in which a value misses its schema.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    /// Empty for the value as a whole.
    pub field: String,
    pub message: String,
}

impl std::fmt::Display for Mismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.field.is_empty() { f.write_str(&self.message) } else { write!(f, "{}: {}", self.field, self.message) }
    }
}

impl Schema {
    pub fn new(shown: Value) -> Self {
        Self { shown, is_strict: true, text: OnceLock::new(), validator: OnceLock::new() }
    }

    /// The schema of what a program prints. Its author lists the fields that matter, and the program may print more.
    pub fn of_output(mut shown: Value) -> Self {
        if let Some(fields) = shown.as_object_mut().filter(|fields| fields.contains_key("properties")) {
            fields.entry("type").or_insert("object".into());
        }
        Self { is_strict: false, ..Self::new(shown) }
    }

    /// The schema of a node's answer: its `inputSchema`, with the registry entry of each of its `globalInputs`.
    pub fn of_answer(input: &Value, registry: &IndexMap<String, Schema>) -> Self {
        let mut shown = input.clone();
        if let Some(fields) = shown.as_object_mut() {
            let globals = fields.shift_remove("globalInputs").unwrap_or_default();
            for (name, entry) in strings(&globals).filter_map(|name| registry.get_key_value(name)) {
                if let Value::Object(properties) = fields.entry("properties").or_insert_with(|| json!({})) {
                    properties.insert(name.clone(), entry.shown.clone());
                }
            }
            if fields.contains_key("properties") && !fields.contains_key("type") {
                fields.shift_insert(0, "type".into(), "object".into());
            }
        }
        Self::new(shown)
    }

    /// What a node without an `inputSchema` accepts.
    pub fn of_nothing() -> Self {
        Self::new(json!({"type": "object", "properties": {}}))
    }

    pub fn text(&self) -> &str {
        self.text.get_or_init(|| format!("{:#}", self.shown))
    }

    /// The schema that answers are checked against: objects that list their `properties` take no others.
    pub fn closed(&self) -> Value {
        fn close(schema: &mut Value) {
            let Value::Object(fields) = schema else { return };
            if let Some(Value::Object(properties)) = fields.get_mut("properties") {
                properties.values_mut().for_each(close);
                fields.entry("additionalProperties").or_insert(Value::Bool(false));
            }
            match fields.get_mut("items") {
                Some(Value::Array(items)) => items.iter_mut().for_each(close),
                Some(item) => close(item),
                None => {}
            }
        }
        let mut closed = self.shown.clone();
        close(&mut closed);
        closed
    }

    pub fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        entries(&self.shown["properties"])
    }

    pub fn requires(&self, name: &str) -> bool {
        strings(&self.shown["required"]).any(|required| required == name)
    }

    /// Whether an answer may hold fields that `properties` doesn't list.
    pub fn is_open(&self) -> bool {
        is_open(&self.shown)
    }

    pub fn compiled(&self) -> Result<&Compiled, &SchemaError> {
        self.validator.get_or_init(|| compile(if self.is_strict { self.closed() } else { self.shown.clone() })).as_ref()
    }

    pub fn mismatches(&self, value: &Value) -> Vec<Mismatch> {
        self.mismatches_within(value, &Meter::new(limits::STEP_WORK))
    }

    /// A value that the meter can't afford to check doesn't fit.
    pub fn mismatches_within(&self, value: &Value, meter: &Meter) -> Vec<Mismatch> {
        let whole = |message: String| vec![Mismatch { field: String::new(), message }];
        let Compiled { validator, parts } = match self.compiled() {
            Ok(compiled) => compiled,
            Err(error) => return whole(format!("invalid schema: {}", error.message)),
        };
        let Some(listing) = parts.afford(value, meter) else {
            let most = limits::number(limits::STEP_WORK);
            return whole(format!("checking it passes the limit of {most} units of work; make it smaller or flatter"));
        };
        if validator.is_valid(value) {
            return Vec::new();
        }
        if listing > limits::STEP_WORK {
            return whole("it doesn't fit its schema, in what may be too many ways to list".to_owned());
        }
        meter.afford(listing);
        match validator.validate(value) {
            Ok(()) => Vec::new(),
            // Listing the other faults would run the same pattern again on every string.
            Err(first) if matches!(first.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. }) => {
                describe(&first)
            }
            Err(_) => validator.iter_errors(value).flat_map(|error| describe(&error)).take(MOST_FAULTS).collect(),
        }
    }
}

/// Whether a value of this schema may hold fields that `properties` doesn't list.
pub fn is_open(schema: &Value) -> bool {
    match &schema["additionalProperties"] {
        _ if schema.get("patternProperties").is_some() => true,
        Value::Null => schema.get("properties").is_none(),
        stated => stated != false,
    }
}

fn compile(mut schema: Value) -> Result<Compiled, SchemaError> {
    dialect::translate(&mut schema);
    let draft = Draft::Draft7.detect(&schema);
    let parts = Parts::of(&schema, draft).map_err(|message| SchemaError { at: String::new(), message })?;
    jsonschema::options()
        .offline()
        .with_draft(draft)
        .should_validate_formats(false)
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(limits::PATTERN_BACKTRACKS))
        .with_keyword(moira::ORDERED_REFERENCES, |_, settings, _| {
            Ok(Box::new(moira::OrderedReferencesKeyword::new(settings)))
        })
        .build(&schema)
        .map(|validator| Compiled { validator, parts })
        .map_err(|error| {
            let error = cause_of(&error);
            SchemaError { at: error.instance_path().to_string(), message: words::clip(&error.to_string(), 300) }
        })
}

/// Where a keyword may take several forms, the fault of the one that came nearest. The `anyOf` that lists the forms is
/// the standard's, and not the author's.
fn cause_of<'e, 'i>(error: &'e ValidationError<'i>) -> &'e ValidationError<'i> {
    let ValidationErrorKind::AnyOf { context } = error.kind() else { return error };
    let causes = context.iter().flatten().map(|inner| cause_of(inner));
    causes.min_by_key(|cause| std::cmp::Reverse(cause.instance_path().to_string().len())).unwrap_or(error)
}

fn describe(error: &ValidationError<'_>) -> Vec<Mismatch> {
    let path = error.instance_path().to_string();
    let at = |name: &str, message: String| {
        let segments = path.split('/').chain([name]).filter(|segment| !segment.is_empty());
        Mismatch { field: words::one_line(&words::clip(&segments.collect::<Vec<_>>().join("."), 200)), message }
    };
    let got = || words::clip(&error.instance().to_string(), 80);
    match error.kind() {
        ValidationErrorKind::Required { property } => {
            vec![at(property.as_str().unwrap_or_default(), "is required, but missing".into())]
        }
        ValidationErrorKind::AdditionalProperties { unexpected } => {
            unexpected.iter().map(|name| at(name, "is not in the schema; leave it out".into())).collect()
        }
        ValidationErrorKind::Enum { options } => vec![at("", format!("expected one of {options}, got {}", got()))],
        ValidationErrorKind::Pattern { pattern } => {
            vec![at("", format!("{} does not match \"{}\"", got(), dialect::as_written(pattern)))]
        }
        ValidationErrorKind::BacktrackLimitExceeded { .. } => {
            vec![at("", format!("its pattern passed the limit of {} backtracking steps", limits::PATTERN_BACKTRACKS))]
        }
        _ => vec![at("", error.masked_with(got()).to_string())],
    }
}

/// Every value that a schema allows, where it lists them.
pub fn options(schema: &Value) -> Option<&[Value]> {
    static BOOLEANS: [Value; 2] = [Value::Bool(true), Value::Bool(false)];
    let listed = schema.get("const").map(std::slice::from_ref).or_else(|| Some(schema["enum"].as_array()?));
    listed.or_else(|| (schema["type"] == "boolean").then_some(&BOOLEANS))
}
