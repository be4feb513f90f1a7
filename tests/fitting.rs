//! What a new version does to open runs, and how the console shows it.

use serde_json::json;

use crate::support::*;

#[test]
fn a_run_stays_where_a_teleport_or_a_failure_would_print_an_unset_variable() {
    let old = flow(&[ask("one", "One"), ask("two", "Two")]);
    let repo = Repo::with(&old);
    let daemon = repo.serve();
    let client = daemon.client();
    let run = client.answer(&client.start("w"), json!({"said": "a"}));

    let asks_more = with(old, "/nodes/1/inputSchema/properties/extra", json!({"type": "string"}));
    let adding = |workflow: &serde_json::Value, node| {
        let mut workflow = workflow.clone();
        workflow["nodes"].as_array_mut().unwrap().push(node);
        workflow
    };
    let jump = |text: &str| json!({"id": "jump", "type": "teleport", "hint": "To hurry", "directive": text, "connections": {"success": "end"}});
    let may_fail = with(asks_more.clone(), "/nodes/2/expressions", json!(["half = said / 2"]));
    let may_fail = with(may_fail, "/nodes/2/connections/error", json!("sorry"));
    let sorry =
        json!({"id": "sorry", "type": "agent-directive", "directive": "{{half}}", "connections": {"success": "end"}});

    let migrate = || repo.flowpin(&format!("runs migrate {}", run.id()));
    repo.put("w", &adding(&asks_more, jump("{{extra}}"))).commit();
    migrate().exits(1).says("after a teleport, `jump` reads `extra`, which this run has not set");
    repo.put("w", &adding(&may_fail, sorry)).commit();
    migrate().exits(1).says("after an `error` connection, `sorry` reads `half`, which this run has not set");
    repo.put("w", &adding(&asks_more, jump("{{one.said}}"))).commit();
    migrate().ok().says("moved");
}

#[test]
fn a_renamed_node_is_renamed_in_the_diff_and_in_the_picture() {
    let repo = Repo::with(&flow(&[ask("draft", "Write it.")]));
    let from = repo.head();
    let to = repo.put("w", &flow(&[ask("write", "Write it.")])).commit();
    repo.flowpin(&format!("diff {from} {to}")).ok().says("renamed `draft` to `write`");

    let daemon = repo.serve();
    let (status, page) = daemon.client().get(&format!("/compare?from={from}&to={to}"));
    assert_eq!(status, 200, "{page}");
    assert!(page.contains("node directive renamed"), "{page}");
    assert!(!page.contains("node directive removed"), "{page}");
}
