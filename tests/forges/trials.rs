//! A trial's summary on its pull request.

use super::story::{FILE, Forge, Team};
use crate::support::*;
use crate::trials::{CAREFUL, HASTY, add_trial, fixing, trial};

pub fn tell(forge: &dyn Forge) {
    let team = Team::on(forge);
    add_trial(team.branch("careful"), "tools/agents/");
    team.clone.write(FILE, fixing(CAREFUL).to_string());
    let before = team.master();
    forge.merge(team.open("careful"));
    eventually("the merge", || team.master() != before);

    let number = team.request("hasty", &fixing(HASTY));
    let comment_says =
        |part: &str| eventually(part, || matches!(&forge.comments(number)[..], [only] if only.contains(part)));
    comment_says("Passes the check");
    trial(&team.clone, &format!("origin/master...HEAD --path tools/agents --server {}", team.daemon.url)).exits(1);
    comment_says("`w`: worse");
    comment_says("Head: 0 of 5 passed, 5 false successes");
    comment_says("`first-model`");

    team.clone.write(FILE, fixing("Fix it at once.").to_string());
    team.clone.git("commit -qa --amend --no-edit").ok();
    team.clone.git("push -qf origin HEAD:hasty").ok();
    comment_says("`w`: stale");
}
