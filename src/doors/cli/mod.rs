//! The command-line door. Only this module reads the environment or prints.

mod args;
mod checking;
mod hook;
mod init;
mod operate;
mod output;
mod review;
mod serve;
mod source;
mod store;
mod terminal;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser};
use tracing_subscriber::EnvFilter;

use self::args::{Cli, Command, Format, Place};
use crate::adapters::delivery::{Channels, Telegram};
use crate::adapters::git::{self, Repo};
use crate::services::app::{App, Setup};
use crate::services::deploy::{Mode, Settings};
use crate::services::error::{Error, ErrorKind, Result};

/// Texts that include each other are rendered by recursion, as deep as the nesting limit.
const STACK_BYTES: usize = 16 << 20;

/// Whether the answer is yes.
type Answer = Result<bool>;

/// Runs the `flowpin` command with the arguments of this process.
pub fn main() -> ExitCode {
    let Cli { place, command } = Cli::parse();
    start_logging(&command);
    let mut builder = match command {
        Command::Serve(_) | Command::Mcp => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().thread_stack_size(STACK_BYTES).max_blocking_threads(32).build();
    let answer = runtime.map_err(|error| Error::unavailable(format!("could not start: {error}"))).and_then(|runtime| {
        let answer = runtime.block_on(dispatch(&place, command));
        // A read of standard input that is still blocked must not hold the exit up.
        runtime.shutdown_background();
        answer
    });
    match answer {
        Ok(yes) => ExitCode::from(u8::from(!yes)),
        Err(error) => {
            output::aside(format!("error: {error}"));
            ExitCode::from(if error.kind == ErrorKind::Refused { 1 } else { 2 })
        }
    }
}

fn start_logging(command: &Command) {
    let filter = |default| {
        variable("RUST_LOG").and_then(|own| EnvFilter::try_new(own).ok()).unwrap_or_else(|| EnvFilter::new(default))
    };
    let color = anstream::AutoStream::choice(&std::io::stderr()) != anstream::ColorChoice::Never;
    let logs = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_ansi(color)
        .with_target(false)
        .log_internal_errors(false);
    match command {
        Command::Serve(serve) if serve.log_format == Format::Json => {
            logs.json().flatten_event(true).with_env_filter(filter("warn,rmcp=off,flowpin=info")).init();
        }
        Command::Serve(_) | Command::Mcp => logs.with_env_filter(filter("warn,rmcp=off,flowpin=info")).init(),
        _ => logs.without_time().with_level(false).with_env_filter(filter("error,flowpin::deploy::walk=info")).init(),
    }
}

async fn dispatch(place: &Place, command: Command) -> Answer {
    match command {
        Command::Init { dir } => init::command(&dir.unwrap_or_else(|| place.folder())),
        Command::Serve(options) => serve::http(place, options).await,
        Command::Mcp => serve::stdio(place).await,
        Command::Run { workflow, variables } => terminal::run(place, &workflow, variables.as_deref()).await,
        Command::Check(options) => checking::check(place, &options).await,
        Command::Explain { rule } => checking::explain(rule.as_deref()),
        Command::Test(options) => checking::test(place, &options).await,
        Command::Diff(options) => review::diff(place, &options).await,
        Command::Apply { file, changes } => review::apply(&file, &changes),
        Command::MergeDriver { base, ours, theirs } => review::merge(&base, &ours, &theirs),
        Command::Textconv { file } => review::textconv(&file),
        Command::Replay { rev, workflow, limit, output } => {
            review::replay(place, rev.as_deref(), workflow, limit, output).await
        }
        Command::Graph { workflow, format } => review::graph(place, &workflow, format).await,
        Command::Status { wait: Some(revision), timeout, output } => {
            operate::wait(place, &revision, timeout, output).await
        }
        Command::Status { output, .. } => operate::status(place, output).await,
        Command::Log { deploys: true, limit, output, .. } => operate::deploys(place, limit, output).await,
        Command::Log { id, limit, output, .. } => operate::log(place, id, limit, output).await,
        Command::Rollback { target, workflow, dry_run, yes, message, output } => {
            let destination = crate::services::authoring::Destination { dry_run, message, ..<_>::default() };
            operate::rollback(
                place,
                crate::services::authoring::Rollback { target, workflow, confirmed: yes, destination },
                output,
            )
            .await
        }
        Command::Runs { command, output } => operate::runs(place, command, output).await,
        Command::Approve { run, output } => operate::approve(place, run, output).await,
        Command::Token { command, output } => operate::token(place, command, output).await,
        Command::Store(command) => store::command(place, command).await,
        Command::Hook { name } => hook::command(place, name).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "flowpin", &mut script);
            output::raw(&String::from_utf8_lossy(&script));
            Ok(true)
        }
    }
}

/// A variable of the environment, where an empty one counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn program() -> Result<PathBuf> {
    std::env::current_exe().map_err(Error::io("find", "flowpin".as_ref()))
}

fn channels() -> Channels {
    let telegram = variable("FLOWPIN_TELEGRAM_TOKEN").map(|token| Telegram {
        api: variable("FLOWPIN_TELEGRAM_URL").unwrap_or_else(|| "https://api.telegram.org".to_owned()),
        token: token.trim().to_owned(),
        chat: variable("FLOWPIN_TELEGRAM_CHAT"),
    });
    Channels::new(telegram, variable("FLOWPIN_NOTIFY_URL"))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(Error::io("read", path))
}

impl Place {
    fn folder(&self) -> PathBuf {
        self.repo.clone().or_else(|| std::env::current_dir().ok()).unwrap_or_else(|| ".".into())
    }

    fn repo(&self) -> Result<Repo> {
        Ok(Repo::discover(&self.folder())?)
    }

    fn branch(&self) -> Result<Option<String>> {
        match &self.branch {
            Some(branch) if !git::is_branch_name(branch) => {
                Err(Error::invalid(format!("`{branch}` can't be the name of a branch")))
            }
            branch => Ok(branch.clone()),
        }
    }

    /// What the repository was last served with, and `--branch` over that.
    fn settings(&self, repo: &Repo) -> Result<Settings> {
        let settings = Settings::load(repo)?;
        Ok(Settings { branch: self.branch()?.unwrap_or(settings.branch.clone()), ..settings })
    }

    async fn open(&self, repo: Repo, mode: Mode) -> Result<Arc<App>> {
        let settings = self.settings(&repo)?;
        App::open(Setup {
            repo,
            settings,
            mode,
            database: self.database.clone(),
            channels: channels(),
            serves_http: false,
        })
        .await
    }

    /// Says so where a command that is about a daemon runs in a clone that none has served, which is an easy slip.
    fn unserved_clone(&self) -> Option<Error> {
        let repo = self.repo().ok().filter(|repo| self.database.is_none() && !repo.state_dir().exists())?;
        repo.setting("remote.origin.url")?;
        let error =
            Error::not_found("no daemon has served this clone, so it has no deploys, runs or tokens of its own");
        Some(error.hint("pass `--server URL`, or the daemon's `--repo`"))
    }

    /// For commands that mean the daemon's own runs or tokens.
    async fn open_store(&self, mode: Mode) -> Result<Arc<App>> {
        let repo = self.repo()?;
        self.unserved_clone().inspect(|slip| output::aside(format!("note: {slip}")));
        if self.database.is_none() && self.settings(&repo)?.external_database {
            return Err(Error::invalid(
                "this repository is served with `--database`, so its runs and tokens are there",
            )
            .hint("pass the same `--database`, set FLOWPIN_DATABASE, or use `--server`"));
        }
        self.open(repo, mode).await
    }
}
