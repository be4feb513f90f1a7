//! The ids that cross layers. Each is parsed where it enters, and is plain text in JSON and in the store.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use gix::ObjectId;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The fewest hex digits that count as the start of a hash.
const SHORTEST_HASH: usize = 7;

/// The full hash of a git commit, in SHA-1 or SHA-256.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CommitId(ObjectId);

impl CommitId {
    /// Reads a full hash.
    pub fn parse(hex: &str) -> Option<Self> {
        ObjectId::from_hex(hex.as_bytes()).ok().map(Self)
    }

    pub fn object(self) -> ObjectId {
        self.0
    }

    /// The form that messages show.
    pub fn short(self) -> String {
        super::words::short(&self.to_string()).to_owned()
    }

    pub fn starts_with(self, prefix: &HashPrefix) -> bool {
        self.to_string().starts_with(prefix.as_str())
    }
}

impl From<ObjectId> for CommitId {
    fn from(object: ObjectId) -> Self {
        Self(object)
    }
}

impl fmt::Display for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for CommitId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for CommitId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for CommitId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let hex = String::deserialize(deserializer)?;
        Self::parse(&hex).ok_or_else(|| serde::de::Error::custom("expected the full hash of a commit"))
    }
}

/// A commit's hash as a person types it: whole, or enough of its start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HashPrefix(String);

impl HashPrefix {
    pub fn parse(text: &str) -> Option<Self> {
        let is_hash = text.len() >= SHORTEST_HASH && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| Self(text.to_ascii_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// An id that is text. Any text is one, since an id that names nothing is simply not found.
macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(from = "String")]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                text.as_str().into()
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                *self.0 == *other
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

text_id! {
    /// The id of a run. Those that flowpin makes sort by the time at which they were made.
    RunId
}

text_id! {
    /// A name that a workflow answers to.
    WorkflowId
}

impl From<&str> for RunId {
    /// Agents copy the id out of a reply, often with the space or the line end beside it.
    fn from(text: &str) -> Self {
        Self(text.trim().into())
    }
}

impl From<&str> for WorkflowId {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

/// A node as a run's history names it: `review`, or `checks/review` within the subgraph `checks`.
#[derive(Clone, Copy)]
pub struct NodeRef<'a> {
    pub subgraph: Option<&'a str>,
    pub node: &'a str,
}

impl<'a> NodeRef<'a> {
    pub fn parse(text: &'a str) -> Self {
        match text.rsplit_once('/') {
            Some((subgraph, node)) => Self { subgraph: Some(subgraph), node },
            None => Self { subgraph: None, node: text },
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_commit_id_is_its_hex_in_json() {
        for hex in ["ab".repeat(20), "cd".repeat(32)] {
            let commit: CommitId = serde_json::from_value(json!(hex)).unwrap();
            assert_eq!(json!(commit), json!(hex));
            assert_eq!(commit.short(), hex[..12]);
        }
        assert!(serde_json::from_value::<CommitId>(json!("abababa")).is_err());
    }

    #[test]
    fn a_hash_prefix_has_seven_digits_in_either_case() {
        let commit = CommitId::parse(&"ab".repeat(20)).unwrap();
        assert!(commit.starts_with(&HashPrefix::parse("ABABABA").unwrap()));
        assert!(!commit.starts_with(&HashPrefix::parse("bababab").unwrap()));
        assert_eq!(HashPrefix::parse("ababab"), None);
        assert_eq!(HashPrefix::parse("release"), None);
    }

    #[test]
    fn a_run_id_loses_the_space_around_it() {
        assert_eq!(serde_json::from_value::<RunId>(json!(" r1\n")).unwrap(), RunId::from("r1"));
    }
}
