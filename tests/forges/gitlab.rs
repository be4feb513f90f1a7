//! On GitLab a status is a job, and only the head pipeline counts.

use super::mock::{Flavor, MockForge};
use super::story::{FILE, Forge, Team};
use crate::support::*;

fn shows(forge: &MockForge, number: u64, name: &str, state: &str) {
    let shown = || forge.head_pipeline(number).and_then(|pipeline| pipeline.statuses.get(name).cloned());
    eventually(&format!("`{name}` is {state} in the head pipeline"), || shown().as_deref() == Some(state));
}

fn may_merge(forge: &MockForge, number: u64) -> bool {
    forge.head_pipeline(number).is_some_and(|pipeline| pipeline.has_succeeded())
}

#[test]
fn a_green_status_waits_for_the_teams_pipeline_and_never_hides_its_failure() {
    let forge = MockForge::start(Flavor::Gitlab);
    let team = Team::on(&forge);
    team.branch("change")
        .write(".gitlab-ci.yml", "tests: {script: make}")
        .write(FILE, format!("{:#}", saying("third")));
    let number = team.open("change");
    eventually("it is judged", || !forge.comments(number).is_empty());
    forge.rounds_pass();
    assert!(forge.head_pipeline(number).is_none());

    forge.run_pipeline(number, true, "tests", "failed");
    shows(&forge, number, "flowpin", "success");
    assert!(!may_merge(&forge, number));

    forge.run_pipeline(number, false, "flowpin", "success");
    shows(&forge, number, "flowpin review", "success");
    assert!(may_merge(&forge, number));

    forge.merge(number);
    eventually("it is live", || team.mirror.flowpin("status").stdout.contains("1.0.2"));
    forge.rounds_pass();
    assert!(forge.statuses(&team.master()).is_empty(), "the deploy branch gets no green pipeline of ours either");
}

#[test]
fn a_red_status_is_in_each_new_head_pipeline_and_its_own_never_turns_green() {
    let forge = MockForge::start(Flavor::Gitlab);
    let team = Team::on(&forge);
    let needs_playbook = |name: &str| {
        team.branch(name)
            .write(".gitlab-ci.yml", "")
            .write(FILE, format!("{:#}", saying(&format!("{name} {{{{playbook:p}}}}"))));
        let head = team.push(name);
        // A branch that is stacked on it comes first by name.
        team.clone.git(&format!("push -q origin {head}:refs/heads/a-{name}")).ok();
        forge.open(name)
    };
    let [tested, untested] = ["tested", "untested"].map(needs_playbook);
    shows(&forge, tested, "flowpin", "failed");
    shows(&forge, untested, "flowpin", "failed");
    forge.run_pipeline(tested, false, "tests", "success");
    shows(&forge, tested, "flowpin", "failed");

    team.branch("playbook").write("tools/agents/playbooks/p.md", "Text");
    forge.merge(team.open("playbook"));
    shows(&forge, tested, "flowpin", "success");
    shows(&forge, untested, "flowpin", "skipped");
    assert!(may_merge(&forge, tested) && !may_merge(&forge, untested));
}

#[test]
fn a_fork_that_takes_no_status_is_no_lasting_trouble() {
    let forge = MockForge::start(Flavor::Gitlab);
    let team = Team::on(&forge);
    team.branch("fork").write(FILE, format!("{:#}", broken())).commit();
    let number = forge.open_from_a_fork(&team.clone);
    eventually("the comment says so", || forge.comments(number).concat().contains("Its pipeline may not show that"));
    eventually("it was tried", || forge.counts().refused_in_forks == 1);
    forge.rounds_pass();
    assert_eq!(forge.counts().refused_in_forks, 1);
    assert!(!team.mirror.flowpin("status").ok().stdout.contains("Forge:"));
}
