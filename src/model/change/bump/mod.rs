//! How far a change moves a version, and why.

mod nodes;
mod own;
pub(super) mod schema;
mod variables;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use semver::Version;
use serde::{Deserialize, Serialize};

pub(super) use self::own::stated_names;
use crate::model::words;
use crate::model::workflow::catalog::Reach;
use crate::model::workflow::flow::evidence::weaker;
use crate::model::workflow::{Catalog, Node, Workflow, skill};

const REASON_CHARS: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Bump {
    None,
    /// Only words changed.
    Patch,
    /// The behaviour changed, and whatever was a valid answer still is.
    Minor,
    /// A caller or a script could break.
    Major,
}

impl Bump {
    /// The lowest version that is this far above the given one.
    pub fn apply(self, version: &Version) -> Version {
        let Version { major, minor, patch, .. } = *version;
        match self {
            Self::None => version.clone(),
            Self::Patch => Version::new(major, minor, patch.saturating_add(1)),
            Self::Minor => Version::new(major, minor.saturating_add(1), 0),
            Self::Major => Version::new(major.saturating_add(1), 0, 0),
        }
    }

    /// The highest bump among the reasons.
    pub fn of(reasons: &[Reason]) -> Self {
        reasons.iter().map(|reason| reason.bump).max().unwrap_or(Self::None)
    }

    pub fn because(self, text: impl AsRef<str>) -> Reason {
        Reason { bump: self, text: words::one_line(&words::clip(text.as_ref(), REASON_CHARS)) }
    }
}

impl fmt::Display for Bump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Patch => "patch",
            Self::Minor => "minor",
            Self::Major => "major",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reason {
    pub bump: Bump,
    /// One short line.
    pub text: String,
}

impl Reason {
    fn within(&self, subject: &str) -> Self {
        self.bump.because(format!("{subject}: {}", self.text))
    }

    pub(super) fn name_lost(name: &str) -> Self {
        Bump::Major.because(format!("no longer answers to `{name}`; `previousSlugs` would keep the name"))
    }
}

type InCatalog<'a> = (&'a Catalog, &'a Workflow);

/// Why the second workflow is another version than the first, highest bump first.
/// Empty exactly when [`Catalog::content`] is the same for both.
pub fn reasons(before: InCatalog<'_>, after: InCatalog<'_>) -> Vec<Reason> {
    let old = before.0.reach(before.1);
    let new = after.0.reach(after.1);
    let mut reasons = Vec::from_iter(weaker(before, after).map(|weaker| Bump::Major.because(weaker.to_string())));
    reasons.extend(own::reasons(before.1, after.1));
    reasons.extend(subgraphs(&old, &new, after));
    for name in old.playbooks.union(&new.playbooks) {
        let digest = |catalog: &Catalog| catalog.playbook(name).map(|playbook| playbook.digest.clone());
        let text = match (old.playbooks.contains(name), new.playbooks.contains(name)) {
            (false, _) => format!("now uses playbook `{name}`"),
            (_, false) => format!("no longer uses playbook `{name}`"),
            _ if digest(before.0) != digest(after.0) => format!("playbook `{name}` changed"),
            _ => continue,
        };
        reasons.push(Bump::Patch.because(text));
    }
    reasons.extend(skills(&old, &new, after.1));
    // A workflow that gained or lost a reminder of its own has a reason already.
    if before.1.reminder == after.1.reminder && before.0.default_reminder(before.1) != after.0.default_reminder(after.1)
    {
        reasons.push(Bump::Patch.because("the default `systemReminder` changed"));
    }
    reasons.sort_by_key(|reason| Reverse(reason.bump));
    reasons
}

/// Any file of a skill may change what its scripts do, so a change is at least minor where a command names the skill.
fn skills(old: &Reach<'_>, new: &Reach<'_>, root: &Workflow) -> Vec<Reason> {
    let nodes = new.workflows.values().flat_map(|child| &child.nodes).chain(&root.nodes);
    let commanded: BTreeSet<&str> = nodes.flat_map(Node::skill_words).map(|word| word.name.as_str()).collect();
    let names: BTreeSet<&str> = old.skills.keys().chain(new.skills.keys()).copied().collect();
    let reason = |name: &str| match (old.skills.get(name), new.skills.get(name)) {
        (Some(was), Some(is)) => {
            let first = super::skills::reasons(was, is).into_iter().next()?;
            let least = if commanded.contains(name) { Bump::Minor } else { Bump::Patch };
            Some(first.bump.max(least).because(format!("skill `{name}`: {}", first.text)))
        }
        (None, Some(is)) if is.files.iter().any(skill::is_code) => {
            Some(Bump::Minor.because(format!("now uses skill `{name}`, which has scripts")))
        }
        (None, _) => Some(Bump::Patch.because(format!("now uses skill `{name}`"))),
        (_, None) => Some(Bump::Patch.because(format!("no longer uses skill `{name}`"))),
    };
    names.into_iter().filter_map(reason).collect()
}

/// A reach is flat, so each subgraph is compared once, at whatever depth and in whatever cycle it is called.
fn subgraphs(old: &Reach<'_>, new: &Reach<'_>, (catalog, root): InCatalog<'_>) -> Vec<Reason> {
    let calls = new.workflows.values().flat_map(|child| &child.calls).chain(&root.calls);
    let missing: BTreeSet<&str> = calls.map(String::as_str).filter(|name| catalog.workflow(name).is_none()).collect();
    let mut added: BTreeSet<&str> = new.workflows.keys().copied().collect();
    let mut reasons = Vec::new();
    for (name, was) in &old.workflows {
        let renamed = || new.workflows.get(catalog.workflow(name)?.name.as_str());
        let Some(child) = new.workflows.get(name).or_else(renamed) else {
            reasons.push(if was.names.iter().any(|name| missing.contains(name.as_str())) {
                Bump::Major.because(format!("subgraph `{name}` is missing or can't be read"))
            } else if was.nodes.iter().any(Node::pauses) {
                Bump::Major.because(format!("no longer calls `{name}`, which pauses for an answer"))
            } else {
                Bump::Minor.because(format!("no longer calls `{name}`"))
            });
            continue;
        };
        added.remove(child.name.as_str());
        let own = own::reasons(was, child);
        if let Some(first) = own.iter().min_by_key(|reason| Reverse(reason.bump)) {
            let more = if own.len() > 1 { format!(" (and {} more)", own.len() - 1) } else { String::new() };
            reasons.push(first.bump.because(format!("subgraph `{name}`: {}{more}", first.text)));
        } else if child.name.as_str() != *name {
            reasons.push(Bump::Patch.because(format!("subgraph `{name}` is now named `{}`", child.name)));
        }
    }
    reasons.extend(added.iter().map(|name| Bump::Minor.because(format!("now calls `{name}`"))));
    reasons
}
