//! Outcomes, and the figures by version and node.

use crate::support::*;

/// Asks for `ok`, and ends in failure without it. The answer `again` takes a lap.
pub fn judged(text: &str) -> Value {
    let mut work = ask("work", text);
    work["inputSchema"] = json!({"type": "object", "properties": {"ok": {"type": "boolean"}, "again": {"type": "boolean"}}, "required": ["ok"]});
    work["cases"] = json!([{"when": "again == true", "output": "again"}, {"when": "ok == false", "output": "failed"}]);
    work["connections"] = json!({"again": "work", "failed": "failed", "success": "end"});
    let mut workflow = flow(&[work]);
    workflow["nodes"].as_array_mut().unwrap().push(json!({"id": "failed", "type": "end", "outcome": "failure"}));
    workflow
}

pub fn finish(client: &Client, step: &Reply, ok: bool) -> Reply {
    client.answer(step, json!({"ok": ok, "again": false})).says(if ok {
        "completed successfully"
    } else {
        "ended in failure"
    })
}

/// `runs`, `succeeded`, `failed`, `stopped` and `open` of each version.
pub fn totals(stats: &Value) -> Vec<(String, [i64; 5])> {
    let counts = |it: &Value| ["runs", "succeeded", "failed", "stopped", "open"].map(|key| it[key].as_i64().unwrap());
    stats["versions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["version"].as_str().unwrap().to_owned(), counts(it)))
        .collect()
}

fn stats(repo: &Repo, arguments: &str) -> Value {
    repo.flowpin(&format!("stats {arguments} --format json")).ok().json()
}

fn node<'a>(stats: &'a Value, id: &str) -> &'a Value {
    stats["versions"][0]["nodes"].as_array().unwrap().iter().find(|node| node["id"] == id).unwrap()
}

#[test]
fn a_failure_is_one_for_the_agent_the_history_scenarios_and_the_console() {
    let repo = Repo::with(&judged("Work"));
    let daemon = repo.serve();
    let client = daemon.client();
    let step = client.start("w");
    assert!(!finish(&client, &step, false).text.contains("successfully"));
    let shown = repo.flowpin(&format!("runs show {} --format json", step.id())).ok().stdout;
    assert!(shown.contains(r#""status": "completed""#) && shown.contains(r#""outcome": "failure""#), "{shown}");
    repo.flowpin("runs list").ok().says("failed");
    assert!(client.get(&format!("/runs/{}", step.id())).1.contains("is-failed"));

    let scenario = repo.flowpin(&format!("runs export {}", step.id())).ok().stdout;
    repo.write("tests/fails.json", &scenario).flowpin("test").ok();
    repo.write("tests/fails.json", scenario.replace("failure", "success")).flowpin("test").exits(1).says("outcome");
}

#[test]
fn each_node_has_its_counts_and_they_outlast_a_prune() {
    let repo = Repo::with(&judged("Work"));
    repo.git("checkout -q -b draft").ok();
    repo.commit();
    repo.git("checkout -q main").ok();
    let daemon = repo.serve();
    let client = daemon.client();
    let looping = client.start("w");
    client.answer(&looping, json!({"ok": "private"})).refuses("ok");
    let looping = client.answer(&client.session("current_step", &looping), json!({"ok": true, "again": true}));
    // Counting in the middle of a run changes nothing in the end.
    assert_eq!(totals(&stats(&repo, "w")), [("1.0.0".to_owned(), [1, 0, 0, 0, 1])]);
    finish(&client, &looping, true);
    let [failed, rewound, stopped, _open] = [(); 4].map(|()| client.start("w"));
    finish(&client, &failed, false);
    finish(&client, &rewound, false);
    stats(&repo, "w");
    repo.flowpin(&format!("runs rewind {} --to work", rewound.id())).ok();
    repo.flowpin(&format!("runs cancel {}", stopped.id())).ok();
    finish(&client, &client.start("w@draft"), false);

    let before = stats(&repo, "w");
    assert_eq!(totals(&before), [("1.0.0".to_owned(), [5, 1, 1, 1, 2])]);
    let work = node(&before, "work");
    let counts = ["visits", "laps", "rejections", "rewinds", "stopped", "open", "idle"].map(|key| work[key].clone());
    assert_eq!(counts, [6, 1, 1, 1, 1, 2, 0]);
    assert_eq!(work["fields"], json!([{"name": "ok", "rejections": 1}]));
    assert_eq!(work["next"], json!({"end": 1, "failed": 2, "work": 1}));
    assert_eq!(node(&before, "failed")["failed"], 1);

    let page = client.get("/stats/w").1;
    assert!(page.contains("troubled") && page.contains("mark=rejections%20at%20work"), "{page}");
    let list = client.get("/runs?workflow=w&version=1.0.0&mark=rejections%20at%20work").1;
    assert!(list.contains(looping.id()) && !list.contains(failed.id()));
    let list = client.get("/runs?status=failed").1;
    assert!(list.contains(failed.id()) && !list.contains(rewound.id()));
    let metrics = client.get("/metrics").1;
    assert!(metrics.contains(r#"flowpin_run_outcomes{workflow="w",version="1.0.0",outcome="failure"} 1"#), "{metrics}");
    let over_mcp = client.call("manage", json!({"action": "stats", "workflowId": "w", "since": "30d"})).json();
    assert_eq!(node(&over_mcp, "work"), work);
    let paged = client.call("manage", json!({"action": "stats", "workflowId": "w@1.0.0", "limit": 1})).json();
    assert_eq!((&paged["versions"][0]["nodes"], &paged["nextOffset"]), (&json!([work]), &json!(1)));

    // This one has not been counted when it is pruned.
    finish(&client, &client.start("w"), true);
    drop(daemon);
    repo.flowpin("runs prune --older-than 0s").ok();
    assert_eq!(repo.flowpin("runs list --format json").ok().json()["total"], 2);
    assert_eq!(totals(&stats(&repo, "w")), [("1.0.0".to_owned(), [6, 2, 1, 1, 2])]);
}

#[test]
fn two_versions_are_told_apart_once_they_have_enough_runs() {
    let repo = Repo::with(&judged("Work"));
    let daemon = repo.serve();
    let client = daemon.client();
    let play = |runs: usize, ok| (0..runs).for_each(|_| drop(finish(&client, &client.start("w"), ok)));
    play(12, true);
    let between = jiff::Timestamp::now() + jiff::SignedDuration::from_millis(1);
    repo.put("w", &judged("Work harder")).commit();
    play(3, false);
    repo.flowpin("stats w").ok().says("too few runs to tell");
    play(9, false);
    repo.flowpin("stats w").ok().says("1.0.1 succeeds less often than 1.0.0");
    assert_eq!(stats(&repo, "w --compare 1.0.1 1.0.0")["comparison"]["verdict"], "better");
    assert_eq!(totals(&stats(&repo, &format!("w --since {between}"))), [("1.0.1".to_owned(), [12, 0, 12, 0, 0])]);
    assert_eq!(totals(&stats(&repo, "w@1.0.0")), [("1.0.0".to_owned(), [12, 12, 0, 0, 0])]);
    repo.flowpin("stats ww").exits(2).says("there is no workflow `ww`");

    repo.put("w", &judged("Work less"));
    repo.flowpin("diff --format markdown").ok().says("`work`: reached by 12 of 12 runs");
}

#[test]
fn a_review_counts_the_trouble_inside_a_subgraph_for_its_node() {
    let repo = Repo::with(&flow(&[call("inner")]));
    repo.put("inner", &judged("Work")).commit();
    let daemon = repo.serve();
    daemon.client().answer(&daemon.client().start("w"), json!({"ok": "perhaps"}));
    repo.put("w", &flow(&[call("inner"), ask("more", "More")]));
    repo.flowpin("diff").ok().says("`call`: reached by 1 of 1 run; 1 rejection at `inner/work`");
}

#[test]
fn old_versions_share_one_label_in_the_metrics() {
    let repo = Repo::with(&judged("Work"));
    let daemon = repo.serve();
    for round in 0..8 {
        finish(&daemon.client(), &daemon.client().start("w"), true);
        repo.put("w", &judged(&format!("Work {round}"))).commit();
    }
    let metrics = daemon.client().get("/metrics").1;
    assert_eq!(metrics.matches(r#"outcome="success""#).count(), 5, "{metrics}");
    assert!(metrics.contains(r#"version="(other)",outcome="success"} 4"#), "{metrics}");
}
