//! What `manage` and `playbooks` do alike: commit, roll back, and list releases.

use super::prelude::*;
use crate::model::edit::{Destination, Edit};
use crate::model::pin::Target;
use crate::services::api::{CommitEdit, Committed, ListReleases, RollBack};

group! {
    impl Destination {
        branch: Option<String> = "Commit to proposals/<branch>, for a person to merge",
        expected_commit: Option<String> = "Refuse unless the branch is still at this commit",
        expected_revision: Option<usize> = "Refuse unless it still has the revision that you read",
        dry_run: bool = "Show the result and write nothing",
        message: Option<String> = "Why, for the commit message",
    }
}

pub async fn commit(call: &Call<'_>, edit: Edit, destination: Destination) -> Result<Value> {
    let committed = call.ask(CommitEdit { edit, destination }).await?;
    let Committed { commit, report, id, branch, pull_request, .. } = &committed;
    let next = (commit.is_some() && report.is_some()).then(|| {
        let request =
            pull_request.as_ref().map(|url| format!(" Give the user its pull request: {url}")).unwrap_or_default();
        format!("Nothing is deployed until a person merges `{branch}`. To try it, start `{id}@{branch}`.{request}")
    });
    Ok(fit(joined(&committed, next.map(|next| json!({"next": next}))), limits::PAGE_BYTES))
}

pub async fn roll_back(call: &Call<'_>, target: Target, confirmed: bool, destination: Destination) -> Result<Value> {
    Ok(fit(json!(call.ask(RollBack { target, workflow: None, confirmed, destination }).await?), limits::PAGE_BYTES))
}

pub async fn history(call: &Call<'_>, id: String, page: Page) -> Result<Value> {
    let releases = call.ask(ListReleases { id: Some(id), limit: None }).await?;
    let numbered = releases.numbered().map(|(revision, release)| joined(release, json!({"revision": revision})));
    Ok(page.or_limit(50).of_all("releases", numbered))
}
