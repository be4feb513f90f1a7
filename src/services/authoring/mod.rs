//! Authoring: every write passes the verdict of a push, and becomes one commit.

mod edits;
mod land;
mod rollback;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::edits::{Edit, Position};
pub use self::rollback::{Rollback, RolledBack};
use crate::adapters::git::{Author, FileChange, Oid};
use crate::adapters::store::{Scope, Store};
use crate::model::change::{Bump, report};
use crate::model::check::{self, Diagnostic, Options};
use crate::model::words;
use crate::model::workflow::config::Level;
use crate::model::workflow::{Catalog, names};
use crate::services::access::Caller;
use crate::services::deploy::ledger::{Release, UnitKind};
use crate::services::deploy::receive::PROPOSALS;
use crate::services::deploy::{Deployer, Resolved, loader, verdict};
use crate::services::error::{Error, Result};
use crate::services::system::{self, blocking};

/// How often an edit starts over because the branch moved, before it gives up.
const TRIES: usize = 200;

pub struct Authoring {
    deployer: Arc<Deployer>,
    store: Store,
    /// Edits of this process go one after the other. Other writers are met by compare-and-swap.
    turn: tokio::sync::Mutex<()>,
}

/// Where an edit goes, and on what terms.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Destination {
    /// A proposal's name.
    pub branch: Option<String>,
    pub expected_commit: Option<String>,
    pub dry_run: bool,
    /// The author's reason, for the body of the commit message.
    pub message: Option<String>,
}

/// The commit that an edit starts from.
pub struct Base<'a> {
    deployer: &'a Deployer,
    commit: Oid,
    catalog: Arc<Catalog>,
}

struct Plan {
    changes: Vec<FileChange>,
    /// The workflow or playbook that the edit is about.
    id: String,
    /// The subject of the commit. Without one it is made from the diff.
    subject: Option<String>,
    /// Refuses the plan if it releases other workflows too.
    only_its_own: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Committed {
    pub id: String,
    /// None for a dry run, and where nothing changed.
    pub commit: Option<String>,
    pub branch: String,
    pub changed: bool,
    pub dry_run: bool,
    pub version: Option<String>,
    pub bump: Option<Bump>,
    pub reasons: Vec<String>,
    /// Every release that the commit makes, or for a proposal would make once merged.
    pub releases: Vec<String>,
    pub files: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    /// For a proposal, the Markdown report on the whole branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
    #[serde(skip)]
    made: Vec<Arc<Release>>,
}

impl Base<'_> {
    fn bytes(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.deployer.file_bytes(self.commit, path)
    }
}

impl Authoring {
    pub fn new(deployer: Arc<Deployer>, store: Store) -> Self {
        Self { deployer, store, turn: <_>::default() }
    }

    pub async fn edit(&self, caller: &Caller, destination: &Destination, edit: &Edit) -> Result<Committed> {
        caller.require(Scope::Author, "editing")?;
        let branch = self.branch_for(caller, destination)?;
        self.commit(&Author::named(&caller.name), &branch, destination, |base| edit.plan(base)).await
    }

    /// Whether an edit would pass, with every diagnostic on its file. Without an edit, the same for a workflow as it is.
    pub async fn validate(
        &self,
        at: Option<&Resolved>,
        branch: Option<&str>,
        edit: Option<&Edit>,
    ) -> Result<(bool, Vec<Diagnostic>)> {
        let proposal = branch.map(|branch| self.deployer.branch_tip(&self.proposal(branch)?)).transpose()?.flatten();
        let commit = match at.map(|at| at.commit).or(proposal) {
            Some(commit) => commit,
            None => self.deployer.serving(&*self.deployer.live().await)?.commit,
        };
        let base = Base { deployer: &self.deployer, commit, catalog: self.deployer.catalog(commit).await? };
        let changes = edit.map(|edit| edit.plan(&base)).transpose()?.map(|plan| plan.changes).unwrap_or_default();
        let own = at.and_then(|at| base.catalog.workflow_file(&at.workflow.name)).map(|file| &file.path);
        let path = changes.first().map(|change| &change.path).or(own).cloned().unwrap_or_default();
        let after = loader::edited(&base.catalog, &changes);
        let mut diagnostics =
            self.deployer.judge_draft(Some(commit), after.clone(), None, Level::Error).await?.diagnostics;
        let valid = !verdict::has_errors(&diagnostics);
        diagnostics.extend(blocking(move || Ok(verdict::remarks(&after, &path))).await?);
        Ok((valid, diagnostics))
    }

    /// The full name of a proposal's branch.
    pub fn proposal(&self, name: &str) -> Result<String> {
        let own = name.strip_prefix(PROPOSALS).unwrap_or(name);
        if own == self.deployer.settings().branch || own.len() > 200 || !own.split('/').all(names::is_valid) {
            let hint = format!("name it other than the deploy branch; {}", names::RULE);
            return Err(
                Error::invalid(format!("`{}` can't be the name of a proposal", words::clip(name, 100))).hint(hint)
            );
        }
        Ok(format!("{PROPOSALS}{own}"))
    }

    fn branch_for(&self, caller: &Caller, destination: &Destination) -> Result<String> {
        let settings = self.deployer.settings();
        match &destination.branch {
            Some(name) => self.proposal(name),
            // An agent's commit is unsigned, so where only signed ones deploy, a person has to merge it.
            None if settings.review_edits || settings.allowed_signers.is_some() => {
                Ok(format!("{PROPOSALS}{}-{}", caller.name, hex::encode(system::random::<4>()?)))
            }
            None => Ok(settings.branch.clone()),
        }
    }

    async fn commit(
        &self,
        author: &Author,
        branch: &str,
        destination: &Destination,
        plan: impl Fn(&Base<'_>) -> Result<Plan>,
    ) -> Result<Committed> {
        let _turn = self.turn.lock().await;
        let is_proposal = branch != self.deployer.settings().branch;
        for _ in 0..TRIES {
            let live = self.deployer.current().await?;
            let tip = self.deployer.branch_tip(branch)?;
            let commit = tip.map_or_else(|| self.deployer.serving(&live).map(|deployed| deployed.commit), Ok)?;
            expect(commit, destination.expected_commit.as_deref())?;
            let base = Base { deployer: &self.deployer, commit, catalog: self.deployer.catalog(commit).await? };
            let mut plan = plan(&base)?;
            plan.changes.retain(|change| base.bytes(&change.path).ok().as_ref() != Some(&change.content));

            // A proposal is judged as what it will be once merged: one change on top of the deploy branch.
            let fork = live
                .tip
                .filter(|_| is_proposal)
                .and_then(|main| self.deployer.repo().reader().merge_base(main, commit));
            let after = loader::edited(&base.catalog, &plan.changes);
            let mut committed = self.judge(&plan, &base, &after, fork.unwrap_or(commit)).await?;
            (committed.branch, committed.dry_run) = (branch.to_owned(), destination.dry_run);
            if committed.version.is_none() {
                committed.version =
                    live.unit(&plan.id).and_then(|unit| Some(live.ledger.line(&unit)?.last()?.version.to_string()));
            }
            if let Some(fork) = fork {
                committed.report = Some(report::markdown(&self.deployer.compare(fork, after, None).await?, &[]));
            }
            let (shared, name, files) = (self.deployer.shared.clone(), branch.to_owned(), committed.files.clone());
            blocking(move || land::ensure_clean(&shared.repo, &name, &files)).await?;
            if destination.dry_run || !committed.changed {
                return Ok(committed);
            }
            let message = message(&plan, &committed, destination.message.as_deref());
            let landing = land::Landing {
                branch: branch.to_owned(),
                tip,
                parent: commit,
                changes: plan.changes,
                author: author.clone(),
                message,
            };
            if let Some(commit) = land::land(&self.deployer, landing).await? {
                self.deployer.refresh().await;
                return Ok(Committed { commit: Some(commit.to_string()), ..committed });
            }
        }
        Err(Error::unavailable(format!("`{branch}` kept moving")).hint("try again"))
    }

    async fn judge(&self, plan: &Plan, base: &Base<'_>, after: &Arc<Catalog>, on: Oid) -> Result<Committed> {
        let named = Some(plan.subject.clone().unwrap_or_else(|| plan.id.clone()));
        let judgement = self.deployer.judge_draft(Some(on), after.clone(), named, Level::Error).await?;
        if verdict::has_errors(&judgement.diagnostics) {
            return Err(Error::refused("the change doesn't pass the check, and nothing was written")
                .with(judgement.diagnostics));
        }
        let others: Vec<_> = judgement
            .releases
            .iter()
            .filter(|it| it.unit.kind == UnitKind::Workflow && it.unit.id != plan.id)
            .collect();
        if plan.only_its_own && !others.is_empty() {
            let names = words::listed(others.iter().map(|release| &release.unit.id), 20);
            return Err(Error::refused(format!(
                "this also changes {names}, which use what `{}` needs restored",
                plan.id
            ))
            .hint("pass `--yes` (`confirm: true` over MCP) to go ahead; `--dry-run` shows the whole effect"));
        }
        let (before, now) = (base.catalog.clone(), after.clone());
        let warnings = blocking(move || {
            let touched = |catalog, other| check::run(catalog, Options { floor: Level::Warning, passed: Some(other) });
            Ok(verdict::new_diagnostics(&touched(&before, &now), touched(&now, &before)))
        });
        let own = judgement.releases.iter().find(|release| release.unit.id == plan.id);
        Ok(Committed {
            id: plan.id.clone(),
            commit: None,
            branch: String::new(),
            changed: !plan.changes.is_empty(),
            dry_run: false,
            version: own.map(|release| release.version.to_string()),
            bump: own.map_or(Some(Bump::None), |release| release.bump),
            reasons: own.map(|release| release.reasons.clone()).unwrap_or_default(),
            releases: judgement.releases.iter().map(|release| release.to_string()).collect(),
            files: plan.changes.iter().map(|change| change.path.clone()).collect(),
            warnings: warnings.await?,
            report: None,
            made: judgement.releases,
        })
    }
}

fn expect(commit: Oid, expected: Option<&str>) -> Result<()> {
    match expected {
        Some(expected) if expected.len() < 7 || !commit.to_string().starts_with(&expected.to_lowercase()) => Err(
            Error::refused(format!("the branch is at {commit}, not at expectedCommit `{}`", words::clip(expected, 64)))
                .hint(format!("read `<id>@{commit}`, and repeat the edit with that commit")),
        ),
        _ => Ok(()),
    }
}

fn message(plan: &Plan, committed: &Committed, reason: Option<&str>) -> String {
    let from_diff = || match committed.reasons.first() {
        Some(first) => words::clip(&format!("Edit {}: {first}", plan.id), 72),
        None => format!("Edit {}", plan.id),
    };
    let list = |lines: &[String]| {
        lines.iter().map(|line| format!("- {}", words::one_line(line))).collect::<Vec<_>>().join("\n")
    };
    let details = if plan.subject.is_some() { list(&committed.releases) } else { list(&committed.reasons) };
    let reason = reason.map(|reason| words::clip(&words::one_line(reason), 2_000)).unwrap_or_default();
    let parts = [words::one_line(&plan.subject.clone().unwrap_or_else(from_diff)), reason, details];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
}
