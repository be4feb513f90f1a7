//! A run's outcome is what happened in it.

use super::*;
use crate::figures::{finish, judged, totals};

#[test]
fn a_subgraph_that_fails_ends_each_caller_in_failure_until_one_has_an_error_connection() {
    let repo = Repo::with(&flow(&[call("middle"), ask("publish", "Publish")]));
    let careful = with(call("middle"), "/connections", json!({"success": "end", "error": "repair"}));
    repo.put("middle", &flow(&[call("tests"), ask("tag", "Tag")])).put("tests", &judged("Test"));
    repo.put("careful", &flow(&[careful, ask("repair", "Repair: {{subgraphError}}")])).commit();
    let daemon = repo.serve();
    let client = daemon.client();
    let failed = finish(&client, &client.start("w"), false);
    repo.flowpin(&format!("runs show {}", failed.id())).ok().says("failed").says("ended in failure, at `tests/failed`");
    assert_eq!(totals(&repo.flowpin("stats w --format json").ok().json())[0].1, [1, 0, 1, 0, 0]);
    client.answer(&client.start("careful"), json!({"ok": false})).says("Repair: the subgraph ended in failure");
    client.answer(&client.start("w"), json!({"ok": true})).says("task: Tag");
    repo.flowpin(&format!("runs rewind {} --to work", failed.id())).ok();
    client.answer(&client.session("current_step", &failed), json!({"ok": true})).says("task: Tag");
}

#[test]
fn a_step_without_its_attempt_id_answers_nothing_and_gets_the_open_task() {
    let daemon = Repo::with(&saying("a")).serve();
    let client = daemon.client();
    let one = client.start("w");
    for attempt in [Value::Null, json!(""), json!("null")] {
        let refusal = client.call("step", with(one.answer(json!({})), "/attemptId", attempt));
        assert_eq!(refusal.refuses("a one").refuses("code: missing-attempt").answer(json!({})), one.answer(json!({})));
    }
    let tools = client.request("tools/list", json!({}))["result"]["tools"].take();
    let step = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "step").unwrap();
    assert_eq!(step["inputSchema"]["required"], json!(["processId", "attemptId"]));
    assert_eq!(client.kinds(&one), ["started"]);
}

#[test]
fn a_caller_sets_only_what_has_no_value_from_the_author_and_a_scenario_sets_any() {
    let registry = json!({"outcome": {"type": "string", "default": "open"}, "topic": {"type": "string"}});
    let workflow = with(saying("{{outcome}} {{topic}}"), "/variableRegistry", registry);
    let repo = Repo::with(&workflow);
    let scenario = json!({"workflow": "w", "variables": {"outcome": "fixed"}, "start": {"contains": "fixed"}});
    repo.write("tests/any.json", scenario.to_string()).commit();
    let daemon = repo.serve();
    let client = daemon.client();
    start_with(&client, "w", json!({"outcome": "fixed"})).refuses("outcome: can't be set by the caller");
    client
        .call("start", json!({"action": "prepare", "workflowId": "w", "variables": {"outcome": "x"}}))
        .refuses("outcome");
    let run = start_with(&client, "w", json!({"topic": "login", "outcome": "null"})).says("open login one");
    repo.flowpin(&format!("runs show {}", run.id())).ok().says(r#"topic = "login""#);

    repo.put("w", &with_policy(workflow.clone(), json!({"startVariables": ["outcom"]})));
    repo.flowpin("check").exits(1).says("did you mean `outcome`");
    repo.put("w", &with_policy(workflow, json!({"startVariables": ["outcome"]})));
    repo.flowpin("diff").ok().says("major").says("`start` can set fewer variables");
    repo.flowpin("replay").exits(1).says("topic");
    repo.commit();
    start_with(&client, "w", json!({"outcome": "fixed"})).says("fixed");
    start_with(&client, "w", json!({"topic": "login"})).refuses("allows only `outcome`");
}

#[test]
fn a_nodes_own_cases_see_only_its_latest_answer() {
    for path in ["said", "work.said"] {
        let mut work = ask("work", "Work");
        work["cases"] = json!([{"when": format!("exists({path})"), "output": "told"}]);
        work["connections"] = json!({"told": "more", "success": "last"});
        let more = with(ask("more", "More"), "/connections", json!({"success": "work"}));
        let daemon = Repo::with(&flow(&[work, more, ask("last", "Last {{work.said}}")])).serve();
        let client = daemon.client();
        for nothing in [json!({}), json!({"said": null}), json!({"said": "null"})] {
            let more = client.answer(&client.start("w"), json!({"said": "once"})).says("More");
            client.answer(&client.answer(&more, json!({"said": "other"})), nothing).says("Last once");
        }
    }
}

#[test]
fn a_pin_on_a_deployed_commit_is_real_and_any_other_is_a_marked_preview_with_notes_of_its_own() {
    let noting = |text: &str| {
        let save = json!({"id": "save", "type": "write-note", "key": "log", "source": "{{note:log}}+"});
        let find = json!({"id": "find", "type": "read-note", "outputVariable": "all"});
        let tell = json!({"id": "tell", "type": "user-notification", "message": "Told"});
        flow(&[save, tell, ask("one", text), find, ask("two", "{{note:log}} of {{all.length}}")])
    };
    let repo = Repo::with(&noting("Live"));
    let commit = draft(&repo, &noting("Draft"));
    let team = Team::serving(repo, "");
    let author = team.client("root");
    for (key, value) in [("log", "real"), ("other", "x")] {
        author.call("notes", json!({"action": "save", "key": key, "value": value}));
    }
    let log = || author.call("notes", json!({"action": "get", "key": "log"})).json()["value"].take();
    for pin in ["draft", &commit] {
        let preview = author.start(&format!("w@{pin}")).says("Preview: ").says("would send");
        migrate(&author, &preview, "main").refuses("only an admin turns");
        author.answer(&author.answer(&preview, json!({})).says("real+ of 2"), json!({})).completes().says("Preview: ");
    }
    assert_eq!((log(), team.webhook.request_count()), (json!("real"), 0));
    team.flowpin("root", "runs list").ok().says("(preview)");
    team.flowpin("root", "stats w").ok().says("no runs to count");

    let real = author.start("w@main");
    migrate(&author, &real, "draft").refuses("only an admin turns");
    assert!(!real.text.contains("Preview"));
    assert_eq!((log(), team.webhook.request_count()), (json!("real+"), 1));
    assert_eq!(team.flowpin("root", "stats w --format json").ok().json()["versions"][0]["runs"], 1);
}

#[test]
fn every_way_to_say_nothing_is_the_same() {
    let repo = Repo::with(&with(saying("a"), "/systemReminder", json!("Take care")));
    let daemon = repo.serve();
    let client = daemon.client();
    for nothing in ["null", "None", "undefined", " NULL "] {
        let start =
            json!({"workflowId": "w", "idempotencyKey": nothing, "variables": nothing, "startAttemptId": nothing});
        let [first, second] = [(); 2].map(|()| client.call("start", start.clone()));
        assert_ne!(first.id(), second.id());
        client.call("step", with(first.answer(json!({})), "/teleportTo", json!(nothing))).says("a two");
        assert_eq!(client.call("list", json!({"search": nothing})).json()["total"], 1);
    }
    for status in [json!(["null"]), json!([null, "running"]), json!("[null]")] {
        assert_eq!(client.call("session", json!({"action": "executions", "status": status})).json()["total"], 8);
    }
    let changes = json!({"systemReminder": "null", "addNodes": "null"});
    client
        .call("manage", json!({"action": "edit", "workflowId": "w", "changes": changes, "branch": "null"}))
        .says("main");
    assert!(!repo.read("workflows/w.json").contains("systemReminder"));
    client.call("notes", json!({"action": "save", "key": "none", "value": "null"}));
    assert_eq!(client.call("notes", json!({"action": "get", "key": "none"})).json()["value"], "null");
}

#[test]
fn a_slip_that_would_open_a_gate_or_hide_a_failure_is_an_error_and_deep_scenarios_run() {
    let repo = Repo::with(&saying("a"));
    for (workflow, said) in [
        (flow(&[with(lock(), "/approver", json!(["lead"]))]), "did you mean `approvers`"),
        (with_policy(saying("a"), json!({"agentRewind": false})), "did you mean `agentRewinds`"),
        (with(saying("a"), "/runtimepolicy", json!({})), "did you mean `runtimePolicy`"),
        (with(saying("a"), "/internal", json!(true)), "move it under `runtimePolicy`"),
        (with(saying("a"), "/nodes/3/outcom", json!("failure")), "did you mean `outcome`"),
    ] {
        repo.put("w", &workflow).flowpin("check").exits(1).says(said);
    }
    repo.put("w", &saying("a"));
    repo.write("tests/events/push.json", json!({"workflow": "ci.yml", "ref": "main", "sender": {}}).to_string());
    repo.write("tests/w/bad.json", json!({"workflow": "w", "steps": [{"input": {"no": 1}}]}).to_string()).commit();
    repo.flowpin("test w/bad").exits(1).says("was rejected");
    repo.flowpin("check --rev HEAD").exits(1).says("tests/w/bad.json");
    repo.remove("tests/w/bad.json").flowpin("check").ok().says("skipped-file");
}
