//! No pin is a way round what is deployed.

use super::*;

fn shipping(gate: Option<Value>) -> Value {
    flow(&[vec![ask("plan", "Plan")], Vec::from_iter(gate), vec![ask("ship", "Ship")]].concat())
}

#[test]
fn a_release_without_the_lock_is_closed_by_every_pin_unless_a_channel_lists_it() {
    let repo = Repo::with(&shipping(None));
    let first = repo.head();
    repo.git("branch old").ok();
    repo.put("w", &with(shipping(None), "/nodes/1/directive", json!("Think"))).commit();
    let daemon = repo.serve();
    let (client, open) = (daemon.client(), daemon.client().start("w"));
    repo.put("w", &shipping(Some(lock())));
    repo.flowpin("diff").ok().says("closes `1.0.1`, `1.0.0` to agents: it lacks the lock `gate`");
    repo.flowpin("diff --format markdown").ok().says("Releases that this closes");
    repo.commit();
    for pin in ["1.0.0", "~1.0", "old", &first] {
        client.start(&format!("w@{pin}")).refuses("code: release-closed");
    }
    client.call("start", json!({"action": "prepare", "workflowId": "w@1.0.0"})).refuses("closed");
    migrate(&client, &open, "1.0.0").refuses("lacks the lock");
    client.answer(&open, json!({})).says("task: Ship");

    repo.flowpin("promote w@1.0.0 --to legacy").ok().says("while a channel lists it, although it lacks the lock");
    client.start("w@1.0.0").says("task: Plan");
    repo.flowpin("promote w@1.1.0 --to legacy").ok().says("closes `1.0.0` to agents");
    client.start("w@1.0.0").refuses("closed");
}

#[test]
fn a_lock_counts_only_if_it_is_as_strict_and_guards_the_same() {
    let named = with(lock(), "/approvers", json!(["lead"]));
    let in_child = |workflow: &Value| {
        let repo = Repo::with(&flow(&[call("child")]));
        repo.put("child", workflow);
        repo
    };
    let late = flow(&[ask("plan", "Plan"), ask("ship", "Ship"), named.clone()]);
    let jump = json!({"id": "jump", "type": "teleport", "hint": "Hurry", "directive": "Jump", "metadata": {"allow": "teleport-skips-lock"}});
    let jumping = flow(&[ask("plan", "Plan"), named.clone(), jump, ask("ship", "Ship")]);
    for (old, refusal) in [
        (shipping(Some(lock())), Some("others may approve its lock `gate`")),
        (late, Some("it gets to `ship` without the lock `gate`")),
        (
            flow(&[ask("plan", "Plan"), ask("deploy", "Roll it out"), named.clone()]),
            Some("it gets to `deploy` without"),
        ),
        (jumping, Some("its teleport `jump` leads round")),
        (shipping(Some(with(named.clone(), "/id", json!("former-name")))), None),
        (shipping(Some(with(named.clone(), "/reason", json!("Other words")))), None),
    ] {
        let repo = in_child(&old);
        repo.commit();
        repo.put("child", &shipping(Some(named.clone()))).commit();
        let daemon = repo.serve();
        for spec in ["w@1.0.0", "child@1.0.0"] {
            let reply = daemon.client().start(spec);
            drop(if let Some(why) = refusal { reply.refuses(why) } else { reply.says("task: Plan") });
        }
    }
}

#[test]
fn oldest_version_retires_releases_and_an_internal_workflow_runs_only_as_a_child() {
    let repo = Repo::with(&saying("first"));
    repo.put("w", &saying("second")).put("child", &saying("child")).put("parent", &flow(&[call("child")])).commit();
    repo.put("w", &with_policy(saying("third"), json!({"oldestVersion": "1.0.1"})));
    repo.put("child", &with_policy(saying("child"), json!({"internal": true})));
    repo.flowpin("diff").ok().says("closes `1.0.0` to agents: `runtimePolicy.oldestVersion` is 1.0.1");
    repo.commit();
    let daemon = repo.serve();
    let client = daemon.client();
    client.start("w@1.0.0").refuses("oldestVersion");
    client.start("w@1.0.1").says("second one");
    client.start("child").refuses("is internal");
    client.start("child@1.0.0").refuses("is internal");
    client.start("parent").says("child one");
    client.start("parent@1.0.0").says("child one");
    assert!(!client.call("list", json!({})).text.contains("\"child\""));
}

#[test]
fn a_tokens_channel_bounds_what_it_starts_and_moves_to() {
    let repo = Repo::with(&saying("old"));
    repo.put("w", &saying("new")).put("other", &saying("first")).commit();
    repo.write("channels.toml", "[channels.production]\nw = '1.0.0'\n[channels.staging]\n");
    repo.put("other", &saying("second")).commit();
    draft(&repo, &saying("draft"));
    let token = repo.flowpin("token create bound --scope author --channel production").ok().line();
    let daemon = repo.serve();
    let client = Client::new(&daemon.url, Some(&token));
    for spec in ["w", "w@production", "w@1.0.0", "other", "other@1.0.1", "other@main"] {
        client.start(spec).says("Your next task");
    }
    for spec in ["w@1.0.1", "w@staging", "w@main", "w@draft", "other@1.0.0", "other@staging"] {
        client.start(spec).refuses("only what the channel `production` gives");
    }
    client.call("start", json!({"workflowId": "w", "playbooks": "live"})).refuses("includes the playbooks");
    migrate(&client, &client.start("w"), "1.0.1").refuses("only what the channel");
}

fn asking_if(needed: bool) -> Value {
    let fork = json!({"id": "if", "type": "condition", "condition": "need == true", "connections": {"true": "gate", "false": "ship"}});
    let workflow = flow(&[fork, lock(), ask("ship", "Ship")]);
    with(workflow, "/variableRegistry", json!({"need": {"type": "boolean", "default": needed}}))
}

#[test]
fn a_release_whose_default_skips_the_lock_is_closed_and_so_is_a_parent_of_a_retired_one() {
    let repo = Repo::with(&asking_if(false));
    repo.put("child", &saying("old")).put("parent", &flow(&[call("child")])).commit();
    repo.put("w", &asking_if(true)).put("child", &with_policy(saying("new"), json!({"oldestVersion": "1.0.1"})));
    repo.flowpin("diff").ok().says("`runtimePolicy.oldestVersion` of `child` is 1.0.1");
    repo.commit();
    let daemon = repo.serve();
    daemon.client().start("w@1.0.0").refuses("other conditions or defaults decide");
    daemon.client().start("parent@1.0.0").refuses("`runtimePolicy.oldestVersion` of `child`");
}

#[test]
fn an_agents_edit_switches_no_safeguard_off() {
    let repo = Repo::with(&with_policy(asking_if(true), json!({"oldestVersion": "1.0.0"})));
    repo.put("child", &with_policy(saying("child"), json!({"internal": true})));
    repo.put("parent", &flow(&[lock(), call("child")])).commit();
    let daemon = repo.serve();
    for (edit, why) in [
        (
            json!({"action": "set-variable", "workflowId": "w", "variableName": "need", "variableValue": "false"}),
            "other conditions",
        ),
        (json!({"action": "edit", "workflowId": "w", "changes": {"runtimePolicy": null}}), "reopens releases"),
        (json!({"action": "create", "workflowId": "wrapper", "workflow": flow(&[call("child")])}), "a new way into it"),
    ] {
        daemon.client().call("manage", edit.clone()).refuses(why);
        daemon.client().call("manage", with(edit, "/branch", json!(why.replace(' ', "-")))).says("proposals/");
    }
}

#[test]
fn an_agent_moves_a_run_neither_back_nor_out_of_a_rollout() {
    let repo = Repo::with(&saying("old"));
    repo.put("w", &saying("new")).commit();
    let daemon = repo.serve();
    let client = daemon.client();
    let run = client.start("w");
    assert!(migrate(&client, &run, "1.0.0").text.contains("to an earlier version"));
    repo.flowpin(&format!("runs migrate {} --to 1.0.0", run.id())).ok();
    repo.flowpin("promote w@1.0.0 --to production").ok();
    repo.flowpin("promote w@1.0.1 --to production --percent 100").ok();
    let canary = client.start("w");
    assert!(migrate(&client, &canary, "production").text.contains("counts in a canary's rollout"));
}
