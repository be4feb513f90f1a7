//! How a parent goes on from its children, and what becomes of them when it doesn't wait.

use super::*;

#[test]
fn the_parent_goes_on_by_itself_with_the_results_in_the_order_of_the_items() {
    let repo = project(&parent(json!({})), &part());
    let daemon = repo.serve();
    let client = daemon.client();
    let waiting = delegate(&client, json!(["a", "b", "c"])).says("3 child runs of `part`").says("fresh subagent");
    client.answer(&waiting, json!({})).refuses("code: run-waiting");
    repo.put("part", &with(part(), "/nodes/1/directive", json!("New words {{task}} {{goal}}"))).commit();

    let children = ["a", "b", "c"].map(|task| claim(&client).says(&format!("Do {task} for the goal")));
    assert_eq!(children.each_ref().map(Reply::id)[..], listed_children(&waiting));
    claim(&client).refuses("code: nothing-to-claim");
    for (child, said) in children.iter().zip(["A", "B", "C"]).rev() {
        client.session("current_step", &waiting).says("Wait for 3");
        let end = client.answer(child, json!({"said": said})).completes();
        assert!(!end.text.contains(waiting.id()));
    }
    client.session("current_step", &waiting).says("3 of 3").says("Review [success A][success B][success C]");
    repo.flowpin(&format!("runs show {}", waiting.id())).ok().says(children[1].id()).says("task: b");
    assert!(client.get(&format!("/runs/{}", waiting.id())).1.contains(&format!("/runs/{}", children[2].id())));
    let stats = repo.flowpin("stats part --format json").ok().json();
    assert_eq!([&stats["versions"][0]["version"], &stats["versions"][0]["succeeded"]], [&json!("1.0.0"), &json!(3)]);
}

#[test]
fn a_failed_or_stopped_child_fails_the_node_once_all_have_ended() {
    let daemon = project(&parent(json!({})), &part()).serve();
    let client = daemon.client();
    let waiting = delegate(&client, json!([1, 2, 3]));
    client.answer(&claim(&client), json!({"said": "bad"})).says("ended in failure");
    client.session("stop-execution", &claim(&client));
    assert_eq!(standings(&client, &waiting), ["failed", "stopped", "unclaimed"]);
    client.answer(&claim(&client), json!({"said": "yes"}));
    client.session("current_step", &waiting).says("Triage [failure bad][stopped ][success yes]");
}

#[test]
fn an_empty_list_succeeds_and_one_that_no_child_could_take_is_refused() {
    let typed = with(part(), "/variableRegistry", json!({"task": {"type": "string"}}));
    let daemon = project(&parent(json!({})), &typed).serve();
    let client = daemon.client();
    delegate(&client, json!([])).says("Your next task: Review");
    delegate(&client, json!(vec!["x"; 1_001])).refuses("the limit is 1,000 children");
    delegate(&client, json!(["a", 2])).refuses("`part` doesn't take this as `task`");
    claim(&client).refuses("nothing-to-claim");
}

#[test]
fn a_timeout_stops_the_open_children_and_keeps_the_results_so_far() {
    let daemon = project(&parent(json!({"timeout": "3s"})), &part()).serve();
    let client = daemon.client();
    let waiting = delegate(&client, json!([1, 2, 3]));
    client.answer(&claim(&client), json!({"said": "in time"})).completes();
    let late = claim(&client);
    std::thread::sleep(std::time::Duration::from_secs(3));
    client.answer(&late, json!({"said": "late"})).refuses("its parent no longer waits for it");
    eventually("the timer", || standings(&client, &waiting) == ["succeeded", "stopped", "stopped"]);
    client.session("current_step", &waiting).says("Triage [success in time][timeout ][timeout ]");
}

#[test]
fn stopping_rewinding_or_deleting_the_parent_stops_its_children_and_theirs() {
    let on = json!({"id": "on", "type": "delegate", "graphId": "leaf", "connections": {"success": "after", "failed": "end"}});
    let repo = project(&parent(json!({})), &flow(&[on, ask("after", "{{task}} {{goal}}")]));
    repo.put("leaf", &saying("leaf")).commit();
    let daemon = repo.serve();
    let client = daemon.client();
    for command in ["runs cancel ID", "runs rewind ID --to plan", "runs delete ID"] {
        let waiting = delegate(&client, json!([1, 2]));
        let child = claim_by_id(&client, waiting.id()).says("1 child run of `leaf`");
        let grandchild =
            client.call("session", json!({"action": "claim", "parentExecutionId": child.id()})).says("leaf one");
        repo.flowpin(&command.replace("ID", waiting.id())).ok();
        client.answer(&grandchild, json!({})).refuses("code: run-stopped");
        client.session("current_step", &child).refuses("code: run-stopped");
        claim(&client).refuses("nothing-to-claim");
    }
}

#[test]
fn a_rewind_to_the_node_makes_new_children_and_an_ended_child_stays_ended() {
    let repo = project(&parent(json!({})), &part());
    let daemon = repo.serve();
    let client = daemon.client();
    let waiting = delegate(&client, json!([1]));
    repo.put("other", &saying("x")).commit();
    repo.flowpin(&format!("runs migrate {}", waiting.id())).exits(1).says("waits for children");
    let first = claim(&client);
    client
        .call("session", json!({"action": "set-parent", "executionId": first.id(), "parentExecutionId": "none"}))
        .refuses("keeps");
    client.answer(&first, json!({"said": "bad"}));
    repo.flowpin(&format!("runs rewind {} --to work", first.id())).exits(1).says("rewind the parent");
    repo.flowpin(&format!("runs rewind {} --to parts", waiting.id())).ok();
    client.answer(&claim(&client), json!({"said": "again"})).completes();
    client.session("current_step", &waiting).says("Review [success again]");
    assert_eq!(standings(&client, &waiting), ["failed", "succeeded"]);
}

#[test]
fn a_result_outlives_the_prune_of_its_child() {
    let repo = project(&parent(json!({})), &part());
    let daemon = repo.serve();
    let client = daemon.client();
    let waiting = delegate(&client, json!([1, 2]));
    client.answer(&claim(&client), json!({"said": "pruned"})).completes();
    repo.flowpin("runs prune --older-than 0s").ok().says("Runs deleted: 1");
    client.answer(&claim(&client), json!({"said": "x".repeat(1_000_000)})).completes();
    client.session("current_step", &waiting).says("Review [success pruned][success xxx");
}

#[test]
fn a_child_that_cannot_start_or_says_too_much_fails_and_holds_nobody_up() {
    let divide = json!({"id": "divide", "type": "expression", "expressions": ["share = 10 / task"]});
    let dividing = with(flow(&[divide, ask("work", "{{share}} {{goal}}")]), "/nodes/3/finalOutput", json!(["said"]));
    let daemon = project(&parent(json!({})), &dividing).serve();
    let client = daemon.client();
    let waiting = delegate(&client, json!([0, 0, 0, 0, 0, 0, 0, 0, 0, 2]));
    client.answer(&claim(&client).says("5 the goal"), json!({"said": "x".repeat(900_000)})).completes();
    client.session("current_step", &waiting).says("[stopped ][failure ]");
    let results = &client.session("execution_context", &waiting).json()["variables"]["parts"]["results"];
    assert!(results[0]["reason"].as_str().unwrap().contains("`divide` failed"), "{results}");
    assert!(results[9]["reason"].as_str().unwrap().contains("its share of 819 KiB"), "{results}");
}

#[test]
fn children_nest_only_so_deep() {
    let again = json!({"id": "again", "type": "delegate", "graphId": "w", "each": {"item": "items"},
        "connections": {"success": "end", "failed": "end", "error": "deep"}});
    let registry = json!({"items": {"type": "array", "default": [1]}, "item": {"type": "integer"}});
    let daemon =
        Repo::with(&with(flow(&[again, ask("deep", "{{delegateError}}")]), "/variableRegistry", registry)).serve();
    let client = daemon.client();
    client.start("w").says("1 child run");
    (1..5).for_each(|_| drop(claim(&client).says("1 child run")));
    claim(&client).says("nested deeper than the limit of 5");
}

#[test]
fn what_a_person_approved_stays_sealed_in_the_children() {
    let mut approved = parent(json!({}));
    approved["nodes"][1]["connections"]["success"] = json!("gate");
    let gate =
        json!({"id": "gate", "type": "lock", "reason": "For {{plan.goal}}", "connections": {"unlocked": "parts"}});
    approved["nodes"].as_array_mut().unwrap().push(gate);
    let writable = with(part(), "/runtimePolicy/externalVariableWrites", json!({"goal": {}}));
    let repo = project(&approved, &with(writable, "/variableRegistry", json!({"goal": {"type": "string"}})));
    let daemon = repo.serve();
    let client = daemon.client();
    repo.flowpin(&format!("approve {}", delegate(&client, json!([1])).id())).ok();
    let change = json!({"action": "set-variable", "executionId": claim(&client).id(), "variableName": "goal", "variableValue": "other"});
    client.call("session", change).refuses("a person has approved");
}
