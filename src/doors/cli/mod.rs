//! The command-line door. Only this module reads the environment or prints.

mod args;
mod audit;
mod channels;
mod checking;
mod convert;
mod deciding;
mod deploys;
mod editing;
mod hook;
mod lsp;
mod output;
mod place;
mod proposals;
mod rename;
mod review;
mod runs;
mod serve;
mod source;
mod stats;
mod store;
mod terminal;
mod tokens;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use tracing_subscriber::EnvFilter;

use self::args::{Cli, Command, Format, Place};
use crate::adapters::git::Repo;
use crate::adapters::threads::catching_panics;
use crate::doors::wording::Reader;
use crate::model::error::{Error, ErrorKind, Result};
use crate::services::init;

/// Texts that include each other are rendered by recursion, as deep as the nesting limit.
const STACK_BYTES: usize = 16 << 20;

/// Whether the answer is yes.
type Answer = Result<bool>;

/// Runs the `flowpin` command with the arguments of this process.
pub fn main() -> ExitCode {
    let Cli { place, command } = match Cli::try_parse() {
        Ok(cli) => cli,
        // This is also how `--help` and `--version` arrive.
        Err(message) => return exit_code(Ok(output::usage(&message))),
    };
    start_logging(&command);
    let mut builder = match command {
        Command::Serve(_) | Command::Mcp { .. } => tokio::runtime::Builder::new_multi_thread(),
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().thread_stack_size(STACK_BYTES).build();
    let answer = runtime.map_err(|error| Error::unavailable(format!("could not start: {error}"))).and_then(|runtime| {
        let answer = runtime.block_on(catching_panics(dispatch(&place, command)));
        // A read of standard input that is still blocked must not hold the exit up.
        runtime.shutdown_background();
        answer
    });
    exit_code(answer.map(|yes| u8::from(!yes)))
}

fn exit_code(code: Result<u8>) -> ExitCode {
    match code.and_then(|code| output::finish().map(|()| code)) {
        Ok(code) => code.into(),
        Err(error) => {
            output::aside(format!("error: {}", Reader::Terminal.text(&error)));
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
        Command::Serve(_) | Command::Mcp { .. } => logs.with_env_filter(filter("warn,rmcp=off,flowpin=info")).init(),
        // A command prints a failure of the store as its own error.
        _ => logs
            .without_time()
            .with_level(false)
            .with_env_filter(filter("error,flowpin::services::deploy::walk=info,flowpin::adapters::store=off"))
            .init(),
    }
}

async fn dispatch(place: &Place, command: Command) -> Answer {
    match command {
        Command::Init { dir } => {
            make_project(&dir.unwrap_or_else(|| {
                place.folder().join(place.path.as_deref().unwrap_or_default()).components().collect()
            }))
        }
        Command::Serve(options) => serve::http(place, options).await,
        Command::Mcp { tools } => serve::stdio(place, tools).await,
        Command::Run { workflow, variables } => terminal::run(place, &workflow, variables.as_deref()).await,
        Command::Check(options) => checking::check(place, &options).await,
        Command::Explain { rule } => checking::explain(rule.as_deref()),
        Command::Test(options) => checking::test(place, &options),
        Command::Diff(options) => review::diff(place, &options).await,
        Command::Apply { file, changes } => editing::apply(&file, &changes),
        Command::Convert(options) => convert::command(place, &options),
        Command::Rename(options) => rename::command(place, options).await,
        Command::Lsp(options) => lsp::command(place, options).await,
        Command::MergeDriver { base, ours, theirs } => editing::merge(&base, &ours, &theirs),
        Command::Textconv { file } => review::textconv(&file),
        Command::Replay { rev, workflow, limit, output } => {
            review::replay(place, rev.as_deref(), workflow, limit, output).await
        }
        Command::Graph { workflow, format } => review::graph(place, &workflow, format).await,
        Command::Status { wait: Some(revision), timeout, output } => {
            deploys::wait(place, &revision, timeout, output).await
        }
        Command::Status { output, .. } => deploys::status(place, output).await,
        Command::Log { deploys: true, limit, output, .. } => deploys::deploys(place, limit, output).await,
        Command::Log { id, limit, output, .. } => deploys::releases(place, id, limit, output).await,
        Command::Rollback(options) => deploys::roll_back(place, options).await,
        Command::Promote(options) => channels::promote(place, options).await,
        Command::Stats(options) => stats::command(place, options).await,
        Command::Proposals { command, output } => proposals::command(place, command, output).await,
        Command::Runs { command, output } => runs::command(place, command, output).await,
        Command::Approve { lock, comment, output } => deciding::approve(place, lock, comment, output).await,
        Command::Decline { lock, reason, output } => deciding::decline(place, lock, reason, output).await,
        Command::Audit { since, limit, output } => audit::list(place, since, limit, output).await,
        Command::Token { command, output } => tokens::command(place, command, output).await,
        Command::Store(command) => store::command(place, command).await,
        Command::Hook { name } => hook::command(place, name).await,
        Command::KeepTurn { git } => Ok(Repo::discover(&place.folder())?.keep_turn_for(git).map(|()| true)?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "flowpin", &mut script);
            output::raw(&String::from_utf8_lossy(&script));
            Ok(true)
        }
    }
}

fn make_project(folder: &Path) -> Answer {
    let is_repository = init::create(folder, &program()?)?.project().is_top();
    let folder = folder.display().to_string();
    let quoted = shlex::try_quote(&folder).unwrap_or_default();
    output::line(match is_repository {
        true => format!("Made a repository in {folder}. To serve it:\n\n    flowpin serve --repo {quoted}"),
        false => format!(
            "Made a project in {folder}, which is part of the repository around it. To serve it:\n\n    \
             git add {quoted} && git commit -m 'Add workflows'\n    flowpin serve --repo {quoted}\n\n\
             GitHub runs the job in its `.github/` only once you move that to the top of the repository."
        ),
    });
    Ok(true)
}

/// A variable of the environment, where an empty one counts as unset.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// This binary.
fn program() -> Result<PathBuf> {
    std::env::current_exe().map_err(Error::io("find", "flowpin".as_ref()))
}
