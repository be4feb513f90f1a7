//! Reports on the deployment. Their JSON is public.

use serde::{Deserialize, Serialize};

use super::ledger::{Action, Ledger, Record, Release, Unit, UnitKind, Verdict};
use super::{Deployer, Live};
use crate::model::change::Bump;
use crate::model::check::Diagnostic;
use crate::model::words;
use crate::services::error::Error;
use crate::services::system::{self, timestamp};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub deployed: Option<String>,
    pub tip: Option<String>,
    pub branch: String,
    pub subject: Option<String>,
    /// Whether the deployed commit came by a force-push.
    pub force_pushed: bool,
    /// Why the tip isn't live, where it isn't.
    pub reason: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
    pub workflows: Vec<Listed>,
    pub playbooks: Vec<Listed>,
    pub follow: Option<Following>,
}

#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub id: String,
    pub name: String,
    pub description: String,
    pub version: String,
    pub commit: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Following {
    pub url: String,
    pub last_fetch: Option<String>,
    pub stale_seconds: Option<i64>,
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoggedRelease {
    pub id: String,
    pub kind: UnitKind,
    pub version: String,
    pub commit: String,
    pub bump: Option<Bump>,
    pub from: Option<String>,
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
    pub commit: String,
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
            commit: record.commit.clone(),
            accepted: record.refusal().is_none(),
            force_pushed: matches!(record.verdict, Verdict::Accepted { forced: true, .. } | Verdict::Rewound { .. }),
            time: timestamp(record.seen_at),
            pusher: record.pusher.clone(),
            subject: record.subject.clone(),
            releases: record.releases().iter().map(|release| release.to_string()).collect(),
            diagnostics: record.refusal().unwrap_or_default().to_vec(),
        }
    }
}

impl Ledger {
    /// The releases of the current chain, of one unit or of all, newest first.
    pub fn releases(&self, unit: Option<&Unit>) -> Vec<LoggedRelease> {
        let logged = |record: &Record, release: &Release| {
            let line = self.line(unit.unwrap_or(&release.unit));
            let is_last = line.and_then(|line| line.last()).is_some_and(|last| std::ptr::eq(&**last, release));
            LoggedRelease {
                id: release.unit.id.clone(),
                kind: release.unit.kind,
                version: release.version.to_string(),
                commit: record.commit.clone(),
                bump: release.bump,
                from: release.from.as_ref().map(ToString::to_string),
                action: release.action,
                reasons: release.reasons.clone(),
                current: is_last && release.action != Action::Deleted,
                yanked: line.is_some_and(|line| line.is_yanked(&release.version)),
                summary: release.to_string(),
                subject: record.subject.clone(),
                author: record.author.clone(),
                time: timestamp(record.committed_at),
            }
        };
        match unit {
            Some(unit) => {
                let events = self.line(unit).into_iter().flat_map(|line| line.events.iter().rev());
                events.filter_map(|(at, release)| Some(logged(self.chain().get(*at)?, release))).collect()
            }
            None => self
                .chain()
                .iter()
                .rev()
                .flat_map(|it| it.releases().iter().map(|release| logged(it, release)))
                .collect(),
        }
    }
}

impl Live {
    fn listed(&self, unit: Unit, name: &str, description: &str) -> Option<Listed> {
        let (version, commit) =
            (self.ledger.line(&unit)?.last()?.version.to_string(), self.ledger.deployed()?.commit.clone());
        Some(Listed { id: unit.id, name: name.to_owned(), description: description.to_owned(), version, commit })
    }

    pub fn workflows(&self) -> Vec<Listed> {
        let workflows = self.deployed.iter().flat_map(|deployed| deployed.catalog.workflows());
        let mut listed: Vec<_> =
            workflows.filter_map(|(_, it)| self.listed(Unit::workflow(&it.name), &it.title, &it.description)).collect();
        listed.sort_by(|a, b| a.id.cmp(&b.id));
        listed
    }

    pub fn playbooks(&self) -> Vec<Listed> {
        let playbooks = self.deployed.iter().flat_map(|deployed| deployed.catalog.playbooks());
        playbooks.filter_map(|it| self.listed(Unit::playbook(&it.name), &it.name, &it.description)).collect()
    }

    /// The unit that a name stands for: a workflow by any of its names, or else a playbook. `playbooks/<name>` is one always.
    pub fn unit(&self, name: &str) -> Option<Unit> {
        if let Some(playbook) = name.strip_prefix("playbooks/") {
            return Some(Unit::playbook(playbook));
        }
        let deployed = self.deployed.as_ref().and_then(|deployed| deployed.catalog.workflow(name));
        let units = [
            Unit::workflow(deployed.map_or(name, |it| &it.name)),
            Unit::playbook(crate::model::workflow::names::playbook(name)),
        ];
        units.into_iter().find(|unit| self.ledger.line(unit).is_some())
    }

    fn refusal(&self) -> Option<&[Diagnostic]> {
        self.ledger.record(&self.tip?.to_string())?.refusal()
    }
}

impl Deployer {
    /// Why the tip isn't being served, given that it isn't.
    pub(super) fn why_idle(&self, live: &Live) -> Error {
        let branch = &self.settings().branch;
        if let Some(trouble) = &live.trouble {
            return trouble.clone();
        }
        if let Some((tip, diagnostics)) = live.tip.zip(live.refusal()) {
            let message = format!("the tip of `{branch}`, {}, was refused", words::short(&tip.to_string()));
            return Error::unavailable(message).hint("commit a fix").with(diagnostics.to_vec());
        }
        let branches = self.repo().reader().references("refs/heads/").unwrap_or_default();
        match branches.first() {
            _ if live.tip.is_some() => {
                Error::unavailable("this replica's repository is not at the deployed commit yet")
            }
            None if self.settings().mirror => Error::unavailable("nothing has been fetched from the remote yet"),
            None => Error::unavailable("the repository is empty").hint(format!("commit or push to `{branch}`")),
            Some((other, _)) => Error::unavailable(format!("the repository has no branch `{branch}`"))
                .hint(format!("push one, or pass `--branch {other}`")),
        }
    }

    pub fn status(&self, live: &Live) -> Status {
        let deployed = live.deployed.as_ref().map(|deployed| deployed.commit);
        let idle = (deployed.is_none() || deployed != live.tip || live.trouble.is_some()).then(|| self.why_idle(live));
        let latest = live.ledger.records().iter().rfind(|record| record.refusal().is_none());
        let following = |url: &String| {
            let fetches = self.fetches();
            let stale_seconds = fetches.last_success.map(|at| (system::now() - at) / 1000);
            Following {
                url: url.clone(),
                last_fetch: fetches.last_success.map(timestamp),
                stale_seconds,
                error: fetches.error,
            }
        };
        Status {
            deployed: deployed.map(|commit| commit.to_string()),
            tip: live.tip.map(|tip| tip.to_string()),
            branch: self.settings().branch.clone(),
            subject: live.ledger.deployed().map(|record| record.subject.clone()),
            force_pushed: latest.is_some_and(|record| LoggedDeploy::from(&**record).force_pushed),
            reason: idle.as_ref().map(|idle| {
                [Some(&idle.message), idle.hint.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>().join("; ")
            }),
            diagnostics: idle.map(|idle| idle.diagnostics).unwrap_or_default(),
            workflows: live.workflows(),
            playbooks: live.playbooks(),
            follow: self.shared.remote.as_ref().map(following),
        }
    }
}
