use super::*;

fn gate() -> Value {
    let mut gate = ask("ask", "Ask how.");
    gate["humanGate"] = json!({"label": "How?"});
    gate
}

#[test]
fn the_trial_stands_in_for_people_signals_and_reviewers_and_nobody_is_notified() {
    let lock = json!({"id": "sign", "type": "lock", "reason": "Go?", "approvers": ["a", "b", "c"], "quorum": 2,
        "connections": {"unlocked": "tell", "declined": "ask"}});
    let tell = json!({"id": "tell", "type": "user-notification", "message": "Under way", "connections": {"default": "deployed"}});
    let signal = json!({"id": "deployed", "type": "wait", "signal": "live", "senders": ["ci"],
        "connections": {"passed": "pause", "failed": "end"}});
    let pause = json!({"id": "pause", "type": "wait", "timeout": "1d", "connections": {"timeout": "review"}});
    let review = json!({"id": "review", "type": "delegate", "graphId": "child", "workers": ["reviewer"], "independent": true,
        "inputMapping": {"ask.said": "how"}, "connections": {"success": "end", "failed": "ask"}});
    let repo = project(&flow(&[gate(), lock, tell, signal, pause, review]));
    let person = "person:\n  ask: [{input: {said: quickly}}, {input: {said: carefully}}]\n  \
                  sign: [{decline: Not so}, {approve: true}]\n  deployed: {signal: live}\n  child/gate: {approve: true}\n";
    repo.put("child", &flow(&[super::lock(), fix("Fix it {{how}}.")]))
        .write("trials/cart.yaml", format!("{CART}{person}"))
        .commit();
    assert!(!repo.flowpin("check").ok().stdout.contains("unfit-trial"));

    let webhook = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", webhook.local_addr().unwrap());
    let all = run(trying(&repo, "--workflow w --repeat 1 --format json").env("FLOWPIN_NOTIFY_URL", url)).ok().json();
    assert_eq!(counts(&all["workflows"][0]), [[1, 1, 0, 0]; 2]);
    let path = ["start", "ask", "sign", "ask", "sign", "tell", "deployed", "pause", "review", "end"];
    assert_eq!(all["runs"][0]["paths"], json!([path, ["child/start", "child/gate", "child/fix", "child/end"]]));
    assert_eq!(all["runs"][0]["usage"]["inputTokens"], 90);
    webhook.set_nonblocking(true).unwrap();
    assert!(webhook.accept().is_err());

    repo.flowpin("rename w sign approval").ok();
    assert!(repo.read("trials/cart.yaml").contains("  approval: [{decline"));
}

#[test]
fn a_change_may_script_only_the_people_whom_it_adds() {
    let repo = project(&flow(&[gate(), fix("Fix it {{ask.said}}.")]));
    repo.write("trials/cart.yaml", format!("{CART}person: {{ask: {{input: {{said: quickly}}}}}}")).commit();
    repo.put("w", &flow(&[gate(), lock(), fix("Fix it {{ask.said}}.")]));
    trial(&repo, "--repeat 1").ok().says("it waits at `gate`, for which the trial has nothing under `person`");

    repo.write(
        "trials/cart.yaml",
        format!("{CART}person: {{ask: {{input: {{said: carefully}}}}, gate: {{approve: true}}}}"),
    );
    assert_eq!(counts(&tried(&repo, "--repeat 1")), [[1, 0, 1, 0]; 2]);
}

#[test]
fn a_draft_has_the_runs_prompt_its_variables_and_what_people_said() {
    let sign =
        json!({"id": "sign", "type": "lock", "reason": "Go?", "connections": {"unlocked": "fix", "declined": "fix"}});
    let repo = project(&with(
        flow(&[gate(), sign, fix("Fix {{area}} {{ask.said}}.")]),
        "/variableRegistry",
        json!({"area": {"type": "string", "description": "Where"}}),
    ));
    let daemon = repo.serve();
    let agent = daemon.client();
    let first =
        agent.call("start", json!({"workflowId": "w", "note": "The total: wrong", "variables": {"area": "cart"}}));
    let locked = agent.answer(&first, json!({"said": "carefully"}));
    repo.flowpin(&format!("decline {} --reason 'Not yet' --server {}", locked.id(), daemon.url)).ok();
    agent.call("session", json!({"action": "update-note", "executionId": first.id(), "note": "Relabelled"}));

    let new = format!("trial new lesson --from {} --server {}", first.id(), daemon.url);
    repo.flowpin(&new).ok().says("Wrote trials/lesson.yaml");
    repo.flowpin(&new).exits(2).says("exists");
    let draft = repo.read("trials/lesson.yaml");
    for part in ["The total: wrong", "area: cart", "said: carefully", "decline: Not yet"] {
        assert!(draft.contains(part), "{draft}");
    }
    repo.flowpin("check").exits(1).says("`grade` is empty");
    repo.write("trials/lesson.yaml", draft.replace("grade: []", "grade: [grep, -qx, right, total]"));
    repo.write("trials/lesson/total", "wrong").remove("trials/cart.yaml");
    assert_eq!(tried(&repo, "--workflow w --repeat 1")["trials"][0]["head"]["passed"], 1);
}
