//! People who decide, correct and hand over live runs.

mod deciding;
mod finding;
mod laws;
mod rewinding;
mod story;
mod upkeep;
mod waiting;

use std::collections::HashMap;

use crate::support::*;

/// A served repository with a webhook, and tokens: `agent` and `relief` run, `lead` and `other` approve, `root` is admin.
pub struct Team {
    pub repo: Repo,
    pub daemon: Daemon,
    pub webhook: Mock,
    pub tokens: HashMap<&'static str, String>,
}

impl Team {
    pub fn with(workflow: &Value) -> Self {
        Self::serving(Repo::with(workflow), "")
    }

    pub fn serving(repo: Repo, flags: &str) -> Self {
        let scopes =
            [("agent", "run"), ("relief", "run"), ("lead", "approve"), ("other", "approve"), ("root", "admin")];
        let create =
            |(name, scope)| (name, repo.flowpin(&format!("token create {name} --scope {scope} {flags}")).ok().line());
        let (tokens, webhook) = (scopes.map(create).into(), Mock::start());
        Self { daemon: Daemon::start(&repo, flags, &[("FLOWPIN_NOTIFY_URL", &webhook.url)]), repo, webhook, tokens }
    }

    pub fn client(&self, name: &str) -> Client {
        Client::new(&self.daemon.url, Some(&self.tokens[name]))
    }

    /// A command with `--server`.
    pub fn flowpin(&self, name: &str, arguments: &str) -> Ran {
        let mut flowpin = command(BINARY, &self.repo.path);
        run(flowpin
            .args(shlex::split(arguments).unwrap())
            .env("FLOWPIN_SERVER", &self.daemon.url)
            .env("FLOWPIN_TOKEN", &self.tokens[name]))
    }

    pub fn history(&self, run: &Reply) -> Vec<Value> {
        self.flowpin("root", &format!("runs show {} --format json", run.id())).ok().json()["history"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// `kind by` of each entry of the audit log, after the making of the team's tokens.
    pub fn audit(&self) -> Vec<String> {
        let audit = self.flowpin("root", "audit --format json").ok().json();
        let line = |it: &Value| format!("{} {}", it["kind"].as_str().unwrap(), it["by"].as_str().unwrap());
        audit["entries"].as_array().unwrap()[self.tokens.len()..].iter().map(line).collect()
    }

    pub fn last_pin(&self) -> String {
        self.webhook.texts().iter().rev().find_map(|text| Some(text.split_once("PIN: ")?.1[..6].to_owned())).unwrap()
    }
}

/// `RUN --lock ID`, as the step that waits at a lock has it.
pub fn lock_of(step: &Reply) -> String {
    format!("{} --lock {}", step.id(), step.lock())
}

pub fn rewind(client: &Client, run: &Reply, to: impl Into<Value>) -> Reply {
    client.call("session", json!({"action": "rewind", "executionId": run.id(), "to": to.into()}))
}

/// `plan`, a lock whose decline leads back to it, and `ship`.
pub fn planning() -> Value {
    let plan = ask("plan", "Plan it.{{#if gate.reason}} {{gate.by}} said: {{gate.reason}}{{/if}}");
    let gate = json!({"id": "gate", "type": "lock", "reason": "Ship {{said}}", "connections": {"unlocked": "ship", "declined": "plan"}});
    flow(&[plan, gate, ask("ship", "Ship {{said}}, as {{gate.by}} agreed. {{gate.comment}}")])
}

fn naming_approvers(workflow: Value, names: &[&str]) -> Value {
    with(workflow, "/nodes/2/approvers", json!(names))
}
