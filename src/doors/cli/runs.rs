//! `runs` and `approve`.

use super::args::{Output, Place, RunsCommand};
use super::{Answer, output};
use crate::model::error::Result;
use crate::model::ids::RunId;
use crate::model::run::{HistoryEntry, RunSummary};
use crate::model::words;
use crate::services::api::{
    Approve, ExportRun, ListRuns, MigrateRuns, Migration, PruneRuns, Pruned, RunSelection, ShowRun, ShownRun, StopRun,
};

pub async fn command(place: &Place, command: Option<RunsCommand>, out: Output) -> Answer {
    match command {
        None => list(place, ListRuns { selection: RunSelection::default(), limit: None, offset: None }, out).await?,
        Some(RunsCommand::List { workflow, status, owner, waiting, limit, offset }) => {
            let selection = RunSelection { owner, workflow, statuses: status.into_iter().collect(), waiting };
            list(place, ListRuns { selection, limit, offset }, out).await?;
        }
        Some(RunsCommand::Show { run }) => out.print(&place.ask(ShowRun { id: run }).await?, print_run),
        Some(RunsCommand::Cancel { run, reason }) => {
            let stopped = place.ask(StopRun { id: run, reason }).await?;
            out.print(&stopped, |run| {
                output::line(format!("Stopped {} at `{}`", run.execution_id, run.current_node_id))
            });
        }
        Some(RunsCommand::Migrate { run, workflow, to, dry_run }) => {
            let moved = place.ask(MigrateRuns { id: run, workflow, to: to.map(Into::into), dry_run }).await?;
            out.print(&moved, |moved| print_migrations(&moved.migrations, dry_run));
            return Ok(moved.migrations.iter().all(|migration| migration.problems.is_empty()));
        }
        Some(RunsCommand::Export { run }) => output::json(&place.ask(ExportRun { id: run }).await?),
        Some(RunsCommand::Prune { older_than, dry_run }) => {
            out.print(&place.ask(PruneRuns { older_than_seconds: older_than.as_secs(), dry_run }).await?, print_pruned);
        }
    }
    Ok(true)
}

pub async fn approve(place: &Place, id: RunId, out: Output) -> Answer {
    out.print(&place.ask(Approve { id, lock: None }).await?, |run| {
        let reason = run.lock.as_ref().map(|lock| lock.reason.as_str()).unwrap_or_default();
        output::line(format!("Approved: {reason}\nThe run goes on at the agent's next step."));
    });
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
        [
            run.execution_id.to_string(),
            format!("{}@{}", run.workflow_id, run.version),
            run.status.name().to_owned(),
            run.current_node_id.clone(),
            run.owner.clone(),
            run.updated_at.clone(),
            words::clip(&waiting.or(run.note.clone()).unwrap_or_default(), 80),
        ]
    }));
}

fn print_run(ShownRun { details, history }: &ShownRun) {
    print_table(std::slice::from_ref(&details.summary));
    output::line(format!("commit {}, {} playbooks\n", details.summary.commit, details.summary.playbooks));
    for HistoryEntry { event, time, .. } in history {
        let trail = &event.trail;
        let arrival = if trail.visited.is_empty() { String::new() } else { format!(" → {}", event.node) };
        output::line(format!("{time} {}{arrival}", words::one_line(&event.kind.summary())));
        let sent = trail.sent.iter().map(|sent| format!("notification ({}): {}", sent.delivery.status(), sent.text));
        let gaps = trail.gaps.iter().map(|gap| format!("missing: {gap}"));
        for remark in sent.chain(gaps).chain(trail.fallback_notices()).chain(trail.failures.iter().cloned()) {
            output::line(format!("    {}", words::clip(&words::one_line(&remark), 200)));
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

fn print_pruned(Pruned { runs, commits, dry_run }: &Pruned) {
    if *dry_run {
        output::line(format!("Runs that would be deleted: {runs}"));
    } else {
        output::line(format!("Runs deleted: {runs}. Commits let go: {commits}."));
    }
}
