//! A trial from a real run, as far as its history tells.

use serde_json::{Value, json};

use crate::model::change::rewrite;
use crate::model::engine::Input;
use crate::model::evidence::command;
use crate::model::run::{EventKind, HistoryEntry, RunSummary};
use crate::model::words;
use crate::model::workflow::syntax::Syntax;
use crate::model::workflow::trial::FOLDER;
use crate::model::workflow::value::Object;

const ENDING_CHARS: usize = 300;

pub struct Draft {
    /// In YAML.
    pub text: String,
    /// What its author still has to do.
    pub gaps: Vec<String>,
}

pub fn draft(name: &str, run: &RunSummary, history: &[HistoryEntry]) -> Draft {
    let events = || history.iter().filter(|entry| !entry.undone).map(|entry| &entry.event.kind);
    let (variables, note) = match events().next() {
        Some(EventKind::Started { variables, note, .. }) => (variables.clone(), note.as_ref()),
        _ => (Object::new(), None),
    };
    let commands = || {
        events().filter_map(
            |kind| if let EventKind::Executed { words, report } = kind { Some((words, report)) } else { None },
        )
    };
    let mut trial = json!({
        "description": format!("From run {}, which {}", run.execution_id, words::clip(&ending(run), ENDING_CHARS)),
        "workflow": run.workflow_id,
        "prompt": note.or(run.note.as_ref()).or(run.title.as_ref()).or(run.about.as_ref()).map_or("", String::as_str),
    });
    let mut gaps = vec!["see that `prompt` is all that the user asked for".to_owned()];
    if !variables.is_empty() {
        trial["variables"] = variables.into();
    }
    if let Some(commit) = commands().find_map(|(_, report)| report.commit) {
        (trial["repository"], trial["commit"]) = (json!("."), json!(commit));
        gaps.push("set `repository` to where the agent worked, and `commit` to one from before its work".to_owned());
    } else {
        trial["folder"] = json!(format!("{FOLDER}/{name}"));
        gaps.push(format!("put the files that the agent began with in `{FOLDER}/{name}`"));
    }
    // A command that the agent chose may be the very reason why the run went wrong.
    let authored = commands().map(|(words, _)| words).rfind(|words| words.iter().all(|word| !word.from_agent));
    trial["grade"] = json!(authored.map(|words| command::texts(words)).unwrap_or_default());
    gaps.push("write a `grade` that this run's work would fail, and put what it needs under `hidden`".to_owned());
    let person = person(history);
    if !person.is_empty() {
        trial["person"] = person.into();
    }
    let comments: String = gaps.iter().map(|gap| format!("# To do: {gap}.\n")).collect();
    Draft { text: comments + &rewrite(Syntax::Yaml, "", &trial), gaps }
}

fn ending(run: &RunSummary) -> String {
    if run.outcome.is_none() && run.stopped.is_none() { "was still open".to_owned() } else { run.verdict() }
}

/// By node, what people did at each visit.
fn person(history: &[HistoryEntry]) -> Object {
    let mut parts = Object::new();
    for [before, entry] in history.array_windows().filter(|[_, entry]| !entry.undone) {
        let action = match &entry.event.kind {
            EventKind::Stepped { input: Input::Answer(answer) } if entry.event.gate.is_some() => {
                json!({"input": answer})
            }
            // A lock that the agent had put on its own task leads nowhere.
            EventKind::Unlocked { decision, .. } if !decision.is_decline() && !entry.event.trail.visited.is_empty() => {
                json!({"approve": true})
            }
            EventKind::Declined { reason, .. } => json!({"decline": reason}),
            EventKind::Resumed
                if let Some(signal) = entry.event.trail.conclusions.first().and_then(|it| it.signal.as_ref()) =>
            {
                json!({"signal": signal.name, "failed": signal.failed, "data": signal.data})
            }
            _ => continue,
        };
        if let Value::Array(visits) = parts.entry(&before.event.node).or_insert(json!([])) {
            visits.push(action);
        }
    }
    parts
}
