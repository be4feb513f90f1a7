//! A small commit that would take all the daemon's time or memory is refused by name, and holds up no later one.

use crate::following::forge;
use crate::support::*;

/// A workflow of which each step enters a node with a very long id 2,000 times, and a scenario of many such steps.
pub fn write_endless_scenario(repo: &Repo, folder: &str) {
    let spin = "s".repeat(2_000);
    let asking =
        json!({"cases": [{"when": "n < 0", "output": "done"}], "connections": {"success": "zero", "done": "end"}});
    let asking =
        with(with(ask("a", "A"), "/cases", asking["cases"].clone()), "/connections", asking["connections"].clone());
    let zero = json!({"id": "zero", "type": "expression", "expressions": ["n = 0"]});
    let lap = json!({"id": spin, "type": "condition", "expressions": ["n = n + 1"], "condition": "n < 2000", "connections": {"true": spin, "false": "a"}});
    let workflow =
        with(flow(&[asking, zero, lap]), "/variableRegistry", json!({"n": {"type": "number", "default": 0}}));
    repo.write(&format!("{folder}workflows/laps.json"), workflow.to_string());
    repo.write(
        &format!("{folder}tests/laps.json"),
        json!({"workflow": "laps", "steps": vec![json!({}); 300]}).to_string(),
    );
}

/// Commits one blob under many names, with no work tree.
pub fn commit_copies(repo: &Repo, text: &str, names: impl Iterator<Item = String>) {
    let blob = repo.write("blob", text).git("hash-object -w blob").ok().line();
    repo.write("blob", names.map(|name| format!("100644 {blob}\t{name}\n")).collect::<String>());
    run(command("sh", &repo.path).args(["-c", "git update-index --index-info < blob && git commit -qm Copies"])).ok();
}

#[test]
fn a_mirror_refuses_each_excess_and_deploys_what_follows() {
    let (remote, work) = forge(&saying("a"));
    let (mirror, flags) = (work.beside("mirror"), format!("--follow {} --poll 0.1", remote.text()));
    let daemon = Daemon::start(&mirror, &flags, &[]);
    let push = |daemon: &Daemon| {
        work.git("push -q origin main").ok();
        work.flowpin(&format!("status --wait HEAD --server {}", daemon.url))
    };
    let good = work.head();
    let aliases = format!("metadata: &a [{}]\nnodes: [{}]", "0,".repeat(600), "*a,".repeat(800));
    let playbooks = |count: usize| (0..count).map(|n| format!("playbooks/p{n}.md"));
    let excesses: [(&dyn Fn(), &str); 4] = [
        (&|| commit_copies(&work, &"x".repeat(4_000_000), playbooks(50)), "160 MiB"),
        (&|| commit_copies(&work, "x", playbooks(50_001)), "50,000 files"),
        (&|| commit_copies(&work, &aliases, (0..999).map(|n| format!("workflows/w{n}.yaml"))), "8,000,000 in weight"),
        (
            &|| {
                write_endless_scenario(&work, "");
                work.commit();
            },
            "30,000,000 units of work",
        ),
    ];
    for (commit, limit) in excesses {
        commit();
        work.flowpin("check --rev HEAD --format json").exits(1).says("over-limit").says(limit);
        push(&daemon).exits(1).says(limit);
        mirror.flowpin("status").says(limit);
        assert_eq!(daemon.client().get("/").0, 200);
        daemon.client().start("w").says("a one");
        work.git(&format!("read-tree {good}")).ok();
        work.git("commit -qm Back").ok();
        push(&daemon).ok();
    }
    drop(daemon);
    let again = Daemon::start(&work.beside("second mirror"), &flags, &[]);
    push(&again).ok();
}

#[test]
fn a_push_past_a_limit_is_turned_away_and_logged() {
    let served = Repo::with(&saying("a"));
    let daemon = served.serve();
    let clone = served.clone_of(&daemon.git_url(), "clone");
    commit_copies(&clone, &"x".repeat(4_000_000), (0..50).map(|n| format!("playbooks/p{n}.md")));
    clone.git("push -q origin main").exits(1).says("over-limit").says("160 MiB");
    served.flowpin("log --deploys --format json").ok().says("160 MiB");
}

#[test]
fn a_rollback_gets_past_a_tip_that_is_too_large_to_read() {
    let repo = Repo::with(&saying("a"));
    repo.put("w", &saying("b")).commit();
    let (remote, work) = (repo.beside("remote.git"), &repo);
    work.git(&format!("clone -q --bare . {}", remote.text())).ok();
    work.write("README.md", "Stays").git("add README.md").ok();
    commit_copies(work, &"x".repeat(4_000_000), (0..50).map(|n| format!("tests/data/{n}.json")));
    work.git(&format!("push -q {} main", remote.text())).ok();
    remote.flowpin("status").says("160 MiB, at `tests/data/");
    remote.flowpin("rollback w@1.0.0").exits(1).says("--yes");
    remote.flowpin("rollback w@1.0.0 --yes").ok().says("passed a limit");
    remote.flowpin("status").ok().says("w  1.0.0");
    assert_eq!(remote.git("ls-tree --name-only main").ok().line(), "README.md\nworkflows");
}

#[test]
fn check_names_the_limit_of_a_file_a_schema_and_a_chain_of_subgraphs() {
    let repo = Repo::with(&saying("a"));
    repo.write("workflows/w2.yaml", format!("metadata: {{}}\nnodes: [{}]", "0,".repeat(500_001)));
    repo.flowpin("check").exits(1).says("weighs more than the limit of 500,000");

    let level =
        |n: usize| (format!("d{n}"), json!({"anyOf": vec![json!({"$ref": format!("#/definitions/d{}", n + 1)}); 2]}));
    let definitions: Value = (0..40).map(level).chain([("d40".to_owned(), json!({}))]).collect();
    let schema = json!({"definitions": definitions, "properties": {"said": {"$ref": "#/definitions/d0"}}});
    repo.remove("workflows/w2.yaml").put("w", &flow(&[with(ask("a", "A"), "/inputSchema", schema)]));
    repo.flowpin("check").exits(1).says("limit of 10,000 parts");

    for n in 0..1_000 {
        repo.put(&format!("w{n}"), &flow(&[call(&format!("w{}", n + 1))]));
    }
    repo.flowpin("check").exits(1).says("counted for each workflow that uses it");
}
