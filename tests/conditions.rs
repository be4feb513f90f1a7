//! Conditions written as text, which are their trees to everything else.

use crate::support::*;

const TEXT: &str = "one.said == 'stop' or not exists(one.said)";

fn tree() -> Value {
    let said = json!({"contextPath": "one.said"});
    json!({"operator": "or", "conditions": [
        {"operator": "eq", "left": said, "right": "stop"},
        {"operator": "not", "condition": {"operator": "exists", "value": said}},
    ]})
}

/// Asks, and ends at once where the condition holds.
fn forking(condition: impl Into<Value>) -> Value {
    let branches = json!({"true": "end", "false": "two"});
    let fork = json!({"id": "fork", "type": "condition", "condition": condition.into(), "connections": branches});
    flow(&[ask("one", "First"), fork, ask("two", "Second")])
}

fn edit(changes: Value) -> Value {
    json!({"action": "edit", "workflowId": "w", "changes": {"updateNodes": [{"nodeId": "fork", "changes": changes}]}})
}

/// The first diagnostic's rule, and the characters that it marks.
fn marked(repo: &Repo, path: &str) -> (String, String) {
    let found = &repo.flowpin("check --format json").json()["diagnostics"][0];
    let number = |key: &str| found[key].as_u64().unwrap_or_else(|| panic!("{found}")) as usize - 1;
    let line = repo.read(path).lines().nth(number("line")).unwrap().to_owned();
    let text = line.chars().take(number("endColumn")).skip(number("column")).collect();
    (found["rule"].as_str().unwrap().to_owned(), text)
}

#[test]
fn text_routes_a_run_wherever_a_condition_can_stand() {
    let mut first = ask("one", "First");
    first["cases"] = json!([{"when": "said contains 'skip'", "output": "skip"}]);
    first["connections"] = json!({"skip": "two", "success": "fork"});
    let mut workflow = forking(json!({"operator": "not", "condition": format!("not ({TEXT})")}));
    workflow["nodes"][1] = first;
    workflow["nodes"][3]["humanGate"] = json!({"label": "Have a look", "when": "one.said == 'help'"});
    let repo = Repo::with(&workflow);
    let daemon = repo.serve();
    let client = daemon.client();
    let after = |input: Value| client.answer(&client.start("w"), input);
    let is_gated = |run: &Reply| repo.flowpin(&format!("runs show {}", run.id())).ok().stdout.contains("Have a look");

    after(json!({"said": "stop"})).completes();
    after(json!({})).completes();
    assert!(!is_gated(&after(json!({"said": "skip it"})).says("Second")));
    assert!(is_gated(&after(json!({"said": "help"})).says("Second")));
    let (_, page) = client.get("/workflows/w");
    assert!(!page.contains("contextPath"), "the console shows a condition as a tree");
}

#[test]
fn respelling_a_condition_is_no_release_and_changing_it_is_shown_as_text() {
    let repo = Repo::with(&forking(tree()));
    repo.put("w", &forking(TEXT)).commit();
    repo.put("w", &forking("(one.said==\"stop\")or(not exists( one.said ))")).commit();
    assert_eq!(repo.releases(), ["w 1.0.0"]);
    repo.flowpin("graph w --format dot").ok().says("exists(one.said)");
    assert!(repo.serve().client().get("/workflows/w").1.contains("or not exists(one.said)"));

    repo.put("w", &forking(json!({"operator": "isEmpty", "left": {"contextPath": "one.said"}})));
    repo.flowpin("diff").ok().says("empty(one.said)");
}

#[test]
fn a_diagnostic_points_inside_the_text() {
    let repo = Repo::empty();
    for (condition, rule, text) in [
        (json!("one.said == \"é\" && 1 == 1"), "invalid-condition", "&&"),
        (json!("workflowId == \"é\" or exists(siad)"), "undefined-name", "siad"),
        (json!("empty(one.said) or one.said == 12"), "impossible-condition", "12"),
        (json!({"operator": "and", "conditions": [TEXT, "one.said = 1"]}), "invalid-condition", "="),
        (json!(true), "invalid-shape", "true"),
    ] {
        repo.put("w", &forking(condition));
        assert_eq!(marked(&repo, "workflows/w.json"), (rule.to_owned(), text.to_owned()));
    }
}

#[test]
fn in_yaml_it_also_points_inside_a_condition_of_several_lines() {
    let repo = Repo::empty();
    repo.put("w", &forking(tree())).flowpin("convert workflows/w.json --to yaml").ok();
    let yaml = repo.read("workflows/w.yaml");
    assert!(yaml.contains(&format!("    condition: {TEXT}\n")), "{yaml}");
    for written in [
        "workflowId == 'é'\n      or exists(siad) # why",
        ">-\n      workflowId == 'é'\n      or exists(siad)",
        "'workflowId == \'\'é\'\' or exists(siad)'",
    ] {
        repo.write("workflows/w.yaml", yaml.replace(TEXT, written).replace('\n', "\r\n"));
        assert_eq!(marked(&repo, "workflows/w.yaml"), ("undefined-name".to_owned(), "siad".to_owned()), "{written}");
    }
}

#[test]
fn an_edit_takes_text_and_keeps_the_form_that_the_file_has() {
    let spelled = "(one.said=='stop') or not exists(one.said)";
    let repo = Repo::with(&forking(spelled));
    let daemon = repo.serve();
    let manage = |changes: Value| daemon.client().call("manage", edit(changes));
    let written = || serde_json::from_str::<Value>(&repo.read("workflows/w.json")).unwrap()["nodes"][2].take();

    assert_eq!(manage(json!({"condition": TEXT})).json()["changed"], false);
    assert_eq!(manage(json!({"condition": tree()})).json()["changed"], false);
    manage(json!({"metadata": {"why": "a note"}})).says("commit");
    assert_eq!(written()["condition"], spelled);
    manage(json!({"condition": tree()["conditions"][0]})).says("commit");
    assert_eq!(written()["condition"], "one.said == 'stop'");
    manage(json!({"condition": "one.said = 'go'"})).refuses("compare with `==`");

    repo.put("w", &forking(tree())).commit();
    manage(json!({"condition": "one.said == 'stop'"})).says("commit");
    assert_eq!(written()["condition"], tree()["conditions"][0]);
}

#[test]
fn a_respelling_merges_with_a_change() {
    let repo = Repo::empty();
    let changed = "one.said == 'halt'";
    for (name, workflow) in [("base", forking(tree())), ("ours", forking(TEXT)), ("theirs", forking(changed))] {
        repo.write(name, format!("{workflow:#}\n"));
    }
    repo.flowpin("merge-driver base ours theirs").ok();
    assert_eq!(repo.read("ours"), format!("{:#}\n", forking(changed)));
}
