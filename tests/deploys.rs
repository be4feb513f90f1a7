//! Every road to a deploy, and what may not deploy.

use crate::support::*;

#[test]
fn a_push_over_a_path_is_checked_and_updates_the_work_tree() {
    let served = Repo::with(&saying("a"));
    served.flowpin("hook install").ok();
    let (daemon, clone) = (served.serve(), served.clone_of(served.text(), "clone"));
    for (text, version) in [("b", "1.0.1"), ("c", "1.0.2")] {
        clone.put("w", &saying(text)).commit();
        clone.git("push").ok().says(&format!("→ {version} (patch"));
        assert_eq!(daemon.client().start("w").task(), format!("{text} one"));
        assert!(served.read("workflows/w.json").contains(&format!("{text} one")));
    }
    clone.put("w", &broken()).commit();
    clone.git("push").exits(1).says("dangling-connection");
    clone.git("push origin HEAD:draft").ok();
    // The fix needs no rewriting of the commit that it follows.
    clone.put("w", &saying("d")).commit();
    clone.git("push").ok().says("skipped").says("1.0.2 → 1.0.3");
}

#[test]
fn a_push_over_http_runs_the_repositorys_own_hooks_too() {
    let served = Repo::with(&saying("a"));
    served.write(
        ".git/hooks/pre-receive",
        "#!/bin/sh\ngrep -q refs/heads/frozen && echo frozen by policy && exit 1\nexit 0\n",
    );
    run(command("chmod", &served.path).args(["+x", ".git/hooks/pre-receive"])).ok();
    let daemon = served.serve();
    let clone = served.clone_of(&daemon.git_url(), "clone");
    clone.put("w", &saying("b")).commit();
    clone.git("push origin HEAD:frozen").exits(1).says("frozen by policy");
    clone.git("push").ok().says("1.0.1");
    assert_eq!(served.git("status --porcelain").line(), "");
    clone.git("fetch -q --tags").ok();
    clone.git("cat-file -p workflows/w/v1.0.1").ok().says("w 1.0.1 (patch)");
}

#[test]
fn a_commit_in_the_served_repository_deploys_without_a_request() {
    let repo = Repo::with(&saying("a"));
    let _daemon = Daemon::start(&repo, "--poll 3600", &[]);
    let tagged = |version: &str| eventually(version, || repo.git("tag").stdout.contains(version));
    repo.put("w", &saying("b")).commit();
    tagged("v1.0.1");

    repo.git("checkout -q -b side").ok();
    let side = repo.put("w", &saying("c")).commit();
    repo.git("pack-refs --all").ok();
    let packed = repo
        .read(".git/packed-refs")
        .replace(&format!("{} refs/heads/main", repo.git("rev-parse main").line()), &format!("{side} refs/heads/main"));
    repo.write(".git/new-refs", packed);
    std::fs::rename(repo.path.join(".git/new-refs"), repo.path.join(".git/packed-refs")).unwrap();
    tagged("v1.0.2");
}

#[test]
fn a_broken_tip_is_explained_and_the_last_good_commit_is_served() {
    let repo = Repo::with(&saying("a"));
    let good = repo.put("w", &saying("b")).commit();
    let daemon = repo.serve();
    // Even a broken commit that replaces the good one in the history doesn't replace it in service.
    repo.put("w", &broken()).git("commit -qa --amend -m Broken").ok();
    daemon.client().start("w").says("b one");
    drop(daemon);
    let daemon = repo.serve();
    daemon.client().start("w").says("b one");
    let status = repo.flowpin("status --format json").ok().json();
    assert_eq!((&status["deployed"], &status["tip"]), (&json!(good), &json!(repo.head())));
    assert_eq!(status["diagnostics"][0]["rule"], "dangling-connection");
    repo.flowpin("status").ok().says("was refused").says("workflows/w.json:");
    repo.put("w", &saying("c")).commit();
    assert_eq!(daemon.client().start("w").says("c one").version(), "1.0.2");
}

#[test]
fn a_push_may_not_touch_flowpins_refs() {
    let served = Repo::with(&saying("a"));
    let daemon = served.serve();
    let (clone, first) = (served.clone_of(&daemon.git_url(), "clone"), served.head());
    daemon.client().start("w").says("a one");
    clone.commit();
    for target in [
        "+HEAD:refs/tags/workflows/w/v1.0.0".to_owned(),
        ":refs/tags/workflows/w/v1.0.0".to_owned(),
        "HEAD:refs/tags/playbooks".to_owned(),
        format!(":refs/flowpin/pins/{first}"),
        format!("HEAD:refs/replace/{first}"),
    ] {
        clone.git(&format!("push origin {target}")).exits(1).says("belongs to flowpin");
    }
    clone.git("push origin :main").exits(1).says("can't be deleted");
    clone.git("push origin HEAD:refs/tags/my-own").ok();
}

#[test]
fn a_replace_ref_changes_no_run() {
    let repo = Repo::with(&saying("a"));
    let (first, run) = (repo.head(), repo.serve().client().start("w"));
    let second = repo.put("w", &saying("b")).commit();
    repo.git(&format!("replace {first}:workflows/w.json {second}:workflows/w.json")).ok();
    repo.serve().client().answer(&run, json!({})).says("a two");
}

#[test]
fn a_released_commit_is_not_judged_again() {
    let repo = Repo::with(&with(saying("old"), "/nodes/2/directive", json!("{{undefined}}")));
    repo.flowpin("check").exits(1);
    // As an earlier flowpin with laxer rules would have left it.
    repo.git("tag workflows/w/v1.0.0").ok();
    assert_eq!(repo.serve().client().start("w").says("old one").version(), "1.0.0");
}

#[test]
fn a_sha256_repository_deploys() {
    let scratch = Repo::nowhere();
    scratch.git("init -q -b main --object-format=sha256 repo").ok();
    let repo = scratch.beside("repo");
    let first = repo.put("w", &saying("a")).commit();
    let daemon = repo.serve();
    let clone = repo.clone_of(&daemon.git_url(), "clone");
    clone.put("w", &saying("b")).commit();
    clone.git("push").ok().says("1.0.1");
    daemon.client().start(&format!("w@{first}")).says("a one");
}

#[test]
fn what_keeps_a_daemon_from_serving_is_said_plainly() {
    let repo = Repo::empty();
    let daemon = repo.serve();
    assert_eq!((daemon.client().get("/healthz").0, daemon.client().get("/readyz").0), (200, 503));
    daemon.client().start("w").refuses("the repository is empty");

    repo.git("checkout -q -b master").ok();
    repo.put("w", &saying("a")).commit();
    daemon.client().call("list", json!({})).refuses("no branch `main`").refuses("--branch master");
    let address = daemon.url.trim_start_matches("http://");
    repo.flowpin(&format!("serve --listen {address}")).exits(2).says("already in use");
    Repo::nowhere().flowpin("serve --listen 127.0.0.1:0").exits(2).says("not in a git repository");
    assert!(daemon.terminate().success());

    let daemon = Daemon::start(&repo, "--branch master", &[]);
    assert_eq!(daemon.client().get("/readyz").0, 200);
    repo.flowpin("status").ok().says("1.0.0");
}

#[test]
fn only_signed_commits_deploy_where_signers_are_listed() {
    let repo = Repo::empty();
    let keys = repo.beside("keys");
    keys.write("note", "");
    for key in ["listed", "other"] {
        run(command("ssh-keygen", &keys.path).args(["-q", "-t", "ed25519", "-N", "", "-f", key])).ok();
    }
    keys.write("allowed", format!("tester@example.com {}", keys.read("listed.pub")));
    let sign = |repo: &Repo, text: &str, key: &str| {
        repo.put("w", &saying(text)).git("add -A").ok();
        repo.git(&format!("-c gpg.format=ssh -c user.signingKey={}/{key} commit -qS -m Signed", keys.text())).ok();
    };
    sign(&repo, "a", "listed");
    let daemon = Daemon::start(&repo, &format!("--allowed-signers {}/allowed", keys.text()), &[]);
    repo.put("w", &saying("unsigned")).commit();
    daemon.client().start("w").says("a one");
    repo.flowpin("status").says("no SSH signature");

    let clone = repo.clone_of(&daemon.git_url(), "clone");
    sign(&clone, "stranger", "other");
    clone.git("push").exits(1).says("no listed key");
    sign(&clone, "b", "listed");
    clone.git("push").ok().says("1.0.0 → 1.0.1");
    assert_eq!(repo.git("tag").stdout.lines().count(), 2);

    repo.git("config gpg.format ssh").ok();
    repo.git(&format!("config user.signingKey {}/listed", keys.text())).ok();
    repo.flowpin("rollback w@1.0.0").ok();

    // An agent's proposal is signed with that key too, and that lets nobody deploy it as it is.
    let edit = json!({"action": "edit", "workflowId": "w", "changes": {"metadata": {"name": "W"}}, "branch": "name"});
    daemon.client().call("manage", edit.clone()).json();
    repo.git(&format!("-c gpg.ssh.allowedSignersFile={}/allowed verify-commit proposals/name", keys.text())).ok();
    clone.git("fetch -q").ok();
    clone.git("push origin origin/proposals/name:main").exits(1).says("no person has signed for");
    repo.git("config user.signingKey /nowhere").ok();
    daemon.client().call("manage", with(edit, "/branch", json!("unsigned"))).says("The commit is not signed");

    // On a followed remote, a tag can't lend an unsigned commit a version.
    let message = repo.git("tag -l --format=%(contents) workflows/w/v1.0.1").stdout;
    repo.write("../message", message).git("tag -f -F ../message workflows/w/v1.0.1 HEAD~3").ok();
    let flags = format!("--follow {} --allowed-signers {}/allowed", repo.text(), keys.text());
    let mirror = Daemon::start(&repo.beside("mirror"), &flags, &[]);
    eventually("the first fetch", || mirror.client().get("/readyz").0 == 200);
    mirror.client().start("w@1.0.1").says("b one");
    daemon.client().start("w").says("a one");
}

#[test]
fn a_commit_with_too_many_files_is_refused_and_does_not_block_the_next() {
    let repo = Repo::with(&saying("a"));
    let tree = |entries: String| {
        repo.write("../listing", entries);
        run(command("git", &repo.path).arg("mktree").stdin(std::fs::File::open(repo.beside("listing").path).unwrap()))
            .ok()
            .line()
    };
    let folders = |inner: String| tree((0..100).map(|index| format!("040000 tree {inner}\t{index}\n")).collect());
    let top = tree(format!("040000 tree {}\tworkflows\n", folders(folders(folders(tree(String::new()))))));
    let huge = repo.git(&format!("commit-tree -p HEAD -m Huge {top}")).ok().line();
    repo.git(&format!("update-ref HEAD {huge}")).ok();
    repo.flowpin("status").ok().says("limit of 200,000");
    repo.put("w", &saying("b")).commit();
    assert_eq!(repo.releases(), ["w 1.0.0", "w 1.0.1"]);
}
