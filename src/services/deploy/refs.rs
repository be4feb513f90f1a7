//! The names of flowpin's refs. They are a stored format.

use semver::Version;

use crate::adapters::git::ProjectPath;
use crate::model::ids::CommitId;
use crate::model::release::{Unit, UnitKind};

pub const TAGS: &str = "refs/tags/";
/// Where a mirror keeps its remote's tags, so that a fetch never moves or prunes one of its own.
pub const UPSTREAM_TAGS: &str = "refs/flowpin/upstream/";

/// Whether a push may not touch the ref. Until a skill has been released, tags under `skills/` may be another tool's.
pub fn is_protected(project: &ProjectPath, name: &str, has_skills: bool) -> bool {
    let [workflows, playbooks, skills] = tag_folders(project).map(|folder| format!("{TAGS}{folder}"));
    let tags: Vec<String> = [workflows, playbooks].into_iter().chain(has_skills.then_some(skills)).collect();
    let mut folders = tags.iter().map(String::as_str).chain(["refs/flowpin/", "refs/replace/"]);
    // On some file systems, names that differ in case are one file.
    let name = format!("{name}/").to_lowercase();
    folders.any(|folder| name.starts_with(&folder.to_lowercase()))
}

pub fn deployed(project: &ProjectPath) -> String {
    format!("refs/flowpin/{}deployed", project.namespace())
}

/// It holds one ref for each commit that a run is on.
pub fn kept_folder(project: &ProjectPath) -> String {
    format!("refs/flowpin/{}pins/", project.namespace())
}

pub fn kept(project: &ProjectPath, commit: CommitId) -> String {
    format!("{}{commit}", kept_folder(project))
}

/// It holds the heads of the open pull requests that no branch of the mirror has, by number.
pub fn pull_request_folder(project: &ProjectPath) -> String {
    format!("refs/flowpin/{}pulls/", project.namespace())
}

/// What the names of the tags of workflows, of playbooks and of skills start with.
pub fn tag_folders(project: &ProjectPath) -> [String; 3] {
    ["workflows", "playbooks", "skills"].map(|kind| format!("{}{kind}/", project.tag_prefix()))
}

/// What the names of all of a unit's tags start with.
pub fn tag_folder(project: &ProjectPath, unit: &Unit) -> String {
    let [workflows, playbooks, skills] = tag_folders(project);
    match unit.kind {
        UnitKind::Workflow => format!("{workflows}{}/", unit.id),
        UnitKind::Playbook => format!("{playbooks}{}/", unit.id),
        UnitKind::Skill => format!("{skills}{}/", unit.id),
    }
}

pub fn tag_name(project: &ProjectPath, unit: &Unit, version: &Version) -> String {
    format!("{}v{version}", tag_folder(project, unit))
}
