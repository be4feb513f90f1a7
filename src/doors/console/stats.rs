//! The figures of one workflow: its versions side by side, and one version's on its graph.

use super::prelude::*;
use super::{chart, promoting};
use crate::doors::times;
use crate::model::figures::{SideBySide, VersionFigures};
use crate::model::graph::Picture;
use crate::model::pin::WorkflowSpec;
use crate::services::api::{GetOutcomesOverTime, GetStats, ReadWorkflow, Stats};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// The one to draw. By default the newest that has runs.
    version: String,
    /// The one to compare it with. By default the next older one that has runs.
    against: String,
    since: String,
}

pub async fn show(user: SignedIn, Path(id): Path<String>, Query(request): Query<Request>) -> Shown {
    let since = times::since(given(&request.since))?;
    let Stats { id, versions, .. } =
        user.call(GetStats { workflow: id.as_str().into(), since, compare: None, by_client: false }).await?;
    let position = |version: &str| versions.iter().position(|figures| figures.version == version);
    // A version without runs has no row, and no other stands in for it.
    let at = if request.version.is_empty() { 0 } else { position(&request.version).unwrap_or(versions.len()) };
    let row = |figures: &VersionFigures| {
        let VersionFigures { version, runs, succeeded, failed, stopped, open, abandoned, evidence, .. } = figures;
        let [success, steps, time] = figures.estimates();
        json!({
            "version": version, "runs": runs, "succeeded": succeeded, "failed": failed, "stopped": stopped, "open": open,
            "abandoned": abandoned, "claimed": evidence.claimed, "checked": evidence.checked, "confirmed": evidence.confirmed,
            "success": success, "steps": steps, "time": time, "usage": figures.usage,
        })
    };
    let mut data = json!({"id": id, "versions": versions.iter().map(row).collect::<Vec<_>>(), "request": request});
    data["halts"] = promoting::halts_of(&user, &id).await?;
    data["chart"] = json!(chart::of(&user.call(GetOutcomesOverTime { workflow: id.clone(), since }).await?));
    if let Some(shown) = versions.get(at) {
        let other = versions.get(position(&request.against).filter(|other| *other != at).unwrap_or(at + 1));
        data["comparison"] = json!(other.map(|other| SideBySide::of(other, shown)));
        data["sides"] = other.into_iter().chain([shown]).map(row).collect();
        let mut shown = shown.clone();
        // Content that was never released has figures, but no version to find its file by.
        let spec = WorkflowSpec { id, pin: given(&shown.version) };
        if let Ok(found) = user.call(ReadWorkflow { spec, proposal: None }).await {
            blocking(|| {
                shown.relate_to(&found.workflow, &found.catalog);
                data["graph"] = shown.drawn_on(Picture::of(&found.workflow)).inline_svg().into();
            });
        }
        data["shown"] = json!(shown);
    }
    Ok(Page::new("stats.html", data))
}
