//! A canary gets its share, and halts for what really goes wrong.

use super::*;
use crate::figures::{finish, judged};

/// 1.0.1, whose task is `new`, gets half of the starts.
fn rolling_out(policy: Value) -> Team {
    let version = |text| with_policy(judged(text), policy.clone());
    let repo = Repo::with(&version("old"));
    repo.put("w", &version("new")).commit();
    repo.flowpin("promote w@1.0.0 --to production").ok().says("becomes the default");
    repo.flowpin("promote w@1.0.1 --to production --percent 50").ok();
    Team::serving(repo, "")
}

fn canary(team: &Team) -> Value {
    team.flowpin("root", "status --format json").ok().json()["channels"][0]["workflows"][0]["canary"].take()
}

fn runs_on(client: &Client, task: &str, count: usize) -> Vec<Reply> {
    std::iter::repeat_with(|| client.start("w")).take(300).filter(|run| run.task() == task).take(count).collect()
}

fn stop_all(client: &Client, runs: Vec<Reply>) {
    runs.iter().for_each(|run| drop(client.session("stop-execution", run).says("stopped")));
}

#[test]
fn a_run_that_waits_too_long_for_its_agent_has_gone_wrong_until_it_moves() {
    let team = rolling_out(json!({"abandonAfter": "300ms"}));
    let agent = team.client("agent");
    let mut left = Vec::new();
    for run in std::iter::repeat_with(|| agent.start("w")).take(40) {
        if run.task() == "old" { drop(finish(&agent, &run, true)) } else { left.push(run) }
    }
    let figures = || team.flowpin("root", "stats w@1.0.1 --format json").ok().json()["versions"][0].take();
    eventually("all are abandoned", || figures()["abandoned"] == left.len());
    assert_eq!(figures()["successRate"]["value"], 0.0);
    left.iter().for_each(|run| drop(finish(&agent, run, true)));
    assert_eq!((&figures()["abandoned"], &figures()["successRate"]["value"]), (&json!(0), &json!(1.0)));
    eventually("the canary halts", || {
        let run = agent.start("w");
        drop((run.task() == "old").then(|| finish(&agent, &run, true)));
        canary(&team)["halted"].is_object()
    });
}

#[test]
fn a_run_that_waits_for_a_person_is_neither_abandoned_nor_cancelled_as_idle() {
    let repo = Repo::with(&with_policy(flow(&[ask("plan", "Plan"), lock()]), json!({"abandonAfter": "1ms"})));
    let daemon = repo.serve();
    let client = daemon.client();
    let (locked, idle) = (client.answer(&client.start("w"), json!({})), client.start("w"));
    eventually("one is abandoned", || repo.flowpin("stats w --format json").json()["versions"][0]["abandoned"] == 1);
    repo.flowpin("runs cancel --idle 0s").ok().says(idle.id()).says("Stopped 1 run");
    client.session("current_step", &locked).says("Wait for a person");
}

#[test]
fn one_callers_stops_neither_halt_a_good_canary_nor_shield_a_bad_one() {
    let team = rolling_out(json!({}));
    let (honest, spoiler) = (team.client("agent"), team.client("relief"));
    runs_on(&honest, "new", 5).iter().for_each(|run| drop(finish(&honest, run, true)));
    stop_all(&spoiler, runs_on(&spoiler, "new", 25));
    assert_eq!((&canary(&team)["canaryRuns"]["goneWrong"], &canary(&team)["halted"]), (&json!(25), &Value::Null));

    let team = rolling_out(json!({}));
    let (honest, spoiler) = (team.client("agent"), team.client("relief"));
    stop_all(&spoiler, runs_on(&spoiler, "old", 40));
    runs_on(&honest, "new", 12).iter().for_each(|run| drop(finish(&honest, run, false)));
    assert!(canary(&team)["halted"]["reason"].as_str().unwrap().contains("one caller has given up too many"));
}

#[test]
fn a_halted_canary_stays_halted_until_its_attempt_is_raised() {
    let team = rolling_out(json!({}));
    let (agent, repo) = (team.client("agent"), &team.repo);
    runs_on(&agent, "new", 10).iter().for_each(|run| drop(finish(&agent, run, false)));
    let (halted_at, file) = (repo.head(), repo.read("channels.toml"));
    let is_halted = || canary(&team)["halted"].is_object() && (0..12).all(|_| agent.start("w").task() == "old");
    team.flowpin("root", "promote w@1.0.0 --to production").ok();
    team.flowpin("root", &format!("rollback {halted_at}")).ok();
    assert!(is_halted());
    repo.write("channels.toml", file.replace("50", "60")).commit();
    assert!(is_halted());
    team.flowpin("root", "promote w@1.0.1 --to production --percent 70").ok();
    assert!(repo.read("channels.toml").contains("attempt = 2") && !is_halted());

    let retried = repo.head();
    team.flowpin("root", &format!("rollback {halted_at}")).ok();
    team.flowpin("root", &format!("rollback {retried} --dry-run"))
        .ok()
        .says("A halt from an earlier attempt no longer holds");
}

#[test]
fn a_halt_holds_through_a_rename_and_a_rollback_to_before_it_drops_the_canary() {
    let team = rolling_out(json!({}));
    let (agent, repo) = (team.client("agent"), &team.repo);
    let ([left_behind, _], failing) =
        (["new", "old"].map(|task| runs_on(&agent, task, 1).remove(0)), runs_on(&agent, "new", 10));
    failing.iter().for_each(|run| drop(finish(&agent, run, false)));
    repo.git("rm workflows/w.json").ok();
    repo.put("renamed", &with(with_policy(judged("new"), json!({})), "/previousSlugs", json!(["w"]))).commit();
    repo.write("channels.toml", repo.read("channels.toml").replace("\nw =", "\nrenamed =")).commit();
    assert!(canary(&team)["halted"].is_object() && (0..12).all(|_| agent.start("renamed").task() == "old"));

    let ids = |runs: &Value| runs.as_array().unwrap().iter().map(|run| run["executionId"].clone()).collect::<Vec<_>>();
    let open = team.flowpin("root", "runs list --workflow w@1.0.1 --status running --format json").ok().json();
    let rollback = team.flowpin("root", "rollback renamed@1.0.0 --yes --format json").ok().json();
    assert!(ids(&rollback["runs"]).contains(&json!(left_behind.id())));
    assert_eq!((ids(&rollback["runs"]), canary(&team)), (ids(&open["executions"]), Value::Null));
}
