//! The list of playbooks, and the page of one.

use axum::extract::Path;
use serde_json::json;

use super::markdown;
use super::page::{Page, Shown};
use super::visitor::SignedIn;
use crate::adapters::threads::blocking;
use crate::model::pin::PlaybookSpec;
use crate::services::api::{ListPlaybooks, ReadPlaybook};

pub async fn list(user: SignedIn) -> Shown {
    Ok(Page::new("playbooks.html", json!({"playbooks": user.call(ListPlaybooks).await?})))
}

pub async fn show(user: SignedIn, Path(spec): Path<String>) -> Shown {
    let spec = PlaybookSpec::from(spec.as_str());
    let found = user.call(ReadPlaybook(spec.clone())).await?;
    let data = json!({
        "id": spec.id,
        "pin": spec.pin,
        "version": found.version,
        "commit": found.commit,
        "description": found.description,
        "html": blocking(|| markdown::html(&found.body)),
        "source": found.body,
        "usedBy": found.used_by,
        "releases": found.releases,
    });
    Ok(Page::new("playbook.html", data))
}
