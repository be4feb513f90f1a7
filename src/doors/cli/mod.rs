//! The command-line door. Only this module reads the environment or prints.

mod agent_hook;
mod audit;
mod checking;
mod commands;
mod connect;
mod convert;
mod credentials;
mod deciding;
mod deploys;
mod editing;
mod environment;
mod exec;
mod hook;
mod import;
mod init;
mod login;
mod output;
mod person;
mod place;
mod proposals;
mod provider;
mod rename;
mod review;
mod runs;
mod serve;
mod signal;
mod skill;
mod source;
mod stats;
mod status;
mod store;
mod terminal;
mod tokens;
mod trial;
mod work;

use std::process::ExitCode;

use clap::Parser;
use tracing_subscriber::EnvFilter;

use self::commands::{Cli, Command};
use self::prelude::*;
use crate::adapters::threads::catching_panics;
use crate::doors::wording::Reader;
use crate::model::error::ErrorKind;

/// Texts that include each other are rendered by recursion, as deep as the nesting limit.
const STACK_BYTES: usize = 16 << 20;

/// What nearly every command needs.
mod prelude {
    pub(super) use super::environment::{one_of, program, variable};
    pub(super) use super::output::{self, Answer, Format, Output};
    pub(super) use super::place::Place;
    pub(super) use crate::model::error::{Error, Result};
    pub(super) use crate::model::words;
}

/// Runs the `flowpin` command with the arguments of this process.
pub fn main() -> ExitCode {
    let Cli { place, command } = match Cli::try_parse() {
        Ok(cli) => cli,
        // This is also how `--help` and `--version` arrive.
        Err(message) => return exit_code(Ok(output::usage(&message))),
    };
    start_logging(&command);
    let mut builder = match command {
        Command::Serve(_) | Command::Mcp(_) | Command::Work(_) | Command::Trial(_) => {
            tokio::runtime::Builder::new_multi_thread()
        }
        _ => tokio::runtime::Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().thread_stack_size(STACK_BYTES).build();
    let answer = runtime.map_err(|error| Error::unavailable(format!("could not start: {error}"))).and_then(|runtime| {
        let answer = runtime.block_on(catching_panics(command.run(&place)));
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
        Command::Serve(_) | Command::Mcp(_) => logs.with_env_filter(filter("warn,rmcp=off,flowpin=info")).init(),
        // A command prints a failure of the store as its own error.
        _ => logs
            .without_time()
            .with_level(false)
            .with_env_filter(filter("error,flowpin::services::deploy::walk=info,flowpin::adapters::store=off"))
            .init(),
    }
}
