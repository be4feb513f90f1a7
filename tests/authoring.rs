//! Writing over MCP, where every edit is a commit.

use crate::support::*;

fn reword(node: &str, text: &str) -> Value {
    json!({"action": "edit", "workflowId": "w", "changes": {"updateNodes": [{"nodeId": node, "changes": {"directive": text}}]}})
}

#[test]
fn an_edit_is_one_commit_that_touches_only_its_lines() {
    let repo = Repo::empty();
    repo.write("workflows/w.json", format!("\u{feff}{:#}\n", saying("a")).replace('\n', "\r\n")).commit();
    let token = repo.flowpin("token create agent-7 --scope author").ok().line();
    let daemon = repo.serve();
    let (client, first) = (Client::new(&daemon.url, Some(&token)), repo.head());
    let manage = |arguments: Value| client.call("manage", arguments);

    let dry = manage(with(reword("one", "Новый текст"), "/dryRun", json!(true))).json();
    assert_eq!((&dry["version"], &dry["commit"], repo.head()), (&json!("1.0.1"), &Value::Null, first.clone()));
    let objects = repo.git("count-objects").line();
    manage(reword("one", "{{nothing}} {{#if x}}")).refuses("undefined-name").refuses("invalid-template");
    manage(reword("uno", "x")).refuses("uno");
    assert_eq!(repo.git("count-objects").line(), objects);

    let reply = manage(with(
        with(reword("one", "Новый текст"), "/changes/metadata", json!({"version": "1.1.0"})),
        "/expectedCommit",
        json!(first),
    ))
    .json();
    assert_eq!(
        [&reply["commit"], &reply["version"], &reply["bump"]],
        [&json!(repo.head()), &json!("1.1.0"), &json!("patch")]
    );
    repo.git("log -1 --numstat --format=%an:%s").says("agent-7:Edit w: reworded `one`").says("2\t2\tworkflows/w.json");
    assert!(repo.git("status --porcelain").line().is_empty() && repo.git("tag").stdout.contains("v1.1.0"));
    client.start("w").says("Новый текст").says("\"said\"");

    manage(with(reword("two", "late"), "/expectedCommit", json!(first))).refuses("expectedCommit");
    assert_eq!(manage(reword("one", "Новый текст")).json()["changed"], false);
    let warned = manage(
        json!({"action": "edit", "workflowId": "w", "changes": "{\"metadata\": {}, \"updateNodes\": [{\"nodeId\": \"two\", \"changes\": {\"completionCondition\": null}}]}"}),
    );
    assert_eq!(warned.json()["warnings"][0]["rule"], "missing-completion-condition");
    repo.put("w", &saying("unsaved"));
    manage(reword("one", "over")).refuses("uncommitted changes");
    assert!(repo.read("workflows/w.json").contains("unsaved"));
}

#[test]
fn every_action_of_manage() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let client = daemon.client();
    let on = |id: &str, action: &str, more: Value| {
        client.call("manage", with(with(more, "/action", json!(action)), "/workflowId", json!(id)))
    };
    let manage = |action: &str, more: Value| on("w", action, more);

    let created = json!({"workflow": with(saying("new"), "/id", json!("made")), "visibility": "private"});
    on("", "create", created.clone()).says("\"version\":\"1.0.0\"");
    on("", "create", created.clone()).refuses("exists");
    on("", "create", with(with(created, "/workflow/nodes/1/directive", json!("again")), "/overwrite", json!(true)))
        .says("1.0.1");
    assert_eq!(on("", "validate", json!({"workflow": broken()})).json()["valid"], false);
    assert_eq!(manage("validate", json!({})).json()["valid"], true);

    manage("set-variable", json!({"variableName": "limits", "variableValue": "[1]"})).says("commit");
    manage("set-variable", json!({"variableName": "limits", "variableValue": [2]})).says("commit");
    assert_eq!(manage("get-variable", json!({"variableName": "limits"})).json()["value"], json!([2]));
    assert_eq!(manage("list-variables", json!({})).json()["total"], 1);
    manage("delete-variable", json!({"variableName": "limits"})).says("commit");
    manage("clone-node", json!({"nodeId": "one", "newId": "twin"})).says("unreachable-node");
    assert_eq!(manage("move-node", json!({"nodeId": "twin", "afterNodeId": "start"})).json()["bump"], "none");
    assert_eq!(
        manage("get-structure", json!({})).json()["nodes"][1],
        json!({"id": "twin", "type": "agent-directive", "connections": {"success": "two"}})
    );
    assert_eq!(manage("get-node", json!({"nodeId": "two"})).json()["node"], saying("a")["nodes"][2]);
    assert_eq!(manage("get-nodes", json!({"nodeIds": ["end", "one"]})).json()["nodes"][1]["id"], "one");
    assert_eq!(manage("list-nodes", json!({"typeFilter": "end"})).json()["total"], 1);
    assert_eq!(
        manage("search-nodes", json!({"query": "A TWO"})).json()["nodes"],
        json!([{"id": "two", "type": "agent-directive", "matches": {"directive": "a two"}}])
    );
    assert_eq!(on("w@1.0.0", "get", json!({})).json()["nodes"], saying("a")["nodes"]);

    on("made", "copy", json!({"newName": "Second One"})).says("second-one");
    on("w@1.0.0", "diff", json!({})).says("twin");
    on("made", "diff", json!({"compareWorkflowId": "w@1.0.0"})).says("updateNodes");
    manage("rollback", json!({"version": "1.0.0"})).says("restored");
    assert_eq!(manage("history", json!({})).json()["releases"][0]["version"], "1.0.0");
}

#[test]
fn a_large_workflow_is_read_in_pages() {
    let nodes: Vec<Value> = (0..200).map(|index| ask(&format!("n{index}"), &"word ".repeat(200))).collect();
    let repo = Repo::with(&flow(&nodes));
    let daemon = repo.serve();
    let (mut read, mut offset) = (Vec::new(), json!(0));
    while !offset.is_null() {
        let page = daemon.client().call("manage", json!({"action": "get", "workflowId": "w", "offset": offset}));
        assert!(page.text.len() < 60_000);
        read.extend(page.json()["nodes"].as_array().unwrap().clone());
        offset = page.json()["nextOffset"].take();
    }
    assert_eq!(json!(read), flow(&nodes)["nodes"]);
}

#[test]
fn racing_edits_and_a_push_all_land() {
    let nodes: Vec<Value> = (0..32).map(|index| ask(&format!("n{index}"), "old")).collect();
    let repo = Repo::with(&flow(&nodes));
    let (daemon, other) = (repo.serve(), repo.serve());
    let clone = repo.clone_of(&daemon.git_url(), "clone");
    clone.put("pushed", &saying("p")).commit();
    std::thread::scope(|scope| {
        for index in 0..32 {
            let client = if index % 4 == 0 { other.client() } else { daemon.client() };
            scope.spawn(move || {
                client.call("manage", reword(&format!("n{index}"), &format!("new {index}."))).says("commit")
            });
        }
        eventually("the push lands", || clone.git("pull -q --rebase").code == 0 && clone.git("push -q").code == 0);
    });
    let text = repo.git("show main:workflows/w.json").stdout;
    assert!((0..32).all(|index| text.contains(&format!("new {index}."))));
    assert_eq!(
        (repo.git("rev-list --count main").line().as_str(), repo.git("status --porcelain").line().as_str()),
        ("34", "")
    );
    assert_eq!(daemon.client().start("w").version(), "1.0.32");
    daemon.client().start("pushed").says("p one");
}

#[test]
fn names_from_agents_stay_names() {
    let repo = Repo::with(&saying("a"));
    let (daemon, refs) = (repo.serve(), || repo.git("for-each-ref").line());
    let (client, before) = (daemon.client(), refs());
    for name in ["../x", "-x", "a/.git/b", "a b", "x.lock", "/x", "a\nb"] {
        client
            .call("manage", json!({"action": "create", "workflow": with(saying("a"), "/id", json!(name))}))
            .refuses("can't be");
        client.call("manage", json!({"action": "copy", "workflowId": "w", "newId": name})).refuses("can't be");
        client.call("playbooks", json!({"action": "save", "name": name, "content": "x"})).refuses("can't be");
        client.call("manage", with(reword("one", "x"), "/branch", json!(name))).refuses("can't be");
    }
    client.call("manage", with(reword("one", "x"), "/branch", json!("main"))).refuses("can't be");
    client.call("manage", with(reword("one", "x"), "/workflowId", json!("../w"))).refuses("no workflow");
    assert_eq!(refs(), before);
}

#[test]
fn under_review_edits_and_an_authors_pushes_become_proposals() {
    let repo = Repo::with(&saying("a"));
    let token = repo.flowpin("token create agent --scope author").ok().line();
    let daemon = Daemon::start(&repo, "--review-edits", &[]);
    let (client, main) = (Client::new(&daemon.url, Some(&token)), repo.head());
    client.call("manage", reword("one", "x")).says("\"branch\":\"proposals/agent-");
    client.call("manage", with(reword("one", "first"), "/branch", json!("tone"))).says("commit");
    let reply = client.call("manage", with(reword("two", "second"), "/branch", json!("proposals/tone"))).json();
    let report = reply["report"].as_str().unwrap();
    assert!(reply["version"] == "1.0.1" && report.contains("first") && report.contains("second"), "{reply}");
    client.answer(&client.start("w@proposals/tone").says("first"), json!({})).says("second");
    assert_eq!(repo.head(), main);

    let clone = repo.clone_of(&daemon.git_url().replace("://", &format!("://x:{token}@")), "clone");
    clone.commit();
    clone.git("push").exits(1).says("proposals/");
    clone.git("push origin HEAD:refs/heads/proposals/mine").ok();
    repo.git("merge -q --no-ff --no-edit proposals/tone").ok();
    assert_eq!(client.start("w").says("first").version(), "1.0.1");
}

#[test]
fn playbooks_are_saved_compared_restored_and_offered_as_resources() {
    let repo = Repo::with(&saying("{{playbook:@acme/tone}}"));
    repo.write("playbooks/acme/tone.md", "---\r\nversion: 2.0.0\r\n---\r\nCalm\r\n").commit();
    let daemon = repo.serve();
    let client = daemon.client();
    let playbooks = |action: &str, more: Value| {
        client.call("playbooks", with(with(more, "/action", json!(action)), "/name", json!("@acme/tone")))
    };
    playbooks("save", json!({"content": "Brisk", "description": "How: to \"sound\""})).says("w 1.0.0 → 1.0.1");
    assert_eq!(
        repo.read("playbooks/acme/tone.md"),
        "---\r\nversion: 2.0.0\r\ndescription: 'How: to \"sound\"'\r\n---\r\nBrisk\r\n"
    );
    assert_eq!(playbooks("list", json!({})).json()["playbooks"][0]["description"], "How: to \"sound\"");
    playbooks("compare", json!({"from": "2.0.0"})).says("-Calm").says("+Brisk");
    playbooks("delete", json!({})).refuses("missing-playbook");
    playbooks("restore", json!({"version": "2.0.0"})).says("restored");
    assert_eq!(playbooks("history", json!({})).json()["total"], 3);
    let old = playbooks("get", json!({"version": "2.0.1"})).json();
    assert_eq!((&old["content"], &old["usedBy"]), (&json!("Brisk"), &json!(["w"])));

    let uri = client.request("resources/list", json!({}))["result"]["resources"][0]["uri"].take();
    assert_eq!(client.request("resources/read", json!({"uri": uri}))["result"]["contents"][0]["text"], "Calm");
    assert_eq!(client.request("prompts/list", json!({}))["result"]["prompts"][0]["name"], "w");
    assert!(
        client.request("prompts/get", json!({"name": "w", "arguments": {"task": "tidy"}})).to_string().contains("tidy")
    );
    client.call("help", json!({})).says("- format: ");
    client.call("help", json!({"topic": "Channels"})).says("channels.toml");
    client.call("help", json!({"topic": "unbounded-loop"})).says("```yaml");
}

#[test]
fn a_transfer_url_works_once() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let client = daemon.client();
    let url = |action: &str, id: &str| {
        client.call("token", json!({"action": action, "workflowId": id})).json()[format!("{action}Url")]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let download = url("download", "w");
    assert_eq!(
        [client.get(&download), (client.get(&download).0, String::new())],
        [(200, repo.read("workflows/w.json")), (404, String::new())]
    );

    let (upload, new) = (url("upload", ""), with(saying("up"), "/id", json!("uploaded")).to_string());
    assert!(client.http("PUT", &upload, &[], b"{,}").1.contains("json-syntax"));
    assert_eq!(
        [client.http("PUT", &upload, &[], new.as_bytes()).0, client.http("PUT", &upload, &[], new.as_bytes()).0],
        [200, 404]
    );
    client.start("uploaded").says("up one");
    let form = format!(
        "--b\r\nContent-Disposition: form-data; name=\"workflow\"; filename=\"w.json\"\r\n\r\n{}\r\n--b--\r\n",
        saying("form")
    );
    assert_eq!(
        client
            .http("POST", &url("upload", "w"), &[("Content-Type", "multipart/form-data; boundary=b")], form.as_bytes())
            .0,
        200
    );
    client.start("w").says("form one");
}

#[test]
fn an_edit_waits_out_a_rebase_and_can_repair_a_broken_tip() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    repo.write("workflows/z.json", "{").commit();
    repo.git("rebase --exec false HEAD~").exits(1);
    let repair = json!({"action": "create", "overwrite": true, "workflow": with(saying("z"), "/id", json!("z"))});
    daemon.client().call("manage", repair.clone()).refuses("being rebased");
    repo.git("rebase --abort").ok();
    daemon.client().call("manage", repair).says("commit");
    daemon.client().start("z").says("z one");
}
