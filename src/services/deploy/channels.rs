//! What the channels of the deployed commit give, and what a change of them would.

use std::collections::BTreeSet;
use std::sync::Arc;

use semver::Version;

use super::resolve::Resolved;
use super::snapshot::{Listed, Share, Snapshot};
use crate::adapters::threads::blocking;
use crate::model::access::Caller;
use crate::model::canary::Rollout;
use crate::model::change::{self, Change};
use crate::model::error::{Error, ErrorKind, Result};
use crate::model::ids::RunId;
use crate::model::pin::WorkflowSpec;
use crate::model::release::{Unit, channel_places};
use crate::model::run::Arm;
use crate::model::workflow::channels::{Channel, Entry};
use crate::model::workflow::file::CHANNELS_PATH;
use crate::model::workflow::{Catalog, Inventory, Workflow};

/// In a report, it stands for the starts without a pin, where another channel becomes the default.
const BY_DEFAULT: &str = "(default)";

/// What one start gets.
pub struct Assignment {
    /// With a version in place of a channel, or with no pin where the channel gives the deployed commit.
    pub spec: WorkflowSpec,
    pub channel: Option<String>,
    pub arm: Option<Arm>,
}

/// One end of a channel's move.
struct Given {
    catalog: Arc<Catalog>,
    workflow: Arc<Workflow>,
    version: Option<Version>,
}

impl Snapshot {
    pub fn channels(&self) -> &[Channel] {
        self.deployed.as_ref().map_or(&[], |deployed| &deployed.inventory.channels().all)
    }

    pub fn channel(&self, name: &str) -> Option<&Channel> {
        self.deployed.as_ref()?.inventory.channels().get(name)
    }

    pub fn default_channel(&self) -> Option<&Channel> {
        self.channel(self.deployed.as_ref()?.inventory.channels().default.as_ref()?)
    }

    /// A channel's entry for a workflow, by any of its names.
    pub fn entry<'a>(&self, channel: &'a Channel, name: &str) -> Option<&'a Entry> {
        channel.entry(name, self.deployed_outline(name))
    }

    pub fn rollout(&self, channel: &Channel, entry: &Entry) -> Option<Rollout> {
        entry.canary.as_ref()?;
        Rollout::of(channel, entry, self.names_of(&entry.workflow.as_str().into()), self.head())
    }

    pub fn rollouts(&self) -> Vec<Rollout> {
        let entries = self.deployed.iter().flat_map(|deployed| deployed.inventory.channels().entries());
        entries.filter_map(|(channel, entry)| self.rollout(channel, entry)).collect()
    }

    /// The entry's rollout, unless it has none or that has halted.
    pub(super) async fn running_rollout(&self, channel: &Channel, entry: &Entry) -> Result<Option<Rollout>> {
        let Some(rollout) = self.rollout(channel, entry) else { return Ok(None) };
        Ok(self.site.store.halt(&rollout).await?.is_none().then_some(rollout))
    }

    /// The channel of a caller's starts without a pin. Where there are no channels, a token's own means nothing.
    pub(super) fn channel_of(&self, caller: &Caller) -> Result<Option<&Channel>> {
        match &caller.channel {
            Some(own) if !self.channels().is_empty() => self.channel(own).map(Some).ok_or_else(|| {
                Error::not_found(format!("this token's channel, `{own}`, is not in {CHANNELS_PATH}"))
                    .hint(format!("add `[channels.{own}]` there, or have an admin replace the token"))
            }),
            _ => Ok(self.default_channel()),
        }
    }

    pub async fn assign(&self, spec: &WorkflowSpec, caller: &Caller, run: &RunId) -> Result<Assignment> {
        let channel = match &spec.pin {
            Some(pin) => self.channel(pin.as_str()),
            None => self.channel_of(caller)?,
        };
        let Some(channel) = channel else { return Ok(Assignment { spec: spec.clone(), channel: None, arm: None }) };
        let name = Some(channel.name.clone());
        let Some(entry) = self.entry(channel, &spec.id) else {
            return Ok(Assignment { spec: WorkflowSpec { id: spec.id.clone(), pin: None }, channel: name, arm: None });
        };
        let arm = self.running_rollout(channel, entry).await?.map(|rollout| rollout.arm_of(run));
        let version =
            if arm.as_ref().is_some_and(|arm| arm.is_canary) { entry.newest() } else { &entry.version.number };
        Ok(Assignment { spec: WorkflowSpec::release(&entry.workflow, version), channel: name, arm })
    }

    /// The workflows as a caller's starts without a pin would get them.
    pub async fn workflows_for(&self, caller: &Caller) -> Result<Vec<Listed>> {
        let mut listed = self.workflows();
        listed.retain(|workflow| self.deployed_outline(&workflow.id).is_some_and(|it| !it.is_internal));
        let Some(channel) = self.channel_of(caller)? else { return Ok(listed) };
        let pinned: BTreeSet<&String> =
            channel.entries.iter().filter_map(|it| Some(&self.deployed_outline(&it.workflow)?.name)).collect();
        listed.retain(|workflow| !pinned.contains(&workflow.id));
        for entry in &channel.entries {
            let found = self.workflow(&WorkflowSpec::release(&entry.workflow, &entry.version.number), caller).await?;
            if found.workflow.policy.is_internal {
                continue;
            }
            let rollout = self.running_rollout(channel, entry).await?;
            listed.push(Listed {
                id: self.deployed_outline(&entry.workflow).map_or(&*found.workflow.name, |it| &it.name).to_string(),
                name: found.workflow.title.clone(),
                description: found.workflow.description.clone(),
                version: entry.version.number.clone(),
                commit: found.commit,
                channel: None,
                canary: rollout.map(|rollout| Share { version: rollout.canary, percent: rollout.percent }),
            });
        }
        listed.iter_mut().for_each(|workflow| workflow.channel = Some(channel.name.clone()));
        listed.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(listed)
    }

    /// For each entry that differs between two catalogs, what changes for the runs that it starts.
    pub(super) async fn channel_moves(&self, before: &Arc<Inventory>, after: &Arc<Inventory>) -> Result<Vec<Change>> {
        let places = channel_places(before, after);
        let defaults = [before, after].map(|files| files.channels().default.as_deref());
        let names: BTreeSet<&str> = places.iter().map(|(_, name)| *name).collect();
        let named = places.iter().map(|&(channel, name)| (channel, [Some(channel); 2], name));
        let by_default = names.into_iter().map(|name| (BY_DEFAULT, defaults, name));
        let (mut changes, mut shown) = (Vec::new(), BTreeSet::new());
        for (channel, [left, taken], name) in named.chain(by_default) {
            let workflow = after.workflow_outline(name);
            let [old, new] =
                [(before, left), (after, taken)].map(|(files, it)| files.channels().get(it?)?.entry(name, workflow));
            let terms = |entry: &Entry| {
                (entry.version.number.clone(), entry.newest().clone(), entry.canary.as_ref().map(|it| it.percent))
            };
            let is_repeat = !shown.insert((name, old.map(terms), new.map(terms)));
            if old.map(terms) == new.map(terms) || channel == BY_DEFAULT && is_repeat {
                continue;
            }
            let to = new.map(Entry::newest);
            // Where a canary is dropped, the change is the one from it.
            let from = old.map(|old| if Some(&old.version.number) == to { old.newest() } else { &old.version.number });
            let former_name = old.map_or(name, |entry| &entry.workflow);
            let from = self.given(former_name, from, before).await?;
            if let Some(to) = self.given(name, to, after).await? {
                let id = format!("{name}@{channel}");
                changes.extend(blocking(|| self.changes_between(from.as_ref(), &to, &id, channel))?);
            }
        }
        Ok(changes)
    }

    /// `own` holds the entry. It stands for the deployed commit, and for a version that it would release.
    async fn given(&self, name: &str, version: Option<&Version>, own: &Arc<Inventory>) -> Result<Option<Given>> {
        if let Some(version) = version {
            match self.workflow(&WorkflowSpec::release(name, version), &Caller::local()).await {
                Ok(Resolved { catalog, workflow, .. }) => {
                    return Ok(Some(Given { catalog, workflow, version: Some(version.clone()) }));
                }
                Err(error) if error.kind == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        let catalog = self.site.catalogs.load(|blobs| own.load(own.workflow_item(name), blobs)).await?;
        let Some(workflow) = catalog.workflow(name).cloned() else { return Ok(None) };
        let ledger = self.ledger()?;
        let version = version.cloned().or_else(|| ledger.release_in(&Unit::workflow(&workflow.name), &catalog));
        Ok(Some(Given { catalog, workflow, version }))
    }

    /// `from` is none for a workflow that couldn't be started before.
    fn changes_between(&self, from: Option<&Given>, to: &Given, id: &str, channel: &str) -> Result<Vec<Change>> {
        let Some(from) = from else {
            let whole = change::compare(&Catalog::default(), &to.catalog).workflows.into_iter();
            let own = whole.filter(|change| change.id == *to.workflow.name);
            return Ok(own.map(|change| Change { id: id.to_owned(), to: to.version.clone(), ..change }).collect());
        };
        let ends = [from, to].map(|end| (&end.catalog.inventory, &*end.workflow));
        let (comparison, ledger) = (change::compare_workflows(ends, &self.site.repo)?, self.ledger()?);
        let of_workflow =
            |change| Change { id: id.to_owned(), from: from.version.clone(), to: to.version.clone(), ..change };
        let of_unit = |unit: Unit, change: Change| {
            let [from, to] = [from, to].map(|end| ledger.release_in(&unit, &end.catalog));
            Change { id: format!("{}@{channel}", unit.key()), from, to, reaches: vec![id.to_owned()], ..change }
        };
        let workflows = comparison.workflows.into_iter().map(of_workflow);
        let playbooks = comparison.playbooks.into_iter().map(|it| of_unit(Unit::playbook(&it.id), it));
        let skills = comparison.skills.into_iter().map(|it| of_unit(Unit::skill(&it.id), it));
        Ok(workflows.chain(playbooks).chain(skills).collect())
    }
}
