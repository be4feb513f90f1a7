//! What a person approves is what happens.

use super::*;
use crate::steering::{planning, rewind};

fn writable(workflow: Value, names: &[&str]) -> Value {
    let each = |value: Value| Value::from_iter(names.iter().map(|name| (*name, value.clone())));
    let declared = with(workflow, "/variableRegistry", each(json!({"type": "string", "default": "staging"})));
    with_policy(declared, json!({"externalVariableWrites": each(json!({}))}))
}

fn approve(team: &Team, locked: &Reply) -> Reply {
    team.flowpin("lead", &format!("approve {}", lock_of(locked))).ok();
    team.client("agent").answer(locked, json!({}))
}

#[test]
fn what_an_approved_reason_showed_can_not_be_set_until_a_rewind_asks_anew() {
    let label = json!({"id": "name", "type": "expression", "expressions": ["label = target"]});
    let gate = json!({"id": "gate", "type": "lock", "reason": "Deploy to {{label}}", "connections": {"unlocked": "ship", "declined": "plan"}});
    let nodes = [ask("plan", "Plan"), label, gate, ask("ship", "Ship to {{target}}"), ask("tell", "Tell")];
    let team = Team::with(&writable(flow(&nodes), &["target", "label", "other"]));
    let agent = team.client("agent");
    let run = agent.start("w");
    let locked = agent.answer(&run, json!({}));
    team.flowpin("lead", &format!("decline {} --reason No", lock_of(&locked))).ok();
    let plan = agent.answer(&locked, json!({}));
    set_variable(&agent, &run, "target", "qa").says("\"set\":true");
    let ship = approve(&team, &agent.answer(&plan, json!({})).says("Deploy to qa"));
    let is_sealed =
        || ["target", "label"].map(|name| set_variable(&agent, &run, name, "production").refuses("has approved"));
    is_sealed();
    set_variable(&agent, &run, "other", "x").says("\"set\":true");
    agent.answer(&ship, json!({}));
    rewind(&agent, &run, "ship").says("Ship to qa");
    is_sealed();
    rewind(&agent, &run, "plan");
    set_variable(&agent, &run, "target", "production").says("\"set\":true");
}

#[test]
fn the_seal_follows_a_value_through_subgraphs_and_holds_for_notes() {
    let calling = |id: &str| with(with(call(id), "/id", json!(id)), "/inputMapping", json!({"target": "place"}));
    let repo = Repo::with(&writable(flow(&[calling("ask"), ask("between", "Between"), calling("ship")]), &["target"]));
    repo.put("ask", &writable(flow(&[with(lock(), "/reason", json!("{{note:plan}} on {{place}}"))]), &["place"]));
    let read = json!({"id": "read", "type": "read-note", "outputVariable": "found", "singleMode": true});
    let shipping = flow(&[read, ask("go", "Do {{note:plan}} on {{place}}, as read: {{found.value}}")]);
    repo.put("ship", &writable(shipping, &["place"])).commit();
    let team = Team::serving(repo, "");
    let agent = team.client("agent");
    let save = |value: &str| agent.call("notes", json!({"action": "save", "key": "plan", "value": value}));
    save("a backup");
    let locked = agent.start("w").says("a backup on staging");
    save("a purge");
    let between = approve(&team, &locked);
    set_variable(&agent, &locked, "target", "production").refuses("has approved");
    agent.answer(&between, json!({})).says("Do a backup on staging, as read: a backup");
    set_variable(&agent, &locked, "place", "production").refuses("has approved");
}

#[test]
fn only_a_runs_first_request_is_approved_without_its_id_and_the_next_mentions_the_decline() {
    let team = Team::with(&planning());
    let agent = team.client("agent");
    let first = agent.answer(&agent.start("w"), json!({"said": "one"}));
    team.flowpin("lead", &format!("decline {} --reason 'Not on a Friday'", first.id())).ok();
    let second = agent.answer(&agent.answer(&first, json!({})), json!({"said": "two"}));
    team.flowpin("other", &format!("approve {}", first.id())).exits(1).says(second.lock());
    team.flowpin("root", &format!("runs rewind {} --to gate", first.id())).ok();
    team.flowpin("other", &format!("approve {}", first.id())).exits(1).says("another lock than its first");

    let mention = "lead declined this lock to the same owner";
    let again = agent.answer(&agent.start("w"), json!({"said": "three"}));
    assert!(team.webhook.texts().last().unwrap().contains(mention));
    team.flowpin("other", &format!("runs show {}", again.id())).ok().says(mention).says("Not on a Friday");
    assert!(team.client("other").get(&format!("/runs/{}/approve", again.id())).1.contains(mention));
    team.flowpin("other", &format!("approve {}", again.id())).ok();
    let relief = team.client("relief");
    relief.answer(&relief.start("w"), json!({"said": "four"}));
    assert!(!team.webhook.texts().last().unwrap().contains(mention));
}

#[test]
fn the_agent_gets_the_persons_link_and_is_asked_for_a_pin_only_where_there_is_one() {
    let repo = Repo::with(&flow(&[lock(), with(lock(), "/id", json!("second"))]));
    let silent = repo.serve().client().start("w").says("/approve?lock=");
    assert!(!silent.text.contains("flowpin approve") && !silent.text.to_lowercase().contains("pin\""), "{silent:?}");
    let team = Team::serving(repo, "");
    let agent = team.client("agent");
    let first = agent.start("w").says("\"pin\"");
    team.flowpin("lead", &format!("approve {}", first.id())).ok();
    agent.answer(&first, json!({"pin": team.last_pin()})).refuses("was not taken").refuses("Wait for a person");
}

#[test]
fn an_agent_can_not_edit_a_lock_away_but_can_propose_it() {
    let repo = Repo::with(&flow(&[ask("plan", "Plan"), lock(), ask("ship", "Ship")]));
    let daemon = repo.serve();
    let edit = |changes: Value| json!({"action": "edit", "workflowId": "w", "changes": changes});
    let update = |node: &str, changes: Value| edit(json!({"updateNodes": [{"nodeId": node, "changes": changes}]}));
    let round = update("plan", json!({"connections": {"success": "ship"}}));
    daemon.client().call("manage", round.clone()).refuses("it gets to `ship` without the lock `gate`");
    daemon.client().call("manage", with(round, "/branch", json!("quicker"))).says("proposals/quicker");
    daemon.client().call("manage", update("gate", json!({"reason": "May I ship it?"}))).says("1.0.1");
}
