//! Hooks and drivers whose binary is gone or broken.

use crate::support::*;

/// A `PATH` with git and the shell's tools, and without an installed flowpin.
fn git_alone(repo: &Repo, arguments: &[&str]) -> Ran {
    let all = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths(std::env::split_paths(&all).filter(|it| !it.join("flowpin").exists())).unwrap();
    run(command("git", &repo.path).args(arguments).env("PATH", path))
}

fn installed() -> Repo {
    let repo = Repo::with(&saying("a"));
    repo.flowpin("hook install").ok();
    repo
}

/// Leaves `main` checked out, with `theirs` ready to be merged.
fn diverge(repo: &Repo, their_node: usize) {
    repo.git("checkout -q -b theirs").ok();
    repo.put("w", &with(saying("a"), &format!("/nodes/{their_node}/directive"), json!("THEIRS"))).commit();
    repo.git("checkout -q main").ok();
    repo.put("w", &with(saying("a"), "/nodes/1/directive", json!("OURS"))).commit();
}

#[test]
fn a_merge_keeps_both_sides_whatever_has_become_of_the_binary() {
    for body in [None, Some("exit 1"), Some("exit 2"), Some(": > \"$3\"; kill -9 $$")] {
        for (their_node, code) in [(1, 1), (2, 0)] {
            let repo = installed();
            diverge(&repo, their_node);
            body.map(|body| repo.script(".git/moved", body));
            repo.git(&format!("config flowpin.bin {}/.git/moved", repo.text())).ok();
            git_alone(&repo, &["merge", "--no-edit", "theirs"]).exits(code).says("flowpin hook install");
            let merged = repo.read("workflows/w.json");
            assert!(merged.contains("OURS") && merged.contains("THEIRS"), "{body:?}: {merged}");
            assert_eq!(merged.contains("<<<<<<<"), code == 1);
        }
    }
}

#[test]
fn sides_that_are_not_text_are_both_kept() {
    let repo = installed();
    repo.git("checkout -q -b theirs").ok();
    repo.write("workflows/w.json", "THEIRS\0").commit();
    repo.git("checkout -q main").ok();
    repo.write("workflows/w.json", "OURS\0").commit();
    repo.git("merge theirs").exits(1);
    let merged = repo.read("workflows/w.json");
    assert!(merged.contains("OURS") && merged.contains("THEIRS"), "{merged}");
}

#[test]
fn hooks_refuse_and_a_diff_shows_the_plain_file_until_a_daemon_mends_the_path() {
    let repo = installed();
    repo.git("config flowpin.bin /moved/flowpin").ok();
    let clone = repo.clone_of(repo.text(), "clone");
    clone.put("w", &saying("b")).commit();
    git_alone(&clone, &["push"]).exits(1).says("/moved/flowpin").says("flowpin hook install");
    repo.put("w", &saying("draft"));
    git_alone(&repo, &["diff"]).ok().says("\"draft one\"");
    git_alone(&repo, &["commit", "-am", "Draft"]).exits(1).says("--no-verify");
    repo.git("checkout -q .").ok();

    let _daemon = repo.serve();
    git_alone(&clone, &["push"]).ok().says("1.0.1");
}

#[test]
fn what_another_release_installed_is_replaced_by_the_first_daemon_only() {
    let repo = installed();
    let current = repo.git("config merge.flowpin.driver").line();
    let first =
        r#"flowpin=$(git config flowpin.bin); [ -x "$flowpin" ] || flowpin=flowpin; "$flowpin" merge-driver %O %A %B"#;
    git_alone(&repo, &["config", "merge.flowpin.driver", first]).ok();
    let hook = repo.read(".git/hooks/pre-commit");
    repo.script(".git/hooks/pre-commit", "# Installed by `flowpin hook install`.\nexec flowpin hook pre-commit");
    repo.script(".git/hooks/post-receive", "echo mine");
    repo.git("config --unset flowpin.installed").ok();

    drop(repo.serve());
    assert_eq!(repo.git("config merge.flowpin.driver").line(), current);
    assert_eq!(repo.read(".git/hooks/pre-commit"), hook);
    assert!(repo.read(".git/hooks/post-receive").contains("echo mine"));

    repo.git("config merge.flowpin.driver mine").ok();
    drop(repo.serve());
    assert_eq!(repo.git("config merge.flowpin.driver").line(), "mine");
}
