//! `runs`.

use std::time::Duration;

use super::deciding;
use super::prelude::*;
use crate::doors::times::duration;
use crate::model::ids::{RunId, WorkflowId};
use crate::model::run::{ChildSummary, EventKind, HistoryEntry, RunSummary, Standing};
use crate::model::workflow::model::Ending;
use crate::services::api::{
    AssignRun, DeleteRun, DeletedRun, ExportRun, GetRunHistory, ListRuns, MigrateRuns, Migration, PruneRuns, Pruned,
    RewindRun, Rewound, RunDetails, RunSelection, ShowRun, StopIdleRuns, StopRun, StoppedRuns,
};

#[derive(clap::Args)]
pub struct Runs {
    #[command(subcommand)]
    command: Option<RunsCommand>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum RunsCommand {
    /// List runs, newest first
    List {
        /// Only runs of this workflow, or of `ID@VERSION`
        #[arg(long, value_name = "ID")]
        workflow: Option<WorkflowId>,
        /// Only runs with one of these, separated by commas
        #[arg(long, value_parser = one_of(Standing::ALL, Standing::name), value_delimiter = ',')]
        status: Vec<Standing>,
        /// Only runs of this token
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        /// Only runs that wait for a person
        #[arg(long)]
        waiting: bool,
        /// Only open runs in which nothing has happened for this long, such as 7d
        #[arg(long, value_name = "TIME", value_parser = duration)]
        idle: Option<Duration>,
        /// Only runs with this in their title, label, first answer or id, in any letter case
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
        /// At most this many [default: 50]
        #[arg(long, short = 'n')]
        limit: Option<usize>,
        /// Skip this many
        #[arg(long)]
        offset: Option<usize>,
    },
    /// Show a run with its history
    Show {
        /// The run's id
        run: RunId,
    },
    /// Stop a run, or every idle one
    Cancel {
        /// The run's id
        #[arg(required_unless_present = "idle", conflicts_with_all = ["idle", "workflow", "owner", "dry_run"])]
        run: Option<RunId>,
        /// Every run that has waited this long for its agent, such as 7d
        #[arg(long, value_name = "TIME", value_parser = duration)]
        idle: Option<Duration>,
        /// With --idle, only runs of this workflow
        #[arg(long, value_name = "ID")]
        workflow: Option<WorkflowId>,
        /// With --idle, only runs of this token
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        /// With --idle, only list them
        #[arg(long)]
        dry_run: bool,
        /// Why, for the agent and the history
        #[arg(long)]
        reason: Option<String>,
    },
    /// Take a run back to an earlier task, with the variables as they were
    Rewind {
        /// The run's id
        run: RunId,
        /// A node, for the last time that it was asked, or the number of an entry in `runs show`
        #[arg(long, value_name = "NODE")]
        to: String,
        /// Why, for the agent and the history
        #[arg(long)]
        reason: Option<String>,
        /// Only say what would be undone, and what can't be
        #[arg(long)]
        dry_run: bool,
    },
    /// Hand a run to another token. It keeps the notes that it has been using
    Assign {
        /// The run's id
        run: RunId,
        /// The token's name
        #[arg(long, value_name = "NAME")]
        to: String,
    },
    /// Move open runs to another commit, where they still fit
    Migrate {
        /// The run's id
        #[arg(required_unless_present = "workflow", conflicts_with = "workflow")]
        run: Option<RunId>,
        /// Every open run of this workflow
        #[arg(long, value_name = "ID")]
        workflow: Option<WorkflowId>,
        /// A version, range, channel, commit or branch [default: the run's channel, or the deployed commit]
        #[arg(long, value_name = "PIN")]
        to: Option<String>,
        /// Only say whether they fit
        #[arg(long)]
        dry_run: bool,
    },
    /// Print a run as a scenario for tests/
    Export {
        /// The run's id
        run: RunId,
    },
    /// Delete one run with its history, such as one that holds a secret. An open run is stopped first
    Delete {
        /// The run's id
        run: RunId,
    },
    /// Delete ended runs and old versions of notes, and let go of the commits that no run is on
    Prune {
        /// How long ago a run must have ended, or a note been replaced or deleted, such as 30d
        #[arg(long, value_name = "TIME", value_parser = duration)]
        older_than: Duration,
        /// Only count the runs
        #[arg(long)]
        dry_run: bool,
    },
}

pub async fn command(place: &Place, Runs { command, output: out }: Runs) -> Answer {
    match command {
        None => list(place, ListRuns { selection: RunSelection::default(), limit: None, offset: None }, out).await?,
        Some(RunsCommand::List { workflow, status, owner, waiting, idle, search, limit, offset }) => {
            let idle_seconds = idle.map(|idle| idle.as_secs());
            let selection = RunSelection {
                owner,
                workflow,
                version: None,
                statuses: status,
                search,
                waiting,
                idle_seconds,
                marks: Vec::new(),
            };
            list(place, ListRuns { selection, limit, offset }, out).await?;
        }
        Some(RunsCommand::Show { run }) => show(place, run, out).await?,
        Some(RunsCommand::Cancel { run: Some(id), reason, .. }) => {
            let stopped = place.ask(StopRun { id, reason, expected: <_>::default() }).await?;
            out.print(&stopped, |run| {
                output::line(format!("Stopped {} at `{}`", run.execution_id, run.current_node_id))
            });
        }
        Some(RunsCommand::Cancel { run: None, idle, workflow, owner, dry_run, reason }) => {
            let idle_seconds = idle.ok_or_else(|| Error::invalid("name a run, or pass `--idle`"))?.as_secs();
            out.print(
                &place.ask(StopIdleRuns { idle_seconds, workflow, owner, reason, only: None, dry_run }).await?,
                print_stopped,
            );
        }
        Some(RunsCommand::Rewind { run, to, reason, dry_run }) => {
            out.print(
                &place.ask(RewindRun { id: run, to, reason, dry_run, expected: <_>::default() }).await?,
                print_rewound,
            );
        }
        Some(RunsCommand::Assign { run, to }) => {
            let assigned = place.ask(AssignRun { id: run, to, expected: <_>::default() }).await?;
            out.print(&assigned, |run| output::line(format!("{} now belongs to {}", run.execution_id, run.owner)));
        }
        Some(RunsCommand::Migrate { run, workflow, to, dry_run }) => {
            let moved = place.ask(MigrateRuns { id: run, workflow, to: to.map(Into::into), dry_run }).await?;
            out.print(&moved, |moved| print_migrations(&moved.migrations, dry_run));
            return Ok(moved.migrations.iter().all(|migration| migration.problems.is_empty()));
        }
        Some(RunsCommand::Export { run }) => output::json(&place.ask(ExportRun { id: run }).await?),
        Some(RunsCommand::Delete { run }) => out.print(&place.ask(DeleteRun { id: run }).await?, print_deleted),
        Some(RunsCommand::Prune { older_than, dry_run }) => {
            out.print(&place.ask(PruneRuns { older_than_seconds: older_than.as_secs(), dry_run }).await?, print_pruned);
        }
    }
    Ok(true)
}

async fn list(place: &Place, operation: ListRuns, out: Output) -> Result<()> {
    out.print(&place.ask(operation).await?, |list| {
        print_table(&list.executions);
        output::aside(format!("{} of {}", list.executions.len(), words::count(list.total, "run")));
    });
    Ok(())
}

pub fn print_table(runs: &[RunSummary]) {
    output::table(runs.iter().map(|run| {
        let waiting = run.waiting_for.as_ref().map(|reason| format!("waits for a person: {reason}"));
        let waiting = waiting.or_else(|| run.awaited_event.as_ref().map(|event| format!("waits for {event}")));
        let evidence = run.evidence.map(|evidence| evidence.to_string());
        let subject = [&run.note, &run.title, &run.about].into_iter().find_map(Option::as_ref);
        let remarks: Vec<String> =
            evidence.iter().chain(subject).chain(&waiting).map(|text| words::clip(text, 80)).collect();
        [
            run.execution_id.to_string(),
            format!("{}@{}{}", run.workflow_id, run.version, if run.preview { " (preview)" } else { "" }),
            run.standing.name().to_owned(),
            run.current_node_id.clone(),
            run.owner.clone(),
            run.updated_at.clone(),
            remarks.join("; "),
        ]
    }));
}

/// A history may have hundreds of megabytes, so it is printed as its pages come.
async fn show(place: &Place, id: RunId, out: Output) -> Result<()> {
    let details = place.ask(ShowRun { id, without_history: true }).await?.details;
    let id = &details.summary.execution_id;
    match out.format {
        Format::Text => print_details(&details),
        Format::Json => {
            let whole = format!("{:#}", serde_json::json!(details));
            output::raw(&format!("{},\n  \"history\": [", whole.strip_suffix("\n}").unwrap_or_default()));
        }
    }
    let mut offset = 0;
    while offset < details.events {
        let page = place.ask(GetRunHistory { id: id.clone(), limit: details.events - offset, offset }).await?.items;
        for entry in &page {
            let comma = if offset == 0 { "" } else { "," };
            match out.format {
                Format::Text => print_entry(entry),
                Format::Json => {
                    output::raw(&format!("{comma}\n{:#}", serde_json::json!(entry)).replace('\n', "\n    "))
                }
            }
            offset += 1;
        }
    }
    if out.format == Format::Json {
        output::raw("\n  ]\n}\n");
    }
    Ok(())
}

fn print_details(details: &RunDetails) {
    print_table(std::slice::from_ref(&details.summary));
    let client = details.summary.client.as_ref().map(|client| format!(", client {client}")).unwrap_or_default();
    output::line(format!("commit {}, {} playbooks{client}\n", details.summary.commit, details.summary.playbooks));
    if let Some(parent) = &details.summary.parent_execution_id {
        output::line(format!("Parent: {parent}\n"));
    }
    if !details.children.is_empty() {
        output::line("Children:");
        output::table(details.children.iter().map(child_row));
        output::line("");
    }
    if let Some(deadline) = &details.summary.deadline {
        output::line(format!("Deadline: {deadline}\n"));
    }
    if let Some(lock) = details.summary.closed_lock() {
        output::line(format!("{}\n", deciding::request(&details.summary, lock)));
    }
}

fn child_row(ChildSummary { execution_id, workflow_id, node, about, standing, owner }: &ChildSummary) -> [String; 6] {
    let [owner, about] = [owner, about].map(|text| text.clone().unwrap_or_default());
    [execution_id.to_string(), workflow_id.to_string(), standing.name().to_owned(), node.clone(), owner, about]
}

fn print_entry(HistoryEntry { event, time, undone, .. }: &HistoryEntry) {
    let trail = &event.trail;
    let arrival = if trail.visited.is_empty() { String::new() } else { format!(" → {}", event.node) };
    let arrival = if trail.outcome == Some(Ending::Failure) { format!("{arrival} (failure)") } else { arrival };
    let undone = if *undone { " (undone)" } else { "" };
    output::line(format!("#{} {time} {}{arrival}{undone}", event.seq, words::one_line(&event.summary())));
    let sent = trail.sent.iter().map(|sent| format!("notification ({}): {}", sent.delivery.status(), sent.text));
    let gaps = trail.gaps.iter().map(|gap| format!("missing: {gap}"));
    let variables = if let EventKind::Started { variables, .. } = &event.kind { Some(variables) } else { None };
    let variables = variables.into_iter().flatten().map(|(name, value)| format!("{name} = {value}"));
    let conclusions = trail.conclusions.iter().map(ToString::to_string);
    for remark in variables
        .chain(event.usage.iter().map(ToString::to_string))
        .chain(conclusions)
        .chain(sent)
        .chain(gaps)
        .chain(trail.fallback_notices())
        .chain(trail.failures.iter().cloned())
    {
        output::line(format!("    {}", words::clip(&words::one_line(&remark), 200)));
    }
}

fn print_stopped(StoppedRuns { executions, total, dry_run }: &StoppedRuns) {
    print_table(executions);
    output::line(format!("{} {}", if *dry_run { "Would stop" } else { "Stopped" }, words::count(*total, "run")));
}

fn print_rewound(Rewound { run, to, node, lasting, dry_run, .. }: &Rewound) {
    let verb = if *dry_run { "Would rewind" } else { "Rewound" };
    output::line(format!("{verb} {} to `{node}` (#{to})\n{lasting}", run.execution_id));
    if let Some(lock) = run.closed_lock().filter(|_| !dry_run) {
        output::line(format!("\n{}", deciding::request(run, lock)));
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

fn print_deleted(DeletedRun { execution_id, notes, notifications }: &DeletedRun) {
    output::line(format!("Deleted {execution_id}"));
    if !notes.is_empty() {
        output::line(format!("The notes that it saved stay: {}", words::listed(notes, 20)));
    }
    if *notifications > 0 {
        output::line(format!(
            "It has sent {}, which can't be taken back",
            words::count(*notifications, "notification")
        ));
    }
}

fn print_pruned(Pruned { runs, commits, note_versions, dry_run }: &Pruned) {
    if *dry_run {
        output::line(format!("Runs that would be deleted: {runs}"));
    } else {
        output::line(format!("Runs deleted: {runs}. Commits let go: {commits}."));
    }
    if *note_versions > 0 {
        let verb = if *dry_run { "that would be dropped, at least" } else { "dropped" };
        output::line(format!("Old versions of notes {verb}: {note_versions}."));
    }
}
