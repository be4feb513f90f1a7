//! The files that the verdict on one file rests on.
//!
//! A file is checked in a catalog that holds its basis and nothing else, and is checked again when its basis changes. So
//! no rule can read what a push that is judged by its changes alone would overlook.

use super::imports::{self, LOCK_PATH};
use std::collections::{BTreeSet, HashMap};

use super::file::{CHANNELS_PATH, CONFIG_PATH, Role};
use super::inventory::Inventory;

/// The broken workflows that may excuse a missing name. They are errors themselves, so more would change no verdict.
const MOST_UNREADABLE: usize = 10;

/// Positions in an inventory.
#[derive(Default)]
pub struct Basis {
    /// The file itself, and all that it refers to at any depth.
    pub read: BTreeSet<usize>,
    /// Those of which only the outline may be looked at, such as the file's callers.
    pub listed: BTreeSet<usize>,
}

impl Basis {
    pub fn all(&self) -> impl Iterator<Item = usize> {
        self.read.union(&self.listed).copied()
    }
}

pub struct Bases<'a> {
    inventory: &'a Inventory,
    callers: HashMap<usize, Vec<usize>>,
    /// What bears on every file.
    common: Vec<usize>,
}

impl<'a> Bases<'a> {
    pub fn of(inventory: &'a Inventory) -> Self {
        let mut callers = HashMap::<usize, Vec<usize>>::new();
        let mut unreadable = Vec::new();
        for (position, item) in inventory.items().enumerate().filter(|(_, item)| item.role == Role::Workflow) {
            let calls = item.outline.iter().flat_map(|outline| &outline.calls);
            for child in calls.filter_map(|name| inventory.workflow_position(name)) {
                callers.entry(child).or_default().push(position);
            }
            unreadable.extend(item.outline.is_none().then_some(position));
        }
        let common = unreadable.into_iter().take(MOST_UNREADABLE).chain(inventory.position(CONFIG_PATH)).collect();
        Self { inventory, callers, common }
    }

    pub(super) fn at(&self, position: usize) -> Basis {
        let inventory = self.inventory;
        let workflow = |name: &String| inventory.workflow_position(name);
        let playbook = |name: &String| inventory.position(&inventory.playbook_path(name));
        let (mut basis, mut pending) = (Basis::default(), vec![position]);
        while let Some(next) = pending.pop() {
            if let (true, Some(outline)) = (basis.read.insert(next), &inventory.at(next).outline) {
                pending.extend(outline.calls.iter().filter_map(workflow));
                pending.extend(outline.playbooks.iter().filter_map(playbook));
                pending
                    .extend(outline.skills.iter().filter_map(|name| inventory.position(&inventory.skill_path(name))));
                basis.listed.extend(outline.spaced_playbooks.iter().filter_map(playbook));
                // Of two files with one name, the earlier has it.
                basis.listed.extend(outline.names.iter().filter_map(workflow));
            }
        }
        basis.listed.extend(self.callers.get(&position).into_iter().flatten().chain(&self.common));
        let path = inventory.at(position).path.as_str();
        if path == CONFIG_PATH || imports::split(path).is_some() {
            basis.listed.extend(inventory.position(LOCK_PATH));
        }
        if path == LOCK_PATH {
            let locked =
                inventory.lock().imports.iter().flat_map(|(name, it)| it.files.keys().map(move |path| (name, path)));
            basis
                .listed
                .extend(locked.filter_map(|(name, path)| inventory.position(&(imports::folder_of(name) + path))));
        }
        if path == CHANNELS_PATH {
            basis.listed.extend(inventory.channels().entries().filter_map(|(_, entry)| workflow(&entry.workflow)));
        }
        basis
    }

    /// The basis of the file at this path, in a form that another inventory's can be compared with.
    pub fn paths(&self, path: &str) -> [Vec<&'a str>; 2] {
        let basis = self.inventory.position(path).map(|position| self.at(position)).unwrap_or_default();
        [basis.read, basis.listed]
            .map(|files| files.into_iter().map(|it| self.inventory.at(it).path.as_str()).collect())
    }
}
