//! Workflows and scenarios in YAML: checked, converted, edited and merged.

use crate::support::*;

const PATH: &str = "workflows/w.yaml";
const WORKFLOW: &str = "\
# The team's first workflow.
metadata:
  name: Test
  version: 1.0.0
  description: For a test

nodes:
  - id: start
    type: start
    connections: {default: one}

  # Ask before anything else.
  - id: one
    type: agent-directive
    directive: >-
      Ask the user what they want,
      and write it down in their
      own words. Спроси ещё раз,
      if the answer is unclear.
    completionCondition: no # a string, in YAML 1.2
    connections: {success: end}

  - id: end
    type: end
";

fn repo() -> Repo {
    let repo = Repo::empty();
    repo.write(PATH, WORKFLOW).commit();
    repo
}

#[test]
fn a_workflow_and_its_scenario_run_however_they_are_saved() {
    let scenario = "workflow: w\nstart:\n  contains: in their own words. Спроси ещё раз, if\n";
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = |text: &str| format!("\u{feff}{}", text.replace(":\n", ": \n").replace('\n', "\r\n")).into_bytes();
    let ways: [fn(&str) -> Vec<u8>; 3] = [|text| text.trim_end().into(), windows, utf16];
    let repo = repo();
    for save in ways {
        repo.write(PATH, save(WORKFLOW)).write("tests/asks.yml", save(scenario)).commit();
        repo.flowpin("test").ok().says("asks");
    }
    assert_eq!(repo.releases(), ["w 1.0.0"]);
}

#[test]
fn a_diagnostic_points_into_a_block_of_prose() {
    let repo = repo();
    repo.write(PATH, WORKFLOW.replace("ещё раз", "{{nobody}}"));
    let report = repo.flowpin("check --format json").exits(1).json();
    let found = &report["diagnostics"][0];
    assert_eq!(found["rule"], "undefined-name");
    assert_eq!([&found["line"], &found["nodeId"]], [&json!(18), &json!("one")]);
    assert!((25..=27).contains(&found["column"].as_u64().unwrap()), "{found}");
}

#[test]
fn the_yaml_of_other_tools_refuses_no_commit_and_is_no_workflow() {
    let repo = repo();
    repo.write("workflows/ci.yml", "on: push\n---\njobs: {{ broken\n").write("tests/data.yaml", "a: b: c\n");
    repo.write("workflows/latin.yaml", b"name: caf\xe9\n");
    std::os::unix::fs::symlink("ci.yml", repo.path.join("workflows/link.yml")).unwrap();
    let checked = repo.flowpin("check").ok().says("warning[skipped-file]").says("symbolic link");
    assert!(!checked.stdout.contains("data.yaml"));
    assert_eq!(repo.flowpin("diff --format json").ok().json()["workflows"], json!([]));
    repo.commit();
    repo.flowpin("convert . --to json").ok();
    assert_eq!(repo.git("status --short").ok().stdout, " D workflows/w.yaml\n?? workflows/w.json\n");
    assert_eq!(repo.releases(), ["w 1.0.0"]);
}

#[test]
fn converting_is_no_change() {
    let when = json!({"operator": "eq", "left": {"contextPath": "one.said"}, "right": "no"});
    let mut workflow = saying(&"Say a good many words. ".repeat(12));
    workflow["nodes"][1]["cases"] = json!([{"when": when, "output": "skip"}]);
    workflow["nodes"][1]["connections"]["skip"] = "end".into();
    let repo = Repo::with(&workflow);
    repo.write("tests/a.json", r#"{"workflow": "w", "start": {"node": "one"}}"#).commit();
    let original = repo.read("workflows/w.json");
    let daemon = repo.serve();
    let client = daemon.client();
    let step = client.start("w");

    repo.flowpin("convert workflows tests --to yaml").ok().says("tests/a.json → tests/a.yaml");
    assert!(repo.read(PATH).contains("- when: one.said == 'no'\n"));
    assert!(repo.read(PATH).lines().all(|line| line.len() <= 100));
    assert_eq!(repo.flowpin("diff --format json").ok().json()["workflows"], json!([]));
    repo.flowpin("convert . --to yaml").ok().says("Nothing to convert: 2 files");
    repo.commit();
    assert_eq!(client.start("w").task(), step.task());
    client.answer(&step, json!({"said": "no"})).completes();
    assert_eq!(repo.releases(), ["w 1.0.0"]);

    repo.write(PATH, format!("# Mine\n{}", repo.read(PATH)));
    repo.flowpin(&format!("convert {PATH} --to json")).ok().says("without its 1 comment");
    assert_eq!(repo.read("workflows/w.json"), original);
}

#[test]
fn converting_to_json_turns_text_conditions_into_trees() {
    let route =
        json!({"id": "if", "type": "condition", "condition": "1 < 2", "connections": {"true": "end", "false": "end"}});
    let repo = Repo::with(&flow(&[route]));
    repo.flowpin("convert workflows/w.json --to json").ok().says("now trees");
    assert!(repo.read("workflows/w.json").contains(r#""operator": "lt""#));
}

#[test]
fn converting_does_not_make_a_cut_text_final() {
    let repo = Repo::empty();
    repo.write("workflows/w.yaml", "metadata:\n  description: Fix issue #12 and never push\nnodes: []\n");
    repo.flowpin("convert workflows --to json").exits(2).says("is not part of the text");
}

#[test]
fn a_refused_conversion_changes_no_file() {
    let repo = Repo::with(&saying("a"));
    repo.put("a", &saying("a")).write(PATH, WORKFLOW).commit();
    repo.flowpin("convert workflows --to yaml").says("would overwrite `workflows/w.yaml`");
    repo.remove(PATH).write("workflows/x.json", r#"{"nodes": [], "nodes": []}"#).commit();
    repo.flowpin("convert workflows --to yaml").says("appears twice");
    repo.write("package.json", "{}").commit();
    repo.flowpin("convert package.json --to yaml").says("no workflow and no scenario");
    assert_eq!(repo.git("status --short").ok().stdout, "");
}

#[test]
fn apply_and_manage_touch_only_the_line_that_changes() {
    let repo = repo();
    let changes = |from: &str, to: &str| {
        let text = "Ask the user what they want, and write it down in their own words. Спроси ещё раз, if the answer is unclear.";
        json!({"updateNodes": [{"nodeId": "one", "changes": {"directive": text.replace(from, to)}}]})
    };
    let daemon = repo.serve();
    let edit = json!({"action": "edit", "workflowId": "w", "changes": changes("write it", "note it")});
    daemon.client().call("manage", edit).says("1.0.1");
    assert_eq!(repo.read(PATH), WORKFLOW.replace("write it", "note it"));

    repo.write("changes", changes("unclear", "vague").to_string()).flowpin(&format!("apply {PATH} changes")).ok();
    assert_eq!(repo.read(PATH), WORKFLOW.replace("unclear", "vague"));
}

#[test]
fn the_setting_picks_the_syntax_of_new_files_only() {
    let repo = Repo::with(&saying("a"));
    repo.write("flowpin.toml", "syntax = 'yaml'\n").write("workflows/ci.yaml", "on: push\n").commit();
    let daemon = repo.serve();
    let client = daemon.client();
    let create = |id: &str, workflow: Value| {
        let scenarios = json!({id: {"start": {"node": "one"}}});
        let arguments = json!({"action": "create", "workflowId": id, "workflow": workflow, "scenarios": scenarios, "overwrite": true});
        client.call("manage", arguments)
    };
    create("new", saying("b")).says("1.0.0");
    assert!(repo.read("workflows/new.yaml").contains("    directive: b one\n"));
    assert_eq!(repo.read("tests/new.yaml"), "workflow: new\n\nstart:\n  node: one\n");
    create("w", saying("c")).says("1.0.1");
    assert!(repo.read("workflows/w.json").contains("c one"));

    create("ci", saying("d")).refuses("exists, and is no workflow");
    create("junk", json!({"jobs": 1})).refuses("would never be read");
}

#[test]
fn a_downloaded_file_can_be_edited_and_uploaded_with_its_comments() {
    let repo = repo();
    let daemon = repo.serve();
    let client = daemon.client();
    let url = |action: &str, id: &str| {
        let reply = client.call("token", json!({"action": action, "workflowId": id}));
        assert_eq!(reply.text.contains("workflow.yaml"), id == "w");
        reply.json()[format!("{action}Url")].as_str().unwrap().to_owned()
    };
    let put = |url: &str, text: &str| client.http("PUT", url, &[], text.as_bytes());
    assert_eq!(client.get(&url("download", "w")), (200, WORKFLOW.to_owned()));

    let upload = url("upload", "w");
    assert!(put(&upload, &WORKFLOW.replace("For a test", "For: a test")).1.contains("a colon in plain text"));
    assert!(put(&upload, "Hello").1.contains("no flowpin workflow"));
    let edited = WORKFLOW.replace("anything else", "all else").replace("unclear", "vague");
    assert_eq!(put(&upload, &edited).0, 200);
    assert_eq!(repo.read(PATH), edited);

    assert_eq!(put(&url("upload", ""), WORKFLOW).0, 200);
    assert_eq!(repo.read("workflows/test.yaml"), WORKFLOW);
}

#[test]
fn git_merges_and_diffs_yaml_by_node_in_a_clone_that_was_set_up_for_json() {
    let repo = repo();
    repo.write(".git/info/attributes", "workflows/**/*.json merge=flowpin diff=flowpin\n");
    repo.flowpin("hook install").ok();
    // Both sides append a node, which conflicts by line.
    let with_node = |id: &str| format!("{WORKFLOW}\n  # By {id}.\n  - id: {id}\n    type: end\n");
    repo.git("checkout -q -b theirs").ok();
    repo.write(PATH, with_node("theirs").replace("unclear", "vague")).git("commit -qam Theirs").ok();
    repo.git("checkout -q main").ok();
    repo.write(PATH, with_node("ours").replace("they want", "they need")).git("commit -qam Ours").ok();

    repo.git("merge -q --no-edit theirs").ok();
    let both = with_node("ours") + &with_node("theirs")[WORKFLOW.len()..];
    assert_eq!(repo.read(PATH), both.replace("unclear", "vague").replace("they want", "they need"));
    repo.git("diff HEAD~1").ok().says("+node theirs").says("+  # By theirs.");
}
