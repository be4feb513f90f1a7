//! What a lazy or confused agent gets away with under default settings: nothing.

mod law;
mod leaks;
mod locks;
mod outcomes;
mod releases;
mod rollouts;

use crate::steering::{Team, lock_of};
use crate::support::*;

fn with_policy(workflow: Value, policy: Value) -> Value {
    with(workflow, "/runtimePolicy", policy)
}

fn start_with(client: &Client, spec: &str, variables: Value) -> Reply {
    client.call("start", json!({"workflowId": spec, "variables": variables}))
}

fn set_variable(client: &Client, run: &Reply, name: &str, value: &str) -> Reply {
    let set = json!({"action": "set-variable", "executionId": run.id(), "variableName": name, "variableValue": value});
    client.call("session", set)
}

fn migrate(client: &Client, run: &Reply, to: &str) -> Reply {
    client.call("session", json!({"action": "migrate", "executionId": run.id(), "to": to}))
}

/// Commits the workflow as `w` on the branch `draft`, and gives the commit.
fn draft(repo: &Repo, workflow: &Value) -> String {
    repo.git("checkout -q -b draft").ok();
    let commit = repo.put("w", workflow).commit();
    repo.git("checkout -q main").ok();
    commit
}
