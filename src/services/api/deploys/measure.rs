//! The figures that monitoring scrapes.

use std::collections::BTreeMap;

use semver::Version;

use crate::adapters::store::{Outcomes, RunFilter};
use crate::model::release::Unit;
use crate::model::run::Standing;
use crate::services::api::prelude::*;
use crate::services::deploy::Snapshot;

/// Besides those in a channel, so many of a deployed workflow's newest releases have a label of their own.
const LABELLED_RELEASES: usize = 5;
const OTHER: &str = "(other)";

pub struct Measure;

pub struct Measures {
    pub accepted_commits: usize,
    pub refused_commits: usize,
    /// A mirror whose last fetch failed doesn't know its remote's tip, and so can't say that it is live.
    pub is_tip_live: bool,
    pub workflows: usize,
    /// None while the store doesn't answer. The other figures matter most just then.
    pub open_runs: Option<usize>,
    pub waiting_runs: Option<usize>,
    pub seconds_since_fetch: Option<i64>,
    /// The ended runs of each workflow, version and outcome.
    pub outcomes: BTreeMap<(String, String, &'static str), i64>,
}

impl Operation for Measure {
    type Output = Measures;
    const ACTION: &'static str = "reading the metrics";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::Read;

    async fn perform(self, app: &App, _: &Caller) -> Result<Measures> {
        let snapshot = app.deploy.reconciler.up_to_date().await;
        let records = snapshot.ledger()?.records();
        let accepted_commits = records.iter().filter(|record| record.was_deployed()).count();
        let open = RunFilter { standings: vec![Standing::Running], ..RunFilter::default() };
        let fetches = app.deploy.upstream.as_ref().map(|upstream| upstream.fetches()).unwrap_or_default();
        Ok(Measures {
            accepted_commits,
            refused_commits: records.len() - accepted_commits,
            is_tip_live: snapshot.is_tip_live() && fetches.error.is_none(),
            workflows: snapshot.deployed.as_ref().map_or(0, |deployed| deployed.inventory.workflow_names().count()),
            open_runs: app.store.count_runs(&open).await.ok(),
            waiting_runs: app.store.count_runs(&RunFilter { waiting: true, ..RunFilter::default() }).await.ok(),
            seconds_since_fetch: fetches.seconds_since_success(),
            outcomes: outcomes(app, &snapshot).await.unwrap_or_default(),
        })
    }
}

async fn outcomes(app: &App, snapshot: &Snapshot) -> Result<BTreeMap<(String, String, &'static str), i64>> {
    app.figures.count_newest().await?;
    let mut sums = BTreeMap::new();
    for Outcomes { workflow, version, succeeded, failed, stopped } in app.store.outcomes().await? {
        let (workflow, version) = match snapshot.deployed_outline(&workflow) {
            Some(it) if has_label(snapshot, &it.name, &version)? => (it.name.as_str(), version.as_str()),
            Some(it) => (it.name.as_str(), OTHER),
            None => (OTHER, OTHER),
        };
        for (outcome, runs) in [("success", succeeded), ("failure", failed), ("stopped", stopped)] {
            *sums.entry((workflow.to_owned(), version.to_owned(), outcome)).or_default() += runs;
        }
    }
    Ok(sums)
}

fn has_label(snapshot: &Snapshot, workflow: &str, version: &str) -> Result<bool> {
    let history = snapshot.ledger()?.history(&Unit::workflow(workflow));
    let newest = history.into_iter().flat_map(|history| history.events.iter().rev().take(LABELLED_RELEASES));
    let entries = snapshot.channels().iter().filter_map(|channel| snapshot.entry(channel, workflow));
    let in_channels = entries.flat_map(|entry| entry.versions()).map(|stated| &stated.number);
    let mut labelled = newest.map(|(_, release)| &release.version).chain(in_channels);
    Ok(Version::parse(version).is_ok_and(|version| labelled.any(|it| *it == version)))
}
