//! Paths such as `review.findings[i].file`, shared by templates, conditions, expressions and mappings.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde_json::Value;

use super::value::Found;

/// Indexes inside indexes: `a[b[c]]` has two.
const INDEX_DEPTH: usize = 8;

/// Where the first name of a path is looked up.
pub trait Bindings {
    fn get(&self, name: &str) -> Option<Found<'_>>;

    /// Whether there is work left to go through a value. Once there isn't, whoever counts it drops the result.
    fn afford(&self, _: &Value) -> bool {
        true
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub root: String,
    pub segments: Vec<Segment>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Segment {
    /// `.name`, `.0` or `[0]`.
    Key(String),
    /// `[i]`, or `[{i}]` where `braced`.
    Indexed { by: Path, braced: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hyphen {
    InName,
    Minus,
}

/// Whether the text can be a node id or a variable name.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text, Hyphen::InName) == text.len()
}

pub fn name_length(text: &str, hyphen: Hyphen) -> usize {
    text.find(|c| !is_in_name(c, hyphen)).unwrap_or(text.len())
}

pub fn is_in_name(c: char, hyphen: Hyphen) -> bool {
    // Combining marks count, so that a name in Devanagari or in decomposed Latin stays whole.
    let is_mark = || !c.is_ascii() && !c.is_control() && unicode_width::UnicodeWidthChar::width(c) == Some(0);
    c.is_alphanumeric() || c == '_' || c == '-' && hyphen == Hyphen::InName || is_mark()
}

impl Path {
    pub fn parse(text: &str) -> Option<Self> {
        Self::prefix(text, Hyphen::InName).filter(|(_, rest)| rest.is_empty()).map(|(path, _)| path)
    }

    /// The longest path at the start of the text, and what follows it.
    pub fn prefix(text: &str, hyphen: Hyphen) -> Option<(Self, &str)> {
        Self::nested(text, hyphen, 0)
    }

    fn nested(text: &str, hyphen: Hyphen, depth: usize) -> Option<(Self, &str)> {
        let (root, mut rest) = text.split_at(name_length(text, hyphen));
        if depth > INDEX_DEPTH || !root.contains(|c: char| c.is_alphabetic() || c == '_') {
            return None;
        }
        let mut segments = Vec::new();
        while let Some((segment, after)) = Self::segment(rest, hyphen, depth) {
            segments.push(segment);
            rest = after;
        }
        Some((Self { root: root.to_owned(), segments }, rest))
    }

    fn segment(text: &str, hyphen: Hyphen, depth: usize) -> Option<(Segment, &str)> {
        if let Some(text) = text.strip_prefix('.') {
            let (key, rest) = text.split_at(name_length(text, hyphen));
            return (!key.is_empty()).then(|| (Segment::Key(key.to_owned()), rest));
        }
        let text = text.strip_prefix('[')?;
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        if let (false, Some(rest)) = (digits.is_empty(), rest.strip_prefix(']')) {
            return Some((Segment::Key(digits.to_owned()), rest));
        }
        let braced = text.starts_with('{');
        let (by, rest) = Self::nested(&text[usize::from(braced)..], Hyphen::InName, depth + 1)?;
        Some((Segment::Indexed { by, braced }, rest.strip_prefix(if braced { "}]" } else { "]" })?))
    }

    pub fn resolve<'a>(&self, bindings: &'a dyn Bindings) -> Option<Found<'a>> {
        self.resolve_segments(bindings, self.segments.len())
    }

    /// The value after only the first `count` segments.
    pub fn resolve_segments<'a>(&self, bindings: &'a dyn Bindings, count: usize) -> Option<Found<'a>> {
        let (root, skipped) = if self.is_all_variables() { (ALL_VARIABLES, 1) } else { (self.root.as_str(), 0) };
        let Found { mut value, authored } = bindings.get(root)?;
        for segment in self.segments.iter().take(count).skip(skipped) {
            let key = match segment {
                Segment::Key(key) => Cow::Borrowed(key.as_str()),
                Segment::Indexed { by, .. } => Cow::Owned(match by.resolve(bindings)?.value.as_ref() {
                    key @ Value::String(text) if bindings.afford(key) => text.clone(),
                    Value::Number(index) => super::value::number_text(index),
                    _ => return None,
                }),
            };
            if value.is_string() && !bindings.afford(&value) {
                return None;
            }
            value = match value {
                Cow::Borrowed(value) => child(value, &key)?,
                Cow::Owned(value) => Cow::Owned(child(&value, &key)?.into_owned()),
            };
        }
        Some(Found { value, authored })
    }

    /// Whether this starts with `context.variables`. A variable may still be called `context`.
    pub fn is_all_variables(&self) -> bool {
        self.root == "context" && self.field() == Some("variables")
    }

    /// The variable that it reads, or nothing if it reads all of them.
    pub fn variable(&self) -> Option<&str> {
        match self.segments.get(1) {
            _ if !self.is_all_variables() => Some(&self.root),
            Some(Segment::Key(name)) => Some(name),
            _ => None,
        }
    }

    /// The key right after the root, as in `node-id.field`.
    pub fn field(&self) -> Option<&str> {
        match self.segments.first()? {
            Segment::Key(key) => Some(key),
            Segment::Indexed { .. } => None,
        }
    }

    /// This path, and the paths that it uses as indexes.
    pub fn with_indexes(&self) -> Vec<&Path> {
        let indexes = self.segments.iter().flat_map(|segment| match segment {
            Segment::Indexed { by, .. } => by.with_indexes(),
            Segment::Key(_) => Vec::new(),
        });
        std::iter::once(self).chain(indexes).collect()
    }

    /// Where the names stand in the text that this was read from, at `start`: one chain for the path, and one for each
    /// that it uses as an index. A chain is a root, and the keys that follow it up to the first index.
    pub fn chains(&self, text: &str, start: usize) -> Vec<Vec<Range<usize>>> {
        let mut chains = Vec::new();
        self.add_chains(text, start, &mut chains);
        chains
    }

    /// Gives the end of the path.
    fn add_chains(&self, text: &str, start: usize, chains: &mut Vec<Vec<Range<usize>>>) -> usize {
        let mut end = start + self.root.len();
        let mut chain = Vec::new();
        chain.push(start..end);
        for segment in &self.segments {
            end = match segment {
                Segment::Key(key) => {
                    chain.push(end + 1..end + 1 + key.len());
                    end + 1 + key.len() + usize::from(text[end..].starts_with('['))
                }
                Segment::Indexed { by, braced } => {
                    let bracket = 1 + usize::from(*braced);
                    by.add_chains(text, end + bracket, chains) + bracket
                }
            };
        }
        chain.truncate(1 + self.fixed_segments());
        chains.push(chain);
        end
    }

    /// How many segments come before the first whose key depends on a variable.
    pub fn fixed_segments(&self) -> usize {
        self.segments.iter().take_while(|segment| matches!(segment, Segment::Key(_))).count()
    }

    /// How many segments come before the first `[{i}]`.
    pub fn before_braced_index(&self) -> Option<usize> {
        self.segments.iter().position(|segment| matches!(segment, Segment::Indexed { braced: true, .. }))
    }
}

/// The name under which [`Bindings`] give every variable as one object.
pub const ALL_VARIABLES: &str = "context.variables";

fn child<'a>(value: &'a Value, key: &str) -> Option<Cow<'a, Value>> {
    match value {
        Value::Object(fields) => fields.get(key).map(Cow::Borrowed),
        Value::Array(items) if key == "length" => Some(Cow::Owned(items.len().into())),
        Value::Array(items) => items.get(key.parse::<usize>().ok()?).map(Cow::Borrowed),
        // UTF-16 units, the length that workflows written for Moira compare with.
        Value::String(text) if key == "length" => Some(Cow::Owned(text.encode_utf16().count().into())),
        _ => None,
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root)?;
        self.segments.iter().try_for_each(|segment| match segment {
            Segment::Key(key) if key.bytes().all(|byte| byte.is_ascii_digit()) => write!(f, "[{key}]"),
            Segment::Key(key) => write!(f, ".{key}"),
            Segment::Indexed { by, braced: true } => write!(f, "[{{{by}}}]"),
            Segment::Indexed { by, braced: false } => write!(f, "[{by}]"),
        })
    }
}

#[cfg(test)]
impl Bindings for Value {
    fn get(&self, name: &str) -> Option<Found<'_>> {
        Value::get(self, name).map(|value| Found { value: Cow::Borrowed(value), authored: false })
    }
}
