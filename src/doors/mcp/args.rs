//! A tool call's arguments. Clients differ in what they can send, so objects, lists and numbers may come as text.

use serde_json::Value;

use super::definition::Actions;
use super::paging::{Paging, text_page};
use crate::model::error::{Error, Result};
use crate::model::ids::RunId;
use crate::model::words;
use crate::model::workflow::value::{self, Object};

pub struct Args(pub Object);

fn missing(name: &str) -> Error {
    Error::invalid(format!("`{name}` is required here"))
        .hint("`help` with topic `mcp` lists the arguments of each action")
}

impl Args {
    /// Null and the empty string count as absent, since some clients fill in every argument.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !value.is_null() && *value != "")
    }

    fn typed<T>(&self, name: &str, kind: &str, read: impl Fn(&Value) -> Option<T>) -> Result<Option<T>> {
        let Some(given) = self.get(name) else { return Ok(None) };
        let from_text = given.as_str().map(serde_json::from_str::<Value>);
        let found = from_text.as_ref().and_then(|parsed| parsed.as_ref().ok()).and_then(&read).or_else(|| read(given));
        found.map(Some).ok_or_else(|| match from_text {
            Some(Err(error)) => Error::invalid(format!("`{name}` must be {kind}, and this text is not JSON: {error}")),
            _ => Error::invalid(format!("`{name}` must be {kind}, not {}", value::kind(given))),
        })
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        match self.get(name) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.clone())),
            Some(Value::Number(number)) => Ok(Some(number.to_string())),
            Some(other) => Err(Error::invalid(format!("`{name}` must be a string, not {}", value::kind(other)))),
        }
    }

    pub fn need(&self, name: &str) -> Result<String> {
        self.text(name)?.ok_or_else(|| missing(name))
    }

    /// An id, a pin or an `<id>@<pin>`, as its type.
    pub fn id<T: for<'a> From<&'a str>>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.text(name)?.as_deref().map(T::from))
    }

    pub fn need_id<T: for<'a> From<&'a str>>(&self, name: &str) -> Result<T> {
        self.id(name)?.ok_or_else(|| missing(name))
    }

    /// Any value, the empty string included.
    pub fn need_value(&self, name: &str) -> Result<&Value> {
        self.0.get(name).ok_or_else(|| missing(name))
    }

    pub fn number(&self, name: &str) -> Result<Option<usize>> {
        self.typed(name, "a whole number from 0 up", |value| {
            value.as_f64().filter(|it| *it >= 0.0 && it.fract() == 0.0).map(|it| it as usize)
        })
    }

    /// A flag, which is false where it is absent.
    pub fn is_set(&self, name: &str) -> Result<bool> {
        Ok(self.typed(name, "true or false", Value::as_bool)?.unwrap_or(false))
    }

    pub fn object(&self, name: &str) -> Result<Option<Object>> {
        self.typed(name, "an object", |value| value.as_object().cloned())
    }

    pub fn need_object(&self, name: &str) -> Result<Value> {
        self.object(name)?.map(Value::Object).ok_or_else(|| missing(name))
    }

    /// A list of strings, for which one string may stand.
    pub fn texts(&self, name: &str) -> Result<Option<Vec<String>>> {
        self.typed(name, "a list of strings", |value| match value {
            Value::String(one) => Some(vec![one.clone()]),
            other => other.as_array()?.iter().map(|item| item.as_str().map(str::to_owned)).collect(),
        })
    }

    pub fn action<A: Actions>(&self) -> Result<A> {
        let given = self.need("action")?;
        let names = || A::TABLE.iter().map(|(name, _)| *name);
        // Moira spells some actions with `_` and some with `-`, and agents mix them up.
        let is_meant = |name: &str| name.replace('_', "-") == given.replace('_', "-");
        names().zip(A::ALL).find(|(name, _)| is_meant(name)).map(|(_, action)| *action).ok_or_else(|| {
            let hint = words::suggest(&given, names(), &format!("use one of {}", words::listed(names(), usize::MAX)));
            Error::invalid(format!("unknown action `{}`", words::clip(&given, 60))).hint(hint)
        })
    }

    /// `step` calls it `processId`, and agents carry that over to the tools that call it `executionId`.
    pub fn run_id(&self) -> Result<RunId> {
        self.id("processId")?.map_or_else(|| self.need_id("executionId"), Ok)
    }

    pub fn paging(&self, default_limit: usize) -> Result<Paging> {
        Ok(Paging {
            offset: self.number("offset")?.unwrap_or(0),
            limit: self.number("limit")?.unwrap_or(default_limit).clamp(1, 1_000),
        })
    }

    /// The stretch of a text that `offset` asks for, which says how to read on.
    pub fn long_text(&self, text: &str) -> Result<String> {
        Ok(match text_page(text, self.number("offset")?.unwrap_or(0)) {
            (page, None) => page.to_owned(),
            (page, Some(next)) => format!("{page}\n\n[There is more: repeat the call with offset {next}.]"),
        })
    }
}
