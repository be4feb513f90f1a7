//! What the hooks of an agent's client add to its turn.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::client::{Daemon, program};
use crate::generate::{history, workflow};
use crate::measure::{median, milliseconds, row};

const TURNS: usize = 101;

/// Through a shell, as a client runs it.
fn hook(home: &Path, arguments: &str, event: &Value) -> String {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("\"$0\" {arguments} || true")]).arg(program().get_program());
    shell.env("XDG_STATE_HOME", home).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut shell = shell.spawn().expect("a shell");
    let _ = write!(shell.stdin.take().expect("a pipe"), "{event}");
    String::from_utf8_lossy(&shell.wait_with_output().expect("it ends").stdout).into_owned()
}

pub async fn per_turn(scratch: &Path) {
    let daemon = Daemon::start(&history(scratch.join("hooks"), &[("small".into(), workflow(10, 0))], 0).0);
    let (mut connection, arguments) = (daemon.connect().await, format!("agent-hook claude --server {}", daemon.url()));
    let mut run = connection.start("small").await;
    let [mut of_a_step, mut of_a_turn, mut without_a_run, mut floor] = [const { Vec::new() }; 4];
    for _ in 0..TURNS {
        connection.step(&mut run).await;
        let send = |session: &str, name: &str| {
            let step = format!("Process ID: {}\nStep attempt ID: {}\nWorkflow: small", run.id, run.attempt);
            let event = json!({
                "hook_event_name": name, "session_id": session, "prompt": "Go on", "tool_name": "mcp__flowpin__step",
                "tool_input": {"processId": run.id, "attemptId": run.attempt}, "tool_response": [{"text": step}],
            });
            hook(scratch, &arguments, &event)
        };
        of_a_step.push(milliseconds(|| assert_eq!(send("a", "PreToolUse") + &send("a", "PostToolUse"), "")));
        of_a_turn
            .push(milliseconds(|| assert!((send("a", "UserPromptSubmit") + &send("a", "Stop")).contains("block"))));
        without_a_run.push(milliseconds(|| assert_eq!(send("b", "UserPromptSubmit") + &send("b", "Stop"), "")));
        floor.push(milliseconds(|| (0..2).for_each(|_| drop(hook(scratch, "--version", &Value::Null)))));
    }
    for (work, samples) in [
        ("both hooks of a turn, with its stop held", of_a_turn),
        ("both hooks of a turn without a run", without_a_run),
        ("both hooks of a step", of_a_step),
    ] {
        row(work, median(samples), "`flowpin --version` twice", median(floor.clone()), "ms");
    }
}
