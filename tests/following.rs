//! `serve --follow`.

use hmac::{Hmac, KeyInit, Mac};

use crate::support::*;

/// A bare remote, and a clone that pushes to it.
pub fn forge(workflow: &Value) -> (Repo, Repo) {
    let work = Repo::with(workflow);
    let remote = work.clone_of(&format!("--bare {}", work.text()), "remote.git");
    work.git(&format!("remote add origin {}", remote.text())).ok();
    (remote, work)
}

pub fn publish(work: &Repo, workflow: &Value) -> String {
    let commit = work.put("w", workflow).commit();
    work.git("push -q --force origin main").ok();
    commit
}

#[test]
fn a_followed_remote_never_stops_the_service_and_a_broken_commit_is_never_served() {
    let (remote, work) = forge(&saying("good"));
    let (mirror, flags) = (work.beside("mirror"), format!("--follow {} --poll 0.1 --push-tags", remote.text()));
    let daemon = Daemon::start(&mirror, &flags, &[]);
    let settle = |commit: &str| work.flowpin(&format!("status --wait {commit} --server {}", daemon.url));
    settle("HEAD").ok();
    let done = std::sync::atomic::AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(std::sync::atomic::Ordering::Relaxed) {
                assert_ne!(daemon.client().start("w").task(), "broken one");
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
        });
        let story = scope.spawn(|| {
            settle(&publish(&work, &broken())).exits(1).says("dangling-connection");
            settle(&publish(&work, &saying("fixed"))).ok().says("1.0.1");
            work.git("reset -q --hard HEAD~2").ok();
            settle(&publish(&work, &saying("forced"))).ok().says("1.0.2");
            mirror.flowpin("status").ok().says("after a force-push");
            eventually("the tags are upstream", || remote.git("tag").stdout.lines().count() == 3);
            std::fs::rename(&remote.path, work.beside("away").path).unwrap();
            eventually("the status is stale", || mirror.flowpin("status").stdout.contains("Stale:"));
        });
        let outcome = story.join();
        done.store(true, std::sync::atomic::Ordering::Relaxed);
        outcome.unwrap();
    });
    work.git(&format!("push {} HEAD:other", daemon.git_url())).exits(128).says("is a mirror");
    drop(daemon);

    Daemon::start(&mirror, &flags, &[]).client().start("w").says("forced one");
    assert!(mirror.flowpin("status --format json").json()["follow"]["staleSeconds"].is_number());
    // A new mirror finds the taken versions in the remote's tags.
    let fresh = Daemon::start(&work.beside("fresh"), &format!("--follow {}", work.beside("away").text()), &[]);
    eventually("the first fetch", || fresh.client().get("/readyz").0 == 200);
    assert_eq!(fresh.client().start("w").version(), "1.0.2");
}

/// Makes an empty mirror, and gives the number of times that it has fetched.
fn count_fetches(mirror: &Repo) -> impl Fn() -> usize + use<> {
    let tally = mirror.beside("fetches").path;
    mirror.beside("").git(&format!("init -q --bare -b main {}", mirror.text())).ok();
    mirror.git(&format!("config remote.origin.uploadpack 'echo >> {}; git upload-pack'", tally.display())).ok();
    move || std::fs::read_to_string(&tally).unwrap().lines().count()
}

#[test]
fn a_webhook_with_the_secret_makes_the_daemon_fetch() {
    let (remote, work) = forge(&saying("a"));
    let fetches = count_fetches(&work.beside("mirror"));
    let flags = format!("--follow {} --poll 3600", remote.text());
    let daemon = Daemon::start(&work.beside("mirror"), &flags, &[("FLOWPIN_WEBHOOK_SECRET", "s3cret")]);
    let client = daemon.client();
    eventually("the first fetch", || client.get("/readyz").0 == 200);
    let body = br#"{"after": "never read"}"#;
    let sign = |key: &[u8]| {
        format!(
            "sha256={}",
            hex::encode(Hmac::<sha2::Sha256>::new_from_slice(key).unwrap().chain_update(body).finalize().into_bytes())
        )
    };
    for (text, name, wrong, right) in [
        ("b", "X-Hub-Signature-256", sign(b"other"), sign(b"s3cret")),
        ("c", "X-Gitlab-Token", "s3cre".into(), "s3cret".into()),
    ] {
        let knock_without_the_secret = || {
            assert_eq!(client.http("POST", "/webhook", &[(name, &wrong)], body).0, 401);
            assert_eq!(client.http("POST", "/webhook", &[], body).0, 401);
        };
        let fetches_before = fetches();
        // A fetch that these caused would find nothing new, so the deploy would take a second one.
        knock_without_the_secret();
        publish(&work, &saying(text));
        knock_without_the_secret();
        assert_ne!(client.start("w").task(), format!("{text} one"));

        assert_eq!(client.http("POST", "/webhook", &[(name, &right)], body).0, 202);
        eventually("the deploy", || client.start("w").task() == format!("{text} one"));
        // Fetches run one after the other, so any that came before the deploy's has been counted by now.
        assert_eq!(fetches(), fetches_before + 1, "a refused webhook caused a fetch");
    }
}

#[test]
fn a_fetch_that_hangs_times_out_and_shows_no_password() {
    let (mock, mirror) = (Mock::start(), Repo::nowhere().beside("mirror"));
    // The first request asks for the default branch, and the second is the fetch.
    mock.will_answer(0, Value::Null);
    mock.will_answer(0, Value::Null);
    let url = mock.url.replace("://", "://user:hunter2@");
    let daemon = Daemon::start(&mirror, &format!("--follow {url}/r.git --fetch-timeout 1 --poll 3600"), &[]);
    eventually("the timeout", || daemon.log().contains("could not fetch"));
    let status = mirror.flowpin("status").ok().says("never fetched").says("timed out");
    assert!(!status.stdout.contains("hunter2") && !daemon.log().contains("hunter2"));

    let own = Repo::with(&saying("a"));
    own.flowpin(&format!("serve --listen 127.0.0.1:0 --repo . --follow {}", mock.url)).exits(2).says("not a mirror");
}

#[test]
fn in_a_mirror_rollbacks_and_proposals_go_upstream() {
    let (remote, work) = forge(&saying("a"));
    publish(&work, &saying("b"));
    let mirror = work.beside("mirror");
    let daemon = Daemon::start(&mirror, &format!("--follow {} --poll 3600", remote.text()), &[]);
    let client = daemon.client();
    eventually("the first fetch", || client.get("/readyz").0 == 200);
    // The mirror hasn't seen this commit, and must not lose it.
    work.write("notes.txt", "unrelated").commit();
    work.git("push -q origin main").ok();
    mirror.flowpin("rollback w@1.0.0").ok();
    client.start("w").says("a one");
    remote.git("log -1 --format=%s main").says("Roll back w to 1.0.0");
    remote.git("show main:notes.txt").ok();

    let changes = json!({"updateNodes": [{"nodeId": "one", "changes": {"directive": "proposed"}}]});
    let reply = client.call("manage", json!({"action": "edit", "workflowId": "w", "changes": changes})).json();
    let branch = reply["branch"].as_str().unwrap();
    assert!(branch.starts_with("proposals/") && remote.git(&format!("rev-parse {branch}")).line() == reply["commit"]);
    client.start(&format!("w@{branch}")).says("proposed");
    client.start("w").says("a one");
}

#[test]
fn a_branch_that_becomes_a_folder_does_not_stop_the_fetches() {
    let (remote, work) = forge(&saying("a"));
    let flags = format!("--follow {} --poll 3600", remote.text());
    for (branches, text) in [("branch fix main", "b"), ("branch -m fix fix/typo", "c")] {
        remote.git(branches).ok();
        publish(&work, &saying(text));
        let daemon = Daemon::start(&work.beside("mirror"), &flags, &[]);
        eventually("the deploy", || daemon.client().start("w").text.contains(&format!("{text} one")));
    }
}

#[test]
fn the_users_git_settings_neither_push_nor_prune_the_release_tags() {
    let (remote, work) = forge(&saying("a"));
    let settings = work.beside("settings");
    settings.write("git", "[push]\nfollowTags = true\n[fetch]\npruneTags = true\n");
    let (mirror, file) = (work.beside("mirror"), format!("{}/git", settings.text()));
    let daemon = Daemon::start(&mirror, &format!("--follow {}", remote.text()), &[("GIT_CONFIG_GLOBAL", &file)]);
    eventually("the release is tagged", || !mirror.git("tag").line().is_empty());
    let edit = json!({"action": "edit", "workflowId": "w", "changes": {"metadata": {"description": "x"}}});
    daemon.client().call("manage", edit).says("proposals/");
    assert_eq!([remote.git("tag").line(), mirror.git("tag").line()], ["", "workflows/w/v1.0.0"]);
}

#[test]
fn tags_that_the_remote_refuses_are_named_and_not_sent_again_until_the_next_deploy() {
    let (remote, work) = forge(&saying("a"));
    work.put("w", &saying("b")).commit();
    work.git("push -q origin main").ok();
    remote.script("hooks/update", "case $1 in *v1.0.0) echo x >> refused; echo 'Not that one'; exit 1;; esac");
    let mirror = work.beside("mirror");
    let daemon = Daemon::start(&mirror, &format!("--follow {} --poll 0.1 --push-tags", remote.text()), &[]);
    eventually("the status says so", || mirror.flowpin("status").stdout.contains("Tags:"));
    mirror.flowpin("status").says("`workflows/w/v1.0.0`").says("Not that one");
    assert_eq!(remote.git("tag").line(), "workflows/w/v1.0.1");
    for branch in ["one", "two"] {
        work.git(&format!("push -q origin main:{branch}")).ok();
        eventually("it fetches again", || mirror.git(&format!("rev-parse --verify {branch}")).code == 0);
    }
    assert_eq!(remote.read("refused"), "x\n");

    remote.remove("hooks/update");
    work.put("w", &saying("c")).commit();
    work.git("push -q origin main").ok();
    eventually("all are there", || {
        !mirror.flowpin(&format!("status --server {}", daemon.url)).stdout.contains("Tags:")
    });
    assert_eq!(remote.git("tag").stdout.lines().count(), 3);
}
