//! The tools that know a subgraph know a delegate node too.

use super::*;

const SCENARIO: &str = "\
workflow: w
steps:
  - input: {tasks: [a, b], goal: g}
  - children:
      - start: {node: work, contains: Do a for g}
        steps:
          - input: {said: first}
        expect: {outcome: success}
      - {outcome: failure, output: {said: second}}
    expect: {node: triage, contains: \"[success first][failure second]\"}
";

#[test]
fn a_scenario_gives_a_childs_answers_or_just_its_result() {
    let repo = project(&parent(json!({})), &part());
    repo.write("tests/both.yaml", SCENARIO).flowpin("test").ok();
    for (from, to, complaint) in [
        ("Do a", "Do b", "step 2 (at `parts`), child 1, the start"),
        (
            "      - {outcome: failure, output: {said: second}}\n",
            "",
            "waits for 2 child runs of `part`, and got 1 result",
        ),
        ("outcome: failure", "outcome: timeout", "child 2 has not ended"),
        ("outcome: failure", "outcom: failure", "outcom"),
    ] {
        repo.write("tests/both.yaml", SCENARIO.replace(from, to)).flowpin("test").exits(1).says(complaint);
    }
}

#[test]
fn a_rename_follows_a_name_into_each_and_into_a_childs_steps() {
    let registry = json!({"task": {"type": "string"}});
    let repo = project(&parent(json!({})), &with(part(), "/variableRegistry", registry));
    repo.write("tests/both.yaml", SCENARIO).commit();
    for rename in ["part task job", "part work toil", "w plan outline"] {
        repo.flowpin(&format!("rename {rename}")).ok();
    }
    assert!(repo.read("workflows/w.json").contains(r#""job": "outline.tasks""#));
    assert!(repo.read("tests/both.yaml").contains("node: toil"));
    repo.flowpin("test").ok();
}

#[test]
fn check_refuses_a_delegate_node_that_could_not_work() {
    for (options, complaint) in [
        (json!({"independent": true}), "needs `workers`"),
        (json!({"independant": true}), "independant"),
        (json!({"limit": 0}), "a whole number from 1"),
        (json!({"graphId": "parts"}), "missing-workflow"),
        (json!({"each": {"task": "plan.tasks", "other": "plan.tasks"}}), "exactly one entry"),
        (json!({"each": {"goal": "plan.tasks"}}), "both set `goal`"),
        (json!({"each": {"tusk": "plan.tasks"}}), "invalid-mapping"),
        (json!({"each": {"task": "plan.tusks"}}), "tusks"),
        (json!({"connections": {"success": "review"}}), "no `failed` connection"),
    ] {
        project(&parent(options), &part()).flowpin("check").exits(1).says(complaint);
    }
    project(&parent(json!({})), &part()).flowpin("check").ok();
}

#[test]
fn a_change_of_the_child_is_a_new_version_of_the_parent() {
    let repo = project(&parent(json!({})), &part());
    repo.put("part", &with(part(), "/nodes/1/directive", json!("Now do {{task}} {{goal}}"))).commit();
    assert_eq!(repo.releases().iter().filter(|it| it.ends_with("1.0.1")).count(), 2);
    repo.flowpin("graph w").ok().says("each of plan.tasks");
}

#[test]
fn a_parent_and_its_child_are_exported_and_replayed() {
    let repo = project(&parent(json!({})), &part());
    let daemon = repo.serve();
    let client = daemon.client();
    let waiting = delegate(&client, json!(["a"]));
    let child = claim(&client);
    client.answer(&child, json!({"said": "bad"}));
    client.answer(&client.session("current_step", &waiting), json!({})).says("ended in failure");
    for (name, run) in [("parent", &waiting), ("child", &child)] {
        repo.write(&format!("tests/{name}.json"), repo.flowpin(&format!("runs export {}", run.id())).ok().stdout);
    }
    repo.flowpin("test").ok();
    repo.flowpin("replay HEAD").ok();
    repo.put("w", &parent(json!({"connections": {"success": "triage", "failed": "review"}}))).commit();
    repo.flowpin("replay HEAD").exits(1).says("instead of `triage`");
}
