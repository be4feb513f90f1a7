//! Reads the fields of one JSON object, and reports what is missing, mistyped or unknown.

use std::cell::RefCell;
use std::time::Duration;

use semver::Version;
use serde_json::Value;

use crate::model::words;
use crate::model::workflow::fault::{Fault, Flaw, Located, Place, Pointer};
use crate::model::workflow::value::{self, entries};

/// Without one of these, a run goes on as if all were well. So a slip in its name is an error.
const SAFEGUARDS: [&str; 5] = ["runtimePolicy", "outcome", "humanGate", "cases", "timeout"];

/// Collects the faults of one file.
#[derive(Default)]
pub struct Faults(RefCell<Vec<Fault>>);

impl Faults {
    pub fn push(&self, fault: Fault) {
        self.0.borrow_mut().push(fault);
    }

    pub fn add(&self, flaw: Flaw, place: impl Into<Place>, message: impl Into<String>, hint: impl Into<String>) {
        self.push(Fault::new(flaw, place, message, hint));
    }

    pub fn into_vec(self) -> Vec<Fault> {
        self.0.into_inner()
    }
}

pub struct Fields<'a> {
    pub value: &'a Value,
    pub at: Pointer,
    pub faults: &'a Faults,
    /// Every key that was asked for. The others are unknown.
    known: RefCell<Vec<&'static str>>,
}

impl<'a> Fields<'a> {
    pub fn of(value: &'a Value, at: Pointer, faults: &'a Faults) -> Option<Self> {
        if !value.is_object() {
            faults.add(Flaw::Shape, at, format!("expected an object, found {}", value::kind(value)), "write `{ … }`");
            return None;
        }
        Some(Self { value, at, faults, known: RefCell::default() })
    }

    pub fn get(&self, key: &'static str) -> Option<&'a Value> {
        self.known.borrow_mut().push(key);
        value::field(self.value, key)
    }

    /// Marks keys as known without reading them.
    pub fn accept(&self, keys: &[&'static str]) {
        self.known.borrow_mut().extend(keys);
    }

    pub fn wrong(&self, key: &str, message: impl Into<String>, hint: impl Into<String>) {
        self.faults.add(Flaw::Shape, self.at.key(key), message, hint);
    }

    /// Reports the key if it is absent or empty, and returns it for the getter that reads it.
    pub fn need(&self, key: &'static str) -> &'static str {
        match value::field(self.value, key) {
            None => {
                let present = entries(self.value).map(|(key, _)| key.as_str());
                let slip = words::nearest(key, present).filter(|near| *near != key);
                let hint = slip.map_or(format!("add `{key}`"), |slip| format!("is `{slip}` meant to be `{key}`?"));
                let anchor = if self.value.get("id").is_some() { "id" } else { key };
                self.wrong(anchor, format!("`{key}` is missing"), hint);
            }
            Some(Value::String(text)) if text.trim().is_empty() => {
                self.wrong(key, format!("`{key}` is empty"), "fill it in")
            }
            Some(Value::Array(items)) if items.is_empty() => {
                self.wrong(key, format!("`{key}` is empty"), "add an item")
            }
            Some(_) => {}
        }
        key
    }

    pub fn typed<T>(&self, key: &'static str, kind: &str, read: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        let value = self.get(key)?;
        read(value).or_else(|| {
            self.wrong(key, format!("`{key}` must be {kind}, not {}", value::kind(value)), format!("write {kind}"));
            None
        })
    }

    pub fn string(&self, key: &'static str) -> Option<&'a str> {
        self.typed(key, "a string", Value::as_str)
    }

    pub fn located(&self, key: &'static str) -> Option<Located<String>> {
        self.string(key).map(|text| Located { at: self.at.key(key), inner: text.to_owned() })
    }

    pub fn flag(&self, key: &'static str) -> bool {
        self.typed(key, "true or false", Value::as_bool).unwrap_or(false)
    }

    pub fn duration(&self, key: &'static str) -> Option<Duration> {
        let text = self.string(key)?;
        humantime::parse_duration(text).ok().or_else(|| {
            self.wrong(key, format!("`{text}` is not a time"), "write a time such as `30m`, `2h` or `1d`");
            None
        })
    }

    pub fn version(&self, key: &'static str) -> Option<Version> {
        let text = self.string(key).filter(|text| !text.trim().is_empty())?;
        super::version(text).or_else(|| {
            self.wrong(key, format!("`{text}` is not a version"), "write three numbers, such as `1.0.0`");
            None
        })
    }

    pub fn object(&self, key: &'static str) -> Option<Fields<'a>> {
        let value = self.typed(key, "an object", |value| value.is_object().then_some(value))?;
        Self::of(value, self.at.key(key), self.faults)
    }

    pub fn items(&self, key: &'static str) -> Vec<(Pointer, &'a Value)> {
        let items = self.typed(key, "an array", Value::as_array).into_iter().flatten();
        items.enumerate().map(|(index, item)| (self.at.key(key).index(index), item)).collect()
    }

    pub fn objects(&self, key: &'static str) -> Vec<Fields<'a>> {
        self.items(key).into_iter().filter_map(|(at, item)| Self::of(item, at, self.faults)).collect()
    }

    pub fn strings(&self, key: &'static str) -> Vec<Located<String>> {
        self.items(key).into_iter().filter_map(|(at, item)| self.as_string(at, item)).collect()
    }

    /// An object whose keys are the author's and whose values are strings.
    pub fn string_map(&self, key: &'static str) -> Vec<(&'a str, Located<String>)> {
        let Some(map) = self.object(key) else { return Vec::new() };
        let entry = |(key, value): (&'a String, _)| Some((key.as_str(), self.as_string(map.at.key(key), value)?));
        entries(map.value).filter_map(entry).collect()
    }

    fn as_string(&self, at: Pointer, value: &Value) -> Option<Located<String>> {
        let Some(text) = value.as_str() else {
            let message = format!("expected a string, found {}", value::kind(value));
            self.faults.add(Flaw::Shape, at, message, "write a string");
            return None;
        };
        Some(Located { at, inner: text.to_owned() })
    }

    pub fn choice<T: Copy>(&self, key: &'static str, options: &[(&str, T)]) -> Option<T> {
        let given = self.string(key)?;
        options.iter().find(|(name, _)| *name == given).map(|(_, option)| *option).or_else(|| {
            let names = words::listed(options.iter().map(|(name, _)| name), options.len());
            self.wrong(key, format!("`{key}` can't be `{given}`"), format!("use one of {names}"));
            None
        })
    }

    /// Reports each key that nothing asked for, as the given flaw. A null counts as absent.
    pub fn finish_as(&self, flaw: Flaw) {
        let known = self.known.borrow();
        for (key, _) in entries(self.value).filter(|(key, value)| !known.contains(&key.as_str()) && !value.is_null()) {
            let hint = words::suggest(key, known.iter().copied(), "remove it, or move it under a `metadata` key");
            let meant = words::nearest(key, known.iter().copied()).filter(|meant| self.value.get(meant).is_none());
            let flaw = if meant.is_some_and(|meant| SAFEGUARDS.contains(&meant)) { Flaw::Shape } else { flaw };
            self.faults.add(flaw, Place::Key(self.at.key(key)), format!("unknown key `{key}`"), hint);
        }
    }

    pub fn finish(&self) {
        self.finish_as(Flaw::UnknownKey);
    }
}
