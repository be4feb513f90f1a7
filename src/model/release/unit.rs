//! The things that have versions: workflows and playbooks.

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::model::workflow::file::Body;
use crate::model::workflow::{Catalog, File};

/// Tells a playbook from a workflow of the same name, wherever a person may name either.
const PLAYBOOK_PREFIX: &str = "playbooks/";

/// A workflow or a playbook, by its own name. This is a stored format.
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
}

impl Unit {
    pub fn workflow(id: &str) -> Self {
        Self { kind: UnitKind::Workflow, id: id.to_owned() }
    }

    pub fn playbook(id: &str) -> Self {
        Self { kind: UnitKind::Playbook, id: id.to_owned() }
    }

    pub fn of(file: &File) -> Option<Self> {
        match &file.body {
            Body::Workflow(workflow) => Some(Self::workflow(&workflow.name)),
            Body::Playbook(playbook) => Some(Self::playbook(&playbook.name)),
            _ => None,
        }
    }

    pub fn is_workflow(&self) -> bool {
        self.kind == UnitKind::Workflow
    }

    /// The name that can't be mistaken for another unit's: `<id>`, or `playbooks/<name>`.
    pub fn key(&self) -> String {
        match self.kind {
            UnitKind::Workflow => self.id.clone(),
            UnitKind::Playbook => format!("{PLAYBOOK_PREFIX}{}", self.id),
        }
    }

    pub fn from_key(key: &str) -> Self {
        key.strip_prefix(PLAYBOOK_PREFIX).map_or_else(|| Self::workflow(key), Self::playbook)
    }

    /// Whether the catalog has a unit of this very name, and not only one that answers to it.
    pub fn is_in(&self, catalog: &Catalog) -> bool {
        match self.kind {
            UnitKind::Playbook => catalog.playbook(&self.id).is_some(),
            UnitKind::Workflow => catalog.workflow(&self.id).is_some_and(|workflow| workflow.name == *self.id),
        }
    }

    /// The digest of its content in a catalog, and the version that its file states there.
    pub fn identify(&self, catalog: &Catalog) -> Option<(String, Version)> {
        if !self.is_in(catalog) {
            return None;
        }
        match self.kind {
            UnitKind::Playbook => catalog.playbook(&self.id).map(|it| (it.digest.clone(), it.declared.clone())),
            UnitKind::Workflow => catalog.workflow(&self.id).map(|it| (catalog.content(it), it.declared.clone())),
        }
    }
}

impl std::fmt::Display for Unit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.kind {
            UnitKind::Workflow => f.write_str(&self.id),
            UnitKind::Playbook => write!(f, "playbook {}", self.id),
        }
    }
}
