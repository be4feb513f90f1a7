//! Locks and signals, among people and groups.

use super::*;

fn locked(key: &str, value: Value) -> Value {
    flow(&[with(lock(), key, value), ask("after", "Go on")])
}

fn approve(browser: &mut Browser, step: &Reply) -> Page {
    let page = browser.open("/logout");
    browser.submit(&page, &format!("/runs/{}/approve", step.id()), &[("lock", step.lock())])
}

#[test]
fn a_person_approves_their_own_agent_and_counts_once() {
    let company = Company::with(&locked("/quorum", json!(2)));
    let mut ada = company.sign_in("ada", &["ops"]);
    let agent = company.agent_of(&mut ada);
    let step = agent.start("w");
    ada.open("/").says("Approve or decline");
    for mut browser in [ada, company.sign_in("ada", &["ops"])] {
        assert_eq!(approve(&mut browser, &step).status, 200);
    }
    assert!(!agent.session("current_step", &step).text.contains("Go on"));
    assert_eq!(approve(&mut company.sign_in("eve", &[]), &step).status, 403);
    approve(&mut company.sign_in("bob", &["ops"]), &step);
    agent.session("current_step", &step).says("Go on");
}

#[test]
fn a_lock_with_approvers_takes_their_group_and_never_the_owner() {
    let mut workflow = locked("/approvers", json!(["group:release team", "cleo@example.com"]));
    workflow["nodes"][1]["quorum"] = json!(3);
    let company = Company::with(&workflow);
    let member = |login| company.sign_in(login, &["ops", "release team"]);
    let agent = company.agent_of(&mut member("ada"));
    let step = agent.start("w");
    approve(&mut member("ada"), &step).says("whoever has owned the run");
    approve(&mut company.sign_in("root", &["platform"]), &step).says("decided only by");
    member("bob").open("/").says("Approve or decline");
    for mut browser in [member("bob"), member("dan"), company.sign_in("cleo", &["ops"])] {
        assert_eq!(approve(&mut browser, &step).status, 200);
    }
    agent.session("current_step", &step).says("Go on");
}

#[test]
fn seeing_a_run_as_an_approver_is_no_way_to_steer_it() {
    let repo = Repo::with(&flow(&[ask("one", "Do"), lock()]));
    let tokens =
        ["owner", "both"].map(|name| repo.flowpin(&format!("token create {name} --scope author,approve")).ok().line());
    let daemon = repo.serve();
    let [owner, both] = tokens.map(|token| Client::new(&daemon.url, Some(&token)));
    let (theirs, own) = (owner.answer(&owner.start("w"), json!({})), both.start("w"));
    let call = |name: &str, body: Value| both.http("POST", &format!("/api/{name}"), &[], body.to_string().as_bytes());
    let [waiting, all] = [true, false].map(|waiting| call("runs", json!({"waiting": waiting})).1);
    assert!(waiting.contains(theirs.id()) && all.contains(own.id()) && !all.contains(theirs.id()));
    for name in ["cancel", "rewind", "migrate", "export", "task"] {
        assert_eq!(call(name, json!({"id": theirs.id(), "to": "one"})).0, 404, "{name}");
    }
    both.session("history", &theirs).refuses("there is no run");
    assert_eq!(["run", "approve", "run"].map(|name| call(name, json!({"id": theirs.id()})).0), [200, 200, 404]);
}

#[test]
fn a_signal_comes_from_a_group_and_is_exported_as_that() {
    let wait = json!({"id": "deployed", "type": "wait", "signal": "go", "senders": ["group:ci"], "connections": {"passed": "end", "failed": "end"}});
    let repo = Repo::with(&flow(&[ask("one", "Do"), wait]));
    let tokens = ["a --scope run", "b --scope approve --group qa", "c --scope approve --group qa,group:ci"]
        .map(|it| repo.flowpin(&format!("token create {it}")).ok().line());
    let daemon = repo.serve();
    let [agent, stranger, member] = tokens.map(|token| Client::new(&daemon.url, Some(&token)));
    let step = agent.start("w");
    let signal = json!({"id": step.id(), "name": "go"}).to_string();
    assert_eq!([stranger, member].map(|it| it.http("POST", "/api/signal", &[], signal.as_bytes()).0), [403, 200]);
    agent.answer(&step, json!({})).completes();
    repo.write("tests/run.yaml", repo.flowpin(&format!("runs export {}", step.id())).ok().says("group:ci").stdout)
        .flowpin("test")
        .ok();
}

#[test]
fn a_parents_owner_does_not_decide_for_its_child() {
    let delegate = json!({"id": "d", "type": "delegate", "graphId": "child", "workers": ["ed@example.com"], "connections": {"success": "end", "failed": "end"}});
    let company = Company::with(&flow(&[delegate]));
    company.repo.put("child", &locked("/approvers", json!(["group:ops"]))).commit();
    let mut ada = company.sign_in("ada", &["ops"]);
    company.agent_of(&mut ada).start("w");
    let child = company.agent_of(&mut company.sign_in("ed", &[])).call("session", json!({"action": "claim"}));
    approve(&mut ada, &child).says("a run that it works for");
    assert_eq!(approve(&mut company.sign_in("bob", &["ops"]), &child).status, 200);
}
