//! `hook`: what the scripts in `hooks/` call.

use std::io::Read;
use std::path::PathBuf;
use std::process::Command;

use super::args::{Hook, Place};
use super::{Answer, output, program, source, variable};
use crate::adapters::git::RefMove;
use crate::adapters::hooks;
use crate::model::error::{Error, Result};
use crate::model::words;
use crate::model::workflow::config::Level;
use crate::services::api::{Admission, AdmitPush, Api, CheckFiles, DeployPush, InstallHooks, Push, Pushed};

/// Diagnostics that a refused push prints.
const SHOWN: usize = 50;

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

async fn pre_commit(place: &Place) -> Answer {
    hooks::renew(&place.repo()?, None);
    let files = source::staged(place)?;
    let catalog = files.catalog.clone();
    let mut errors = CheckFiles { files, floor: Level::Error }.verdict(&place.overrides()?).await?;
    errors.retain(|diagnostic| diagnostic.level == Level::Error);
    if errors.is_empty() {
        return Ok(true);
    }
    output::diagnostics(&errors, Some(&catalog));
    Err(Error::refused("what is staged could not be deployed").hint("fix it, or commit it anyway with `--no-verify`"))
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
    let repo = place.repo()?.with_quarantine(variable("GIT_OBJECT_DIRECTORY").map(PathBuf::from));
    let mut command = Command::new(program()?);
    command.arg("--repo").arg(repo.git_dir()).arg("keep-turn");
    let keeper = Box::new(move |git: u32| {
        command.arg(git.to_string());
        command
    });
    let admission = Api::call_in(repo, &place.overrides()?, AdmitPush { push: read_push()?, keeper }).await?;
    let Admission::Refused(mut error, files) = admission else { return Ok(true) };
    // They are printed here, where they can be shown in their files.
    let mut diagnostics = std::mem::take(&mut error.diagnostics);
    diagnostics.truncate(SHOWN);
    output::diagnostics(&diagnostics, files.as_deref());
    Err(error)
}

async fn post_receive(place: &Place) -> Answer {
    hooks::renew(&place.repo()?, None);
    let Pushed { records, reached } = place.call(DeployPush(read_push()?)).await?;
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
    Ok(true)
}
