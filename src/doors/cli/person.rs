//! Putting a task to the person at the terminal, one field of its answer at a time.

use std::io::IsTerminal;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::sync::Mutex;

use super::prelude::*;
use crate::model::engine::Prompt;
use crate::model::workflow::value::{self, Object};

/// Whoever has the lock asks, so questions don't mix.
pub struct Person(Mutex<Lines<BufReader<Stdin>>>);

impl Person {
    pub fn at_the_terminal() -> Option<Self> {
        std::io::stdin().is_terminal().then(|| Self(Mutex::new(BufReader::new(tokio::io::stdin()).lines())))
    }

    /// Nothing once they have ended their input. `faults` are those of their last answer.
    pub async fn answer(&self, heading: &str, prompt: &Prompt, faults: &[String]) -> Option<Value> {
        let mut lines = self.0.lock().await;
        // What was typed before the question is no answer to it.
        let _ = rustix::termios::tcflush(std::io::stdin(), rustix::termios::QueueSelector::IFlush);
        // Another question may have come between a wrong answer and this.
        output::aside(format!(
            "\n{heading}\n\n{}\n\nThis is for you to answer. Ctrl-D leaves the run waiting.",
            prompt.task
        ));
        if !faults.is_empty() {
            output::aside(format!("Your last answer to it was not accepted: {}", faults.join("; ")));
        }
        let schema: Value = prompt.schema.as_deref().and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        let mut answer = Object::new();
        for (name, shape) in value::entries(&schema["properties"]) {
            let is_required = value::strings(&schema["required"]).any(|required| required == name);
            output::aside(format!("{}:", question(name, shape, is_required)));
            let line = lines.next_line().await.ok()??;
            answer.extend(typed(line.trim(), shape).map(|given| (name.clone(), given)));
        }
        if value::entries(&schema["properties"]).next().is_none() {
            output::aside("Press Enter to go on:");
            lines.next_line().await.ok()??;
        }
        Some(answer.into())
    }
}

fn question(name: &str, shape: &Value, is_required: bool) -> String {
    let options =
        value::items(&shape["enum"]).iter().map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
    let form = match shape["type"].as_str() {
        _ if shape["enum"].is_array() => Some(options.collect::<Vec<_>>().join(", ")),
        Some("boolean") => Some("yes, no".to_owned()),
        Some("array" | "object") => Some("as JSON".to_owned()),
        _ => None,
    };
    let remarks = shape["description"].as_str().map(str::to_owned).into_iter().chain(form);
    let remarks: Vec<String> = remarks.chain((!is_required).then(|| "may be empty".to_owned())).collect();
    if remarks.is_empty() { name.to_owned() } else { format!("{name} ({})", remarks.join("; ")) }
}

/// An empty line leaves the field out.
fn typed(line: &str, shape: &Value) -> Option<Value> {
    Some(match (shape["type"].as_str(), line.to_lowercase().as_str()) {
        (_, "") => return None,
        (Some("boolean"), "y" | "yes") => true.into(),
        (Some("boolean"), "n" | "no") => false.into(),
        (Some("string"), _) => line.into(),
        _ => serde_json::from_str(line).unwrap_or_else(|_| line.into()),
    })
}
