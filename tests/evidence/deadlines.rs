//! Timers, the `timeout` of tasks and locks, and quorums.

use super::*;

fn timed(node: Value, timeout: &str, on: &str) -> Value {
    let key = if node["type"] == "lock" { "unlocked" } else { "success" };
    with(with(node, "/timeout", json!(timeout)), "/connections", json!({key: "end", "timeout": on}))
}

#[test]
fn deadlines_fire_once_with_no_agent_on_two_daemons_and_after_a_restart() {
    let timer = json!({"id": "rest", "type": "wait", "timeout": "2s", "connections": {"timeout": "work"}});
    let tell = json!({"id": "tell", "type": "user-notification", "message": "Nobody came"});
    let nodes = [
        timer,
        timed(ask("work", "Work"), "100ms", "gate"),
        timed(lock(), "100ms", "tell"),
        tell,
        ask("after", "After"),
    ];
    let (repo, webhook) = (Repo::with(&flow(&nodes)), Mock::start());
    let serve = || Daemon::start(&repo, "", &[("FLOWPIN_NOTIFY_URL", &webhook.url)]);
    let step = serve().client().start("w").says("Wait for a timer").says("Deadline: in");
    let daemons = [serve(), serve()];
    let agent = daemons[0].client();
    eventually("the run has gone on", || agent.kinds(&step).len() == 4);
    assert_eq!(agent.kinds(&step), ["started", "resumed", "resumed", "resumed"]);
    assert_eq!(webhook.messages().iter().filter(|text| *text == "Nobody came").count(), 1);
    agent.answer(&step, json!({})).refuses("task: After").text.find("`work` ran out of time").unwrap();
    rewind(&agent, &step, "work").refuses("undo a timeout");
}

#[test]
fn what_comes_after_a_deadline_is_too_late_even_if_no_timer_has_run() {
    let repo = Repo::with(&checking(&[timed(lock(), "1s", "lost")]));
    let step = repo.serve().client().start("w");
    std::thread::sleep(std::time::Duration::from_millis(1_100));
    repo.flowpin(&format!("approve {}", lock_of(&step))).exits(1).says("no closed lock");
    repo.serve().client().session("current_step", &step).says("ended in failure");
}

#[test]
fn an_agent_puts_no_deadline_off_and_one_that_is_met_is_gone() {
    let team = Team::with(&checking(&[timed(ask("work", "Work"), "1h", "lost")]));
    let agent = team.client("agent");
    let step = agent.start("w").says("Deadline: in 60 min");
    let deadline = shown(&team, &step)["deadline"].take();
    rewind(&agent, &step, "work").refuses("can't put off");
    let locked = agent.call("lock", json!({"action": "lock", "executionId": step.id(), "reason": "May I?"}));
    team.flowpin("lead", &format!("approve {}", lock_of(&locked))).ok();
    assert_eq!(shown(&team, &step)["deadline"], deadline);
    agent.answer(&agent.session("current_step", &step), json!({})).completes();
    assert!(deadline.is_string() && shown(&team, &step)["deadline"].is_null());
}

#[test]
fn a_quorum_counts_different_people_and_one_decline_ends_it() {
    let gate = json!({"id": "gate", "type": "lock", "reason": "Ship it", "quorum": 2, "connections": {"unlocked": "ship", "declined": "lost"}});
    let team = Team::with(&checking(&[gate.clone(), ask("ship", "Ship, as {{gate.by}} agreed")]));
    let agent = team.client("agent");
    let decide = |verb: &str, by: &str, run: &Reply| team.flowpin(by, &format!("{verb} {}", lock_of(run)));
    let step = agent.start("w").says("2 different people");
    assert!(!team.webhook.texts()[0].contains("PIN"));
    for _ in 0..2 {
        decide("approve", "lead", &step).ok().says("1 of the 2 approvals");
    }
    agent.answer(&step, json!({})).refuses("locked");
    decide("approve", "other", &step).ok().says("has moved on");
    agent.session("current_step", &step).says("as lead, other agreed");
    team.repo.write("tests/recorded.json", team.flowpin("root", &format!("runs export {}", step.id())).ok().stdout);
    team.repo.flowpin("test").ok();

    let declined = agent.start("w");
    decide("approve", "lead", &declined).ok();
    decide("decline --reason No", "lead", &declined).ok();
    agent.session("current_step", &declined).says("ended in failure");
    decide("approve", "root", &team.client("root").start("w")).exits(2).says("whoever has owned the run");
    let handed = agent.start("w");
    decide("approve", "root", &handed).ok();
    team.flowpin("root", &format!("runs assign {} --to root", handed.id())).ok();
    decide("approve", "lead", &handed).ok().says("1 of the 2 approvals");
    decide("approve", "other", &handed).ok();
    team.repo.flowpin("replay").ok();

    team.repo
        .remove("tests/recorded.json")
        .put("w", &checking(&[with(gate, "/quorum", json!(3)), ask("ship", "Ship")]))
        .commit();
    agent.start("w@1.0.0").refuses("fewer or others may approve");
}
