//! `work`: a worker that drives a headless agent.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::environment::{channels, state_folder, stop_signal};
use super::person::Person;
use super::place::ask_server;
use super::prelude::*;
use super::terminal::starting_variables;
use crate::doors::times::duration;
use crate::doors::wording::Reader;
use crate::model::access::Caller;
use crate::model::agent::headless::Headless;
use crate::model::engine::Prompt;
use crate::model::ids::RunId;
use crate::model::run::RunSummary;
use crate::model::workflow::model::Ending;
use crate::services::api::Remote;
use crate::services::daemon::Daemon;
use crate::services::worker::{Agent, Finish, Host, Limits, Setup, Worker};

pub const DEFAULT_TOKENS: u64 = 20_000_000;
const REQUEST_TIMEOUT: Duration = Duration::from_mins(2);

#[derive(clap::Args)]
pub struct Options {
    /// ID, or ID@PIN
    #[arg(conflicts_with = "resume")]
    workflow: Option<String>,
    /// What the user asks for. The agent gets it with its first task
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Starting variables, as a JSON object
    #[arg(long, value_name = "JSON", requires = "workflow")]
    variables: Option<String>,
    /// Carry on with an open run
    #[arg(long, value_name = "RUN")]
    resume: Option<RunId>,
    /// Without a workflow, end once there is no child to claim
    #[arg(long, conflicts_with_all = ["workflow", "resume"])]
    until_idle: bool,
    /// Work on this many children at a time, each in a git worktree of its own [default: one, in this folder]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    jobs: Option<u8>,
    #[command(flatten)]
    agent: AgentOptions,
    /// Stop a run once it and its children have used this many, cached ones included
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TOKENS)]
    max_tokens: u64,
    #[command(flatten)]
    output: Output,
}

/// Which agent works, and within what bounds.
#[derive(clap::Args)]
pub struct AgentOptions {
    /// The client to drive, which has to be on the PATH
    #[arg(long, value_name = "CLIENT", value_parser = one_of(Headless::ALL, Headless::name), required_unless_present = "agent_command")]
    agent: Option<Headless>,
    /// A shell line to run for each task: it reads the task, and prints the answer as JSON
    #[arg(long, value_name = "CMD", conflicts_with_all = ["agent", "client_options"])]
    agent_command: Option<String>,
    /// A program that command nodes may run, as they name it; repeatable
    #[arg(long, value_name = "PROGRAM", value_delimiter = ',')]
    allow: Vec<String>,
    /// Stop a run that needs more tasks and commands than this
    #[arg(long, value_name = "N", default_value_t = 200)]
    max_steps: usize,
    /// Stop a run after this long, with its waits and its children
    #[arg(long, value_name = "TIME", value_parser = duration, default_value = "4h")]
    max_time: Duration,
    /// For the client, such as its model and its permissions
    #[arg(last = true)]
    client_options: Vec<String>,
}

impl AgentOptions {
    pub fn setup(&self, folder: PathBuf, jobs: Option<usize>, tokens: u64) -> Setup {
        let agent = match self.agent {
            Some(client) => Agent::Client(client, self.client_options.clone()),
            None => Agent::Command(self.agent_command.clone().unwrap_or_default()),
        };
        let limits = Limits { steps: self.max_steps, time: self.max_time, tokens };
        Setup { agent, folder, state_folder: state_folder(), allowed: self.allow.clone(), jobs, limits }
    }
}

/// Where the runs are kept.
enum Link {
    Server(String),
    Repository(Box<Daemon>),
}

struct Terminal {
    link: Link,
    person: Option<Person>,
}

fn name_of(run: &RunSummary) -> String {
    format!("[{} {}] {}", run.workflow_id, run.short_id(), run.current_node_id)
}

impl Host for Terminal {
    async fn call<O: Remote>(&self, operation: O) -> Result<O::Output> {
        match &self.link {
            Link::Server(server) => ask_server(server, &operation, REQUEST_TIMEOUT).await,
            Link::Repository(daemon) => daemon.api.call(&Caller::local(), operation).await,
        }
    }

    fn tell(&self, run: Option<&RunSummary>, news: &str) {
        let subject = run.map(|run| format!("{}: ", name_of(run))).unwrap_or_default();
        output::aside(format!("{subject}{}", words::one_line(news)));
    }

    async fn ask_person(&self, run: &RunSummary, prompt: &Prompt, faults: &[String]) -> Result<Value> {
        let (id, node, label) =
            (&run.execution_id, &run.current_node_id, run.waiting_for.as_deref().unwrap_or_default());
        if let Some(person) = &self.person
            && let Some(answer) = person.answer(&format!("{}: {label}", name_of(run)), prompt, faults).await
        {
            return Ok(answer);
        }
        Err(Error::refused(format!("run {id} is waiting for a person at `{node}`: {label}"))
            .hint("only a person answers that, so resume the run in a terminal"))
    }
}

pub async fn command(place: &Place, options: Options) -> Answer {
    work(place, options).await.map_err(output::never_a_no)
}

async fn work(place: &Place, options: Options) -> Answer {
    if options.prompt.is_some() && options.workflow.is_none() && options.resume.is_none() {
        return Err(Error::invalid("`--prompt` is for a run of this worker's own").hint("name the workflow to start"));
    }
    let stop = stop_signal()?;
    let link = match place.server() {
        Some(server) => Link::Server(server.to_owned()),
        None => {
            Link::Repository(Box::new(Daemon::for_one_client(place.repo()?, &place.overrides()?, channels()).await?))
        }
    };
    let folder = std::env::current_dir().map_err(Error::io("find", "the current folder".as_ref()))?;
    let setup = options.agent.setup(folder, options.jobs.map(usize::from), options.max_tokens);
    let worker = Worker::new(Terminal { link, person: Person::at_the_terminal() }, setup)?;

    let mut run = options.resume.clone();
    let ended = tokio::select! {
        ended = drive(&worker, &options, &mut run) => ended,
        () = stop => Err(Error::unavailable("the worker was interrupted")),
    };
    worker.quit().await;
    match (ended, run) {
        (Ok(Some(finish)), _) => report(&finish, options.output),
        (Ok(None), _) => Ok(true),
        (Err(error), Some(run)) if options.resume.is_none() => {
            if options.output.format == Format::Json {
                output::json(&serde_json::json!({"executionId": run, "error": Reader::Terminal.json(&error)}));
            }
            let first = Reader::Terminal.hint(&error).map(|hint| format!("{hint}. ")).unwrap_or_default();
            Err(error.hint(format!("{first}To carry on, pass `--resume {run}` in place of the workflow")))
        }
        (Err(error), _) => Err(error),
    }
}

/// `run` is set as soon as there is one.
async fn drive(worker: &Worker<Terminal>, options: &Options, run: &mut Option<RunId>) -> Result<Option<Finish>> {
    let request = options.prompt.as_deref();
    if let Some(workflow) = &options.workflow {
        let variables = starting_variables(options.variables.as_deref())?;
        let started = run.insert(worker.start(workflow.as_str().into(), variables, request).await?);
        output::aside(format!("Started run {started}"));
    }
    match run {
        Some(run) => worker.finish(run, request).await.map(Some),
        None => worker.serve(options.until_idle).await.map(|()| None),
    }
}

fn report(finish: &Finish, out: Output) -> Answer {
    let run = &finish.run;
    out.print(finish, |Finish { output, usage, .. }| {
        output::line(format!("Run {} of {}@{} {}", run.execution_id, run.workflow_id, run.version, run.verdict()));
        if !output.is_empty() {
            output::line(format!("{:#}", Value::Object(output.clone())));
        }
        if !usage.is_empty() {
            output::line(usage.to_string());
        }
    });
    let stopped = || Error::unavailable(format!("the run was stopped at `{}`", run.current_node_id));
    Ok(run.outcome.ok_or_else(stopped)? == Ending::Success)
}
