//! Nobody sees more than their token is for, and a secret can be removed.

use super::*;
use crate::steering::planning;

#[test]
fn a_repository_with_the_project_in_a_folder_is_an_admins_unless_it_is_shared() {
    let repo = Repo::empty();
    repo.write("agents/workflows/w.json", saying("a").to_string()).write("payroll.csv", "secret").commit();
    let token = |scope| repo.flowpin(&format!("token create {scope} --scope {scope} --path agents")).ok().line();
    let [author, admin] = ["author", "admin"].map(token);
    for (flags, token, status) in [("", &author, 403), ("", &admin, 200), ("--share-repository", &author, 200)] {
        let daemon = Daemon::start(&repo, &format!("--path agents {flags}"), &[]);
        for service in ["upload", "receive"] {
            let refs = format!("/repo.git/info/refs?service=git-{service}-pack");
            assert_eq!(Client::new(&daemon.url, Some(token)).get(&refs).0, status, "{flags} {service}");
        }
    }
}

#[test]
fn an_approver_learns_nothing_of_a_run_that_never_waited_for_them() {
    let team = Team::with(&with(planning(), "/nodes/2/approvers", json!(["lead"])));
    let agent = team.client("agent");
    let (stopped, locked) = (agent.start("w"), agent.answer(&agent.start("w"), json!({"said": "a merger"})));
    agent.call("session", json!({"action": "stop-execution", "executionId": stopped.id(), "reason": "a merger"}));
    for run in [&stopped, &locked] {
        let (_, page) = team.client("other").get(&format!("/runs/{}/approve?lock=x", run.id()));
        let said = team.flowpin("other", &format!("approve {} --lock x", run.id())).stderr;
        assert!([page, said].iter().all(|text| !text.contains("merger") && !text.contains(locked.lock())));
    }
}

#[test]
fn a_new_owner_exports_none_of_the_first_owners_notes() {
    let team = Team::with(&flow(&[json!({"id": "read", "type": "read-note", "outputVariable": "all"}), ask("a", "A")]));
    team.client("agent").call("notes", json!({"action": "save", "key": "k", "value": "private"}));
    let run = team.client("agent").start("w");
    team.flowpin("root", &format!("runs assign {} --to relief", run.id())).ok();
    team.flowpin("relief", &format!("runs export {}", run.id())).exits(2).says("another owner's notes");
    team.flowpin("root", &format!("runs export {}", run.id())).ok().says("private");
}

fn delete_a_run_with_a_secret(flags: &str) {
    const SECRET: &str = "hunter2-0f9e8d7c";
    let team = Team::serving(Repo::with(&planning()), flags);
    let agent = team.client("agent");
    let kept = agent.start("w");
    let locked = agent.answer(&agent.start("w"), json!({"said": format!("{SECRET} ").repeat(900)}));
    team.flowpin("lead", &format!("decline {} --reason 'It has {SECRET}'", locked.id())).ok();
    agent.answer(&agent.answer(&locked, json!({})), json!({"said": SECRET}));

    team.flowpin("agent", &format!("runs delete {}", locked.id())).exits(2).says("`admin` scope");
    team.flowpin("root", &format!("runs delete {}", locked.id())).ok().says("2 notifications");
    team.flowpin("root", &format!("runs delete {}", locked.id())).says("there is no run");
    agent.answer(&locked, json!({})).refuses("there is no run");
    assert_eq!(team.audit(), ["declined lead", "stopped root", "run-deleted root"]);
    assert!(!team.flowpin("root", "audit --format json").ok().says(locked.id()).stdout.contains(SECRET));
    assert_eq!(team.flowpin("root", "runs list --format json").ok().json()["total"], 1);
    assert_eq!(team.flowpin("root", "stats w --format json").ok().json()["versions"][0]["stopped"], 1);
    agent.answer(&kept, json!({"said": "it"})).says("Wait for a person");
    for file in walkdir::WalkDir::new(&team.repo.path).into_iter().flatten() {
        let bytes = std::fs::read(file.path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(SECRET), "{file:?}");
    }
}

#[test]
fn a_deleted_run_leaves_its_secret_nowhere_in_the_store() {
    delete_a_run_with_a_secret("");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_on_postgresql() {
    let (database, _turn) = crate::replicas::database();
    delete_a_run_with_a_secret(&format!("--database {database}"));
}
