//! The entries of a run's history, in the shape that the template walks.

use serde_json::{Value, json};

use crate::model::engine::{Input, Sent};
use crate::model::run::{Event, EventKind, HistoryEntry};
use crate::model::words;

/// An answer or a step may have megabytes, and a page has many of them.
const SHOWN_CHARS: usize = 30_000;

/// `asked` is where the run stood before the entry.
pub fn entry(entry: &HistoryEntry, asked: Option<&str>) -> Value {
    let event @ Event { seq, kind, node, task, trail, playbooks, playbooks_commit, .. } = &entry.event;
    let credited = |what: &str| format!("{what}{}", event.credit());
    let (style, title, value) = match kind {
        EventKind::Started { variables, .. } => {
            ("started", event.summary(), (!variables.is_empty()).then(|| pretty(&variables.clone().into())))
        }
        EventKind::Stepped { input: Input::Answer(answer) } => ("answered", credited("answered"), Some(pretty(answer))),
        EventKind::Rejected { input: Some(Input::Answer(answer)), .. } => {
            ("rejected", credited("rejected answer"), Some(pretty(answer)))
        }
        EventKind::Rejected { .. } => ("rejected", credited("rejected call"), None),
        EventKind::VariablesSet { variables } => {
            ("other", credited("variables set"), Some(pretty(&variables.clone().into())))
        }
        EventKind::Executed { report, .. } => {
            ("answered", event.summary(), Some(words::clip(&report.output, SHOWN_CHARS)))
        }
        EventKind::Approved { .. } => ("approved", event.summary(), None),
        EventKind::Declined { .. } => ("declined", event.summary(), None),
        EventKind::Locked { .. } => ("waiting", credited("locked"), None),
        EventKind::Rewound { .. } => ("rewound", event.summary(), None),
        EventKind::Stopped { .. } => ("stopped", event.summary(), None),
        _ => ("other", event.summary(), None),
    };
    let is_about_the_task = kind.lock().is_some()
        || matches!(
            kind,
            EventKind::Stepped { .. } | EventKind::Rejected { .. } | EventKind::Executed { .. } | EventKind::Resumed
        );
    let gaps = trail.gaps.iter().map(|gap| format!("the step's text went without {gap}"));
    json!({
        "seq": seq,
        "time": entry.time,
        "kind": style,
        "title": title,
        "about": asked.filter(|_| is_about_the_task),
        "undone": entry.undone,
        "isRewindTarget": entry.is_rewind_target,
        "value": value,
        "usage": event.usage.as_ref().map(ToString::to_string),
        "conclusions": trail.conclusions,
        "errors": kind.faults(),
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

fn pretty(value: &Value) -> String {
    words::clip(&format!("{value:#}"), SHOWN_CHARS)
}

fn notification(Sent { node, text, delivery }: &Sent) -> Value {
    json!({"node": node, "text": text, "delivery": delivery})
}

/// Not every step has a task: the last of a run has none.
fn step(text: &str, task: Option<&str>) -> Value {
    let first_paragraph = task.and_then(|task| task.split("\n\n").next());
    json!({"excerpt": first_paragraph.unwrap_or("what the agent was told"), "text": words::clip(text, SHOWN_CHARS)})
}
