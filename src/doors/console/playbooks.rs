//! The list of playbooks, and the page of one.

use super::prelude::*;
use super::{deploys, markdown};
use crate::model::pin::PlaybookSpec;
use crate::model::release::UnitKind;
use crate::services::api::{ListPlaybooks, ReadPlaybook};

pub async fn list(user: SignedIn) -> Shown {
    let playbooks = user.call(ListPlaybooks).await?;
    let deleted = deploys::deletions(&user, UnitKind::Playbook).await.unwrap_or_default();
    Ok(Page::new("playbooks.html", json!({"playbooks": playbooks, "deleted": deleted})))
}

#[derive(Deserialize)]
pub struct View {
    /// Shows the text as the agent reads it, in place of the formatted one.
    #[serde(default)]
    plain: bool,
}

pub async fn show(user: SignedIn, Path(spec): Path<String>, Query(view): Query<View>) -> Shown {
    let spec = PlaybookSpec::from(spec.as_str());
    let found = user.call(ReadPlaybook(spec.clone())).await?;
    let data = json!({
        "id": spec.id,
        "pin": spec.pin,
        "version": found.version,
        "commit": found.commit,
        "description": found.description,
        "html": (!view.plain).then(|| blocking(|| markdown::html(&found.body))),
        "plain": view.plain,
        "source": found.body,
        "usedBy": found.used_by,
        "releases": found.releases,
    });
    Ok(Page::new("playbook.html", data))
}
