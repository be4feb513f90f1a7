//! Two pins, two revisions or a proposal, compared.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::page::{Page, Shown};
use super::{Services, diff};
use crate::adapters::git::{self, Oid};
use crate::adapters::store::Scope;
use crate::model::change::{Change, Comparison};
use crate::model::graph::Picture;
use crate::model::workflow::Catalog;
use crate::services::access::Caller;
use crate::services::app::App;
use crate::services::deploy::ledger::{Unit, UnitKind};
use crate::services::deploy::receive::PROPOSALS;
use crate::services::deploy::{Deployer, Live};
use crate::services::error::Result;
use crate::services::system::{blocking, timestamp};

const LISTED_PROPOSALS: usize = 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Request {
    /// A workflow, or `playbooks/<name>`. It narrows the comparison, and lets the two ends be its versions.
    id: String,
    /// Empty for where the branch in `to` forked, or else for the deployed commit.
    from: String,
    /// Empty for the deployed commit.
    to: String,
    /// Which of several changes to show, by its [`key`].
    show: String,
}

/// One end of a comparison.
struct End {
    commit: Oid,
    catalog: Arc<Catalog>,
}

pub async fn show(State(app): Services, Extension(caller): Extension<Caller>, Query(request): Query<Request>) -> Shown {
    caller.require(Scope::Author, "comparing versions")?;
    let (deployer, live) = (&app.deployer, app.deployer.live().await);
    if request.from.is_empty() && request.to.is_empty() {
        let data = json!({"request": request, "workflows": live.workflows(), "proposals": proposals(&app).await?});
        return Ok(Page::new("compare.html", data));
    }
    let unit = (!request.id.is_empty()).then(|| live.unit(&request.id).unwrap_or_else(|| Unit::workflow(&request.id)));
    let end = |pin| End::at(deployer, &live, unit.as_ref(), pin, &caller);
    let (mut from, to) = (end(&request.from).await?, end(&request.to).await?);
    if request.from.is_empty() && deployer.branch_tip(&request.to)? == Some(to.commit) {
        let (repo, deployed, tip) = (deployer.repo().clone(), from.commit, to.commit);
        let commit = blocking(move || Ok(repo.reader().merge_base(deployed, tip).unwrap_or(deployed))).await?;
        from = End { commit, catalog: deployer.catalog(commit).await? };
    }
    let comparison = deployer.compare(from.commit, to.catalog.clone(), Some(to.commit)).await?;
    Ok(blocking(move || Ok(page(&live, &request, unit.as_ref(), [from, to], comparison))).await?)
}

impl End {
    async fn at(deployer: &Deployer, live: &Live, unit: Option<&Unit>, pin: &str, caller: &Caller) -> Result<Self> {
        let commit = match (pin.trim(), unit) {
            ("", _) => deployer.serving(live)?.commit,
            (pin, None) => deployer.revision(pin)?,
            (pin, Some(unit)) => match deployer.locate(live, unit, Some(pin), caller).await {
                Ok(located) => located.commit,
                Err(error) => deployer.revision(pin).map_err(|_| error)?,
            },
        };
        Ok(Self { commit, catalog: deployer.catalog(commit).await? })
    }
}

fn key(Unit { kind, id }: &Unit) -> String {
    match kind {
        UnitKind::Workflow => id.clone(),
        UnitKind::Playbook => format!("playbooks/{id}"),
    }
}

fn page(live: &Live, request: &Request, only: Option<&Unit>, [from, to]: [End; 2], comparison: Comparison) -> Page {
    let workflows = comparison.workflows.into_iter().map(|change| (Unit::workflow(&change.id), change));
    let playbooks = comparison.playbooks.into_iter().map(|change| (Unit::playbook(&change.id), change));
    let mut changes: Vec<(Unit, Change)> = workflows.chain(playbooks).collect();
    if let Some(only) = only {
        changes.retain(|(unit, change)| is_about(only, unit, change) || reaches(change, only));
        changes.sort_by_key(|(unit, change)| !is_about(only, unit, change));
    }
    // The service gives the version that the change would get. A commit that was deployed has its own.
    for (unit, change) in changes.iter_mut().filter(|(_, change)| change.to.is_some()) {
        change.to = live.ledger.version_at(unit, &to.commit.to_string()).cloned().or(change.to.take());
    }
    let shown = changes.iter().find(|(unit, _)| key(unit) == request.show).or(changes.first()).map(|(unit, change)| {
        let playbooks = changes.iter().filter(|(other, it)| other.kind == UnitKind::Playbook && reaches(it, unit));
        json!({
            "key": key(unit),
            "graph": (unit.kind == UnitKind::Workflow).then(|| picture(change, &from, &to)).flatten(),
            "change": diff::describe(change),
            "playbooks": playbooks.map(|(_, change)| diff::describe(change)).collect::<Vec<_>>(),
        })
    });
    let tabs = changes.iter().map(|(unit, change)| json!({"key": key(unit), "bump": change.bump}));
    let data = json!({
        "request": request,
        "workflows": live.workflows(),
        "ends": {"from": from.commit.to_string(), "to": to.commit.to_string()},
        "tabs": tabs.collect::<Vec<_>>(),
        "shown": shown,
    });
    Page::new("compare.html", data)
}

fn is_about(wanted: &Unit, unit: &Unit, change: &Change) -> bool {
    unit.kind == wanted.kind && (unit.id == wanted.id || change.renamed_from.as_ref() == Some(&wanted.id))
}

fn reaches(change: &Change, unit: &Unit) -> bool {
    unit.kind == UnitKind::Workflow && change.reaches.contains(&unit.id)
}

fn picture(change: &Change, from: &End, to: &End) -> Option<String> {
    let before = from.catalog.workflow(change.renamed_from.as_ref().unwrap_or(&change.id));
    let picture = match (before, to.catalog.workflow(&change.id)) {
        (Some(before), Some(after)) => Picture::comparing(before, after),
        (before, after) => Picture::of(before.or(after)?),
    };
    Some(picture.inline_svg())
}

/// The newest proposals whose tips have not been merged.
pub async fn proposals(app: &App) -> Result<Vec<Value>> {
    let (repo, tip) = (app.deployer.repo().clone(), app.deployer.last().tip);
    blocking(move || {
        let reader = repo.reader();
        let branches = reader.references(&git::branch_ref(PROPOSALS))?.into_iter();
        let mut branches: Vec<_> = branches.filter_map(|(name, id)| Some((name, reader.commit(id).ok()?))).collect();
        branches.sort_by_key(|(_, commit)| std::cmp::Reverse(commit.time));
        // Each look at a merge base starts a git process, so the cut comes first.
        branches.truncate(LISTED_PROPOSALS);
        branches.retain(|(_, commit)| tip.and_then(|tip| reader.merge_base(tip, commit.id)) != Some(commit.id));
        let listed = branches.into_iter().map(|(name, commit)| {
            json!({
                "branch": format!("{PROPOSALS}{name}"),
                "subject": commit.message.lines().next().unwrap_or_default(),
                "author": commit.author,
                "time": timestamp(commit.time.saturating_mul(1000)),
            })
        });
        Ok(listed.collect())
    })
    .await
}
