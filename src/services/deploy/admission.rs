//! Which versions an agent may run, and which releases a change closes to agents.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use semver::Version;

use super::resolve::Resolved;
use super::snapshot::Snapshot;
use crate::model::access::Caller;
use crate::model::change::{Closing, Comparison};
use crate::model::error::{Code, Error, Result};
use crate::model::pin::{Pin, WorkflowSpec};
use crate::model::release::Unit;
use crate::model::release::closing::{InCatalog, retiring, why_closed};
use crate::model::workflow::{Catalog, Inventory, Workflow};

/// Each release that a report looks at has to be loaded from its own commit.
const EXAMINED_RELEASES: usize = 50;

/// The workflow that goes by one of these names in an inventory, with its subgraphs.
struct Successor(Arc<Catalog>, Option<Arc<Workflow>>);

impl Successor {
    fn get(&self) -> Option<InCatalog<'_>> {
        self.1.as_deref().map(|workflow| (&*self.0, workflow))
    }
}

/// The versions of a workflow that the channels list.
fn listed<'a>(files: &'a Inventory, name: &str) -> BTreeSet<&'a Version> {
    let entries = files.channels().all.iter().filter_map(|channel| channel.entry(name, files.workflow_outline(name)));
    entries.flat_map(|entry| entry.versions()).map(|stated| &stated.number).collect()
}

impl Snapshot {
    /// Refuses a start or a move that would be a way round a lock, a channel or a deletion. `pin` is as it was given.
    pub async fn admit(&self, found: &Resolved, pin: Option<&Pin>, caller: &Caller) -> Result<()> {
        let Resolved { workflow, version: label, .. } = found;
        let (name, version) = (self.current_name(&workflow.name), label.parse::<Version>().ok());
        if workflow.policy.is_internal {
            return Err(Error::refused(format!("`{name}` is internal: it runs only as a part of another workflow"))
                .hint("start the workflow that calls it; `list` shows those that can be started"));
        }
        self.ensure_within_channel(found, pin, caller).await?;
        let deployed = self.serving()?;
        let is_listed = version.as_ref().is_some_and(|version| listed(&deployed.inventory, &name).contains(version));
        if found.commit == deployed.commit || found.is_preview() || is_listed {
            return Ok(());
        }
        let standard = self.site.catalogs.workflow(deployed.commit, &name).await?;
        let standard = standard.workflow(&name).map(|workflow| (&*standard, &**workflow));
        let Some(why) = self.why_closed(found, standard)? else { return Ok(()) };
        let instead = if standard.is_some() { "leave the pin out; " } else { "" };
        Err(Error::refused(format!("{name}@{label} is closed to agents: {why}"))
            .code(Code::ReleaseClosed)
            .hint(format!("{instead}a person can open this release by listing it in a channel")))
    }

    /// Whatever the channels list.
    fn why_closed(&self, release: &Resolved, deployed: Option<InCatalog<'_>>) -> Result<Option<String>> {
        let (Resolved { catalog, workflow, .. }, ledger) = (release, self.ledger()?);
        let children = catalog.reach(workflow).workflows;
        let version_of = |name: &str| match workflow.answers_to(name) {
            true => release.version.parse().ok(),
            false => ledger.version_at(&Unit::workflow(&children.get(name)?.name), release.commit).cloned(),
        };
        Ok(why_closed((catalog, workflow), version_of, deployed))
    }

    /// Says so where listing a release in a channel opens it to agents.
    pub async fn reopening(&self, release: &Resolved) -> Result<Option<String>> {
        let (name, files) = (self.current_name(&release.workflow.name), &self.serving()?.inventory);
        let why = self.why_closed(release, self.successor(files, &name).await?.get())?;
        Ok(why.map(|why| {
            format!("Agents can start {name}@{} while a channel lists it, although {why}.", release.version)
        }))
    }

    /// A token with a channel gets only what that gives.
    async fn ensure_within_channel(&self, found: &Resolved, pin: Option<&Pin>, caller: &Caller) -> Result<()> {
        let Some(channel) = self.channel_of(caller)?.filter(|_| caller.channel.is_some()) else { return Ok(()) };
        let Some(pin) = pin.filter(|pin| pin.as_str() != channel.name) else { return Ok(()) };
        let name = self.current_name(&found.workflow.name);
        let given = match self.entry(channel, &name) {
            Some(entry) => {
                let rollout = self.running_rollout(channel, entry).await?.filter(|rollout| rollout.percent > 0);
                rollout.map(|rollout| rollout.canary).into_iter().chain([entry.version.number.clone()]).collect()
            }
            None => Vec::from_iter(self.head().latest_version(&Unit::workflow(&name)).cloned()),
        };
        // By another channel's name, its runs would count in that channel's rollout.
        let is_given = self.channel(pin.as_str()).is_none() && given.iter().any(|it| it.to_string() == found.version);
        if is_given && !found.is_preview() {
            return Ok(());
        }
        let message = format!(
            "this token runs only what the channel `{}` gives, and not `{name}@{}`",
            channel.name,
            pin.as_str()
        );
        Err(Error::refused(message).code(Code::ReleaseClosed).hint("leave the pin out"))
    }

    async fn successor(&self, files: &Arc<Inventory>, name: &str) -> Result<Successor> {
        let catalog = self.site.catalogs.load(|blobs| files.load(files.workflow_item(name), blobs)).await?;
        let workflow = catalog.workflow(name).cloned();
        Ok(Successor(catalog, workflow))
    }

    /// Enters the releases that agents could start before the change, and no longer can after it.
    pub(super) async fn note_closings(&self, comparison: &mut Comparison, ends: [&Arc<Inventory>; 2]) -> Result<()> {
        let [before, after] = ends;
        for change in &mut comparison.workflows {
            let (name, Some(from)) = (change.renamed_from.as_ref().unwrap_or(&change.id), &change.from) else {
                continue;
            };
            let sides = [self.successor(before, name).await?, self.successor(after, &change.id).await?];
            let oldest = sides.each_ref().map(|side| side.get().into_iter().flat_map(retiring).map(|(_, it)| it));
            let retires_others = oldest.into_iter().map(Vec::from_iter).collect::<BTreeSet<_>>().len() > 1;
            let is_stricter = sides[0].get().is_some_and(|old| why_closed(old, |_| None, sides[1].get()).is_some());
            if let Some(history) =
                self.ledger()?.history(&Unit::workflow(name)).filter(|_| is_stricter || retires_others)
            {
                let versions = history.known.keys().rev().filter(|version| *version <= from);
                change.closes = self.closings(name, versions.collect(), ends, &sides).await;
            }
        }
        for change in &mut comparison.channels {
            let name = WorkflowSpec::from(change.id.as_str()).id;
            let dropped: Vec<&Version> = listed(before, &name).difference(&listed(after, &name)).copied().collect();
            if !dropped.is_empty() {
                let sides = [self.successor(before, &name).await?, self.successor(after, &name).await?];
                change.closes = self.closings(&name, dropped, ends, &sides).await;
            }
        }
        Ok(())
    }

    /// `versions` are newest first.
    async fn closings(
        &self,
        name: &str,
        versions: Vec<&Version>,
        ends: [&Arc<Inventory>; 2],
        sides: &[Successor; 2],
    ) -> Vec<Closing> {
        let mut by_reason = BTreeMap::<String, Vec<Version>>::new();
        let (examined, older) = versions.split_at(versions.len().min(EXAMINED_RELEASES));
        for &version in examined.iter().rev() {
            // A release whose commit git no longer has can't be started either way.
            let Ok(release) = self.workflow(&WorkflowSpec::release(name, version), &Caller::local()).await else {
                continue;
            };
            let [was, is] = [0, 1].map(|side| {
                let why = || self.why_closed(&release, sides[side].get()).ok().flatten();
                (!listed(ends[side], name).contains(version)).then(why).flatten()
            });
            if let (None, Some(why)) = (was, is) {
                by_reason.entry(why).or_default().push(version.clone());
            }
        }
        if !older.is_empty() {
            let why = format!("perhaps, since only the newest {EXAMINED_RELEASES} releases were examined");
            by_reason.insert(why, older.iter().rev().copied().cloned().collect());
        }
        by_reason.into_iter().map(|(why, versions)| Closing { versions, why }).collect()
    }
}
