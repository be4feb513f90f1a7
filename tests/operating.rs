//! Rollbacks, moving runs, the deploy log, pruning, backups and monitoring.

use crate::support::*;

#[test]
fn a_rollback_is_a_commit_that_holds_and_runs_on_the_withdrawn_version_finish() {
    let repo = Repo::with(&saying("A"));
    let (daemon, first) = (repo.serve(), repo.head());
    let client = daemon.client();
    let second = repo.put("w", &saying("B")).put("later", &saying("x")).write("README", "kept").commit();
    let on_b = client.start("w");

    repo.flowpin(&format!("rollback {first} --dry-run")).ok().says("1.0.1 → 1.0.0").says(on_b.id());
    repo.put("w", &saying("unsaved")).flowpin(&format!("rollback {first}")).exits(1).says("uncommitted changes");
    assert!(repo.head() == second && repo.read("workflows/w.json").contains("unsaved"));
    repo.git("checkout workflows").ok();
    repo.write("README", "edited").flowpin(&format!("rollback {first} -m 'B misleads'")).ok().says(on_b.id());
    repo.git("log -1 --format=%an%n%B")
        .says("Tester\nRoll back to")
        .says("by Tester. B misleads")
        .says("later 1.0.0 → deleted");
    assert_eq!(repo.git("status --porcelain").line(), "M README");

    repo.commit();
    drop(daemon);
    let daemon = repo.serve();
    let client = daemon.client();
    assert_eq!((client.start("w").says("A one").version(), client.start("w@^1").version()), ("1.0.0", "1.0.0"));
    client.answer(&client.answer(&on_b, json!({})).says("B two"), json!({})).completes();
    repo.flowpin("rollback w@1.0.0").ok().says("Nothing to restore");
    repo.flowpin(&format!("rollback w@1.0.1 --server {}", daemon.url)).ok();
    client.start("w").says("B one");
    repo.flowpin("rollback w@7.0.0").exits(2).says("its releases are");
}

#[test]
fn restoring_a_version_restores_what_it_needs_and_asks_about_the_others() {
    let repo = Repo::empty();
    let expecting = |text: &str| json!({"workflow": "w", "start": {"contains": text}}).to_string();
    repo.put("w", &flow(&[call("child")])).put("child", &saying("{{playbook:p}}")).put("apart", &saying("x"));
    repo.write("playbooks/p.md", "old").write("tests/w.json", expecting("old")).commit();
    repo.write("playbooks/p.md", "new")
        .write("tests/w.json", expecting("new"))
        .write("tests/more.json", expecting("new"));
    repo.put("apart", &saying("y")).commit();

    repo.flowpin("rollback w@1.0.0").exits(1).says("`child`").says("--yes");
    repo.flowpin("rollback HEAD~ --workflow w --yes").ok();
    assert_eq!(repo.git("diff --name-only HEAD~2").line(), "workflows/apart.json");
    let status = repo.flowpin("status --format json").json();
    assert_eq!(
        status["workflows"].as_array().unwrap().iter().map(|it| &it["version"]).collect::<Vec<_>>(),
        ["1.0.1", "1.0.0", "1.0.0"]
    );
}

#[test]
fn a_run_moves_only_where_it_fits() {
    let three = |last: &str| flow(&[ask("one", "One"), ask("two", "Two"), ask("three", last)]);
    let typed = |kind: &str| {
        with(
            with(three("{{n}}"), "/variableRegistry", json!({"n": {"type": kind}})),
            "/nodes/1/inputSchema/globalInputs",
            json!(["n"]),
        )
    };
    let repo = Repo::with(&typed("integer"));
    let daemon = repo.serve();
    let client = daemon.client();
    let (early, run) = (client.start("w"), client.answer(&client.start("w"), json!({"n": 1})));
    let migrate = |flags: &str| repo.flowpin(&format!("runs migrate {} {flags}", run.id()));
    let asks_more = with(three("{{extra}}"), "/nodes/1/inputSchema/properties/extra", json!({"type": "string"}));
    for (workflow, problem) in [
        (flow(&[ask("one", "One")]), "`two`, where the run stands, is gone"),
        (flow(&[ask("one", "One"), with(lock(), "/id", json!("two"))]), "is now a `lock`"),
        (typed("string"), "`n`, whose value no longer fits"),
        (asks_more, "`extra`, which this run has not set"),
    ] {
        repo.put("w", &workflow).commit();
        migrate("").exits(1).says(problem);
    }
    repo.flowpin("runs migrate --workflow w")
        .exits(1)
        .says(&format!("{} 1.0.0 → ", early.id()))
        .says("moved")
        .says("doesn't fit");

    repo.put("w", &with(typed("integer"), "/nodes/3/directive", json!("Now {{n}} {{two.said}}"))).commit();
    migrate("--dry-run").ok().says("fits");
    assert_eq!(client.session("migrate", &run).json()["migrated"], true);
    client.answer(&run, json!({"said": "x"})).says("Now 1 x");
    assert_eq!(client.kinds(&run), ["started", "stepped", "migrated", "stepped"]);
    migrate("--to 1.0.0").ok().says("→ 1.0.0: moved");
}

#[test]
fn the_deploy_log_has_every_commit_and_its_pusher() {
    let served = Repo::with(&saying("a"));
    let token = served.flowpin("token create deployer --scope author").ok().line();
    let daemon = served.serve();
    let clone = served.clone_of(&daemon.git_url().replace("://", &format!("://x:{token}@")), "clone");
    let refused = clone.put("w", &broken()).commit();
    clone.git("push").exits(1);
    let remote = |arguments: &str| {
        run(command(BINARY, &clone.path)
            .args(arguments.split(' '))
            .args(["--server", &daemon.url])
            .env("FLOWPIN_TOKEN", &token))
    };
    remote("status --wait HEAD").exits(1).says("was refused");
    clone.git("reset -q --hard HEAD~").ok();
    let accepted = clone.put("w", &saying("b")).commit();
    remote("status --wait HEAD --timeout 0.3").exits(2).says("gave up");
    clone.git("push").ok();
    remote("status --wait HEAD").ok();

    let log = remote("log --deploys --format json").ok().json()["deploys"].take();
    let row = |index: usize| json!([log[index]["commit"], log[index]["accepted"], log[index]["pusher"]]);
    assert_eq!([row(0), row(1)], [json!([accepted, true, "deployer"]), json!([refused, false, "deployer"])]);
    assert_eq!(log[1]["diagnostics"][0]["rule"], "dangling-connection");
    clone.flowpin("status --wait HEAD").exits(2).says("--server");
    clone.flowpin("runs list").ok().says("no daemon has served this clone");
    clone.flowpin(&format!("status --server {}", daemon.url)).exits(2).says("needs a token");
}

#[test]
fn pruning_deletes_ended_runs_and_lets_their_commits_go() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let ended = daemon.client().start("w");
    repo.flowpin(&format!("runs cancel {}", ended.id())).ok();
    let kept = repo.put("w", &saying("b")).commit();
    let open = daemon.client().start("w");
    assert_eq!(repo.flowpin("runs prune --older-than 1d --format json").ok().json()["runs"], 0);
    repo.flowpin("runs prune --older-than 0s").ok().says("Runs deleted: 1. Commits let go: 1.");
    assert_eq!(repo.git("for-each-ref --format=%(objectname) refs/flowpin/pins").line(), kept);
    repo.flowpin(&format!("runs show {}", ended.id())).exits(2);
    repo.flowpin(&format!("runs show {}", open.id())).ok().says("started on 1.0.1");
}

/// The steps of `docs/operating.md`.
#[test]
fn a_backup_restores_runs_and_their_commits() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let run = daemon.client().start("w");
    repo.put("w", &saying("b")).git("commit -qa --amend -m Rewritten").ok();
    daemon.client().start("w").says("b one");
    repo.flowpin("store backup ../flowpin.db").ok();
    repo.git("bundle create ../repo.bundle --all").ok();

    let restored = repo.clone_of("--mirror repo.bundle", "restored.git");
    restored.write("flowpin/flowpin.db", std::fs::read(repo.beside("flowpin.db").path).unwrap());
    restored.write("flowpin/settings.json", repo.read(".git/flowpin/settings.json")).flowpin("hook install").ok();
    let daemon = restored.serve();
    daemon.client().answer(&run, json!({})).says("a two");
    assert_eq!(daemon.client().start("w").version(), "1.0.1");
}

#[test]
fn metrics_json_logs_and_completions() {
    let repo = Repo::with(&saying("a"));
    let daemon = Daemon::start(&repo, "--log-format json", &[]);
    daemon.client().start("w");
    repo.put("w", &broken()).commit();
    let metrics = daemon.client().get("/metrics").1;
    for line in
        ["flowpin_tool_calls_total{tool=\"start\",outcome=\"ok\"} 1", "flowpin_open_runs 1", "flowpin_tip_live 0"]
    {
        assert!(metrics.contains(line), "{metrics}");
    }
    let logs: Vec<Value> = daemon.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    assert!(logs.iter().any(|line| line["message"] == "refused" && line["commit"] == repo.head()[..12]), "{logs:?}");
    repo.flowpin("completions bash").ok().says("rollback");
}

#[test]
fn a_rollback_across_a_rename_restores_the_reminder_and_no_other_setting() {
    let repo = Repo::empty();
    repo.put("w", &saying("a")).write("flowpin.toml", "systemReminder = 'Old'\n").commit();
    repo.write("flowpin.toml", "breaking = \"declare\"\nsystemReminder = \'\'\'\nNew\'\'\' # why\n");
    repo.remove("workflows/w.json").put("n", &with(saying("a"), "/previousSlugs", json!(["w"]))).commit();
    repo.flowpin("rollback n@1.0.0 --yes").ok().says("w 1.0.0 (restored)");
    assert_eq!(
        repo.read("flowpin.toml"),
        "breaking = \"declare\"\nsystemReminder = \"Old\" # why\ndeletedWorkflows = [\"n\"]\n"
    );
}

#[test]
fn runs_are_found_under_every_name_that_their_workflow_has_had() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let client = daemon.client();
    let first = client.start("w");
    let rename = |from: &str, to: &str, text: &str| {
        let renamed = with(saying(text), "/previousSlugs", json!([from]));
        repo.remove(&format!("workflows/{from}.json")).put(to, &renamed).commit();
    };
    rename("w", "second", "a");
    client.start("second");
    for name in ["w", "second"] {
        assert_eq!(client.call("session", json!({"action": "executions", "workflowId": name})).json()["total"], 2);
        repo.flowpin(&format!("runs list --workflow {name}")).ok().says("2 of 2 runs");
    }
    assert!(client.get("/").1.contains("2 open runs"));
    repo.flowpin("replay").ok().says("second: the same path for 2 of 2 runs");

    rename("second", "third", "b");
    repo.flowpin("runs list --workflow third").ok().says(first.id());
}

#[test]
fn a_row_that_cannot_be_read_is_a_500_and_not_an_invitation_to_retry() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    daemon.client().start("w");
    let store = rusqlite::Connection::open(repo.path.join(".git/flowpin/flowpin.db")).unwrap();
    store.execute("UPDATE runs SET body = 'soon'", []).unwrap();
    let (status, body) = daemon.client().http("POST", "/api/runs", &[], b"");
    assert_eq!(status, 500, "{body}");
    assert!(daemon.log().contains("listing runs failed"));
}
