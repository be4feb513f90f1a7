//! What a commit means for the runs that channels start. Its releases alone don't say: a channel can move without one, and hold one back.

use std::collections::BTreeSet;
use std::sync::Arc;

use semver::Version;

use super::{Action, Release};
use crate::model::workflow::Inventory;
use crate::model::workflow::channels::Entry;

/// One workflow in one channel, before and after a commit.
pub struct ChannelEffect {
    pub channel: String,
    pub workflow: String,
    /// None where the channel gives whatever is deployed.
    before: Option<Choice>,
    after: Option<Choice>,
    /// The version that the commit releases, where the channel doesn't get it.
    held_back: Option<Version>,
}

#[derive(PartialEq)]
struct Choice {
    version: Version,
    /// With its percentage and its attempt.
    canary: Option<(Version, u8, i64)>,
}

impl Choice {
    fn of(entry: &Entry) -> Self {
        let canary =
            entry.canary.as_ref().map(|canary| (canary.version.number.clone(), canary.percent, canary.attempt));
        Self { version: entry.version.number.clone(), canary }
    }

    fn has(&self, version: &Version) -> bool {
        self.version == *version || self.canary.as_ref().is_some_and(|(canary, ..)| canary == version)
    }

    fn in_words(choice: Option<&Self>) -> String {
        match choice {
            None => "as deployed".to_owned(),
            Some(Self { version, canary: None }) => format!("at {version}"),
            Some(Self { version, canary: Some((canary, percent, attempt)) }) => {
                let attempt = if *attempt > 1 { format!(" in its attempt {attempt}") } else { String::new() };
                format!("at {version} with {percent}% on the canary {canary}{attempt}")
            }
        }
    }
}

/// Each channel with each workflow that it lists on either side of a change, by the name which that has afterwards.
pub fn channel_places<'a>(before: &'a Inventory, after: &'a Inventory) -> BTreeSet<(&'a str, &'a str)> {
    let entries = [before, after].into_iter().flat_map(|files| files.channels().entries());
    let name = |entry: &'a Entry| after.workflow_outline(&entry.workflow).map_or(&entry.workflow, |it| &it.name);
    entries.map(|(channel, entry)| (channel.name.as_str(), name(entry).as_str())).collect()
}

impl ChannelEffect {
    /// Those entries that the commit changes, and those that keep one of its releases from their channel.
    pub fn all(before: &Inventory, after: &Inventory, releases: &[Arc<Release>]) -> Vec<Self> {
        let effect = |(channel, workflow): (&str, &str)| {
            let outline = after.workflow_outline(workflow);
            let [before, after] =
                [before, after].map(|files| files.channels().get(channel)?.entry(workflow, outline).map(Choice::of));
            let release = releases
                .iter()
                .find(|it| it.unit.is_workflow() && it.unit.id == workflow && it.action != Action::Deleted);
            let held_back = release.map(|it| it.version.clone());
            let held_back = held_back.filter(|version| after.as_ref().is_some_and(|choice| !choice.has(version)));
            Self { channel: channel.to_owned(), workflow: workflow.to_owned(), before, after, held_back }
        };
        channel_places(before, after)
            .into_iter()
            .map(effect)
            .filter(|it| it.before != it.after || it.held_back.is_some())
            .collect()
    }

    /// Whether the channel gave this version, and no longer does.
    pub fn withdraws(&self, version: &Version, deployed: Option<&Version>) -> bool {
        let gives = |choice: &Option<Choice>| choice.as_ref().map_or(deployed == Some(version), |it| it.has(version));
        gives(&self.before) && !gives(&self.after)
    }
}

/// Whole sentences.
impl std::fmt::Display for ChannelEffect {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { channel, workflow, before, after, held_back } = self;
        let [old, new] = [before, after].map(|choice| Choice::in_words(choice.as_ref()));
        match before == after {
            true => write!(f, "The channel `{channel}` keeps `{workflow}` {new}.")?,
            false => write!(f, "The channel `{channel}` gets `{workflow}` {new}, and had it {old}.")?,
        }
        let attempt = |choice: &Option<Choice>| choice.as_ref()?.canary.as_ref().map(|(.., attempt)| *attempt);
        if attempt(after) > attempt(before).max(Some(1)) {
            write!(f, " A halt from an earlier attempt no longer holds.")?;
        }
        held_back.iter().try_for_each(|version| write!(f, " Its runs get {version} only once that is promoted."))
    }
}
