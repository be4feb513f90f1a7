//! The files of one commit, or of a work tree, as far as their outlines tell: what there is, and what refers to what.
//!
//! To read a workflow, a playbook or a scenario, [load](Inventory::load) it.

use super::imports::{self, LOCK_PATH, Lock};
use crate::model::limits;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, LazyLock, OnceLock};

use super::budget::{self, Excess};
use super::channels::Channels;
use super::config::Config;
use super::file::{Body, CHANNELS_PATH, CONFIG_PATH, File, Role, skill_folder};
use super::item::{Blobs, Item, Unreadable};
use super::model::Workflow;
use super::names;
use super::outline::Outline;

#[derive(Debug, Default)]
pub struct Inventory {
    /// In path order.
    items: Vec<Arc<Item>>,
    /// What `exclude` leaves out, the folders that are no import, and the skills that nothing uses. An edit can bring these back.
    excluded: Vec<Arc<Item>>,
    /// Those of the items that git could not give.
    lost: Vec<Arc<Item>>,
    /// Every name of a workflow, to its item. Of two with one name, the first wins and `check` objects.
    names: OnceLock<HashMap<String, usize>>,
    measured: OnceLock<Result<(), Excess>>,
}

impl Inventory {
    pub fn new(mut items: Vec<Arc<Item>>) -> Self {
        items.sort_by(|a, b| a.path.cmp(&b.path));
        let mut all = Self { items, ..Self::default() };
        let config = all.config();
        let is_ours = |item: &Arc<Item>| {
            !config.excludes(&item.path)
                && imports::split(&item.path).is_none_or(|(name, _)| config.imports.contains_key(name))
        };
        let outlines = all.items.iter().filter(|item| is_ours(item)).flat_map(|item| &item.outline);
        let used: HashSet<String> = outlines.flat_map(|it| &it.skills).map(|name| format!("skills/{name}")).collect();
        // An imported skill counts in any case, so that it is held against the lock.
        let counts =
            |item: &Arc<Item>| is_ours(item) && (!item.path.starts_with("skills/") || used.contains(&item.path));
        let (items, excluded) = all.items.iter().cloned().partition(counts);
        (all.items, all.excluded) = (items, excluded);
        all.lost = all.items.iter().filter(|item| item.loss().is_some()).cloned().collect();
        all
    }

    /// With these files in place of those at their paths, and without the paths that have none.
    pub fn with(&self, files: HashMap<&str, Option<Arc<File>>>) -> Arc<Self> {
        let kept = self.items.iter().chain(&self.excluded).filter(|item| !files.contains_key(item.path.as_str()));
        let new = files.values().flatten().map(|file| Arc::new(Item::of(file.clone())));
        Arc::new(Self::new(kept.cloned().chain(new).collect()))
    }

    pub fn excluded(&self) -> &[Arc<Item>] {
        &self.excluded
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().map(Arc::as_ref)
    }

    pub fn item(&self, path: &str) -> Option<&Item> {
        self.position(path).map(|position| self.at(position))
    }

    /// A skill stands for each of its files.
    pub(super) fn position(&self, path: &str) -> Option<usize> {
        let path = skill_folder(path).unwrap_or(path);
        self.items.binary_search_by(|item| item.path.as_str().cmp(path)).ok()
    }

    pub(super) fn at(&self, position: usize) -> &Item {
        &self.items[position]
    }

    /// For work that depends on every outline, such as a verdict.
    pub fn ensure_none_lost(&self) -> Result<(), Unreadable> {
        self.lost.iter().find_map(|item| item.loss()).cloned().map_or(Ok(()), Err)
    }

    pub fn ensure_within_limits(&self) -> Result<(), Excess> {
        self.measured.get_or_init(|| budget::measure(self)).clone()
    }

    /// One that has only the items at these positions, which are in order.
    pub(super) fn part(&self, positions: &[usize]) -> Self {
        Self { items: positions.iter().map(|position| self.items[*position].clone()).collect(), ..Self::default() }
    }

    /// Whether a file that it lists as lost can be read by now.
    pub fn is_outdated(&self, blobs: &dyn Blobs) -> bool {
        self.lost.iter().any(|item| item.is_back(blobs))
    }

    /// The items that the other doesn't have in the same form.
    pub fn differing<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Item> {
        let mut theirs = other.items().peekable();
        self.items().filter(move |item| {
            let is_shared = |their: &Item| std::ptr::eq(their, *item);
            while theirs.next_if(|their| !is_shared(their) && their.path < item.path).is_some() {}
            let twin = theirs.next_if(|their| is_shared(their) || their.path == item.path);
            !twin.is_some_and(|twin| is_shared(twin) || twin.has_text_of(item))
        })
    }

    /// The items that differ, of both.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Item> {
        self.differing(other).chain(other.differing(self))
    }

    pub fn outlines(&self, role: Role) -> impl Iterator<Item = &Outline> {
        self.items().filter_map(move |item| item.outline_as(role))
    }

    pub fn workflow_names(&self) -> impl Iterator<Item = &str> {
        self.outlines(Role::Workflow).map(|outline| outline.name.as_str())
    }

    pub fn workflow_outline(&self, name: &str) -> Option<&Outline> {
        self.workflow_item(name)?.outline.as_ref()
    }

    /// The item of the workflow with this name, with or without a prefix such as `moira/`.
    pub fn workflow_item(&self, name: &str) -> Option<&Item> {
        self.workflow_position(name).map(|position| self.at(position))
    }

    /// The same, where a miss has to be certain. A lost workflow may answer to any name.
    pub fn find_workflow(&self, name: &str) -> Result<Option<&Item>, Unreadable> {
        let doubt = || self.lost.iter().find(|item| item.role == Role::Workflow)?.loss().cloned();
        match self.workflow_item(name) {
            None => doubt().map_or(Ok(None), Err),
            found => Ok(found),
        }
    }

    pub(super) fn workflow_position(&self, name: &str) -> Option<usize> {
        let names = self.names.get_or_init(|| {
            let mut names = HashMap::with_capacity(self.items.len());
            for (position, item) in self.items.iter().enumerate().rev() {
                let own = item.outline_as(Role::Workflow).into_iter().flat_map(|outline| &outline.names);
                // No alias of ours may take the place of an import's workflow.
                let own = own.filter(|name| imports::split(&item.path).is_some() || self.import_of(name).is_none());
                names.extend(own.map(|name| (name.clone(), position)));
            }
            names
        });
        names.get(name).or_else(|| names.get(&self.without_owner(name)?.0)).copied()
    }

    /// The import that a name's prefix is.
    pub fn import_of<'a>(&self, name: &'a str) -> Option<&'a str> {
        name.split_once('/').map(|(prefix, _)| prefix).filter(|prefix| self.config().imports.contains_key(*prefix))
    }

    /// The name without the prefix that stands for an owner, and that prefix.
    fn without_owner<'a>(&self, name: &'a str) -> Option<(String, &'a str)> {
        let (prefix, own) = name.rsplit_once('/')?;
        if self.import_of(name).is_none() {
            return Some((own.to_owned(), prefix));
        }
        let (import, owner) = prefix.rsplit_once('/')?;
        Some((format!("{import}/{own}"), owner))
    }

    /// The prefix by which a name finds a workflow although it is neither an import nor Moira's form of the owner. A run
    /// that is pinned to an old commit still goes by such a name.
    pub fn stray_prefix<'a>(&self, name: &'a str) -> Option<&'a str> {
        let found = self.workflow_outline(name).filter(|found| !found.names.iter().any(|own| own == name))?;
        let owner = found.owner.as_deref().unwrap_or("moira");
        let (_, prefix) = self.without_owner(name)?;
        (prefix != owner && Some(prefix) != owner.strip_prefix("system-")).then_some(prefix)
    }

    pub fn playbook_path(&self, name: &str) -> String {
        self.path_of(names::playbook(name), |name| format!("playbooks/{name}.md"))
    }

    pub fn skill_path(&self, name: &str) -> String {
        self.path_of(name, |name| format!("skills/{name}"))
    }

    /// Where a playbook or a skill is, or else would be. `own` gives the path from the project that has the name as its own.
    fn path_of(&self, name: &str, own: fn(&str) -> String) -> String {
        if self.import_of(name).is_none() {
            return own(name);
        }
        let within = |(at, _): (usize, &str)| {
            name[..at].split('/').map(imports::folder_of).collect::<String>() + &own(&name[at + 1..])
        };
        let mut paths = name.match_indices('/').take(limits::NESTING).map(within);
        let first = paths.clone().next().unwrap_or_default();
        paths.find(|path| self.item(path).is_some_and(|item| item.path == *path)).unwrap_or(first)
    }

    pub fn playbook_item(&self, name: &str) -> Option<&Item> {
        self.item(&self.playbook_path(name))
    }

    pub fn skill_item(&self, name: &str) -> Option<&Item> {
        let path = self.skill_path(name);
        self.item(&path).filter(|item| item.path == path)
    }

    /// Also those that nothing uses yet.
    pub fn skill_items(&self) -> impl Iterator<Item = &Item> {
        let unused = self.excluded.iter().map(Arc::as_ref).filter(|item| item.path.starts_with("skills/"));
        self.items().filter(|item| item.role == Role::Skill).chain(unused)
    }

    /// An item, and all that it refers to at any depth.
    pub fn items_reached<'a>(&'a self, item: &'a Item) -> Vec<&'a Item> {
        let Some(outline) = &item.outline else { return vec![item] };
        let (calls, playbooks) = self.names_reached(outline);
        let workflows = calls.into_iter().filter_map(|name| self.workflow_item(name));
        let playbooks = playbooks.into_iter().filter_map(|name| self.playbook_item(name));
        let skills = self.skills_reached(outline).into_iter().filter_map(|name| self.skill_item(name));
        workflows.chain(playbooks).chain(skills).chain([item]).collect()
    }

    /// The names of the skills that a file uses, at any depth, whether or not they exist.
    pub fn skills_reached<'a>(&'a self, outline: &'a Outline) -> BTreeSet<&'a str> {
        let (calls, playbooks) = self.names_reached(outline);
        let workflows = calls.into_iter().filter_map(|name| self.workflow_outline(name));
        let playbooks = playbooks.into_iter().filter_map(|name| self.playbook_item(name)?.outline.as_ref());
        workflows.chain(playbooks).chain([outline]).flat_map(|it| &it.skills).map(String::as_str).collect()
    }

    /// The scenarios that run the workflow of this name.
    pub fn scenarios_of(&self, name: &str) -> impl Iterator<Item = &Item> {
        self.those_that_run(Role::Scenario, name)
    }

    /// The scenarios or the trials of the workflow of this name.
    pub fn those_that_run(&self, role: Role, name: &str) -> impl Iterator<Item = &Item> {
        let workflow = self.workflow_position(name);
        let runs_it = move |name: &String| workflow.is_some() && self.workflow_position(name) == workflow;
        self.items().filter(move |item| item.outline_as(role).is_some_and(|it| it.calls.iter().any(runs_it)))
    }

    /// The file at a path, if it is [one without an outline](Item::unoutlined).
    pub fn unoutlined(&self, path: &str) -> Option<&Arc<File>> {
        self.item(path)?.unoutlined()
    }

    pub fn config(&self) -> &Config {
        static DEFAULT: LazyLock<Config> = LazyLock::new(Config::default);
        match self.unoutlined(CONFIG_PATH).map(|file| &file.body) {
            Some(Body::Config(config)) => config,
            _ => &DEFAULT,
        }
    }

    pub fn lock(&self) -> &Lock {
        static NONE: Lock = Lock { imports: BTreeMap::new() };
        match self.unoutlined(LOCK_PATH).map(|file| &file.body) {
            Some(Body::Lock(lock)) => lock,
            _ => &NONE,
        }
    }

    /// The items in the folder of an import.
    pub fn imported<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Item> {
        self.items().filter(move |item| imports::split(&item.path).is_some_and(|(import, _)| import == name))
    }

    pub fn channels(&self) -> &Channels {
        static NONE: Channels = Channels { default: None, all: Vec::new() };
        match self.unoutlined(CHANNELS_PATH).map(|file| &file.body) {
            Some(Body::Channels(channels)) => channels,
            _ => &NONE,
        }
    }

    /// The names of the workflows and of the playbooks that a file refers to, at any depth, whether or not they exist.
    pub fn names_reached<'a>(&'a self, outline: &'a Outline) -> (BTreeSet<&'a str>, BTreeSet<&'a str>) {
        let (mut calls, mut playbooks, mut pending) = (BTreeSet::new(), Vec::new(), vec![outline]);
        while let Some(next) = pending.pop() {
            playbooks.extend(next.playbooks.iter().map(String::as_str));
            let new = next.calls.iter().filter(|name| calls.insert(name.as_str()));
            pending.extend(new.filter_map(|name| self.workflow_outline(name)));
        }
        (calls, self.playbooks_from(playbooks))
    }

    /// These playbooks, and those that they name in turn.
    pub fn playbooks_from<'a>(&'a self, mut pending: Vec<&'a str>) -> BTreeSet<&'a str> {
        let mut found = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if found.insert(name)
                && let Some(outline) = self.playbook_item(name).and_then(|item| item.outline_as(Role::Playbook))
            {
                pending.extend(outline.playbooks.iter().map(String::as_str));
            }
        }
        found
    }

    /// The default `systemReminder`, if this workflow uses it.
    pub fn default_reminder(&self, workflow: &Workflow) -> Option<&str> {
        if workflow.reminder.is_none() { self.config().reminder() } else { None }
    }

    /// The items whose meaning may differ from the other's: changed ones, and those that use a changed one.
    pub fn affected<'a>(&'a self, other: &'a Self) -> Vec<&'a Item> {
        let paths: BTreeSet<&str> = self.differences(other).map(|item| item.path.as_str()).collect();
        if paths.contains(CONFIG_PATH) {
            return self.items().collect();
        }
        let is_changed = |name: &str| {
            [self, other].iter().any(|it| it.workflow_item(name).is_some_and(|item| paths.contains(&*item.path)))
        };
        let is_changed_playbook =
            |name: &str| [self, other].iter().any(|it| paths.contains(it.playbook_path(name).as_str()));
        let is_changed_skill = |name: &str| [self, other].iter().any(|it| paths.contains(it.skill_path(name).as_str()));
        let has_changed_skills = paths.iter().any(|path| skill_folder(path).is_some());
        let affected = |item: &&Item| match &item.outline {
            _ if paths.contains(item.path.as_str()) => true,
            None => false,
            // A playbook's own version doesn't follow those that it includes, so only their existence matters to it.
            Some(outline) if item.role == Role::Playbook => {
                outline.playbooks.iter().any(|name| is_changed_playbook(name))
            }
            Some(outline) => {
                let (calls, playbooks) = self.names_reached(outline);
                calls.into_iter().any(is_changed)
                    || playbooks.into_iter().any(is_changed_playbook)
                    || has_changed_skills && self.skills_reached(outline).into_iter().any(is_changed_skill)
            }
        };
        self.items().filter(affected).collect()
    }
}
