//! Repositories and gits that are set up in other ways than the README's.

use std::os::unix::fs::PermissionsExt;

use crate::following::publish;
use crate::support::*;

/// The work tree, the index, the commit and a push have to agree.
fn is_refused_everywhere(clone: &Repo, cause: &str) {
    clone.flowpin("check").exits(1).says(cause);
    clone.git("add -A").ok();
    clone.flowpin("check --staged").exits(1).says(cause);
    clone.commit();
    clone.flowpin("check --rev HEAD").exits(1).says(cause);
    clone.git("push").exits(1).says(cause);
}

fn served_and_clone() -> (Repo, Daemon, Repo) {
    let served = Repo::with(&saying("a"));
    let daemon = served.serve();
    let clone = served.clone_of(&daemon.git_url(), "clone");
    (served, daemon, clone)
}

#[test]
fn a_submodule_gets_one_verdict_whether_or_not_it_is_checked_out() {
    let (served, _daemon, clone) = served_and_clone();
    clone.git(&format!("-c protocol.file.allow=always submodule add -q {} workflows/library", served.text())).ok();
    is_refused_everywhere(&clone, "submodule");
    clone.clone_of(clone.text(), "without").flowpin("check").exits(1).says("submodule");

    clone.git("mv workflows/library vendor").ok();
    clone.commit();
    clone.git("push").ok();
}

#[test]
fn a_linked_folder_gets_one_verdict() {
    let (_served, _daemon, clone) = served_and_clone();
    clone.write("elsewhere/rules.md", "Text");
    std::os::unix::fs::symlink("elsewhere", clone.path.join("playbooks")).unwrap();
    is_refused_everywhere(&clone, "symbolic link");
}

#[test]
fn a_file_in_git_lfs_gets_one_verdict() {
    let (_served, _daemon, clone) = served_and_clone();
    // What the filter of Git LFS does, for a machine that lacks it.
    let pointer = format!("version https://git-lfs.github.com/spec/v1\\noid sha256:{}\\nsize 4\\n", "0".repeat(64));
    clone.script(".git/lfs-clean", &format!("cat >/dev/null; printf '{pointer}'"));
    clone.git("config filter.lfs.clean .git/lfs-clean").ok();
    clone.write(".gitattributes", "*.md filter=lfs\n").write("playbooks/rules.md", "Text");
    is_refused_everywhere(&clone, "Git LFS");
}

#[test]
fn a_mirror_takes_on_its_remotes_hash_whatever_gits_defaults_are() {
    let newer_defaults = [("GIT_DEFAULT_HASH", "sha256"), ("GIT_DEFAULT_REF_FORMAT", "reftable")];
    for (hash, defaults) in [("sha256", &[][..]), ("sha256", &newer_defaults), ("sha1", &newer_defaults)] {
        let scratch = Repo::nowhere();
        scratch.git(&format!("init -q --bare -b main --object-format={hash} remote.git")).ok();
        scratch.git(&format!("init -q -b main --object-format={hash} work")).ok();
        let (remote, work) = (scratch.beside("remote.git"), scratch.beside("work"));
        work.git(&format!("remote add origin {}", remote.text())).ok();
        for text in ["first", "after a restart"] {
            publish(&work, &saying(text));
            let daemon =
                Daemon::start(&work.beside("mirror"), &format!("--follow {} --poll 0.1", remote.text()), defaults);
            work.flowpin(&format!("status --wait HEAD --server {}", daemon.url)).ok();
            daemon.client().start("w").says(text);
        }
    }
}

#[test]
fn a_mirror_whose_making_was_cut_short_is_finished() {
    let work = Repo::with(&saying("a"));
    let mirror = work.beside("mirror");
    mirror.write("flowpin-unfinished", "").write("HEAD.lock", "").write("config", "[co");
    let daemon = Daemon::start(&mirror, &format!("--follow {}", work.text()), &[]);
    eventually("the first fetch", || !daemon.client().start("w").failed);
}

#[test]
fn an_ssh_that_is_stopped_or_has_a_question_leaves_no_process() {
    let scratch = Repo::nowhere();
    // A read from the terminal stops a process in the background in the same way.
    scratch.script("ssh", "echo $$ $SSH_ASKPASS_REQUIRE >> \"$0.log\"; kill -STOP $$");
    let ssh = format!("{}/ssh", scratch.text());
    let flags = "--follow git@forge.invalid:team.git --poll 0.1 --fetch-timeout 0.5";
    let daemon = Daemon::start(&scratch.beside("mirror"), flags, &[("GIT_SSH", &ssh), ("GIT_SSH_VARIANT", "ssh")]);
    let calls = || std::fs::read_to_string(scratch.path.join("ssh.log")).unwrap_or_default();
    eventually("a second poll", || calls().lines().count() >= 2);
    assert!(daemon.terminate().success());
    for call in calls().lines() {
        let (pid, asking) = call.split_once(' ').unwrap();
        assert_eq!(asking, "force");
        eventually("ssh has ended", || has_ended(pid));
    }
}

#[test]
fn a_shared_repository_lets_its_group_write_all_of_flowpins_files() {
    let work = Repo::with(&saying("a"));
    let served = work.beside("served.git");
    work.git(&format!("init -q --bare -b main --shared=group {}", served.text())).ok();
    served.flowpin("hook install").ok();
    work.git(&format!("push {} main", served.text())).ok();
    let daemon = Daemon::limited(&served, "umask 077");
    daemon.client().start("w").says("a one");

    let files = ["flowpin", "refs"].iter().flat_map(|top| walkdir::WalkDir::new(served.path.join(top)));
    let mode = |file: &walkdir::DirEntry| file.path().metadata().unwrap().permissions().mode();
    let private: Vec<_> = files.map(Result::unwrap).filter(|file| mode(file) & 0o060 != 0o060).collect();
    assert!(private.is_empty(), "{private:?}");
}

#[test]
fn what_git_says_against_serving_the_repository_is_logged() {
    let served = Repo::with(&saying("a"));
    let daemon = Daemon::start(&served, "", &[("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")]);
    assert_ne!(served.git(&format!("ls-remote {}", daemon.git_url())).code, 0);
    eventually("the log has git's advice", || daemon.log().contains("safe.directory"));
}

#[test]
fn a_push_may_have_options_by_either_road() {
    let (served, daemon, clone) = served_and_clone();
    served.script(".git/hooks/post-receive", "echo \"got $GIT_PUSH_OPTION_0\"");
    clone.put("w", &saying("b")).commit();
    clone.git(&format!("push -o ci.skip {}", daemon.git_url())).ok().says("1.0.1").says("got ci.skip");
    served.flowpin("hook install").ok();
    clone.put("w", &saying("c")).commit();
    clone.git(&format!("push -o ci.skip {}", served.text())).ok().says("got ci.skip");
}

#[test]
fn a_deleted_release_tag_is_written_again_as_it_was() {
    let repo = Repo::with(&saying("a"));
    repo.put("w", &saying("b")).commit();
    let tags = || repo.git("show-ref --tags").stdout;
    let daemon = Daemon::start(&repo, "--poll 0.1", &[]);
    let before = tags();
    assert_eq!(before.lines().count(), 2);
    repo.git("tag -d workflows/w/v1.0.0").ok();
    eventually("the running daemon writes it", || tags() == before);

    drop(daemon);
    repo.git("pack-refs --all").ok();
    repo.git("tag -d workflows/w/v1.0.1").ok();
    let _daemon = repo.serve();
    assert_eq!(tags(), before);
}

#[test]
fn a_git_that_is_too_old_is_refused() {
    let repo = Repo::with(&saying("a"));
    let real = run(command("sh", &repo.path).args(["-c", "command -v git"])).line();
    let old = repo.beside("old");
    old.script(
        "git",
        &format!("case \" $* \" in *' version '*) echo git version 2.35.8;; *) exec {real} \"$@\";; esac"),
    );
    for arguments in [&["serve", "--listen", "127.0.0.1:0"][..], &["hook", "install"], &["init", "../new"]] {
        run(command(BINARY, &repo.path).args(arguments).env("PATH", &old.path)).exits(2).says("needs git 2.36");
    }
}
