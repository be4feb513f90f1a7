//! One entry of a run's history, in the shape that the template walks.

use serde_json::{Value, json};

use crate::adapters::store::{Event, What};
use crate::model::engine::{Input, Sent};
use crate::model::words;
use crate::services::runs::HistoryEntry;

/// An answer or a step may have megabytes, and a page has many of them.
const SHOWN_CHARS: usize = 30_000;
const EXCERPT_CHARS: usize = 240;

pub fn entry(entry: &HistoryEntry) -> Value {
    let Event { seq, what, node, trail, playbooks, playbooks_commit, .. } = &entry.event;
    let (kind, title, value) = match what {
        What::Started { variables, .. } => {
            ("started", entry.summary(), (!variables.is_empty()).then(|| pretty(&variables.clone().into())))
        }
        What::Stepped { input: Input::Answer(answer) } => ("answered", "answered".to_owned(), Some(pretty(answer))),
        What::Rejected { input: Some(Input::Answer(answer)), .. } => {
            ("rejected", "rejected".to_owned(), Some(pretty(answer)))
        }
        What::Rejected { .. } => ("rejected", "rejected".to_owned(), None),
        What::VariablesSet { variables } => {
            ("other", "variables set".to_owned(), Some(pretty(&variables.clone().into())))
        }
        What::Approved { .. } | What::Unlocked => ("approved", entry.summary(), None),
        What::Locked { .. } => ("waiting", "locked by the agent".to_owned(), None),
        What::Stopped { .. } => ("stopped", entry.summary(), None),
        _ => ("other", entry.summary(), None),
    };
    let errors = match what {
        What::Rejected { errors, .. } => errors.as_slice(),
        _ => &[],
    };
    let gaps = trail.gaps.iter().map(|gap| format!("the step's text went without {gap}"));
    json!({
        "seq": seq,
        "time": entry.time,
        "kind": kind,
        "title": title,
        "value": value,
        "errors": errors,
        "warnings": trail.failures.iter().cloned().chain(gaps).collect::<Vec<_>>(),
        "node": node,
        "through": trail.visited.split_last().map(|(_, before)| words::listed(before, 12)),
        "notifications": trail.sent.iter().map(notification).collect::<Vec<_>>(),
        "step": entry.text.as_deref().map(step),
        "playbooks": playbooks,
        "playbooksCommit": playbooks_commit,
    })
}

pub fn pretty(value: &Value) -> String {
    words::clip(&format!("{value:#}"), SHOWN_CHARS)
}

fn notification(Sent { node, text, delivery }: &Sent) -> Value {
    json!({"node": node, "text": text, "delivery": delivery})
}

/// The text that the agent was given, without the ids at its top, which the page has already.
fn step(text: &str) -> Value {
    let body = text.split_once("\n\n").map_or(text, |(_, body)| body);
    let task = body.split_once("Your next task: ").map(|(_, task)| task.split("\n\n").next().unwrap_or(task));
    let excerpt = task.or(body.split("\n\n").find(|part| !part.starts_with("NOTIFICATION: "))).unwrap_or(body);
    json!({"excerpt": words::clip(excerpt, EXCERPT_CHARS), "text": words::clip(body, SHOWN_CHARS)})
}
