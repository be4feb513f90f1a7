//! Release tags. Their messages are a stored format.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use semver::Version;

use super::refs::{TAGS, UPSTREAM_TAGS, tag_folder, tag_folders, tag_name};
use super::site::Site;
use crate::adapters::git::{Oid, Reader};
use crate::model::error::Result;
use crate::model::ids::CommitId;
use crate::model::release::plan::{Archive, TaggedVersions};
use crate::model::release::{Action, Ledger, Origin, Record, Release, Unit};
use crate::model::workflow::{Inventory, parse};

const CONTENT: &str = "Content: ";
const DECLARED: &str = "Declared: ";

/// The repository's tags and commits, as a plan asks for them. A unit's tags are read once.
pub struct TagArchive<'a> {
    site: &'a Site,
    reader: &'a Reader<'a>,
    read: HashMap<Unit, Arc<TaggedVersions>>,
}

impl<'a> TagArchive<'a> {
    pub fn new(site: &'a Site, reader: &'a Reader<'a>) -> Self {
        Self { site, reader, read: HashMap::new() }
    }

    fn origin(&self, unit: &Unit, version: &Version, tag: Oid) -> Result<Origin> {
        let tag = self.reader.tag(tag)?;
        let trailer = |key| tag.message.lines().rev().find_map(|line| line.strip_prefix(key));
        let stated = trailer(CONTENT).map(str::to_owned).zip(trailer(DECLARED).and_then(parse::version));
        // A tag that was made by hand states neither.
        let computed = || {
            let files = self.inventory(tag.commit)?;
            unit.identify(&*files.load(unit.item(&files), self.reader).ok()?)
        };
        let (content, declared) = stated.or_else(computed).unwrap_or((String::new(), version.clone()));
        Ok(Origin { content, declared, commit: Some(tag.commit) })
    }

    /// Anyone who can push to the remote can tag there, and a tag says which commit a version runs. So where only signed
    /// commits deploy, the remote's tag counts only on a signed one.
    fn trusts_upstream(&self, origin: &Origin) -> bool {
        let Some(signers) = &self.site.settings.allowed_signers else { return true };
        let commit = origin.commit.and_then(|commit| self.reader.commit(commit).ok());
        commit.is_some_and(|commit| self.site.repo.signature_fault(&commit, signers).is_none())
    }
}

impl Archive for TagArchive<'_> {
    fn tagged_versions(&mut self, ledger: &Ledger, unit: &Unit) -> Result<Arc<TaggedVersions>> {
        if let Some(versions) = self.read.get(unit) {
            return Ok(versions.clone());
        }
        let mut versions = TaggedVersions::new();
        for namespace in [UPSTREAM_TAGS, TAGS] {
            for (name, tag) in
                self.reader.references(&format!("{namespace}{}", tag_folder(self.reader.project(), unit)))?
            {
                let Some(version) = name.strip_prefix('v').and_then(parse::version) else { continue };
                if ledger.history(unit).is_some_and(|history| history.known.contains_key(&version)) {
                    continue;
                }
                let origin = self.origin(unit, &version, tag)?;
                if namespace == TAGS || self.trusts_upstream(&origin) {
                    versions.insert(version, origin);
                }
            }
        }
        Ok(self.read.entry(unit.clone()).or_insert(Arc::new(versions)).clone())
    }

    fn inventory(&self, commit: CommitId) -> Option<Arc<Inventory>> {
        self.site.catalogs.read(self.reader, commit).ok()
    }
}

/// The commit that a release's tag points at, if it has one.
pub fn tagged_commit(reader: &Reader<'_>, unit: &Unit, version: &Version) -> Result<Option<CommitId>> {
    let tag = reader.reference(&format!("{TAGS}{}", tag_name(reader.project(), unit, version)))?;
    Ok(tag.map(|tag| reader.tag(tag)).transpose()?.map(|tag| tag.commit))
}

/// Every commit that a release tag in the namespace points at.
pub fn tagged_commits(reader: &Reader<'_>, namespace: &str) -> Result<HashSet<CommitId>> {
    let mut commits = HashSet::new();
    for folder in tag_folders(reader.project()) {
        let tags = reader.references(&format!("{namespace}{folder}"))?;
        commits.extend(tags.into_iter().filter_map(|(_, id)| reader.tag(id).ok()).map(|tag| tag.commit));
    }
    Ok(commits)
}

fn message(Release { unit, version, origin, bump, reasons, .. }: &Release) -> String {
    let reasons: String = reasons.iter().map(|reason| format!("- {reason}\n")).collect();
    let gap = if reasons.is_empty() { "" } else { "\n" };
    let bump = bump.map(|bump| format!(" ({bump})")).unwrap_or_default();
    format!("{unit} {version}{bump}\n\n{reasons}{gap}{CONTENT}{}\n{DECLARED}{}\n", origin.content, origin.declared)
}

/// The full names of the release tags that exist.
pub fn names(reader: &Reader<'_>) -> Result<HashSet<String>> {
    let mut names = HashSet::new();
    for folder in tag_folders(reader.project()) {
        names.extend(reader.reference_names(&format!("{TAGS}{folder}"))?);
    }
    Ok(names)
}

/// Writes the record's missing tags, and gives `false` where one can't be written yet. `present` are the [`names`].
pub fn write(reader: &Reader<'_>, record: &Record, present: &HashSet<String>) -> Result<bool> {
    let mut complete = true;
    for release in record.releases().iter().filter(|release| release.action == Action::Released) {
        let name = tag_name(reader.project(), &release.unit, &release.version);
        let full_name = format!("{TAGS}{name}");
        // The tag may have been written since the names were listed, and must then stay where it is.
        if present.contains(&full_name) || reader.reference(&full_name)?.is_some() {
            continue;
        }
        let Some(commit) = release.origin.commit.filter(|commit| reader.has_commit(*commit)) else {
            complete = false;
            continue;
        };
        let upstream = reader.reference(&format!("{UPSTREAM_TAGS}{name}"))?;
        let tag = match upstream.filter(|tag| reader.tag(*tag).is_ok_and(|tag| tag.commit == commit)) {
            Some(tag) => tag,
            None => reader.write_tag(&name, commit, record.committed_at / 1000, &message(release))?,
        };
        // A ref that is in the way of one tag must not hold up the others.
        if let Err(error) = reader.set_reference(&full_name, tag) {
            tracing::error!(%error, "could not write a release tag; will try again");
            complete = false;
        }
    }
    Ok(complete)
}
