//! What helps an agent to find its run in any client.

use super::hooks::Chat;
use super::*;
use crate::steering::Team;

#[test]
fn a_start_mentions_the_callers_open_runs_of_that_workflow_and_lists_tell_them_apart() {
    let repo = Repo::with(&saying("a"));
    repo.put("other", &saying("b")).commit();
    let team = Team::serving(repo, "");
    let agent = team.client("agent");
    let first = agent.start("w");
    agent.answer(&first, json!({"said": "the cart\ntotal"}));
    for unrelated in [first.clone(), agent.start("other"), team.client("relief").start("w")] {
        assert!(!unrelated.text.contains("open runs"), "{unrelated:?}");
    }
    agent.start("w@1.0.0").says(&format!("{} (at `two` since", first.id())).says("said: the cart total");
    assert!(agent.call("session", json!({"action": "executions"})).text.contains(r#""about":"said: the cart total""#));
    team.flowpin("root", "runs list").ok().says("said: the cart total");
    (0..2).for_each(|_| drop(agent.start("w")));
    let last = agent.start("w").says("and 1 more");
    assert!(!agent.session("current_step", &last).text.contains("open runs"));
}

#[test]
fn a_former_owner_is_told_and_a_stranger_is_not() {
    let team = Team::with(&saying("a"));
    for owner in ["agent", "root"] {
        let run = team.client(owner).start("w");
        team.flowpin("root", &format!("runs assign {} --to relief", run.id())).ok();
        team.client(owner).answer(&run, json!({})).refuses("handed to relief").refuses("code: run-reassigned");
        team.client("agent").session("current_step", &run).refuses(if owner == "agent" { "handed" } else { "no run" });
    }
}

#[test]
fn stats_go_by_the_client_however_that_has_said_its_name() {
    let repo = Repo::with(&flow(&[ask("one", "One")]));
    let daemon = repo.serve();
    let call = json!({"name": "start", "arguments": {"workflowId": "w"}});
    let start = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call});
    for _ in 0..3 {
        let headers = [("Content-Type", "application/json"), ("User-Agent", "codex-mcp-client/1.0")];
        assert_eq!(daemon.client().http("POST", "/mcp", &headers, start.to_string().as_bytes()).0, 200);
    }
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "Zed", "version": "1"}});
    repo.write(
        "calls",
        format!("{}\n{start}\n", json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})),
    );
    run(command(BINARY, &repo.path).arg("mcp").stdin(std::fs::File::open(repo.path.join("calls")).unwrap())).ok();
    daemon.client().start("w");
    for _ in 0..2 {
        daemon.client().answer(&Chat::new(&daemon.url, None).start("w"), json!({})).completes();
    }

    let rows = |since: &str| {
        let stats = repo.flowpin(&format!("stats w --by client --format json {since}")).ok().json();
        let row = |it: &Value| format!("{} {} {}", it["client"].as_str().unwrap(), it["runs"], it["succeeded"]);
        stats["byClient"]["rows"].as_array().unwrap().iter().map(row).collect::<Vec<_>>()
    };
    assert_eq!(rows(""), ["codex 3 0", "claude 2 2", "zed 1 0", "(unknown) 1 0"]);
    assert_eq!(rows("--since 0s"), [""; 0]);
    repo.flowpin("stats w --by client").ok().says("1.0.0 codex").says("too few runs to tell claude from codex");
    assert_eq!(repo.flowpin("stats w --format json").json()["versions"][0]["runs"], 7);
}
