//! The names of flowpin's refs. They are a stored format.

use semver::Version;

use crate::model::ids::CommitId;
use crate::model::release::{Unit, UnitKind};

/// The start of the name of a proposal's branch.
pub const PROPOSALS: &str = "proposals/";
pub const TAGS: &str = "refs/tags/";
/// Where a mirror keeps its remote's tags, so that a fetch never moves or prunes one of its own.
pub const UPSTREAM_TAGS: &str = "refs/flowpin/upstream/";
pub const DEPLOYED: &str = "refs/flowpin/deployed";
/// One ref for each commit that a run is on.
pub const KEPT: &str = "refs/flowpin/pins/";
pub const TAG_FOLDERS: [&str; 2] = ["workflows", "playbooks"];
const PROTECTED: [&str; 4] = ["refs/flowpin", "refs/replace", "refs/tags/workflows", "refs/tags/playbooks"];

/// Whether a push may not touch the ref.
pub fn is_protected(name: &str) -> bool {
    // On some file systems, names that differ in case are one file.
    let name = name.to_lowercase();
    PROTECTED.iter().any(|root| name.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
}

pub fn kept_ref(commit: CommitId) -> String {
    format!("{KEPT}{commit}")
}

/// What the names of all of a unit's tags start with.
pub fn tag_folder(unit: &Unit) -> String {
    let [workflows, playbooks] = TAG_FOLDERS;
    match unit.kind {
        UnitKind::Workflow => format!("{workflows}/{}/", unit.id),
        UnitKind::Playbook => format!("{playbooks}/{}/", unit.id),
    }
}

pub fn tag_name(unit: &Unit, version: &Version) -> String {
    format!("{}v{version}", tag_folder(unit))
}
