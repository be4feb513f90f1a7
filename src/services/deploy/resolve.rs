//! From `<id>@<pin>` to a commit.

use std::sync::Arc;

use semver::Version;

use super::snapshot::Snapshot;
use super::{keep, tags};
use crate::adapters::threads::blocking;
use crate::model::access::{Caller, Scope};
use crate::model::check::{self, Diagnostic};
use crate::model::error::{Code, Error, ErrorKind, Result};
use crate::model::ids::CommitId;
use crate::model::pin::{Pin, PinForm, WorkflowSpec};
use crate::model::release::{Ledger, Release, Unit, verdict};
use crate::model::words;
use crate::model::workflow::config::Level;
use crate::model::workflow::{Catalog, Inventory, Workflow};

/// The commit that a pin led to.
pub struct Located {
    pub commit: CommitId,
    /// The unit as it was called there, which a rename may have changed since.
    pub unit: Unit,
    road: Road,
}

/// How a pin led to its commit.
enum Road {
    NoPin,
    Release(Version),
    /// By a hash or a branch.
    Commit,
}

/// A workflow at a commit.
#[derive(Clone)]
pub struct Resolved {
    pub commit: CommitId,
    /// The workflow, and all that it reaches.
    pub catalog: Arc<Catalog>,
    pub workflow: Arc<Workflow>,
    /// A version, or the label of content that has none.
    pub version: String,
    pub notice: Option<String>,
    pub was_deployed: bool,
    /// That of the deployed workflow, whatever the pin.
    pub revision: usize,
}

impl Resolved {
    /// What no check or review has let onto the deploy branch must not reach people, notes or figures.
    pub fn is_preview(&self) -> bool {
        !self.was_deployed
    }

    /// The path of the workflow's file.
    pub fn path(&self) -> &str {
        self.catalog.workflow_file(&self.workflow.name).map_or("", |file| &file.path)
    }
}

impl Snapshot {
    /// The commit of a pin. One that was never deployed is for authors only.
    pub fn locate(&self, unit: &Unit, pin: Option<&Pin>, caller: &Caller) -> Result<Located> {
        let located = match pin {
            None => Located { commit: self.serving()?.commit, unit: unit.clone(), road: Road::NoPin },
            Some(pin) => {
                let ledger = self.ledger()?;
                self.follow(ledger, unit, pin)?.ok_or_else(|| self.unknown_pin(ledger, unit, pin))?
            }
        };
        if !self.was_deployed(&located)? {
            caller.require(Scope::Author, "using a commit that was never deployed")?;
        }
        Ok(located)
    }

    /// [`locate`](Self::locate), where the pin may also be any revision that git knows, such as `HEAD~2`.
    pub fn locate_revision(&self, unit: &Unit, pin: &Pin, caller: &Caller) -> Result<Located> {
        self.locate(unit, Some(pin), caller).or_else(|error| match self.site.repo.reader().revision(pin.as_str()) {
            Ok(commit) if error.kind == ErrorKind::NotFound => {
                Ok(Located { commit, unit: unit.clone(), road: Road::Commit })
            }
            _ => Err(error),
        })
    }

    fn follow(&self, ledger: &Ledger, unit: &Unit, pin: &Pin) -> Result<Option<Located>> {
        let reader = self.site.repo.reader();
        let history = ledger.history(unit);
        let by = |road| move |commit| Located { commit, unit: unit.clone(), road };
        let by_release = |release: &Arc<Release>| {
            let road = Road::Release(release.version.clone());
            Some(Located { commit: release.origin.commit?, unit: release.unit.clone(), road })
        };
        let found = match pin.form() {
            PinForm::Version(version) => match history.and_then(|history| history.known.get(version)) {
                Some(release) => by_release(release),
                // A release from before this ledger, on a commit that the branch no longer has.
                None => tags::tagged_commit(&reader, unit, version)?.map(by(Road::Release(version.clone()))),
            },
            PinForm::Range(range) => history.and_then(|history| history.matching(range)).and_then(by_release),
            PinForm::Hash(prefix) => {
                let recorded = || ledger.record_matching(prefix).map(|record| record.commit);
                reader.commit_by_hash(prefix).or_else(recorded).map(by(Road::Commit))
            }
            PinForm::Name => match self.channel(pin.as_str()) {
                None => None,
                Some(channel) => match self.entry(channel, &unit.id).filter(|_| unit.is_workflow()) {
                    Some(entry) => {
                        let release = WorkflowSpec::release(&entry.workflow, &entry.version.number);
                        return self.follow(ledger, &self.pinned_unit(&release)?, &Pin::from(&entry.version.number));
                    }
                    None => ledger.deployed_commit().map(by(Road::NoPin)),
                },
            },
        };
        match found {
            Some(found) => Ok(Some(found)),
            None => Ok(reader.branch(pin.branch())?.map(by(Road::Commit))),
        }
    }

    fn unknown_pin(&self, ledger: &Ledger, unit: &Unit, pin: &Pin) -> Error {
        let hint = match ledger.history(unit) {
            Some(it) => format!("its releases are {}", words::listed(it.known.keys().rev().map(Version::to_string), 8)),
            None => "nothing of that name has been released".to_owned(),
        };
        let hint = match self.channels() {
            [] => hint,
            all => format!("{hint}; the channels are {}", words::listed(all.iter().map(|channel| &channel.name), 8)),
        };
        let [id, pin] = [unit.id.as_str(), pin.as_str()].map(|text| words::clip(text, 100));
        Error::not_found(format!("`{id}` has no release, commit or branch `{pin}`")).code(Code::PinNotFound).hint(hint)
    }

    fn was_deployed(&self, located: &Located) -> Result<bool> {
        Ok(matches!(located.road, Road::NoPin | Road::Release(_)) || self.ledger()?.was_deployed(located.commit))
    }

    /// The version to show for a unit where a pin has led.
    pub fn label(&self, located: &Located, unit: &Unit, catalog: &Catalog) -> Result<String> {
        Ok(match (&located.road, self.head().latest_version(unit)) {
            (Road::Release(version), _) | (Road::NoPin, Some(version)) => version.to_string(),
            _ => self.ledger()?.label(unit, located.commit, catalog),
        })
    }

    /// The unit whose releases a spec's pin is looked up in.
    fn pinned_unit(&self, spec: &WorkflowSpec) -> Result<Unit> {
        // Moira's ids may have a prefix, as in `moira/review`.
        let whole = Unit::workflow(&spec.id);
        let is_imported = self.head().has_released(&whole)
            || self.deployed.as_ref().is_some_and(|it| it.inventory.import_of(&spec.id).is_some());
        let as_typed = if is_imported { whole } else { Unit::workflow(spec.id.rsplit('/').next().unwrap_or(&spec.id)) };
        // A version that was released under this very name stays that release, whoever answers to the name now.
        if let Some(PinForm::Version(version)) = spec.pin.as_ref().map(Pin::form)
            && self.ledger()?.history(&as_typed).is_some_and(|history| history.known.contains_key(version))
        {
            return Ok(as_typed);
        }
        Ok(self.deployed_outline(&spec.id).map_or(as_typed, |workflow| Unit::workflow(&workflow.name)))
    }

    /// A workflow to read, whatever its faults.
    pub async fn workflow(&self, spec: &WorkflowSpec, caller: &Caller) -> Result<Resolved> {
        let unit = self.pinned_unit(spec)?;
        let located = self.locate(&unit, spec.pin.as_ref(), caller)?;
        let inventory = self.site.catalogs.inventory(located.commit).await?;
        let aliases = self.deployed_outline(&spec.id).into_iter().flat_map(|it| &it.names).map(|it| it.as_str());
        let mut names = [located.unit.id.as_str(), &spec.id].into_iter().chain(aliases);
        let name = names.find(|name| inventory.workflow_item(name).is_some()).unwrap_or(&spec.id);
        let catalog = self.site.catalogs.workflow(located.commit, name).await?;
        let Some(workflow) = catalog.workflow(name).filter(|_| catalog.stray_prefix(&spec.id).is_none()).cloned()
        else {
            let id = words::clip(&spec.id, 100);
            let there = catalog.workflow_names();
            return Err(Error::not_found(format!("there is no workflow `{id}` at commit {}", located.commit.short()))
                .code(Code::WorkflowNotFound)
                .hint(words::suggest_or_list(&spec.id, there)));
        };
        let notice = match &located.road {
            Road::Release(version)
                if self.ledger()?.history(&unit).is_none_or(|history| history.is_yanked(version)) =>
            {
                Some(format!("{}@{version} is yanked: a rollback or a force-push withdrew it.", located.unit.id))
            }
            _ => None,
        };
        let was_deployed = self.was_deployed(&located)?;
        Ok(Resolved {
            commit: located.commit,
            version: self.label(&located, &Unit::workflow(&workflow.name), &catalog)?,
            revision: self.head().revision(&unit),
            catalog,
            workflow,
            notice,
            was_deployed,
        })
    }

    /// A workflow to run. A commit that was never deployed, and that no run is on, has to pass the check first.
    pub async fn runnable_workflow(&self, spec: &WorkflowSpec, caller: &Caller) -> Result<Resolved> {
        let resolved = self.workflow(spec, caller).await?;
        if resolved.was_deployed || keep::is_kept(&self.site, resolved.commit)? {
            return Ok(resolved);
        }
        let diagnostics = self.errors_of(&resolved.catalog.inventory).await?;
        if verdict::has_errors(&diagnostics) {
            let message = format!("commit {} doesn't pass the check", resolved.commit.short());
            return Err(Error::refused(message).code(Code::CheckFailed).with_diagnostics(diagnostics));
        }
        Ok(resolved)
    }

    /// The errors of a commit that was never judged. What it shares with the deployed commit needs no look.
    pub async fn errors_of(&self, inventory: &Arc<Inventory>) -> Result<Vec<Diagnostic>> {
        let passed = self.deployed.as_ref().map(|deployed| deployed.inventory.clone()).unwrap_or_default();
        let in_doubt = self.site.catalogs.load(|blobs| check::in_doubt(inventory, &passed, blobs)).await?;
        Ok(blocking(|| verdict::examine(&in_doubt, Level::Error)))
    }
}
