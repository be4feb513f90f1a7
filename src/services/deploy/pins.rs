//! From `<id>@<pin>` to a commit.

use std::sync::Arc;

use semver::{Version, VersionReq};

use super::ledger::{Ledger, Unit};
use super::versions::Taken;
use super::{Deployer, Live, plan, refs, verdict};
use crate::adapters::git::{self, Oid};
use crate::adapters::store::Scope;
use crate::model::words;
use crate::model::workflow::config::Level;
use crate::model::workflow::{Catalog, Workflow, parse};
use crate::services::access::Caller;
use crate::services::error::{Error, Result};
use crate::services::system::blocking;

#[derive(Debug, PartialEq)]
enum Pin<'a> {
    Version(Version),
    Range(VersionReq),
    Hash(&'a str),
    Branch(&'a str),
}

impl<'a> Pin<'a> {
    fn parse(text: &'a str) -> Self {
        let number = text.strip_prefix('v').unwrap_or(text);
        // `1.2` means `1.2.x` here, as in npm, where Cargo would read `^1.2`.
        let is_bare = number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let range = || VersionReq::parse(&format!("{}{number}", if is_bare { "=" } else { "" })).ok();
        if git::is_hash(text) {
            Self::Hash(text)
        } else if let Some(version) = parse::version(number) {
            Self::Version(version)
        } else {
            range()
                .filter(|range| range.comparators.iter().all(|it| it.pre.is_empty()))
                .map_or(Self::Branch(text), Self::Range)
        }
    }
}

/// A commit that a pin led to.
#[derive(Clone)]
pub struct Located {
    pub commit: Oid,
    pub catalog: Arc<Catalog>,
    /// The unit's name there, which a rename may have changed since.
    pub name: String,
    /// Where the pin named a release.
    version: Option<Version>,
    is_branch: bool,
    is_deployed: bool,
}

/// A workflow at a commit.
#[derive(Clone)]
pub struct Resolved {
    pub commit: Oid,
    pub catalog: Arc<Catalog>,
    pub workflow: Arc<Workflow>,
    pub version: String,
    pub pinned: bool,
    pub preview: bool,
    pub notice: Option<String>,
    is_deployed: bool,
}

/// A playbook at a commit.
pub struct FoundPlaybook {
    pub commit: Oid,
    pub version: String,
    pub description: String,
    pub body: String,
    /// The workflows that reach it.
    pub used_by: Vec<String>,
}

impl Ledger {
    /// The version of a unit at any commit. Content that was never released has none, and gets a label.
    pub fn label(&self, unit: &Unit, commit: &str, catalog: &Catalog) -> String {
        if let Some(version) = self.version_at(unit, commit) {
            return version.to_string();
        }
        let Some((content, declared)) = plan::identify(catalog, unit) else { return String::new() };
        let known = self.line(unit).into_iter().flat_map(|line| &line.known);
        let taken = Taken(known.map(|(version, release)| (version, &release.origin)).collect());
        taken.release_of(&content, &declared, |_| true).map_or(format!("{declared}-unreleased"), Version::to_string)
    }
}

impl Deployer {
    /// The commit of a pin, for reading.
    pub async fn locate(&self, live: &Live, unit: &Unit, pin: Option<&str>, caller: &Caller) -> Result<Located> {
        let (mut name, mut version, mut is_branch) = (unit.id.clone(), None, false);
        let line = live.ledger.line(unit);
        let unknown = |pin: &str| {
            let versions = line.into_iter().flat_map(|line| line.known.keys().rev()).map(Version::to_string);
            let hint = match words::listed(versions, 8) {
                none if none.is_empty() => "nothing of that name has been released".to_owned(),
                some => format!("its releases are {some}"),
            };
            Error::not_found(format!(
                "`{}` has no release, commit or branch `{}`",
                words::clip(&unit.id, 100),
                words::clip(pin, 100)
            ))
            .hint(hint)
        };
        let commit = match pin.map(|text| (text, Pin::parse(text))) {
            None => self.serving(live)?.commit,
            Some((text, Pin::Hash(hex))) => {
                let recorded = || live.ledger.record(&hex.to_lowercase()).and_then(|record| git::oid(&record.commit));
                self.repo().reader().commit_by_hash(hex).or_else(recorded).ok_or_else(|| unknown(text))?
            }
            Some((text, Pin::Branch(branch))) => {
                is_branch = true;
                self.branch_tip(branch)?.ok_or_else(|| unknown(text))?
            }
            Some((text, pin)) => {
                let release = line.and_then(|line| match &pin {
                    Pin::Range(range) => line.matching(range),
                    Pin::Version(version) => line.known.get(version),
                    Pin::Hash(_) | Pin::Branch(_) => None,
                });
                let (found, commit) = match (release, pin) {
                    (Some(release), _) => {
                        name.clone_from(&release.unit.id);
                        (release.version.clone(), git::oid(&release.origin.commit))
                    }
                    (None, Pin::Version(version)) => (version.clone(), self.tagged_commit(unit, &version)?),
                    (None, _) => return Err(unknown(text)),
                };
                version = Some(found);
                commit.ok_or_else(|| unknown(text))?
            }
        };
        let is_deployed = pin.is_none() || version.is_some() || live.ledger.was_deployed(&commit.to_string());
        if !is_deployed {
            caller.require(Scope::Author, "using a commit that was never deployed")?;
        }
        Ok(Located { commit, catalog: self.catalog(commit).await?, name, version, is_branch, is_deployed })
    }

    /// A release that only a tag remembers, from before the ledger and off the chain.
    fn tagged_commit(&self, unit: &Unit, version: &Version) -> Result<Option<Oid>> {
        let reader = self.repo().reader();
        let tag = reader.reference(&format!("{}{}", refs::TAGS, refs::tag_name(unit, version)))?;
        Ok(tag.map(|tag| reader.tag(tag)).transpose()?.map(|tag| tag.commit))
    }

    /// The workflow of `<id>` or `<id>@<pin>`, for reading.
    pub async fn find(&self, live: &Live, spec: &str, caller: &Caller) -> Result<Resolved> {
        let (id, pin) = spec.trim().split_once('@').map_or((spec.trim(), None), |(id, pin)| (id, Some(pin)));
        let deployed = live.deployed.as_ref().and_then(|deployed| deployed.catalog.workflow(id));
        let typed = Unit::workflow(id.rsplit('/').next().unwrap_or(id));
        // A version that was released under the very name stays that release, whoever answers to the name now.
        let own_line = live.ledger.line(&typed).zip(pin.map(Pin::parse));
        let is_its_own =
            own_line.is_some_and(|(line, pin)| matches!(pin, Pin::Version(it) if line.known.contains_key(&it)));
        let unit = deployed.filter(|_| !is_its_own).map_or(typed, |workflow| Unit::workflow(&workflow.name));
        let Located { commit, catalog, name, version, is_branch, is_deployed } =
            self.locate(live, &unit, pin, caller).await?;
        let aliases = deployed.into_iter().flat_map(|workflow| &workflow.names).map(|alias| alias.as_str());
        let Some(workflow) =
            [name.as_str(), id].into_iter().chain(aliases).find_map(|name| catalog.workflow(name)).cloned()
        else {
            let names = catalog.workflows().map(|(_, workflow)| workflow.name.as_str());
            let message = format!(
                "there is no workflow `{}` at commit {}",
                words::clip(id, 100),
                words::short(&commit.to_string())
            );
            return Err(Error::not_found(message).hint(words::suggest_or_list(id, names)));
        };
        let yanked =
            version.as_ref().filter(|version| live.ledger.line(&unit).is_none_or(|line| line.is_yanked(version)));
        let notice =
            yanked.map(|version| format!("{name}@{version} is yanked: a rollback or a force-push withdrew it."));
        let version = version.map_or_else(
            || live.ledger.label(&Unit::workflow(&workflow.name), &commit.to_string(), &catalog),
            |version| version.to_string(),
        );
        // Where only signed commits deploy, an unsigned one must not reach people either.
        let preview = is_branch || !is_deployed && self.settings().allowed_signers.is_some();
        Ok(Resolved { commit, catalog, workflow, version, pinned: pin.is_some(), preview, notice, is_deployed })
    }

    pub async fn find_playbook(
        &self,
        live: &Live,
        name: &str,
        pin: Option<&str>,
        caller: &Caller,
    ) -> Result<FoundPlaybook> {
        let unit = Unit::playbook(name);
        let Located { commit, catalog, version, .. } = self.locate(live, &unit, pin, caller).await?;
        let playbook = catalog.playbook(name).ok_or_else(|| {
            let hint = words::suggest_or_list(name, catalog.playbooks().map(|it| it.name.as_str()));
            Error::not_found(format!("there is no playbook `{}`", words::clip(name, 100))).hint(hint)
        })?;
        let users = catalog.workflows().filter(|(_, workflow)| catalog.reach(workflow).playbooks.contains(name));
        Ok(FoundPlaybook {
            commit,
            version: version
                .map_or_else(|| live.ledger.label(&unit, &commit.to_string(), &catalog), |it| it.to_string()),
            description: playbook.description.clone(),
            body: playbook.body.source().to_owned(),
            used_by: users.map(|(_, workflow)| workflow.name.to_string()).collect(),
        })
    }

    /// [`find`](Self::find), for running: a commit that was never deployed or pinned has to pass the check.
    pub async fn resolve(&self, live: &Live, spec: &str, caller: &Caller) -> Result<Resolved> {
        let resolved = self.find(live, spec, caller).await?;
        if resolved.is_deployed || self.is_pinned(resolved.commit)? {
            return Ok(resolved);
        }
        let catalog = resolved.catalog.clone();
        let diagnostics = blocking(move || Ok(verdict::examine(&catalog, Level::Error, None))).await?;
        if verdict::has_errors(&diagnostics) {
            let message = format!("commit {} doesn't pass the check", words::short(&resolved.commit.to_string()));
            return Err(Error::refused(message).with(diagnostics));
        }
        Ok(resolved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pins_are_told_apart() {
        let matches = |pin, version: &str| matches!(Pin::parse(pin), Pin::Range(range) if range.matches(&version.parse().unwrap()));
        assert_eq!(Pin::parse("1.2.0"), Pin::Version(Version::new(1, 2, 0)));
        assert_eq!(Pin::parse("v1.2.0"), Pin::Version(Version::new(1, 2, 0)));
        assert_eq!(Pin::parse("1234567"), Pin::Hash("1234567"));
        assert_eq!(Pin::parse("proposals/x"), Pin::Branch("proposals/x"));
        assert_eq!(Pin::parse("1.2.0-fix"), Pin::Branch("1.2.0-fix"));
        assert!(
            matches("^1.2", "1.9.0") && matches("~1.2", "1.2.7") && matches("1.x", "1.4.0") && matches("1.2", "1.2.3")
        );
        assert!(!matches("^1.2", "2.0.0") && !matches("~1.2", "1.3.0") && !matches("1.2", "1.3.0"));
    }
}
