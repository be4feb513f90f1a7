//! `flowpin.toml`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::fault::{Flaw, Place};
use super::parse::fields::Faults;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub breaking: Breaking,
    system_reminder: Option<Spanned<String>>,
    pub rules: BTreeMap<Spanned<String>, Level>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Breaking {
    #[default]
    Allow,
    Declare,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[serde(alias = "allow")]
    Off,
    Advice,
    Warning,
    Error,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Advice => "advice",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl Config {
    pub fn reminder(&self) -> Option<&str> {
        self.system_reminder.as_ref().map(|reminder| reminder.get_ref().as_str())
    }

    /// The text that this was read from, with another `systemReminder` or none.
    pub fn with_reminder(&self, text: &str, reminder: Option<&str>) -> String {
        // A JSON string is a TOML string too.
        let line = reminder.map(|reminder| format!("systemReminder = {}", serde_json::json!(reminder)));
        let around =
            self.system_reminder.as_ref().and_then(|old| text.get(..old.span().start).zip(text.get(old.span().end..)));
        match around {
            Some((before, after)) => {
                [&before[..before.rfind('\n').map_or(0, |at| at + 1)], &line.unwrap_or_default(), after].concat()
            }
            None => line.map_or(text.to_owned(), |line| format!("{line}\n{text}")),
        }
    }

    pub fn parse(text: &str, faults: &Faults) -> Self {
        toml::from_str(text).unwrap_or_else(|error| {
            let hint = "the file takes `breaking`, `systemReminder` and a `[rules]` table";
            faults.add(Flaw::Config, Place::Bytes(error.span().unwrap_or_default()), error.message(), hint);
            Self::default()
        })
    }
}
