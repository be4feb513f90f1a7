//! What a push does to open runs through their live playbooks.

use crate::support::*;

const FALLBACK: &str = "is given as in this run's own commit";

fn reading(text: &str, variables: &[&str]) -> Value {
    let registry = variables.iter().map(|name| (*name, json!({"type": "string", "default": name.to_uppercase()})));
    with(flow(&["one", "two", "three", "four"].map(|id| ask(id, text))), "/variableRegistry", registry.collect())
}

fn with_rules(text: &str) -> Repo {
    let repo = Repo::empty();
    repo.put("w", &reading("{{playbook:rules}}", &["known"])).write("playbooks/rules.md", text).commit();
    repo
}

#[test]
fn a_run_keeps_its_own_text_of_a_renamed_playbook_and_is_told() {
    let repo = with_rules("First");
    let daemon = repo.serve();
    let client = daemon.client();
    let run = client.start("w");
    repo.write("playbooks/rules.md", "Second").commit();
    repo.git("mv playbooks/rules.md playbooks/laws.md").ok();
    repo.put("w", &reading("{{playbook:laws}}", &["known"])).commit();

    assert_eq!(client.session("current_step", &run).says(FALLBACK).task(), "First");
    assert_eq!(client.answer(&run, json!({})).says(FALLBACK).says("renamed").task(), "First");
    let event = &client.session("history", &run).json()["events"][1];
    assert_eq!(event["playbookFallbacks"], json!({"rules": "it has been removed or renamed"}));
    assert_eq!((&event["playbooks"], &event["missing"]), (&json!({"rules": "1.0.0"}), &Value::Null));
    repo.flowpin(&format!("runs show {}", run.id())).ok().says(FALLBACK);
    assert!(client.get(&format!("/runs/{}", run.id())).1.contains("rules 1.0.0 from the run"));
}

#[test]
fn a_rollback_past_a_playbooks_creation_leaves_its_runs_whole() {
    let repo = Repo::with(&saying("a"));
    let before = repo.head();
    repo.put("w", &reading("{{playbook:rules}}", &[])).write("playbooks/rules.md", "Rules").commit();
    let daemon = repo.serve();
    let run = daemon.client().start("w");
    repo.flowpin(&format!("rollback {before} --yes")).ok();
    assert_eq!(daemon.client().answer(&run, json!({})).says(FALLBACK).task(), "Rules");
}

#[test]
fn a_text_that_did_not_fit_still_does_not_once_the_workflow_has_dropped_it_or_is_gone() {
    let repo = with_rules("Old {{known}}");
    let daemon = repo.serve();
    let run = daemon.client().start("w");
    let keeps_its_own = || assert_eq!(daemon.client().session("current_step", &run).says(FALLBACK).task(), "Old KNOWN");
    repo.put("w", &reading("{{playbook:rules}}", &["known", "added"]))
        .write("playbooks/rules.md", "New {{added}}")
        .commit();
    keeps_its_own();
    repo.put("w", &reading("No playbook", &["known"])).commit();
    keeps_its_own();
    repo.remove("workflows/w.json").put("other", &saying("a")).commit_as("Delete w");
    keeps_its_own();
}

#[test]
fn a_variable_keeps_its_playbook_after_a_move_to_a_version_that_has_no_use_for_it() {
    let copying = |text: &str| {
        let copy = json!({"id": "copy", "type": "expression", "expressions": [format!("guide = '{text}'")]});
        flow(&[copy, ask("one", "{{guide}}")])
    };
    let repo = Repo::empty();
    repo.put("w", &copying("{{playbook:rules}}")).write("playbooks/rules.md", "Rules").commit();
    let daemon = repo.serve();
    let run = daemon.client().start("w").says("Rules");
    repo.put("w", &copying("None")).commit();
    daemon.client().session("migrate", &run).says("\"migrated\":true");
    assert_eq!(daemon.client().session("current_step", &run).task(), "Rules");
}

#[test]
fn a_live_text_is_used_only_while_it_fits() {
    let repo = with_rules("Old {{known}} {{note:absent}}");
    let daemon = repo.serve();
    let client = daemon.client();
    let run = client.start("w");
    repo.put("w", &reading("{{playbook:rules}}", &["known", "added"]));
    let shown = |text: &str| {
        repo.write("playbooks/rules.md", text).commit();
        let step = client.session("current_step", &run);
        (step.task().to_owned(), step.text.contains(FALLBACK))
    };
    let own = ("Old KNOWN [NOTE NOT FOUND: absent]".to_owned(), true);
    assert_eq!(shown("New {{added}}"), own);
    client.session("current_step", &run).says("the variable `added`");
    assert_eq!(client.start("w").task(), "New ADDED");
    assert_eq!(shown("New {{note:other}}"), own);
    assert_eq!(shown("New {{known}}{{#if added}} {{added}}{{/if}}"), ("New KNOWN".to_owned(), false));
    // What the run's own text lacks too is no reason to keep it.
    assert_eq!(shown("New {{note:absent}}"), ("New [NOTE NOT FOUND: absent]".to_owned(), false));
}

#[test]
fn only_the_playbook_that_does_not_fit_falls_back() {
    let repo = Repo::empty();
    let deploy = |variables: &[&str], texts: &[(&str, &str)]| {
        repo.put("w", &reading("{{playbook:outer}} {{playbook:beside}}", variables));
        texts.iter().for_each(|(name, text)| _ = repo.write(&format!("playbooks/{name}.md"), text));
        repo.commit();
    };
    deploy(&[], &[("outer", "o1({{playbook:inner}})"), ("inner", "i1"), ("beside", "b1")]);
    let daemon = repo.serve();
    let run = daemon.client().start("w");
    deploy(&["added"], &[("outer", "o2({{playbook:inner}})"), ("inner", "{{added}}"), ("beside", "b2")]);
    assert_eq!(daemon.client().session("current_step", &run).says("`inner`").task(), "o2(i1) b2");
    // The run's commit has no `fresh`, so the playbook that brings it in has to give way.
    deploy(&["added"], &[("outer", "o3({{playbook:fresh}})"), ("fresh", "{{added}}"), ("inner", "i3")]);
    assert_eq!(daemon.client().session("current_step", &run).says("`outer`").task(), "o1(i3) b2");
}

#[test]
fn a_push_says_how_many_open_runs_it_reaches() {
    let repo = with_rules("First");
    repo.put("plain", &saying("a")).commit();
    let daemon = repo.serve();
    let (client, clone) = (daemon.client(), repo.clone_of(&daemon.git_url(), "clone"));
    let runs = ["w", "w", "w", "w@1.0.0", "plain"].map(|id| client.start(id));
    repo.flowpin(&format!("runs cancel {}", runs[0].id())).ok();

    clone.write("playbooks/rules.md", "Second").commit();
    clone.write("README", "text").commit();
    clone.git("push").ok().says("reaches 2 open runs through live playbooks: `rules`");
    clone.put("plain", &saying("b")).commit();
    assert!(!clone.git("push").ok().stderr.contains("open run"));
}
