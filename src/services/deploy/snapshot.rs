//! One consistent view of the deployment. It is a value, so nothing that reads it waits for a deploy.

use std::collections::BTreeSet;
use std::sync::Arc;

use semver::Version;
use serde::{Deserialize, Serialize};

use super::recorded::Recorded;
use super::site::Site;
use crate::model::error::{Error, Result};
use crate::model::ids::{CommitId, WorkflowId};
use crate::model::release::{Head, Ledger, Unit, UnitKind};
use crate::model::workflow::file::Role;
use crate::model::workflow::outline::Outline;
use crate::model::workflow::{Inventory, names};

#[derive(Clone)]
pub struct Snapshot {
    pub(super) site: Arc<Site>,
    pub(super) recorded: Arc<Recorded>,
    pub deployed: Option<Deployed>,
    /// The branch as this process last read it.
    pub tip: Option<CommitId>,
    /// Why the last look at the branch failed.
    pub trouble: Option<Error>,
}

#[derive(Clone)]
pub struct Deployed {
    pub commit: CommitId,
    pub inventory: Arc<Inventory>,
}

/// A deployed workflow or playbook. Its JSON is public.
#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub id: String,
    pub name: String,
    pub description: String,
    pub version: Version,
    pub commit: CommitId,
    /// The channel that a start without a pin goes by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub canary: Option<Share>,
}

/// A version that some of the starts get.
#[derive(Serialize, Deserialize)]
pub struct Share {
    pub version: Version,
    pub percent: u8,
}

impl Snapshot {
    pub(super) async fn new(site: Arc<Site>, recorded: Arc<Recorded>, tip: Option<CommitId>) -> Result<Self> {
        let deployed = match recorded.head.deployed_commit() {
            Some(commit) => Some(Deployed { commit, inventory: site.catalogs.inventory(commit).await? }),
            None => None,
        };
        Ok(Self { site, recorded, deployed, tip, trouble: None })
    }

    pub fn head(&self) -> &Head {
        &self.recorded.head
    }

    /// For questions about the past. The first after a restart may have to read the store.
    pub fn ledger(&self) -> Result<&Arc<Ledger>> {
        self.recorded.replay()
    }

    /// For callers that must not go on with a view that could not be brought up to date.
    pub fn untroubled(self: Arc<Self>) -> Result<Arc<Self>> {
        self.trouble.clone().map_or(Ok(self), Err)
    }

    /// The commit that new runs get.
    pub fn serving(&self) -> Result<&Deployed> {
        self.deployed.as_ref().ok_or_else(|| self.obstacle())
    }

    pub fn is_tip_live(&self) -> bool {
        self.trouble.is_none() && self.deployed.as_ref().is_some_and(|deployed| Some(deployed.commit) == self.tip)
    }

    /// Why the tip isn't live, given that it isn't.
    pub fn obstacle(&self) -> Error {
        if let Some(trouble) = &self.trouble {
            return trouble.clone();
        }
        let branch = &self.site.settings.branch;
        if let Some(tip) = self.tip {
            return match self.ledger().map(|ledger| ledger.record_of(tip)?.refusal()) {
                Err(error) => error,
                Ok(Some(diagnostics)) => {
                    Error::unavailable(format!("the tip of `{branch}`, {}, was refused", tip.short()))
                        .hint("commit a fix")
                        .with_diagnostics(diagnostics.to_vec())
                }
                Ok(None) => Error::unavailable("this replica's repository is not at the deployed commit yet"),
            };
        }
        match self.site.repo.reader().references("refs/heads/").unwrap_or_default().first() {
            None if self.site.settings.mirror => Error::unavailable("nothing has been fetched from the remote yet"),
            None => Error::unavailable("the repository is empty").hint(format!("commit or push to `{branch}`")),
            Some((other, _)) => Error::unavailable(format!("the repository has no branch `{branch}`"))
                .hint(format!("push one, or pass `--branch {other}`")),
        }
    }

    /// Where the deployed commit has no workflow, says so with the likely cause. This blocks.
    pub fn emptiness(&self) -> Option<String> {
        let Deployed { commit, inventory } = self.deployed.as_ref()?;
        super::emptiness::explain(&self.site.repo, Some(*commit), inventory)
    }

    /// Whether a run could start or go on. Once a workflow has been released, open runs may be on it.
    pub fn is_of_use(&self) -> bool {
        self.deployed.is_some() && self.head().has_released_a(UnitKind::Workflow)
    }

    /// The deployed workflow that answers to a name.
    pub fn deployed_outline(&self, name: &str) -> Option<&Outline> {
        self.deployed.as_ref()?.inventory.workflow_outline(name)
    }

    fn listed(&self, role: Role, unit_of: fn(&str) -> Unit) -> Vec<Listed> {
        let Some(Deployed { commit, inventory }) = &self.deployed else { return Vec::new() };
        let listed = |outline: &Outline| {
            Some(Listed {
                version: self.head().latest_version(&unit_of(&outline.name))?.clone(),
                commit: *commit,
                id: outline.name.clone(),
                name: outline.title.clone(),
                description: outline.description.clone(),
                channel: None,
                canary: None,
            })
        };
        inventory.outlines(role).filter_map(listed).collect()
    }

    pub fn workflows(&self) -> Vec<Listed> {
        let mut listed = self.listed(Role::Workflow, Unit::workflow);
        listed.sort_by(|a, b| a.id.cmp(&b.id));
        listed
    }

    pub fn playbooks(&self) -> Vec<Listed> {
        self.listed(Role::Playbook, Unit::playbook)
    }

    pub fn skills(&self) -> Vec<Listed> {
        self.listed(Role::Skill, Unit::skill)
    }

    /// The unit that a person means by a name: a workflow by any of its names, or else a playbook or a skill. A name that was never
    /// released is taken for a workflow's.
    pub fn unit(&self, name: &str) -> Unit {
        let named = Unit::from_key(name);
        if !named.is_workflow() {
            return named;
        }
        let workflow = self.deployed_outline(name).map_or(named, |workflow| Unit::workflow(&workflow.name));
        let others = [Unit::playbook, Unit::skill].map(|unit| unit(names::playbook(name)));
        std::iter::once(workflow.clone()).chain(others).find(|unit| self.head().has_released(unit)).unwrap_or(workflow)
    }

    /// Every name under which runs of a workflow may be stored, since a run keeps the name that it started with.
    pub fn names_of(&self, id: &WorkflowId) -> Vec<WorkflowId> {
        let mut names = BTreeSet::from([id.clone()]);
        if let Some(workflow) = self.deployed_outline(id) {
            names.extend(workflow.names.iter().map(|name| WorkflowId::from(name.as_str())));
            // After two renames the file may list only the last name, and the ledger knows the first.
            let former = self.head().former_names(&Unit::workflow(&workflow.name)).map(String::as_str);
            names.extend(former.filter(|name| self.deployed_outline(name).is_none()).map(WorkflowId::from));
        }
        names.into_iter().collect()
    }

    /// The name that a stored run's workflow has now.
    pub fn current_name(&self, stored: &WorkflowId) -> WorkflowId {
        let mut workflows = self.deployed.iter().flat_map(|it| it.inventory.outlines(Role::Workflow));
        let successor = || workflows.find(|workflow| self.names_of(&workflow.name.as_str().into()).contains(stored));
        self.deployed_outline(stored)
            .or_else(successor)
            .map_or(stored.clone(), |workflow| workflow.name.as_str().into())
    }
}
