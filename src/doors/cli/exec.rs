//! `exec`: runs the command of a run's open task, and reports what came of it.

use std::time::{Duration, Instant};

use url::Url;

use super::environment::stop_signal;
use super::place::exchange;
use super::prelude::*;
use crate::adapters::command::{Stream, Surroundings};
use crate::adapters::{system, web};
use crate::model::error::{Code, ErrorKind};
use crate::model::evidence::Conclusion;
use crate::model::evidence::command::{Order, Report};
use crate::services::api::{ExecKey, Execution, GetOrder, ReportCommand, Reported, ensure_ordered};
use crate::services::exec::carry_out;

/// How long the daemon may be down: before the command, and after it, when there is a result to lose.
const PATIENCE_TO_ASK: Duration = Duration::from_secs(10);
const PATIENCE_TO_REPORT: Duration = Duration::from_mins(5);
const PAUSE: Duration = Duration::from_millis(500);
const REQUEST_TIMEOUT: Duration = Duration::from_mins(1);

#[derive(clap::Args)]
pub struct Exec {
    /// From the task. It works for that task only, and needs no token
    url: Url,
    /// The command, as the task gives it
    #[arg(last = true, required = true)]
    words: Vec<String>,
}

/// Where the run is kept.
enum Source {
    Daemon(Url),
    /// For an agent that has flowpin over stdio.
    Repository(Place, ExecKey),
}

pub async fn command(place: &Place, options: Exec) -> Answer {
    execute(place, options).await.map_err(output::never_a_no)
}

async fn execute(place: &Place, Exec { url, words }: Exec) -> Answer {
    let source = Source::at(url, place)?;
    let order = patiently(PATIENCE_TO_ASK, async || source.order().await).await?;
    ensure_ordered(&order, &words)?;
    let report = run_here(&order).await?;
    let execution = Execution { id: system::secret()?, words, report };
    let reporting = patiently(PATIENCE_TO_REPORT, async || source.report(&execution).await);
    let Reported { concluded, step } = until_stopped(reporting).await??;
    let pending =
        || format!("{concluded}\nThe result is stored. `session` with action `current_step` gives the next task.");
    output::line(format!("\n{}", step.unwrap_or_else(pending)));
    match concluded.conclusion {
        Conclusion::Passed => Ok(true),
        Conclusion::Failed => Ok(false),
        Conclusion::NotChecked | Conclusion::TimedOut => {
            Err(Error::unavailable(concluded.to_string()).code(Code::NotChecked))
        }
    }
}

/// Runs the order's command in the current folder, with its output on this process's own.
pub async fn run_here(order: &Order) -> Result<Report> {
    let folder = std::env::current_dir().map_err(Error::io("find", "the current folder".as_ref()))?;
    let show = |stream: Stream, bytes: &[u8]| output::pass_on(bytes, stream == Stream::Error);
    until_stopped(carry_out(order, &Surroundings { folder, variables: Vec::new() }, show)).await
}

async fn until_stopped<T>(work: impl Future<Output = T>) -> Result<T> {
    let stop = stop_signal()?;
    tokio::select! {
        done = work => Ok(done),
        () = stop => Err(Error::unavailable("flowpin was interrupted before the run had the result")
            .hint("run the line again, with more time or in the background")),
    }
}

async fn patiently<T>(patience: Duration, call: impl AsyncFn() -> Result<T>) -> Result<T> {
    let (began, mut has_said_so) = (Instant::now(), false);
    loop {
        match call().await {
            Err(error) if error.kind == ErrorKind::Unavailable && began.elapsed() < patience => {
                if !std::mem::replace(&mut has_said_so, true) {
                    output::aside(format!(
                        "note: {}; trying again for {}",
                        error.message,
                        humantime::format_duration(patience)
                    ));
                }
                tokio::time::sleep(PAUSE).await;
            }
            result => return result,
        }
    }
}

impl Source {
    fn at(url: Url, place: &Place) -> Result<Self> {
        let foreign =
            || Error::invalid("this is not the URL of a command").hint("run the line of the task exactly as it is");
        let parts: Vec<&str> = url.path().rsplitn(4, '/').collect();
        let [secret, run, "exec", _] = parts[..] else { return Err(foreign()) };
        match url.scheme() {
            "http" | "https" => Ok(Self::Daemon(url)),
            "file" => {
                let repo = url.to_file_path().ok().and_then(|path| Some(path.ancestors().nth(3)?.to_owned()));
                let path = url.query_pairs().find(|(key, _)| key == "path").map(|(_, path)| path.into_owned());
                let (repo, path) = (Some(repo.ok_or_else(foreign)?), path.or(Some(".".to_owned())));
                let place = Place { repo, path, branch: None, database: place.database.clone(), server: None };
                Ok(Self::Repository(place, ExecKey { run: run.into(), secret: secret.to_owned() }))
            }
            _ => Err(foreign()),
        }
    }

    async fn order(&self) -> Result<Order> {
        match self {
            Self::Daemon(url) => exchange(client(url)?.get(url.clone()).timeout(REQUEST_TIMEOUT), UNREACHABLE).await,
            Self::Repository(place, key) => place.call(GetOrder(key.clone())).await,
        }
    }

    async fn report(&self, execution: &Execution) -> Result<Reported> {
        match self {
            Self::Daemon(url) => {
                exchange(client(url)?.post(url.clone()).timeout(REQUEST_TIMEOUT).json(execution), UNREACHABLE).await
            }
            Self::Repository(place, key) => place.call(ReportCommand(key.clone(), execution.clone())).await,
        }
    }
}

const UNREACHABLE: &str = "run the line again once the daemon is back; a sandbox has to let it reach the URL";

fn client(url: &Url) -> Result<reqwest::Client> {
    web::client_for(url.as_str()).map_err(Error::unavailable)
}
