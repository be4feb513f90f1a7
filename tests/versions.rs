//! Versions, tags and pins.

use crate::support::*;

fn longer(text: &str) -> Value {
    flow(&[ask("one", &format!("{text} one")), ask("two", &format!("{text} two")), ask("three", "more")])
}

fn declared(workflow: Value, version: &str) -> Value {
    with(workflow, "/metadata/version", json!(version))
}

#[test]
fn the_bump_follows_the_change_and_the_author_may_go_further() {
    let repo = Repo::with(&declared(saying("a"), "1.2.0"));
    let mut shuffled = declared(saying("a"), "1.2.0");
    shuffled["nodes"].as_array_mut().unwrap().reverse();
    repo.write("workflows/w.json", shuffled.to_string()).commit();
    for workflow in
        [saying("b"), longer("b"), saying("c"), declared(saying("d"), "2.5.0"), declared(saying("d"), "3.0.0")]
    {
        repo.put("w", &workflow).commit();
    }
    assert_eq!(repo.releases(), ["w 1.2.0", "w 1.2.1", "w 1.3.0", "w 2.0.0", "w 2.5.0", "w 3.0.0"]);
    assert!(repo.git("tag").line().is_empty() && !repo.path.join(".git/flowpin").exists());
}

#[test]
fn a_revert_restores_a_release_and_yanks_the_one_it_replaces() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let client = daemon.client();
    repo.put("w", &longer("b")).commit();
    assert_eq!(client.start("w@^1").version(), "1.1.0");
    repo.git("revert --no-edit HEAD").ok();
    assert_eq!((client.start("w").version(), client.start("w@^1").version()), ("1.0.0", "1.0.0"));
    client.start("w@1.1.0").says("b one").says("NOTIFICATION: w@1.1.0 is yanked");
    repo.put("w", &saying("c")).commit();
    repo.put("w", &longer("d")).commit();
    assert_eq!(repo.releases(), ["w 1.0.0", "w 1.1.0", "w 1.0.0", "w 1.0.1", "w 1.2.0"]);
}

#[test]
fn a_rewritten_history_reuses_no_version_even_without_the_database() {
    let repo = Repo::with(&saying("a"));
    repo.put("w", &saying("b")).commit();
    drop(repo.serve());
    std::fs::remove_dir_all(repo.path.join(".git/flowpin")).unwrap();
    repo.put("w", &saying("c")).git("commit -qa --amend -m Other").ok();
    let daemon = repo.serve();
    assert_eq!(daemon.client().start("w").version(), "1.0.2");
    daemon.client().start("w@1.0.1").says("b one").says("yanked");
    repo.git("reset -q --hard HEAD~").ok();
    assert_eq!((daemon.client().start("w").version(), daemon.client().start("w@1.x").version()), ("1.0.0", "1.0.0"));
}

#[test]
fn a_deleted_or_renamed_workflow_carries_on_from_its_last_release() {
    let repo = Repo::with(&saying("a"));
    repo.put("w", &saying("b")).commit();
    repo.remove("workflows/w.json").write("flowpin.toml", "deletedWorkflows = ['w']").commit();
    repo.serve().client().start("w@1.0.1").refuses("the workflow is deleted");
    repo.put("w", &saying("c")).commit();
    repo.remove("workflows/w.json").put("new", &with(saying("c"), "/previousSlugs", json!(["w"]))).commit();
    assert_eq!(repo.releases()[..4], ["w 1.0.0", "w 1.0.1", "w deleted", "w 1.0.2"]);
    assert!(matches!(&repo.releases()[4..], [renamed] if renamed.starts_with("new 1.")));
    let daemon = repo.serve();
    for name in ["new", "w", "moira/w"] {
        daemon.client().start(name).says("Workflow: new@");
    }
    daemon.client().start("new@1.0.0").says("a one");
}

#[test]
fn playbooks_subgraphs_and_the_default_reminder_release_what_uses_them() {
    let repo = Repo::empty();
    let through_default = with(
        saying("{{rules}}"),
        "/variableRegistry",
        json!({"rules": {"type": "string", "default": "{{playbook:outer}}"}}),
    );
    repo.put("child", &through_default).put("parent", &flow(&[call("child")]));
    repo.put("apart", &with(saying("x"), "/systemReminder", json!("Own")));
    repo.write("playbooks/outer.md", "{{playbook:@acme/inner}}\n")
        .write("playbooks/acme/inner.md", "---\nversion: 2.0.0\n---\nOld\n")
        .commit();
    let since = |count: usize| {
        let mut new = repo.releases().split_off(count);
        new.sort();
        new
    };
    repo.write("playbooks/acme/inner.md", "---\nversion: 2.0.0\n---\nNew\n").commit();
    assert_eq!(since(5), ["acme/inner 2.0.1", "child 1.0.1", "parent 1.0.1"]);
    repo.write("flowpin.toml", "systemReminder = \"Be careful\"\n").commit();
    assert_eq!(since(8), ["child 1.0.2", "parent 1.0.2"]);
    repo.put("child", &flow(&[ask("one", "Only")])).commit();
    assert_eq!(since(10), ["child 2.0.0", "parent 2.0.0"]);

    let daemon = repo.serve();
    daemon.client().start("parent").says("Be careful");
    assert!(!daemon.client().start("apart").says("Own").text.contains("Be careful"));
    assert!(repo.git("tag").stdout.contains("playbooks/acme/inner/v2.0.1"));
}

#[test]
fn a_daemon_that_watched_and_a_fresh_clone_agree() {
    let (repo, mut random) = (Repo::with(&saying("a")), fastrand::Rng::with_seed(11));
    let daemon = repo.serve();
    for _ in 0..40 {
        let (id, text) = (["w", "v"][random.usize(..2)], random.char('a'..='d').to_string());
        match random.u8(..10) {
            0 => drop(std::fs::remove_file(repo.path.join(format!("workflows/{id}.json")))),
            1 => drop(repo.put(id, &broken())),
            2 => drop(repo.put(id, &declared(saying(&text), &format!("{}.0.0", random.u8(1..9))))),
            3..6 => drop(repo.put(id, &longer(&text))),
            _ => drop(repo.put(id, &saying(&text))),
        }
        repo.commit();
        daemon.client().call("list", json!({}));
    }
    let log = |repo: &Repo| repo.flowpin("log --format json").ok().json();
    assert!(repo.releases().len() > 15);
    assert_eq!(log(&repo.clone_of(&format!("--no-tags {}", repo.text()), "bare-of-tags")), log(&repo));
    assert_eq!(log(&repo.clone_of(repo.text(), "tagged")), log(&repo));
    let shallow = repo.clone_of(&format!("--depth 1 file://{}", repo.text()), "shallow");
    shallow.flowpin("log").exits(2).says("git fetch --unshallow");
}

#[test]
fn every_kind_of_pin() {
    let repo = Repo::with(&saying("a"));
    let first = repo.head();
    for workflow in [saying("b"), longer("c"), saying("d")] {
        repo.put("w", &workflow).commit();
    }
    repo.git("checkout -q -b try/it").ok();
    let bad = repo.put("w", &broken()).commit();
    repo.put(
        "w",
        &flow(&[json!({"id": "tell", "type": "user-notification", "message": "Hello"}), ask("one", "e one")]),
    )
    .commit();
    let mock = Mock::start();
    let daemon = Daemon::start(&repo, "", &[("FLOWPIN_NOTIFY_URL", &mock.url)]);
    let client = daemon.client();
    for (pin, text, version) in [
        ("1.0.1", "b", "1.0.1"),
        ("^1", "c", "1.1.0"),
        ("~1.0", "b", "1.0.1"),
        ("2.x", "d", "2.0.0"),
        (&first[..7], "a", "1.0.0"),
    ] {
        assert_eq!(client.start(&format!("w@{pin}")).says(&format!("{text} one")).version(), version, "{pin}");
    }
    client.start("w@try/it").says("e one").says("would send: Test").says("\n\nHello").says("unreleased");
    assert!(mock.requests().is_empty());
    client.start(&format!("w@{bad}")).refuses("dangling-connection");
    for pin in ["9.9.9", "^7", "nope", "1234567", "main~1", "../main", ""] {
        client.start(&format!("w@{pin}")).refuses("its releases are");
    }
    client.start("x").refuses("no workflow `x`");
}

#[test]
fn the_gate_wants_a_breaking_change_declared() {
    let served = Repo::with(&longer("a"));
    served.put("other", &saying("o")).write("flowpin.toml", "breaking = \"declare\"\n").commit();
    let daemon = served.serve();
    let clone = served.clone_of(&daemon.git_url(), "clone");
    clone.put("w", &saying("a")).flowpin("check").exits(1).says("set `metadata.version` to 2.0.0");
    clone.commit();
    clone.git("push").exits(1).says("undeclared-breaking-change");
    clone.put("w", &declared(saying("a"), "2.0.0")).commit();
    clone.git("push").ok().says("1.0.0 → 2.0.0 (major");
    clone.put("w", &declared(longer("b"), "2.0.0")).commit();
    clone.git("revert --no-edit HEAD").ok();
    clone.git("push").ok().says("2.1.0 → 2.0.0 (restored)");

    clone.remove("workflows/other.json").commit_as("Delete other");
    clone.flowpin("check").exits(1).says("add \"other\" to the list `deletedWorkflows`");
    clone.git("push").exits(1);
    clone.flowpin("hook install").ok();
    let without = clone.write("flowpin.toml", "breaking = 'declare'\ndeletedWorkflows = ['other']\n").commit();
    clone.git("push").ok().says("other 1.0.0 → deleted");

    // A rollback that deletes a workflow writes its own consent.
    served.put("new", &saying("n")).commit();
    served.flowpin(&format!("rollback {without}")).ok().says("new 1.0.0 → deleted");
    assert!(served.read("flowpin.toml").contains(r#"['other', "new"]"#));
}

/// Tags hold this digest. If it changes, every released version stops matching its own content.
#[test]
fn the_content_digest_is_a_stored_format() {
    let repo = Repo::with(&saying("{{playbook:p}}"));
    repo.write("playbooks/p.md", "Текст\n").git("add -A").ok();
    repo.git("commit -q --amend -m First").ok();
    drop(repo.serve());
    repo.git("cat-file -p workflows/w/v1.0.0")
        .ok()
        .says("Content: fd2ade35e6b062a90061abf42fd55164967896364c5c923045b008b1451b8eab\nDeclared: 1.0.0");
}

#[test]
fn a_name_that_passes_to_another_workflow_keeps_its_releases() {
    let repo = Repo::with(&saying("w"));
    repo.put("n", &saying("n")).put("gone", &declared(saying("g"), "3.0.0")).commit();
    let taking = |text: &str, name: &str| with(saying(text), "/previousSlugs", json!([name]));
    repo.remove("workflows/w.json").remove("workflows/gone.json").put("n", &taking("n", "w")).commit();
    repo.put("back", &taking("g", "gone")).write("playbooks/p.md", "P").commit();
    let daemon = repo.serve();
    assert_eq!(
        ["w", "w@1.0.0", "n@1.0.0"].map(|id| daemon.client().start(id).task().to_owned()),
        ["n one", "w one", "n one"]
    );
    assert!(daemon.client().start("back").version().starts_with("3."));
    repo.write("playbooks/p/v1.0.0.md", "Its tags would clash").flowpin("check").exits(1);
}
