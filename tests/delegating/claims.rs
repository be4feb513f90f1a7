//! Who gets a child, and when.

use std::collections::BTreeSet;

use super::*;

#[test]
fn each_child_is_claimed_once_and_no_more_are_open_than_the_limit() {
    let repo = project(&parent(json!({"limit": 3})), &part());
    let daemons = [repo.serve(), repo.serve()];
    let client = daemons[0].client();
    let waiting = delegate(&client, json!([1, 2, 3, 4, 5])).says("at most 3 at a time");
    let replies: Vec<Reply> = std::thread::scope(|scope| {
        let claims: Vec<_> =
            (0..8).map(|it| daemons[it % 2].client()).map(|it| scope.spawn(move || claim(&it))).collect();
        claims.into_iter().map(|it| it.join().unwrap()).filter(|reply| !reply.failed).collect()
    });
    assert_eq!([replies.len(), replies.iter().map(Reply::id).collect::<BTreeSet<_>>().len()], [3, 3]);
    let last = listed_children(&waiting)[4];
    claim_by_id(&client, last).refuses("`limit`");
    claim_by_id(&client, replies[0].id()).refuses("claimed already");
    client.answer(&replies[0], json!({})).completes();
    claim_by_id(&client, replies[0].id()).refuses("has ended");
    claim_by_id(&client, last).says("Do 5");
}

#[test]
fn a_claim_that_is_sent_again_with_its_key_takes_no_second_child() {
    let daemon = project(&parent(json!({})), &part()).serve();
    let client = daemon.client();
    delegate(&client, json!([1, 2]));
    let send = || client.call("session", json!({"action": "claim", "idempotencyKey": "mine"}));
    assert_eq!(send().says("Do 1"), send());
    let other = delegate(&client, json!([3]));
    client
        .call("session", json!({"action": "claim", "parentExecutionId": other.id(), "idempotencyKey": "mine"}))
        .refuses("key-reused");
    client
        .session("history", &Reply { text: format!("Process ID: {}", listed_children(&other)[0]), failed: false })
        .refuses("once it is claimed");
}

#[test]
fn a_silent_child_is_offered_again_and_its_old_holder_is_told() {
    let impatient = with(part(), "/runtimePolicy/abandonAfter", json!("1s"));
    let repo = project(&parent(json!({"workers": ["helper"], "limit": 1})), &impatient);
    let daemon = repo.serve();
    let [owner, helper] = ["owner", "helper"].map(|name| client_of(&repo, &daemon, name, "run"));
    let waiting = delegate(&owner, json!([1, 2]));
    let mut held = claim(&owner);
    // First another subagent with the same token, then another token.
    for next in [&owner, &helper] {
        eventually("the silence", || standings(&owner, &waiting)[0] == "silent");
        let taken = claim(next).says("gone silent").says("Do 1");
        owner.answer(&held, json!({"said": "old"})).refuses("no longer yours").refuses("code: run-reassigned");
        held = taken;
    }
    helper.answer(&held, json!({"said": "new"})).completes();
    helper.answer(&claim(&helper), json!({"said": "next"})).completes();
    owner.session("current_step", &waiting).says("Review [success new][success next]");
}

#[test]
fn a_child_that_waits_for_a_person_is_not_silent() {
    let locked = flow(&[lock(), ask("work", "{{task}} {{goal}}")]);
    let repo = project(&parent(json!({})), &with(locked, "/runtimePolicy", json!({"abandonAfter": "1s"})));
    let daemon = repo.serve();
    let client = daemon.client();
    let waiting = delegate(&client, json!([1, 2]));
    claim(&client);
    repo.flowpin(&format!("approve {}", claim(&client).id())).ok();
    eventually("the later child's silence", || standings(&client, &waiting) == ["waiting", "silent"]);
}

#[test]
fn a_worker_sees_its_child_and_nothing_else_and_a_stranger_sees_nothing() {
    let repo = project(&parent(json!({"workers": ["helper", "bound"]})), &part());
    repo.write("channels.toml", "default = \"main\"\n[channels.main]\n[channels.other]\n").commit();
    let daemon = repo.serve();
    let [owner, helper, stranger] = ["owner", "helper", "stranger"].map(|name| client_of(&repo, &daemon, name, "run"));
    let waiting = delegate(&owner, json!([1, 2]));
    claim(&stranger).refuses("nothing-to-claim");
    for id in [waiting.id(), listed_children(&waiting)[0]] {
        claim_by_id(&stranger, id).refuses("run-not-found");
    }
    let bound = client_of(&repo, &daemon, "bound", "run --channel other");
    claim(&bound).refuses("nothing-to-claim");
    claim_by_id(&bound, waiting.id()).refuses("only what the channel `other` gives");

    let child = claim(&helper).says("Do 1");
    for action in ["current_step", "execution_context", "history", "stop-execution"] {
        helper.session(action, &waiting).refuses("run-not-found");
    }
    let listed = helper.call("session", json!({"action": "executions"})).json();
    assert_eq!([&listed["total"], &listed["executions"][0]["executionId"]], [&json!(1), &json!(child.id())]);
}

#[test]
fn the_children_of_a_preview_go_to_no_unattended_worker() {
    let repo = project(&parent(json!({"workers": ["helper", "colleague"]})), &part());
    repo.git("checkout -qb draft").ok();
    repo.put("part", &with(part(), "/nodes/1/directive", json!("Unreviewed {{task}} {{goal}}"))).commit();
    repo.git("checkout -q main").ok();
    let daemon = repo.serve();
    let [author, colleague] = ["author", "colleague"].map(|name| client_of(&repo, &daemon, name, "author"));
    let helper = client_of(&repo, &daemon, "helper", "run");
    let waiting = author.answer(&author.start("w@draft"), json!({"tasks": [1, 2]}));
    claim(&helper).refuses("nothing-to-claim");
    claim(&colleague).refuses("nothing-to-claim");
    claim_by_id(&helper, waiting.id()).refuses("never deployed");
    claim_by_id(&colleague, waiting.id()).says("Unreviewed 1").says("Preview");
    claim(&author).says("Unreviewed 2");
}

#[test]
fn an_independent_child_never_goes_to_whoever_has_owned_its_parent() {
    let repo = project(&parent(json!({"workers": ["first", "second", "reviewer"], "independent": true})), &part());
    let daemon = repo.serve();
    let [first, reviewer] = ["first", "reviewer"].map(|name| client_of(&repo, &daemon, name, "run"));
    let second = client_of(&repo, &daemon, "second", "admin");
    let waiting = delegate(&first, json!([1])).says("Neither you nor your subagents");
    let assign = |run: &Reply, to: &str| repo.flowpin(&format!("runs assign {} --to {to}", run.id()));
    assign(&waiting, "second").ok();
    for owner in [&first, &second] {
        claim(owner).refuses("nothing-to-claim");
        claim_by_id(owner, listed_children(&waiting)[0]).refuses("code: not-a-worker");
    }
    let review = claim(&reviewer);
    second.answer(&review, json!({})).refuses("held by reviewer");
    assign(&review, "first").exits(2).says("independent");
    assign(&waiting, "reviewer").exits(1).says("independent");

    reviewer.answer(&review, json!({"said": "bad"}));
    second.session("current_step", &waiting).says("Triage");
    second
        .call("session", json!({"action": "rewind", "executionId": waiting.id(), "to": "parts"}))
        .refuses("independent");
}

#[test]
fn a_release_without_the_independent_child_is_closed() {
    let repo = project(&parent(json!({})), &part());
    let daemon = repo.serve();
    daemon.client().start("w").says("1.0.0");
    repo.put("w", &parent(json!({"workers": ["reviewer"], "independent": true}))).commit();
    daemon.client().start("w@1.0.0").refuses("lacks the independent child `parts`");
}

#[test]
fn an_independent_child_is_guarded_as_a_lock_is() {
    let review = json!({"id": "review", "type": "delegate", "graphId": "part", "inputMapping": {"target": "task"},
        "workers": ["reviewer"], "independent": true, "connections": {"success": "ship", "failed": "write"}});
    let reviewed = |nodes: &[Value]| {
        let whole = flow(&[nodes, &[ask("write", "Write"), review.clone(), ask("ship", "Ship {{target}}")]].concat());
        let registry = json!({"target": {"type": "string", "default": "good"}, "skip": {"type": "boolean"}});
        with(
            with(whole, "/variableRegistry", registry),
            "/runtimePolicy",
            json!({"externalVariableWrites": {"target": {}}}),
        )
    };
    let part = with(part(), "/nodes/1/directive", json!("Review {{task}}"));
    let jump = json!({"id": "jump", "type": "teleport", "hint": "Hurry", "directive": "Go", "connections": {"success": "ship"}});
    let route = json!({"id": "route", "type": "condition", "condition": "skip == true", "connections": {"true": "ship", "false": "write"}});
    for (node, rule) in [(jump, "teleport-skips-lock"), (route, "caller-skips-lock")] {
        project(&reviewed(&[node]), &part).flowpin("check").exits(1).says(rule).says("the independent child `review`");
    }

    let repo = project(&reviewed(&[]), &part);
    let daemon = repo.serve();
    let [author, reviewer] = ["author", "reviewer"].map(|name| client_of(&repo, &daemon, name, "run"));
    let run = author.answer(&author.start("w"), json!({}));
    reviewer.answer(&claim(&reviewer).says("Review good"), json!({})).completes();
    let change =
        json!({"action": "set-variable", "executionId": run.id(), "variableName": "target", "variableValue": "other"});
    author.call("session", change).refuses("an independent child has passed it");
}
