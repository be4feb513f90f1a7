//! Runs that wait for a commit's checks, on any forge.

use super::story::{FILE, Forge, Team};
use crate::support::*;

/// Starts runs that wait for `build` and `lint`, each on a commit of its own.
pub struct Builds<'a> {
    pub team: Team<'a>,
    count: usize,
}

impl<'a> Builds<'a> {
    pub fn on(forge: &'a dyn Forge) -> Self {
        let team = Team::on(forge);
        let waiting = |repository: Value, timeout: &str| {
            let status = json!({"repository": repository, "commit": "{{commit}}", "names": ["build", "lint"]});
            let ways = json!({"passed": "end", "failed": "fix", "timeout": "fix"});
            let ci = json!({"id": "ci", "type": "wait", "status": status, "timeout": timeout, "connections": ways});
            format!(
                "{:#}",
                with(flow(&[ci, ask("fix", "Fix it")]), "/variableRegistry", json!({"commit": {"type": "string"}}))
            )
        };
        team.branch("waits").write(FILE, waiting(Value::Null, "1h"));
        for (name, repository, timeout) in
            [("named", "acme/agents", "1h"), ("brief", "acme/agents", "1s"), ("elsewhere", "acme/none", "1s")]
        {
            team.clone.write(&format!("tools/agents/workflows/{name}.json"), waiting(json!(repository), timeout));
        }
        let ci = json!({"id": "ci", "type": "wait", "status": {"commit": "{{commit}}", "names": ["build", "lint"]},
                        "connections": {"passed": "gate", "failed": "gate"}});
        let gated = with(flow(&[ci, lock()]), "/variableRegistry", json!({"commit": {"type": "string"}}));
        team.clone.write("tools/agents/workflows/gated.json", format!("{gated:#}"));
        forge.merge(team.open("waits"));
        eventually("the waits are deployed", || team.daemon.client().call("list", json!({})).text.contains("brief"));
        Self { team, count: 0 }
    }

    pub fn start(&mut self, workflow: &str) -> (Reply, String) {
        self.count += 1;
        let branch = format!("build-{}", self.count);
        self.team.branch(&branch).write("code", &branch);
        let commit = self.team.push(&branch);
        (self.start_on(workflow, &commit).says("Wait for the checks `build`, `lint`"), commit)
    }

    fn start_on(&self, workflow: &str, commit: &str) -> Reply {
        self.team.daemon.client().call("start", json!({"workflowId": workflow, "variables": {"commit": commit}}))
    }

    #[track_caller]
    pub fn comes_to_say(&self, run: &Reply, text: &str) {
        eventually(text, || self.team.daemon.client().session("current_step", run).text.contains(text));
    }
}

pub fn tell(forge: &dyn Forge) {
    let mut builds = Builds::on(forge);
    builds.start_on("w", "master").refuses("no full hash");
    let (run, commit) = builds.start("w");
    let (other, other_commit) = builds.start("named");
    forge.report(&other_commit, "lint", "success");
    for (name, state) in [("build", "failure"), ("build", "pending"), ("docs", "failure"), ("build", "success")] {
        forge.report(if state == "failure" && name == "build" { &other_commit } else { &commit }, name, state);
    }
    builds.comes_to_say(&other, "`ci` failed: `build` failed");
    builds.comes_to_say(&run, "So far: `build` passed, `lint` missing");

    builds.team.restart();
    forge.report(&commit, "lint", "success");
    let agent = builds.team.daemon.client();
    agent.call("lock", json!({"action": "wait", "executionId": run.id(), "seconds": 80}));
    agent.session("current_step", &run).completes().says("Evidence: confirmed");

    let gated = builds.start_on("gated", &commit);
    builds.comes_to_say(&gated, "Ship it");
    let (_, request) = agent.get(&format!("/runs/{}/approve", gated.id()));
    assert!(request.contains(&commit[..12]) && request.matches("is-passed").count() == 3, "{request}");

    let (skipped, commit) = builds.start("w");
    forge.report(&commit, "build", "success");
    forge.report(&commit, "lint", "skipped");
    builds.comes_to_say(&skipped, "`ci` failed: `build` passed, `lint` ");
    let (missing, lost) = (builds.start("brief").0, builds.start("elsewhere").0);
    builds.comes_to_say(&missing, "ran out of time: its `timeout` of 1s is over, with `build` missing");
    builds.comes_to_say(&lost, "no answer from the forge");
    builds.team.mirror.flowpin("replay master").ok();
}
