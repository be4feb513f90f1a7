//! What real clients and agents send, and what they can take.

use std::io::Write;
use std::process::Stdio;

use crate::support::*;

fn snake_case(name: &str) -> String {
    name.chars().map(|c| if c.is_uppercase() { format!("_{}", c.to_ascii_lowercase()) } else { c.into() }).collect()
}

#[test]
fn a_slip_does_no_harm() {
    let repo = Repo::with(&saying("old"));
    let before = repo.put("w", &saying("new")).commit();
    let daemon = repo.serve();
    let client = daemon.client();
    let edit = json!({"action": "edit", "workflow_id": "w", "changes": {"metadata": {"name": "N"}}, "dry_run": true});
    assert_eq!(client.call("manage", edit).json()["dryRun"], true);
    assert_eq!(repo.head(), before);

    let step = client.call("start", json!({"workflowId": "w", "version": "1.0.0"})).says("old one");
    let bare = step.answer(Value::Null);
    client.call("step", with(bare.clone(), "/said", json!("beside"))).refuses("put the whole answer into `input`");
    let next = client.call("step", with(with(bare, "/answer", json!({"said": "hi"})), "/mood", json!("good")));
    next.says("old two").says("Ignored arguments: `mood`");
    assert_eq!(client.session("execution_context", &step).json()["variables"]["said"], "hi");
    client
        .call("session", json!({"action": "stop-execution", "executionId": step.id(), "dryRun": true}))
        .refuses("nothing was done");
    assert_eq!(client.call("list", json!({"sort": "name"})).json()["ignoredArguments"], json!(["sort"]));
}

#[test]
fn arguments_that_contradict_each_other_are_refused() {
    let repo = Repo::with(&saying("a"));
    repo.put("w", &saying("b")).commit();
    let head = repo.put("w", &saying("c")).commit();
    let daemon = repo.serve();
    let client = daemon.client();
    let run = client.start("w");
    for (arguments, why) in [
        (json!({"action": "rollback", "workflowId": "w@1.0.0", "version": "1.0.1"}), "two versions"),
        (json!({"action": "rollback", "workflowId": "w@1.0.0", "revision": 2}), "two versions"),
        (json!({"action": "rollback", "workflowId": "w", "version": "1.0.0", "revision": 2}), "two versions"),
        (json!({"action": "get-revision", "workflowId": "w@1.0.0", "revision": 2}), "takes no pin"),
        (json!({"action": "history", "workflowId": "w", "version": "1.0.0"}), "takes no pin"),
        (json!({"action": "edit", "workflowId": "w@1.0.0", "changes": {"metadata": {"name": "N"}}}), "takes no pin"),
        (json!({"action": "get", "workflowId": "w@1.0.0", "branch": "idea"}), "both a pin and a proposal"),
        (json!({"action": "validate", "workflow": saying("d"), "changes": {"removeNodes": ["one"]}}), "not both"),
        (
            json!({"action": "move-node", "workflowId": "w", "nodeId": "one", "targetIndex": 2, "afterNodeId": "two"}),
            "not both",
        ),
    ] {
        client.call("manage", arguments).refuses(why);
    }
    let session = |arguments| client.call("session", with(arguments, "/executionId", json!(run.id())));
    session(json!({"action": "execution_context", "names": ["a"], "variables": ["b"]})).refuses("the two differ");
    session(json!({"action": "await-user", "resolve": true, "options": ["yes"]})).refuses("not both");
    client.call("start", json!({"workflowId": "w", "startAttemptId": "x"})).refuses("send only `startAttemptId`");
    client.call("help", json!({"topic": ["writing", "format"]})).refuses("one topic at a time");
    repo.flowpin("rollback w@1.0.0 --workflow other").exits(2).says("two workflows");
    assert_eq!(repo.head(), head);

    let agreeing = json!({"action": "rollback", "workflowId": "w@1.0.0", "version": "1.0.0", "revision": 1});
    assert_eq!(client.call("manage", agreeing).json()["changed"], true);
}

/// A call of every action of every tool, in an order in which each works. `RUN` stands for a run's id.
fn calls() -> Vec<(&'static str, Value)> {
    let of = |tool, usual: Value, own: Value| {
        let whole = move |(action, own): (&String, &Value)| {
            let mut all = with(usual.clone(), "/action", json!(action));
            own.as_object().unwrap().iter().for_each(|(key, value)| all[key] = value.clone());
            (tool, all)
        };
        own.as_object().unwrap().iter().map(whole).collect::<Vec<_>>()
    };
    let session = json!({
        "user": {}, "executions": {}, "current_step": {}, "execution_context": {}, "history": {}, "progress": {}, "variables": {},
        "set-variable": {"variableName": "v", "variableValue": "x"}, "update-note": {"note": "n"},
        "update-task-title": {"taskTitle": "T"}, "set-parent": {"parentExecutionId": "none"}, "await-user": {"question": "Q?"},
        "add-reminder": {"reminderText": "r"}, "update-reminder": {"reminderId": "reminder-1", "reminderText": "s"},
        "reminders": {}, "remove-reminder": {"reminderId": "reminder-1"}, "materialize": {}, "migrate": {"dryRun": true},
        "claim": {}, "skill": {"skill": "s", "path": "SKILL.md"}, "rewind": {"to": "one", "dryRun": true},
    });
    let manage = json!({
        "create": {"workflow": saying("b"), "overwrite": true, "dryRun": true}, "edit": {"changes": {"metadata": {"name": "N"}}},
        "validate": {}, "get": {}, "get-structure": {}, "get-node": {"nodeId": "one"}, "get-nodes": {"nodeIds": ["one"]},
        "get-scenarios": {}, "list-nodes": {}, "search-nodes": {"query": "one"}, "list-variables": {},
        "set-variable": {"variableName": "v", "variableValue": "x"}, "get-variable": {"variableName": "v"},
        "delete-variable": {"variableName": "v", "dryRun": true}, "rename": {"oldName": "two", "newName": "2nd", "dryRun": true},
        "copy": {"newId": "c", "dryRun": true}, "clone-node": {"nodeId": "one", "newId": "n", "dryRun": true},
        "move-node": {"nodeId": "one", "afterNodeId": "two"}, "diff": {"compareWorkflowId": "w@1.0.0"}, "history": {},
        "get-revision": {"revision": 1}, "compare-revisions": {"fromRevision": 1, "toRevision": 2}, "stats": {},
        "rollback": {"version": "1.0.0", "dryRun": true},
    });
    let playbooks = json!({
        "save": {"content": "Text"}, "list": {}, "get": {}, "history": {}, "compare": {"from": "1.0.0"},
        "restore": {"version": "1.0.0"}, "delete": {},
    });
    let lock = json!({"status": {}, "list": {}, "wait": {}, "lock": {"reason": "r"}, "unlock": {"pin": "1"}});
    [
        vec![("list", json!({})), ("help", json!({"topic": "writing"}))],
        vec![("step", json!({"processId": "RUN", "attemptId": "ATTEMPT", "input": {"said": "hi"}}))],
        of(
            "start",
            json!({}),
            json!({"start": {"workflowId": "w"}, "prepare": {"workflowId": "w"}, "execute": {"startAttemptId": "x"}}),
        ),
        of("session", json!({"executionId": "RUN"}), session),
        of("lock", json!({"executionId": "RUN"}), lock),
        of("session", json!({"executionId": "RUN"}), json!({"stop-execution": {"reason": "r"}})),
        of(
            "notes",
            json!({"key": "k"}),
            json!({"save": {"value": "v"}, "list": {}, "get": {}, "history": {}, "delete": {}}),
        ),
        of("manage", json!({"workflowId": "w"}), manage),
        of("playbooks", json!({"name": "p"}), playbooks),
        of("token", json!({"workflowId": "w"}), json!({"upload": {}, "download": {}})),
    ]
    .concat()
}

#[test]
fn every_action_gives_the_same_with_other_spellings_and_with_fillers() {
    let varying = regex::Regex::new(
        r"[0-9a-f-]{12,}|\d{4}-\d\d-\d\dT[\d:.]+Z|127.0.0.1:\d+|transfer/[\w-]+|\d+\.\d+(e-\d+)?[,}]|\d{10,}",
    )
    .unwrap();
    let replies = |is_odd: bool| {
        let mut workflow = with(saying("a"), "/variableRegistry", json!({"v": {"type": "string", "default": ""}}));
        workflow["runtimePolicy"] = json!({"externalVariableWrites": {"v": {}}});
        let repo = Repo::with(&workflow);
        let daemon = repo.serve();
        let client = daemon.client();
        let (run, tools) = (client.start("w"), client.request("tools/list", json!({}))["result"]["tools"].clone());
        let reply = |(tool, arguments): (&str, Value)| {
            let attempt = run.answer(Value::Null)["attemptId"].to_string();
            let arguments = arguments.to_string().replace("RUN", run.id()).replace(r#""ATTEMPT""#, &attempt);
            let mut arguments: Value = serde_json::from_str(&arguments).unwrap();
            let schema =
                &tools.as_array().unwrap().iter().find(|it| it["name"] == tool).unwrap()["inputSchema"]["properties"];
            for action in schema["action"]["enum"].as_array().into_iter().flatten() {
                assert!(
                    calls().iter().any(|call| call.0 == tool && call.1["action"] == *action),
                    "no call of {tool} {action}"
                );
            }
            if is_odd {
                let fillers = json!({"string": "", "integer": 0, "boolean": false, "array": [], "object": {}});
                let filler =
                    |(name, it): (&String, &Value)| (name.clone(), fillers[it["type"].as_str().unwrap()].clone());
                let real = arguments.as_object().unwrap().iter().map(|(name, value)| (snake_case(name), value.clone()));
                arguments = schema.as_object().unwrap().iter().map(filler).chain(real).collect();
            }
            let text = client.call(tool, arguments).text;
            assert!(!text.contains("is required here") && !text.contains("internal"), "{tool}: {text}");
            // What a reply says was ignored comes last, and has the names as they were spelled.
            let text = text.split("gnoredArguments").next().unwrap().split("gnored arguments").next().unwrap();
            varying.replace_all(text, "_").into_owned()
        };
        calls().into_iter().map(reply).collect::<Vec<_>>()
    };
    for ((plain, odd), call) in replies(false).into_iter().zip(replies(true)).zip(calls()) {
        assert_eq!(plain, odd, "{call:?}");
    }
}

#[test]
fn no_page_is_longer_than_clients_take_and_a_long_step_is_warned_of() {
    let long = "Keep the \"change\" small.\n".repeat(4_000);
    let repo = Repo::empty();
    repo.put("w", &saying("{{playbook:p}}")).write("playbooks/p.md", &long).commit();
    repo.write("playbooks/p.md", long.replace("small", "tiny")).commit();
    repo.flowpin("check").ok().says("warning[long-step]");
    let daemon = repo.serve();
    let client = daemon.client();
    client.call("notes", json!({"action": "save", "key": "k", "value": long}));
    for (tool, arguments) in [
        ("manage", json!({"action": "diff", "workflowId": "w@1.0.0"})),
        ("playbooks", json!({"action": "get", "name": "p"})),
        ("playbooks", json!({"action": "compare", "name": "p", "from": "1.0.0"})),
        ("help", json!({"topic": "rules"})),
    ] {
        let reply = client.call(tool, arguments.clone());
        assert!(!reply.failed && (30_000..40_000).contains(&reply.text.len()), "{arguments}: {}", reply.text.len());
    }
    let page = |offset: &Value| client.call("notes", json!({"action": "get", "key": "k", "offset": offset})).json();
    let pages = std::iter::successors(Some(page(&json!(0))), |last| last.get("nextOffset").map(page));
    assert_eq!(pages.map(|page| page["value"].as_str().unwrap().to_owned()).collect::<String>(), long);

    let tools = client.request("tools/list", json!({}))["result"]["tools"].clone();
    let step = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "step").unwrap();
    assert!(step["_meta"]["anthropic/maxResultSizeChars"].as_u64().unwrap() > client.start("w").text.len() as u64);
    assert!(client.call("help", json!({"topic": "writing"})).text.len() < 8_000);
    assert!(daemon.log().contains(&format!("flowpin connect claude --server {}", daemon.url)));
}

#[test]
fn any_client_that_takes_json_is_served() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    for (accept, status) in
        [("application/json", 200), ("*/*", 200), ("text/html, application/*;q=0.5", 200), ("text/html", 406)]
    {
        let headers = [("Content-Type", "application/json"), ("Accept", accept)];
        let (got, text) =
            daemon.client().http("POST", "/mcp", &headers, br#"{"jsonrpc": "2.0", "id": 1, "method": "ping"}"#);
        assert_eq!(got, status, "{accept}: {text}");
    }
    let mut socket = std::net::TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap();
    let ping = r#"{"jsonrpc": "2.0", "id": 1, "method": "ping"}"#;
    let head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: application/json";
    write!(socket, "{head}\r\nContent-Length: {}\r\n\r\n{ping}", ping.len()).unwrap();
    assert!(std::io::read_to_string(socket).unwrap().starts_with("HTTP/1.1 200"));
}

#[test]
fn stdio_and_http_answer_alike() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let request = |method: &str, params: Value| json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let list = request("tools/call", json!({"name": "list"}));
    for (message, place, expected) in [
        ("{".to_owned(), "/error/code", json!(-32700)),
        ("[]".to_owned(), "/error/code", json!(-32600)),
        (json!({"id": 1, "method": "ping"}).to_string(), "/error/code", json!(-32600)),
        (request("no/such", json!({})).to_string(), "/error/code", json!(-32601)),
        (request("tools/call", json!({"arguments": {}})).to_string(), "/error/code", json!(-32602)),
        (request("tools/call", json!({"name": "list", "arguments": 3})).to_string(), "/error/code", json!(-32602)),
        (request("tools/list", json!({"cursor": "x"})).to_string(), "/error/code", json!(-32602)),
        (request("prompts/list", json!({"cursor": "200"})).to_string(), "/error/code", json!(-32602)),
        (request("resources/list", json!({"cursor": "-1"})).to_string(), "/error/code", json!(-32602)),
        (list.to_string(), "/result/isError", json!(false)),
        (json!([notification, 3, with(list, "/id", json!("b"))]).to_string(), "/1/id", json!("b")),
        (json!([notification]).to_string(), "", json!(null)),
    ] {
        let over_http =
            daemon.client().http("POST", "/mcp", &[("Content-Type", "application/json")], message.as_bytes()).1;
        let mut stdio =
            command(BINARY, &repo.path).arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        writeln!(stdio.stdin.take().unwrap(), "{message}").unwrap();
        assert_eq!(
            String::from_utf8(stdio.wait_with_output().unwrap().stdout).unwrap().trim_end(),
            over_http,
            "{message}"
        );
        let answer: Value = serde_json::from_str(&over_http).unwrap_or_default();
        assert_eq!(answer.pointer(place), Some(&expected), "{message}: {answer}");
    }
}
