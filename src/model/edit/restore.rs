//! Putting files back as an earlier commit had them.

use std::collections::BTreeSet;

use super::channels::withdraw;
use super::{FileChange, Plan, Tree, edited};
use crate::model::error::{Error, Result};
use crate::model::release::{Ledger, Unit, UnitKind};
use crate::model::workflow::config::{Breaking, Config};
use crate::model::workflow::file::{CHANNELS_PATH, CONFIG_PATH, Role};
use crate::model::workflow::imports::{self, LOCK_PATH};
use crate::model::workflow::{Catalog, Inventory, Item, Workflow};

/// Restores one unit with all that it needs, or without a unit everything that flowpin reads but the trials. Channels leave the
/// versions that this withdraws.
///
/// `description` follows "Roll back" in the commit's subject.
pub fn plan(old: &dyn Tree, base: &dyn Tree, ledger: &Ledger, unit: Option<&Unit>, description: &str) -> Result<Plan> {
    let now = base.inventory();
    let absent = |unit| Error::not_found(format!("that commit has no {unit}"));
    let mut config = None;
    let mut paths = match unit {
        // Tokens and callers rely on the channels, so a commit from before the file doesn't take it away.
        None => {
            let mut paths = differing_paths(old.inventory(), now);
            paths.retain(|path| path != CHANNELS_PATH || old.inventory().item(path).is_some());
            // A trial may be the lesson of what is being rolled back. Only a broken one has to go, to let that deploy.
            let is_broken = |item: &Item| item.load(base.blobs()).is_ok_and(|file| !file.faults.is_empty());
            paths.retain(|path| Role::of(path) != Some(Role::Trial) || now.item(path).is_some_and(is_broken));
            paths
        }
        Some(unit @ Unit { kind: UnitKind::Playbook | UnitKind::Skill, .. }) => {
            let item =
                unit.item(old.inventory()).filter(|item| Unit::of(item).is_some()).ok_or_else(|| absent(unit))?;
            BTreeSet::from([item.path.clone()])
        }
        Some(unit @ Unit { kind: UnitKind::Workflow, id }) => {
            let then = old.inventory().load(old.inventory().find_workflow(id)?, old.blobs())?;
            let workflow = then.workflow(id).ok_or_else(|| absent(unit))?;
            config = restore_reminder(&then, now, workflow);
            paths_of(workflow, &then, now)
        }
    };
    let lock = unit.and_then(|_| with_whole_imports(old.inventory(), now, &mut paths, &mut config));
    let restored = paths.into_iter().map(|path| Ok(FileChange { content: old.bytes(&path)?, path }));
    let mut changes = restored.chain(config.into_iter().chain(lock).map(Ok)).collect::<Result<Vec<_>>>()?;
    let after = edited(now, &changes);
    if changes.iter().all(|change| change.path != CHANNELS_PATH) {
        let version_restored = |name: &str| {
            // A rollback to before a rename brings the workflow back under an earlier name.
            let names = now.workflow_outline(name).into_iter().flat_map(|it| it.names.iter().map(String::as_str));
            let earlier = [name].into_iter().chain(names).find(|it| after.workflow_item(it).is_some()).unwrap_or(name);
            let sides = [(now, name), (&after, earlier)].map(|(it, name)| (it, Vec::from_iter(it.workflow_item(name))));
            let [now, after] = Catalog::load_together(sides, base.blobs())?;
            let Some(workflow) = after.workflow(earlier) else { return Ok(None) };
            let is_asked_for = unit.is_some_and(|unit| unit.is_workflow() && workflow.answers_to(&unit.id));
            let goes_back =
                is_asked_for || now.workflow(name).is_none_or(|it| now.content(it) != after.content(workflow));
            Ok(goes_back.then(|| ledger.release_in(&Unit::workflow(&workflow.name), &after)).flatten())
        };
        changes.extend(withdraw(base, version_restored)?);
    }

    let deleted: Vec<&str> = now.workflow_names().filter(|name| after.workflow_item(name).is_none()).collect();
    if let Some(consent) = consent_to(&deleted, now, &after) {
        changes.retain(|change| change.path != CONFIG_PATH);
        changes.push(consent);
    }
    let mut subject = format!("Roll back {description}");
    if !deleted.is_empty() {
        subject += &format!(", deleting {}", deleted.join(", "));
    }
    Ok(Plan { changes, id: unit.map(|unit| unit.id.clone()).unwrap_or_default(), subject: Some(subject) })
}

/// An import comes from one commit, so it goes back as a whole, with its entries in the settings and the lock. Gives the
/// change of the lock.
fn with_whole_imports(
    old: &Inventory,
    now: &Inventory,
    paths: &mut BTreeSet<String>,
    config: &mut Option<FileChange>,
) -> Option<FileChange> {
    let mut names: BTreeSet<String> =
        paths.iter().filter_map(|path| Some(imports::split(path)?.0.to_owned())).collect();
    names.retain(|name| old.lock().imports.get(name) != now.lock().imports.get(name));
    let mut lock = now.lock().clone();
    for name in &names {
        paths.extend(old.imported(name).chain(now.imported(name)).map(|item| item.path.clone()));
        lock.imports.remove(name);
        lock.imports.extend(old.lock().imports.get(name).map(|locked| (name.clone(), locked.clone())));
        let wanted = old.config().imports.get(name);
        if wanted != now.config().imports.get(name) {
            let edited = config.take().and_then(|change| String::from_utf8(change.content?).ok());
            let text = edited.as_deref().or(now.unoutlined(CONFIG_PATH).map(|file| &*file.text)).unwrap_or_default();
            *config = Some(FileChange {
                path: CONFIG_PATH.to_owned(),
                content: Some(Config::with_import(text, name, wanted).into()),
            });
        }
    }
    (!names.is_empty()).then(|| FileChange { path: LOCK_PATH.to_owned(), content: lock.text().map(Into::into) })
}

/// The settings that let these workflows go, where their deletion would otherwise be refused.
fn consent_to(deleted: &[&str], now: &Inventory, after: &Inventory) -> Option<FileChange> {
    let has_gate = [now, after].iter().any(|files| files.config().breaking == Breaking::Declare);
    let unlisted: Vec<&str> = deleted.iter().copied().filter(|name| !after.config().lets_go(name)).collect();
    (!unlisted.is_empty() && (has_gate || after.workflow_names().next().is_none())).then(|| {
        let text = Config::with_deleted(after.unoutlined(CONFIG_PATH).map_or("", |file| &file.text), &unlisted);
        FileChange { path: CONFIG_PATH.to_owned(), content: Some(text.into_bytes()) }
    })
}

/// [`plan`] on top of the live files, for a branch whose newer commits were refused. What those changed is taken back
/// whole, since a part of it must not deploy.
pub fn plan_from_live(
    old: &dyn Tree,
    live: &dyn Tree,
    now: &Inventory,
    ledger: &Ledger,
    unit: &Unit,
    description: &str,
) -> Result<Plan> {
    let mut plan = plan(old, live, ledger, Some(unit), description)?;
    let planned = plan.changes.iter().map(|change| change.path.clone()).collect();
    for path in &differing_paths(live.inventory(), now) - &planned {
        plan.changes.push(FileChange { content: live.bytes(&path)?, path });
    }
    Ok(plan)
}

pub fn differing_paths(old: &Inventory, now: &Inventory) -> BTreeSet<String> {
    old.differences(now).filter(|item| !item.is_foreign()).map(|item| item.path.clone()).collect()
}

/// A workflow, everything that is part of its content, and the scenarios of those, in either catalog.
fn paths_of(workflow: &Workflow, old: &Catalog, now: &Inventory) -> BTreeSet<String> {
    let reach = old.reach(workflow);
    let mut paths: BTreeSet<String> = reach.playbooks.iter().map(|name| old.playbook_path(name)).collect();
    paths.extend(reach.skills.keys().map(|name| old.skill_path(name)));
    for inventory in [old, now] {
        for name in reach.workflows.keys().copied().chain([workflow.name.as_str()]) {
            paths.extend(inventory.scenarios_of(name).chain(inventory.workflow_item(name)).map(|it| it.path.clone()));
        }
    }
    paths
}

/// The default `systemReminder` is part of a workflow's content. The rest of `flowpin.toml` is not, and stays.
fn restore_reminder(old: &Catalog, now: &Inventory, workflow: &Workflow) -> Option<FileChange> {
    let reminder = old.default_reminder(workflow);
    (reminder != now.default_reminder(workflow)).then(|| {
        let text = now.config().with_reminder(now.unoutlined(CONFIG_PATH).map_or("", |file| &file.text), reminder);
        FileChange { path: CONFIG_PATH.to_owned(), content: Some(text.into_bytes()) }
    })
}
