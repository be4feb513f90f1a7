//! Which releases no longer start, because they would be a way round what is deployed now.

use semver::Version;

use crate::model::workflow::file::Role;
use crate::model::workflow::flow::evidence::weaker;
use crate::model::workflow::gates::lacking_lock;
use crate::model::workflow::outline::Outline;
use crate::model::workflow::{Catalog, Workflow, checks};

pub type InCatalog<'a> = (&'a Catalog, &'a Workflow);

/// Why an agent may not start a release, unless a channel lists it. `deployed` is none once the workflow is deleted.
/// `version_of` gives the version that the workflow of a name has in the release, which may be one of its subgraphs.
pub fn why_closed(
    release: InCatalog<'_>,
    version_of: impl Fn(&str) -> Option<Version>,
    deployed: Option<InCatalog<'_>>,
) -> Option<String> {
    let Some(deployed @ (catalog, workflow)) = deployed else { return Some("the workflow is deleted".to_owned()) };
    if catalog.content(workflow) == release.0.content(release.1) {
        return None;
    }
    for (retiring, oldest) in retiring(deployed) {
        if retiring.names.iter().find_map(|name| version_of(name)).is_some_and(|version| version < *oldest) {
            let whose = if retiring.name == workflow.name { String::new() } else { format!(" of `{}`", retiring.name) };
            return Some(format!("`runtimePolicy.oldestVersion`{whose} is {oldest}"));
        }
    }
    if workflow.policy.is_internal && !release.1.policy.is_internal {
        return Some("it starts by itself, and the workflow is internal".to_owned());
    }
    let wait = || checks::with_other_senders(deployed, release);
    lacking_lock(deployed, release).or_else(|| Some(format!("others may send the signal of `{}`", wait()?.id)))
}

/// The workflow and its subgraphs, as far as they have an `oldestVersion`.
pub fn retiring<'a>((catalog, workflow): InCatalog<'a>) -> Vec<(&'a Workflow, &'a Version)> {
    let family = std::iter::once(workflow).chain(catalog.reach(workflow).workflows.into_values().map(|it| &**it));
    family.filter_map(|it| Some((it, it.policy.oldest_version.as_ref()?))).collect()
}

/// A live workflow whose safeguards an edit would weaken, and how.
pub fn weakened<'a>(live: &'a Catalog, edited: &Catalog) -> Option<(&'a str, String)> {
    let changed = live.files().iter().filter_map(|file| file.workflow()).find_map(|old| {
        let new = old.names.iter().find_map(|name| edited.workflow(name))?;
        let reopens = new.policy.oldest_version < old.policy.oldest_version;
        let why = reopens.then(|| "it reopens releases that `runtimePolicy.oldestVersion` has closed".to_owned());
        let why = why.or_else(|| weaker((live, old), (edited, new)).map(|weaker| format!("it {weaker}")));
        let check = || checks::altered((live, old), (edited, new));
        let why = why.or_else(|| Some(format!("it changes what `{}` checks", check()?.id)));
        Some((old.name.as_str(), why.or_else(|| why_closed((edited, new), |_| None, Some((live, old))))?))
    });
    // An internal workflow is guarded by whatever its callers put before it.
    changed.or_else(|| {
        let files = &live.inventory;
        let calls = |caller: &Outline, child: &Outline| {
            caller.calls.iter().any(|name| files.workflow_outline(name).is_some_and(|it| it.name == child.name))
        };
        edited.files().iter().filter_map(|file| file.workflow()).find_map(|new| {
            let old = new.names.iter().find_map(|name| files.workflow_outline(name));
            let child = new.calls.iter().filter_map(|name| files.workflow_outline(name)).find(|child| {
                let is_new_call = child.is_internal && old.is_none_or(|old| !calls(old, child));
                is_new_call && files.outlines(Role::Workflow).any(|other| calls(other, child))
            })?;
            Some((child.name.as_str(), format!("it is internal, and `{}` would be a new way into it", new.name)))
        })
    })
}
