//! The repository that an import comes from, in a clone that is thrown away.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use semver::Version;

use crate::adapters::git::{self, Entry, ProjectPath, Repo, scratch};
use crate::adapters::scratch_folder::Scratch;
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::output_file::OutputFile;
use crate::model::pin::Pin;
use crate::model::release::{Ledger, Unit, UnitKind};
use crate::model::words;
use crate::model::workflow::bundle::Bundle;
use crate::model::workflow::file::{Content, Kind, Role, decode};
use crate::model::workflow::imports::{Import, Locked, Taken};
use crate::model::workflow::playbook::front_matter;
use crate::model::workflow::skill::INSTRUCTIONS;
use crate::model::workflow::{Catalog, File, InMemory, names, parse};
use crate::services::app::{App, Needs, Overrides};
use crate::services::deploy::{catalog_of, listing};

/// What stands for the default branch.
const DEFAULT_REF: &str = "HEAD";

pub struct Source {
    /// Without any credentials.
    name: String,
    repo: Repo,
    /// Empty where it is no flowpin project.
    ledger: Arc<Ledger>,
    deployed: Arc<Catalog>,
    _clone: Scratch,
}

/// What an import is to hold.
#[derive(Default)]
pub struct Delivery {
    pub units: BTreeMap<String, Taken>,
    /// By their paths from the import's folder.
    pub files: BTreeMap<String, Arc<File>>,
    /// In whole sentences.
    pub notes: Vec<String>,
}

impl Source {
    /// A relative path starts at `root`.
    pub async fn open(url: &str, path: Option<&str>, root: &Path) -> Result<Self> {
        let folder = path.unwrap_or_default();
        let project = ProjectPath::parse(folder)
            .ok_or_else(|| Error::invalid(format!("`{folder}` is not a folder inside a repository")))?;
        let (clone, name) = (Scratch::make()?, git::redact(url));
        let repo = scratch::clone(url, root, &clone.path().join("clone")).await.map_err(|error| {
            Error::unavailable(format!("`{name}` can't be fetched: {error}"))
                .hint("see that `git clone` of it works without a question")
        })?;
        let repo = repo.in_project(project);
        let (mut ledger, mut deployed) = (Arc::default(), Arc::default());
        // A long history takes a while to walk, and only a project's has releases.
        let tip = repo.reader().branch(&repo.reader().default_branch())?;
        let files = tip.map(|tip| listing(&repo.reader(), tip)).transpose()?.unwrap_or_default();
        if files.iter().any(|file| matches!(Role::of(&file.path), Some(Role::Workflow | Role::Playbook))) {
            let app = App::open(repo.clone(), &Overrides::default(), Needs::History, false, <_>::default()).await?;
            ledger = app.deploy.reconciler.up_to_date().await.untroubled()?.ledger()?.clone();
            if let Some(commit) = ledger.deployed_commit() {
                deployed = app.deploy.site.catalogs.whole(commit).await?;
            }
        }
        Ok(Self { name, repo, ledger, deployed, _clone: clone })
    }

    /// The unit that a person means by a name. What was never released can only be a skill.
    pub fn unit(&self, name: &str) -> Unit {
        match Unit::from_key(name) {
            named if !named.is_workflow() => named,
            named => {
                let workflow = self.deployed.workflow_outline(name).map_or(named, |it| Unit::workflow(&it.name));
                let mut released = [workflow, Unit::playbook(names::playbook(name))].into_iter();
                released.find(|unit| self.ledger.history(unit).is_some()).unwrap_or_else(|| Unit::skill(name))
            }
        }
    }

    pub fn latest(&self, unit: &Unit) -> Option<&Version> {
        self.ledger.latest_version(unit)
    }

    /// What to take where no pin is given.
    pub fn default_range(&self, unit: &Unit) -> String {
        self.latest(unit).map_or(DEFAULT_REF.to_owned(), |version| format!("^{version}"))
    }

    /// The newest that the terms allow. Releases come from one commit, since they may share files.
    pub fn newest(&self, import: &Import) -> Result<Delivery> {
        let (mut delivery, mut released, mut ranges) = (Delivery::default(), Vec::new(), Vec::new());
        for (key, range) in &import.take {
            let (unit, pin) = (self.unit(key), Pin::from(range.as_str()));
            match pin.range().filter(|_| self.ledger.history(&unit).is_some()) {
                Some(within) => {
                    released.push((unit, within));
                    ranges.push(range);
                }
                None if unit.kind == UnitKind::Skill => {
                    self.add(&mut delivery, &unit, range, None, self.commit_of(&pin)?)?
                }
                None => return Err(self.no_release(&unit, range)),
            }
        }
        if released.is_empty() {
            return Ok(delivery);
        }
        let (commit, releases) = self.ledger.newest_within(&released).ok_or_else(|| {
            match released
                .iter()
                .zip(&ranges)
                .find(|(one, _)| self.ledger.newest_within(std::slice::from_ref(one)).is_none())
            {
                Some(((unit, _), range)) => self.no_release(unit, range),
                None => Error::not_found(format!("no commit of `{}` has all of these in their ranges", self.name))
                    .hint("import one of them under another name, with `--as`"),
            }
        })?;
        for (release, range) in releases.into_iter().zip(ranges) {
            self.add(&mut delivery, &release.unit, range, Some(release.version.clone()), commit)?;
        }
        Ok(delivery)
    }

    /// Just what the lock says.
    pub fn locked(&self, locked: &Locked) -> Result<Delivery> {
        let mut delivery = Delivery::default();
        for (key, Taken { range, version, commit, .. }) in &locked.units {
            if !self.repo.reader().has_commit(*commit) {
                return Err(Error::not_found(format!("`{}` no longer has the commit {}", self.name, commit.short()))
                    .hint("bring the files back with `git checkout`"));
            }
            self.add(&mut delivery, &Unit::from_key(key), range, version.clone(), *commit)?;
        }
        Ok(delivery)
    }

    fn no_release(&self, unit: &Unit, range: &str) -> Error {
        let versions = self
            .ledger
            .history(unit)
            .into_iter()
            .flat_map(|it| it.known.keys().rev().filter(|version| !it.is_yanked(version)));
        let hint = match words::listed(versions.map(Version::to_string), 8) {
            none if none.is_empty() => "it has none, and only a skill can be taken at a ref".to_owned(),
            some => format!("those that are not yanked are {some}"),
        };
        Error::not_found(format!("`{}` has no release `{range}` of `{}`", self.name, unit.key())).hint(hint)
    }

    /// A branch, a tag or a hash, or else the highest tag in a range.
    fn commit_of(&self, pin: &Pin) -> Result<CommitId> {
        let reader = self.repo.reader();
        let tags = reader.references("refs/tags/")?.into_iter();
        let versions = tags.filter_map(|(name, _)| Some((parse::version(name.trim_start_matches('v'))?, name)));
        let highest = versions.filter(|(version, _)| pin.range().is_some_and(|range| range.matches(version))).max();
        let default = (pin.as_str() == DEFAULT_REF).then(|| reader.default_branch());
        let names = [
            highest.map(|(_, name)| format!("refs/tags/{name}")),
            pin.range().is_none().then(|| pin.as_str().to_owned()),
            default,
        ];
        let as_branch = || reader.branch(pin.branch()).ok()?;
        names.into_iter().flatten().find_map(|name| reader.revision(&name).ok()).or_else(as_branch).ok_or_else(|| {
            Error::not_found(format!("`{}` has no branch, tag or commit `{}`", self.name, pin.as_str()))
                .hint("for a flowpin project in a folder, name that with `--path`")
        })
    }

    fn add(
        &self,
        delivery: &mut Delivery,
        unit: &Unit,
        range: &str,
        version: Option<Version>,
        commit: CommitId,
    ) -> Result<()> {
        let (digest, files) = match version {
            Some(_) => self.release(unit, commit, &mut delivery.notes)?,
            None => self.skill(&unit.id, commit).map(|file| (file.locked_digest(), vec![file]))?,
        };
        for file in files {
            let file = without_attributes(file, &mut delivery.notes);
            if let Some(fault) = file.faults.first().filter(|_| file.role == Role::Skill) {
                return Err(Error::invalid(format!(
                    "`{}` of `{}` can't be imported: {}",
                    file.path, self.name, fault.message
                )));
            }
            let twin = delivery.files.insert(file.path.clone(), file.clone());
            if twin.is_some_and(|twin| twin.locked_digest() != file.locked_digest()) {
                return Err(Error::invalid(format!("this takes two versions of `{}`", file.path))
                    .hint("import one of them under another name, with `--as`"));
            }
        }
        delivery.units.insert(unit.key(), Taken { range: range.to_owned(), version, commit, digest });
        Ok(())
    }

    /// Its content's digest, and all that it reaches.
    fn release(&self, unit: &Unit, commit: CommitId, notes: &mut Vec<String>) -> Result<(String, Vec<Arc<File>>)> {
        let reader = self.repo.reader();
        let catalog = catalog_of(&listing(&reader, commit)?, &reader)?;
        let absent = || Error::not_found(format!("commit {} of `{}` has no {unit}", commit.short(), self.name));
        let (item, (digest, _)) = unit.item(&catalog).zip(unit.identify(&catalog)).ok_or_else(absent)?;
        if catalog.workflow(&unit.id).is_some_and(|it| unit.is_workflow() && catalog.default_reminder(it).is_some()) {
            notes.push(format!(
                "At its source, `{unit}` has that project's default `systemReminder`. Here it gets yours."
            ));
        }
        Ok((
            digest,
            catalog.items_reached(item).into_iter().map(|item| item.load(&InMemory)).collect::<Result<_, _>>()?,
        ))
    }

    /// The folder of that name, or whose `SKILL.md` says that name, wherever it is. The one nearest to the top counts.
    fn skill(&self, name: &str, commit: CommitId) -> Result<Arc<File>> {
        let reader = self.repo.reader();
        let is_instructions = |file: &Entry| file.path.rsplit('/').next() == Some(INSTRUCTIONS);
        let (mut known, mut found) = (Vec::new(), Vec::new());
        for Entry { path, id, .. } in reader.files(reader.project_tree(commit)?, |_| true, is_instructions)? {
            let text = decode(&reader.blob(id)?.unwrap_or_default()).0.replace("\r\n", "\n");
            let stated = front_matter::field(front_matter::split(&text).front, "name").map(|field| field.text);
            let folder = path.trim_end_matches(INSTRUCTIONS).trim_end_matches('/').to_owned();
            let own = folder.rsplit('/').next().filter(|own| !own.is_empty()).map(str::to_owned);
            // One at the very top has no folder's name, and takes any where it states none that could be one.
            if [&own, &stated].iter().any(|it| it.as_deref() == Some(name))
                || own.is_none() && stated.as_ref().is_none_or(|it| !names::is_valid(it))
            {
                found.push((path.matches('/').count(), reader.folder(commit, &folder)?, folder));
            }
            known.extend(own.or(stated));
        }
        found.sort();
        let Some((depth, Some(tree), folder)) = found.first() else {
            let projects = reader.likely_projects(commit)?.into_iter().filter(|it| it != self.repo.project());
            let hint = match words::listed(projects.map(|it| it.to_string()), 5) {
                none if none.is_empty() => {
                    words::suggest_or_list(name, self.deployed.workflow_names().chain(known.iter().map(String::as_str)))
                }
                some => format!("for a project in a folder, such as {some}, pass `--path`"),
            };
            let project = self.repo.project();
            let within = if project.is_top() { String::new() } else { format!(" in the folder `{project}`") };
            let message = format!("`{}` has no workflow, playbook or skill `{name}`{within}", self.name);
            return Err(Error::not_found(message).hint(hint));
        };
        if let Some((.., other)) =
            found.iter().find(|(its_depth, its_tree, _)| its_depth == depth && *its_tree != Some(*tree))
        {
            return Err(Error::invalid(format!("both `{folder}` and `{other}` are a skill `{name}`"))
                .hint("name one with `--path`"));
        }
        let bundle = reader.blob(*tree)?;
        Ok(Arc::new(File::read(
            &format!("skills/{name}"),
            Role::Skill,
            bundle.as_deref().map_or(Content::TooLarge, Content::Bytes),
        )))
    }
}

/// A skill's own `.gitattributes` would overrule ours, and have git change its bytes.
fn without_attributes(file: Arc<File>, notes: &mut Vec<String>) -> Arc<File> {
    let is_attributes = |it: &&OutputFile| it.path.rsplit('/').next() == Some(".gitattributes");
    let (left_out, kept): (Vec<_>, Vec<_>) = file.skill().iter().flat_map(|it| &it.files).partition(is_attributes);
    if left_out.is_empty() {
        return file;
    }
    notes
        .push(format!("The `.gitattributes` of `{}` is left out, so that git keeps its files as they are.", file.path));
    let bundle = Bundle(kept.into_iter().map(|it| (Kind::File, it.clone())).collect());
    Arc::new(File::read(&file.path, Role::Skill, Content::Bytes(&bundle.pack())))
}
