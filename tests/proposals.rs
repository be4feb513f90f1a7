//! Proposals without a forge, what a comparison shows of them, and rollbacks that can't land as they are.

use crate::support::*;

fn reword(node: &str, text: &str) -> Value {
    json!({"updateNodes": [{"nodeId": node, "changes": {"directive": text}}]})
}

fn propose(daemon: &Daemon, branch: &str, changes: Value) -> Value {
    let edit =
        json!({"action": "edit", "workflowId": "w", "changes": changes, "branch": branch, "message": "Shorter <b>"});
    daemon.client().call("manage", edit).says("commit").json()
}

/// `branch state` of each open proposal, by name.
fn open(repo: &Repo) -> Vec<String> {
    let list = repo.flowpin("proposals list --format json").ok().json();
    let line = |it: &Value| format!("{} {}", &it["branch"].as_str().unwrap()[10..], it["state"].as_str().unwrap());
    let mut lines: Vec<String> = list["proposals"].as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

fn scenario(last: &str) -> Value {
    json!({"workflow": "w", "steps": [{"input": {}, "expect": {"node": last}}]})
}

#[test]
fn accepting_merges_by_node_where_lines_conflict() {
    let repo = Repo::empty();
    // On one line, any two changes conflict for git.
    repo.write("workflows/w.json", saying("first").to_string()).commit();
    let daemon = repo.serve();
    propose(&daemon, "a", reword("one", "from a"));
    let head = propose(&daemon, "b", reword("two", "from b"))["commit"].clone();
    propose(&daemon, "c", reword("one", "from c"));
    assert_eq!(open(&repo), ["a ready", "b ready", "c ready"]);
    repo.flowpin("proposals show a")
        .ok()
        .says("by local")
        .says("Shorter <b>")
        .says("{+from a+}")
        .says("proposals accept");

    repo.flowpin("proposals accept a").ok().says("w 1.0.0 → 1.0.1");
    assert_eq!(open(&repo), ["b ready", "c conflicts"]);
    repo.flowpin("proposals accept b --commit 1234567").exits(1).says("has changed");
    repo.flowpin(&format!("proposals accept proposals/b --commit {}", head.as_str().unwrap())).ok().says("1.0.2");
    let step = daemon.client().start("w").says("from a");
    daemon.client().answer(&step, json!({})).says("from b");
    assert_eq!(repo.git("status --porcelain").ok().line(), "");

    repo.flowpin("proposals accept c").exits(1).says("conflicts with `main`").says("`one`");
    let page = daemon.client().get("/compare?to=proposals/c").1;
    assert!(page.contains("It conflicts with") && page.contains("Shorter &lt;b&gt;"), "{page}");
    assert!(!page.contains("Accept and deploy"));
    repo.flowpin("proposals drop c").ok().says("Dropped `proposals/c`");
    repo.flowpin("proposals drop c").exits(2).says("there is no proposal `proposals/c`");
    assert_eq!(repo.git("branch --list proposals/*").ok().line(), "");
    repo.flowpin("audit").ok().says("proposals/a accepted by local").says("proposals/c dropped by local");
}

#[test]
fn a_proposal_that_passed_alone_fails_once_the_live_files_have_moved() {
    let repo = Repo::with(&saying("first"));
    repo.write("playbooks/p.md", "Rules\n").commit();
    let daemon = repo.serve();
    propose(&daemon, "uses", reword("one", "{{playbook:p}}"));
    let tip = repo.remove("playbooks/p.md").commit();
    assert_eq!(open(&repo), ["uses fails"]);
    repo.flowpin("proposals accept uses").exits(1).says("missing-playbook");
    assert_eq!(repo.head(), tip);
    assert!(daemon.client().get("/compare?to=proposals/uses").1.contains("It fails the check"));
}

#[test]
fn of_two_people_who_accept_at_once_one_does() {
    let repo = Repo::with(&saying("first"));
    let daemon = repo.serve();
    propose(&daemon, "a", reword("one", "from a"));
    let accept = |options: String| {
        let repo = repo.clone();
        std::thread::spawn(move || repo.flowpin(&format!("proposals accept a {options}")).code)
    };
    let mut codes = [accept(String::new()), accept(format!("--server {}", daemon.url))].map(|it| it.join().unwrap());
    codes.sort();
    assert_eq!(codes, [0, 2]);
    assert_eq!(repo.releases(), ["w 1.0.0", "w 1.0.1"]);
}

#[test]
fn merged_proposals_leave_the_list_and_hide_no_open_one() {
    let repo = Repo::with(&saying("first"));
    let daemon = repo.serve();
    propose(&daemon, "old", reword("two", "waiting"));
    propose(&daemon, "squashed", reword("one", "squashed"));
    repo.git("merge --squash proposals/squashed").ok();
    repo.commit();
    repo.put("w", &with(saying("first"), "/nodes/1/directive", json!("changed again"))).commit();
    for number in 0..25 {
        repo.git(&format!("branch proposals/merged-{number}")).ok();
    }
    assert_eq!(open(&repo), ["old ready"]);
    assert!(daemon.client().get("/").1.contains("proposals&#x2f;old"));

    // The name can be used again, and the new proposal starts from what is live.
    propose(&daemon, "squashed", reword("one", "once more"));
    assert_eq!(open(&repo), ["old ready", "squashed ready"]);
    repo.flowpin("proposals accept squashed").ok();
    daemon.client().start("w").says("once more");
}

#[test]
fn every_form_of_a_report_shows_every_file() {
    let repo = Repo::with(&saying("first"));
    repo.write("tests/path.json", scenario("two").to_string()).write("playbooks/p.md", "Parting words\n");
    repo.write("flowpin.toml", "systemReminder = 'Be brief'\n").commit();
    let daemon = repo.serve();
    repo.git("switch -qc proposals/quiet").ok();
    repo.remove("tests/path.json").remove("playbooks/p.md").write("Makefile", "all:");
    repo.write("flowpin.toml", "systemReminder = 'Be thorough'\n[rules]\ndead-end = 'off'\n").commit();

    let page = |show: &str| daemon.client().get(&format!("/compare?to=proposals/quiet&show={show}")).1;
    let mut forms =
        ["text", "markdown", "json"].map(|it| repo.flowpin(&format!("diff main...HEAD --format {it}")).stdout).to_vec();
    forms.push(repo.flowpin("proposals show quiet").ok().says("It also changes `Makefile`").stdout);
    forms.push(["tests/path.json", "flowpin.toml", "playbooks/p"].map(page).concat());
    for form in forms {
        for part in ["path.json", "steps", "dead-end", "thorough", "Parting words"] {
            assert!(form.contains(part), "no {part:?} in {form}");
        }
    }
    let of_one = json!({"action": "diff", "workflowId": "w", "compareWorkflowId": "w@proposals/quiet"});
    daemon.client().call("manage", of_one).says("thorough").says("tests/path.json");
    let (status, page) = daemon.client().get("/compare?id=ww&to=proposals/quiet");
    assert_eq!(status, 404, "{page}");

    repo.git("switch -q main").ok();
    repo.write("tests/path.json", format!("{:#}", scenario("two"))).write("tests/other.json", "[]");
    repo.flowpin("diff").ok().says("No changes");
}

#[test]
fn one_call_writes_a_workflow_with_its_scenarios_and_playbooks() {
    let repo = Repo::with(&saying("first"));
    repo.write("tests/path.json", scenario("two").to_string()).write("tests/data.json", "[]").commit();
    let daemon = repo.serve();
    let manage = |action: &str, mut arguments: Value| {
        arguments["action"] = json!(action);
        arguments["workflowId"] = json!("w");
        daemon.client().call("manage", arguments)
    };
    let changes = json!({
        "updateNodes": [{"nodeId": "one", "changes": {"connections": {"success": "between"}}}],
        "addNodes": [with(ask("between", "{{playbook:p}}"), "/connections", json!({"success": "two"}))],
    });
    let playbooks = json!({"p": "Rules"});
    manage("edit", json!({"changes": changes, "playbooks": playbooks}))
        .refuses("an edit takes new ones as `scenarios`");
    assert_eq!(
        manage("get-scenarios", json!({})).json()["scenarios"],
        json!([{"name": "path", "scenario": scenario("two")}])
    );

    let whole = json!({"changes": changes, "playbooks": playbooks, "scenarios": {"path": scenario("between"), "new": {"start": {"node": "one"}}}});
    assert_eq!(manage("validate", whole.clone()).json()["valid"], true);
    let before = repo.head();
    assert_eq!(manage("edit", whole).json()["files"].as_array().unwrap().len(), 4);
    assert_eq!(repo.git("rev-parse HEAD~").ok().line(), before);
    repo.flowpin("test").ok().says("2 passed");

    manage("edit", json!({"scenarios": {"new": null}})).says("tests/new");
    repo.flowpin("test").ok().says("1 passed");
    manage("edit", json!({"scenarios": {"data": {}}})).refuses("is no scenario");
    manage("edit", json!({"scenarios": {"../x": {}}})).refuses("can't be the name of a scenario");
    manage("edit", json!({"scenarios": {"path": ""}})).refuses("`path`");
}

/// A remote whose `main` takes no push, with two releases of `w`, and a daemon that follows it.
fn protected() -> (Repo, Repo, Daemon) {
    let repo = Repo::with(&saying("first"));
    repo.put("w", &saying("second")).commit();
    let remote = repo.clone_of("--bare repo", "remote.git");
    remote.script("hooks/update", "[ \"$1\" != refs/heads/main ] || { echo 'main is protected'; exit 1; }");
    let mirror = repo.beside("mirror.git");
    let daemon = Daemon::start(&mirror, &format!("--follow {} --poll 0.1", remote.text()), &[]);
    eventually("it serves", || !daemon.client().start("w").failed);
    (remote, mirror, daemon)
}

#[test]
fn a_rollback_of_a_protected_branch_becomes_one_proposal() {
    let (remote, mirror, daemon) = protected();
    for options in [String::new(), format!("--server {}", daemon.url)] {
        let ran = mirror.flowpin(&format!("rollback w@1.0.0 {options}")).ok();
        ran.says("takes no push to `main` (main is protected").says("Nothing changes until someone merges it");
    }
    let branch = remote.git("branch --list proposals/*").ok().line();
    assert!(branch.starts_with("proposals/roll-back-w-to-1-0-0-") && branch.lines().count() == 1, "{branch}");
    daemon.client().start("w").says("second one");
    mirror.flowpin(&format!("proposals accept {branch}")).exits(1).says("on the forge");

    remote.remove("hooks/update");
    mirror.flowpin(&format!("proposals accept {branch}")).ok().says("(restored)");
    assert_eq!(daemon.client().start("w").version(), "1.0.0");
    assert_eq!(remote.git("branch --list proposals/*").ok().line(), "");
}

#[test]
fn one_workflow_rolls_back_while_another_file_breaks_the_tip() {
    let repo = Repo::with(&saying("first"));
    repo.put("w", &saying("second")).put("other", &saying("live")).commit();
    let daemon = repo.serve();
    let tip = repo.put("other", &saying("never live")).put("bad", &broken()).commit();
    let taken_back = "takes back the changes that never went live, in `workflows/bad.json`, `workflows/other.json`";
    repo.flowpin("rollback w@1.0.0 --dry-run").ok().says(taken_back);
    for target in ["w@1.0.0", "HEAD~2"] {
        let refusal = repo.flowpin(&format!("rollback {target}")).exits(1).says("--yes");
        refusal.says("deletes workflows/bad.json").says("workflows/other.json");
    }
    assert_eq!(repo.head(), tip);
    repo.flowpin("rollback w@1.0.0 --yes").ok().says(taken_back);
    repo.git("log -1").ok().says(&tip[..12]);
    assert_eq!(daemon.client().start("w").version(), "1.0.0");
    daemon.client().start("other").says("task: live one");
}

#[test]
fn the_channels_hear_once_of_a_refusal_a_stale_remote_and_a_proposal() {
    let repo = Repo::with(&saying("first"));
    let remote = repo.clone_of("--bare repo", "remote.git");
    let (hook, flags) = (Mock::start(), format!("--follow {} --poll 0.1", remote.text()));
    let start = || Daemon::start(&repo.beside("mirror.git"), &flags, &[("FLOWPIN_NOTIFY_URL", &hook.url)]);
    let hears = |count: usize, part: &str| {
        eventually(part, || hook.request_count() >= count);
        assert!(hook.texts()[count - 1].contains(part), "{:?}", hook.texts());
    };
    let daemon = start();
    eventually("it serves", || !daemon.client().start("w").failed);
    propose(&daemon, "a", reword("one", "from a"));
    hears(1, "New proposal proposals/a");
    propose(&daemon, "a", reword("two", "and more"));
    repo.put("w", &broken()).commit();
    repo.git("push ../remote.git main").ok();
    hears(2, "there is no node `nowhere`");
    std::fs::rename(&remote.path, repo.beside("away").path).unwrap();
    hears(3, "gone stale");

    // One thing is told at a time, so by the next message the last is on record.
    std::fs::rename(repo.beside("away").path, &remote.path).unwrap();
    propose(&daemon, "b", reword("two", "from b"));
    hears(4, "New proposal proposals/b");
    daemon.terminate();

    // The second of these is told a whole round after the three would have been told again.
    let (daemon, count) = (start(), |part: &str| hook.texts().iter().filter(|text| text.contains(part)).count());
    for name in ["c", "d"] {
        propose(&daemon, name, reword("two", name));
        eventually(name, || count(&format!("New proposal proposals/{name}")) == 1);
    }
    assert_eq!(["New proposal proposals/a", "there is no node `nowhere`", "gone stale"].map(count), [1; 3]);
}

#[test]
fn a_proposal_names_all_its_authors_and_is_not_blamed_for_a_broken_deploy_branch() {
    let team = crate::steering::Team::with(&saying("a"));
    let edit = |changes: Value, branch: Value| json!({"action": "edit", "workflowId": "w", "changes": changes, "branch": branch, "message": "fixes #1"});
    team.client("root").call("manage", edit(json!({"metadata": {"name": "One"}}), json!("both"))).json();
    team.repo.git("switch -q proposals/both").ok();
    team.repo.put("v", &saying("v")).commit();
    team.repo.git("switch -q main").ok();
    team.repo.flowpin("proposals").ok().says("root, Tester");
    assert!(!team.repo.git("log proposals/both").stdout.contains("#1"));

    team.repo.put("other", &broken()).commit();
    team.repo.flowpin("proposals show both").ok().says("by root, Tester").says("Waits for `main`, which is broken");
    team.repo.flowpin("proposals accept both").exits(1).says("`main` fails the check by itself");
    team.client("root").call("manage", edit(json!({"metadata": {"name": "Two"}}), Value::Null)).refuses("by itself");
    team.repo.remove("workflows/other.json").commit();
    team.repo.flowpin("proposals accept both").ok();
}
