//! Waits for a signal.

use super::*;

fn send(team: &Team, by: &str, run: &Reply, options: &str) -> Ran {
    team.flowpin(by, &format!("signal {} deployed {options}", run.id()))
}

#[test]
fn only_a_sender_ends_the_wait_and_the_agent_hears_of_it_in_one_call() {
    let live = with(signal("after"), "/senders", json!(["lead", "root"]));
    let jump = json!({"id": "jump", "type": "teleport", "hint": "Lost?", "directive": "Jump"});
    let team = Team::with(&checking(&[live, jump, ask("after", "{{live.by}} shipped {{live.data.version}}")]));
    let (agent, owner) = (team.client("agent"), team.client("root"));
    let step = agent.start("w").says("Wait for the signal `deployed` from lead or root");
    agent.answer(&step, json!({})).refuses("code: run-waiting");
    agent.call("step", step.teleport("jump")).refuses("code: run-waiting");
    send(&team, "agent", &step, "").exits(2).says("needs the `approve` scope");
    send(&team, "other", &step, "").exits(2).says("comes only from");
    send(&team, "root", &owner.start("w"), "").exits(2).says("owns or has owned");
    team.flowpin("lead", &format!("signal {} deploid", step.id())).exits(2).says("did you mean `deployed`?");
    send(&team, "lead", &step, "--data nope").exits(2).says("not JSON");
    assert_eq!(team.flowpin("root", "runs cancel --idle 0s --format json").json()["total"], 0);

    std::thread::scope(|scope| {
        let waiting =
            scope.spawn(|| agent.call("lock", json!({"action": "wait", "executionId": step.id(), "seconds": 80})));
        send(&team, "lead", &step, r#"--data '{"version": "{{runUrl}}"}'"#).ok().says("was waiting for");
        assert!(waiting.join().unwrap().json()["next"].as_str().unwrap().contains("current_step"));
    });
    let next = agent.session("current_step", &step).says("lead shipped {{runUrl}}").says("`live` passed");
    agent.answer(&next, json!({})).says("Evidence: confirmed");
    assert_eq!(team.audit(), ["signalled lead"]);
}

#[test]
fn an_early_signal_is_kept_and_a_repeated_one_counts_once() {
    let again = |id: &str, next| with(signal(next), "/id", json!(id));
    let nodes =
        [ask("work", "Work"), signal("twice"), again("twice", "more"), ask("more", "More"), again("last", "end")];
    let team = Team::with(&checking(&nodes));
    let agent = team.client("agent");
    let step = agent.start("w");
    send(&team, "lead", &step, "--failed").ok().says("isn't waiting for it");
    send(&team, "lead", &step, "").ok().says("isn't waiting for it");
    send(&team, "lead", &step, "").ok().says("counts once");
    let step = rewind(&agent, &step, "work");
    agent.answer(&step, json!({})).says("`live` passed").says("Wait for the signal");
    send(&team, "lead", &step, "").ok().says("counts once");
    send(&team, "lead", &step, "--data 2").ok().says("was waiting for");
    send(&team, "lead", &step, "--data 2").ok().says("counts once");
    agent.answer(&agent.session("current_step", &step).says("More"), json!({})).says("Wait for the signal");
    send(&team, "lead", &step, "--data 2").ok().says("was waiting for");
    send(&team, "lead", &step, "--data 2").ok().says("counts once");
    send(&team, "lead", &step, "--data 3").exits(1).says("has ended");
    assert_eq!(shown(&team, &step)["evidence"], "confirmed");
    team.repo.write("tests/recorded.json", team.flowpin("root", &format!("runs export {}", step.id())).ok().stdout);
    team.repo.flowpin("test").ok();
}

#[test]
fn a_rewind_neither_undoes_a_no_nor_reuses_a_yes() {
    let live = with(signal("after"), "/connections/failed", json!("after"));
    let team = Team::with(&flow(&[ask("work", "Work"), live, ask("after", "After")]));
    let agent = team.client("agent");
    let step = agent.answer(&agent.start("w"), json!({}));
    send(&team, "lead", &step, "").ok();
    agent.answer(&rewind(&agent, &step, "work"), json!({})).says("Wait for the signal");
    send(&team, "lead", &step, "--failed").ok();
    rewind(&agent, &step, "work").refuses("a failed signal");
    agent.answer(&agent.session("current_step", &step), json!({})).completes();
    assert_eq!(shown(&team, &step)["evidence"], "claimed");
}
