//! Two pins, two revisions or a proposal, compared.

use std::collections::BTreeSet;

use axum::http::StatusCode;

use super::diff;
use super::prelude::*;
use crate::doors::web::status_of;
use crate::doors::wording::Reader;
use crate::model::change::{Change, files};
use crate::model::graph::Picture;
use crate::model::proposal::PROPOSALS;
use crate::model::release::log::LoggedRelease;
use crate::model::release::{Action, Unit, UnitKind};
use crate::model::trial::PostedTrial;
use crate::services::api::{ComparePins, Compared, ListProposals, ListReleases, ListWorkflows, ShowProposal};

/// The page's form, in which an empty field is one that was left out.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// A workflow, or `playbooks/<name>`, to narrow the comparison to.
    id: String,
    from: String,
    to: String,
    /// Which of several changes to show, by its unit's key or its file's path.
    show: String,
}

pub async fn show(user: SignedIn, Query(mut request): Query<Request>) -> Shown<Response> {
    user.permit(&request.operation())?;
    let mut releases = Vec::new();
    if let Some(id) = given(&request.id) {
        // What has no releases may still be on a branch.
        releases = user.call(ListReleases { id: Some(id), limit: None }).await.map_or(Vec::new(), |it| it.releases);
        request.default_to_last_change(&releases);
    }
    let (status, mut data) = match comparison(&user, &request).await {
        Ok(data) => (StatusCode::OK, data),
        // The form stays, so that a wrong version can be corrected.
        Err(error) => (status_of(&error), json!({"error": Reader::Console.json(&error)})),
    };
    data["workflows"] = json!(user.call(ListWorkflows::default()).await?);
    data["releases"] = json!(releases.iter().map(|it| &it.version).collect::<BTreeSet<_>>());
    data["request"] = json!(request);
    Ok((status, Page::new("compare.html", data)).into_response())
}

impl Request {
    fn operation(&self) -> ComparePins {
        ComparePins { name: given(&self.id), from: given(&self.from), to: given(&self.to) }
    }

    fn default_to_last_change(&mut self, releases: &[LoggedRelease]) {
        let Some(last) = releases.first().filter(|_| self.from.is_empty() && self.to.is_empty()) else { return };
        self.from = last.from.as_ref().unwrap_or(&last.version).to_string();
        self.to = if last.action == Action::Deleted { last.commit.short() } else { last.version.to_string() };
    }
}

async fn comparison(user: &SignedIn, request: &Request) -> Result<Value> {
    let operation = request.operation();
    Ok(match (&operation.name, &operation.from, &operation.to) {
        (None, None, None) => json!(user.call(ListProposals { limit: None }).await?),
        (None, None, Some(to)) if to.branch().starts_with(PROPOSALS) => {
            let shown = user.call(ShowProposal { name: to.branch().to_owned() }).await?;
            let mut data = shown.compared.as_ref().map_or(json!({}), |it| blocking(|| changes(it, &request.show)));
            data["effect"] = shown.proposal.outlook.effect().into();
            data["proposal"] = json!(shown.proposal);
            data["deployBranch"] = json!(shown.deploy_branch);
            let trial = |it: &PostedTrial| json!({"lines": it.lines(), "verdict": it.comparison.verdict, "isStale": it.is_stale});
            data["trials"] = shown.trials.iter().map(trial).collect();
            data
        }
        _ => {
            let compared = user.call(operation).await?;
            blocking(|| changes(&compared, &request.show))
        }
    })
}

fn changes(compared: &Compared, show: &str) -> Value {
    let workflows = compared.comparison.workflows.iter().map(|change| (Unit::workflow(&change.id), change));
    let playbooks = compared.comparison.playbooks.iter().map(|change| (Unit::playbook(&change.id), change));
    let skills = compared.comparison.skills.iter().map(|change| (Unit::skill(&change.id), change));
    let mut changes: Vec<(Unit, &Change)> = workflows.chain(playbooks).chain(skills).collect();
    if let Some(only) = &compared.unit {
        changes.retain(|(unit, change)| is_about(only, unit, change) || reaches(change, only));
        changes.sort_by_key(|(unit, change)| !is_about(only, unit, change));
    }
    let files = match &compared.unit {
        None => [compared.comparison.channels.as_slice(), &compared.comparison.files].concat(),
        Some(only) if only.is_workflow() => {
            let [before, after] =
                [&compared.before, &compared.after].map(|it| (&**it, it.workflow(&only.id).map(|it| &**it)));
            files::changed_about(before, after)
        }
        Some(_) => Vec::new(),
    };
    let of_unit = |(unit, change): &(Unit, &Change)| {
        let playbooks =
            changes.iter().filter(|(other, change)| other.kind == UnitKind::Playbook && reaches(change, unit));
        json!({
            "key": unit.key(),
            "graph": unit.is_workflow().then(|| picture(change, compared)).flatten(),
            "change": diff::describe(change),
            "playbooks": playbooks.map(|(_, change)| diff::describe(change)).collect::<Vec<_>>(),
        })
    };
    let of_file = |change: &Change| json!({"key": change.id, "change": diff::describe(change)});
    let shown = match changes.iter().find(|(unit, _)| unit.key() == show) {
        Some(asked) => Some(of_unit(asked)),
        None => match files.iter().find(|file| file.id == show) {
            Some(asked) => Some(of_file(asked)),
            None => changes.first().map(of_unit).or_else(|| files.first().map(of_file)),
        },
    };
    let units = changes.iter().map(|(unit, change)| json!({"key": unit.key(), "tag": change.bump}));
    let tabs = units.chain(files.iter().map(|file| json!({"key": file.id, "tag": file.status})));
    json!({"ends": {"from": compared.from, "to": compared.to}, "tabs": tabs.collect::<Vec<_>>(), "shown": shown})
}

fn is_about(wanted: &Unit, unit: &Unit, change: &Change) -> bool {
    unit.kind == wanted.kind && (unit.id == wanted.id || change.renamed_from.as_ref() == Some(&wanted.id))
}

fn reaches(change: &Change, unit: &Unit) -> bool {
    unit.is_workflow() && change.reaches.contains(&unit.id)
}

fn picture(change: &Change, compared: &Compared) -> Option<String> {
    let before = compared.before.workflow(change.renamed_from.as_ref().unwrap_or(&change.id));
    let old_file = Unit::workflow(&change.id).item(&compared.before);
    let picture = match (before, compared.after.workflow(&change.id)) {
        (Some(before), Some(after)) => Picture::comparing(before, after),
        (None, after) => Picture::added(after?),
        // A file that doesn't parse is still there, and says nothing of its nodes.
        (Some(_), None) if old_file.is_some_and(|it| compared.after.item(&it.path).is_some()) => return None,
        (Some(before), None) => Picture::removed(before),
    };
    Some(picture.inline_svg())
}
