//! Keeping a reply within what clients take.

use serde::Serialize;
use serde_json::{Value, json};

use super::args::{Argument, Field, Slots};
use super::definition::group;
use crate::model::error::Result;
use crate::model::limits;
use crate::model::workflow::value;

group! {
    pub struct Page {
        limit: Option<usize> = "Most items in the reply",
        offset: Option<usize> = "The last reply's nextOffset",
    }
}

impl Page {
    pub fn or_limit(self, default: usize) -> Paging {
        Paging { offset: self.offset.unwrap_or(0), limit: self.limit.unwrap_or(default).min(1_000) }
    }
}

/// The part of a list that a call asks for. A reply is `{<key>: […], total, nextOffset?}`.
#[derive(Clone, Copy)]
pub struct Paging {
    pub offset: usize,
    pub limit: usize,
}

impl Paging {
    /// The reply, given the whole list.
    pub fn of_all(self, key: &str, all: impl IntoIterator<Item = impl Serialize>) -> Value {
        let all: Vec<_> = all.into_iter().collect();
        self.of_page(key, all.iter().skip(self.offset).take(self.limit), all.len())
    }

    /// The reply, given the items that were asked for.
    pub fn of_page(self, key: &str, items: impl IntoIterator<Item = impl Serialize>, total: usize) -> Value {
        self.within(limits::PAGE_BYTES, key, items, total)
    }

    /// The same with as many of the items as fit the bytes, and at least one.
    pub fn within(
        self,
        bytes: usize,
        key: &str,
        items: impl IntoIterator<Item = impl Serialize>,
        total: usize,
    ) -> Value {
        let mut fitting = Vec::new();
        let mut used = 0;
        for item in items {
            let item = fit(json!(item), limits::PAGE_BYTES);
            used += item.to_string().len();
            if used > bytes && !fitting.is_empty() {
                break;
            }
            fitting.push(item);
        }
        let next = self.offset.saturating_add(fitting.len());
        joined(json!({key: fitting, "total": total}), (next < total).then(|| json!({"nextOffset": next})))
    }
}

/// One object with the fields of both. Where both have a field, the second's counts.
pub fn joined(first: impl Serialize, second: impl Serialize) -> Value {
    let fields = |part| if let Value::Object(fields) = part { fields } else { <_>::default() };
    [json!(first), json!(second)].into_iter().flat_map(fields).collect()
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
                let mut left = budget;
                let count = parts.len();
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
pub fn text_page(text: &str, offset: Option<usize>) -> (&str, Option<usize>) {
    let start = text.floor_char_boundary(offset.unwrap_or(0));
    // The page may become a JSON string, and then its escapes count.
    let cost = |c: char| match c {
        '"' | '\\' | '\n' | '\r' | '\t' => 2,
        c if c.is_control() => 6,
        c => c.len_utf8(),
    };
    let mut used = 0;
    let past_the_page = text[start..].char_indices().find(|(_, c)| {
        used += cost(*c);
        used > limits::PAGE_BYTES
    });
    let end = past_the_page.map(|(length, _)| start + length);
    (&text[start..end.unwrap_or(text.len())], end)
}

/// The same as a text that says how to read on.
pub fn long_text(text: &str, offset: Option<usize>) -> String {
    match text_page(text, offset) {
        (page, None) => page.to_owned(),
        (page, Some(next)) => format!("{page}\n\n[There is more: repeat the call with offset {next}.]"),
    }
}
