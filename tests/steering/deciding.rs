//! Locks: who decides which, and what the agent is told.

use super::*;

fn own_lock(client: &Client, run: &Reply) -> Reply {
    client.call("lock", json!({"action": "lock", "executionId": run.id(), "reason": "May I?"}))
}

#[test]
fn a_decline_without_a_connection_stops_the_run_and_every_reply_says_who_and_why() {
    let team = Team::with(&flow(&[lock(), ask("after", "After")]));
    let agent = team.client("agent");
    let [declined, cancelled] = [(); 2].map(|()| agent.start("w"));
    team.flowpin("lead", &format!("decline {} --reason ' '", declined.id())).exits(2).says("needs a reason");
    team.flowpin("lead", &format!("decline {} --reason 'Not today'", declined.id())).ok().says("has stopped");
    team.flowpin("root", &format!("runs cancel {} --reason 'Not today'", cancelled.id())).ok();
    for (run, who) in [(declined, "lead"), (cancelled, "root")] {
        let lock = |action| agent.call("lock", json!({"action": action, "executionId": run.id()}));
        let (step, current) = (agent.answer(&run, json!({})), agent.session("current_step", &run));
        for reply in [step, current, agent.session("execution_context", &run), lock("status"), lock("wait")] {
            assert!(reply.text.contains(who) && reply.text.contains("Not today"), "{reply:?}");
            assert!(!reply.text.contains("start"), "{reply:?}");
        }
    }
}

#[test]
fn a_decision_is_about_the_lock_that_its_command_or_link_names() {
    let production = with(with(lock(), "/id", json!("second")), "/reason", json!("Production"));
    let team = Team::with(&flow(&[lock(), production]));
    let agent = team.client("agent");
    let staging = agent.start("w");
    team.flowpin("lead", &format!("approve {}", lock_of(&staging))).ok();
    let production = agent.answer(&staging, json!({}));
    for command in ["approve", "decline --reason No"] {
        team.flowpin("other", &format!("{command} {}", lock_of(&staging)))
            .exits(1)
            .says("already been approved by lead");
    }
    let link = team.webhook.texts()[0].rsplit(' ').next().unwrap().to_owned();
    let (_, page) = team.client("other").get(&link);
    assert!(page.contains("lead has approved this") && !page.contains("Production"), "{page}");
    agent.answer(&production, json!({})).refuses("locked");
    team.flowpin("root", &format!("runs show {}", staging.id()))
        .ok()
        .says(&format!("flowpin approve {}", lock_of(&production)));
}

#[test]
fn of_two_decisions_at_one_moment_one_counts() {
    let team = Team::with(&planning());
    let agent = team.client("agent");
    let locked = agent.answer(&agent.start("w"), json!({"said": "it"}));
    let codes = std::thread::scope(|scope| {
        let decide = |(name, command): (&'static str, &'static str)| {
            let (team, lock) = (&team, lock_of(&locked));
            scope.spawn(move || team.flowpin(name, &format!("{command} {lock}")).code)
        };
        [("lead", "approve"), ("other", "decline --reason No")].map(decide).map(|it| it.join().unwrap())
    });
    assert_eq!(codes[0] + codes[1], 1, "{codes:?}");
    agent.answer(&locked, json!({})).says(if codes[0] == 0 { "Ship it, as lead" } else { "other said: No" });
}

#[test]
fn an_agents_own_lock_returns_to_its_task_however_it_is_decided() {
    let bare = json!({"id": "work", "type": "agent-directive", "directive": "Work"});
    let team = Team::with(&flow(&[bare]));
    let agent = team.client("agent");
    for decision in ["approve", "decline --reason 'Not that way'"] {
        for looks_first in [false, true] {
            let run = agent.start("w");
            let locked = own_lock(&agent, &run);
            team.flowpin("lead", &format!("{decision} {}", lock_of(&locked))).ok();
            // An admin's look changes nothing for the agent.
            team.client("root").session("current_step", &run).says("Work");
            let task = if looks_first { agent.session("current_step", &run) } else { agent.answer(&locked, json!({})) };
            assert_eq!(task.task(), "Work");
            assert_eq!(agent.answer(&locked, json!({})), task);
            for reply in [&task, &agent.session("current_step", &run)] {
                assert_eq!(reply.text.contains("declined by lead: Not that way"), decision != "approve", "{reply:?}");
            }
            agent.answer(&task, json!({})).completes();
        }
    }
}

#[test]
fn an_answer_to_an_own_lock_is_no_answer_to_the_task_behind_it() {
    let team = Team::with(&saying("a"));
    let agent = team.client("agent");
    for decision in ["approve", "decline --reason No"] {
        let locked = own_lock(&agent, &agent.start("w"));
        team.flowpin("lead", &format!("{decision} {}", lock_of(&locked))).ok();
        let task = agent.answer(&locked, json!({"said": "done"})).refuses("was not taken");
        assert_eq!((task.task(), agent.answer(&task, json!({"said": "done"})).task()), ("a one", "a two"));
    }
}

#[test]
fn an_approver_sees_what_waits_for_them_and_nothing_else() {
    let repo = Repo::with(&naming_approvers(planning(), &["lead"]));
    repo.put("open", &flow(&[lock()])).commit();
    let team = Team::serving(repo, "");
    let agent = team.client("agent");
    let (named, open, working) =
        (agent.answer(&agent.start("w"), json!({"said": "it"})), agent.start("open"), agent.start("w"));
    for (name, visible) in [("lead", [true, true, false]), ("other", [false, true, false])] {
        let listed = team.flowpin(name, "runs list").ok().stdout;
        for (run, is_visible) in [&named, &open, &working].into_iter().zip(visible) {
            assert_eq!(listed.contains(run.id()), is_visible, "{name}: {listed}");
            assert_eq!(team.flowpin(name, &format!("runs show {}", run.id())).code == 0, is_visible);
            assert_eq!(team.client(name).get(&format!("/runs/{}", run.id())).0 == 200, is_visible);
        }
    }
    team.repo.flowpin(&format!("approve {}", named.id())).exits(2).says("only by `lead`");
    agent.answer(&named, json!({"pin": team.last_pin()})).refuses("no PIN");
    assert_eq!(team.client("lead").request("tools/list", json!({}))["result"]["tools"], json!([]));
}

#[test]
fn wait_returns_on_a_decision_or_after_its_time() {
    let team = Team::with(&flow(&[lock()]));
    let agent = team.client("agent");
    let run = agent.start("w");
    let wait = |seconds: u64| {
        agent.call("lock", json!({"action": "wait", "executionId": run.id(), "seconds": seconds})).json()
    };
    assert_eq!(wait(1)["locked"], true);
    let waited = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| wait(50));
        team.repo.flowpin(&format!("approve {}", run.id())).ok();
        waiting.join().unwrap()
    });
    assert_eq!((&waited["locked"], &waited["lastDecision"]["by"]), (&json!(false), &json!("local")));
}

#[test]
fn a_long_reason_reaches_the_approver_whole_and_the_pin_still_arrives() {
    let team = Team::with(&planning());
    let agent = team.client("agent");
    let run = agent.answer(&agent.start("w"), json!({"said": format!("{}DROP TABLE users", "a line\n".repeat(9_000))}));
    team.flowpin("lead", &format!("runs show {}", run.id())).ok().says("DROP TABLE users");
    assert!(team.webhook.texts()[0].contains("the link has the rest"));
    agent.answer(&run, json!({"pin": team.last_pin()})).says("as PIN agreed");
}

#[test]
fn a_pin_and_an_admins_answer_are_credited() {
    let team = Team::with(&flow(&[lock(), with(lock(), "/id", json!("second")), ask("last", "Last")]));
    let agent = team.client("agent");
    let run = agent.start("w");
    let second = agent.answer(&run, json!({"pin": team.last_pin()}));
    agent
        .call("lock", json!({"action": "unlock", "executionId": run.id(), "pin": team.last_pin()}))
        .says("current_step");
    team.client("root").answer(&agent.answer(&second, json!({})), json!({})).completes();
    let credits: Vec<_> = team.history(&run).iter().map(|it| json!([it["by"], it["enteredBy"]])).collect();
    let (own, pin) = (json!(["agent", null]), json!(["PIN", "agent"]));
    let moved = json!(["flowpin", null]);
    assert_eq!(credits, [own.clone(), pin.clone(), moved.clone(), pin, moved, own, json!(["root", null])]);
    assert_eq!(team.audit(), ["approved PIN"; 2]);
}

#[test]
fn scenarios_replay_check_diff_and_graph_know_the_declined_connection() {
    let team = Team::with(&planning());
    let (agent, repo) = (team.client("agent"), &team.repo);
    assert!(!repo.flowpin("check").ok().stdout.contains("warning["));
    repo.flowpin("graph w --format mermaid").ok().says("declined");
    let locked = agent.answer(&agent.start("w"), json!({"said": "it"}));
    team.flowpin("lead", &format!("decline {} --reason No", locked.id())).ok();
    agent.answer(&locked, json!({}));
    let scenario = repo.flowpin(&format!("runs export {}", locked.id())).ok().json();
    assert_eq!(scenario["steps"][1], json!({"decline": "No", "by": "lead", "expect": {"node": "plan"}}));
    repo.write("tests/declined.json", scenario.to_string());
    assert!(!repo.flowpin("test").ok().says("gate.unlocked").stdout.contains("gate.declined"));

    repo.put("w", &with(planning(), "/nodes/2/connections", json!({"unlocked": "ship"})));
    repo.flowpin("test").exits(1).says("expected to be at `plan`");
    repo.flowpin("replay").exits(1).says("instead of `plan`");
    let steps = json!([{"input": {"said": "it"}}, {"decline": "No", "expect": {"stopped": true, "contains": "No"}}]);
    repo.write("tests/declined.json", json!({"workflow": "w", "steps": steps}).to_string());
    repo.flowpin("test").ok();
    repo.flowpin("diff").ok().says("removed connection `declined`");
}
