//! An error has one code in every door, and a hint in that door's terms.

use std::collections::BTreeSet;

use crate::support::*;

#[test]
fn each_door_gives_the_same_code_and_its_own_next_step() {
    let repo = Repo::with(&saying("a"));
    let token = repo.flowpin("token create agent --scope run").ok().line();
    let daemon = repo.serve();
    let client = Client::new(&daemon.url, Some(&token));

    let reply = client.call("manage", json!({"action": "get", "workflowId": "w"})).refuses("\ncode: missing-scope");
    assert!(reply.text.contains("hint: tell the user") && !reply.text.contains("flowpin token"), "{reply:?}");
    client.call("start", json!({})).refuses("\ncode: invalid");

    let (status, body) = client.http("POST", "/api/tokens", &[], b"");
    let error = &serde_json::from_str::<Value>(&body).unwrap()["error"];
    assert_eq!((status, &error["kind"], &error["code"]), (403, &json!("forbidden"), &json!("missing-scope")));
    assert_eq!(error["hint"], "ask an admin for a token with that scope");
    assert_eq!(error["next"], json!({"step": "ask-for-scope", "about": "admin"}));

    let mut remote = command(BINARY, &repo.path);
    run(remote.args(["token", "list", "--server", &daemon.url]).env("FLOWPIN_TOKEN", &token))
        .exits(2)
        .says("hint: ask for `flowpin token create NAME --scope admin`\ncode: missing-scope");

    let page = client.get("/audit").1;
    assert!(page.contains("<code>missing-scope</code>") && page.contains("ask an admin"), "{page}");
}

#[test]
fn the_manual_lists_every_code() {
    let source = syn::parse_file(include_str!("../src/model/error.rs")).unwrap();
    let variants = source.items.iter().flat_map(|item| match item {
        syn::Item::Enum(it) if it.ident == "Code" || it.ident == "ErrorKind" => it.variants.iter().collect(),
        _ => Vec::new(),
    });
    let codes: BTreeSet<_> =
        variants.filter(|it| it.fields.is_empty()).map(|it| it.ident.to_string().to_lowercase()).collect();
    let (_, section) = include_str!("../docs/diagnosing.md").split_once("\n## Errors\n").unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| `")?.split_once('`'));
    assert_eq!(rows.map(|(code, _)| code.replace('-', "")).collect::<BTreeSet<_>>(), codes);
}

#[test]
fn no_option_of_a_command_is_dropped_in_silence() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    repo.flowpin("status --timeout 5").exits(2).says("--wait");
    repo.flowpin("serve --forge-status second").exits(2).says("--forge <");
    repo.flowpin("init one --repo other").exits(2).says("not both");
    repo.flowpin(&format!("check --server {}", daemon.url)).ok().says("`--server` is ignored");
    repo.flowpin(&format!("log --branch other --server {}", daemon.url)).ok().says("its own branch");
}
