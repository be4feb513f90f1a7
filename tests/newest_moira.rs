//! What Moira's newest workflows rely on: the grouped tools, annotations of a run, `progress` and its schema keywords.

use crate::support::*;

/// Plans, tells the user, and then does each task of the plan.
fn planned() -> Value {
    let mut plan = ask("plan", "Plan it");
    plan["inputSchema"] = json!({
        "properties": {"tasks": {"type": "array"}, "topic": {"type": "string"}, "file": {"type": "string"}},
        "required": ["tasks"], "xContextPathSuffixes": {"baseContextProperty": "home", "properties": {"file": "/plan.md"}},
    });
    let tell = json!({"id": "tell", "type": "user-notification", "message": "Plan *ready*", "planList": "full"});
    let mut work = with(ask("work", "Do it"), "/progressActiveLabel", json!("Task {{at}}/{{tasks.length}}"));
    work["expressions"] = json!(["at = at + 1"]);
    work["cases"] = json!([{"when": "at <= tasks.length", "output": "more"}]);
    work["connections"] = json!({"more": "work", "success": "end"});
    let mut workflow = flow(&[plan, tell, work]);
    for (node, block) in
        workflow["nodes"].as_array_mut().unwrap().iter_mut().zip(["think", "think", "think", "do", "close"])
    {
        node["progressNodeId"] = json!(block);
    }
    workflow["variableRegistry"] = json!({"at": {"type": "integer", "default": 1}, "home": {"type": "string", "default": "work/{{executionId}}/"}});
    workflow["progress"] = json!({"title": "Fix {{topic}}", "goal": "A <b>fixed</b> {{topic}}", "nodes": [
        {"id": "think", "label": "Plan"},
        {"id": "do", "label": "Work", "list": {"items": "tasks", "title": "name", "current": "at"}},
        {"id": "close", "label": "Close"},
    ]});
    workflow
}

fn plan_of(step: &Reply) -> Value {
    json!({"tasks": [{"name": "Find"}, {"name": "Mend"}], "topic": "the cart", "file": format!("work/{}/plan.md", step.id())})
}

#[test]
fn a_prepared_start_makes_no_run_until_it_is_executed_and_then_one() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let earlier = daemon.client().start("w");
    let prepare =
        json!({"action": "prepare", "workflowId": "w", "parentExecutionId": "none", "skipNotificationCheck": true});
    let prepared = daemon.client().call("start", prepare.clone()).says("Execute exactly: start({ action: \"execute\"");
    let runs = || repo.flowpin("runs list --format json").ok().json();
    assert_eq!(runs()["total"], 1);
    daemon.client().call("start", with(prepare, "/workflowId", json!("ww"))).refuses("no workflow");

    drop(daemon);
    let daemon = repo.serve();
    let client = daemon.client().grouped();
    let attempt = prepared.text.lines().find_map(|line| line.strip_prefix("Start attempt ID: ")).unwrap();
    assert_eq!(client.get(&format!("/transfer/{attempt}")).0, 404);
    let [first, again] =
        [(); 2].map(|()| client.call("execution", json!({"action": "execute", "startAttemptId": attempt})));
    assert_eq!((first.id(), &first.text), (prepared.id(), &again.text));
    assert_eq!([0, 1].map(|at| runs()["executions"][at]["executionId"].clone()), [first.id(), earlier.id()]);
    let version_4 = regex::Regex::new("^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$").unwrap();
    assert!(version_4.is_match(first.id()) && version_4.is_match(attempt));

    client.call("step", json!({"processId": first.id()})).refuses("call `execution` with action `step`");
    client.call("lock", json!({"action": "status"})).refuses("`execution` with action `lock_status`");
    daemon.client().call("workflow", json!({"action": "download"})).refuses("`token` with action `download`");
}

#[test]
fn a_run_token_sees_and_uses_only_its_part_of_a_group() {
    let repo = Repo::with(&saying("a"));
    let token = repo.flowpin("token create agent --scope run").ok().line();
    let daemon = repo.serve();
    let client = Client::new(&daemon.url, Some(&token)).grouped();
    let tools = client.request("tools/list", json!({}))["result"]["tools"].clone();
    assert_eq!(tools[1]["inputSchema"]["properties"]["action"]["enum"], json!(["list"]));
    assert_eq!(
        tools[0]["annotations"],
        json!({"readOnlyHint": false, "destructiveHint": false, "openWorldHint": false})
    );
    client.call("workflow", json!({"action": "list"})).says("\"w\"");
    client.call("workflow", json!({"action": "get", "workflowId": "w"})).refuses("author");
}

#[test]
fn annotations_are_guarded_by_revisions_and_leave_the_attempt_alone() {
    let (repo, chat) = (Repo::with(&saying("a")), Mock::start());
    let daemon = Daemon::start(&repo, "", &[("FLOWPIN_NOTIFY_URL", &chat.url)]);
    let client = daemon.client().grouped();
    let [step, parent] = [(); 2].map(|()| daemon.client().start("w"));
    let call = |action: &str, more: Value| {
        client.call("execution", with(with(more, "/action", json!(action)), "/executionId", json!(step.id())))
    };
    let read = call("execution_context", json!({})).json();
    let (revision, parts) = (&read["revision"], &read["metadataRevisions"]);
    let title = json!({"taskTitle": " Mend it ", "expectedRevision": revision, "expectedTaskIdentityRevision": parts["taskIdentity"]});
    assert_eq!(call("update-task-title", title.clone()).json()["taskTitle"], "Mend it");
    call("update-task-title", title).refuses("has changed since it was read");

    let reminder =
        json!({"reminderText": "Open the PR", "idempotencyKey": "pr", "expectedRemindersRevision": parts["reminders"]});
    assert_eq!([(); 2].map(|()| call("add-reminder", reminder.clone()).json()["changed"].clone()), [true, false]);
    let dropped = call("add-reminder", json!({"reminderText": "Deploy"})).json()["reminder"]["id"].clone();
    call("remove-reminder", json!({"reminderId": dropped}));
    assert_eq!(call("reminders", json!({"reminderStatus": "active"})).json()["total"], 1);
    call("set-parent", json!({"parentExecutionId": parent.id(), "expectedParentRevision": parts["parent"]}))
        .says("parentRevision");
    client
        .call("execution", json!({"action": "set-parent", "executionId": parent.id(), "parentExecutionId": step.id()}))
        .refuses("own parent");

    for _ in 0..2 {
        call("await-user", json!({"question": "Which one?", "options": ["This", "That"]})).says("awaitingUser");
    }
    assert!(matches!(&chat.texts()[..], [only] if only.starts_with("Mend it is waiting for you: Which one?\n- This")));
    let waiting = || repo.flowpin("runs list --waiting --format json").ok().json()["total"].clone();
    assert_eq!(waiting(), 1);
    let next = client.call("execution", with(step.answer(json!({})), "/action", json!("step"))).says("a two");
    assert_eq!(waiting(), 0);
    call("stop-execution", json!({"reason": "r", "expectedRevision": revision})).refuses("at revision 2, not 1");

    repo.flowpin(&format!("runs rewind {} --to two", step.id())).ok();
    let end = daemon.client().answer(&daemon.client().session("current_step", &next), json!({})).completes();
    assert!(
        end.text.contains("\n- Open the PR") && !end.text.contains("Deploy") && end.text.contains(parent.id()),
        "{}",
        end.text
    );
}

#[test]
fn a_stale_edit_is_refused_by_its_revision() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let call = |arguments| daemon.client().grouped().call("workflow", with(arguments, "/workflowId", json!("w")));
    let revision = call(json!({"action": "get"})).json()["revision"].clone();
    let edit =
        |name| call(json!({"action": "edit", "changes": {"metadata": {"name": name}}, "expectedRevision": revision}));
    repo.put("other", &saying("b")).commit();
    assert_eq!(edit("One").json()["revision"], 2);
    edit("Two").refuses("WORKFLOW_REVISION_CONFLICT");
    assert_eq!(call(json!({"action": "rollback", "revision": 1, "expectedRevision": 2})).json()["version"], "1.0.0");
}

#[test]
fn progress_shows_in_the_session_on_the_page_and_in_a_notification() {
    let (repo, chat) = (Repo::with(&planned()), Mock::start());
    assert!(!repo.flowpin("check").ok().stdout.contains("warning["));
    let daemon = Daemon::start(&repo, "", &[("FLOWPIN_NOTIFY_URL", &chat.url)]);
    let client = daemon.client();
    let step = client.start("w");
    let progress = || client.session("progress", &step).json();
    let states =
        || progress()["nodes"].as_array().unwrap().iter().map(|block| block["state"].clone()).collect::<Vec<_>>();
    assert_eq!(
        (progress()["taskTitle"].clone(), states()),
        (json!("Test"), vec![json!("active"), json!("pending"), json!("pending")])
    );

    client.answer(&step, with(plan_of(&step), "/file", json!("/elsewhere.md"))).refuses("file: must be \"work/");
    let second = client.answer(&client.answer(&step, plan_of(&step)), json!({}));
    let message = format!(
        "Test: Fix the cart\n{}/runs/{}\n\nPlan *ready*\n\nPlan: 0/2 done\n→ Find\n○ Mend",
        daemon.url,
        step.id()
    );
    assert_eq!(chat.texts(), [message]);
    assert_eq!((&progress()["activeLabel"], &progress()["title"]), (&json!("Task 2/2"), &json!("Fix the cart")));
    assert_eq!(
        progress()["nodes"][1]["list"]["items"],
        json!([{"title": "Find", "state": "done"}, {"title": "Mend", "state": "active"}])
    );
    let page = client.get(&format!("/runs/{}", step.id())).1;
    assert!(
        ["Fix the cart", "Task 2", "A &lt;b&gt;fixed", "1 of 2 done"].iter().all(|part| page.contains(part)),
        "{page}"
    );
    client.answer(&second, json!({})).completes();
    assert_eq!(states(), ["done"; 3]);
}

#[test]
fn renaming_a_variable_follows_it_into_a_keyword() {
    let repo = Repo::with(&planned());
    repo.flowpin("rename w home base").ok();
    repo.flowpin("rename w file path").ok();
    repo.commit();
    let daemon = repo.serve();
    let step = daemon.client().start("w");
    daemon.client().answer(&step, json!({"tasks": ["a"], "path": plan_of(&step)["file"]})).says("Do it");
}
