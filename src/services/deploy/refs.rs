//! flowpin's refs: release tags, and the refs that keep commits alive. Their names and messages are stored formats.

use semver::Version;

use super::ledger::{Action, Record, Release, Unit, UnitKind};
use crate::adapters::git::{self, Oid, Reader};
use crate::model::workflow::parse;
use crate::services::error::Result;

pub const TAGS: &str = "refs/tags/";
/// Where a mirror keeps its remote's tags, so that a fetch never moves or prunes one of its own.
pub const UPSTREAM_TAGS: &str = "refs/flowpin/upstream/";
pub const DEPLOYED: &str = "refs/flowpin/deployed";
pub const PINS: &str = "refs/flowpin/pins/";
pub const TAG_FOLDERS: [&str; 2] = ["workflows", "playbooks"];
const PROTECTED: [&str; 4] = ["refs/flowpin", "refs/replace", "refs/tags/workflows", "refs/tags/playbooks"];

/// Whether a push may not touch the ref.
pub fn is_protected(name: &str) -> bool {
    // On some file systems, names that differ in case are one file.
    let name = name.to_lowercase();
    PROTECTED.iter().any(|root| name.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
}

fn folder(unit: &Unit) -> String {
    format!("{}/{}/", TAG_FOLDERS[usize::from(unit.kind == UnitKind::Playbook)], unit.id)
}

pub fn tag_name(unit: &Unit, version: &Version) -> String {
    format!("{}v{version}", folder(unit))
}

pub struct ReleaseTag {
    pub commit: Oid,
    /// The content and the declared version. A tag that was made by hand has neither.
    pub trailers: Option<(String, Version)>,
}

/// The versions that a unit has tags for under a namespace, with the object of each.
pub fn versions(reader: &Reader<'_>, namespace: &str, unit: &Unit) -> Result<Vec<(Version, Oid)>> {
    let tags = reader.references(&format!("{namespace}{}", folder(unit)))?;
    Ok(tags.into_iter().filter_map(|(name, id)| Some((parse::version(name.strip_prefix('v')?)?, id))).collect())
}

pub fn read_tag(reader: &Reader<'_>, id: Oid) -> Result<ReleaseTag> {
    let tag = reader.tag(id)?;
    let trailer = |key| tag.message.lines().rev().find_map(|line| line.strip_prefix(key));
    let trailers = trailer("Content: ").map(str::to_owned).zip(trailer("Declared: ").and_then(parse::version));
    Ok(ReleaseTag { commit: tag.commit, trailers })
}

/// Every commit that a release tag points at.
pub fn released_commits(reader: &Reader<'_>) -> Result<std::collections::HashSet<Oid>> {
    let mut commits = std::collections::HashSet::new();
    for folder in TAG_FOLDERS {
        let tags = reader.references(&format!("{TAGS}{folder}/"))?;
        commits.extend(tags.into_iter().filter_map(|(_, id)| reader.tag(id).ok()).map(|tag| tag.commit));
    }
    Ok(commits)
}

fn message(release: &Release) -> String {
    let reasons: String = release.reasons.iter().map(|reason| format!("- {reason}\n")).collect();
    let gap = if reasons.is_empty() { "" } else { "\n" };
    let bump = release.bump.map(|bump| format!(" ({bump})")).unwrap_or_default();
    let (unit, version, origin) = (&release.unit, &release.version, &release.origin);
    format!("{unit} {version}{bump}\n\n{reasons}{gap}Content: {}\nDeclared: {}\n", origin.content, origin.declared)
}

/// Writes the record's missing tags, and gives `false` where one can't be written yet.
pub fn write_tags(reader: &Reader<'_>, record: &Record) -> Result<bool> {
    let mut complete = true;
    for release in record.releases().iter().filter(|release| release.action == Action::Released) {
        let name = tag_name(&release.unit, &release.version);
        if reader.reference(&format!("{TAGS}{name}"))?.is_some() {
            continue;
        }
        let Some(commit) = git::oid(&release.origin.commit).filter(|commit| reader.has_commit(*commit)) else {
            complete = false;
            continue;
        };
        let upstream = reader.reference(&format!("{UPSTREAM_TAGS}{name}"))?;
        let tag = match upstream.filter(|tag| reader.tag(*tag).is_ok_and(|tag| tag.commit == commit)) {
            Some(tag) => tag,
            None => reader.write_tag(&name, commit, record.committed_at / 1000, &message(release))?,
        };
        // A ref that is in the way of one tag must not hold up the others.
        if let Err(error) = reader.set_reference(&format!("{TAGS}{name}"), tag) {
            tracing::error!(%error, "could not write a release tag; will try again");
            complete = false;
        }
    }
    Ok(complete)
}
