//! A check that is changed under a run, or by an agent.

use super::*;

fn checked_by(program: &str) -> Value {
    checking(&[running("green", json!([program]), "after"), ask("after", "After")])
}

#[test]
fn an_agent_can_only_propose_another_check() {
    let repo = Repo::with(&checked_by("false"));
    let daemon = repo.serve();
    let edit = |node: &str, changes: Value| {
        let changes = json!({"updateNodes": [{"nodeId": node, "changes": changes}]});
        daemon.client().call("manage", json!({"action": "edit", "workflowId": "w", "changes": changes}))
    };
    edit("green", json!({"run": ["true"]})).refuses("changes what `green` checks");
    edit("after", json!({"directive": "Later"})).says("1.0.1");
}

#[test]
fn naming_the_senders_closes_the_release_that_took_anyone() {
    let team = Team::with(&checking(&[signal("end")]));
    team.repo.put("w", &checking(&[with(signal("end"), "/senders", json!(["lead"]))])).commit();
    team.client("agent").start("w@1.0.0").refuses("others may send the signal of `live`");
}

#[test]
fn a_run_takes_its_evidence_only_to_a_version_with_the_same_checks() {
    let repo = Repo::with(&checked_by("true"));
    let (daemon, project) = (repo.serve(), project());
    let agent = daemon.client();
    let runs = [(); 2].map(|()| project.exec(&agent.start("w")).ok().step());
    let reworded = with(checked_by("true"), "/nodes/2/directive", json!("Later"));
    for (run, workflow, is_checked) in [(&runs[0], reworded, true), (&runs[1], checked_by("false"), false)] {
        repo.put("w", &workflow).commit();
        agent.session("migrate", run);
        let end = agent.answer(&agent.session("current_step", run), json!({})).completes();
        assert_eq!(end.text.contains("Evidence: checked"), is_checked, "{end:?}");
    }
}
