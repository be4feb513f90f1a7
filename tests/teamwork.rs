//! Two people and one branch: merges, races, and pushes that would take everything away.

use crate::following::forge;
use crate::support::*;

const CONSENT: &str = r#"deletedWorkflows = ["*"]"#;

fn was_never_forced(repo: &Repo) -> bool {
    !repo.flowpin("log --deploys").ok().stdout.contains("force-pushed")
}

#[test]
fn a_pull_and_a_push_withdraw_nothing_and_every_clone_agrees() {
    let served = Repo::with(&saying("a"));
    served.put("other", &saying("x")).commit();
    let daemon = served.serve();
    let [first, second] = ["first", "second"].map(|name| served.clone_of(&daemon.git_url(), name));
    for workflow in [saying("b"), flow(&[ask("one", "shorter")])] {
        first.put("w", &workflow).commit();
        first.git("push").ok();
    }
    for text in ["y", "z"] {
        second.put("other", &saying(text)).commit();
    }
    second.git("pull -q --no-rebase --no-edit").ok();
    second.git("push").ok().says("other 1.0.0 → 1.0.1");

    let step = daemon.client().start("w@^1").says("b one");
    assert!(!step.text.contains("yanked"));
    assert!(was_never_forced(&served));
    assert_eq!(served.releases(), ["w 1.0.0", "other 1.0.0", "w 1.0.1", "w 2.0.0", "other 1.0.1"]);
    assert_eq!(served.clone_of(&daemon.git_url(), "fresh").releases(), served.releases());
}

#[test]
fn a_pull_of_a_deploy_without_releases_is_no_force_push_either() {
    let served = Repo::with(&saying("a"));
    let daemon = served.serve();
    let clone = served.clone_of(&daemon.git_url(), "clone");
    served.write("README", "text").commit();
    daemon.client().start("w");
    for text in ["b", "c"] {
        clone.put("w", &saying(text)).commit();
    }
    clone.git("pull -q --no-rebase --no-edit").ok();
    clone.git("push").ok();
    assert!(was_never_forced(&served));
    assert_eq!(served.clone_of(&daemon.git_url(), "fresh").releases(), served.releases());
}

#[test]
fn a_force_push_withdraws_only_what_its_tip_does_not_descend_from() {
    let (remote, work) = forge(&saying("a"));
    let daemon = Daemon::start(&work.beside("mirror"), &format!("--follow {} --poll 0.1", remote.text()), &[]);
    let publish = || {
        work.git("push -q --force origin main").ok();
        work.flowpin(&format!("status --wait HEAD --server {}", daemon.url)).ok();
    };
    let root = work.head();
    let kept = work.put("w", &saying("kept")).commit();
    work.put("w", &saying("dropped")).commit();
    publish();
    work.git(&format!("reset -q --hard {root}")).ok();
    work.write("README", "text").commit();
    work.git(&format!("merge -q --no-edit {kept}")).ok();
    publish();
    assert!(!daemon.client().start("w@1.0.1").says("kept one").text.contains("yanked"));
    daemon.client().start("w@1.0.2").says("yanked");
}

#[test]
fn pushes_and_edits_at_one_moment_take_turns_and_leave_the_work_tree_clean() {
    let served = Repo::with(&saying("a"));
    served.flowpin("hook install").ok();
    // This runs after the pre-receive hook, so it holds each push just where the two used to overlap.
    served.script(".git/hooks/update", "sleep 0.5");
    let daemon = served.serve();
    let roads = [daemon.git_url(), daemon.git_url(), served.text().to_owned()];
    let clones = [0, 1, 2].map(|number| served.clone_of(&roads[number], &format!("c{number}")));
    for round in 0..2 {
        for (number, clone) in clones.iter().enumerate() {
            clone.git("fetch -q").ok();
            clone.git("reset -q --hard origin/main").ok();
            clone.put(&format!("w{number}"), &saying(&format!("round {round}"))).commit();
        }
        let landed = std::thread::scope(|scope| {
            let pushes = clones.each_ref().map(|clone| scope.spawn(|| clone.git("push")));
            if round == 1 {
                let changes = json!({"metadata": {"description": "Edited"}});
                daemon
                    .client()
                    .call("manage", json!({"action": "edit", "workflowId": "w", "changes": changes}))
                    .says("1.0.1");
            }
            pushes.map(|push| push.join().unwrap()).iter().filter(|push| push.code == 0).count()
        });
        // The edit may have been first, and then every push is out of date.
        assert!(landed == 1 || round == 1 && landed == 0, "{landed} pushes landed");
        assert_eq!(served.git("status --porcelain").line(), "");
    }
}

#[test]
fn a_push_that_a_later_hook_refuses_leaves_nothing_staged() {
    let served = Repo::with(&saying("a"));
    let daemon = served.serve();
    let clone = served.clone_of(&daemon.git_url(), "clone");
    served.script(".git/hooks/reference-transaction", "[ \"$1\" != prepared ]");
    clone.put("w", &saying("b")).put("new/x", &saying("x")).commit();
    assert_ne!(clone.git("push").code, 0);
    served.remove(".git/hooks/reference-transaction");
    clone.git("push").ok().says("1.0.1");
}

#[test]
fn emptying_the_catalog_needs_consent_by_every_road() {
    let served = Repo::empty();
    let before_any_workflow = served.write("README", "text").commit();
    let deployed = served.put("alpha", &saying("a")).put("beta", &saying("b")).commit();
    let daemon = served.serve();
    let clone = served.clone_of(&daemon.git_url(), "clone");

    clone.git("mv workflows flows").ok();
    clone.flowpin("check").exits(1).says("emptied-catalog");
    clone.commit_as("Delete alpha and beta\n\nDelete-All-Workflows: yes");
    clone.flowpin("check").exits(1).says("emptied-catalog");
    clone.git("push").exits(1).says(CONSENT);
    clone.git(&format!("push --force origin {before_any_workflow}:main")).exits(1).says("emptied-catalog");
    let unrelated = clone.git(&format!("commit-tree -m Unrelated {before_any_workflow}^{{tree}}")).ok().line();
    clone.git(&format!("push --force origin {unrelated}:main")).exits(1).says("emptied-catalog");

    served.git(&format!("reset -q --hard {before_any_workflow}")).ok();
    daemon.client().start("alpha").says("a one");
    served.flowpin("status").ok().says("emptied-catalog");
    served.git(&format!("reset -q --hard {deployed}")).ok();

    clone.write("flowpin.toml", "deletedWorkflows = ['alpha']").flowpin("check").exits(1);
    clone.write("flowpin.toml", CONSENT).commit();
    clone.flowpin("check").ok();
    clone.git("push").ok().says("alpha 1.0.0 → deleted");
}

#[test]
fn a_commit_is_held_to_the_gate_of_the_one_that_it_replaces() {
    let served = Repo::with(&saying("a"));
    let before_the_gate = served.head();
    served.write("flowpin.toml", "breaking = \"declare\"\n").commit();
    let daemon = served.serve();
    let clone = served.clone_of(&daemon.git_url(), "clone");
    let shorter = flow(&[ask("one", "shorter")]);

    clone.remove("flowpin.toml").put("w", &shorter).commit();
    clone.flowpin("check").exits(1).says("undeclared-breaking-change");
    clone.git("push").exits(1).says("undeclared-breaking-change");
    clone.git(&format!("reset -q --hard {before_the_gate}")).ok();
    clone.put("w", &shorter).commit();
    clone.git("push --force").exits(1).says("undeclared-breaking-change");

    clone.git("reset -q --hard origin/main").ok();
    clone.remove("flowpin.toml").commit();
    clone.put("w", &shorter).commit();
    clone.git("push").ok().says("2.0.0");
}
