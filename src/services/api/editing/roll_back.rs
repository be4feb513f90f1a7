//! A rollback is a new commit that restores old files, so it holds through polls, restarts and later pushes.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use semver::Version;

use crate::model::access::Door;
use crate::model::audit::Switch;
use crate::model::edit::{Destination, FileChange, Plan, Tree, restore};
use crate::model::pin::Target;
use crate::model::release::{Action, Release, Unit, UnitKind};
use crate::model::run::RunSummary;
use crate::model::workflow::config::Level;
use crate::services::api::prelude::*;
use crate::services::api::{ListRuns, RunSelection};
use crate::services::authoring::{Committed, Terms};
use crate::services::deploy::Snapshot;

/// The most runs on a withdrawn version that a reply lists, for each workflow.
const LISTED_RUNS: usize = 1_000;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RollBack {
    pub target: Target,
    /// With a revision as the target, restores only this workflow.
    pub workflow: Option<String>,
    /// Agrees to the changes that this makes to other workflows, and to work that never went live.
    #[serde(default)]
    pub confirmed: bool,
    #[serde(flatten)]
    pub destination: Destination,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RolledBack {
    #[serde(flatten)]
    pub committed: Committed,
    /// The open runs that carry on with a version that was withdrawn, altogether or from their channel.
    pub runs: Vec<RunSummary>,
    #[serde(default)]
    pub restored_from: Option<RestoredCommit>,
}

/// The commit whose files a rollback brings back.
#[derive(Serialize, Deserialize)]
pub struct RestoredCommit {
    commit: CommitId,
    subject: String,
    author: String,
    time: String,
}

impl Remote for RollBack {
    const NAME: &'static str = "rollback";
}

impl Operation for RollBack {
    type Output = RolledBack;
    const ACTION: &'static str = "rolling back";
    const SCOPE: Scope = Scope::Admin;
    const WORK: Work = Work::HeavyWrite;
    const NEEDS: Needs = Needs::History;

    /// An author's agent could save the old text of a playbook anyway.
    fn scope(&self, caller: &Caller) -> Scope {
        let is_playbook =
            self.target.name.as_deref().is_some_and(|name| Unit::from_key(name).kind == UnitKind::Playbook);
        if is_playbook && caller.is_agent() { Scope::Author } else { Self::SCOPE }
    }

    fn work(&self) -> Work {
        if self.destination.dry_run { Work::HeavyRead } else { Self::WORK }
    }

    async fn perform(self, app: &App, caller: &Caller) -> Result<RolledBack> {
        let Self { target, workflow, confirmed, destination } = self;
        if target.name.as_ref().zip(workflow.as_ref()).is_some_and(|(one, other)| one != other) {
            return Err(Error::invalid("this names two workflows to roll back").hint("name only one"));
        }
        let snapshot = app.deploy.reconciler.reconcile().await.untroubled()?;
        let (commit, unit) = match target.name.or(workflow) {
            Some(name) => {
                let located = snapshot.locate_revision(&snapshot.unit(&name), &target.pin, caller)?;
                (located.commit, Some(located.unit))
            }
            None => (app.repo.reader().revision(target.pin.as_str())?, None),
        };
        let old = app.deploy.site.catalogs.tree(commit).await?;
        let description = match &unit {
            Some(unit) => {
                let catalog = old.inventory.load(unit.item(&old.inventory), &app.repo)?;
                format!("{unit} to {}", snapshot.ledger()?.label(unit, commit, &catalog))
            }
            None => format!("to {}", commit.short()),
        };

        let author = app.authoring.author_for(caller);
        let reason = destination.message.clone();
        let message = Some(format!(
            "Restored from commit {commit} by {}. {}",
            author.name,
            reason.as_deref().unwrap_or_default()
        ));
        let destination = Destination { message, ..destination };
        // A person's rollback goes straight to the deploy branch. An agent's is reviewed like its other edits.
        let branch = match caller.is_agent() {
            true => app.authoring.branch_for(caller, &destination)?,
            false => app.settings.branch.clone(),
        };
        let may_change_others = confirmed || destination.dry_run || !unit.as_ref().is_some_and(Unit::is_workflow);
        let is_blocked = branch == app.settings.branch && !snapshot.is_tip_live();
        let switch = Some((caller.principal.name.as_str(), Switch::Rollback { target: description.clone(), reason }));
        let terms = Terms {
            author,
            branch,
            destination: &destination,
            may_change_others,
            is_by_agent: caller.is_agent(),
            switch,
        };
        let taken_back = if is_blocked { app.authoring.take_back_excess(&terms, confirmed).await? } else { None };
        let on_the_new_tip = Destination { expected_commit: None, ..destination.clone() };
        let (terms, is_blocked) = match taken_back {
            Some(_) => (Terms { destination: &on_the_new_tip, ..terms }, false),
            None => (terms, is_blocked),
        };
        let unconfirmed = is_blocked && !confirmed && !destination.dry_run;
        let waiting =
            if unconfirmed { NeverLive::of(app, &snapshot, unit.as_ref()).await? } else { NeverLive::default() };
        let plain = app.authoring.commit(terms.clone(), |now| {
            waiting.spared_by(restore::plan(&old, now, snapshot.ledger()?, unit.as_ref(), &description)?)
        });
        let mut committed = match (plain.await, &unit) {
            (Err(error), Some(unit)) if is_blocked && !error.diagnostics.is_empty() => {
                past_refused_tip(app, &snapshot, terms, &waiting, &old, unit, &description).await?
            }
            (committed, _) => committed?,
        };
        committed.notices.extend(taken_back);
        let runs = runs_on_withdrawn_versions(app, &snapshot, caller, &committed).await?;
        let restored_from = app.repo.reader().commit(commit).ok().map(|it| RestoredCommit {
            commit,
            subject: it.subject().to_owned(),
            author: it.author,
            time: words::timestamp(it.time),
        });
        Ok(RolledBack { committed, runs, restored_from })
    }
}

/// The work on the branch that a refused tip has kept from going live. Nobody expects a rollback to take that away.
#[derive(Default)]
struct NeverLive {
    paths: BTreeSet<String>,
    /// The files at fault and that of the unit itself, whose changes have to go.
    in_the_way: BTreeSet<String>,
}

impl NeverLive {
    async fn of(app: &App, snapshot: &Snapshot, unit: Option<&Unit>) -> Result<Self> {
        let Some((tip, live)) = snapshot.tip.zip(snapshot.deployed.as_ref()) else { return Ok(Self::default()) };
        let refused = app.deploy.site.catalogs.inventory(tip).await?;
        let faults =
            snapshot.obstacle().diagnostics.into_iter().filter(|it| it.level == Level::Error).map(|it| it.path);
        let own = unit.and_then(|unit| unit.item(&refused)).map(|item| item.path.clone());
        Ok(Self { paths: restore::differing_paths(&live.inventory, &refused), in_the_way: faults.chain(own).collect() })
    }

    fn spared_by(&self, plan: Plan) -> Result<Plan> {
        let changes = || plan.changes.iter().filter(|change| self.paths.contains(&change.path));
        if changes().all(|change| change.content.is_some() && self.in_the_way.contains(&change.path)) {
            return Ok(plan);
        }
        let line =
            |it: &FileChange| format!("\n  {} {}", if it.content.is_some() { "reverts" } else { "deletes" }, it.path);
        let list: String = changes().map(line).collect();
        Err(Error::refused(format!("the tip was refused, so this also takes back work that never went live:{list}"))
            .code(Code::NeedsConfirmation)
            .next(Next::Confirm))
    }
}

/// Rolls one unit back while something else keeps the tip from deploying, so that nothing changes for agents but that unit.
async fn past_refused_tip(
    app: &App,
    snapshot: &Snapshot,
    terms: Terms<'_>,
    waiting: &NeverLive,
    old: &(dyn Tree + Sync),
    unit: &Unit,
    description: &str,
) -> Result<Committed> {
    let tip = snapshot.tip.ok_or_else(|| snapshot.obstacle())?;
    let catalogs = &app.deploy.site.catalogs;
    let (live, refused) = (catalogs.tree(snapshot.serving()?.commit).await?, catalogs.inventory(tip).await?);
    let notice = format!(
        "The tip, {}, was refused, so this also takes back the changes that never went live, in {}. \
         `git checkout {} -- FILE` brings one back.",
        tip.short(),
        words::listed(restore::differing_paths(&live.inventory, &refused), 20),
        tip.short(),
    );
    let Destination { message, expected_commit, .. } = terms.destination.clone();
    let destination = Destination {
        message: Some(format!("{notice} {}", message.unwrap_or_default())),
        // The notice is true of this tip only.
        expected_commit: expected_commit.or(Some(tip.to_string())),
        ..terms.destination.clone()
    };
    let plan = |now: &dyn Tree| {
        waiting.spared_by(restore::plan_from_live(old, &live, now.inventory(), snapshot.ledger()?, unit, description)?)
    };
    let mut committed = app.authoring.commit(Terms { destination: &destination, ..terms }, plan).await?;
    committed.notices.push(notice);
    Ok(committed)
}

async fn runs_on_withdrawn_versions(
    app: &App,
    before: &Snapshot,
    caller: &Caller,
    Committed { made, channel_effects, .. }: &Committed,
) -> Result<Vec<RunSummary>> {
    // An admin has to see every run that is affected, also through an agent, whose own lists hold only its own runs.
    let caller = caller.clone().through(Door::Command);
    // A rollback to before a rename deletes one name and restores another, and both are one workflow.
    let workflow_of = |name: &str| before.current_name(&name.into());
    let releases = || made.iter().filter(|release| release.unit.is_workflow());
    let names = releases().map(|release| &release.unit.id).chain(channel_effects.iter().map(|it| &it.workflow));
    let mut runs = IndexMap::new();
    for workflow in names.map(|name| workflow_of(name)).collect::<BTreeSet<_>>() {
        let own = releases().filter(|release| workflow_of(&release.unit.id) == workflow);
        let release = own.min_by_key(|release| release.action == Action::Deleted);
        let effects: Vec<_> = channel_effects.iter().filter(|it| workflow_of(&it.workflow) == workflow).collect();
        let deployed = before.head().latest_version(&Unit::workflow(&workflow));
        let is_affected = |run: &RunSummary| {
            let Ok(version) = run.version.parse() else { return false };
            release.is_some_and(|release| withdraws(release, &version, deployed))
                || effects
                    .iter()
                    .any(|it| run.channel.as_ref() == Some(&it.channel) && it.withdraws(&version, deployed))
        };
        // The rollback may have parted these names, so that one no longer finds the runs under the others.
        for name in before.names_of(&workflow) {
            let selection = RunSelection { workflow: Some(name), ..RunSelection::open() };
            let open = ListRuns { selection, limit: Some(LISTED_RUNS), offset: None }.perform(app, &caller).await?;
            runs.extend(open.executions.into_iter().filter(is_affected).map(|run| (run.execution_id.clone(), run)));
        }
    }
    Ok(runs.into_values().collect())
}

/// A rollback also passes over the versions between the one that it replaces and the one that it restores.
fn withdraws(release: &Release, version: &Version, deployed: Option<&Version>) -> bool {
    let is_passed_over = *version > release.version && version.pre.is_empty();
    release.action == Action::Deleted
        || deployed.is_some_and(|deployed| *version != release.version && version == deployed || is_passed_over)
}
