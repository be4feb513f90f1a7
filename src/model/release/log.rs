//! The ledger as people read it: releases and deploys. Their JSON is public.

use semver::Version;
use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use super::record::{Action, Record, Release};
use super::unit::{Unit, UnitKind};
use crate::model::change::Bump;
use crate::model::check::Diagnostic;
use crate::model::ids::CommitId;
use crate::model::words::timestamp;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoggedRelease {
    pub id: String,
    pub kind: UnitKind,
    pub version: Version,
    pub commit: CommitId,
    pub bump: Option<Bump>,
    pub from: Option<Version>,
    pub action: Action,
    pub reasons: Vec<String>,
    pub current: bool,
    pub yanked: bool,
    pub summary: String,
    pub subject: String,
    pub author: String,
    pub time: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoggedDeploy {
    pub commit: CommitId,
    pub accepted: bool,
    pub force_pushed: bool,
    pub time: String,
    pub pusher: String,
    pub subject: String,
    pub releases: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
}

impl From<&Record> for LoggedDeploy {
    fn from(record: &Record) -> Self {
        Self {
            commit: record.commit,
            accepted: record.was_deployed(),
            force_pushed: record.was_force_pushed(),
            time: timestamp(record.seen_at),
            pusher: record.pusher.clone(),
            subject: record.subject.clone(),
            releases: record.releases().iter().map(|release| release.to_string()).collect(),
            diagnostics: record.refusal().unwrap_or_default().to_vec(),
        }
    }
}

/// The releases of every unit along the chain, newest first.
pub fn all_releases(ledger: &Ledger) -> impl Iterator<Item = LoggedRelease> {
    ledger.chain().iter().rev().flat_map(move |record| {
        record.releases().iter().map(move |release| logged(ledger, &release.unit, record, release))
    })
}

/// The releases of one unit, newest first, with those under the names that it had before.
pub fn releases_of(ledger: &Ledger, unit: &Unit) -> Vec<LoggedRelease> {
    let events = ledger.history(unit).into_iter().flat_map(|history| history.events.iter().rev());
    events.filter_map(|(at, release)| Some(logged(ledger, unit, ledger.chain().get(*at)?, release))).collect()
}

/// Whether the release is current or yanked is told by the history of `unit`.
fn logged(ledger: &Ledger, unit: &Unit, record: &Record, release: &Release) -> LoggedRelease {
    let history = ledger.history(unit);
    let is_latest = history.and_then(|it| it.latest()).is_some_and(|latest| std::ptr::eq(&**latest, release));
    LoggedRelease {
        id: release.unit.id.clone(),
        kind: release.unit.kind,
        version: release.version.clone(),
        commit: record.commit,
        bump: release.bump,
        from: release.from.clone(),
        action: release.action,
        reasons: release.reasons.clone(),
        current: is_latest && release.action != Action::Deleted,
        yanked: history.is_some_and(|history| history.is_yanked(&release.version)),
        summary: release.to_string(),
        subject: record.subject.clone(),
        author: record.author.clone(),
        time: timestamp(record.committed_at),
    }
}
