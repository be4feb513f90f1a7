//! What it costs to check a value against a schema, worked out before the validator is let loose on it.
//!
//! The validator can't be stopped. It tries each branch of each `anyOf`, and keeps every fault that it finds, so a few
//! `$ref`s can have it double its work at each level of the schema or of the value.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, PatternOptions, Registry, Validator};
use serde_json::{Value, json};

use crate::model::limits;
use crate::model::workflow::value::{entries, items};
use crate::model::workflow::weight;
use crate::model::workflow::work::{self, Meter};

/// Keywords whose schemas apply to the value itself, to each of its fields, and to each of its items.
const ON_THE_VALUE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const ON_FIELDS: [&str; 2] = ["additionalProperties", "unevaluatedProperties"];
const ON_ITEMS: [&str; 4] = ["items", "additionalItems", "contains", "unevaluatedItems"];
const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// Keywords that are compared with the value, and are copied into its faults.
const COMPARED: [&str; 6] = ["enum", "const", "required", "dependencies", "dependentRequired", "not"];

/// The work of trying one part on one value, and of keeping a fault.
const TRY: usize = 8;
const FAULT: usize = 64;
/// The validator goes down by recursion.
const DEEPEST: usize = 8 * limits::NESTING;
/// Nearly every text needs fewer backtracking steps than these.
const FEW_BACKTRACKS: usize = 256;

/// The parts of a schema, the whole first. They refer to each other by their positions.
#[derive(Debug)]
pub struct Parts(Vec<Part>);

#[derive(Debug, Default)]
struct Part {
    work: usize,
    /// It looks into all of a list, as `uniqueItems` does.
    reads_whole: bool,
    /// Its fault has a copy of the value for each fault of its branches.
    is_choice: bool,
    pattern: Option<Pattern>,
    key_patterns: Vec<Pattern>,
    on_the_value: Vec<usize>,
    on_named_field: HashMap<String, usize>,
    on_fields: Vec<usize>,
    on_keys: Vec<usize>,
    on_items: Vec<usize>,
    on_item_at: Vec<usize>,
}

#[derive(Debug)]
struct Pattern {
    source: String,
    weight: usize,
    /// The same pattern, allowed only a few backtracking steps.
    probe: OnceLock<Option<Validator>>,
}

impl Parts {
    /// Fails with the limit that the schema passes whatever the value.
    pub fn of(schema: &Value, draft: Draft) -> Result<Self, String> {
        const BASE: &str = "json-schema:///";
        // Few schemas have a reference, and the validator reports one that leads nowhere.
        let registry = has_reference(schema)
            .then(|| Registry::new().draft(draft).add(BASE, schema).ok()?.prepare().ok())
            .flatten();
        let resolver =
            registry.as_ref().zip(jsonschema::uri::from_str(BASE).ok()).map(|(all, base)| all.resolver(base));
        let mut found = vec![(schema, resolver, false)];
        let mut positions = HashMap::from([(std::ptr::from_ref(schema), 0)]);
        let (mut parts, mut targets, mut dynamic) = (Vec::new(), HashSet::new(), Vec::new());
        while let Some((schema, outer, is_resolved)) = found.get(parts.len()).cloned() {
            let resolver = outer.map(|it| {
                if is_resolved { it } else { it.in_subresource(draft.create_resource_ref(schema)).unwrap_or(it) }
            });
            let mut position = |inner, resolver, is_resolved| {
                *positions.entry(std::ptr::from_ref(inner)).or_insert_with(|| {
                    found.push((inner, resolver, is_resolved));
                    found.len() - 1
                })
            };
            let mut part = Part::of(schema, |inner| position(inner, resolver.clone(), false));
            for key in REFERENCES {
                let Some(target) = schema[key].as_str().and_then(|it| resolver.as_ref()?.lookup(it).ok()) else {
                    continue;
                };
                let (target, resolver, _) = target.into_inner();
                let target = position(target, Some(resolver), true);
                part.on_the_value.push(target);
                targets.insert(target);
                dynamic.extend((key != "$ref").then_some(parts.len()));
            }
            parts.push(part);
        }
        // Which of the anchors a dynamic reference means depends on the way to it.
        let is_anchor =
            |it: &usize| ["$dynamicAnchor", "$recursiveAnchor"].iter().any(|key| found[*it].0.get(key).is_some());
        let anchors: Vec<usize> = (0..parts.len()).filter(is_anchor).collect();
        if targets.len() + dynamic.len() + anchors.len() > limits::SCHEMA_REFERENCES {
            return Err(format!("it refers to more parts than the limit of {}", limits::SCHEMA_REFERENCES));
        }
        for position in dynamic {
            let others = anchors.iter().filter(|anchor| !parts[position].on_the_value.contains(anchor));
            let others: Vec<usize> = others.copied().collect();
            parts[position].on_the_value.extend(others);
        }
        let (parts, mut widths) = (Self(parts), HashMap::new());
        (0..parts.0.len()).try_for_each(|part| parts.width(part, 0, &mut widths).map(drop))?;
        Ok(parts)
    }

    /// How many parts apply to the value that this one does.
    fn width(&self, part: usize, depth: usize, known: &mut HashMap<usize, usize>) -> Result<usize, String> {
        let inner = &self.0[part].on_the_value;
        if let Some(width) = known.get(&part).copied().or(inner.is_empty().then_some(1)) {
            return Ok(width);
        }
        if depth > 2 * limits::NESTING {
            return Err(format!("its `$ref`s lead in a circle, or deeper than the limit of {}", limits::NESTING));
        }
        let width = inner.iter().try_fold(1, |sum, it| self.width(*it, depth + 1, known).map(|width| sum + width))?;
        if width > limits::SCHEMA_WIDTH {
            let most = limits::number(limits::SCHEMA_WIDTH);
            return Err(format!(
                "with its `$ref`s written out, more of it applies to one value than the limit of {most} parts"
            ));
        }
        known.insert(part, width);
        Ok(width)
    }

    /// Spends the most that checking the value can take. Gives the most that listing its faults would take besides, or
    /// nothing if the meter can't afford the check.
    pub fn afford(&self, value: &Value, meter: &Meter) -> Option<usize> {
        let mut walk = Walk { parts: &self.0, meter, listing: 0 };
        walk.visit(0, value, 0, false).map(|()| walk.listing)
    }
}

fn has_reference(schema: &Value) -> bool {
    entries(schema).any(|(key, inner)| REFERENCES.contains(&key.as_str()) || has_reference(inner))
        || items(schema).iter().any(has_reference)
}

impl Part {
    fn of<'a>(schema: &'a Value, mut position: impl FnMut(&'a Value) -> usize) -> Self {
        let mut part = Self { work: TRY, ..Self::default() };
        for (key, inner) in entries(schema) {
            let key = key.as_str();
            let listed = inner.as_array().map_or(std::slice::from_ref(inner), Vec::as_slice);
            let named = || entries(inner).map(|(_, schema)| schema);
            match key {
                "items" | "prefixItems" if inner.is_array() => part.on_item_at.extend(listed.iter().map(&mut position)),
                "properties" => {
                    part.on_named_field = entries(inner).map(|(name, it)| (name.clone(), position(it))).collect()
                }
                "patternProperties" => {
                    part.key_patterns = entries(inner).map(|(pattern, _)| Pattern::new(pattern)).collect();
                    part.on_fields.extend(named().map(&mut position));
                }
                "dependencies" | "dependentSchemas" => part.on_the_value.extend(named().map(&mut position)),
                // A dynamic reference may lead to these.
                "definitions" | "$defs" => named().for_each(|it| _ = position(it)),
                "propertyNames" => part.on_keys.push(position(inner)),
                "pattern" => part.pattern = inner.as_str().map(Pattern::new),
                "uniqueItems" | super::moira::ORDERED_REFERENCES => part.reads_whole = true,
                _ if ON_THE_VALUE.contains(&key) => part.on_the_value.extend(listed.iter().map(&mut position)),
                _ if ON_FIELDS.contains(&key) => part.on_fields.push(position(inner)),
                _ if ON_ITEMS.contains(&key) => part.on_items.push(position(inner)),
                _ => {}
            }
            part.is_choice |= matches!(key, "anyOf" | "oneOf" | "propertyNames");
            part.work += if COMPARED.contains(&key) { work::to_read(inner) / 4 } else { 0 };
        }
        // To know what is left unevaluated, the validator goes through the other keywords again.
        if ["unevaluatedProperties", "unevaluatedItems"].iter().any(|key| schema.get(key).is_some()) {
            part.on_the_value.extend_from_within(..);
        }
        part.work += part.on_named_field.len();
        part
    }
}

impl Pattern {
    fn new(source: &str) -> Self {
        Self { source: source.to_owned(), weight: weight::of_pattern(source), probe: OnceLock::new() }
    }

    /// Each backtracking step may search the text anew.
    fn afford(&self, text: &str, meter: &Meter) -> Option<()> {
        meter.afford((1 + text.len() / 4) * (1 + self.weight / 1_000)).then_some(())?;
        let probe = self.probe.get_or_init(|| {
            let options = PatternOptions::fancy_regex().backtrack_limit(FEW_BACKTRACKS);
            jsonschema::options().with_pattern_options(options).build(&json!({"pattern": self.source})).ok()
        });
        let given = Value::from(text);
        let fault = probe.as_ref().and_then(|probe| probe.validate(&given).err());
        let is_slow = fault.is_some_and(|it| matches!(it.kind(), ValidationErrorKind::BacktrackLimitExceeded { .. }));
        (!is_slow || meter.afford(limits::PATTERN_BACKTRACKS * (4 + text.len() / 512))).then_some(())
    }
}

/// Every pair of a part and a value that the validator may come to.
struct Walk<'a> {
    parts: &'a [Part],
    meter: &'a Meter,
    listing: usize,
}

impl Walk<'_> {
    fn visit(&mut self, part: usize, value: &Value, depth: usize, is_in_choice: bool) -> Option<()> {
        let (part, depth) = (&self.parts[part], depth + 1);
        let breadth = value.as_object().map_or(0, |fields| fields.len()) + items(value).len();
        let shallow = part.work + breadth + work::to_scan(value.as_str().map_or(0, str::len));
        (depth <= DEEPEST && self.meter.afford(shallow) && (!part.reads_whole || self.meter.afford_value(value)))
            .then_some(())?;
        if self.listing <= limits::STEP_WORK {
            // Each key that `required` names may be a fault of its own.
            let faults = FAULT + 4 * part.work;
            self.listing += if is_in_choice { faults + part.work / 4 * work::to_read(value) } else { faults };
        }
        if let Some((pattern, text)) = part.pattern.as_ref().zip(value.as_str()) {
            pattern.afford(text, self.meter)?;
        }
        let is_in_choice = is_in_choice || part.is_choice;
        let (meter, mut visit) =
            (self.meter, |part: &usize, value: &Value| self.visit(*part, value, depth, is_in_choice));
        part.on_the_value.iter().try_for_each(|inner| visit(inner, value))?;
        for (key, field) in entries(value) {
            part.key_patterns.iter().try_for_each(|pattern| pattern.afford(key, meter))?;
            part.on_keys.iter().try_for_each(|inner| visit(inner, &key.as_str().into()))?;
            part.on_named_field
                .get(key)
                .into_iter()
                .chain(&part.on_fields)
                .try_for_each(|inner| visit(inner, field))?;
        }
        for (index, item) in items(value).iter().enumerate() {
            part.on_item_at.get(index).into_iter().chain(&part.on_items).try_for_each(|inner| visit(inner, item))?;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::Schema;
    use super::*;

    fn doubling(levels: usize, keyword: &str) -> Value {
        let level = |n: usize| {
            (format!("d{n}"), json!({keyword: vec![json!({"$ref": format!("#/definitions/d{}", n + 1)}); 2]}))
        };
        let definitions: Value =
            (0..levels).map(level).chain([(format!("d{levels}"), json!({"type": "string"}))]).collect();
        json!({"definitions": definitions, "$ref": "#/definitions/d0"})
    }

    fn fault(schema: Value, value: &Value) -> String {
        Schema::new(schema).mismatches(value).pop().map(|it| it.message).unwrap_or_default()
    }

    #[test]
    fn references_that_double_or_circle_make_a_schema_invalid() {
        for keyword in ["anyOf", "oneOf", "allOf"] {
            assert!(fault(doubling(40, keyword), &json!(1)).contains("limit of 10,000 parts"));
        }
        assert_eq!(fault(doubling(4, "anyOf"), &json!("a")), "");
        let by_anchor =
            json!({"definitions": {"a": {"$id": "#a", "anyOf": [{"$ref": "#a"}, {"$ref": "#a"}]}}, "$ref": "#a"});
        assert!(fault(by_anchor, &json!(1)).contains("circle"));
    }

    #[test]
    fn a_value_that_doubles_the_work_at_each_level_is_refused() {
        let branch = json!({"items": {"$ref": "#"}, "type": "array"});
        let nested = |levels| (0..levels).fold(json!(1), |inner, _| json!([inner]));
        let schema = json!({"anyOf": [branch, branch]});
        assert!(fault(schema.clone(), &nested(3)).contains("anyOf"));
        assert!(fault(schema.clone(), &nested(17)).contains("too many ways to list"));
        assert!(fault(schema, &nested(60)).contains("limit of 20,000,000"));
    }

    #[test]
    fn backtracking_counts_for_each_text() {
        let schema = json!({"items": {"not": {"pattern": r"^(?=a)(a+)+\1$"}}});
        assert!(fault(schema.clone(), &json!(vec![format!("{}!", "a".repeat(40)); 1_000])).contains("units of work"));
        assert_eq!(fault(schema, &json!(vec!["b"; 10_000])), "");
    }

    #[test]
    fn a_large_ordinary_answer_and_a_recursive_schema_are_checked() {
        let any = json!({"anyOf": [{"type": "number"}, {"type": "array", "items": {"$ref": "#"}}]});
        assert_eq!(fault(any, &json!(vec![vec![1; 400]; 400])), "");
        assert!(fault(json!({"items": {"type": "string"}}), &json!(vec![1; 150_000])).contains("string"));
    }
}
