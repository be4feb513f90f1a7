//! One entry of a run's history, in the shape that the template walks.

use serde_json::{Value, json};

use crate::model::engine::{Input, Sent};
use crate::model::run::{Event, EventKind, HistoryEntry};
use crate::model::words;

/// An answer or a step may have megabytes, and a page has many of them.
const SHOWN_CHARS: usize = 30_000;

pub fn entry(entry: &HistoryEntry) -> Value {
    let Event { seq, kind, node, task, trail, playbooks, playbooks_commit, .. } = &entry.event;
    let (style, title, value) = match kind {
        EventKind::Started { variables, .. } => {
            ("started", kind.summary(), (!variables.is_empty()).then(|| pretty(&variables.clone().into())))
        }
        EventKind::Stepped { input: Input::Answer(answer) } => {
            ("answered", "answered".to_owned(), Some(pretty(answer)))
        }
        EventKind::Rejected { input: Some(Input::Answer(answer)), .. } => {
            ("rejected", "rejected".to_owned(), Some(pretty(answer)))
        }
        EventKind::Rejected { .. } => ("rejected", "rejected".to_owned(), None),
        EventKind::VariablesSet { variables } => {
            ("other", "variables set".to_owned(), Some(pretty(&variables.clone().into())))
        }
        EventKind::Approved { .. } | EventKind::Unlocked => ("approved", kind.summary(), None),
        EventKind::Locked { .. } => ("waiting", "locked by the agent".to_owned(), None),
        EventKind::Stopped { .. } => ("stopped", kind.summary(), None),
        _ => ("other", kind.summary(), None),
    };
    let errors = match kind {
        EventKind::Rejected { errors, .. } => errors.as_slice(),
        _ => &[],
    };
    let gaps = trail.gaps.iter().map(|gap| format!("the step's text went without {gap}"));
    json!({
        "seq": seq,
        "time": entry.time,
        "kind": style,
        "title": title,
        "value": value,
        "errors": errors,
        "warnings": trail.failures.iter().cloned().chain(gaps).chain(trail.fallback_notices()).collect::<Vec<_>>(),
        "node": node,
        "through": trail.visited.split_last().map(|(_, before)| words::listed(before, 12)),
        "notifications": trail.sent.iter().map(notification).collect::<Vec<_>>(),
        "step": entry.text.as_deref().map(|text| step(text, task.as_deref())),
        "playbooks": playbooks,
        "playbookFallbacks": trail.playbook_fallbacks,
        "playbooksCommit": playbooks_commit,
    })
}

pub fn pretty(value: &Value) -> String {
    words::clip(&format!("{value:#}"), SHOWN_CHARS)
}

fn notification(Sent { node, text, delivery }: &Sent) -> Value {
    json!({"node": node, "text": text, "delivery": delivery})
}

/// The last step of a run has no task, and the first release of flowpin didn't keep it apart from the text.
fn step(text: &str, task: Option<&str>) -> Value {
    let first_paragraph = task.and_then(|task| task.split("\n\n").next());
    json!({"excerpt": first_paragraph.unwrap_or("what the agent was told"), "text": words::clip(text, SHOWN_CHARS)})
}
