//! The things that have versions: workflows, playbooks and skills.

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::model::workflow::file::Role;
use crate::model::workflow::{Catalog, Inventory, Item};

/// Tells a playbook from a workflow of the same name, wherever a person may name either.
const PLAYBOOK_PREFIX: &str = "playbooks/";
const SKILL_PREFIX: &str = "skills/";

/// A workflow, a playbook or a skill, by its own name. This is a stored format.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Unit {
    pub kind: UnitKind,
    pub id: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum UnitKind {
    Workflow,
    Playbook,
    Skill,
}

impl Unit {
    pub fn workflow(id: &str) -> Self {
        Self { kind: UnitKind::Workflow, id: id.to_owned() }
    }

    pub fn playbook(id: &str) -> Self {
        Self { kind: UnitKind::Playbook, id: id.to_owned() }
    }

    pub fn skill(id: &str) -> Self {
        Self { kind: UnitKind::Skill, id: id.to_owned() }
    }

    pub fn of(item: &Item) -> Option<Self> {
        let workflow = item.outline_as(Role::Workflow).map(|it| Self::workflow(&it.name));
        let playbook = || item.outline_as(Role::Playbook).map(|it| Self::playbook(&it.name));
        workflow.or_else(playbook).or_else(|| item.outline_as(Role::Skill).map(|it| Self::skill(&it.name)))
    }

    pub fn is_workflow(&self) -> bool {
        self.kind == UnitKind::Workflow
    }

    /// The name that can't be mistaken for another unit's: `<id>`, `playbooks/<name>` or `skills/<name>`.
    pub fn key(&self) -> String {
        match self.kind {
            UnitKind::Workflow => self.id.clone(),
            UnitKind::Playbook => format!("{PLAYBOOK_PREFIX}{}", self.id),
            UnitKind::Skill => format!("{SKILL_PREFIX}{}", self.id),
        }
    }

    pub fn from_key(key: &str) -> Self {
        let playbook = key.strip_prefix(PLAYBOOK_PREFIX).map(Self::playbook);
        playbook.or_else(|| key.strip_prefix(SKILL_PREFIX).map(Self::skill)).unwrap_or_else(|| Self::workflow(key))
    }

    /// The item that answers to its name.
    pub fn item<'a>(&self, inventory: &'a Inventory) -> Option<&'a Item> {
        match self.kind {
            UnitKind::Workflow => inventory.workflow_item(&self.id),
            UnitKind::Playbook => inventory.playbook_item(&self.id),
            UnitKind::Skill => inventory.skill_item(&self.id),
        }
    }

    /// Whether there is a unit of this very name, and not only one that answers to it.
    pub fn is_in(&self, inventory: &Inventory) -> bool {
        self.item(inventory).and_then(Self::of).is_some_and(|found| !self.is_workflow() || found == *self)
    }

    /// The digest of its content in a catalog, and the version that its file states there. What was imported by name has its version in the source.
    pub fn identify(&self, catalog: &Catalog) -> Option<(String, Version)> {
        if !self.is_in(catalog) {
            return None;
        }
        let (content, stated) = match self.kind {
            UnitKind::Skill => catalog.skill(&self.id).map(|it| (it.digest.clone(), it.declared.clone())),
            UnitKind::Playbook => catalog.playbook(&self.id).map(|it| (it.digest.clone(), it.declared.clone())),
            UnitKind::Workflow => catalog.workflow(&self.id).map(|it| (catalog.content(it), it.declared.clone())),
        }?;
        let locked = self.id.split_once('/').and_then(|(import, id)| {
            catalog
                .lock()
                .imports
                .get(import)?
                .units
                .get(&Self { kind: self.kind, id: id.to_owned() }.key())?
                .version
                .clone()
        });
        Some((content, locked.unwrap_or(stated)))
    }
}

impl std::fmt::Display for Unit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.kind {
            UnitKind::Workflow => f.write_str(&self.id),
            UnitKind::Playbook => write!(f, "playbook {}", self.id),
            UnitKind::Skill => write!(f, "skill {}", self.id),
        }
    }
}
