//! The commits that were deployed, and what they have deleted.

use std::collections::HashSet;

use super::page::Window;
use super::prelude::*;
use crate::model::release::log::LoggedRelease;
use crate::model::release::{Action, UnitKind};
use crate::services::api::{GetOverview, ListReleases};

const DEPLOYS_PER_PAGE: usize = 30;

pub async fn list(user: SignedIn, Query(window): Query<Window>) -> Shown {
    let offset = window.offset as usize;
    // One more than is listed, for the last to be compared with.
    let overview = user.call(GetOverview { deploys: offset + DEPLOYS_PER_PAGE + 1 }).await?;
    let deploys = overview.deploys.get(offset..).unwrap_or_default();
    Ok(Page::new("deploys.html", json!({"deploys": deploys, "offset": offset, "perPage": DEPLOYS_PER_PAGE})))
}

/// The deletions that no later commit has taken back, newest first.
pub async fn deletions(user: &SignedIn, kind: UnitKind) -> Result<Vec<LoggedRelease>> {
    let mut releases = user.call(ListReleases { id: None, limit: None }).await?.releases;
    let mut seen = HashSet::new();
    releases.retain(|it| it.kind == kind && seen.insert(it.id.clone()) && it.action == Action::Deleted);
    Ok(releases)
}
