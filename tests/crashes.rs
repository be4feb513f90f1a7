//! A kill while git writes, and the repair.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::following::{forge, publish};
use crate::support::*;

/// Holds the next git that has locked `main` to move it.
struct Trap {
    git_dir: Repo,
}

impl Trap {
    fn set(git_dir: Repo) -> Self {
        let mark = format!("{}/trapped", git_dir.text());
        let hold = format!("echo $$ $PPID > {mark}.new; mv {mark}.new {mark}; exec sleep 60");
        git_dir.script(
            "hooks/reference-transaction",
            &format!("[ $1 = prepared ] && grep -q heads/main && {{ {hold}; }}; true"),
        );
        Self { git_dir }
    }

    /// Waits for a git, does `first`, and then kills that git.
    fn kill_after(self, first: impl FnOnce()) {
        eventually("a git is trapped", || self.git_dir.path.join("trapped").exists());
        first();
        let pids: Vec<Pid> = self
            .git_dir
            .read("trapped")
            .split_whitespace()
            .map(|it| Pid::from_raw(it.parse().unwrap()).unwrap())
            .collect();
        // The hook's parent goes first, or it would see the hook fail and clean up.
        pids.into_iter().rev().for_each(|pid| kill_process(pid, Signal::KILL).unwrap());
        self.git_dir.remove("hooks/reference-transaction").remove("trapped");
        assert!(self.git_dir.path.join("refs/heads/main.lock").exists());
    }
}

fn git_dir(repo: &Repo) -> Repo {
    repo.beside("repo/.git")
}

/// Kills a push once git has updated the work tree. Its whole process group dies, and with it the keeper of its turn.
fn kill_a_push(repo: &Repo, clone: &Repo, commit: &str) {
    let trap = Trap::set(git_dir(repo));
    let mut push = command("git", &clone.path);
    let mut push = push.args(["push", "-q", "origin", &format!("{commit}:main")]).process_group(0).spawn().unwrap();
    eventually("the push is trapped", || repo.path.join(".git/trapped").exists());
    rustix::process::kill_process_group(Pid::from_child(&push), Signal::KILL).unwrap();
    push.wait().unwrap();
    trap.git_dir.remove("hooks/reference-transaction");
}

fn describe(text: &str) -> Value {
    json!({"action": "edit", "workflowId": "w", "changes": {"metadata": {"description": text}}})
}

#[test]
fn a_restart_repairs_a_killed_edit() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let client = daemon.client();
    let trap = Trap::set(git_dir(&repo));
    std::thread::scope(|scope| {
        scope.spawn(|| client.try_call("manage", describe("lost")));
        trap.kill_after(|| drop(daemon));
    });
    assert_eq!(repo.git("status --porcelain").line(), "M  workflows/w.json");

    let daemon = repo.serve();
    assert_eq!(repo.git("status --porcelain").line(), "");
    daemon.client().call("manage", describe("kept")).says("1.0.1");
}

#[test]
fn the_repair_takes_back_what_git_wrote_and_nothing_of_a_persons() {
    let repo = Repo::with(&saying("a"));
    for name in ["edited", "staged", "half-written", "gone", "deleted", "unrelated"] {
        repo.write(name, "old");
    }
    let first = repo.commit();
    let daemon = repo.serve();
    repo.git("checkout -q -b later").ok();
    for name in ["edited", "staged", "half-written", "gone", "new/file", "new/edited"] {
        repo.write(name, "new");
    }
    let later = repo.remove("deleted").commit();
    repo.git("checkout -q main").ok();
    let clone = repo.clone_of(repo.text(), "clone");
    repo.flowpin("hook install").ok();

    drop(daemon);
    kill_a_push(&repo, &clone, &later);
    repo.write("staged", "mine").git("add staged").ok();
    repo.write("edited", "mine").write("new/edited", "mine").write("unrelated", "mine");
    repo.write("half-written", "").remove("gone").write(".git/index.lock", "");

    let _daemon = repo.serve();
    assert_eq!(repo.head(), first);
    assert_eq!(repo.git("status --porcelain -uall").stdout, " M edited\nM  staged\n M unrelated\n?? new/edited\n");
    for name in ["edited", "staged", "new/edited", "unrelated"] {
        assert_eq!(repo.read(name), "mine", "{name}");
    }
}

#[test]
fn the_repair_is_the_same_whether_or_not_git_gc_has_dropped_the_pushed_files() {
    for is_dropped in [false, true] {
        let repo = Repo::with(&saying("a"));
        for name in ["whole", "empty", "cut", "whole.crlf", "cut.crlf", "unreached", "edited"] {
            repo.write(name, if name == "unreached" { "x".repeat(4_096) } else { "old".to_owned() });
        }
        repo.write(".gitattributes", "*.crlf text eol=crlf\n").commit();
        repo.flowpin("hook install").ok();
        let clone = repo.clone_of(repo.text(), "clone");
        for name in ["whole", "empty", "cut", "whole.crlf", "cut.crlf", "unreached", "edited", "new/whole", "new/cut"] {
            clone.write(name, format!("{name}\n").repeat(2_000));
        }
        std::os::unix::fs::symlink("nowhere", clone.path.join("link")).unwrap();
        kill_a_push(&repo, &clone, &clone.commit());

        // As if the kill had come while git wrote the files, before it wrote the index.
        repo.git("read-tree HEAD").ok();
        for (name, bytes) in [("empty", 0), ("cut", 4_096), ("cut.crlf", 8_192), ("new/cut", 4_096)] {
            repo.write(name, &repo.read(name)[..bytes]);
        }
        repo.write("unreached", "x".repeat(4_096)).write("edited", "mine");
        if is_dropped {
            repo.git("prune --expire now").ok();
            repo.git(&format!("cat-file -e {}", clone.git("rev-parse HEAD:whole").line())).exits(1);
        }

        let daemon = repo.serve();
        assert_eq!(repo.git("status --porcelain -uall").stdout, " M edited\n", "dropped: {is_dropped}");
        assert_eq!(repo.read("edited"), "mine");
        // What only its size has given away can be had back.
        let log = daemon.log();
        let copy = log.lines().find(|line| line.contains("/repo/cut` looks")).and_then(|line| line.split('`').nth(3));
        let kept = copy.map(|command| repo.git(command.trim_start_matches("git ")).ok().stdout);
        assert_eq!(kept, is_dropped.then(|| "cut\n".repeat(1_024)), "{log}");
    }
}

#[test]
fn a_push_whose_git_is_killed_is_repaired_with_no_restart() {
    let repo = Repo::with(&saying("a"));
    repo.flowpin("hook install").ok();
    let clone = repo.clone_of(repo.text(), "clone");
    clone.put("w", &saying("b")).commit();
    let trap = Trap::set(git_dir(&repo));
    std::thread::scope(|scope| {
        scope.spawn(|| clone.git("push"));
        trap.kill_after(|| {});
    });
    clone.git("push").ok().says("1.0.1");
}

#[test]
fn daemons_that_are_killed_during_a_push_pile_up_no_hooks() {
    let repo = Repo::with(&saying("a"));
    let clone = repo.clone_of(repo.text(), "clone");
    clone.put("w", &saying("b")).commit();
    let hook_files = || {
        let paths = walkdir::WalkDir::new(repo.path.join(".git/flowpin")).sort_by_file_name().into_iter();
        let paths = paths.map(|entry| entry.unwrap().path().strip_prefix(&repo.path).unwrap().display().to_string());
        paths.filter(|path| path.contains("hooks")).collect::<Vec<_>>()
    };
    let after_each_kill = [(); 2].map(|()| {
        let (daemon, trap) = (repo.serve(), Trap::set(git_dir(&repo)));
        let push = format!("push {} main", daemon.git_url());
        std::thread::scope(|scope| {
            scope.spawn(|| clone.git(&push));
            trap.kill_after(|| drop(daemon));
        });
        hook_files()
    });
    assert_eq!(after_each_kill[0], after_each_kill[1]);
}

#[test]
fn the_lock_of_a_git_that_still_runs_is_left_alone() {
    let repo = Repo::with(&saying("a"));
    let mut git = command("git", &repo.path);
    let mut git = git.args(["update-ref", "--stdin"]).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    writeln!(git.stdin.as_ref().unwrap(), "start\ncreate refs/heads/slow {}\nprepare", repo.head()).unwrap();
    eventually("the lock", || repo.path.join(".git/refs/heads/slow.lock").exists());
    // As `git commit -a` holds it while its editor is open.
    repo.write(".git/index.lock", "");

    let _daemon = repo.serve();
    assert!(repo.path.join(".git/index.lock").exists());
    writeln!(git.stdin.take().unwrap(), "commit").unwrap();
    assert!(git.wait().unwrap().success());
    repo.git("rev-parse slow").ok();
}

#[test]
fn a_mirror_recovers_from_a_killed_fetch() {
    let (remote, work) = forge(&saying("a"));
    let mirror = work.beside("mirror");
    let daemon = Daemon::start(&mirror, &format!("--follow {} --poll 0.1", remote.text()), &[]);
    eventually("the first fetch", || daemon.client().get("/readyz").0 == 200);
    let trap = Trap::set(mirror);
    publish(&work, &saying("b"));
    trap.kill_after(|| {});
    eventually("the deploy", || daemon.client().start("w").task() == "b one");
}

#[test]
fn a_mirror_that_cannot_fetch_shows_in_the_metric_to_alert_on() {
    let (remote, work) = forge(&saying("a"));
    let daemon = Daemon::start(&work.beside("mirror"), &format!("--follow {} --poll 0.1", remote.text()), &[]);
    let reads = |line: &str| eventually(line, || daemon.client().get("/metrics").1.lines().any(|it| it == line));
    reads("flowpin_tip_live 1");
    std::fs::rename(&remote.path, work.beside("away").path).unwrap();
    reads("flowpin_tip_live 0");
    std::fs::rename(work.beside("away").path, &remote.path).unwrap();
    reads("flowpin_tip_live 1");
}

#[test]
fn an_init_that_was_cut_short_at_any_stage_is_finished() {
    let stages: [fn(&Repo); 4] = [
        |repo| _ = repo.write("workflows/review.yaml", "# yaml"),
        |repo| _ = repo.write(".git/config.lock", "").write(".git/HEAD.lock", ""),
        |repo| {
            repo.git("init -q -b main").ok();
            repo.write(".git/index.lock", "").write(".git/refs/heads/main.lock", "");
        },
        |repo| {
            repo.remove(".flowpin-init").flowpin("init").ok();
            repo.write(".flowpin-init", "").remove(".git/hooks/pre-receive");
        },
    ];
    std::thread::scope(|scope| {
        for stage in stages {
            scope.spawn(move || {
                let repo = Repo::nowhere().beside("repo");
                stage(repo.write(".flowpin-init", ""));
                repo.write("notes.txt", "mine");
                Daemon::start(&repo, "--init", &[]).client().start("review").says("Your next task");
                assert_eq!(repo.git("status --porcelain").line(), "?? notes.txt");
                assert!(repo.path.join(".git/hooks/pre-receive").exists());
            });
        }
    });
}

#[test]
fn a_kill_on_either_side_of_a_move_leaves_the_audit_log_true() {
    let actions = [
        ("promote w@1.0.0 --to production", "promoted"),
        ("rollback w@1.0.0", "rolled-back"),
        ("proposals accept p", "proposal-accepted"),
        ("proposals drop p", "proposal-dropped"),
    ];
    for (action, kind) in actions {
        let repo = Repo::with(&saying("a"));
        repo.put("w", &saying("b")).commit();
        repo.git("switch -qc proposals/p").ok();
        repo.put("w", &saying("c")).commit();
        repo.git("switch -q main").ok();
        drop(repo.serve());
        let records = || repo.flowpin("audit --format json").ok().stdout.matches(&format!("\"{kind}\"")).count();
        for (moment, expected) in [("prepared", 0), ("committed", 1)] {
            // This ends git and the flowpin that has started it.
            let hook = format!("[ $1 = {moment} ] && grep -q refs/heads/ && kill -9 0; true");
            git_dir(&repo).script("hooks/reference-transaction", &hook);
            let killed = command(BINARY, &repo.path).args(action.split(' ')).process_group(0).output().unwrap();
            assert_eq!(killed.status.code(), None, "{action}: {killed:?}");
            git_dir(&repo).remove("hooks/reference-transaction");
            assert_eq!(records(), expected, "{action}, killed when {moment}");
        }
        drop(repo.serve());
        assert_eq!(records(), 1, "{action}");
    }
}

#[test]
fn a_rollback_and_a_promotion_from_a_clone_are_audited_and_an_edit_passes_for_neither() {
    let served = Repo::with(&saying("a"));
    served.put("w", &saying("b")).commit();
    let daemon = served.serve();
    let forged = json!({"action": "edit", "workflowId": "w", "changes": {"metadata": {"description": "x"}}, "message": "Flowpin-Rollback: w"});
    daemon.client().call("manage", forged).says("1.0.2");
    let clone = served.clone_of(&daemon.git_url(), "clone");
    clone.flowpin("rollback w@1.0.0").ok();
    clone.flowpin("promote w@1.0.0 --to production").ok();
    clone.git("push -q origin main").ok();
    let audit = served.flowpin("audit --format json").ok().json();
    let entries = audit["entries"].as_array().unwrap().iter();
    let mut kinds: Vec<_> = entries.map(|it| format!("{} {}", it["kind"], it["target"])).collect();
    kinds.sort();
    assert_eq!(kinds, [r#""promoted" "w 1.0.0 to production""#, r#""rolled-back" "w to 1.0.0""#]);
}

#[test]
fn a_conversion_that_was_cut_short_is_finished_by_the_same_command() {
    let repo = Repo::with(&saying("a"));
    repo.put("x", &saying("b")).commit();
    let convert = "convert --to yaml workflows/w.json workflows/x.json";
    repo.flowpin(convert).ok();
    repo.git("checkout -q workflows/x.json").ok();
    repo.write("workflows/.flowpin-draft-1", "half");
    repo.flowpin(convert).ok();
    assert_eq!(repo.path.join("workflows").read_dir().unwrap().count(), 2);
    repo.flowpin("check").ok();
}
