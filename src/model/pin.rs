//! `<id>@<pin>`: a workflow or playbook, and which of its versions is meant.

use std::fmt;

use semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};

use super::ids::{HashPrefix, WorkflowId};
use super::workflow::{names, parse};

/// What follows the `@`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Pin {
    text: String,
    form: PinForm,
}

/// What a pin looks like. A branch may have a name of any of these forms, so that is the last reading of each.
#[derive(Clone, Debug, PartialEq)]
pub enum PinForm {
    Version(Version),
    Range(VersionReq),
    Hash(HashPrefix),
    Name,
}

impl Pin {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn form(&self) -> &PinForm {
        &self.form
    }

    /// The versions that it stands for, if it is a version or a range.
    pub fn range(&self) -> Option<VersionReq> {
        match &self.form {
            PinForm::Version(version) => VersionReq::parse(&format!("={version}")).ok(),
            PinForm::Range(range) => Some(range.clone()),
            PinForm::Hash(_) | PinForm::Name => None,
        }
    }

    /// The branch that the pin would name. `refs/heads/v2` is the branch `v2`, even where release 2.0.0 exists.
    pub fn branch(&self) -> &str {
        self.text.strip_prefix("refs/heads/").unwrap_or(&self.text)
    }

    /// Where only a pin is asked for, people also give a whole `<id>@<pin>`.
    pub fn without_id(self) -> Self {
        WorkflowSpec::from(self.as_str()).pin.unwrap_or(self)
    }
}

impl From<&str> for Pin {
    fn from(text: &str) -> Self {
        let number = text.strip_prefix('v').unwrap_or(text);
        let form = HashPrefix::parse(text)
            .map(PinForm::Hash)
            .or_else(|| parse::version(number).map(PinForm::Version))
            .or_else(|| range(number).map(PinForm::Range));
        Self { text: text.to_owned(), form: form.unwrap_or(PinForm::Name) }
    }
}

impl From<&Version> for Pin {
    fn from(version: &Version) -> Self {
        Self { text: version.to_string(), form: PinForm::Version(version.clone()) }
    }
}

fn range(text: &str) -> Option<VersionReq> {
    // `1.2` means `1.2.x` here, as in npm, where Cargo would read `^1.2`.
    let is_bare = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let range = VersionReq::parse(&format!("{}{text}", if is_bare { "=" } else { "" })).ok()?;
    range.comparators.iter().all(|comparator| comparator.pre.is_empty()).then_some(range)
}

impl From<String> for Pin {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Pin> for String {
    fn from(pin: Pin) -> Self {
        pin.text
    }
}

/// Without a pin, the deployed version is meant.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec<Id> {
    pub id: Id,
    pub pin: Option<Pin>,
}

pub type WorkflowSpec = Spec<WorkflowId>;
pub type PlaybookSpec = Spec<String>;

/// The one place where an `@` is looked for.
fn split(text: &str) -> (&str, Option<Pin>) {
    match text.trim().split_once('@') {
        Some((id, pin)) => (id, Some(pin.into())),
        None => (text.trim(), None),
    }
}

impl From<&str> for WorkflowSpec {
    fn from(text: &str) -> Self {
        let (id, pin) = split(text);
        Self { id: id.into(), pin }
    }
}

impl From<&str> for PlaybookSpec {
    fn from(text: &str) -> Self {
        let (name, pin) = split(names::playbook(text));
        Self { id: name.to_owned(), pin }
    }
}

impl Serialize for WorkflowSpec {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for WorkflowSpec {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(String::deserialize(deserializer)?.as_str().into())
    }
}

impl WorkflowSpec {
    pub fn release(id: &str, version: &Version) -> Self {
        Self { id: id.into(), pin: Some(version.into()) }
    }
}

impl<Id: fmt::Display> fmt::Display for Spec<Id> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pin {
            Some(pin) => write!(f, "{}@{}", self.id, pin.text),
            None => self.id.fmt(f),
        }
    }
}

/// What a rollback restores: a whole revision, or one workflow or playbook at a pin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Target {
    /// A workflow's id, a playbook's name, or `playbooks/<name>`.
    pub name: Option<String>,
    /// Its text may also be any revision that git knows.
    pub pin: Pin,
}

impl From<String> for Target {
    fn from(text: String) -> Self {
        match split(&text) {
            // `@` and `main@{1}` are git's own.
            (name, Some(pin)) if !name.is_empty() && !pin.text.starts_with('{') => {
                Self { name: Some(name.to_owned()), pin }
            }
            _ => Self { name: None, pin: text.into() },
        }
    }
}

impl From<Target> for String {
    fn from(Target { name, pin }: Target) -> Self {
        match name {
            Some(id) => Spec { id, pin: Some(pin) }.to_string(),
            None => pin.text,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pins_are_told_apart() {
        let form = |text: &str| Pin::from(text).form;
        assert_eq!(form("1.2.0"), PinForm::Version(Version::new(1, 2, 0)));
        assert_eq!(form("v1.2.0"), PinForm::Version(Version::new(1, 2, 0)));
        assert_eq!(form("1234567"), PinForm::Hash(HashPrefix::parse("1234567").unwrap()));
        for name in ["proposals/x", "1.2.0-fix", "refs/heads/v2"] {
            assert_eq!(form(name), PinForm::Name, "{name}");
        }
    }

    #[test]
    fn ranges_read_as_in_npm() {
        for (text, inside, outside) in [
            ("^1.2", "1.9.0", "2.0.0"),
            ("~1.2", "1.2.7", "1.3.0"),
            ("1.x", "1.4.0", "2.0.0"),
            ("1.2", "1.2.3", "1.3.0"),
        ] {
            let PinForm::Range(range) = Pin::from(text).form else { panic!("{text} is no range") };
            assert!(range.matches(&inside.parse().unwrap()), "{text}");
            assert!(!range.matches(&outside.parse().unwrap()), "{text}");
        }
    }

    #[test]
    fn a_spec_splits_at_the_first_at_sign_after_a_playbooks_owner() {
        assert_eq!(WorkflowSpec::from(" w@a@b "), Spec { id: "w".into(), pin: Some("a@b".into()) });
        assert_eq!(PlaybookSpec::from("@team/style@^1"), Spec { id: "team/style".into(), pin: Some("^1".into()) });
        assert_eq!(Pin::from("w@1.0.0").without_id(), "1.0.0".into());
    }

    #[test]
    fn a_target_leaves_gits_own_at_signs_alone_and_prints_as_it_was_typed() {
        for (text, name) in [("w@1.0.0", Some("w")), ("main@{1}", None), ("@~2", None), ("HEAD", None)] {
            let target = Target::from(text.to_owned());
            assert_eq!(target.name.as_deref(), name);
            assert_eq!(String::from(target), text);
        }
    }
}
