//! A decision moves the run at once, and the timer does what is left.

use super::*;

fn named_lock(id: &str) -> Value {
    json!({"id": id, "type": "lock", "reason": format!("Pass {id}")})
}

/// Two locks with a notification between them, and a task that `{}` would answer.
fn two_locks() -> Value {
    let tell = json!({"id": "tell", "type": "user-notification", "message": "Through, thanks to {{ci.by}}"});
    let deploy = json!({"id": "deploy", "type": "agent-directive", "directive": "Deploy"});
    flow(&[named_lock("ci"), tell, named_lock("people"), deploy])
}

fn shown(repo: &Repo, run: &Reply) -> Value {
    repo.flowpin(&format!("runs show {} --format json", run.id())).ok().json()
}

fn approve_open_lock(repo: &Repo, run: &Reply) -> Ran {
    let lock = shown(repo, run)["lock"]["id"].take();
    repo.flowpin(&format!("approve {} --lock {} --comment Fine", run.id(), lock.as_str().unwrap())).ok()
}

#[test]
fn a_decision_asks_the_people_at_the_next_lock_with_no_call_of_the_agent() {
    let team = Team::with(&two_locks());
    let agent = team.client("agent");
    let first = agent.start("w");
    team.flowpin("lead", &format!("approve {} --comment Green", first.id())).ok().says("Pass ci").says("Pass people");
    let told = team.webhook.messages();
    assert!(matches!(&told[1..], [a, b] if a == "Through, thanks to lead" && b.contains("Pass people")), "{told:?}");
    // The same command again must not open the lock that the first has led to.
    team.flowpin("lead", &format!("approve {}", first.id())).exits(1).says("another lock");
    let waited = agent.call("lock", json!({"action": "wait", "executionId": first.id(), "seconds": 50})).json();
    assert!(waited["locked"] == true && waited["next"].as_str().unwrap().contains("current_step"), "{waited}");

    // This command has no channel of its own.
    approve_open_lock(&team.repo, &first).says("`deploy`");
    let deploy = agent.answer(&first, json!({})).says("approved by lead: Green").says("approved by local: Fine");
    assert_eq!((deploy.task(), agent.answer(&first, json!({}))), ("Deploy", deploy.clone()));
    agent
        .answer(&first, json!({"said": "done"}))
        .refuses("was not taken")
        .refuses("Deploy")
        .refuses("code: stale-attempt");
    agent.answer(&deploy, json!({})).completes();
    assert_eq!(agent.kinds(&first), ["started", "approved", "unlocked", "approved", "unlocked", "fetched", "stepped"]);
    assert_eq!(team.webhook.request_count(), 3);
}

#[test]
fn nothing_answers_a_task_that_the_agent_has_not_seen() {
    let repo = Repo::with(&two_locks());
    repo.put("short", &flow(&[lock()])).commit();
    let daemon = repo.serve();
    let client = daemon.client();
    // The run's details have the attempt id, and not the task.
    let step = |run: &Reply| {
        let attempt = shown(&repo, run)["attemptId"].take();
        client.call("step", json!({"processId": run.id(), "attemptId": attempt, "input": {}}))
    };
    let run = client.start("w");
    (0..2).for_each(|_| drop(approve_open_lock(&repo, &run)));
    assert_eq!(step(&run).task(), "Deploy");
    repo.flowpin(&format!("runs rewind {} --to deploy", run.id())).ok();
    assert_eq!(step(&run).says("has rewound").task(), "Deploy");
    step(&run).completes();

    let short = client.start("short");
    approve_open_lock(&repo, &short).says("succeeded");
    client.answer(&short, json!({})).completes();
}

#[test]
fn a_decision_outlasts_a_crash_while_the_run_moves_and_one_made_with_no_daemon_waits_for_its_channels() {
    let (repo, webhook) = (Repo::with(&two_locks()), Mock::start());
    let serve = || Daemon::start(&repo, "", &[("FLOWPIN_NOTIFY_URL", &webhook.url)]);
    let daemon = serve();
    let (crashed, offline, client) = (daemon.client().start("w"), daemon.client().start("w"), daemon.client());
    webhook.will_answer(0, Value::Null);
    std::thread::scope(|scope| {
        scope
            .spawn(|| client.try_http("POST", "/api/approve", &[], json!({"id": crashed.id()}).to_string().as_bytes()));
        eventually("the message between the locks", || webhook.request_count() == 3);
        drop(daemon);
    });
    // Neither a command nor a client's own process has the channel.
    let mut stdio = command(BINARY, &repo.path).arg("mcp").stdin(std::process::Stdio::piped()).spawn().unwrap();
    approve_open_lock(&repo, &offline).says("once a daemon");
    assert_eq!(webhook.request_count(), 3);

    let _daemon = serve();
    for run in [&crashed, &offline] {
        eventually("the run is at the second lock", || shown(&repo, run)["waitingFor"] == "Pass people");
    }
    assert_eq!(webhook.texts().iter().filter(|text| text.contains("Pass people")).count(), 2);
    drop(stdio.stdin.take());
    stdio.wait().unwrap();
}

#[test]
fn a_node_that_fails_behind_a_lock_loses_no_decision_repeats_no_message_and_is_told_to_both_sides() {
    let tell = json!({"id": "tell", "type": "user-notification", "message": "Going"});
    let read = json!({"id": "read", "type": "read-note", "outputVariable": "found"});
    let divide = json!({"id": "divide", "type": "expression", "expressions": ["x = 1 / found.length"]});
    let team = Team::with(&flow(&[lock(), tell, read, divide, ask("after", "After")]));
    let agent = team.client("agent");
    let run = agent.start("w");
    team.flowpin("root", &format!("approve {}", run.id())).exits(1).says("could not move on");
    team.flowpin("root", &format!("runs show {}", run.id())).ok().says("division by zero");
    agent.answer(&run, json!({})).refuses("division by zero");
    agent.call("notes", json!({"action": "save", "key": "k", "value": "v"}));
    assert_eq!(agent.answer(&run, json!({})).task(), "After");
    assert_eq!(team.webhook.messages()[1..], ["Going"]);
    let history = team.history(&run);
    assert_eq!(history.iter().filter(|it| it["kind"] == "rejected" && it["notifications"].is_array()).count(), 1);
}

#[test]
fn a_run_that_is_stuck_behind_its_lock_is_listed_and_goes_on_under_a_fix_with_the_same_decision() {
    let dividing = |by: u8| {
        flow(&[lock(), json!({"id": "divide", "type": "expression", "expressions": [format!("x = 1 / {by}")]})])
    };
    let repo = Repo::with(&dividing(0));
    let daemon = repo.serve();
    let run = daemon.client().start("w");
    repo.flowpin(&format!("approve {}", run.id())).exits(1);
    repo.flowpin("runs list --waiting").ok().says("has failed");
    repo.put("w", &dividing(1)).commit();
    repo.flowpin(&format!("runs migrate {}", run.id())).ok();
    daemon.client().answer(&run, json!({})).completes();
}

#[test]
fn neither_an_own_lock_nor_an_id_from_elsewhere_nor_a_handover_gets_an_agent_past_what_it_has_not_seen() {
    let team = Team::with(&planning());
    let agent = team.client("agent");
    let decline = |run: &Reply| team.flowpin("lead", &format!("decline {} --reason Hasty", run.id())).ok();
    let [locking, peeking] = [(); 2].map(|()| agent.answer(&agent.start("w"), json!({"said": "it"})));
    decline(&locking);
    agent
        .call("lock", json!({"action": "lock", "executionId": locking.id(), "reason": "May I?"}))
        .says("declined by lead: Hasty");

    decline(&peeking);
    let attempt = agent.session("execution_context", &peeking).json()["attemptId"].take();
    let step =
        |client: &Client| client.call("step", json!({"processId": peeking.id(), "attemptId": attempt, "input": {}}));
    step(&agent).says("declined by lead: Hasty").says("Plan it");
    team.flowpin("root", &format!("runs assign {} --to relief", peeking.id())).ok();
    step(&team.client("relief")).says("Plan it");
    step(&team.client("relief")).says("Wait for a person");
}

#[test]
fn a_command_without_the_channels_has_the_daemon_ask_again_after_a_rewind() {
    let team = Team::with(&flow(&[lock(), ask("after", "After")]));
    let agent = team.client("agent");
    let run = agent.start("w");
    approve_open_lock(&team.repo, &run);
    team.repo.flowpin(&format!("runs rewind {} --to gate --reason Again", run.id())).ok();
    eventually("the new request", || agent.kinds(&run).last().unwrap() == "reminded");
    let locked = agent.session("current_step", &run).says("Again");
    assert!(shown(&team.repo, &run)["lastDecision"].is_null() && !locked.text.contains("no channel"), "{locked:?}");
    agent.answer(&locked, json!({"pin": team.last_pin()})).says("After");
    assert_eq!(team.webhook.request_count(), 2);
}

#[test]
fn an_approver_learns_nothing_of_a_next_lock_that_is_for_others() {
    let team = Team::with(&with(two_locks(), "/nodes/3/approvers", json!(["other"])));
    let run = team.client("agent").start("w");
    let decided = team.flowpin("lead", &format!("approve {} --format json", run.id())).ok();
    assert!(decided.json()["sequel"] == "moved" && !decided.stdout.contains("people"), "{}", decided.stdout);
}

#[test]
fn the_timer_runs_without_a_channel() {
    let gated = with(ask("one", "Wait"), "/humanGate", json!({"remindAfter": "1s"}));
    let daemon = Repo::with(&flow(&[gated])).serve();
    let run = daemon.client().start("w");
    eventually("the reminder is due", || daemon.client().kinds(&run) == ["started", "reminded"]);
    daemon.client().session("history", &run).says("no_configured_channels");
}

fn one_call_at_two_daemons_sends_once(flags: &str) {
    const ROUNDS: usize = 25;
    let tell =
        |id: &str| json!({"id": id, "type": "user-notification", "message": format!("{id} {{{{executionId}}}}")});
    let repo = Repo::with(&flow(&[tell("begun"), ask("one", "One"), tell("answered"), lock(), tell("approved")]));
    let webhook = Mock::start();
    let daemons = [(); 2].map(|()| Daemon::start(&repo, flags, &[("FLOWPIN_NOTIFY_URL", &webhook.url)]));
    let at_both = |tool: &str, arguments: Value| {
        let gate = std::sync::Barrier::new(2);
        let call = |daemon: &Daemon| (gate.wait(), daemon.client().call(tool, arguments.clone())).1;
        let [one, other] = std::thread::scope(|scope| {
            daemons.each_ref().map(|it| scope.spawn(|| call(it))).map(|it| it.join().unwrap())
        });
        assert_eq!(one, other);
        one
    };
    for round in 0..ROUNDS {
        let step = at_both("start", json!({"workflowId": "w", "idempotencyKey": format!("key {round}")}));
        let locked = at_both("step", step.answer(json!({})));
        let pin = webhook.texts().last().unwrap().split_once("PIN: ").unwrap().1[..6].to_owned();
        at_both("step", locked.answer(json!({"pin": pin}))).completes();
    }
    assert_eq!(webhook.request_count(), 4 * ROUNDS);
}

#[test]
fn one_call_at_two_daemons_sends_once_on_sqlite() {
    one_call_at_two_daemons_sends_once("");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn one_call_at_two_daemons_sends_once_on_postgres() {
    let (url, _turn) = crate::replicas::database();
    one_call_at_two_daemons_sends_once(&format!("--database {url}"));
}
