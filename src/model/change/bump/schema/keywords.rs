//! What the keywords of JSON Schema mean, as far as comparing two schemas needs.

use std::fmt;

use serde_json::Value;

use crate::model::words;
use crate::model::workflow::schema::dialect::NAME_SCHEMAS;
use crate::model::workflow::value::{entries, items, strings};

/// The schema that an absent one stands for.
pub static ANYTHING: Value = Value::Bool(true);

/// Keywords that [`Walk`](super::walk::Walk) has a rule for, besides the [`BOUNDS`].
const UNDERSTOOD: [&str; 11] = [
    "type",
    "enum",
    "const",
    "pattern",
    "multipleOf",
    "uniqueItems",
    "items",
    "required",
    "properties",
    "additionalProperties",
    "anyOf",
];
/// Keywords that only ever refuse values, whatever stands beside them: dropping one widens the schema.
pub const STANDALONE: [&str; 9] = [
    "allOf",
    "oneOf",
    "not",
    "propertyNames",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "contentEncoding",
    "contentMediaType",
];
/// Keywords that change the meaning of others: even dropping one may narrow the schema.
pub const ENTANGLED: [&str; 14] = [
    "if",
    "then",
    "else",
    "contains",
    "minContains",
    "maxContains",
    "prefixItems",
    "additionalItems",
    "patternProperties",
    "definitions",
    "$defs",
    "$id",
    "$schema",
    "$ref",
];
/// Keywords whose effect depends on the whole document.
const FAR_REACHING: [&str; 4] = ["unevaluatedProperties", "unevaluatedItems", "$dynamicRef", "$recursiveRef"];

pub struct Bound {
    pub keyword: &'static str,
    pub applies_to: Types,
    pub lower: bool,
    /// The keyword that states the same bound with the other strictness.
    pub twin: Option<&'static str>,
}

impl Bound {
    const fn new(keyword: &'static str, applies_to: Types, lower: bool, twin: Option<&'static str>) -> Self {
        Self { keyword, applies_to, lower, twin }
    }

    pub fn is_exclusive(&self) -> bool {
        self.keyword.starts_with("exclusive")
    }
}

pub const BOUNDS: [Bound; 10] = [
    Bound::new("minimum", Types::NUMBER, true, Some("exclusiveMinimum")),
    Bound::new("exclusiveMinimum", Types::NUMBER, true, Some("minimum")),
    Bound::new("maximum", Types::NUMBER, false, Some("exclusiveMaximum")),
    Bound::new("exclusiveMaximum", Types::NUMBER, false, Some("maximum")),
    Bound::new("minLength", Types::STRING, true, None),
    Bound::new("maxLength", Types::STRING, false, None),
    Bound::new("minItems", Types::ARRAY, true, None),
    Bound::new("maxItems", Types::ARRAY, false, None),
    Bound::new("minProperties", Types::OBJECT, true, None),
    Bound::new("maxProperties", Types::OBJECT, false, None),
];

/// Whether the validator ignores this keyword, as it does `description`, `format` and any that it doesn't know.
pub fn is_annotation(keyword: &str) -> bool {
    let lists: [&[&str]; 4] = [&UNDERSTOOD, &STANDALONE, &ENTANGLED, &FAR_REACHING];
    !lists.iter().any(|list| list.contains(&keyword)) && !BOUNDS.iter().any(|bound| bound.keyword == keyword)
}

/// Whether each part of the schema means the same wherever it stands, so that parts can be compared one by one.
pub fn is_modular(schema: &Value) -> bool {
    let is_modular_entry = |(key, value): (&String, &Value)| match (key.as_str(), value.as_str()) {
        ("$ref", Some(target)) => target.starts_with("#/definitions/") || target.starts_with("#/$defs/"),
        // Draft 4 gives `integer`, `const` and the exclusive bounds other meanings.
        ("$schema", Some(draft)) => !draft.contains("draft-04"),
        (key, _) => !FAR_REACHING.contains(&key) && is_modular(value),
    };
    entries(schema).all(is_modular_entry) && items(schema).iter().all(is_modular)
}

/// The schema without the annotations of it and its subschemas.
pub fn bare(schema: &Value) -> Value {
    match schema {
        Value::Array(schemas) => schemas.iter().map(bare).collect(),
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(keyword, _)| !is_annotation(keyword));
            kept.map(|(keyword, value)| (keyword.clone(), bare_keyword(keyword, value))).collect()
        }
        other => other.clone(),
    }
}

pub fn bare_keyword(keyword: &str, value: &Value) -> Value {
    match keyword {
        "enum" | "const" | "dependentRequired" => value.clone(),
        _ if NAME_SCHEMAS.contains(&keyword) => {
            entries(value).map(|(name, schema)| (name.clone(), bare(schema))).collect()
        }
        _ => bare(value),
    }
}

/// A value as JSON, short enough for a reason.
pub fn quote(value: &Value) -> String {
    words::clip(&value.to_string(), 60)
}

/// What a schema takes, such as `string, enum ["yes","no"]`.
pub fn summary(schema: &Value) -> String {
    let bare = bare(schema);
    let rules = entries(&bare).filter(|(keyword, _)| !matches!(keyword.as_str(), "type" | "additionalProperties"));
    let rules = rules.map(|(keyword, value)| format!(", {keyword} {value}"));
    format!("{}{}", Types::of(schema), rules.collect::<String>())
}

/// A set of JSON types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Types(u8);

impl Types {
    pub const STRING: Self = Self(1);
    const INTEGER: Self = Self(2);
    /// The integers and the fractions.
    pub const NUMBER: Self = Self(2 | 4);
    pub const ARRAY: Self = Self(8);
    pub const OBJECT: Self = Self(16);
    const BOOLEAN: Self = Self(32);
    const NULL: Self = Self(64);
    const ANY: Self = Self(127);
    const NAMES: [(&str, Self); 7] = [
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("array", Self::ARRAY),
        ("object", Self::OBJECT),
        ("null", Self::NULL),
    ];

    /// The types that the schema's `type` allows.
    pub fn of(schema: &Value) -> Self {
        let Some(stated) = schema.get("type") else { return Self::ANY };
        let is_stated = |name: &str| stated == name || strings(stated).any(|stated| stated == name);
        Self(Self::NAMES.iter().filter(|(name, _)| is_stated(name)).fold(0, |all, (_, types)| all | types.0))
    }

    /// Those of these types that the values have.
    pub fn among(self, values: &[Value]) -> Self {
        let of = |value: &Value| match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if !number.is_f64() => Self::INTEGER,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        };
        Self(self.0 & values.iter().fold(0, |all, value| all | of(value).0))
    }

    pub fn covers(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::ANY {
            return f.write_str("any type");
        }
        let named = |types: Self| self.covers(types) && !(types == Self::INTEGER && self.covers(Self::NUMBER));
        let names: Vec<_> = Self::NAMES.iter().filter(|(_, types)| named(*types)).map(|(name, _)| *name).collect();
        if names.is_empty() { f.write_str("no known type") } else { f.write_str(&names.join(" or ")) }
    }
}
