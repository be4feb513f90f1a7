//! `approve` and `decline`.

use super::prelude::*;
use crate::model::ids::RunId;
use crate::model::limits;
use crate::model::run::{LockSummary, RunSummary};
use crate::services::api::{Approve, Decline};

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
    /// Refuse unless the run still waits at this lock [default: whichever it waits at]
    #[arg(long, value_name = "ID")]
    lock: Option<String>,
}

pub async fn approve(place: &Place, options: Approving) -> Answer {
    let Approving { lock: WhichLock { run, lock }, comment, output: out } = options;
    out.print(&place.ask(Approve { id: run, lock, comment }).await?, |run| print_decided("Approved", run));
    Ok(true)
}

pub async fn decline(place: &Place, options: Declining) -> Answer {
    let Declining { lock: WhichLock { run, lock }, reason, output: out } = options;
    out.print(&place.ask(Decline { id: run, lock, reason }).await?, |run| print_decided("Declined", run));
    Ok(true)
}

fn print_decided(verb: &str, run: &RunSummary) {
    output::line(match &run.lock {
        Some(lock) => {
            let request = words::clip(&lock.reason, limits::LOCK_EXCERPT_CHARS);
            format!("{verb}: {request}\nThe run goes on at the agent's next step.")
        }
        None => format!("{verb}. The run has stopped, since `{}` has no `declined` connection.", run.current_node_id),
    });
}

/// A closed lock's whole reason, with the commands that decide it and no other.
pub fn request(run: &RunSummary, lock: &LockSummary) -> String {
    let who = if lock.approvers.is_empty() { "a person".to_owned() } else { lock.approvers.join(" or ") };
    let which = format!("{} --lock {}", run.execution_id, lock.id);
    format!("Waits for {who}: {}\n    flowpin approve {which}\n    flowpin decline {which} --reason TEXT", lock.reason)
}
