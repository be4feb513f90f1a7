//! What a principal may do.

use serde::{Deserialize, Serialize};

/// An author may also run, and an admin may do everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Run,
    /// To see and decide the locks that wait for one, and nothing else.
    Approve,
    Author,
    Admin,
}

impl Scope {
    pub const ALL: [Self; 4] = [Self::Run, Self::Approve, Self::Author, Self::Admin];

    pub fn includes(self, other: Self) -> bool {
        self == other || matches!((self, other), (Self::Admin, _) | (Self::Author, Self::Run))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Run => "run",
            Self::Approve => "approve",
            Self::Author => "author",
            Self::Admin => "admin",
        }
    }
}

/// A set of scopes, without those that another includes. It is written as OAuth writes one, such as `approve author`. This is a
/// stored format, and its JSON is public.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Scopes([bool; Scope::ALL.len()]);

impl Scopes {
    /// The known ones among some words.
    pub fn named_in(words: &str) -> Self {
        Scope::ALL.into_iter().filter(|scope| words.split(' ').any(|word| word == scope.name())).collect()
    }

    pub fn iter(self) -> impl Iterator<Item = Scope> + Clone {
        Scope::ALL.into_iter().zip(self.0).filter_map(|(scope, is_in)| is_in.then_some(scope))
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn has(self, scope: Scope) -> bool {
        self.iter().any(|own| own.includes(scope))
    }

    /// What both allow.
    pub fn within(self, other: Self) -> Self {
        Scope::ALL.into_iter().filter(|scope| self.has(*scope) && other.has(*scope)).collect()
    }

    /// Each that it allows, also by way of another.
    pub fn spelled_out(self) -> String {
        Scope::ALL.into_iter().filter(|scope| self.has(*scope)).map(Scope::name).collect::<Vec<_>>().join(" ")
    }
}

impl FromIterator<Scope> for Scopes {
    fn from_iter<I: IntoIterator<Item = Scope>>(scopes: I) -> Self {
        let given: Vec<Scope> = scopes.into_iter().collect();
        let is_included = |scope: Scope| given.iter().any(|other| *other != scope && other.includes(scope));
        Self(Scope::ALL.map(|scope| given.contains(&scope) && !is_included(scope)))
    }
}

impl From<Scope> for Scopes {
    fn from(scope: Scope) -> Self {
        Self::from_iter([scope])
    }
}

impl std::fmt::Display for Scopes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.iter().map(Scope::name).collect::<Vec<_>>().join(" "))
    }
}

impl From<Scopes> for String {
    fn from(scopes: Scopes) -> Self {
        scopes.to_string()
    }
}

impl TryFrom<String> for Scopes {
    type Error = String;

    fn try_from(words: String) -> Result<Self, String> {
        match words.split_whitespace().find(|word| Self::named_in(word).is_empty()) {
            Some(word) => Err(format!("`{word}` is no scope; those are run, approve, author and admin")),
            None => Ok(Self::named_in(&words)),
        }
    }
}
