//! Imports: copies of another repository's files under `imports/<name>/`, and `flowpin.lock`, which says what they are.
//!
//! The names in an imported file get the import's prefix while the file is read. So nothing later has to know that they are
//! not ours.

use std::collections::BTreeMap;

use semver::Version;
use serde::{Deserialize, Serialize};

use super::fault::{Flaw, Place};
use super::names;
use super::parse::fields::Faults;
use crate::model::ids::CommitId;

pub const FOLDER: &str = "imports";
pub const LOCK_PATH: &str = "flowpin.lock";
/// With these prefixes, a name means something else.
const RESERVED: [&str; 3] = ["moira", "playbooks", "skills"];

/// An entry of `[imports]` in `flowpin.toml`. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Import {
    pub source: String,
    /// The folder there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// By the key of a unit, a range of versions or a ref.
    pub take: BTreeMap<String, String>,
}

/// This is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lock {
    pub imports: BTreeMap<String, Locked>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Locked {
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// By their keys.
    pub units: BTreeMap<String, Taken>,
    /// The digest of each file and skill, by its path from the import's folder.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Taken {
    pub range: String,
    /// A skill that was taken at a ref has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    pub commit: CommitId,
    /// Of its content in the source.
    pub digest: String,
}

impl Locked {
    /// What it was made for.
    pub fn request(&self) -> Import {
        let take = self.units.iter().map(|(key, taken)| (key.clone(), taken.range.clone())).collect();
        Import { source: self.source.clone(), path: self.path.clone(), take }
    }
}

impl Lock {
    pub fn parse(text: &str, faults: &Faults) -> Self {
        toml_edit::de::from_str(text).unwrap_or_else(|error| {
            let hint = "bring it back with `git checkout`; after a merge conflict, take one side and run `flowpin import restore`";
            faults.add(Flaw::Config, Place::Bytes(error.span().unwrap_or_default()), error.message(), hint);
            Self::default()
        })
    }

    /// None where nothing is imported.
    pub fn text(&self) -> Option<String> {
        let tables = toml_edit::ser::to_string_pretty(self).ok().filter(|_| !self.imports.is_empty())?;
        Some(format!("# Written by `flowpin import`. Don't edit it.\n\n{tables}"))
    }
}

pub fn is_valid_name(name: &str) -> bool {
    names::is_valid(name) && !RESERVED.contains(&name)
}

pub fn folder_of(import: &str) -> String {
    format!("{FOLDER}/{import}/")
}

/// The import that a path is in, and the path from its folder.
pub fn split(path: &str) -> Option<(&str, &str)> {
    path.strip_prefix(FOLDER)?.strip_prefix('/')?.split_once('/')
}

/// The path as it was in the project that first had the file. An import may hold imports of its own.
pub fn own_path(path: &str) -> &str {
    std::iter::successors(Some(path), |path| Some(split(path)?.1)).last().unwrap_or(path)
}

/// What the names of the file at a path start with, such as `platform/`. It is empty for one of ours.
pub fn prefix_of(path: &str) -> String {
    std::iter::successors(split(path), |(_, rest)| split(rest)).map(|(import, _)| format!("{import}/")).collect()
}
