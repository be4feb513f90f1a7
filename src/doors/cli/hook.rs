//! `hook`: what the scripts in `hooks/` call.

use std::io::Read;
use std::path::PathBuf;
use std::process::Command;

use super::prelude::*;
use super::source;
use crate::adapters::git::{ProjectPath, RefMove, Repo};
use crate::adapters::hooks;
use crate::model::workflow::config::Level;
use crate::services::api::{
    Admission, AdmitPush, Api, CheckFiles, DeployPush, InstallHooks, Keeper, Overrides, Push, Pushed,
};
use crate::services::files::Files;

/// Diagnostics that a refused push prints.
const SHOWN: usize = 50;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Hook {
    Install,
    PreCommit,
    PreReceive,
    PostReceive,
}

pub async fn command(place: &Place, hook: Hook) -> Answer {
    match hook {
        Hook::Install => {
            let report = place.call(InstallHooks { program: program()?, names_branch: place.branch.is_some() }).await?;
            report.iter().for_each(output::line);
            Ok(true)
        }
        Hook::PreCommit => pre_commit(place).await,
        Hook::PreReceive => pre_receive(place).await,
        Hook::PostReceive => post_receive(place).await,
    }
}

/// Git runs a hook once for the whole repository, so each hook goes through all of its projects.
fn projects(place: &Place, repo: &Repo, mut paths: Vec<ProjectPath>) -> Result<Vec<(Repo, Overrides)>> {
    let overrides = place.overrides()?;
    paths.extend(overrides.path.clone().filter(|named| !paths.contains(named)));
    // A daemon passes its own branch and database to the hooks, and those are not the other projects'.
    let overrides_for = |path: &ProjectPath| match &overrides.path {
        Some(named) if named != path => Overrides::default(),
        _ => overrides.clone(),
    };
    Ok(paths.iter().map(|path| (repo.in_project(path.clone()), overrides_for(path))).collect())
}

/// Paths in diagnostics start at the project, which has to be said where that isn't the top.
fn name_project(repo: &Repo) {
    if !repo.project().is_top() {
        output::line(format!("In {}:", repo.project()));
    }
}

async fn pre_commit(place: &Place) -> Answer {
    let repo = Repo::discover(&place.folder())?;
    let index = source::index_file();
    let mut is_refused = false;
    for (repo, overrides) in projects(place, &repo, repo.staged_projects(index.as_deref())?)? {
        let files = Files::staged(repo.clone(), index.as_deref())?;
        let catalog = files.catalog.clone();
        let mut errors = CheckFiles { files, floor: Level::Error }.verdict(&overrides).await?;
        errors.retain(|diagnostic| diagnostic.level == Level::Error);
        if !errors.is_empty() {
            name_project(&repo);
            output::diagnostics(&errors, Some(&catalog));
            is_refused = true;
        }
    }
    if is_refused {
        let refusal = Error::refused("what is staged could not be deployed");
        return Err(refusal.hint("fix it, or commit it anyway with `--no-verify`"));
    }
    Ok(true)
}

fn read_push() -> Result<Push> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input).map_err(Error::io("read", "standard input".as_ref()))?;
    let input = String::from_utf8_lossy(&input);
    let update = |line| {
        RefMove::parse(line).ok_or_else(|| Error::invalid(format!("`{line}` is not a line of a git hook's input")))
    };
    Ok(Push {
        updates: input.lines().filter(|line| !line.is_empty()).map(update).collect::<Result<_>>()?,
        pusher: variable(hooks::PUSHER_VARIABLE),
        proposals_only: variable(hooks::PROPOSALS_ONLY_VARIABLE).is_some(),
    })
}

async fn pre_receive(place: &Place) -> Answer {
    let repo = Repo::discover(&place.folder())?.with_quarantine(variable("GIT_OBJECT_DIRECTORY").map(PathBuf::from));
    let mut command = Command::new(program()?);
    command.arg("--repo").arg(repo.git_dir()).arg("keep-turn");
    let mut keeper: Option<Keeper> = Some(Box::new(move |git: u32| {
        command.arg(git.to_string());
        command
    }));
    let push = read_push()?;
    let mut projects = projects(place, &repo, repo.known_projects())?.into_iter().peekable();
    while let Some((repo, overrides)) = projects.next() {
        let operation = AdmitPush { push: push.clone(), keeper: keeper.take_if(|_| projects.peek().is_none()) };
        if let Admission::Refused(mut error, files) = Api::call_in(repo.clone(), &overrides, operation).await? {
            // They are printed here, where they can be shown in their files.
            let mut diagnostics = std::mem::take(&mut error.diagnostics);
            diagnostics.truncate(SHOWN);
            name_project(&repo);
            output::diagnostics(&diagnostics, files.as_deref());
            return Err(error);
        }
    }
    Ok(true)
}

async fn post_receive(place: &Place) -> Answer {
    let repo = Repo::discover(&place.folder())?;
    let push = read_push()?;
    for (repo, overrides) in projects(place, &repo, repo.known_projects())? {
        let pushed = Api::call_in(repo.clone(), &overrides, DeployPush(push.clone())).await?;
        if !pushed.records.is_empty() {
            name_project(&repo);
            print_pushed(pushed);
        }
    }
    Ok(true)
}

fn print_pushed(Pushed { records, reached, emptiness }: Pushed) {
    for record in &records {
        record.releases().iter().for_each(|release| output::line(release.to_string()));
        if let Some(first) = record.refusal().and_then(|diagnostics| diagnostics.first()) {
            output::line(format!(
                "skipped {}: {}:{}: {}",
                record.commit.short(),
                first.path,
                first.line,
                first.message
            ));
        }
    }
    if reached.runs > 0 {
        let (runs, playbooks) = (words::count(reached.runs, "open run"), words::listed(&reached.playbooks, 10));
        output::line(format!("reaches {runs} through live playbooks: {playbooks}"));
    }
    if let Some(last) = records.last().filter(|record| record.was_deployed()) {
        let has_releases = records.iter().any(|record| !record.releases().is_empty());
        let remark = if has_releases { "" } else { ", with no new version" };
        output::line(format!("deployed {}{remark}", last.commit.short()));
    }
    if let Some(emptiness) = emptiness {
        output::line(format!("warning: {emptiness}"));
    }
}
