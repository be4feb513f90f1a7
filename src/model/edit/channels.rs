//! Edits of `channels.toml`, which keep its comments and its order.

use semver::Version;
use toml_edit::{DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value};

use super::{FileChange, Plan, Tree, replace};
use crate::model::error::{Error, Result};
use crate::model::words;
use crate::model::workflow::Inventory;
use crate::model::workflow::channels::{Entry, NAME_RULE, is_channel_name};
use crate::model::workflow::file::{CHANNELS_PATH, decode};

pub struct Promotion {
    pub channel: String,
    pub workflow: String,
    pub version: Version,
    /// Makes it a canary beside the channel's version.
    pub percent: Option<u8>,
    /// What a channel gives that doesn't list the workflow.
    pub deployed: Option<Version>,
    /// The last attempt at which this version has halted as the channel's canary, or 0. Asking again makes the next.
    pub halted_attempt: i64,
}

impl Promotion {
    pub fn plan(&self, base: &dyn Tree) -> Result<Plan> {
        let Self { channel, workflow, version, .. } = self;
        let inventory = base.inventory();
        self.ensure_channel_is_meant(inventory)?;
        let deployed = inventory.workflow_outline(workflow);
        let old = inventory.channels().get(channel).and_then(|it| it.entry(workflow, deployed));
        let (value, subject) = match self.percent {
            None => (version.to_string().into(), format!("Promote {workflow} {version} to {channel}")),
            Some(percent) => {
                (self.as_canary(old, percent)?, format!("Try {workflow} {version} on {percent}% of {channel}"))
            }
        };
        let key = old.map_or(workflow, |entry| &entry.workflow);
        let change = with_entries(base, [(channel.as_str(), key.as_str(), value)], self.new_default(inventory))?;
        Ok(Plan { changes: vec![change], id: workflow.clone(), subject: Some(subject) })
    }

    /// Without a default, every start gets the deployed commit, and so all of them would get a new canary.
    pub fn new_default(&self, inventory: &Inventory) -> Option<&str> {
        let channels = inventory.channels();
        let is_first = channels.all.first().is_none_or(|first| first.name == self.channel && self.percent.is_some());
        (channels.default.is_none() && is_first).then_some(&self.channel)
    }

    /// A new name makes a new channel, unless it looks like a slip.
    fn ensure_channel_is_meant(&self, inventory: &Inventory) -> Result<()> {
        let name = &self.channel;
        ensure_channel_name(name)?;
        let channels = inventory.channels();
        let near = words::nearest(name, channels.all.iter().map(|channel| channel.name.as_str()));
        let Some(near) = near.filter(|_| channels.get(name).is_none()) else { return Ok(()) };
        let hint = format!("did you mean `{near}`? To make another, add `[channels.{name}]` to {CHANNELS_PATH}");
        Err(Error::not_found(format!("there is no channel `{name}`")).hint(hint))
    }

    fn as_canary(&self, old: Option<&Entry>, percent: u8) -> Result<Value> {
        let Self { channel, workflow, version, .. } = self;
        let stable = old.map(|entry| &entry.version.number).or(self.deployed.as_ref()).filter(|it| *it != version);
        let stable = stable.ok_or_else(|| {
            Error::refused(format!("`{channel}` gives no other version of `{workflow}` to compare {version} with"))
                .hint("first promote the version that it should fall back on")
        })?;
        let mut fields = InlineTable::new();
        fields.insert("version", stable.to_string().into());
        fields.insert("canary", version.to_string().into());
        fields.insert("percent", i64::from(percent).into());
        let same = old.and_then(|entry| entry.canary.as_ref()).filter(|it| it.version.number == *version);
        if let attempt @ 2.. = same.map_or(1, |canary| canary.attempt).max(self.halted_attempt + 1) {
            fields.insert("attempt", attempt.into());
        }
        Ok(fields.into())
    }
}

pub fn ensure_channel_name(name: &str) -> Result<()> {
    if is_channel_name(name) {
        return Ok(());
    }
    Err(Error::invalid(format!("`{}` can't be the name of a channel", words::clip(name, 100))).hint(NAME_RULE))
}

/// Moves the channels off the versions that a rollback withdraws. `restored` gives the version that an entry's workflow
/// goes back to, if it goes back.
pub fn withdraw(base: &dyn Tree, restored: impl Fn(&str) -> Result<Option<Version>>) -> Result<Option<FileChange>> {
    let mut moved = Vec::new();
    for (channel, entry) in base.inventory().channels().entries() {
        if let Some(target) = restored(&entry.workflow)?.filter(|to| entry.versions().any(|it| it.number > *to)) {
            let version = target.min(entry.version.number.clone());
            moved.push((channel.name.as_str(), entry.workflow.as_str(), version.to_string().into()));
        }
    }
    (!moved.is_empty()).then(|| with_entries(base, moved, None)).transpose()
}

/// Sets the value of each channel's workflow.
fn with_entries<'a>(
    base: &dyn Tree,
    entries: impl IntoIterator<Item = (&'a str, &'a str, Value)>,
    default: Option<&str>,
) -> Result<FileChange> {
    let unusable =
        || Error::refused(format!("`{CHANNELS_PATH}` can't be edited")).hint("`flowpin check` shows its faults");
    let text = decode(&base.bytes(CHANNELS_PATH)?.unwrap_or_default()).0;
    let mut document: DocumentMut = text.parse().map_err(|_| unusable())?;
    if let Some(channel) = default {
        document.insert("default", toml_edit::value(channel));
    }
    for (channel, workflow, mut value) in entries {
        let channels = table_in(document.as_table_mut(), "channels", true).ok_or_else(unusable)?;
        let entries = table_in(channels, channel, false).ok_or_else(unusable)?;
        match entries.get_mut(workflow) {
            Some(Item::Value(old))
                if !old.is_inline_table() || !old.clone().decorated("", "").to_string().contains('#') =>
            {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            Some(old) => set_fields(old.as_table_like_mut().ok_or_else(unusable)?, value),
            None => drop(entries.insert(workflow, value.into())),
        }
    }
    let edited = document.to_string().replace("\r\n", "\n");
    replace(base, CHANNELS_PATH, &if text.contains("\r\n") { edited.replace('\n', "\r\n") } else { edited })
}

/// Gives an entry that is written over several lines its new value, key by key. The comments of a key that goes move up
/// to `version`.
fn set_fields(entry: &mut dyn TableLike, value: Value) {
    let fields = match value {
        Value::InlineTable(fields) => fields,
        version => InlineTable::from_iter([("version", version)]),
    };
    let text = |raw: Option<&RawString>| raw.and_then(RawString::as_str).unwrap_or_default().to_owned();
    let gone: Vec<String> =
        entry.iter().map(|(key, _)| key.to_owned()).filter(|key| !fields.contains_key(key)).collect();
    let mut around = Vec::new();
    for key in gone {
        around.push(text(entry.key(&key).and_then(|key| key.leaf_decor().prefix())));
        around.extend(entry.remove(&key).iter().filter_map(Item::as_value).map(|old| text(old.decor().suffix())));
    }
    for (key, mut new) in fields {
        match entry.get_mut(&key).and_then(Item::as_value_mut) {
            Some(old) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            None => drop(entry.insert(&key, new.into())),
        }
    }
    if let Some(mut version) = entry.key_mut("version") {
        let prefix = text(version.leaf_decor().prefix());
        let indent = prefix.rsplit('\n').next().unwrap_or_default();
        let comments = around.iter().flat_map(|text| text.lines()).map(str::trim).filter(|line| !line.is_empty());
        let moved: String = comments.map(|comment| format!("{comment}\n{indent}")).collect();
        version.leaf_decor_mut().set_prefix(format!("{prefix}{moved}"));
    }
}

/// The table under a key, which is made if it is missing. An implicit one has no heading of its own.
pub fn table_in<'t>(parent: &'t mut dyn TableLike, key: &str, is_implicit: bool) -> Option<&'t mut dyn TableLike> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(is_implicit);
        parent.insert(key, Item::Table(table));
    }
    parent.get_mut(key)?.as_table_like_mut()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::workflow::Catalog;

    fn promoted(text: &str, percent: Option<u8>, is_halted: bool) -> String {
        let (version, deployed) = (Version::new(2, 0, 0), None);
        let promotion = Promotion {
            channel: "live".into(),
            workflow: "a.b".into(),
            version,
            percent,
            deployed,
            halted_attempt: is_halted.into(),
        };
        let plan = promotion.plan(&Catalog::of(&[(CHANNELS_PATH, text)])).unwrap();
        String::from_utf8(plan.changes[0].content.clone().unwrap()).unwrap()
    }

    #[test]
    fn only_the_value_changes() {
        let file =
            |value: &str| format!("default = 'live'\r\n# Ours\r\n[channels.live]\r\n\"a.b\"  = {value} # why\r\n");
        let canary = file("{ version = \"1.0.0\", canary = \"2.0.0\", percent = 5 }");
        assert_eq!(promoted(&file("'1.0.0'"), Some(5), false), canary);
        assert_eq!(promoted(&canary, Some(5), false), canary);
        assert_eq!(promoted(&canary, Some(5), true), canary.replace("5 }", "5, attempt = 2 }"));
        assert_eq!(promoted(&canary, None, true), file("\"2.0.0\""));
        assert_eq!(promoted("", None, false), "default = \"live\"\n\n[channels.live]\n\"a.b\" = \"2.0.0\"\n");
    }
}
