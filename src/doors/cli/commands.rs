//! The list of commands, each of which has its arguments in its own file. The help texts are also the reference page.

use clap::{CommandFactory, Parser, Subcommand};

use super::prelude::*;
use super::{
    agent_hook, audit, checking, connect, convert, deciding, deploys, editing, exec, hook, import, init, login,
    proposals, rename, review, runs, serve, signal, skill, stats, status, store, terminal, tokens, trial, work,
};
use crate::adapters::git::Repo;
use crate::doors::lsp;

/// Agent workflows kept in git, versioned on push and run over MCP.
#[derive(Parser)]
#[command(version, after_help = "Exit codes: 0 fine, 1 the answer is no, 2 could not do it.")]
pub struct Cli {
    #[command(flatten)]
    pub place: Place,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Make a project from the template, with hooks and drivers installed
    Init(init::Init),
    /// Run the daemon: MCP, git and the console over HTTP
    Serve(serve::Serve),
    /// Serve the MCP tools over stdio
    Mcp(serve::Mcp),
    /// Set an agent's client up with the MCP server, and with hooks that keep the agent in its run
    #[command(
        after_help = "The daemon is that of `--server`, or else the one that is set up already, or http://127.0.0.1:7420."
    )]
    Connect(connect::Options),
    /// Sign the command line and git in to the daemon of `--server`, through its provider
    Login(login::Options),
    /// End that sign-in
    Logout,
    /// Give git the sign-in. `login` sets that up
    #[command(hide = true)]
    GitCredential { action: String },
    /// Act as a hook of an agent's client. `connect` sets that up
    AgentHook(agent_hook::Options),
    /// Walk a workflow in the terminal, as the agent would. Nothing is sent or stored
    Run(terminal::Run),
    /// Run the command of a run's open task, report the result, and print the next task
    #[command(after_help = "Exit codes: 0 passed, 1 failed, 2 could not check or could not report.")]
    Exec(exec::Exec),
    /// Take a run to its end with a headless agent. Without a workflow, keep claiming child runs
    #[command(after_help = "Exit codes: 0 the run succeeded, 1 it failed, 2 it was stopped or is still open.")]
    Work(work::Options),
    /// Unpack a skill that a run uses, and print where it is
    Skill(skill::Options),
    /// Check the work tree, a commit, or files
    Check(checking::Check),
    /// Say why a rule exists, with a bad and a good example
    Explain(checking::Explain),
    /// Show a change by node, with the version that it implies
    Diff(review::Diff),
    /// Edit a workflow file with a `changes` object
    Apply(editing::Apply),
    /// Rewrite workflows and scenarios as YAML or as JSON. This changes no version
    Convert(convert::Convert),
    /// Rename a node or a variable, everywhere that it is used
    Rename(rename::Rename),
    /// Take workflows, playbooks and skills from other repositories, at locked versions
    #[command(subcommand)]
    Import(import::Command),
    /// Serve an editor over the Language Server Protocol, on stdio
    Lsp {
        /// Some clients always pass this. There is no other transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Git's merge driver: merges by node and field, into OURS
    MergeDriver(editing::MergeDriver),
    /// Git's diff driver: prints a workflow file as an outline
    Textconv(review::Textconv),
    /// Run the scenarios in tests/, and report what they don't cover
    Test(checking::Test),
    /// Try recorded runs against a candidate. Nothing is sent or stored
    Replay(review::Replaying),
    /// Run the trials in trials/ on both sides of a change with a real agent, and compare the sides
    #[command(after_help = "Exit codes: 0 no workflow is worse, 1 one is, 2 could not try.")]
    Trial(trial::Options),
    /// Draw a workflow
    Graph(review::Graph),
    /// Show what is live, and why the tip isn't
    Status(status::Options),
    /// List releases, newest first
    Log(deploys::Log),
    /// Restore a commit's workflows, or one workflow's version, as a new commit
    Rollback(deploys::Rollback),
    /// Give a channel a version, or try one on some of its starts, as a new commit
    Promote(deploys::Promotion),
    /// Show how a workflow's runs fare, by version and by node
    Stats(stats::Options),
    /// List, show, accept and drop the branches under proposals/
    Proposals(proposals::Proposals),
    /// List, show, cancel, rewind, hand over, move, export and prune runs
    Runs(runs::Runs),
    /// Open the lock that a run waits at
    Approve(deciding::Approving),
    /// Say no to the lock that a run waits at
    Decline(deciding::Declining),
    /// Tell a run that something which it waits for has happened
    Signal(signal::Options),
    /// List who decided, signalled, rewound, handed over, stopped, moved, accepted, promoted, rolled back or pruned what, sign-ins, and the changes of tokens
    Audit(audit::Audit),
    /// Create, list and revoke access tokens
    Token(tokens::Tokens),
    /// Back the SQLite store up, or move it to PostgreSQL
    #[command(subcommand)]
    Store(store::StoreCommand),
    /// Install git's hooks and drivers, or act as one of the hooks
    Hook {
        /// What to do
        #[arg(value_enum)]
        name: hook::Hook,
    },
    /// Keep a push's turn while its git runs. The pre-receive hook starts this
    #[command(hide = true)]
    KeepTurn { git: u32 },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn may_ask_a_daemon(&self) -> bool {
        use Command::*;
        matches!(self, Diff(_) | Replay(_) | Status(_) | Log(_) | Rollback(_) | Promote(_) | Stats(_))
            || matches!(self, Proposals(_) | Runs(_) | Approve(_) | Decline(_) | Signal(_) | Audit(_) | Token(_))
            || matches!(self, Connect(_) | AgentHook(_) | Work(_) | Trial(_) | Skill(_))
            || matches!(self, Login(_) | Logout | GitCredential { .. })
    }

    pub async fn run(self, place: &Place) -> Answer {
        place.note_ignored(self.may_ask_a_daemon());
        match self {
            Self::Init(options) => init::command(place, options),
            Self::Serve(options) => serve::http(place, options).await,
            Self::Mcp(options) => serve::stdio(place, options).await,
            Self::Connect(options) => connect::command(place, options).await,
            Self::Login(options) => login::login(place, options).await,
            Self::Logout => login::logout(place).await,
            Self::GitCredential { action } => login::git_credential(place, &action).await,
            Self::AgentHook(options) => agent_hook::command(place, options).await,
            Self::Run(options) => terminal::run(place, options).await,
            Self::Exec(options) => exec::command(place, options).await,
            Self::Work(options) => work::command(place, options).await,
            Self::Check(options) => checking::check(place, &options).await,
            Self::Explain(options) => checking::explain(options),
            Self::Test(options) => checking::test(place, &options),
            Self::Diff(options) => review::diff(place, &options).await,
            Self::Apply(options) => editing::apply(&options),
            Self::Convert(options) => convert::command(place, options),
            Self::Rename(options) => rename::command(place, options).await,
            Self::Lsp { .. } => lsp::serve(place.overrides()?).await,
            Self::MergeDriver(options) => editing::merge(&options),
            Self::Textconv(options) => review::textconv(options),
            Self::Replay(options) => review::replay(place, options).await,
            Self::Trial(options) => trial::command(place, options).await,
            Self::Import(command) => import::command(place, command).await,
            Self::Skill(options) => skill::command(place, options).await,
            Self::Graph(options) => review::graph(place, options).await,
            Self::Status(options) => status::command(place, options).await,
            Self::Log(options) => deploys::log(place, options).await,
            Self::Rollback(options) => deploys::roll_back(place, options).await,
            Self::Promote(options) => deploys::promote(place, options).await,
            Self::Stats(options) => stats::command(place, options).await,
            Self::Proposals(options) => proposals::command(place, options).await,
            Self::Runs(options) => runs::command(place, options).await,
            Self::Approve(options) => deciding::approve(place, options).await,
            Self::Decline(options) => deciding::decline(place, options).await,
            Self::Signal(options) => signal::command(place, options).await,
            Self::Audit(options) => audit::list(place, options).await,
            Self::Token(options) => tokens::command(place, options).await,
            Self::Store(command) => store::command(place, command).await,
            Self::Hook { name } => hook::command(place, name).await,
            Self::KeepTurn { git } => Ok(Repo::discover(&place.folder())?.keep_turn_for(git).map(|()| true)?),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "flowpin", &mut script);
                output::raw(&String::from_utf8_lossy(&script));
                Ok(true)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::{Command, CommandFactory};

    fn table(command: &Command, global: bool) -> String {
        let row = |argument: &clap::Arg| {
            let choices: Vec<_> =
                argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
            let takes_value = argument.get_action().takes_values();
            let mut notes = argument.get_help().map(ToString::to_string).unwrap_or_default();
            if takes_value && !choices.is_empty() {
                notes += &format!(": {}", crate::model::words::listed(choices, 9));
            }
            if let Some(default) = argument.get_default_values().first().filter(|_| takes_value) {
                notes += &format!(" [default: {}]", default.display());
            }
            if let Some(variable) = argument.get_env() {
                notes += &format!(" [env: {}]", variable.display());
            }
            format!("| `{argument}` | {notes} |\n")
        };
        let shown = |argument: &&clap::Arg| {
            !["help", "version"].contains(&argument.get_id().as_str())
                && global == argument.get_help_heading().is_some()
        };
        let rows: String = command.get_arguments().filter(shown).map(row).collect();
        if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n| --- | --- |\n{rows}") }
    }

    fn section(path: &str, command: &Command) -> String {
        let below = command.get_subcommands().filter(|below| below.get_name() != "help" && !below.is_hide_set());
        let below: String = below.map(|below| section(&format!("{path} {}", below.get_name()), below)).collect();
        let level = "#".repeat(path.split(' ').count());
        match path {
            "flowpin" => below,
            _ => format!("\n{level} `{path}`\n\n{}.\n{}{below}", command.get_about().unwrap(), table(command, false)),
        }
    }

    #[test]
    fn the_reference_page_is_current() {
        let mut command = super::Cli::command();
        command.build();
        let page = format!("{}{}{}", include_str!("intro.md"), table(&command, true), section("flowpin", &command));
        crate::doors::manual::assert_current("cli", &page);
    }
}
