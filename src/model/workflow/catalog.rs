//! The loaded files of an inventory: those that were asked for, and all that they refer to.
//!
//! Every reference in a loaded file can be followed, so code that starts from one needs no I/O. To look up any other
//! file is a bug. It is caught whether or not that file happens to be in memory, and never passes for a missing file.

use super::skill::Skill;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use serde_json::json;

use super::basis::Bases;
use super::file::{File, Role, name_by_path};
use super::inventory::Inventory;
use super::item::{Blobs, InMemory, Item, Unreadable};
use super::model::Workflow;
use super::playbook::Playbook;
use super::value;

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub inventory: Arc<Inventory>,
    /// In path order.
    asked_for: Vec<Arc<File>>,
    /// By their positions in the inventory.
    loaded: BTreeMap<usize, Arc<File>>,
}

/// What a workflow uses from other files, at any depth.
#[derive(Default)]
pub struct Reach<'a> {
    /// The subgraphs, by name.
    pub workflows: BTreeMap<&'a str, &'a Arc<Workflow>>,
    /// The names, whether or not the playbooks exist.
    pub playbooks: BTreeSet<&'a str>,
    /// Those that exist.
    pub skills: BTreeMap<&'a str, &'a Skill>,
}

impl std::ops::Deref for Catalog {
    type Target = Inventory;

    fn deref(&self) -> &Inventory {
        &self.inventory
    }
}

impl Inventory {
    /// Loads some of its items, with all that they refer to.
    pub fn load<'a>(
        self: &'a Arc<Self>,
        items: impl IntoIterator<Item = &'a Item>,
        blobs: &dyn Blobs,
    ) -> Result<Arc<Catalog>, Unreadable> {
        Catalog::load_together([(self, items.into_iter().collect())], blobs).map(|[catalog]| catalog)
    }
}

impl Catalog {
    /// One with all of these files.
    pub fn new(files: Vec<Arc<File>>) -> Self {
        let inventory = Arc::new(Inventory::new(files.into_iter().map(|file| Arc::new(Item::of(file))).collect()));
        let asked_for: Vec<_> = inventory.items().flat_map(|item| item.load(&InMemory)).collect();
        Self { inventory, loaded: asked_for.iter().cloned().enumerate().collect(), asked_for }
    }

    /// Loads items of several inventories, to compare them. A name that any of them has or uses is loaded in each.
    pub fn load_together<const N: usize>(
        sides: [(&Arc<Inventory>, Vec<&Item>); N],
        blobs: &dyn Blobs,
    ) -> Result<[Arc<Self>; N], Unreadable> {
        let mut catalogs = sides.each_ref().map(|&(it, _)| Self { inventory: it.clone(), ..Self::default() });
        let mut pending = Vec::new();
        for (side, (_, items)) in sides.iter().enumerate() {
            pending.extend(items.iter().map(|item| (side, *item)));
        }
        let (mut workflows, mut playbooks, mut skills) = (HashSet::new(), HashSet::new(), HashSet::new());
        while let Some((side, item)) = pending.pop() {
            let catalog = &mut catalogs[side];
            if let Some(position) = catalog.position(&item.path) {
                catalog.loaded.insert(position, item.load(blobs)?);
            }
            let outline = item.outline.iter();
            // A workflow that doesn't parse goes by its file's stem.
            let stem = (item.role == Role::Workflow).then(|| name_by_path(&item.path));
            let names = outline.clone().flat_map(|it| it.names.iter().chain(&it.calls)).cloned();
            for name in names.chain(stem).filter(|name| workflows.insert(name.clone())) {
                for (side, (inventory, _)) in sides.iter().enumerate() {
                    pending.extend(inventory.find_workflow(&name)?.map(|item| (side, item)));
                }
            }
            let own = (item.role == Role::Skill).then(|| name_by_path(&item.path));
            for name in
                outline.clone().flat_map(|it| &it.skills).cloned().chain(own).filter(|name| skills.insert(name.clone()))
            {
                for (side, (inventory, _)) in sides.iter().enumerate() {
                    pending.extend(inventory.skill_item(&name).map(|item| (side, item)));
                }
            }
            let own = item.outline_as(Role::Playbook).map(|it| &it.name);
            for name in outline.flat_map(|it| &it.playbooks).chain(own).filter(|name| playbooks.insert(*name)) {
                for (side, (inventory, _)) in sides.iter().enumerate() {
                    pending.extend(inventory.playbook_item(name).map(|item| (side, item)));
                }
            }
        }
        for (catalog, (_, items)) in catalogs.iter_mut().zip(&sides) {
            let paths: BTreeSet<&str> = items.iter().map(|item| item.path.as_str()).collect();
            catalog.asked_for = paths.into_iter().filter_map(|path| catalog.file(path)).cloned().collect();
        }
        Ok(catalogs.map(Arc::new))
    }

    /// What a change bears on, before and after it.
    pub fn load_change(
        before: &Arc<Inventory>,
        after: &Arc<Inventory>,
        blobs: &dyn Blobs,
    ) -> Result<[Arc<Self>; 2], Unreadable> {
        Self::load_together([(before, before.affected(after)), (after, after.affected(before))], blobs)
    }

    /// Those that were asked for.
    pub fn files(&self) -> &[Arc<File>] {
        &self.asked_for
    }

    /// Each file that was asked for, with a catalog that holds only its [basis](super::basis).
    pub fn each_on_its_basis(&self) -> impl Iterator<Item = (&Arc<File>, Self)> {
        let bases = Bases::of(&self.inventory);
        self.asked_for.iter().filter_map(move |file| {
            let basis = bases.at(self.position(&file.path)?);
            let positions: Vec<usize> = basis.all().collect();
            let read = positions.iter().enumerate().filter(|(_, position)| basis.read.contains(position));
            let loaded = read.map(|(new, position)| (new, self.file_at(*position).clone())).collect();
            Some((file, Self { inventory: Arc::new(self.part(&positions)), asked_for: vec![file.clone()], loaded }))
        })
    }

    fn file_at(&self, position: usize) -> &Arc<File> {
        let file = self.loaded.get(&position).or_else(|| self.at(position).unoutlined());
        file.unwrap_or_else(|| unreachable!("`{}` was read without being loaded", self.at(position).path))
    }

    pub fn file(&self, path: &str) -> Option<&Arc<File>> {
        self.position(path).map(|position| self.file_at(position))
    }

    /// All that are loaded.
    pub fn workflows(&self) -> impl Iterator<Item = &Arc<Workflow>> {
        self.loaded.values().filter_map(|file| file.workflow())
    }

    pub fn workflow_file(&self, name: &str) -> Option<&Arc<File>> {
        self.workflow_position(name).map(|position| self.file_at(position))
    }

    pub fn workflow(&self, name: &str) -> Option<&Arc<Workflow>> {
        self.workflow_file(name)?.workflow()
    }

    pub fn playbook(&self, name: &str) -> Option<&Playbook> {
        self.file(&self.playbook_path(name))?.playbook()
    }

    /// For a tag in a run's variable, which a migration may have brought from another version. Nothing if it isn't loaded.
    pub fn used_playbook(&self, name: &str) -> Option<&Playbook> {
        self.loaded.get(&self.position(&self.playbook_path(name))?)?.playbook()
    }

    /// Nothing if it isn't loaded, as for a tag that a live playbook or a migration has brought into a run.
    pub fn skill(&self, name: &str) -> Option<&Skill> {
        self.loaded.get(&self.position(&self.skill_item(name)?.path)?)?.skill()
    }

    pub fn reach<'a>(&'a self, workflow: &'a Workflow) -> Reach<'a> {
        let mut reach = Reach::default();
        let mut workflows = vec![workflow];
        let mut playbooks = Vec::new();
        while let Some(next) = workflows.pop() {
            playbooks.extend(next.playbooks.iter().map(String::as_str));
            for child in next.calls.iter().filter_map(|name| self.workflow(name)) {
                if child.name != workflow.name && reach.workflows.insert(&child.name, child).is_none() {
                    workflows.push(child);
                }
            }
        }
        reach.playbooks = self.playbooks_from(playbooks);
        let of_workflows = reach.workflows.values().flat_map(|child| &child.skills).chain(&workflow.skills);
        let of_playbooks = reach.playbooks.iter().filter_map(|name| self.playbook_item(name)?.outline.as_ref());
        let names = of_workflows.chain(of_playbooks.flat_map(|it| &it.skills));
        reach.skills = names.filter_map(|name| Some((name.as_str(), self.skill(name)?))).collect();
        reach
    }

    /// Identifies what a version names: the workflow, what it reaches, and the default reminder if it uses it.
    pub fn content(&self, workflow: &Workflow) -> String {
        let reach = self.reach(workflow);
        let subgraphs: BTreeMap<_, _> = reach.workflows.iter().map(|(name, child)| (name, child.digest())).collect();
        let playbooks: BTreeMap<_, _> =
            reach.playbooks.iter().map(|name| (name, self.playbook(name).map(|playbook| &playbook.digest))).collect();
        let mut parts =
            vec![json!(workflow.digest()), json!(subgraphs), json!(playbooks), json!(self.default_reminder(workflow))];
        // Tags hold these digests, so a workflow without skills keeps the one that it has always had.
        if !reach.skills.is_empty() {
            parts.push(reach.skills.iter().map(|(name, skill)| (*name, skill.digest.as_str())).collect());
        }
        value::digest(&parts.into())
    }
}

#[cfg(test)]
impl Catalog {
    /// A catalog of `(path, text)` pairs.
    pub fn of<T: ToString>(files: &[(&str, T)]) -> Self {
        use super::bundle::Bundle;
        use super::file::{Content, Kind, skill_folder};
        use crate::model::output_file::OutputFile;
        let mut skills = BTreeMap::<&str, Bundle>::new();
        let mut read = Vec::new();
        for (path, text) in files.iter().map(|(path, text)| (*path, text.to_string())) {
            if let Some(folder) = skill_folder(path) {
                let file = OutputFile {
                    path: path[folder.len() + 1..].to_owned(),
                    content: text.as_bytes().into(),
                    is_executable: false,
                };
                skills.entry(folder).or_default().0.push((Kind::File, file));
            } else {
                read.push(File::read(
                    path,
                    Role::of(path).expect("a path that flowpin reads"),
                    Content::Bytes(text.as_bytes()),
                ));
            }
        }
        read.extend(
            skills.into_iter().map(|(path, bundle)| File::read(path, Role::Skill, Content::Bytes(&bundle.pack()))),
        );
        Self::new(read.into_iter().map(Arc::new).collect())
    }
}
