//! `delegate`: child runs that are claimed, and joined.

mod claims;
mod joining;
mod tools;
mod workflow_notes;

use crate::support::*;

/// `plan` gives `tasks`, `parts` has a `part` done for each, and `review` or `triage` prints the results.
pub fn parent(options: Value) -> Value {
    let schema = json!({"properties": {"tasks": {"type": "array"}, "goal": {"type": "string"}}, "required": ["tasks"]});
    let mut parts = json!({
        "id": "parts", "type": "delegate", "graphId": "part", "each": {"task": "plan.tasks"},
        "inputMapping": {"plan.goal": "goal"}, "connections": {"success": "review", "failed": "triage"},
    });
    parts.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
    if options.get("timeout").is_some() {
        parts["connections"]["timeout"] = json!("triage");
    }
    let results = "{{#each parts.results}}[{{outcome}} {{#if output.said}}{{output.said}}{{/if}}]{{/each}}";
    let review = with(ask("review", &format!("Review {results}")), "/connections", json!({"success": "end"}));
    let plan = with(ask("plan", "Plan"), "/inputSchema", schema);
    let triage = with(ask("triage", &format!("Triage {results}")), "/connections", json!({"success": "failed"}));
    let mut whole = flow(&[plan, parts, review, triage]);
    whole["nodes"].as_array_mut().unwrap().push(json!({"id": "failed", "type": "end", "outcome": "failure"}));
    whole
}

/// One task. It fails if the answer is `bad`.
pub fn part() -> Value {
    let mut work = ask("work", "Do {{task}} for {{goal}}");
    work["cases"] = json!([{"when": "said == 'bad'", "output": "refused"}]);
    work["connections"] = json!({"success": "end", "refused": "failed"});
    let mut part = with(flow(&[work]), "/nodes/2/finalOutput", json!(["said"]));
    let failed = json!({"id": "failed", "type": "end", "outcome": "failure", "finalOutput": ["said"]});
    part["nodes"].as_array_mut().unwrap().push(failed);
    with(part, "/runtimePolicy", json!({"internal": true}))
}

pub fn project(parent: &Value, part: &Value) -> Repo {
    let repo = Repo::empty();
    repo.put("w", parent).put("part", part).commit();
    repo
}

/// Starts the parent, and gives its step at the delegate node.
fn delegate(client: &Client, tasks: Value) -> Reply {
    client.answer(&client.start("w"), json!({"tasks": tasks, "goal": "the goal"}))
}

fn claim(client: &Client) -> Reply {
    client.call("session", json!({"action": "claim"}))
}

fn claim_by_id(client: &Client, id: &str) -> Reply {
    client.call("session", json!({"action": "claim", "executionId": id}))
}

fn listed_children(step: &Reply) -> Vec<&str> {
    step.text.lines().filter_map(|line| line.strip_prefix("- ")).collect()
}

fn standings(client: &Client, parent: &Reply) -> Vec<String> {
    let details = client.session("execution_context", parent).json();
    details["children"].as_array().unwrap().iter().map(|it| it["standing"].as_str().unwrap().to_owned()).collect()
}

fn client_of(repo: &Repo, daemon: &Daemon, name: &str, options: &str) -> Client {
    Client::new(&daemon.url, Some(&repo.flowpin(&format!("token create {name} --scope {options}")).ok().line()))
}
