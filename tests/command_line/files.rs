//! The commands that need only files and history.

use super::project::{commit, project, review, scenario, shortened_review};
use super::transcript::Transcript;
use crate::support::*;

#[test]
fn init() {
    let mut transcript = Transcript::new(&Repo::nowhere());
    transcript.flowpin("init workflows");
    transcript.flowpin("check --repo workflows");
    transcript.flowpin("init workflows");
    transcript.assert_snapshot("init");
}

#[test]
fn check_when_clean() {
    let mut transcript = Transcript::new(&project());
    transcript.flowpin("check");
    transcript.flowpin("check --advice");
    transcript.flowpin("check --format json");
    transcript.flowpin("check --format github");
    transcript.assert_snapshot("check-clean");
}

#[test]
fn check_when_broken() {
    let repo = project();
    repo.put("review", &with(review("Inspect {{nothing}}."), "/nodes/1/colour", json!("red")));
    repo.write("workflows/torn.json", "{\"nodes\": [,]}\n");
    let mut transcript = Transcript::new(&repo);
    transcript.flowpin("check");
    transcript.flowpin("check workflows/torn.json");
    transcript.flowpin("check --rev HEAD");
    transcript.flowpin("check --staged");
    transcript.flowpin("check --format json");
    transcript.flowpin("check --format github");
    transcript.flowpin("check workflows/torn.json --format sarif");
    transcript.assert_snapshot("check-broken");
}

#[test]
fn explain() {
    let mut transcript = Transcript::new(&Repo::nowhere());
    transcript.flowpin("explain dangling-connection");
    transcript.flowpin("explain dangling-conection");
    transcript.assert_snapshot("explain");
}

#[test]
fn diff() {
    let repo = project();
    let mut transcript = Transcript::new(&repo);
    transcript.flowpin("diff");
    repo.put("review", &review("Inspect the whole change."));
    repo.put("release", &with(flow(&[lock(), ask("announce", "Announce it.")]), "/metadata/name", json!("Release")));
    repo.put("added", &saying("Added"));
    repo.write("playbooks/tone.md", "---\ndescription: How to sound\n---\nBe brisk.\n");
    transcript.flowpin("diff");
    commit(&repo, "Change everything");
    transcript.flowpin("diff HEAD~ HEAD --format markdown");
    transcript.flowpin("diff HEAD~ HEAD --format json");
    repo.put("added", &broken()).remove("workflows/release.json");
    transcript.flowpin("diff");
    transcript.assert_snapshot("diff");
}

#[test]
fn test() {
    let repo = project();
    let mut transcript = Transcript::new(&repo);
    transcript.flowpin("test");
    repo.write("tests/wrong.json", scenario(1, "inspect"));
    transcript.flowpin("test");
    transcript.flowpin("test --format json");
    transcript.flowpin("test faults");
    transcript.flowpin("test missing");
    transcript.assert_snapshot("test");
}

#[test]
fn graph() {
    let mut transcript = Transcript::new(&project());
    transcript.flowpin("graph review --format mermaid");
    transcript.flowpin("graph review@1.0.0 --format dot");
    transcript.flowpin("graph reviw");
    transcript.assert_snapshot("graph");
}

#[test]
fn run_in_the_terminal() {
    let repo = project();
    let mut transcript = Transcript::new(&repo);
    transcript.flowpin_with_input("run review", &[r#"{"faults": "two"}"#, r#"{"faults": 2}"#, ""]);
    transcript.flowpin_with_input("run release@1.0.0", &["", "approve", "quit"]);
    transcript.flowpin("run review --variables []");
    repo.put("review", &with(shortened_review(), "/nodes/1/connections/success", json!("nowhere")));
    transcript.flowpin("run review");
    transcript.assert_snapshot("run");
}

#[test]
fn usual_errors() {
    let mut outside = Transcript::new(&Repo::nowhere());
    outside.flowpin("status");
    outside.flowpin("check");
    outside.flowpin("stauts");
    outside.flowpin("runs show");
    outside.assert_snapshot("errors-outside-a-repository");

    let mut inside = Transcript::new(&project());
    inside.flowpin("check --format yaml");
    inside.flowpin("check --rev nowhere");
    inside.flowpin("check missing.json");
    inside.flowpin("diff nowhere");
    inside.flowpin("run review@9.0.0");
    inside.flowpin("status --branch nowhere");
    inside.flowpin("runs list --database mysql://localhost");
    inside.flowpin("store backup copy.db");
    inside.assert_snapshot("errors-in-a-repository");
}
