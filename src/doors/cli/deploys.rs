//! `log`, `rollback` and `promote`.

use super::prelude::*;
use super::runs;
use crate::model::edit::Destination;
use crate::model::release::log::{LoggedDeploy, LoggedRelease};
use crate::services::api::{Committed, ListDeploys, ListReleases, Promote, RollBack, RolledBack};

#[derive(clap::Args)]
pub struct Log {
    /// Only this workflow or playbook
    id: Option<String>,
    /// List every commit seen instead, accepted or refused
    #[arg(long, conflicts_with = "id")]
    deploys: bool,
    /// At most this many
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    #[command(flatten)]
    output: Output,
}

pub async fn log(place: &Place, Log { id, deploys, limit, output: out }: Log) -> Answer {
    if deploys {
        out.print(&place.ask(ListDeploys { limit }).await?, |log| log.deploys.iter().for_each(print_deploy));
    } else {
        out.print(&place.ask(ListReleases { id, limit }).await?, |log| output::table(log.releases.iter().map(row)));
    }
    Ok(true)
}

fn row(release: &LoggedRelease) -> [String; 4] {
    let state = match release {
        LoggedRelease { current: true, .. } => "current",
        LoggedRelease { yanked: true, .. } => "yanked",
        _ => "",
    };
    let date = release.time.get(..10).unwrap_or_default();
    [&release.commit.short(), date, state, &release.summary].map(str::to_owned)
}

fn print_deploy(deploy: &LoggedDeploy) {
    let LoggedDeploy { commit, time, pusher, subject, releases, diagnostics, .. } = deploy;
    let verdict = match deploy {
        LoggedDeploy { accepted: false, .. } => "refused",
        LoggedDeploy { force_pushed: true, .. } => "force-pushed",
        _ => "accepted",
    };
    output::line(format!("{} {time} {verdict}, from {pusher}: {subject}", commit.short()));
    let faults = diagnostics.iter().map(|it| format!("{}:{}:{}: {}", it.path, it.line, it.column, it.message));
    releases.iter().cloned().chain(faults).for_each(|line| output::line(format!("    {line}")));
}

#[derive(clap::Args)]
pub struct Rollback {
    /// REV, or ID@VERSION
    target: String,
    /// With REV, restore only this workflow
    #[arg(long, value_name = "ID")]
    workflow: Option<String>,
    /// Show the effect, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Go ahead although other workflows change too, or work that never went live is taken back
    #[arg(long)]
    yes: bool,
    /// Why, for the commit message
    #[arg(long, short)]
    message: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub async fn roll_back(place: &Place, options: Rollback) -> Answer {
    let Rollback { target, workflow, dry_run, yes, message, output: out } = options;
    let destination = Destination { dry_run, message, ..Destination::default() };
    let operation = RollBack { target: target.into(), workflow, confirmed: yes, destination };
    out.print(&place.ask(operation).await?, print_rollback);
    Ok(true)
}

#[derive(clap::Args)]
pub struct Promotion {
    /// ID@VERSION, or ID@CHANNEL for the version that another channel has
    target: String,
    /// The channel
    #[arg(long, value_name = "CHANNEL")]
    to: String,
    /// Make it a canary, which gets this share of the starts
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=100))]
    percent: Option<u8>,
    /// Commit to proposals/NAME, for a review
    #[arg(long, value_name = "NAME")]
    proposal: Option<String>,
    /// Show the effect, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Why, for the commit message
    #[arg(long, short)]
    message: Option<String>,
    #[command(flatten)]
    output: Output,
}

pub async fn promote(place: &Place, options: Promotion) -> Answer {
    let Promotion { target, to, percent, proposal, dry_run, message, output: out } = options;
    let destination = Destination { branch: proposal, dry_run, message, ..Destination::default() };
    out.print(&place.ask(Promote { target, to, percent, destination }).await?, |promoted| {
        if !promoted.diff.is_empty() {
            output::line(&promoted.diff);
        }
        print_commit(&promoted.committed, "Nothing to promote: the channel has that already");
    });
    Ok(true)
}

/// `unchanged` says why there was nothing to commit.
fn print_commit(committed: &Committed, unchanged: &str) {
    match committed.commit {
        Some(commit) => output::line(format!("Committed {} on `{}`", commit.short(), committed.branch)),
        None if committed.changed => output::line("Dry run: nothing was written"),
        None => output::line(unchanged),
    }
    committed.releases.iter().for_each(|line| output::line(format!("  {line}")));
    let deleted: std::collections::HashSet<_> = committed.deleted_files.iter().collect();
    for path in &committed.files {
        output::line(format!("  {path}{}", if deleted.contains(path) { " (deleted)" } else { "" }));
    }
    committed.channels.iter().chain(&committed.notices).for_each(|notice| output::line(format!("\n{notice}")));
    if let Some(url) = &committed.pull_request {
        output::line(format!("Its pull request: {url}"));
    }
}

fn print_rollback(RolledBack { committed, runs, .. }: &RolledBack) {
    print_commit(committed, "Nothing to restore: the files are already the same");
    if !runs.is_empty() {
        output::line("\nThese runs carry on with a withdrawn version; `flowpin runs migrate` moves them:");
        runs::print_table(runs);
    }
}
