//! The commands for authors know the new nodes.

use std::io::Write;
use std::process::Stdio;

use super::*;

fn shipping() -> Value {
    let red = with(running("red", json!(["test", "-e", "{{said}}"]), "lost"), "/connections/failed", json!("green"));
    let green =
        with(running("green", json!(["true"]), "ci"), "/unchanged", json!({"paths": ["tests"], "since": "red"}));
    let ci = json!({"id": "ci", "type": "wait", "status": {"commit": "{{green.commit}}", "names": ["build"]}, "timeout": "1h",
        "connections": {"passed": "live", "failed": "lost", "timeout": "lost"}});
    checking(&[ask("name", "Name"), red, green, ci, signal("end")])
}

#[test]
fn check_refuses_each_slip_that_would_leave_something_unchecked() {
    let repo = Repo::with(&shipping());
    repo.flowpin("check").ok().says("0 warnings");
    for (at, value, fault) in [
        ("/nodes/2/run", json!("cargo test"), "no shell splits it"),
        ("/nodes/2/run", json!(["python", 3.1]), "put it in quotes"),
        ("/nodes/2/connections", json!({"passed": "green"}), "no `failed` connection"),
        ("/nodes/2/outputSchema", json!({"type": "int"}), "not valid"),
        ("/nodes/3/unchange", json!({}), "did you mean `unchanged`?"),
        ("/nodes/3/unchanged/since", json!("name"), "no other `command` node"),
        ("/nodes/4/connections", json!({"passed": "live", "failed": "lost"}), "no `timeout` connection"),
        ("/nodes/4/status/repository", json!("{{said}}/app"), "is not a repository"),
        ("/nodes/4/status/names", json!([]), "is empty"),
        ("/nodes/4/signal", json!("both"), "both `status` and `signal`"),
        ("/nodes/5/sender", json!(["ci"]), "did you mean `senders`?"),
        ("/nodes/4/timeout", json!("99999d"), "ten years"),
        ("/nodes/1/timout", json!("1h"), "did you mean `timeout`?"),
    ] {
        repo.put("w", &with(shipping(), at, value)).flowpin("check").exits(1).says(fault);
    }
    let misspelt = with(shipping(), "/nodes/4/status/commit", json!("{{green.comit}}"));
    repo.put("w", &misspelt).flowpin("check").says("did you mean `commit`?");
    let chosen = with(shipping(), "/nodes/4/status/commit", json!("{{name.said}}"));
    repo.put("w", &chosen).flowpin("check").ok().says("the agent chooses the commit");
    let short = with(with(lock(), "/approvers", json!(["ops", "ops"])), "/quorum", json!(2));
    repo.put("w", &flow(&[short])).flowpin("check").exits(1).says("can't be met by 1 approver");
}

#[test]
fn scenarios_the_terminal_rename_and_the_graph_follow_them() {
    let repo = Repo::with(&shipping());
    let steps = json!([
        {"input": {"said": "fixed"}, "expect": {"contains": "test -e fixed"}},
        {"command": {"exitCode": 1}},
        {"timeout": true, "expect": {"rejected": true}},
        {"command": {}, "expect": {"evidence": "claimed"}},
        {"signal": "deployed", "expect": {"node": "ci"}},
        {"status": {"build": "pending", "other": "passed"}, "expect": {"node": "ci"}},
        {"status": {"build": "passed"}},
    ]);
    let expect = json!({"evidence": "confirmed", "outcome": "success", "variables": {"red.exitCode": 1}});
    repo.write("tests/s.json", json!({"workflow": "w", "steps": steps, "expect": expect}).to_string());
    repo.flowpin("test").ok();
    for rename in ["red failing", "green passing", "said file"] {
        repo.flowpin(&format!("rename w {rename}")).ok();
    }
    assert!(repo.read("workflows/w.json").contains(r#""since": "failing""#));
    repo.flowpin("check").ok().says("0 warnings");
    repo.flowpin("graph w").ok().says("build").says("deployed");

    let mut terminal =
        command(BINARY, &repo.path).args(["run", "w"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    terminal.stdin.take().unwrap().write_all(b"{\"file\": \"fixed\"}\nexec\nexec\npassed\npassed\n").unwrap();
    let text = String::from_utf8(terminal.wait_with_output().unwrap().stdout).unwrap();
    assert!(text.contains("`failing` failed: exit code 1") && text.contains("Evidence: confirmed"), "{text}");
}

#[test]
fn a_status_without_a_forge_is_a_failure_that_says_so() {
    let (repo, project) = (Repo::with(&shipping()), project());
    let daemon = repo.serve();
    let step = daemon.client().answer(&daemon.client().start("w"), json!({"said": "fixed"}));
    project.exec(&project.exec(&step).step()).exits(2).says("has no forge to ask");
}
