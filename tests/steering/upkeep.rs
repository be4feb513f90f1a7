//! Handing runs over, finding and stopping idle ones, and the audit log.

use super::*;

#[test]
fn a_run_that_changes_hands_keeps_its_notes() {
    let save = json!({"id": "save", "type": "write-note", "key": "plan", "source": "{{note:plan}}+"});
    let team = Team::with(&flow(&[ask("one", "{{note:plan}}"), save, ask("two", "{{note:plan}}")]));
    let (agent, relief) = (team.client("agent"), team.client("relief"));
    for (client, value) in [(&agent, "first"), (&relief, "second")] {
        client.call("notes", json!({"action": "save", "key": "plan", "value": value}));
    }
    let run = agent.start("w");
    let assign = |name: &str, to: &str| team.flowpin(name, &format!("runs assign {} --to {to}", run.id()));
    assign("agent", "relief").exits(2).says("`admin` scope");
    assign("root", "releif").exits(2).says("did you mean `relief`");
    assign("root", "lead").exits(2).says("can take steps");
    assign("root", "relief").ok();

    agent.answer(&run, json!({})).refuses("no longer yours");
    assert_eq!(
        [&agent, &relief].map(|it| it.call("session", json!({"action": "executions"})).json()["total"].take()),
        [0, 1]
    );
    assert_eq!(relief.session("current_step", &run).task(), "first");
    assert_eq!(relief.answer(&run, json!({})).task(), "first+");
    assert_eq!(relief.call("notes", json!({"action": "get", "key": "plan"})).json()["value"], "second");
}

#[test]
fn idle_runs_are_listed_and_stopped_and_others_are_left() {
    let team = Team::with(&saying("a"));
    let (agent, relief) = (team.client("agent"), team.client("relief"));
    let (idle, foreign, busy) = (agent.start("w"), relief.start("w"), agent.start("w"));
    let ended = agent.answer(&agent.answer(&agent.start("w"), json!({})), json!({})).completes();
    let store = rusqlite::Connection::open(team.repo.path.join(".git/flowpin/flowpin.db")).unwrap();
    let age = "UPDATE runs SET updated_at = 1, body = json_set(body, '$.updatedAt', 1) WHERE id <> ?1";
    store.execute(age, [busy.id()]).unwrap();
    let ids = |name: &str, command: &str| {
        let runs = team.flowpin(name, &format!("runs {command} --format json")).ok().json();
        runs["executions"].as_array().unwrap().iter().map(|it| it["executionId"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(ids("root", "list --idle 7d"), [foreign.id(), idle.id()]);
    assert_eq!(ids("root", "list --idle 7d --status completed"), [ended.id()]);
    assert_eq!(ids("root", "cancel --idle 7d --dry-run"), [foreign.id(), idle.id()]);
    assert_eq!(ids("agent", "cancel --idle 7d"), [idle.id()]);
    assert_eq!(ids("root", "list --status running"), [busy.id(), foreign.id()]);
    agent.answer(&idle, json!({})).refuses("agent stopped it: idle for 7days");
    team.flowpin("root", &format!("runs cancel {} --dry-run", busy.id())).exits(2).says("cannot be used with");
}

#[test]
fn a_run_is_found_by_its_label_or_short_id_in_any_letter_case() {
    let team = Team::with(&saying("a"));
    let start = |label: &str| team.client("agent").call("start", json!({"workflowId": "w", "note": label}));
    let (wanted, _) = (start("Исправить Login"), start("100% other"));
    for text in ["иСПРАВ", "LOGIN", &wanted.id()[28..].to_uppercase()] {
        let found = team.flowpin("agent", &format!("runs list --search {text} --format json")).ok().json();
        assert_eq!(
            (&found["total"], &found["executions"][0]["executionId"]),
            (&json!(1), &json!(wanted.id())),
            "{text}"
        );
    }
    assert_eq!(team.flowpin("relief", "runs list --search login --format json").ok().json()["total"], 0);
}

#[test]
fn the_audit_has_migrations_stops_rollbacks_and_tokens_and_a_rollback_is_its_admins() {
    let team = Team::with(&saying("a"));
    let run = team.client("agent").start("w");
    team.repo.put("w", &saying("b")).commit();
    let commands = [
        &format!("runs migrate {}", run.id()),
        &format!("runs cancel {}", run.id()),
        "rollback w@1.0.0 --dry-run",
        "rollback w@1.0.0 --message Hasty",
        "runs prune --older-than 0s --dry-run",
        "token create new --scope run",
        "token revoke new",
    ];
    commands.iter().for_each(|command| drop(team.flowpin("root", command).ok()));
    team.flowpin("root", "token revoke new").exits(2);
    assert_eq!(
        team.audit(),
        ["migrated", "stopped", "rolled-back", "token-created", "token-revoked"].map(|it| format!("{it} root"))
    );
    assert_eq!(team.flowpin("root", "log --deploys --format json").ok().json()["deploys"][0]["pusher"], "root");

    team.repo.flowpin("audit --since 1h").ok().says("rolled back w to 1.0.0 by root").says("Hasty");
    let total =
        |since: &str| team.repo.flowpin(&format!("audit --since {since} --format json")).ok().json()["total"].take();
    assert_eq!([total("2020-01-01"), total("2999-01-01T00:00:00Z")], [10, 0]);
    assert_eq!(team.repo.flowpin("audit -n 1").ok().stdout.lines().count(), 1);
    team.repo.flowpin("audit --since soon").exits(2).says("such as 7d");
}
