//! An operation loads what its files refer to. These name a file in some other way, and it has to be found all the same.

use crate::support::*;

#[test]
fn a_tag_with_blanks_is_known_by_a_playbook_that_nothing_uses() {
    let repo = Repo::with(&saying("{{ playbook:tone }}"));
    repo.write("playbooks/tone.md", "Be kind.").commit();
    repo.serve().client().call("manage", json!({"action": "validate", "workflowId": "w"})).says("spaced-tag");
}

#[test]
fn a_broken_file_may_have_the_name_of_another_workflow() {
    let repo = Repo::with(&with(saying("a"), "/slug", json!("review")));
    repo.write("workflows/review.json", "{").commit();
    repo.flowpin("diff HEAD~1 HEAD --format json").says("can't be read");
}

#[test]
fn a_subgraph_that_is_no_longer_called_may_still_exist() {
    let repo = Repo::with(&saying("a"));
    repo.put("child", &saying("child")).put("w", &flow(&[call("child")])).commit();
    let daemon = repo.serve();
    let run = daemon.client().start("w");
    repo.put("other", &saying("other")).put("w", &flow(&[call("other")])).commit();
    repo.flowpin(&format!("runs migrate {}", run.id())).exits(1).says("no longer calls `child`");
    daemon.client().call("manage", json!({"action": "diff", "workflowId": "w@2.0.0"})).says("no longer calls `child`");
}
