//! Which releases no longer start, because they would be a way round what is deployed now.

use semver::Version;

use crate::model::workflow::gates::lacking_lock;
use crate::model::workflow::{Catalog, Workflow};

pub type InCatalog<'a> = (&'a Catalog, &'a Workflow);

/// Why an agent may not start a release, unless a channel lists it. `deployed` is none once the workflow is deleted.
pub fn why_closed(
    release: InCatalog<'_>,
    version: Option<&Version>,
    deployed: Option<InCatalog<'_>>,
) -> Option<String> {
    let Some(deployed @ (catalog, workflow)) = deployed else { return Some("the workflow is deleted".to_owned()) };
    if catalog.content(workflow) == release.0.content(release.1) {
        return None;
    }
    if let Some((_, oldest)) = version.zip(workflow.policy.oldest_version.as_ref()).filter(|(it, oldest)| it < oldest) {
        return Some(format!("`runtimePolicy.oldestVersion` is {oldest}"));
    }
    if workflow.policy.is_internal && !release.1.policy.is_internal {
        return Some("it starts by itself, and the workflow is internal".to_owned());
    }
    lacking_lock(deployed, release)
}
