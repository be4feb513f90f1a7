//! What a child run costs, among few siblings and among many.

use std::path::Path;

use serde_json::json;

use crate::client::{Connection, Daemon};
use crate::generate::{history, workflow};
use crate::measure::{in_turns, row, seconds};

fn parent(children: usize) -> String {
    let items: Vec<String> = (0..children).map(|number| format!("Task {number}: {}", "x".repeat(200))).collect();
    let parts = json!({"id": "parts", "type": "delegate", "graphId": "part", "each": {"task": "tasks"}, "limit": 4,
        "connections": {"success": "end", "failed": "end"}});
    json!({
        "metadata": {"name": "Parent", "version": "1.0.0", "description": "Delegates"},
        "variableRegistry": {"tasks": {"type": "array", "default": items}},
        "nodes": [{"id": "start", "type": "start", "connections": {"default": "parts"}}, parts, {"id": "end", "type": "end"}],
    })
    .to_string()
}

/// Milliseconds for each child, from the parent's start to its end.
async fn per_child((connection, children): &mut (Connection, usize)) -> f64 {
    let whole = seconds(async {
        let parent = connection.start(&format!("of-{children}")).await;
        for _ in 0..*children {
            let child = connection.claim().await;
            connection.finish(child).await;
        }
        let request = format!(r#"{{"action":"current_step","executionId":"{}"}}"#, parent.id);
        assert!(connection.call("session", &request).await.contains(&format!("{children} of {children} child")));
    });
    whole.await * 1e3 / *children as f64
}

pub async fn cost(scratch: &Path) {
    let mut part: serde_json::Value = serde_json::from_str(&workflow(10, 0)).expect("a workflow");
    part["variableRegistry"]["task"] = json!({"type": "string"});
    let files = [("part".into(), part.to_string()), ("of-20".into(), parent(20)), ("of-200".into(), parent(200))];
    let daemon = Daemon::start(&history(scratch.join("repo"), &files, 0).0);
    let mut parents = [(daemon.connect().await, 200), (daemon.connect().await, 20)];
    let [many, few] = in_turns(21, &mut parents, per_child).await;
    row("a child run among 200, with its share of the parent's work", many * 1e3, "among 20", few * 1e3, "µs");
}
