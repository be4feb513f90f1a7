//! What is wrong with a file, and where.

use std::fmt;
use std::ops::{Deref, Range};

/// A JSON Pointer into a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pointer(String);

impl Pointer {
    pub fn root() -> Self {
        Self::default()
    }

    /// A pointer that is already escaped, such as `/metadata/version`.
    pub fn to(escaped: &str) -> Self {
        Self(escaped.to_owned())
    }

    pub fn key(&self, key: &str) -> Self {
        if key.contains(['~', '/']) {
            return Self([&self.0, "/", &key.replace('~', "~0").replace('/', "~1")].concat());
        }
        Self([&self.0, "/", key].concat())
    }

    pub fn index(&self, index: usize) -> Self {
        Self(format!("{}/{index}", self.0))
    }

    pub fn join(&self, escaped: &str) -> Self {
        Self([&self.0, escaped].concat())
    }

    pub fn segments(&self) -> impl Iterator<Item = String> {
        self.0.split('/').skip(1).map(|segment| segment.replace("~1", "/").replace("~0", "~"))
    }

    /// The position in `nodes` of the node that this points into.
    pub fn node(&self) -> Option<usize> {
        self.0.strip_prefix("/nodes/")?.split('/').next()?.parse().ok()
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Something parsed, and the place in the file that it came from.
#[derive(Clone, Debug)]
pub struct Located<T> {
    pub at: Pointer,
    pub inner: T,
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    Value(Pointer),
    Key(Pointer),
    /// Bytes of a string's decoded text.
    Within(Pointer, Range<usize>),
    /// Bytes of the file.
    Bytes(Range<usize>),
}

impl Place {
    pub fn pointer(&self) -> Option<&Pointer> {
        match self {
            Self::Value(at) | Self::Key(at) | Self::Within(at, _) => Some(at),
            Self::Bytes(_) => None,
        }
    }
}

impl From<Pointer> for Place {
    fn from(at: Pointer) -> Self {
        Self::Value(at)
    }
}

impl From<&Pointer> for Place {
    fn from(at: &Pointer) -> Self {
        Self::Value(at.clone())
    }
}

/// The kinds of fault that show while a file is read. Each belongs to one rule of `check`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    Syntax,
    Yaml,
    /// Of a file that is neither JSON nor YAML.
    Encoding,
    CutText,
    AlteredText,
    Misnamed,
    Foreign,
    DuplicateKey,
    Shape,
    Id,
    DuplicateId,
    Template,
    Expression,
    Condition,
    Limit,
    Config,
    UnknownKey,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    pub flaw: Flaw,
    pub place: Place,
    pub message: String,
    pub hint: String,
}

impl Fault {
    pub fn new(flaw: Flaw, place: impl Into<Place>, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { flaw, place: place.into(), message: message.into(), hint: hint.into() }
    }
}

/// A fault inside one string, before anyone knows which file the string is in.
#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxError {
    pub span: Range<usize>,
    pub message: String,
    pub hint: String,
}

impl SyntaxError {
    pub fn new(span: Range<usize>, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { span, message: message.into(), hint: hint.into() }
    }

    pub fn within(self, flaw: Flaw, at: &Pointer) -> Fault {
        Fault::new(flaw, Place::Within(at.clone(), self.span), self.message, self.hint)
    }
}
