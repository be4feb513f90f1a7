//! `approve` and `decline`.

use super::args::{Output, Place, WhichLock};
use super::{Answer, output};
use crate::model::run::{LockSummary, RunSummary};
use crate::model::{limits, words};
use crate::services::api::{Approve, Decline};

pub async fn approve(
    place: &Place,
    WhichLock { run, lock }: WhichLock,
    comment: Option<String>,
    out: Output,
) -> Answer {
    out.print(&place.ask(Approve { id: run, lock, comment }).await?, |run| print_decided("Approved", run));
    Ok(true)
}

pub async fn decline(place: &Place, WhichLock { run, lock }: WhichLock, reason: String, out: Output) -> Answer {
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
