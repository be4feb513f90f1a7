//! What a run finds out for itself: commands, signals, deadlines and quorums. Statuses are in `forges`.

mod changes;
mod commands;
mod deadlines;
mod figures;
mod signals;
mod template;
mod tools;

use crate::steering::{Team, lock_of, rewind};
use crate::support::*;

/// A command that leads on to `next` when it passes, and to the failure `lost` when it fails.
fn running(id: &str, words: Value, next: &str) -> Value {
    json!({"id": id, "type": "command", "run": words, "connections": {"passed": next, "failed": "lost"}})
}

fn signal(next: &str) -> Value {
    json!({"id": "live", "type": "wait", "signal": "deployed", "connections": {"passed": next, "failed": "lost"}})
}

/// The nodes in a row, and the failure `lost`.
fn checking(nodes: &[Value]) -> Value {
    let mut workflow = flow(nodes);
    workflow["nodes"].as_array_mut().unwrap().push(json!({"id": "lost", "type": "end", "outcome": "failure"}));
    workflow
}

/// A project for an agent to work in, with one commit.
fn project() -> Repo {
    let project = Repo::empty();
    project.write("src/code", "code").write("tests/a", "test").write(".gitignore", "ignored").commit();
    project
}

fn shown(team: &Team, run: &Reply) -> Value {
    team.flowpin("root", &format!("runs show {} --format json", run.id())).ok().json()
}
