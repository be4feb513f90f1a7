//! The commands that read or act on a deployment, in a repository or through `--server`.

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::args::{Format, Output, Place, RunsCommand, TokenCommand};
use super::{Answer, output, variable};
use crate::adapters::delivery;
use crate::adapters::store::{RunFilter, Token};
use crate::model::words::{self, short};
use crate::services::access::Caller;
use crate::services::authoring::{Rollback, RolledBack};
use crate::services::deploy::Mode;
use crate::services::deploy::status::{LoggedDeploy, LoggedRelease, Status};
use crate::services::error::{Error, ErrorKind, Result};
use crate::services::operations::Operation;
use crate::services::runs::{HistoryEntry, Migration, RunDetails, RunList, RunSummary};
use crate::services::{app, system};

const WAIT_POLL: Duration = Duration::from_millis(200);
const SERVER_TIMEOUT: Duration = Duration::from_secs(600);

pub fn typed<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value)
        .map_err(|error| Error::invalid(format!("the answer is not what this flowpin expects: {error}")))
}

pub async fn ask(place: &Place, operation: Operation) -> Result<Value> {
    let Some(server) =
        place.server.as_ref().filter(|_| place.repo.is_none() || variable("FLOWPIN_SERVER") != place.server)
    else {
        let is_served = || place.repo().is_ok_and(|repo| app::sqlite_path(&repo).exists()) || place.database.is_some();
        let app = match &operation {
            Operation::CreateToken { .. } => place.open_store(Mode::Record).await?,
            // In a clone that is never served, a rollback is only a commit.
            Operation::Rollback(request) if is_served() && !request.destination.dry_run => {
                place.open_store(Mode::Record).await?
            }
            Operation::Verdict { .. } if let Some(slip) = place.unserved_clone() => return Err(slip),
            operation if operation.needs_store() => place.open_store(Mode::Observe).await?,
            _ => place.open(place.repo()?, Mode::Observe).await?,
        };
        return operation.perform(&app, &Caller::local()).await;
    };
    let body = json!(operation);
    let url = format!("{}/api/{}", server.trim_end_matches('/'), body["operation"].as_str().unwrap_or_default());
    let request = delivery::client().map_err(Error::unavailable)?.post(url).timeout(SERVER_TIMEOUT).json(&body);
    let request =
        variable("FLOWPIN_TOKEN").into_iter().fold(request, |request, token| request.bearer_auth(token.trim()));
    let unreachable = |error: reqwest::Error| {
        let cause = words::causes(&error.without_url());
        Error::unavailable(format!("could not reach the daemon: {cause}"))
            .hint("`--server` takes its URL, such as http://127.0.0.1:7420")
    };
    let response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    match response.json::<Value>().await {
        Ok(answer) if status.is_success() => Ok(answer),
        answer => {
            Err(answer.ok().and_then(|mut answer| typed(answer.get_mut("error")?.take()).ok()).unwrap_or_else(|| {
                Error::unavailable(format!("the server answered {status}, and not as flowpin does"))
                    .hint("check `--server`")
            }))
        }
    }
}

/// Asks, prints the answer as JSON or through `print`, and gives it. `key` picks the part that `print` takes.
async fn report<T: DeserializeOwned>(
    place: &Place,
    operation: Operation,
    out: Output,
    key: Option<&str>,
    print: impl FnOnce(&T),
) -> Result<T> {
    let answer = ask(place, operation).await?;
    let value = typed(key.map_or(&answer, |key| &answer[key]).clone())?;
    match out.format {
        Format::Json => output::json(&answer),
        Format::Text => print(&value),
    }
    Ok(value)
}

/// What a revision means in the clone at hand, since `HEAD` is another commit on the server.
pub fn local_commit(place: &Place, revision: &str) -> String {
    let commit = place.repo().ok().and_then(|repo| repo.reader().revision(revision));
    commit.map_or(revision.to_owned(), |commit| commit.to_string())
}

pub async fn status(place: &Place, out: Output) -> Answer {
    if place.server.is_none() && place.unserved_clone().is_some() {
        output::aside(
            "note: no daemon has served this clone, so this is what one would serve; `--server URL` asks one",
        );
    }
    report(place, Operation::Status, out, None, print_status).await.map(|_| true)
}

fn print_status(status: &Status) {
    let forced = if status.force_pushed { " (after a force-push)" } else { "" };
    match &status.deployed {
        Some(commit) => output::line(format!(
            "Deployed: {} {}{forced}",
            short(commit),
            status.subject.as_deref().unwrap_or_default()
        )),
        None => output::line("Deployed: nothing"),
    }
    if let Some(follow) = &status.follow {
        let age =
            follow.stale_seconds.map(|seconds| humantime::format_duration(Duration::from_secs(seconds.unsigned_abs())));
        output::line(format!(
            "Follows:  {}, {}",
            follow.url,
            age.map_or("never fetched".to_owned(), |age| format!("last fetched {age} ago"))
        ));
        follow.error.iter().for_each(|error| output::line(format!("Stale:    {error}")));
    }
    status.reason.iter().for_each(|reason| output::line(format!("Not live: {reason}")));
    output::line("");
    output::diagnostics(&status.diagnostics, None);
    let workflows = status.workflows.iter().map(|it| [it.id.clone(), it.version.clone(), words::clip(&it.name, 60)]);
    let playbooks = status
        .playbooks
        .iter()
        .map(|it| [format!("playbook {}", it.id), it.version.clone(), words::clip(&it.description, 60)]);
    output::table(workflows.chain(playbooks));
}

pub async fn wait(place: &Place, revision: &str, timeout: Duration, out: Output) -> Answer {
    let (revision, began) = (local_commit(place, revision), Instant::now());
    let deploy: LoggedDeploy = loop {
        let obstacle = match ask(place, Operation::Verdict { revision: revision.clone() }).await {
            Ok(Value::Null) => "the daemon has not seen it".to_owned(),
            Ok(verdict) => break typed(verdict)?,
            // The daemon may be restarting.
            Err(error) if error.kind == ErrorKind::Unavailable => error.message,
            Err(error) => return Err(error),
        };
        if began.elapsed() >= timeout {
            return Err(Error::unavailable(format!("gave up waiting for {}: {obstacle}", short(&revision)))
                .hint("was it pushed to the deploy branch?"));
        }
        tokio::time::sleep(WAIT_POLL).await;
    };
    match out.format {
        Format::Json => output::json(&deploy),
        Format::Text => {
            output::line(format!("{} {}", short(&revision), if deploy.accepted { "is live" } else { "was refused" }));
            deploy.releases.iter().for_each(output::line);
            output::diagnostics(&deploy.diagnostics, None);
        }
    }
    Ok(deploy.accepted)
}

pub async fn log(place: &Place, id: Option<String>, limit: Option<usize>, out: Output) -> Answer {
    let print = |releases: &Vec<LoggedRelease>| {
        let row = |it: &LoggedRelease| {
            let state = if it.current {
                "current"
            } else if it.yanked {
                "yanked"
            } else {
                ""
            };
            [short(&it.commit), it.time.get(..10).unwrap_or_default(), state, &it.summary].map(str::to_owned)
        };
        output::table(releases.iter().map(row));
    };
    report(place, Operation::Log { id, limit }, out, Some("releases"), print).await.map(|_| true)
}

pub async fn deploys(place: &Place, limit: Option<usize>, out: Output) -> Answer {
    let print = |deploys: &Vec<LoggedDeploy>| {
        for LoggedDeploy { commit, accepted, force_pushed, time, pusher, subject, releases, diagnostics } in deploys {
            let verdict = if !accepted {
                "refused"
            } else if *force_pushed {
                "force-pushed"
            } else {
                "accepted"
            };
            output::line(format!("{} {time} {verdict}, from {pusher}: {subject}", short(commit)));
            let faults = diagnostics.iter().map(|it| format!("{}:{}:{}: {}", it.path, it.line, it.column, it.message));
            releases.iter().cloned().chain(faults).for_each(|line| output::line(format!("    {line}")));
        }
    };
    report(place, Operation::Deploys { limit }, out, Some("deploys"), print).await.map(|_| true)
}

pub async fn rollback(place: &Place, request: Rollback, out: Output) -> Answer {
    let print = |RolledBack { committed, runs }: &RolledBack| {
        match &committed.commit {
            Some(commit) => output::line(format!("Committed {} on `{}`", short(commit), committed.branch)),
            None if committed.changed => output::line("Dry run: nothing was written"),
            None => output::line("Nothing to restore: the files are already the same"),
        }
        committed.releases.iter().chain(&committed.files).for_each(|line| output::line(format!("  {line}")));
        if !runs.is_empty() {
            output::line("\nThese runs carry on with the withdrawn version; `flowpin runs migrate` moves them:");
            print_runs(runs);
        }
    };
    report(place, Operation::Rollback(request), out, None, print).await.map(|_| true)
}

fn print_runs(runs: &[RunSummary]) {
    output::table(runs.iter().map(|run| {
        let waiting = run.waiting_for.as_ref().map(|reason| format!("waits for a person: {reason}"));
        let remark = words::clip(&waiting.or(run.note.clone()).unwrap_or_default(), 80);
        let workflow = format!("{}@{}", run.workflow_id, run.version);
        [
            run.execution_id.as_str(),
            &workflow,
            run.status.name(),
            &run.current_node_id,
            &run.owner,
            &run.updated_at,
            &remark,
        ]
        .map(str::to_owned)
    }));
}

#[derive(serde::Deserialize)]
struct ShownRun {
    #[serde(flatten)]
    details: RunDetails,
    history: Vec<HistoryEntry>,
}

fn print_run(ShownRun { details, history }: &ShownRun) {
    print_runs(std::slice::from_ref(&details.summary));
    output::line(format!("commit {}, {} playbooks\n", details.summary.commit, details.summary.playbooks));
    for entry in history {
        let trail = &entry.event.trail;
        let path = if trail.visited.is_empty() { String::new() } else { format!(" → {}", entry.event.node) };
        output::line(format!("{} {}{path}", entry.time, words::one_line(&entry.summary())));
        let sent = trail.sent.iter().map(|sent| format!("notification ({}): {}", sent.delivery.status(), sent.text));
        let remarks =
            sent.chain(trail.gaps.iter().map(|gap| format!("missing: {gap}"))).chain(trail.failures.iter().cloned());
        remarks.for_each(|remark| output::line(format!("    {}", words::clip(&words::one_line(&remark), 200))));
    }
}

pub async fn runs(place: &Place, command: Option<RunsCommand>, out: Output) -> Answer {
    let list = async |filter, limit, offset| {
        let print = |list: &RunList| {
            print_runs(&list.executions);
            output::aside(format!("{} of {}", list.executions.len(), words::count(list.total, "run")));
        };
        report(place, Operation::Runs { filter, limit, offset }, out, None, print).await.map(|_| true)
    };
    match command {
        None => list(RunFilter::default(), None, None).await,
        Some(RunsCommand::List { workflow, status, owner, waiting, limit, offset }) => {
            list(RunFilter { owner, workflow, statuses: typed(status.into_iter().collect())?, waiting }, limit, offset)
                .await
        }
        Some(RunsCommand::Show { run }) => {
            report(place, Operation::Run { id: run }, out, None, print_run).await.map(|_| true)
        }
        Some(RunsCommand::Cancel { run, reason }) => {
            let print =
                |run: &RunSummary| output::line(format!("Stopped {} at `{}`", run.execution_id, run.current_node_id));
            report(place, Operation::Cancel { id: run, reason }, out, None, print).await.map(|_| true)
        }
        Some(RunsCommand::Migrate { run, workflow, to, dry_run }) => {
            let operation = Operation::Migrate { id: run, workflow, to, dry_run };
            let print = |migrations: &Vec<Migration>| print_migrations(migrations, dry_run);
            Ok(report(place, operation, out, Some("migrations"), print).await?.iter().all(|it| it.problems.is_empty()))
        }
        Some(RunsCommand::Export { run }) => {
            report(place, Operation::Export { id: run }, out, None, output::json::<Value>).await.map(|_| true)
        }
        Some(RunsCommand::Prune { older_than, dry_run }) => {
            let print = |pruned: &Value| match dry_run {
                true => output::line(format!("Runs that would be deleted: {}", pruned["runs"])),
                false => output::line(format!("Runs deleted: {}. Commits let go: {}.", pruned["runs"], pruned["pins"])),
            };
            report(place, Operation::Prune { older_than_seconds: older_than.as_secs(), dry_run }, out, None, print)
                .await
                .map(|_| true)
        }
    }
}

fn print_migrations(migrations: &[Migration], dry_run: bool) {
    if migrations.is_empty() {
        output::line("There are no open runs of that workflow");
    }
    for Migration { execution_id, from, to, migrated, problems, .. } in migrations {
        let outcome = match (problems.is_empty(), migrated, dry_run) {
            (false, ..) => "doesn't fit",
            (_, true, _) => "moved",
            (.., true) => "fits",
            _ => "is already there",
        };
        output::line(format!("{execution_id} {from} → {to}: {outcome}"));
        problems.iter().for_each(|problem| output::line(format!("    {problem}")));
    }
}

pub async fn approve(place: &Place, id: String, out: Output) -> Answer {
    let print = |run: &RunSummary| {
        let reason = run.lock.as_ref().map(|lock| lock.reason.as_str()).unwrap_or_default();
        output::line(format!("Approved: {reason}\nThe run goes on at the agent's next step."));
    };
    report(place, Operation::Approve { id }, out, None, print).await.map(|_| true)
}

pub async fn token(place: &Place, command: TokenCommand, out: Output) -> Answer {
    match command {
        TokenCommand::Create { name, scope } => {
            let operation = Operation::CreateToken { name, scope: typed(scope.into())? };
            report(place, operation, out, Some("token"), |token: &String| output::line(token)).await.map(|_| true)
        }
        TokenCommand::Revoke { name } => {
            let print = |name: &String| output::line(format!("Revoked {name}"));
            report(place, Operation::RevokeToken { name }, out, Some("revoked"), print).await.map(|_| true)
        }
        TokenCommand::List => {
            let row = |it: &Token| {
                [
                    it.name.as_str(),
                    it.scope.name(),
                    &system::timestamp(it.created_at),
                    if it.revoked { "revoked" } else { "" },
                ]
                .map(str::to_owned)
            };
            report(place, Operation::Tokens, out, Some("tokens"), |tokens: &Vec<Token>| {
                output::table(tokens.iter().map(row))
            })
            .await
            .map(|_| true)
        }
    }
}
