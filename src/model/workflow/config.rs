//! `flowpin.toml`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_spanned::Spanned;
use toml_edit::{DocumentMut, Item, RawString, Table};

use super::fault::{Flaw, Place};
use super::file::FILES;
use super::imports::Import;
use super::parse::fields::Faults;
use super::syntax::Syntax;
use crate::model::{glob, words};

const REMINDER_KEY: &str = "systemReminder";
const DELETED_KEY: &str = "deletedWorkflows";
const IMPORTS_KEY: &str = "imports";
const KEYS: [&str; 8] =
    ["breaking", DELETED_KEY, "exclude", IMPORTS_KEY, "removedPlaybooks", "syntax", REMINDER_KEY, "rules"];

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub breaking: Breaking,
    /// Patterns of the names that a commit may delete, where that needs consent.
    deleted_workflows: Vec<String>,
    pub removed_playbooks: RemovedPlaybooks,
    system_reminder: Option<String>,
    pub exclude: Vec<Spanned<String>>,
    pub imports: BTreeMap<String, Import>,
    /// Of the workflows and scenarios that flowpin makes.
    pub syntax: Syntax,
    pub rules: BTreeMap<Spanned<String>, Level>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Breaking {
    #[default]
    Allow,
    Declare,
}

/// What an open run reads in place of a live playbook that has been removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RemovedPlaybooks {
    /// The text of the run's own commit.
    #[default]
    Pinned,
    Placeholder,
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
        self.system_reminder.as_deref()
    }

    /// Whether a pattern of `exclude` names the file, or a folder that it is in.
    pub fn excludes(&self, path: &str) -> bool {
        !FILES.contains(&path) && self.exclude.iter().any(|pattern| glob::matches(pattern.get_ref(), path))
    }

    /// Whether the author consents to deleting this workflow.
    pub fn lets_go(&self, workflow: &str) -> bool {
        self.deleted_workflows.iter().any(|pattern| glob::matches(pattern, workflow))
    }

    /// The text of such a file, with consent to deleting these workflows too.
    pub fn with_deleted(text: &str, workflows: &[&str]) -> String {
        let Ok(mut document) = text.parse::<DocumentMut>() else { return text.to_owned() };
        let list = document.entry(DELETED_KEY).or_insert(toml_edit::value(toml_edit::Array::new()));
        list.as_array_mut().into_iter().for_each(|list| workflows.iter().for_each(|name| list.push(*name)));
        document.to_string()
    }

    /// The text of such a file, with another entry for an import or none. Comments and order are kept.
    pub fn with_import(text: &str, name: &str, import: Option<&Import>) -> String {
        let Ok(mut document) = text.parse::<DocumentMut>() else { return text.to_owned() };
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let Some(all) = document.entry(IMPORTS_KEY).or_insert(implicit.into()).as_table_like_mut() else {
            return text.to_owned();
        };
        match import.and_then(|import| toml_edit::ser::to_document(import).ok()) {
            None => drop(all.remove(name)),
            Some(fields) => {
                if let Some(entry) = all.entry(name).or_insert(toml_edit::table()).as_table_like_mut() {
                    entry.clear();
                    fields.iter().for_each(|(key, value)| drop(entry.insert(key, value.clone())));
                }
            }
        }
        document.to_string()
    }

    /// The text that this was read from, with another `systemReminder` or none. Comments and order are kept.
    pub fn with_reminder(&self, text: &str, reminder: Option<&str>) -> String {
        // Text that isn't TOML can't be edited, and `check` refuses it whatever it holds.
        let Ok(mut document) = text.parse::<DocumentMut>() else { return text.to_owned() };
        if reminder == self.reminder() {
            return text.to_owned();
        }
        match (reminder, document.get_mut(REMINDER_KEY).and_then(Item::as_value_mut)) {
            (Some(reminder), Some(value)) => {
                let decor = value.decor().clone();
                *value = reminder.into();
                *value.decor_mut() = decor;
            }
            (Some(reminder), None) => document[REMINDER_KEY] = toml_edit::value(reminder),
            (None, _) => remove_keeping_comments(&mut document, REMINDER_KEY),
        }
        document.to_string()
    }

    pub fn parse(text: &str, faults: &Faults) -> Self {
        toml_edit::de::from_str(text).unwrap_or_else(|error| {
            let hint = format!("the file takes {}", words::listed(KEYS, KEYS.len()));
            faults.add(Flaw::Config, Place::Bytes(error.span().unwrap_or_default()), error.message(), hint);
            Self::default()
        })
    }
}

/// toml_edit drops the comments above a key with it, and those may be about the whole file. They move to what follows.
fn remove_keeping_comments(document: &mut DocumentMut, key: &str) {
    let text_of = |raw: Option<&RawString>| raw.and_then(RawString::as_str).unwrap_or_default().to_owned();
    let following = document.iter().map(|(name, _)| name.to_owned()).skip_while(|name| name != key).nth(1);
    let Some((removed, _)) = document.remove_entry(key) else { return };
    let comments = text_of(removed.leaf_decor().prefix());
    let prepend = |decor: &mut toml_edit::Decor| decor.set_prefix(comments.clone() + &text_of(decor.prefix()));
    match following.and_then(|name| document.get_key_value_mut(&name)) {
        Some((mut key, Item::Value(_))) => prepend(key.leaf_decor_mut()),
        Some((_, Item::Table(table))) if !table.is_dotted() => prepend(table.decor_mut()),
        _ => {
            let trailing = comments + &text_of(Some(document.trailing()));
            document.set_trailing(trailing);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(text: &str, reminder: Option<&str>) -> String {
        let edited = Config::parse(text, &Faults::default()).with_reminder(text, reminder);
        assert_eq!(toml_edit::de::from_str::<Config>(&edited).unwrap().reminder(), reminder);
        edited
    }

    #[test]
    fn a_pattern_names_files_or_folders_from_the_top_of_the_project() {
        for (pattern, path, is_excluded) in [
            ("workflows/backup/**", "workflows/backup/old/a.json", true),
            ("workflows/backup/**", "workflows/backup.json", false),
            ("./workflows/backup/", "workflows/backup/a.json", true),
            ("workflows/*.json", "workflows/team/a.json", false),
            ("**/*.draft.json", "workflows/a.draft.json", true),
            ("**", "flowpin.toml", false),
        ] {
            let config = Config::parse(&format!("exclude = ['{pattern}']"), &Faults::default());
            assert_eq!(config.excludes(path), is_excluded, "{pattern} on {path}");
        }
    }

    #[test]
    fn a_new_reminder_goes_above_the_tables() {
        assert_eq!(edited("[rules]\na = 'off'\n", Some("Hi")), "systemReminder = \"Hi\"\n[rules]\na = 'off'\n");
    }

    #[test]
    fn any_text_can_be_a_reminder() {
        edited("systemReminder = 'Old'\n", Some("\"\"\" \'\'\' \\ \u{7f}\nline"));
    }

    #[test]
    fn comments_outlive_a_removed_reminder() {
        for rest in ["", "breaking = 'allow'\n", "[rules]\n"] {
            assert_eq!(edited(&format!("# Ours\nsystemReminder = 'Old'\n{rest}"), None), format!("# Ours\n{rest}"));
        }
    }
}
