//! Whatever happens to a pull request, what flowpin has said there stays true.

use super::gitea::Gitea;
use super::mock::{Flavor, MockForge};
use super::story::{FILE, Forge, Team};
use crate::support::*;

#[track_caller]
fn comment_becomes(forge: &dyn Forge, number: u64, part: &str) {
    eventually(&format!("the comment says `{part}`"), || forge.comments(number).concat().contains(part));
}

fn is_reopened_and_diverted(forge: &dyn Forge) {
    let team = Team::on(forge);
    let number = team.request("change", &saying("third"));
    comment_becomes(forge, number, "Passes");
    forge.change(number, false, "master");
    team.clone.write(FILE, format!("{:#}", broken()));
    let head = team.push("change");
    // Gitea takes a moment over a push, and its times are in seconds.
    std::thread::sleep(std::time::Duration::from_secs(3));
    forge.change(number, true, "master");
    team.status_becomes(&head, "failure");
    comment_becomes(forge, number, "Fails");

    team.clone.git("push -q origin origin/master:refs/heads/other").ok();
    forge.change(number, true, "other");
    assert!(team.status_becomes(&head, "success").contains("no longer goes into `master`"));
    comment_becomes(forge, number, "Not checked");
    forge.change(number, true, "master");
    team.status_becomes(&head, "failure");
    comment_becomes(forge, number, "Fails");
}

#[test]
#[ignore = "needs `gitea` on the PATH"]
fn a_request_is_reopened_and_diverted_on_gitea() {
    is_reopened_and_diverted(&Gitea::start());
}

#[test]
fn a_request_is_reopened_and_diverted_on_github() {
    is_reopened_and_diverted(&MockForge::start(Flavor::Github));
}

#[test]
fn a_head_that_is_the_refused_tip_stays_red_and_others_wait_without_blame() {
    let forge = MockForge::start(Flavor::Github);
    let team = Team::on(&forge);
    team.branch("good").write("tools/agents/workflows/v.json", saying("v").to_string());
    let (good, good_head) = (team.open("good"), team.clone.head());
    team.request("bad", &broken());
    let bad = team.clone.head();
    team.status_becomes(&good_head, "success");
    team.status_becomes(&bad, "failure");

    forge.set_master(&bad);
    assert!(team.status_becomes(&good_head, "pending").starts_with("Waits for `master`, which is broken"));
    comment_becomes(&forge, good, "Errors of the deploy branch");
    team.branch("worse").write("tools/agents/workflows/u.json", "{");
    team.open("worse");
    let blame = team.status_becomes(&team.clone.head(), "failure");
    assert!(blame.contains("u.json") && !blame.contains("more error"), "{blame}");
    assert!(team.status_becomes(&bad, "failure").starts_with("Refused"));
    assert!(forge.statuses(&bad).iter().all(|(state, _)| state == "failure"));

    forge.merge(team.request("fix", &saying("fixed")));
    team.status_becomes(&good_head, "success");
}

#[test]
fn the_fix_of_a_refused_tip_shows_all_that_goes_live_with_it() {
    let forge = MockForge::start(Flavor::Github);
    let team = Team::on(&forge);
    let other = "tools/agents/workflows/v.json";
    team.branch("bad").write(FILE, saying("zebra").to_string()).write(other, "{");
    forge.set_master(&team.push("bad"));
    team.branch("fix").remove(other);
    comment_becomes(&forge, team.open("fix"), "zebra");
}

#[test]
fn the_fix_of_a_tip_past_a_limit_passes_and_others_wait() {
    let forge = MockForge::start(Flavor::Github);
    let team = Team::on(&forge);
    team.request("good", &saying("third"));
    let good = team.clone.head();
    let names = (0..50).map(|n| format!("tools/agents/playbooks/p{n}.md"));
    crate::limits::commit_copies(team.branch("large"), &"x".repeat(4_000_000), names);
    team.clone.git("push -q origin large").ok();
    forge.set_master(&team.clone.head());
    assert!(team.status_becomes(&good, "pending").contains("160 MiB"));
    team.clone.git("rm -rq --cached tools/agents/playbooks").ok();
    team.clone.git("commit -qm Back").ok();
    team.clone.git("push -q origin HEAD:refs/heads/back").ok();
    forge.open("back");
    assert!(team.status_becomes(&team.clone.head(), "success").starts_with("Passes"));
}

#[test]
fn consent_to_a_deletion_survives_a_squash() {
    let forge = MockForge::start(Flavor::Github);
    let team = Team::on(&forge);
    let settings = "tools/agents/flowpin.toml";
    team.branch("gate")
        .write(settings, "breaking = 'declare'")
        .write("tools/agents/workflows/commit.json", saying("c").to_string());
    forge.merge(team.open("gate"));
    team.branch("tidy").remove("tools/agents/workflows/commit.json").commit_as("Delete commit");
    team.clone.git("push -q origin tidy").ok();
    forge.open("tidy");
    assert!(team.status_becomes(&team.clone.head(), "failure").contains("deleting `commit`"));
    team.clone.write(settings, "breaking = 'declare'\ndeletedWorkflows = ['commit']");
    team.status_becomes(&team.push("tidy"), "success");
    let squash = team.clone.git("commit-tree -m Tidy -p origin/master HEAD^{tree}").ok().line();
    team.clone.git(&format!("push -q origin {squash}:refs/heads/squash")).ok();
    forge.set_master(&squash);
    assert_eq!(team.status_becomes(&squash, "success"), "Live: commit deleted");
}

#[test]
#[ignore = "needs `gitea` on the PATH"]
fn no_words_of_a_proposal_close_an_issue_on_gitea() {
    let forge = Gitea::start();
    let team = Team::on(&forge);
    let (kept, closed) = (forge.open_issue(), forge.open_issue());
    let words = format!("this fixes #{kept}");
    let schema = json!({"properties": {"said": {"enum": [words]}}});
    let changes = json!({"updateNodes": [{"nodeId": "one", "changes": {"inputSchema": schema}}]});
    let edit = json!({"action": "edit", "workflowId": "w", "changes": changes, "branch": "kinds", "message": words});
    team.daemon.client().call("manage", edit).json();
    team.clone.git("fetch -q").ok();
    team.clone.git("switch -q proposals/kinds").ok();
    team.clone.write("README.md", "New").commit_as(&format!("A person fixes #{closed}"));
    team.clone.git("push -q origin HEAD").ok();
    let (number, _) = forge.request_of("proposals/kinds").unwrap();
    comment_becomes(&forge, number, "Proposed by local, Tester");
    forge.merge_as(number, "merge");
    eventually("the person's words close theirs", || !forge.is_open(closed));
    assert!(forge.is_open(kept));
}
