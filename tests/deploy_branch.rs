//! One ledger is about one branch, whoever writes to it.

use crate::support::*;

/// `main` says "main", and `prod` says "prod" one commit later.
fn two_branches() -> Repo {
    let repo = Repo::with(&saying("main"));
    repo.git("checkout -q -b prod").ok();
    repo.put("w", &saying("prod")).commit();
    repo.git("checkout -q main").ok();
    repo.put("w", &saying("main again")).commit();
    repo
}

#[test]
fn a_restart_without_the_flag_keeps_the_branch() {
    let repo = two_branches();
    Daemon::start(&repo, "--branch prod", &[]).client().start("w").says("prod one");
    let tags = repo.git("tag").line();
    repo.serve().client().start("w").says("prod one");
    repo.remove(".git/flowpin/settings.json").serve().client().start("w").says("prod one");
    assert_eq!(repo.git("tag").line(), tags);
}

#[test]
fn a_store_that_records_no_branch_takes_it_from_the_settings() {
    let repo = two_branches();
    drop(Daemon::start(&repo, "--branch prod", &[]));
    // As the first release left it.
    let store = rusqlite::Connection::open(repo.path.join(".git/flowpin/flowpin.db")).unwrap();
    assert_eq!(store.execute("DELETE FROM meta WHERE name = 'branch'", []), Ok(1));
    repo.flowpin("mcp --branch main").exits(1).says("the deploy branch is `prod`");
    repo.serve().client().start("w").says("prod one");
}

#[test]
fn a_writer_that_names_another_branch_is_refused() {
    let repo = two_branches();
    let daemon = repo.serve();
    let run = daemon.client().start("w");
    for writer in ["mcp", "rollback HEAD~", "hook install", &format!("runs migrate {}", run.id())] {
        repo.flowpin(&format!("{writer} --branch prod")).exits(1).says("the deploy branch is `main`");
    }
    repo.flowpin("serve --listen 127.0.0.1:0 --branch prod").exits(1).says("another daemon is serving `main`");
    repo.flowpin("status --branch prod").ok().says("1.0.2");

    assert_eq!(repo.releases(), ["w 1.0.0", "w 1.0.1"]);
    assert!(!repo.flowpin("log --deploys").ok().stdout.contains("force-pushed"));
}

#[test]
fn the_branch_moves_once_no_other_daemon_runs() {
    let repo = two_branches();
    drop(repo.serve());
    let daemon = Daemon::start(&repo, "--branch prod", &[]);
    assert!(daemon.log().contains("moved the deploy branch from `main` to `prod`"));
    daemon.client().start("w").says("prod one");
    repo.serve().client().start("w").says("prod one");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn replicas_share_one_branch() {
    let (database, _turn) = crate::replicas::database();
    let remote = two_branches();
    let flags = |more: &str| format!("--follow {} --database {database} {more}", remote.text());
    let serves = |daemon: &Daemon, text: &str| eventually(text, || daemon.client().start("w").text.contains(text));
    let first = Daemon::start(&remote.beside("first"), &flags("--branch prod"), &[]);
    let second = Daemon::start(&remote.beside("second"), &flags(""), &[]);
    serves(&second, "prod one");
    let moving = flags("--branch main");
    remote.flowpin(&format!("serve --listen 127.0.0.1:0 --repo ../third {moving}")).exits(1).says("another daemon");
    drop((first, second));
    serves(&Daemon::start(&remote.beside("third"), &moving, &[]), "main again one");
}

#[test]
fn a_branch_may_have_a_name_that_looks_like_a_version_or_a_hash() {
    let repo = two_branches();
    let daemon = repo.serve();
    for name in ["v2", "3.1.0", "1.7", "decaffed"] {
        repo.git(&format!("branch {name} prod")).ok();
        daemon.client().start(&format!("w@{name}")).says("prod one");
    }
    repo.git("branch v1 prod").ok();
    daemon.client().start("w@v1").says("main again one");
    daemon.client().start("w@refs/heads/v1").says("prod one");
}
