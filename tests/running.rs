//! Runs, through the MCP tools.

use crate::support::*;

#[test]
fn a_step_reads_as_the_format_says_and_a_rejection_changes_nothing() {
    let escape = json!({"id": "escape", "type": "teleport", "hint": "When lost", "directive": "Replan"});
    let repo = Repo::with(&with(
        flow(&[ask("one", "Do it"), escape, ask("two", "Two")]),
        "/systemReminder",
        json!("Take {{care}}"),
    ));
    let daemon = repo.serve();
    let (client, commit) = (daemon.client(), repo.head());
    let step = client.call("start", json!({"workflowId": "w", "parentExecutionId": "none", "skipTelegramCheck": true}));
    let parts: Vec<&str> = step.text.split("\n\n").collect();
    assert!(parts[0].ends_with(&format!("\nWorkflow: w@1.0.0 (commit {})", &commit[..12])));
    assert_eq!(parts[1..3], ["Your next task: Do it", "Success criteria: Done"]);
    assert!(
        parts[3].starts_with("Input Schema:\n```json\n{")
            && parts[4] == "Take {{care}}"
            && parts[5].ends_with("\n- escape: When lost")
    );

    let rejected = client
        .answer(&step, json!({"said": 1, "more": 2}))
        .refuses("VALIDATION ERROR")
        .refuses("- said: ")
        .refuses("- more: ");
    assert_eq!(rejected.answer(json!({})), step.answer(json!({})));
    assert_eq!(client.session("current_step", &step), step);
    client.call("step", json!({"processId": step.id(), "attemptId": "7-abc"})).refuses("not the current attempt");
    client.call("step", with(step.teleport("escape"), "/input", json!({"said": "x"}))).refuses("not both");
    let replan = client.call("step", step.teleport("escape")).says("Replan");
    let two = client.answer(&replan, json!("")).says("Two");
    let end = client.answer(&two, json!("{\"said\": \"x\"}")).completes();
    assert_eq!(client.session("current_step", &step), end);
    client.call("step", json!({"processId": step.id()})).refuses("is completed");
    assert_eq!(client.kinds(&step), ["started", "rejected", "stepped", "stepped", "stepped"]);
}

#[test]
fn live_playbooks_follow_the_deployment_and_pinned_ones_dont() {
    let repo = Repo::empty();
    let steps = flow(&["one", "two", "three"].map(|id| ask(id, "{{playbook:rules}}")));
    repo.put("w", &steps).write("playbooks/rules.md", "Old\n").commit();
    let daemon = repo.serve();
    let client = daemon.client();
    let start = |id: &str, mode: Value| client.call("start", json!({"workflowId": id, "playbooks": mode})).says("Old");
    let runs = [
        start("w", Value::Null),
        start("w@1.0.0", Value::Null),
        start("w", json!("pinned")),
        start("w@^1", json!("live")),
    ];
    let edited = repo.write("playbooks/rules.md", "New\n").commit();
    let runs = runs.map(|run| client.answer(&run, json!({})));
    assert_eq!(runs.each_ref().map(Reply::task), ["New", "Old", "Old", "New"]);

    repo.remove("playbooks/rules.md").commit();
    repo.flowpin("status").says("missing-playbook");
    repo.put("w", &saying("none")).write("flowpin.toml", "removedPlaybooks = \"placeholder\"\n").commit();
    client.answer(&runs[0], json!({})).says("[PLAYBOOK NOT AVAILABLE: rules]");
    let events = &client.session("history", &runs[0]).json()["events"];
    assert_eq!((&events[1]["playbooks"], &events[1]["playbooksCommit"]), (&json!({"rules": "1.0.1"}), &json!(edited)));
    assert_eq!(events[2]["missing"], json!([{"kind": "playbook", "name": "rules"}]));
}

#[test]
fn a_subgraph_comes_from_the_parents_commit_and_a_child_run_names_its_parent() {
    let repo = Repo::with(&flow(&[ask("first", "First"), call("child")]));
    repo.flowpin("check").exits(1).says("missing-workflow");
    repo.put("child", &saying("old")).commit();
    let daemon = repo.serve();
    let (client, parent) = (daemon.client(), daemon.client().start("w"));
    repo.put("child", &saying("new")).commit();
    assert_eq!(client.answer(&parent, json!({})).says("old one").id(), parent.id());

    let child = client.call("start", json!({"workflowId": "child", "parentExecutionId": parent.id()})).says("new one");
    client.answer(&client.answer(&child, json!({})), json!({})).completes().says(parent.id());
    client.call("start", json!({"workflowId": "child", "parentExecutionId": "other"})).refuses("no run `other`");
}

#[test]
fn start_checks_variables_and_is_idempotent_with_a_key() {
    let repo = Repo::with(&with(saying("{{n}}"), "/variableRegistry", json!({"n": {"type": "integer"}})));
    let (first, second) = (repo.serve(), repo.serve());
    let start = |daemon: &Daemon, n: Value| {
        daemon.client().call("start", json!({"workflowId": "w", "variables": {"n": n}, "idempotencyKey": "k"}))
    };
    start(&first, json!("x")).refuses("VALIDATION ERROR");
    let replies: Vec<Reply> = std::thread::scope(|scope| {
        let threads: Vec<_> = [&first, &second]
            .repeat(4)
            .into_iter()
            .map(|daemon| scope.spawn(move || start(daemon, json!(3))))
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap().says("3 one")).collect()
    });
    assert!(replies.iter().all(|reply| *reply == replies[0]));
    start(&first, json!(4)).refuses("other arguments");
    assert_eq!(first.client().call("session", json!({"action": "executions"})).json()["total"], 1);
}

#[test]
fn session_finds_labels_changes_and_stops_runs() {
    let noted = with(ask("one", "{{n}}"), "/inputSchema/properties", json!({"execution_note": {"type": "string"}}));
    let workflow =
        with(flow(&[noted, ask("two", "Two")]), "/variableRegistry", json!({"n": {"type": "integer", "default": 0}}));
    let repo = Repo::with(&with(workflow, "/runtimePolicy", json!({"externalVariableWrites": {"n": {}}})));
    let daemon = repo.serve();
    let client = daemon.client();
    let (run, other) = (client.start("w"), client.start("w"));
    let session = |more: Value| {
        let mut arguments = json!({"executionId": run.id()});
        more.as_object().unwrap().iter().for_each(|(name, value)| arguments[name] = value.clone());
        client.call("session", arguments)
    };
    assert_eq!(client.call("session", json!({"action": "user"})).json(), json!({"name": "local", "scope": "admin"}));
    session(json!({"action": "set-variable", "variableName": "n", "variableValue": "5"})).says("set");
    assert_eq!(client.session("current_step", &run).task(), "5");
    client.answer(&run, json!({"execution_note": "from the answer"}));
    let context = client.session("execution_context", &run).json();
    assert_eq!(
        [&context["note"], &context["currentNodeId"], &context["variables"]["n"]],
        [&json!("from the answer"), &json!("two"), &json!(5)]
    );
    assert_eq!(session(json!({"action": "update-note", "note": "mine"})).json()["note"], "mine");

    session(json!({"action": "stop-execution", "reason": "enough"})).says("stopped");
    client.call("step", json!({"processId": run.id()})).refuses("is stopped");
    let ids = |status: Value| {
        session(json!({"action": "executions", "status": status})).json()["executions"][0]["executionId"].clone()
    };
    assert_eq!([ids(Value::Null), ids(json!(["stopped"]))], [other.id(), run.id()]);
    assert_eq!(session(json!({"action": "executions", "status": "all", "limit": 1})).json()["nextOffset"], 1);
    session(json!({"action": "histroy"})).refuses("did you mean `history`");
}

#[test]
fn notes_are_shared_with_workflows_and_commit_with_their_step() {
    let save = json!({"id": "save", "type": "write-note", "key": "log", "source": "{{note:log}}+{{said}}"});
    let divide = json!({"id": "divide", "type": "expression", "expressions": ["x = 1 / said.length"]});
    let repo = Repo::with(&flow(&[ask("one", "One"), save, divide, ask("two", "{{note:log}}")]));
    let daemon = repo.serve();
    let client = daemon.client();
    let notes = |arguments: Value| client.call("notes", arguments);
    notes(json!({"action": "save", "key": "log", "value": "{{said}}", "tags": "[\"t\"]"})).says("\"version\":1");
    let run = client.start("w");
    client.answer(&run, json!({"said": ""})).refuses("division by zero");
    assert_eq!(notes(json!({"action": "get", "key": "log"})).json()["version"], 1);
    assert_eq!(client.answer(&run, json!({"said": "a"})).task(), "{{said}}+a");
    assert_eq!(notes(json!({"action": "list", "keySearch": "lo"})).json()["notes"][0]["version"], 2);

    notes(json!({"action": "delete", "key": "log"})).says("deleted");
    notes(json!({"action": "get", "key": "log"})).refuses("no such note");
    assert_eq!(notes(json!({"action": "get", "key": "log", "version": 1})).json()["tags"], json!(["t"]));
    assert_eq!(notes(json!({"action": "history", "key": "log"})).json()["total"], 3);
    notes(json!({"action": "save", "key": "../x", "value": "v"})).refuses("can't be a note key");
    notes(json!({"action": "save", "key": "big", "value": "x".repeat(110_000)})).refuses("100 KiB");
}

#[test]
fn no_agent_call_passes_a_lock_and_a_pin_has_few_tries() {
    let escape = json!({"id": "escape", "type": "teleport", "hint": "Lost", "directive": "Replan"});
    let repo = Repo::with(&flow(&[lock(), escape, ask("after", "After")]));
    let mock = Mock::start();
    let daemon = Daemon::start(&repo, "", &[("FLOWPIN_NOTIFY_URL", &mock.url)]);
    let client = daemon.client();
    let pin = || mock.texts().last().unwrap().split("PIN: ").nth(1).unwrap()[..6].to_owned();

    let run = client.start("w").says("Ship it");
    repo.put("w", &flow(&[ask("gate", "No lock"), ask("after", "After")])).commit();
    for (tool, arguments) in [
        ("step", run.answer(json!({}))),
        ("step", run.teleport("escape")),
        ("step", run.answer(json!({"approved": true}))),
        ("session", json!({"action": "migrate"})),
        ("lock", json!({"action": "lock", "reason": "a fresh PIN, please"})),
    ] {
        let arguments = with(with(arguments, "/processId", json!(run.id())), "/executionId", json!(run.id()));
        assert!(client.call(tool, arguments.clone()).failed, "{arguments}");
    }
    for left in ["4", "3", "2", "1", "only an approval"] {
        client.answer(&run, json!({"pin": "wrong"})).refuses(left);
    }
    client.call("lock", json!({"action": "unlock", "executionId": run.id(), "pin": pin()})).refuses("only an approval");
    assert_eq!(client.call("lock", json!({"action": "list"})).json()["total"], 1);
    repo.flowpin(&format!("approve {}", run.id())).ok().says("Ship it");
    client.answer(&run, json!({})).says("After");
    repo.flowpin(&format!("approve {}", run.id())).exits(1).says("no closed lock");

    let run = client.start("w@1.0.0");
    let after = client.answer(&run, json!({"pin": pin()})).says("After");
    assert_eq!(client.answer(&run, json!({"pin": pin()})), after);
    let stored = repo.flowpin(&format!("runs show {} --format json", run.id())).ok().stdout.replace(run.id(), "");
    assert!(
        !stored.contains(&format!("\"{}\"", pin()))
            && !stored.contains(&format!("PIN: {}", pin()))
            && !stored.contains("pinHash")
    );

    let locked =
        client.call("lock", json!({"action": "lock", "executionId": run.id(), "reason": "May I?"})).says("May I?");
    client.answer(&locked, json!({})).refuses("locked");
    client.call("lock", json!({"action": "unlock", "executionId": run.id(), "pin": pin()})).says("\"locked\":false");
    client.answer(&client.session("current_step", &run).says("After"), json!({})).completes();
}

#[test]
fn materialize_hands_files_out_by_url_and_by_session() {
    let write = json!({"id": "write", "type": "materialize", "basePath": "ws/{{said}}", "files": [{"path": "план.md", "from": "body"}]});
    let registry = json!({"body": {"type": "string", "default": "For {{said}}"}});
    let repo = Repo::with(&with(flow(&[ask("one", "One"), write]), "/variableRegistry", registry));
    let daemon = repo.serve();
    let client = daemon.client();
    let step = client.answer(&client.start("w"), json!({"said": "it's"}));
    assert_eq!(
        client.session("materialize", &step).json()["files"],
        json!([{"path": "ws/it's/план.md", "content": "For it's"}])
    );

    let url =
        step.text.lines().find_map(|line| line.strip_prefix("curl -fsS '")?.strip_suffix("' | tar -xf -")).unwrap();
    let out = repo.beside("out");
    out.write("files.tar", client.try_http("GET", url, &[], b"").unwrap().1);
    run(command("tar", &out.path).args(["-xf", "files.tar"])).ok();
    assert_eq!(out.read("ws/it's/план.md"), "For it's");
    assert_eq!(client.get(&format!("{url}0")).0, 404);
    client.answer(&step, json!({})).completes();
    assert_eq!(client.get(url).0, 409);
}

#[test]
fn large_variables_survive_a_restart() {
    let repo =
        Repo::with(&flow(&[ask("one", "One"), ask("two", "Two"), ask("three", "{{one.said.length}} {{two.said}}")]));
    let daemon = repo.serve();
    let two = daemon.client().answer(&daemon.client().start("w"), json!({"said": "x".repeat(500_000)}));
    let context = daemon.client().session("execution_context", &two);
    assert!(context.text.len() < 80_000 && context.text.contains("[CUT: "));
    drop(daemon);
    assert_eq!(repo.serve().client().answer(&two, json!({"said": "small"})).task(), "500000 small");
}

#[test]
fn the_terminal_walks_a_workflow_as_an_agent_would() {
    let repo = Repo::with(&flow(&[ask("one", "Say"), lock(), ask("two", "You said {{said}}")]));
    let walk = |spec: &str, input: &str| {
        repo.beside("in").write("put", input);
        run(command(BINARY, &repo.path)
            .args(["run", spec])
            .stdin(std::fs::File::open(repo.beside("in/put").path).unwrap()))
    };
    walk("w", "{\"said\": 1}\n{\n\"said\": \"hi\"}\n\napprove\n\n")
        .ok()
        .says("VALIDATION ERROR")
        .says("locked")
        .says("You said hi")
        .says("completed");
    repo.put("w", &broken());
    walk("w", "").exits(1).says("dangling-connection");
    walk("w@1.0.0", "{\n").exits(1).says("Stopped at `one`");
}

#[test]
fn an_agent_cannot_migrate_around_a_lock() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let (client, early) = (daemon.client(), daemon.client().start("w"));
    repo.put("w", &flow(&[ask("one", "a one"), lock(), ask("two", "a two")])).commit();
    for (run, to, why) in [(client.start("w"), "1.0.0", "lacks the lock"), (early, "1.1.0", "has a lock")] {
        client.call("session", json!({"action": "migrate", "executionId": run.id(), "to": to})).refuses(why);
        repo.flowpin(&format!("runs migrate {} --to {to}", run.id())).ok();
    }
}
