//! `proposals`.

use super::prelude::*;
use crate::model::proposal::{Proposal, State};
use crate::services::api::{AcceptProposal, Closed, DropProposal, ListProposals, ShowProposal, ShownProposal};

#[derive(clap::Args)]
pub struct Proposals {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List those that wait to be merged, newest first
    List,
    /// Show who proposes what and why, and whether it can be accepted
    Show {
        /// With or without proposals/
        name: String,
    },
    /// Merge one into the deploy branch by node, if the result passes the check
    Accept(Which),
    /// Delete one's branch
    Drop(Which),
}

#[derive(clap::Args)]
struct Which {
    /// With or without proposals/
    name: String,
    /// Refuse unless it is still at the commit that you reviewed
    #[arg(long, value_name = "HASH")]
    commit: Option<String>,
}

pub async fn command(place: &Place, Proposals { command, output: out }: Proposals) -> Answer {
    match command.unwrap_or(Command::List) {
        Command::List => out.print(&place.ask(ListProposals { limit: None }).await?, |it| print_list(&it.proposals)),
        Command::Show { name } => out.print(&place.ask(ShowProposal { name }).await?, print_proposal),
        Command::Accept(Which { name, commit }) => {
            out.print(
                &place.ask(AcceptProposal { name, expected_commit: commit, expected_effect: None }).await?,
                print_closed,
            );
        }
        Command::Drop(Which { name, commit }) => {
            out.print(&place.ask(DropProposal { name, expected_commit: commit }).await?, print_closed);
        }
    }
    Ok(true)
}

fn print_list(proposals: &[Proposal]) {
    if proposals.is_empty() {
        output::line("No proposal waits to be merged.");
    }
    output::table(proposals.iter().map(|it| {
        let date = it.time.get(..10).unwrap_or_default();
        [&it.branch, it.outlook.state.name(), &it.authors.join(", "), date, &it.subject].map(str::to_owned)
    }));
}

fn print_proposal(ShownProposal { proposal, deploy_branch, report, trials, .. }: &ShownProposal) {
    let Proposal { branch, commit, authors, time, messages, outlook, pull_request, .. } = proposal;
    output::line(format!("{branch} at {}, by {}, {time}", commit.short(), authors.join(", ")));
    for message in messages {
        output::line("");
        message.lines().for_each(|line| output::line(format!("    {line}").trim_end()));
    }
    output::line(format!("\n{}\n", report.trim_end()));
    trials.iter().for_each(|trial| output::line(format!("{}\n", trial.lines().join("\n  "))));
    if !outlook.other_files.is_empty() {
        output::line(format!(
            "It also changes {}, which flowpin doesn't read.\n",
            words::listed(&outlook.other_files, 50)
        ));
    }
    output::diagnostics(&outlook.diagnostics, None);
    output::line(format!("{}.", outlook.summary(deploy_branch)));
    outlook.channels.iter().for_each(output::line);
    let name = shlex::try_quote(branch).unwrap_or_default();
    match (pull_request, outlook.state) {
        (Some(url), _) => output::line(format!("Its pull request: {url}")),
        (None, State::Ready) => {
            output::line(format!("To accept it: flowpin proposals accept {name} --commit {}", commit.short()));
        }
        (None, State::Blocked) => {
            output::line(format!("Fix `{deploy_branch}` first; `flowpin status` shows its errors."))
        }
        (None, _) => output::line(format!("To drop it: flowpin proposals drop {name}")),
    }
}

fn print_closed(Closed { branch, head, commit, releases, notices }: &Closed) {
    match commit {
        Some(commit) => output::line(format!("Accepted `{branch}`, as {}", commit.short())),
        None => output::line(format!("Dropped `{branch}`, which was at {}", head.short())),
    }
    releases.iter().for_each(|line| output::line(format!("  {line}")));
    notices.iter().for_each(output::line);
}
