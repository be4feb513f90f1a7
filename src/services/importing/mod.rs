//! `flowpin import`: brings a work tree's `imports/`, `flowpin.lock` and `flowpin.toml` into step with other repositories.
//!
//! The settings and the lock are written before the files. So after a kill, `check` says what is amiss, and `restore` ends it.

mod source;

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use semver::Version;
use serde::Serialize;

use self::source::{Delivery, Source};
use super::files::{Files, Provenance};
use crate::adapters::git::Repo;
use crate::adapters::{disk, git};
use crate::model::check::Diagnostic;
use crate::model::edit::{FileChange, edited};
use crate::model::error::{Error, Result};
use crate::model::ids::CommitId;
use crate::model::release::{Unit, UnitKind, verdict};
use crate::model::words;
use crate::model::workflow::config::{Config, Level};
use crate::model::workflow::file::{CONFIG_PATH, decode};
use crate::model::workflow::imports::{self, Import, LOCK_PATH, Locked, Taken};
use crate::model::workflow::{Catalog, InMemory, names};

const ATTRIBUTES_PATH: &str = "imports/.gitattributes";
const ATTRIBUTES: &str = "# Git must keep these bytes, or they no longer match flowpin.lock.\n\
                          * -text -filter -ident -working-tree-encoding\n**/workflows/** diff=flowpin\n";

/// A project in a work tree. Only one command has it at a time.
pub struct Importer {
    root: PathBuf,
    catalog: Arc<Catalog>,
    repo: Option<Repo>,
    _turn: std::fs::File,
}

/// One thing that was imported by name. Its JSON is public.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    /// As workflows write it, such as `platform/review`.
    pub name: String,
    pub kind: UnitKind,
    pub source: String,
    pub range: String,
    pub version: Option<Version>,
    pub commit: CommitId,
    /// What `update` would take, if that is something else.
    pub update: Option<String>,
    /// The source's own version, whatever the range.
    pub latest: Option<Version>,
    pub outdated: bool,
    /// Why the source could not be asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

fn label(taken: &Taken) -> String {
    taken.version.as_ref().map_or_else(|| taken.commit.short(), Version::to_string)
}

impl Importer {
    pub fn open(root: &Path) -> Result<Self> {
        let turn =
            std::fs::File::open(root).and_then(|turn| turn.lock().map(|()| turn)).map_err(Error::io("lock", root))?;
        let Files { catalog, provenance } = Files::in_folder(root)?;
        let repo = if let Provenance::WorkTree(repo) = provenance { Some(repo) } else { None };
        let settings = [CONFIG_PATH, LOCK_PATH].into_iter().filter_map(|path| catalog.unoutlined(path));
        if let Some((file, fault)) = settings.filter_map(|file| Some((file, file.faults.first()?))).next() {
            return Err(Error::invalid(format!("`{}` can't be read: {}", file.path, fault.message)).hint(&fault.hint));
        }
        Ok(Self { root: root.to_owned(), catalog, repo, _turn: turn })
    }

    /// Each of these gives what it has done, in lines.
    pub async fn add(&mut self, name: &str, url: &str, path: Option<String>, spec: &str) -> Result<Vec<String>> {
        if !imports::is_valid_name(name) {
            let hint = format!("{}; `moira`, `playbooks` and `skills` are taken", names::RULE);
            return Err(
                Error::invalid(format!("`{}` can't be the name of an import", words::clip(name, 100))).hint(hint)
            );
        }
        // Over ssh, the user's name is a part of the address, and no secret.
        let stored = if url.starts_with("http") { git::redact(url) } else { url.to_owned() };
        let new = Import { source: stored, path: path.filter(|path| path != "."), ..Import::default() };
        let mut import = self.catalog.config().imports.get(name).cloned().unwrap_or_else(|| new.clone());
        let another = "give `--as` another name";
        if (&import.source, &import.path) != (&new.source, &new.path) {
            let folder = import.path.as_ref().map_or("the top".to_owned(), |path| format!("the folder `{path}`"));
            let message = format!("`{name}` is imported from {folder} of `{}` already", import.source);
            return Err(Error::invalid(message).hint(another));
        }
        let ours = [imports::folder_of(name), format!("playbooks/{name}/")];
        if let Some(folder) = ours.iter().find(|it| import.take.is_empty() && self.root.join(it).exists()) {
            return Err(Error::invalid(format!("`{folder}` exists, and is no import")).hint(another));
        }
        self.ensure_unedited(name)?;
        let source = Source::open(url, import.path.as_deref(), &self.root).await?;
        let (id, range) = names::playbook(spec).split_once('@').map_or((spec, None), |(id, range)| (id, Some(range)));
        let unit = source.unit(id);
        import.take.insert(unit.key(), range.map_or_else(|| source.default_range(&unit), str::to_owned));
        self.install(name, &import, source.newest(&import)?)
    }

    pub async fn update(&mut self, name: Option<&str>) -> Result<Vec<String>> {
        // Nothing is written until every source has answered.
        let mut deliveries = Vec::new();
        for name in self.named(name)? {
            let Some(import) = self.catalog.config().imports.get(&name).cloned() else { continue };
            self.ensure_unedited(&name)?;
            let delivery = Source::open(&import.source, import.path.as_deref(), &self.root).await?.newest(&import)?;
            deliveries.push((name, import, delivery));
        }
        let done = deliveries.into_iter().map(|(name, import, delivery)| self.install(&name, &import, delivery));
        Ok(done.collect::<Result<Vec<_>>>()?.concat())
    }

    pub async fn restore(&mut self, name: Option<&str>) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for name in self.named(name)? {
            let locked = self.catalog.lock().imports.get(&name).cloned().ok_or_else(|| {
                Error::refused(format!("{LOCK_PATH} is missing, or doesn't have `{name}`")).hint(format!(
                    "bring it back with `git checkout {LOCK_PATH}`, or run `flowpin import update {name}`"
                ))
            })?;
            let delivery = Source::open(&locked.source, locked.path.as_deref(), &self.root).await?.locked(&locked)?;
            if lock_for(&locked.request(), &delivery) != locked {
                return Err(Error::refused(format!(
                    "{LOCK_PATH} says other things of `{name}` than its source has at that commit"
                ))
                .hint(format!(
                    "bring the lock back with `git checkout {LOCK_PATH}`, or remove the import and add it again"
                )));
            }
            self.write(&name, Some(&locked), Some(&delivery))?;
            lines.push(format!("Restored {}", imports::folder_of(&name)));
        }
        Ok(lines)
    }

    /// `name` is an import, or one thing in it. This asks no source.
    pub fn remove(&mut self, name: &str) -> Result<Vec<String>> {
        let import = self.named(Some(name))?.concat();
        let mut rest = self.catalog.lock().imports.get(&import).cloned();
        if let Some((locked, (_, one))) = rest.as_mut().zip(names::playbook(name).split_once('/')) {
            let key = locked.units.keys().find(|key| *key == one || Unit::from_key(key).id == one).cloned();
            let unknown = || Error::not_found(format!("`{name}` was not imported by name"));
            locked.units.remove(
                &key.ok_or_else(|| {
                    unknown().hint(words::suggest_or_list(one, locked.units.keys().map(String::as_str)))
                })?,
            );
            let items = locked.units.keys().filter_map(|key| unit_in(&import, key).item(&self.catalog));
            let needed: BTreeSet<&str> = items
                .flat_map(|item| self.catalog.items_reached(item))
                .filter_map(|it| Some(imports::split(&it.path)?.1))
                .collect();
            locked.files.retain(|path, _| needed.contains(path.as_str()));
        }
        let rest = rest.filter(|locked| name.contains('/') && !locked.units.is_empty());
        self.ensure_unedited(&import)?;

        let gone = self.stale(&import, rest.as_ref()).into_iter().map(|path| FileChange { path, content: None });
        let after = edited(&self.catalog, &gone.chain(self.settings(&import, rest.as_ref())?).collect::<Vec<_>>());
        let errors = verdict::examine(&*after.load(after.items(), &InMemory)?, Level::Error);
        let brought = verdict::brought(&self.errors(), errors, &after);
        if !brought.is_empty() {
            let places = words::listed(brought.iter().map(|it| format!("{}:{}", it.path, it.line)), 10);
            return Err(Error::refused(format!("`{name}` is still used, so nothing was removed"))
                .hint(format!("first take it out of {places}")));
        }
        self.write(&import, rest.as_ref(), None)?;
        Ok(vec![format!("Removed {name}")])
    }

    pub async fn list(&self) -> Vec<Listing> {
        let mut listings = Vec::new();
        for (name, locked) in &self.catalog.lock().imports {
            let source = Source::open(&locked.source, locked.path.as_deref(), &self.root).await;
            let newest = source.as_ref().map_err(Error::clone).and_then(|source| source.newest(&locked.request()));
            for (key, taken) in &locked.units {
                let theirs = source.as_ref().ok().map(|source| (source, source.unit(key)));
                let found = newest
                    .as_ref()
                    .ok()
                    .zip(theirs.as_ref())
                    .and_then(|(it, (_, unit))| it.units.get(key).or(it.units.get(&unit.key())));
                let update = found.filter(|it| (&it.digest, &it.version) != (&taken.digest, &taken.version)).map(label);
                let latest =
                    theirs.and_then(|(source, unit)| source.latest(&unit).cloned()).filter(|_| taken.version.is_some());
                let Unit { kind, id } = unit_in(name, key);
                listings.push(Listing {
                    name: id,
                    kind,
                    source: locked.source.clone(),
                    range: taken.range.clone(),
                    version: taken.version.clone(),
                    commit: taken.commit,
                    outdated: update.is_some() || latest > taken.version,
                    update,
                    latest,
                    error: newest.as_ref().err().map(Error::one_line),
                });
            }
        }
        listings
    }

    pub fn errors(&self) -> Vec<Diagnostic> {
        verdict::examine(&self.catalog, Level::Error)
    }

    /// All imports, or the one that a name is or starts with.
    fn named(&self, name: Option<&str>) -> Result<Vec<String>> {
        let all: BTreeSet<&String> =
            self.catalog.config().imports.keys().chain(self.catalog.lock().imports.keys()).collect();
        match name.and_then(|name| names::playbook(name).split('/').next()) {
            None => Ok(all.into_iter().cloned().collect()),
            Some(name) if all.contains(&name.to_owned()) && imports::is_valid_name(name) => Ok(vec![name.to_owned()]),
            Some(name) => Err(Error::not_found(format!("there is no import `{name}`"))
                .hint(words::suggest_or_list(name, all.into_iter().map(String::as_str)))),
        }
    }

    /// Only `restore` throws someone's edits away.
    fn ensure_unedited(&self, name: &str) -> Result<()> {
        let Some(locked) = self.catalog.lock().imports.get(name) else { return Ok(()) };
        let files = self
            .catalog
            .files()
            .iter()
            .filter_map(|file| Some((file.path.strip_prefix(&imports::folder_of(name))?, file)));
        let edited = files.filter(|(path, file)| locked.files.get(*path) != Some(&file.locked_digest()));
        match words::listed(edited.map(|(_, file)| &file.path), 5) {
            none if none.is_empty() => Ok(()),
            paths => Err(Error::refused(format!("{paths} is not as it was imported, and this would overwrite it"))
                .hint(format!("copy out what you want to keep, and run `flowpin import restore {name}`"))),
        }
    }

    fn install(&mut self, name: &str, import: &Import, delivery: Delivery) -> Result<Vec<String>> {
        let (mut locked, before) = (lock_for(import, &delivery), self.catalog.lock().imports.get(name).cloned());
        let earlier = |key: &String| before.as_ref()?.units.get(key);
        // A later commit with the same files is no news.
        if before.as_ref().is_some_and(|it| it.files == locked.files && it.source == locked.source) {
            for (key, taken) in &mut locked.units {
                taken.commit = earlier(key).filter(|it| it.digest == taken.digest).map_or(taken.commit, |it| it.commit);
            }
        }
        let line = |(key, taken): (&String, &Taken)| match earlier(key).map(label) {
            None => format!("Imported {} at {}", unit_in(name, key), label(taken)),
            Some(was) if was == label(taken) => format!("{} stays at {was}", unit_in(name, key)),
            Some(was) => format!("{} {was} → {}", unit_in(name, key), label(taken)),
        };
        let lines = locked.units.iter().map(line).chain(delivery.notes.iter().cloned()).collect();
        self.write(name, Some(&locked), Some(&delivery)).map(|()| lines)
    }

    /// The paths of the import that it is no longer to have.
    fn stale(&self, name: &str, locked: Option<&Locked>) -> BTreeSet<String> {
        let folder = imports::folder_of(name);
        let listed = self
            .catalog
            .lock()
            .imports
            .get(name)
            .into_iter()
            .flat_map(|it| it.files.keys())
            .map(|path| format!("{folder}{path}"));
        let all = self.catalog.imported(name).map(|item| item.path.clone()).chain(listed);
        all.filter(|path| locked.is_none_or(|it| !it.files.contains_key(&path[folder.len()..]))).collect()
    }

    /// The settings and the lock, with this entry or none.
    fn settings(&self, name: &str, locked: Option<&Locked>) -> Result<[FileChange; 2]> {
        let path = self.root.join(CONFIG_PATH);
        let (mut text, request) =
            (if path.exists() { decode(&disk::read(&path)?).0 } else { String::new() }, locked.map(Locked::request));
        if self.catalog.config().imports.get(name) != request.as_ref() {
            text = Config::with_import(&text, name, request.as_ref());
        }
        let mut lock = self.catalog.lock().clone();
        lock.imports.remove(name);
        lock.imports.extend(locked.map(|locked| (name.to_owned(), locked.clone())));
        let changes = [(CONFIG_PATH, Some(text)), (LOCK_PATH, lock.text())];
        Ok(changes.map(|(path, text)| FileChange { path: path.to_owned(), content: text.map(Into::into) }))
    }

    fn write(&mut self, name: &str, locked: Option<&Locked>, delivery: Option<&Delivery>) -> Result<()> {
        let (root, settings) = (&self.root, self.settings(name, locked)?);
        self.stale(name, locked).iter().try_for_each(|path| disk::remove_within(root, path))?;
        let has_imports = settings[1].content.is_some();
        let attributes =
            FileChange { path: ATTRIBUTES_PATH.to_owned(), content: has_imports.then(|| ATTRIBUTES.into()) };
        let is_ours = !root.join(ATTRIBUTES_PATH).exists() || disk::has_text(&root.join(ATTRIBUTES_PATH), ATTRIBUTES);
        for FileChange { path, content } in settings.into_iter().chain(is_ours.then_some(attributes)) {
            let whole = root.join(&path);
            match content {
                None => disk::remove_within(root, &path)?,
                Some(bytes) if whole.exists() => disk::replace(&whole, &String::from_utf8_lossy(&bytes))?,
                Some(bytes) => {
                    std::fs::create_dir_all(whole.parent().unwrap_or(root)).map_err(Error::io("write to", root))?;
                    disk::create(&whole, &bytes, Permissions::from_mode(0o644))?;
                }
            }
        }
        for (path, file) in delivery.iter().flat_map(|it| &it.files) {
            let path = imports::folder_of(name) + path;
            disk::remove_within(root, &path).and_then(|()| disk::write_copy(root, &path, file))?;
        }
        if let Some(repo) = self.repo.as_ref().filter(|_| delivery.is_some()) {
            repo.unignore(&imports::folder_of(name))?;
        }
        self.catalog = Files::in_folder(&self.root)?.catalog;
        Ok(())
    }
}

/// A unit of the source, under the name that it has here.
fn unit_in(import: &str, key: &str) -> Unit {
    let Unit { kind, id } = Unit::from_key(key);
    Unit { kind, id: format!("{import}/{id}") }
}

fn lock_for(import: &Import, delivery: &Delivery) -> Locked {
    let files = delivery.files.iter().map(|(path, file)| (path.clone(), file.locked_digest())).collect();
    Locked { source: import.source.clone(), path: import.path.clone(), units: delivery.units.clone(), files }
}
