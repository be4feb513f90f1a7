//! Who may do what. The table in `docs/access.md` is the expectation.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::*;

const LEVELS: [&str; 6] = ["anyone", "run", "author", "admin", "approve", "any token"];
const APPROVE: usize = 4;

/// Whether a token of the first level may do what the manual lists under the second.
fn allows(level: usize, needed: usize) -> bool {
    match LEVELS[needed] {
        "anyone" => true,
        "any token" => level > 0,
        "approve" => matches!(LEVELS[level], "approve" | "admin"),
        _ => level >= needed && level != APPROVE,
    }
}

/// Each route and tool action that the manual names, with the position in [`LEVELS`] that it needs.
fn documented() -> BTreeMap<String, usize> {
    let page = include_str!("../docs/access.md");
    let rows = page.lines().filter_map(|line| {
        let (level, rest) = line.strip_prefix("| ")?.split_once(" | ")?;
        Some((LEVELS.iter().position(|name| *name == level.trim_matches('`'))?, rest))
    });
    rows.flat_map(|(level, rest)| rest.split('`').skip(1).step_by(2).map(move |name| (name.to_owned(), level)))
        .collect()
}

struct Team {
    repo: Repo,
    daemon: Daemon,
    /// A client for no token, a revoked one, and each scope, with its position in [`LEVELS`].
    clients: Vec<(Client, usize)>,
}

fn team() -> Team {
    let repo = Repo::with(&flow(&[lock(), ask("two", "{{playbook:p}}")]));
    repo.write("playbooks/p.md", "Text").commit();
    let token = |name: &str, scope: &str| repo.flowpin(&format!("token create {name} --scope {scope}")).ok().line();
    let daemon = Daemon::start(&repo, "--log-format json", &[("RUST_LOG", "flowpin::doors::web=debug")]);
    let mut clients = vec![(daemon.client(), 0), (Client::new(&daemon.url, Some(&token("gone", "admin"))), 0)];
    assert_eq!(clients[1].0.get("/metrics").0, 200);
    repo.flowpin("token revoke gone").ok();
    clients.extend(
        (1..=APPROVE).map(|level| (Client::new(&daemon.url, Some(&token(LEVELS[level], LEVELS[level]))), level)),
    );
    Team { repo, daemon, clients }
}

/// A route of the manual or of the router, with each placeholder as `*` and without its query.
fn pattern(route: &str) -> String {
    let parts = route.split('?').next().unwrap().split('/');
    parts.map(|part| if part.starts_with(['<', '{']) { "*" } else { part }).collect::<Vec<_>>().join("/")
}

/// The routes that the daemon's router has, which it logs as it adds them.
fn routed(daemon: &Daemon) -> BTreeSet<String> {
    let log = daemon.log();
    let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let routes = lines.filter(|line| line["message"] == "route");
    routes.map(|it| pattern(&format!("{} {}", it["method"].as_str().unwrap(), it["path"].as_str().unwrap()))).collect()
}

#[test]
fn every_route_gives_the_documented_access() {
    let (team, documented) = (team(), documented());
    let is_route = |name: &str| name.split_once(" /").is_some_and(|(method, _)| method == method.to_uppercase());
    let routes: Vec<_> = documented.iter().filter(|(name, _)| is_route(name)).collect();
    assert!(routes.len() > 30, "{routes:?}");
    assert_eq!(routes.iter().map(|(route, _)| pattern(route)).collect::<BTreeSet<_>>(), routed(&team.daemon));
    for (client, level) in &team.clients {
        let run = if allows(*level, 1) { client.start("w").id().to_owned() } else { "none".to_owned() };
        // The console's forms are refused without these two, whoever sends them.
        let cookie = ("Cookie", "flowpin_csrf=nonce");
        let page = client.http("GET", if *level > 0 { "/logout" } else { "/login" }, &[cookie], b"").1;
        let csrf = page.split("name=\"csrf\" value=\"").nth(1).unwrap().split('"').next().unwrap();
        for (route, needed) in &routes {
            let (method, path) = route.split_once(' ').unwrap();
            let path = path.replace("<run>", &run).replace("<id>", "w").replace("<name>", "p").replace("<secret>", "0");
            let path = path.replace("<target>", "main").replace("<channel>", "live");
            let fields = json!({"id": run, "revision": "main", "limit": 1, "olderThanSeconds": 9999, "target": "main", "name": "a b", "scope": "run", "to": "main", "idleSeconds": 9999, "workflow": "w", "changes": [], "workflows": [], "agent": "claude", "idempotencyKey": "k", "attempt": "0", "work": {"answer": {}}});
            let form =
                format!("csrf={csrf}&lock=x&target=main&expected_commit=0000000&token=wrong&name=x&commit=0000000");
            let (kind, body) = match method {
                // A signal takes no other field, and never comes from the run's owner.
                "POST" if path == "/api/signal" => {
                    ("application/json", json!({"id": "none", "name": "go"}).to_string())
                }
                "POST" if path == "/api/conversation" => {
                    let report =
                        json!({"conversation": "c", "client": "c", "runs": [], "happening": {"kind": "shown"}});
                    ("application/json", report.to_string())
                }
                "POST" if path.starts_with("/api/") => ("application/json", fields.to_string()),
                "POST" if !path.starts_with("/repo.git/") => ("application/x-www-form-urlencoded", form),
                _ => ("application/json", String::new()),
            };
            let (status, text) = client.http(method, &path, &[("Content-Type", kind), cookie], body.as_bytes());
            // The webhook has a secret of its own, which isn't set here, and the sign-in form gets a wrong token.
            let denied = matches!(status, 401 | 403) && !["POST /webhook", "POST /login"].contains(&route.as_str());
            assert_eq!(denied, !allows(*level, **needed), "{route} as {}: {status} {text}", LEVELS[*level]);
            assert!(status < 500, "{route} as {}: {status} {text}", LEVELS[*level]);
            assert!(!text.contains("no such route") && !text.contains("not a valid operation"), "{route}: {text}");
        }
    }
    assert_eq!(team.daemon.client().get("/no/such/route").0, 401);
}

#[test]
fn every_tool_action_gives_the_documented_access() {
    let (team, documented) = (team(), documented());
    let tools = |client: &Client| {
        client.request("tools/list", json!({}))["result"]["tools"].as_array().cloned().unwrap_or_default()
    };
    let all = tools(&team.clients[4].0);
    for (client, level) in &team.clients {
        let visible: BTreeSet<String> =
            tools(client).iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect();
        for tool in &all {
            let name = tool["name"].as_str().unwrap();
            assert_eq!(visible.contains(name), allows(*level, documented[name]), "{name}");
            for action in tool["inputSchema"]["properties"]["action"]["enum"].as_array().unwrap_or(&vec![json!("")]) {
                let needed =
                    documented.get(&format!("{name} {}", action.as_str().unwrap())).unwrap_or(&documented[name]);
                let reply = client.call(
                    name,
                    json!({"action": action, "workflowId": "w", "version": "1.0.0", "name": "p", "dryRun": true}),
                );
                let denied = reply.text.contains("HTTP 401") || reply.text.contains("scope, and this token has");
                assert_eq!(denied, !allows(*level, *needed), "{name} {action} as {}: {}", LEVELS[*level], reply.text);
                assert!(!reply.text.contains("HTTP 5") && !reply.text.contains("a bug"), "{name} {action}: {reply:?}");
            }
        }
    }
}

#[test]
fn only_an_admin_reaches_another_owners_run_and_nobody_their_notes() {
    let team = team();
    let owner = Client::new(&team.daemon.url, Some(&team.repo.flowpin("token create owner --scope run").ok().line()));
    owner.call("notes", json!({"action": "save", "key": "mine", "value": "x"})).says("mine");
    for (client, level) in &team.clients[2..5] {
        let run = owner.start("w");
        let fields = json!({
            "processId": run.id(), "executionId": run.id(), "parentExecutionId": run.id(), "id": run.id(), "workflowId": "w",
            "note": "n", "seconds": 1, "reason": "r", "pin": "1", "variableName": "v", "variableValue": "1", "to": "gate",
        });
        let session = [
            "current_step",
            "execution_context",
            "history",
            "update-note",
            "set-variable",
            "materialize",
            "migrate",
            "rewind",
            "stop-execution",
        ];
        let calls =
            [("step", ""), ("start", ""), ("lock", "status"), ("lock", "lock"), ("lock", "unlock"), ("lock", "wait")]
                .into_iter()
                .chain(session.map(|it| ("session", it)));
        let replies =
            calls.map(|(tool, action)| client.call(tool, with(fields.clone(), "/action", json!(action))).text);
        let operations = ["run", "cancel", "migrate", "export", "rewind"]
            .map(|name| client.http("POST", &format!("/api/{name}"), &[], fields.to_string().as_bytes()).1);
        for text in replies.chain(operations).chain([client.get(&format!("/runs/{}", run.id())).1]) {
            assert_eq!(text.contains("there is no run"), *level < 3, "as {}: {text}", LEVELS[*level]);
        }
        assert_eq!(client.http("POST", "/api/runs", &[], br#"{"owner": "owner"}"#).1.contains(run.id()), *level == 3);
        client.call("notes", json!({"action": "get", "key": "mine"})).refuses("no such note");
    }
}

#[test]
fn no_new_token_is_named_like_something_else_in_the_history() {
    let repo = Repo::with(&saying("a"));
    for name in ["PIN", "pin", "flowpin", "FlowPin", "local", "LOCAL"] {
        repo.flowpin(&format!("token create {name} --scope approve")).exits(2).says("can't be the name of a token");
    }
    let secret = repo.flowpin("token create pinner --scope run").ok().line();
    let store = rusqlite::Connection::open(repo.path.join(".git/flowpin/flowpin.db")).unwrap();
    store.execute("UPDATE tokens SET name = 'PIN', body = replace(body, 'pinner', 'PIN')", []).unwrap();
    let daemon = repo.serve();
    let client = Client::new(&daemon.url, Some(&secret));
    assert_eq!(client.call("session", json!({"action": "user"})).json()["name"], "PIN");
    client.start("w").says("a one");
    repo.flowpin("token revoke PIN").ok();
}

#[test]
fn a_commit_that_was_never_deployed_needs_the_author_scope() {
    let team = team();
    team.repo.git("checkout -q -b draft").ok();
    let draft = team.repo.put("w", &saying("draft")).commit();
    for pin in ["draft", &draft] {
        team.clients[3].0.start(&format!("w@{pin}")).says("draft one");
        team.clients[2].0.start(&format!("w@{pin}")).refuses("`author` scope");
    }
    assert_eq!(team.clients[2].0.request("resources/list", json!({}))["result"]["resources"], json!([]));
    let database = ["flowpin.db", "flowpin.db-wal"]
        .map(|name| std::fs::read(team.repo.path.join(".git/flowpin").join(name)).unwrap_or_default());
    assert!(!String::from_utf8_lossy(&database.concat()).contains("fp_"));
}

#[test]
fn foreign_hosts_and_origins_are_refused_on_every_route() {
    let repo = Repo::with(&saying("a"));
    for flags in
        ["0.0.0.0:0", "127.0.0.1:0 --allowed-host proxy.example", "127.0.0.1:0 --public-url https://proxy.example"]
    {
        repo.flowpin(&format!("serve --listen {flags}")).exits(2).says("flowpin token create");
    }
    let token = repo.flowpin("token create root --scope admin").ok().line();
    let daemon = Daemon::start(&repo, "--allowed-host proxy.example", &[]);
    let client = Client::new(&daemon.url, Some(&token));
    for path in ["/mcp", "/healthz", "/repo.git/info/refs?service=git-upload-pack", "/", "/api/status"] {
        for header in [
            ("Host", "evil.example"),
            ("Origin", "https://evil.example"),
            ("Origin", "http://127.0.0.1:1"),
            ("Origin", "null"),
        ] {
            assert_eq!(client.http("GET", path, &[header], b"").0, 403, "{path} {header:?}");
        }
    }
    for headers in [
        &[("Origin", daemon.url.as_str())][..],
        &[("Host", "localhost:1")],
        &[("Host", "proxy.example"), ("Origin", "https://proxy.example")],
    ] {
        assert_eq!(client.http("GET", "/healthz", headers, b"").0, 200, "{headers:?}");
    }
}
