//! `channels.toml`: which version of each workflow a channel gives.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use semver::Version;
use toml_edit::{Document, Item, Key, TableLike};

use super::fault::{Flaw, Place};
use super::outline::Outline;
use super::parse::fields::Faults;
use super::{names, parse};
use crate::model::ids::HashPrefix;

#[derive(Debug, Default)]
pub struct Channels {
    /// What a start without a pin gets.
    pub default: Option<String>,
    pub all: Vec<Channel>,
}

#[derive(Debug)]
pub struct Channel {
    pub name: String,
    /// A workflow that isn't listed gets the deployed commit.
    pub entries: Vec<Entry>,
}

#[derive(Debug)]
pub struct Entry {
    /// Any of its names.
    pub workflow: String,
    pub version: Stated,
    pub canary: Option<Canary>,
}

#[derive(Debug)]
pub struct Canary {
    pub version: Stated,
    pub percent: u8,
    /// Changing it tries a halted canary again.
    pub attempt: i64,
}

/// A version, and where the file states it.
#[derive(Debug)]
pub struct Stated {
    pub number: Version,
    pub span: Range<usize>,
}

/// A channel is used as a pin, so its name must not read as a version, a range or a hash.
pub fn is_channel_name(name: &str) -> bool {
    let starts_as_a_version = name.strip_prefix('v').unwrap_or(name).starts_with(|c: char| c.is_ascii_digit());
    names::is_valid(name) && !starts_as_a_version && !["x", "X"].contains(&name) && HashPrefix::parse(name).is_none()
}

pub const NAME_RULE: &str = "use a word such as `production`, which doesn't look like a version or a commit hash";

impl Channels {
    pub fn get(&self, name: &str) -> Option<&Channel> {
        self.all.iter().find(|channel| channel.name == name)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Channel, &Entry)> {
        self.all.iter().flat_map(|channel| channel.entries.iter().map(move |entry| (channel, entry)))
    }

    /// Other tools have files of this name too. Whatever else is wrong with one of flowpin's, it names a channel.
    pub fn is_ours(text: &str) -> bool {
        static CHANNEL: LazyLock<Regex> = LazyLock::new(|| {
            let exact = r"^\s*(\[channels|channels\.|default)";
            let near = r#"^\s*(?i:\[[\s"']*chann?els?["']?\s*\.|channels\s*=\s*\{)(?s:.*)=\s*["']\d+\.\d+\.\d+["']"#;
            Regex::new(&format!("(?m){exact}|{near}")).expect("a valid pattern")
        });
        CHANNEL.is_match(&super::yaml::foreign::legible(text))
    }

    pub fn parse(text: &str, faults: &Faults) -> Self {
        let reader = Reader(faults);
        match Document::parse(text) {
            Ok(document) => reader.channels(document.as_table()),
            Err(error) => {
                reader.fault(error.span(), error.message(), "a workflow is listed as `review = \"1.2.0\"`");
                Self::default()
            }
        }
    }
}

impl Channel {
    /// `deployed` is the workflow that answers to the name now, if one does.
    pub fn entry(&self, name: &str, deployed: Option<&Outline>) -> Option<&Entry> {
        self.entries
            .iter()
            .find(|entry| entry.workflow == name || deployed.is_some_and(|it| it.names.contains(&entry.workflow)))
    }
}

impl Entry {
    /// The version that a change of the entry is about: the canary, if there is one.
    pub fn newest(&self) -> &Version {
        &self.canary.as_ref().map_or(&self.version, |canary| &canary.version).number
    }

    pub fn versions(&self) -> impl Iterator<Item = &Stated> {
        std::iter::once(&self.version).chain(self.canary.iter().map(|canary| &canary.version))
    }
}

struct Reader<'a>(&'a Faults);

impl Reader<'_> {
    fn fault(&self, span: Option<Range<usize>>, message: impl Into<String>, hint: &str) {
        self.0.add(Flaw::Config, Place::Bytes(span.unwrap_or_default()), message, hint);
    }

    /// Each key of a table with its place, and its value.
    fn fields(table: &dyn TableLike) -> impl Iterator<Item = (&str, Option<Range<usize>>, &Item)> {
        table.iter().map(|(name, item)| (name, table.key(name).and_then(Key::span), item))
    }

    fn refuse_unknown_keys(&self, table: &dyn TableLike, known: &[&str], hint: &str) {
        for (name, span, _) in Self::fields(table).filter(|(name, ..)| !known.contains(name)) {
            self.fault(span, format!("unknown key `{name}`"), hint);
        }
    }

    fn table<'t>(&self, item: &'t Item, span: Option<Range<usize>>) -> Option<&'t dyn TableLike> {
        item.as_table_like().or_else(|| {
            self.fault(span, "this must be a table", "start each channel with a line such as `[channels.production]`");
            None
        })
    }

    fn channels(&self, top: &dyn TableLike) -> Channels {
        let hint = "the file takes `default`, and `[channels.NAME]` tables";
        self.refuse_unknown_keys(top, &["default", "channels"], hint);
        let listed = top.get("channels").and_then(|item| self.table(item, item.span()));
        let channel = |(name, span, item): (&str, Option<Range<usize>>, &Item)| {
            if !is_channel_name(name) {
                self.fault(span.clone(), format!("`{name}` can't be the name of a channel"), NAME_RULE);
            }
            let entries =
                Self::fields(self.table(item, span)?).filter_map(|(name, span, item)| self.entry(name, span, item));
            Some(Channel { name: name.to_owned(), entries: entries.collect() })
        };
        let mut channels =
            Channels { default: None, all: listed.into_iter().flat_map(Self::fields).filter_map(channel).collect() };
        if let Some(item) = top.get("default") {
            channels.default = item.as_str().filter(|name| channels.get(name).is_some()).map(str::to_owned);
            if channels.default.is_none() {
                let hint = "add a `[channels.NAME]` table for it";
                self.fault(item.span(), "`default` names no channel of this file", hint);
            }
        }
        channels
    }

    fn entry(&self, workflow: &str, span: Option<Range<usize>>, item: &Item) -> Option<Entry> {
        const EXAMPLE: &str = "write `{ version = \"2.0.0\", canary = \"2.1.0\", percent = 10 }`";
        let entry = |version, canary| Some(Entry { workflow: workflow.to_owned(), version, canary });
        if workflow == "default" && item.as_str().is_some_and(is_channel_name) {
            self.fault(span, "`default` stands inside a channel here", "move it above the first `[channels.NAME]`");
            return None;
        }
        let Some(fields) = item.as_table_like() else { return entry(self.version(item)?, None) };
        self.refuse_unknown_keys(fields, &["version", "canary", "percent", "attempt"], EXAMPLE);
        let number = |key: &str, range: std::ops::RangeInclusive<i64>| {
            let item = fields.get(key)?;
            item.as_integer().filter(|number| range.contains(number)).or_else(|| {
                let message = format!("`{key}` must be a whole number from {} to {}", range.start(), range.end());
                self.fault(item.span(), message, EXAMPLE);
                None
            })
        };
        match ["version", "canary", "percent"].map(|key| fields.get(key)) {
            [Some(version), None, None] => entry(self.version(version)?, None),
            [Some(version), Some(canary), Some(_)] => {
                let (version, canary) = (self.version(version)?, self.version(canary)?);
                if canary.number == version.number {
                    self.fault(Some(canary.span), "the canary is the same version", "name the version to try");
                    return None;
                }
                let percent = number("percent", 0..=100)?.try_into().ok()?;
                let attempt = number("attempt", 1..=1_000_000).unwrap_or(1);
                entry(version, Some(Canary { version: canary, percent, attempt }))
            }
            _ => {
                self.fault(span, "this needs `version`, and `canary` and `percent` both or neither", EXAMPLE);
                None
            }
        }
    }

    fn version(&self, item: &Item) -> Option<Stated> {
        let number = item.as_str().and_then(parse::version);
        if number.is_none() {
            self.fault(item.span(), "this is not a version", "write one exact version in quotes, such as \"1.2.0\"");
        }
        Some(Stated { number: number?, span: item.span().unwrap_or_default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_slip_is_named_at_its_place() {
        for (text, place, message) in [
            ("[channels.p]\nw = '^1'", "'^1'", "this is not a version"),
            ("[channels.p]\nw = { version = '1.0.0', canary = '1.1.0' }", "w", "this needs `version`"),
            ("[channels.p]\nw = { version = '1.0.0', canary = '1.1.0', percent = 101 }", "101", "`percent` must be"),
            ("[channels.p]\nw = { version = '1.0.0', percnt = 1 }", "percnt", "unknown key"),
            ("[channels.v2]", "v2", "`v2` can't be the name"),
            ("default = 'q'\n[channels.p]", "'q'", "`default` names no channel"),
            ("[channels.p]\ndefault = 'p'", "default", "`default` stands inside"),
        ] {
            let faults = Faults::default();
            Channels::parse(text, &faults);
            let [fault] = &faults.into_vec()[..] else { panic!("not one fault in {text}") };
            let Place::Bytes(span) = &fault.place else { panic!("no place in {text}") };
            assert_eq!(&text[span.clone()], place);
            assert!(fault.message.starts_with(message), "{}", fault.message);
        }
    }
}
