//! `hook`: what the scripts in `hooks/` call.

use std::io::Read;
use std::path::PathBuf;

use super::args::{Hook, Place};
use super::source::Source;
use super::{Answer, output, program, variable};
use crate::adapters::git::Repo;
use crate::model::words;
use crate::model::workflow::config::Level;
use crate::services::deploy::receive::{Push, Update};
use crate::services::deploy::{Mode, verdict};
use crate::services::error::{Error, Result};
use crate::services::{app, hooks};

/// Diagnostics that a refused push prints.
const SHOWN: usize = 50;

pub async fn command(place: &Place, hook: Hook) -> Answer {
    let repo = place.repo()?;
    match hook {
        Hook::Install => {
            hooks::install(&repo, &program()?)?.iter().for_each(output::line);
            if place.branch.is_some() {
                place.settings(&repo)?.save(&repo)?;
            }
            Ok(true)
        }
        Hook::PreCommit => pre_commit(place, repo).await,
        Hook::PreReceive => pre_receive(place, repo).await,
        Hook::PostReceive => post_receive(place, repo).await,
    }
}

async fn pre_commit(place: &Place, repo: Repo) -> Answer {
    let staged = Source::staged(repo)?;
    let mut errors = staged.diagnostics(place, Level::Error).await?;
    errors.retain(|diagnostic| diagnostic.level == Level::Error);
    output::diagnostics(&errors, Some(&staged.catalog));
    if verdict::has_errors(&errors) {
        return Err(Error::refused("what is staged could not be deployed")
            .hint("fix it, or commit it anyway with `--no-verify`"));
    }
    Ok(true)
}

fn push() -> Result<Push> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input).map_err(Error::io("read", "standard input".as_ref()))?;
    let input = String::from_utf8_lossy(&input);
    let update = |line| {
        Update::parse(line).ok_or_else(|| Error::invalid(format!("`{line}` is not a line of a git hook's input")))
    };
    Ok(Push {
        updates: input.lines().filter(|line| !line.is_empty()).map(update).collect::<Result<_>>()?,
        pusher: variable(hooks::PUSHER_VARIABLE),
        proposals_only: variable(hooks::PROPOSALS_ONLY_VARIABLE).is_some(),
    })
}

/// A hook that can't reach the daemon's database computes the same versions from the tags, and leaves the rest to it.
async fn open(place: &Place, repo: Repo) -> Result<std::sync::Arc<app::App>> {
    let has_ledger = place.database.is_some() || !place.settings(&repo)?.external_database;
    place.open(repo, if has_ledger { Mode::Publish } else { Mode::Observe }).await
}

async fn pre_receive(place: &Place, repo: Repo) -> Answer {
    let push = push()?;
    let deployer =
        open(place, repo.with_quarantine(variable("GIT_OBJECT_DIRECTORY").map(PathBuf::from))).await?.deployer.clone();
    let Err(mut error) = deployer.admit(&push).await else { return Ok(true) };
    let diagnostics = std::mem::take(&mut error.diagnostics);
    if let Some(tip) = deployer.pushed_tip(&push).filter(|_| !diagnostics.is_empty()) {
        output::diagnostics(&diagnostics[..diagnostics.len().min(SHOWN)], deployer.catalog(tip).await.ok().as_deref());
    }
    Err(error)
}

async fn post_receive(place: &Place, repo: Repo) -> Answer {
    let push = push()?;
    let records = open(place, repo).await?.deployer.received(&push).await?;
    for record in &records {
        record.releases().iter().for_each(|release| output::line(release.to_string()));
        if let Some(first) = record.refusal().and_then(|diagnostics| diagnostics.first()) {
            output::line(format!(
                "skipped {}: {}:{}: {}",
                words::short(&record.commit),
                first.path,
                first.line,
                first.message
            ));
        }
    }
    if let Some(last) = records.last().filter(|record| record.refusal().is_none()) {
        let unchanged = records.iter().all(|record| record.releases().is_empty());
        output::line(format!(
            "deployed {}{}",
            words::short(&last.commit),
            if unchanged { ", with no new version" } else { "" }
        ));
    }
    Ok(true)
}
