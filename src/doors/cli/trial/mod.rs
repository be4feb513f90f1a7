//! `trial`: a change, tried on real agents.

mod new;
mod report;

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::json;
use tokio_util::sync::CancellationToken;

use self::report::ReportFormat;
use super::environment::stop_signal;
use super::prelude::*;
use super::work::{AgentOptions, DEFAULT_TOKENS};
use crate::model::figures::Finding;
use crate::model::workflow::value;
use crate::services::api::PostTrials;
use crate::services::files::Revisions;
use crate::services::trials::{self, Plan, Terms};
use crate::services::worker::{Agent, Setup};

#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true)]
pub struct Options {
    #[command(subcommand)]
    command: Option<Command>,
    /// BASE...HEAD, or a revision to compare the work tree with [default: HEAD]
    revisions: Option<String>,
    /// Only this workflow, even if it hasn't changed; repeatable
    #[arg(long, value_name = "ID")]
    workflow: Vec<String>,
    /// The runs of each trial on each side
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=100))]
    repeat: u8,
    /// Make this many runs at a time
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// For all runs together, cached ones included
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TOKENS)]
    max_tokens: u64,
    /// Where runs are kept, to be read and reused [default: inside the git directory]
    #[arg(long, value_name = "DIR")]
    results: Option<PathBuf>,
    /// Reuse no run
    #[arg(long)]
    fresh: bool,
    /// How to report
    #[arg(long, value_enum, default_value = "text")]
    format: ReportFormat,
    #[command(flatten)]
    agent: AgentOptions,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Draft a trial from a real run that went wrong
    New(new::Options),
}

pub async fn command(place: &Place, options: Options) -> Answer {
    match options.command {
        Some(Command::New(options)) => new::command(place, options).await,
        None => try_change(place, &options).await,
    }
    .map_err(output::never_a_no)
}

async fn try_change(place: &Place, options: &Options) -> Answer {
    let (repo, setup) = (place.repo()?, options.agent.setup(PathBuf::new(), None, u64::MAX));
    let post = async |workflows| {
        let agent = setup.agent.client().unwrap_or("command").to_owned();
        if place.server().is_some() { place.ask(PostTrials { workflows, agent }).await } else { Ok(()) }
    };
    // A wrong token shows before anything is spent.
    let unposted = "to post nothing, leave `--server` out, and unset FLOWPIN_SERVER";
    post(Vec::new()).await.map_err(|error| Error::unavailable(error.message).hint(unposted))?;

    let (stop, signal) = (CancellationToken::new(), stop_signal()?);
    let stopper = stop.clone();
    tokio::spawn(async move {
        signal.await;
        stopper.cancel();
    });
    let revisions = Revisions::parse(options.revisions.as_deref(), None)?;
    let plan = stop.run_until_cancelled(Plan::make(&repo, &revisions, &options.workflow)).await;
    let plan = plan.ok_or_else(|| Error::unavailable("the trial was interrupted"))??;
    warn_of_slips(&plan, &setup);
    let results = options.results.clone().map_or_else(|| repo.make_state_dir().map(|it| it.join("trials")), Ok)?;
    let terms = Terms {
        agent_digest: if plan.contests.is_empty() { String::new() } else { agent_digest(&setup).await? },
        setup: setup.clone(),
        repeat: options.repeat.into(),
        jobs: options.jobs.into(),
        tokens: options.max_tokens,
        results: std::path::absolute(&results).map_err(Error::io("find", &results))?,
        may_reuse: !options.fresh,
    };
    let report = trials::run(&plan, &terms, &stop, |news| output::aside(words::one_line(news))).await?;
    report::print(&report, options.format)?;

    let mut workflows = report.workflows;
    let is_worse = workflows.iter().any(|it| it.verdict == Finding::Worse);
    let gap =
        workflows.iter().find_map(|it| Some(format!("a side has no graded run of the trial `{}`", it.unpaired()?)));
    workflows.retain(|it| it.base.runs > 0 && it.head.runs > 0);
    post(workflows).await.map_err(|error| error.hint("the runs are kept, so the same command only posts them"))?;
    match gap.filter(|_| !is_worse) {
        Some(gap) => Err(Error::unavailable(gap).hint("the report says why")),
        None => Ok(!is_worse),
    }
}

async fn agent_digest(Setup { agent, allowed, limits, .. }: &Setup) -> Result<String> {
    let environment = std::env::vars_os().map(|pair| <[_; 2]>::from(pair).map(|it| it.to_string_lossy().into_owned()));
    let models: BTreeSet<_> = environment.filter(|[name, _]| name.ends_with("MODEL")).collect();
    let allowed: BTreeSet<_> = allowed.iter().collect();
    let flowpin = env!("CARGO_PKG_VERSION");
    Ok(value::digest(&json!([agent.identity().await?, models, allowed, limits.steps, limits.time, flowpin])))
}

/// Those that would make errors of the runs, perhaps only after much has been spent.
fn warn_of_slips(plan: &Plan, setup: &Setup) {
    let workflows = plan.contests.iter().flat_map(|it| &it.versions).flat_map(|version| version.catalog.workflows());
    let programs = workflows.flat_map(|it| &it.nodes).filter_map(|node| node.command()?.words.first());
    let programs = programs
        .map(|word| word.sole_skill().map_or(word.source().to_owned(), |it| format!("skill:{}/{}", it.name, it.path)));
    let barred: BTreeSet<String> = programs.filter(|it| !it.contains("{{") && !setup.allowed.contains(it)).collect();
    if !barred.is_empty() {
        let names = words::listed(barred, 10);
        output::aside(format!(
            "warning: `--allow` doesn't name {names}, so a run that comes to such a command is an error"
        ));
    }
    if let Agent::Command(line) = &setup.agent
        && let Some(script) =
            shlex::split(line).into_iter().flatten().map(PathBuf::from).find(|it| it.is_relative() && it.is_file())
    {
        output::aside(format!(
            "warning: the agent runs in a scratch folder, so give the whole path of `{}`",
            script.display()
        ));
    }
}
