//! `approve` and `decline`.

use super::prelude::*;
use crate::model::ids::RunId;
use crate::model::run::{LockSummary, RunSummary};
use crate::services::api::{Approve, Decided, Decline, Sequel};

#[derive(clap::Args)]
pub struct Approving {
    #[command(flatten)]
    lock: WhichLock,
    /// For the agent and the history
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Declining {
    #[command(flatten)]
    lock: WhichLock,
    /// Why, for the agent and the history
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
struct WhichLock {
    /// The run's id
    run: RunId,
    /// Refuse unless the run still waits at this lock [default: the run's first request]
    #[arg(long, value_name = "ID")]
    lock: Option<String>,
}

pub async fn approve(place: &Place, options: Approving) -> Answer {
    let Approving { lock: WhichLock { run, lock }, comment, output: out } = options;
    Ok(print_decided("Approved", &place.ask(Approve { id: run, lock, comment }).await?, out))
}

pub async fn decline(place: &Place, options: Declining) -> Answer {
    let Declining { lock: WhichLock { run, lock }, reason, output: out } = options;
    Ok(print_decided("Declined", &place.ask(Decline { id: run, lock, reason }).await?, out))
}

/// Gives `false` where the run is stuck.
fn print_decided(verb: &str, decided: &Decided, out: Output) -> bool {
    let Decided { run, request: asked, sequel } = decided;
    let (id, node) = (&run.execution_id, &run.current_node_id);
    let since = match (sequel, &run.lock) {
        (Sequel::Stopped, _) => format!("The run has stopped, since `{node}` has no `declined` connection."),
        (Sequel::Waiting, lock) => {
            let (given, needed) = lock.as_ref().map(|lock| (lock.approved_by.len(), lock.quorum)).unwrap_or_default();
            format!("The lock has {given} of the {needed} approvals that it needs.")
        }
        (Sequel::Pending, _) => "The run moves on once a daemon, or its agent, comes to it.".to_owned(),
        (Sequel::Failed, _) => {
            format!(
                "The decision stands, but the run could not move on. For an admin, `flowpin runs show {id}` says why."
            )
        }
        (Sequel::Moved, Some(lock)) if lock.decision.is_some() => "The run has moved on.".to_owned(),
        (Sequel::Moved, Some(lock)) => format!("The run has come to another lock.\n{}", request(run, lock)),
        (Sequel::Moved, None) if run.outcome.is_some() => format!("The run has {} at `{node}`.", run.standing.name()),
        (Sequel::Moved, None) if let Some(event) = &run.awaited_event => {
            format!("The run now waits for {event}, at `{node}`.")
        }
        (Sequel::Moved, None) if run.waiting_for.is_some() => format!("The run now waits for a person, at `{node}`."),
        (Sequel::Moved, None) => format!("The run now waits for its agent, at `{node}`."),
    };
    let preview = if run.preview { " in a preview" } else { "" };
    out.print(decided, |_| output::line(format!("{verb}{preview}: {asked}\n{since}")));
    !matches!(sequel, Sequel::Failed)
}

/// A closed lock's whole reason, with the commands that decide it and no other.
pub fn request(run: &RunSummary, lock: &LockSummary) -> String {
    let so_far =
        (!lock.approved_by.is_empty()).then(|| format!(" (approved so far by {})", lock.approved_by.join(", ")));
    let who = format!("{}{}", lock.deciders, so_far.unwrap_or_default());
    let which = format!("{} --lock {}", run.execution_id, lock.id);
    let decline = lock.recent_decline.as_ref().map(|decline| format!("\n{decline}")).unwrap_or_default();
    let commands = format!("    flowpin approve {which}\n    flowpin decline {which} --reason TEXT");
    format!("Waits for {who}: {}{decline}\n{commands}", lock.reason)
}
