//! What the format says about JSON values: equality, number text, size and identity.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

pub type Object = serde_json::Map<String, Value>;

/// A variable's value, with the one fact about its origin that matters: only what an author committed is a template.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub value: Arc<Value>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub authored: bool,
}

impl Variable {
    pub fn data(value: Value) -> Self {
        Self { value: Arc::new(value), authored: false }
    }

    pub fn authored(value: Value) -> Self {
        Self { value: Arc::new(value), authored: true }
    }

    pub fn found(&self) -> Found<'_> {
        Found { value: Cow::Borrowed(&self.value), authored: self.authored }
    }
}

/// A variable, or a part of one, as a path found it.
#[derive(Clone, Debug)]
pub struct Found<'a> {
    pub value: Cow<'a, Value>,
    pub authored: bool,
}

impl Found<'_> {
    pub fn data(value: impl Into<Value>) -> Self {
        Self { value: Cow::Owned(value.into()), authored: false }
    }

    pub fn into_variable(self) -> Variable {
        Variable { value: Arc::new(self.value.into_owned()), authored: self.authored }
    }
}

/// Equality without coercion, in which `1` equals `1.0` and key order carries no meaning.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a == b || (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

/// [`same`] for values that may be absent.
pub fn same_field(a: Option<&Value>, b: Option<&Value>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => same(a, b),
        (a, b) => a.is_none() && b.is_none(),
    }
}

/// A field of a workflow, its metadata or a node, where null counts as absent.
pub fn field<'a>(object: &'a Value, key: &str) -> Option<&'a Value> {
    object.get(key).filter(|value| !value.is_null())
}

/// Whether it is null, or the text that a client sends which can't send null.
pub fn says_nothing(value: &Value) -> bool {
    value.is_null() || value == "null" || value == "undefined"
}

/// The fields of an object, or none for any other value.
pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Every key and every string, at any depth.
pub fn words_of(value: &Value) -> Vec<&str> {
    let keys = entries(value).map(|(key, _)| key.as_str());
    let inner = entries(value).map(|(_, inner)| inner).chain(items(value));
    keys.chain(value.as_str()).chain(inner.flat_map(words_of)).collect()
}

/// The items of an array, or none for any other value.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The strings among the items of an array.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    items(value).iter().filter_map(Value::as_str)
}

/// A finite number, stored as an integer where it is whole.
pub fn number(value: f64) -> Option<Value> {
    const EXACT: f64 = (1u64 << 53) as f64;
    if value.fract() == 0.0 && value.abs() <= EXACT {
        return Some(Value::from(value as i64));
    }
    serde_json::Number::from_f64(value).map(Value::Number)
}

/// A number as JavaScript prints it, so `3.0` is `3`.
pub fn number_text(number: &serde_json::Number) -> String {
    match number.as_f64() {
        Some(float) if number.is_f64() => ryu_js::Buffer::new().format(float).to_owned(),
        _ => number.to_string(),
    }
}

/// About the length of the value as compact JSON.
pub fn size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => 2 + items.iter().map(|item| size(item) + 1).sum::<usize>(),
        Value::Object(fields) => 2 + fields.iter().map(|(key, value)| key.len() + 4 + size(value)).sum::<usize>(),
        _ => 4,
    }
}

pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonType {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

impl JsonType {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    /// The type that JSON Schema calls by this name. An `integer` is a number.
    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Null, Self::Boolean, Self::Number, Self::String, Self::Array, Self::Object];
        if name == "integer" { Some(Self::Number) } else { all.into_iter().find(|it| it.name() == name) }
    }

    /// Its name in JSON Schema.
    pub fn name(self) -> &'static str {
        self.spellings().0
    }

    pub fn in_words(self) -> &'static str {
        self.spellings().1
    }

    fn spellings(self) -> (&'static str, &'static str) {
        match self {
            Self::Null => ("null", "null"),
            Self::Boolean => ("boolean", "a boolean"),
            Self::Number => ("number", "a number"),
            Self::String => ("string", "a string"),
            Self::Array => ("array", "an array"),
            Self::Object => ("object", "an object"),
        }
    }
}

/// The type of a value, for messages only.
pub fn kind(value: &Value) -> &'static str {
    JsonType::of(value).in_words()
}

/// A SHA-256 that is equal for values that are the [`same`].
///
/// Release tags hold digests, so this encoding is a stored format and must never change.
pub fn digest(value: &Value) -> String {
    fn text(hasher: &mut Sha256, tag: u8, text: &str) {
        hasher.update([tag]);
        hasher.update((text.len() as u64).to_be_bytes());
        hasher.update(text);
    }
    fn feed(hasher: &mut Sha256, value: &Value) {
        match value {
            Value::Null => hasher.update(b"0"),
            Value::Bool(flag) => hasher.update(if *flag { b"t" } else { b"f" }),
            Value::Number(number) => text(hasher, b'n', &number_text(number)),
            Value::String(string) => text(hasher, b's', string),
            Value::Array(items) => {
                hasher.update(b"[");
                items.iter().for_each(|item| feed(hasher, item));
                hasher.update(b"]");
            }
            Value::Object(fields) => {
                let mut sorted: Vec<_> = fields.iter().collect();
                sorted.sort_unstable_by_key(|(key, _)| *key);
                hasher.update(b"{");
                for (key, value) in sorted {
                    text(hasher, b'k', key);
                    feed(hasher, value);
                }
                hasher.update(b"}");
            }
        }
    }
    let mut hasher = Sha256::new();
    feed(&mut hasher, value);
    hex::encode(hasher.finalize())
}

/// A whole number from 0 up, also one that is written `3.0`.
pub fn count(value: &Value) -> Option<usize> {
    value.as_f64().filter(|number| *number >= 0.0 && number.fract() == 0.0).map(|number| number as usize)
}
