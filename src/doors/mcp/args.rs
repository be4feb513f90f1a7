//! A tool call's arguments. Clients differ in what they can send, so objects, lists and numbers may come as text.

use serde_json::{Value, json};

use crate::model::workflow::value::{self, Object};
use crate::model::{limits, words};
use crate::services::authoring::Destination;
use crate::services::error::{Error, Result};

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

    /// Any value, the empty string included.
    pub fn need_value(&self, name: &str) -> Result<&Value> {
        self.0.get(name).ok_or_else(|| missing(name))
    }

    pub fn number(&self, name: &str) -> Result<Option<usize>> {
        self.typed(name, "a whole number from 0 up", |value| {
            value.as_f64().filter(|it| *it >= 0.0 && it.fract() == 0.0).map(|it| it as usize)
        })
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.typed(name, "true or false", Value::as_bool)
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

    pub fn page(&self, default: usize) -> Result<Page> {
        Ok(Page {
            offset: self.number("offset")?.unwrap_or(0),
            limit: self.number("limit")?.unwrap_or(default).clamp(1, 1_000),
        })
    }

    pub fn destination(&self) -> Result<Destination> {
        Ok(Destination {
            branch: self.text("branch")?,
            expected_commit: self.text("expectedCommit")?,
            dry_run: self.flag("dryRun")?.unwrap_or(false),
            message: self.text("message")?,
        })
    }
}

#[derive(Clone, Copy)]
pub struct Page {
    pub offset: usize,
    pub limit: usize,
}

impl Page {
    /// The page of a whole list, as `{<key>: […], total, nextOffset?}`.
    pub fn of(self, key: &str, all: impl IntoIterator<Item = Value>) -> Value {
        let all: Vec<Value> = all.into_iter().collect();
        let total = all.len();
        self.reply(key, all.into_iter().skip(self.offset).take(self.limit), total)
    }

    /// The same for items that are already this page's, of which as many are given as fit a reply.
    pub fn reply(self, key: &str, items: impl IntoIterator<Item = Value>, total: usize) -> Value {
        self.reply_within(key, items, total, limits::PAGE_BYTES)
    }

    pub fn reply_within(self, key: &str, items: impl IntoIterator<Item = Value>, total: usize, budget: usize) -> Value {
        let mut bytes = 0;
        let items =
            items.into_iter().map(|item| fit(item, limits::PAGE_BYTES)).enumerate().take_while(|(index, item)| {
                bytes += item.to_string().len();
                *index == 0 || bytes <= budget
            });
        let items: Vec<Value> = items.map(|(_, item)| item).collect();
        let next = self.offset.saturating_add(items.len());
        let mut reply = json!({key: items, "total": total});
        if next < total {
            reply["nextOffset"] = next.into();
        }
        reply
    }
}

/// The value, with its largest parts cut until it is within about `budget` bytes. A cut says so in place.
pub fn fit(mut value: Value, budget: usize) -> Value {
    fn cut(value: &mut Value, budget: usize) {
        let size = value::size(value);
        match value {
            _ if size <= budget.max(200) => {}
            Value::String(text) => {
                let kept = text.floor_char_boundary(budget);
                *text = format!("{}[CUT: {} more bytes]", &text[..kept], text.len() - kept);
            }
            Value::Object(fields) if fields.len() * 100 <= budget => {
                // The small fields stay whole, and the large ones share what is left.
                let mut parts: Vec<&mut Value> = fields.values_mut().collect();
                parts.sort_by_cached_key(|part| value::size(part));
                let (mut left, count) = (budget, parts.len());
                for (index, part) in parts.into_iter().enumerate() {
                    cut(part, left / (count - index));
                    left = left.saturating_sub(value::size(part));
                }
            }
            other => {
                *other = Value::String(other.to_string());
                cut(other, budget / 2);
            }
        }
    }
    cut(&mut value, budget);
    value
}

/// A stretch of a long text from a byte offset, and the offset of the next one.
pub fn text_page(text: &str, offset: usize) -> (&str, Option<usize>) {
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(start + limits::PAGE_BYTES);
    (&text[start..end], (end < text.len()).then_some(end))
}

pub fn unknown_action(action: &str, known: &[&str]) -> Error {
    let hint =
        words::suggest(action, known.iter().copied(), &format!("use one of {}", words::listed(known, known.len())));
    Error::invalid(format!("unknown action `{}`", words::clip(action, 60))).hint(hint)
}
