//! Moira's own schema keywords. One relates the items of a list, and three hold an answer against the run's variables.

use std::collections::{BTreeMap, HashSet};

use jsonschema::{Keyword, ValidationError};
use serde::Deserialize;
use serde_json::Value;

use super::Mismatch;
use crate::model::words;
use crate::model::workflow::value::{Object, count, entries, items, same, same_field, strings};

pub const ORDERED_REFERENCES: &str = "xOrderedUniqueReferences";
/// The settings that name a variable, by keyword.
pub const VARIABLE_SETTINGS: [(&str, &str); 5] = [
    ("xContextPathSuffixes", "baseContextProperty"),
    ("xPreservePlanPrefix", "planProperty"),
    ("xPreservePlanPrefix", "boundaryContextProperty"),
    ("xEvidenceBoundary", "planProperty"),
    ("xEvidenceBoundary", "ledgerProperty"),
];

/// Whether a key is one of the keywords, with settings that can be read, in a place where it counts.
pub fn is_enforced(key: &str, settings: &Value, is_top_of_answer: bool) -> bool {
    match key {
        ORDERED_REFERENCES => OrderedReferences::deserialize(settings).is_ok(),
        _ => is_top_of_answer && RunKeyword::read(key, settings).is_some(),
    }
}

/// The items' ids are unique, and an item refers only to earlier ones.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OrderedReferences {
    id_property: String,
    references_property: String,
}

/// The keyword for the validator. With settings that can't be read it takes everything, and `check` says so.
pub struct OrderedReferencesKeyword(Option<OrderedReferences>);

impl OrderedReferencesKeyword {
    pub fn new(settings: &Value) -> Self {
        Self(OrderedReferences::deserialize(settings).ok())
    }

    fn fault(&self, list: &Value) -> Option<String> {
        let OrderedReferences { id_property, references_property } = self.0.as_ref()?;
        let mut earlier = HashSet::new();
        for (index, item) in items(list).iter().enumerate() {
            let Some(id) = item[id_property].as_str() else { continue };
            if let Some(unknown) = strings(&item[references_property]).find(|it| !earlier.contains(it)) {
                let unknown = words::clip(unknown, 80);
                return Some(format!(
                    "`{references_property}` of item {index} names `{unknown}`, which is no earlier item"
                ));
            }
            if !earlier.insert(id) {
                return Some(format!("item {index} repeats the `{id_property}` `{}`", words::clip(id, 80)));
            }
        }
        None
    }
}

impl<'i> Keyword<'i> for OrderedReferencesKeyword {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        self.fault(instance).map_or(Ok(()), |fault| Err(ValidationError::custom(fault)))
    }

    fn is_valid(&self, instance: &'i Value) -> bool {
        self.fault(instance).is_none()
    }
}

/// A keyword at the top of an answer's schema, which needs the run's variables.
pub enum RunKeyword {
    Paths(Paths),
    PlanPrefix(PlanPrefix),
    Evidence(Evidence),
}

/// Each field is a variable's path with a suffix.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Paths {
    base_context_property: String,
    properties: BTreeMap<String, String>,
}

/// A new plan keeps the items that are done.
#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PlanPrefix {
    plan_property: String,
    boundary_context_property: String,
}

/// A repair keeps the plan and its evidence up to the place that it starts from.
#[derive(Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Evidence {
    reach_property: String,
    boundary_property: String,
    plan_property: String,
    ledger_property: String,
    work_reach: String,
    checked_reaches: Option<Vec<String>>,
}

impl Default for PlanPrefix {
    fn default() -> Self {
        Self { plan_property: "steps".into(), boundary_context_property: "current_step".into() }
    }
}

impl Default for Evidence {
    fn default() -> Self {
        Self {
            reach_property: "final_repair_reach".into(),
            boundary_property: "repair_from".into(),
            plan_property: "steps".into(),
            ledger_property: "evidence_ledger".into(),
            work_reach: "work".into(),
            checked_reaches: None,
        }
    }
}

fn miss(field: &str, message: impl Into<String>) -> Mismatch {
    Mismatch { field: field.to_owned(), message: message.into() }
}

/// The first `length` items of a list have to be those that the run has stored.
fn keeps_prefix(field: &str, given: &[Value], stored: &[Value], length: usize) -> Result<(), Mismatch> {
    let is_kept = |index: &usize| given.get(*index).zip(stored.get(*index)).is_some_and(|(new, old)| same(new, old));
    match (0..length).find(|index| !is_kept(index)) {
        None => Ok(()),
        Some(index) => {
            Err(miss(field, format!("its first {length} items must stay as they are, and item {index} doesn't")))
        }
    }
}

impl RunKeyword {
    pub fn all_of(schema: &Value) -> impl Iterator<Item = Self> {
        entries(schema).filter_map(|(key, settings)| Self::read(key, settings))
    }

    fn read(key: &str, settings: &Value) -> Option<Self> {
        match key {
            _ if !settings.is_object() => None,
            "xContextPathSuffixes" => {
                let paths = Paths::deserialize(settings).ok()?;
                paths.properties.values().all(|suffix| suffix.starts_with('/')).then_some(Self::Paths(paths))
            }
            "xPreservePlanPrefix" => PlanPrefix::deserialize(settings).ok().map(Self::PlanPrefix),
            "xEvidenceBoundary" => Evidence::deserialize(settings).ok().map(Self::Evidence),
            _ => None,
        }
    }

    /// The variables that it needs.
    pub fn reads(&self) -> Vec<&str> {
        match self {
            Self::Paths(it) => vec![&it.base_context_property, "executionId", "workflowId"],
            Self::PlanPrefix(it) => vec![&it.plan_property, &it.boundary_context_property],
            Self::Evidence(it) => vec![&it.plan_property, &it.ledger_property],
        }
    }

    pub fn mismatches(&self, answer: &Value, variables: Object) -> Vec<Mismatch> {
        let variables = Value::Object(variables);
        match self {
            _ if !answer.is_object() => Vec::new(),
            Self::Paths(it) => it.mismatches(answer, &variables),
            Self::PlanPrefix(it) => it.check(answer, &variables).err().into_iter().collect(),
            Self::Evidence(it) => it.check(answer, &variables).err().into_iter().collect(),
        }
    }
}

impl Paths {
    fn mismatches(&self, answer: &Value, variables: &Value) -> Vec<Mismatch> {
        let Some(base) = variables[&self.base_context_property].as_str() else {
            let message = format!("the paths can't be checked, since the run has no `{}`", self.base_context_property);
            return vec![miss("", message)];
        };
        // An agent may have given the base with these two tags in it. They are filled in as text, and nothing else is.
        let fill = |base: String, name: &str| {
            base.replace(&format!("{{{{{name}}}}}"), variables[name].as_str().unwrap_or_default())
        };
        let base = ["executionId", "workflowId"].into_iter().fold(base.to_owned(), fill);
        let wrong = |(field, suffix): (&String, &String)| {
            let expected = Value::from(format!("{}{suffix}", base.strip_suffix('/').unwrap_or(&base)));
            (answer[field] != expected)
                .then(|| miss(field, format!("must be {}", words::clip(&expected.to_string(), 1_000))))
        };
        self.properties.iter().filter_map(wrong).collect()
    }
}

impl PlanPrefix {
    fn check(&self, answer: &Value, variables: &Value) -> Result<(), Mismatch> {
        let Self { plan_property: plan, boundary_context_property: boundary } = self;
        let Some(given) = answer.get(plan) else { return Ok(()) };
        let (Value::Array(given), Value::Array(stored), Some(length)) =
            (given, &variables[plan], count(&variables[boundary]))
        else {
            let message = format!("must be a list, and the run must have a list `{plan}` and a count `{boundary}`");
            return Err(miss(plan, message));
        };
        keeps_prefix(plan, given, stored, length)
    }
}

impl Evidence {
    fn check(&self, answer: &Value, variables: &Value) -> Result<(), Mismatch> {
        let Self { plan_property: plan_name, ledger_property: ledger_name, work_reach, .. } = self;
        let is_checked = |reach: &&str| match &self.checked_reaches {
            Some(listed) => listed.iter().any(|it| it == reach),
            None => ["task", "plan", work_reach].contains(reach),
        };
        let Some(reach) = answer[&self.reach_property].as_str().filter(is_checked) else { return Ok(()) };
        let (Value::Array(stored_plan), Value::Array(stored_ledger)) = (&variables[plan_name], &variables[ledger_name])
        else {
            let message =
                format!("this can't be checked, since the run lacks the list `{plan_name}` or `{ledger_name}`");
            return Err(miss("", message));
        };
        let plan = answer[plan_name].as_array().unwrap_or(stored_plan);
        let boundary = count(&answer[&self.boundary_property]).filter(|boundary| *boundary <= plan.len());
        let boundary = boundary
            .ok_or_else(|| miss(&self.boundary_property, format!("must be a whole number from 0 to {}", plan.len())))?;
        let length = boundary + usize::from(reach == work_reach);
        let ledger = answer[ledger_name].as_array().filter(|ledger| ledger.len() == length);
        let ledger =
            ledger.ok_or_else(|| miss(ledger_name, format!("must have exactly {}", words::count(length, "record"))))?;

        let mut seen = HashSet::new();
        for (index, record) in ledger.iter().enumerate() {
            let id = plan.get(index).and_then(|item| item.get("id"));
            if !same_field(record.get("item_id"), id) || !id.and_then(Value::as_str).is_some_and(|id| seen.insert(id)) {
                let message = format!("`item_id` of record {index} must be the unique `id` of plan item {index}");
                return Err(miss(ledger_name, message));
            }
        }
        keeps_prefix(plan_name, plan, stored_plan, boundary)?;
        keeps_prefix(ledger_name, ledger, stored_ledger, boundary)?;
        match ledger.get(boundary) {
            Some(repaired) if repaired["status"] != "verified" => {
                Err(miss(ledger_name, format!("record {boundary} must have the `status` \"verified\"")))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::workflow::schema::Schema;

    /// The fields at fault.
    fn faults(schema: &Value, variables: &Value, answer: Value) -> Vec<String> {
        let keyword = RunKeyword::all_of(schema).next().unwrap();
        keyword.mismatches(&answer, variables.as_object().unwrap().clone()).into_iter().map(|it| it.field).collect()
    }

    #[test]
    fn an_item_refers_only_to_earlier_ones() {
        let schema = Schema::new(json!({ORDERED_REFERENCES: {"idProperty": "id", "referencesProperty": "after"}}));
        let says = |list| schema.mismatches(&list).pop().map(|miss| miss.message).unwrap_or_default();
        assert_eq!(says(json!([{"id": "a"}, 3, {"id": "b", "after": ["a"]}])), "");
        assert!(says(json!([{"id": "a"}, {"id": "a"}])).contains("item 1 repeats"));
        assert!(says(json!([{"id": "a", "after": ["a"]}])).contains("no earlier item"));
        assert!(says(json!([{"id": "a", "after": ["b"]}, {"id": "b"}])).contains("no earlier item"));
    }

    #[test]
    fn a_path_lies_under_its_base() {
        let schema =
            json!({"xContextPathSuffixes": {"baseContextProperty": "home", "properties": {"plan": "/plan.md"}}});
        let run = json!({"home": "./work/{{executionId}}/", "executionId": "7"});
        assert!(faults(&schema, &run, json!({"plan": "./work/7/plan.md"})).is_empty());
        assert_eq!(faults(&schema, &run, json!({"plan": "/elsewhere.md"})), ["plan"]);
        assert_eq!(faults(&schema, &run, json!({})), ["plan"]);
        assert_eq!(faults(&schema, &json!({}), json!({"plan": "/plan.md"})), [""]);
    }

    #[test]
    fn a_new_plan_keeps_what_is_done() {
        let (schema, run) = (json!({"xPreservePlanPrefix": {}}), json!({"steps": [1, 2, 3], "current_step": 2}));
        assert!(faults(&schema, &run, json!({"steps": [1, 2.0, 9, 9]})).is_empty());
        assert!(faults(&schema, &run, json!({})).is_empty());
        assert_eq!(faults(&schema, &run, json!({"steps": [1]})), ["steps"]);
        assert_eq!(faults(&schema, &run, json!({"steps": [1, 9, 3]})), ["steps"]);
    }

    #[test]
    fn a_repair_keeps_the_evidence_before_it() {
        let record = |id: &str, status: &str| json!({"item_id": id, "status": status});
        let run = json!({"steps": [{"id": "a"}, {"id": "b"}], "evidence_ledger": [record("a", "verified"), record("b", "stale")]});
        let kept = || record("a", "verified");
        for (reach, from, ledger, expected) in [
            ("plan", 1, json!([kept()]), None),
            ("work", 1, json!([kept(), record("b", "verified")]), None),
            ("report", 9, json!(null), None),
            ("task", 3, json!([]), Some("repair_from")),
            ("plan", 1, json!([]), Some("evidence_ledger")),
            ("plan", 1, json!([record("a", "edited")]), Some("evidence_ledger")),
            ("work", 1, json!([kept(), record("a", "verified")]), Some("evidence_ledger")),
            ("work", 1, json!([kept(), record("b", "stale")]), Some("evidence_ledger")),
        ] {
            let answer = json!({"final_repair_reach": reach, "repair_from": from, "evidence_ledger": ledger});
            let field = faults(&json!({"xEvidenceBoundary": {}}), &run, answer.clone()).pop();
            assert_eq!(field.as_deref(), expected, "{answer}");
        }
    }
}
