//! How much is known of a success: in runs, in the figures, and in the report of a change.

use super::*;

fn testing() -> Value {
    let jump = json!({"id": "jump", "type": "teleport", "hint": "Lost?", "directive": "Jump", "connections": {"success": "green"}});
    let green = with(running("green", json!(["test", "-e", "fixed"]), "after"), "/connections/failed", json!("green"));
    flow(&[green, jump, ask("after", "After")])
}

#[test]
fn stats_count_the_evidence_and_each_commands_failures_through_subgraphs_and_rewinds() {
    let repo = Repo::with(&flow(&[ask("first", "First"), call("child")]));
    let child = with(testing(), "/nodes/1/connections/error", json!("after"));
    repo.put("child", &child).commit();
    let (team, project) = (Team::serving(repo, ""), project());
    let agent = team.client("agent");
    let start = || agent.answer(&agent.start("w"), json!({}));
    let step = project.exec(&project.exec(&start()).exits(1).step()).exits(1).step();
    agent.answer(&project.write("fixed", "").exec(&step).ok().step(), json!({})).says("Evidence: checked");

    // A pass counts for nothing once the run has been at the command again, whether by a teleport or by a rewind.
    for go_back in [
        |agent: &Client, step: &Reply| agent.answer(&agent.call("step", step.teleport("jump")), json!({})),
        |agent: &Client, step: &Reply| rewind(agent, step, "green"),
    ] {
        let again = go_back(&agent, &project.exec(&start()).ok().step());
        agent.answer(&agent.answer(&again, json!({"cannotRun": "Tired"})), json!({})).completes();
    }
    let passed = project.exec(&start()).ok().step();
    agent.answer(&rewind(&agent, &passed, "after"), json!({})).says("Evidence: checked");

    let figures = team.flowpin("root", "stats w --format json").ok().json()["versions"][0].take();
    assert_eq!(figures["evidence"], json!({"claimed": 2, "checked": 2, "confirmed": 0}));
    assert_eq!([&figures["nodes"][0]["id"], &figures["nodes"][0]["failures"]], [&json!("child/green"), &json!(2)]);
    team.flowpin("root", "runs list").ok().says("checked").says("claimed");
}

#[test]
fn a_report_leads_with_weaker_evidence_and_that_is_major() {
    let repo = Repo::with(&flow(&[call("child")]));
    repo.put("child", &testing()).commit();
    for (at, to) in [
        ("/nodes/1/connections/error", "after"),
        ("/nodes/1/connections/failed", "end"),
        ("/nodes/2/connections/success", "after"),
    ] {
        repo.put("child", &with(testing(), at, json!(to)));
        let report = repo.flowpin("diff").ok().says("w can now succeed on weaker evidence").stdout;
        assert!(
            report.starts_with("child can now succeed on weaker evidence: `claimed`, where it took `checked`"),
            "{report}"
        );
        let change = repo.flowpin("diff --format json").json()["workflows"][0].take();
        assert_eq!(
            [&change["bump"], &change["weakerEvidence"]],
            [&json!("major"), &json!({"from": "checked", "to": "claimed"})]
        );
        repo.flowpin("diff --format markdown").says("## Workflow changes\n\n### Weaker evidence");
    }
    repo.put("child", &with(testing(), "/nodes/1/timeout", json!("1h")));
    assert!(!repo.flowpin("diff").ok().says("minor").stdout.contains("weaker"));

    repo.git("checkout .").ok();
    let changes = json!({"updateNodes": [{"nodeId": "green", "changes": {"connections": {"passed": "after", "failed": "after"}}}]});
    let edit = json!({"action": "edit", "workflowId": "child", "changes": changes});
    repo.serve().client().call("manage", edit).refuses("weaker evidence");
}
