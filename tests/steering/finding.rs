//! Finding runs: by how they stand, by version, and by the start of an id.

use super::*;

#[test]
fn every_door_filters_by_the_same_standings_and_a_list_of_them_is_their_union() {
    let repo = Repo::with(&saying("a"));
    repo.put("bad", &with(flow(&[]), "/nodes/1/outcome", json!("failure")));
    repo.put("good", &flow(&[])).put("locked", &flow(&[lock()])).commit();
    let daemon = repo.serve();
    let client = daemon.client();
    let runs = ["w", "locked", "good", "bad", "w"].map(|workflow| client.start(workflow));
    client.session("stop-execution", &runs[4]);
    let found_in = |text: String| (0..runs.len()).filter(|index| text.contains(runs[*index].id())).collect::<Vec<_>>();
    let by_tool =
        |status: Value| found_in(client.call("session", json!({"action": "executions", "status": status})).text);
    let expected: [(&str, &[usize]); 6] = [
        ("running", &[0, 1]),
        ("waiting", &[1]),
        ("completed", &[2, 3]),
        ("succeeded", &[2]),
        ("failed", &[3]),
        ("stopped", &[4]),
    ];
    for (status, expected) in expected {
        assert_eq!(found_in(repo.flowpin(&format!("runs list --status {status}")).ok().stdout), expected, "{status}");
        assert_eq!(found_in(client.get(&format!("/runs?status={status}")).1), expected, "{status}");
        assert_eq!(by_tool(json!([status.replace("waiting", "locked")])), expected, "{status}");
    }
    assert_eq!(by_tool(json!(["failed", "stopped", "locked"])), [1, 3, 4]);
    assert_eq!(found_in(repo.flowpin("runs list --status failed,stopped").ok().stdout), [3, 4]);
}

#[test]
fn a_workflow_with_a_version_narrows_every_command_and_any_other_pin_is_refused() {
    let repo = Repo::with(&saying("a"));
    let daemon = repo.serve();
    let old = daemon.client().start("w");
    repo.put("w", &saying("b")).commit();
    let new = daemon.client().start("w");
    for command in ["list", "cancel --idle 0s --dry-run", "migrate"] {
        let listed = repo.flowpin(&format!("runs {command} --workflow w@1.0.0")).ok().stdout;
        assert!(listed.contains(old.id()) && !listed.contains(new.id()), "{command}: {listed}");
        repo.flowpin(&format!("runs {command} --workflow w@^1")).exits(2).says("exact version");
    }
    assert_eq!(repo.flowpin("runs list --workflow w@1.0.1 --format json").ok().json()["total"], 2);
}

#[test]
fn a_command_takes_a_start_of_an_id_that_is_unique_among_the_runs_that_its_caller_sees() {
    let team = Team::with(&planning());
    let (agent, relief) = (team.client("agent"), team.client("relief"));
    let (run, foreign) = (agent.start("w"), relief.start("w"));
    let (short, shared) = (&run.id()[..30], &run.id()[..2]);
    team.flowpin("root", &format!("runs show {shared}")).exits(2).says("several runs").says(foreign.id());
    team.flowpin("root", &format!("runs show {}", &foreign.id()[28..])).ok().says(foreign.id());
    team.flowpin("lead", &format!("approve {shared}")).exits(2).says("there is no run");
    team.flowpin("agent", &format!("runs show {shared}")).ok().says(run.id());
    team.flowpin("agent", &format!("runs show {}", &foreign.id()[..30])).exits(2).says("there is no run");
    agent.call("step", json!({"processId": short})).refuses("there is no run");

    agent.answer(&run, json!({"said": "it"}));
    team.flowpin("lead", &format!("approve {shared}")).ok();
    for command in ["export", "rewind --to plan", "assign --to relief", "migrate", "cancel", "show --format json"] {
        team.flowpin("root", &format!("runs {command} {}", short.to_uppercase())).ok().says(run.id());
    }
    team.flowpin("root", &format!("runs cancel {} --reason Secret", foreign.id())).ok();
    assert!(!team.flowpin("lead", &format!("approve {}", foreign.id())).exits(1).stderr.contains("Secret"));
}
