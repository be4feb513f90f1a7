//! Gives each run one wait, moves its variables into its history, and fills in what the earliest events lack.
//!
//! This works on plain JSON, so that it goes on doing the same when the types change.

use serde_json::{Map, Value, json};

use super::Migrator;
use crate::adapters::store::database::{json, sql};
use crate::adapters::store::error::{Error, Result};

const PAGE: usize = 100;
/// Format 1 recorded who had caused an event only for some kinds.
const NOT_RECORDED: &str = "(not recorded)";

/// What a run's events say about the run.
#[derive(Default)]
struct History {
    /// The last event that changed its place or its variables.
    last_change: i64,
    /// The decision that the run hasn't moved on from.
    decision: Option<Value>,
    stop: Value,
    has_used_a_channel: bool,
}

pub async fn apply(database: &mut impl Migrator) -> Result<()> {
    let mut last = String::new();
    loop {
        let runs =
            database.rows(sql!("SELECT id, body FROM runs WHERE id > ?1 ORDER BY id LIMIT ?2", &last, PAGE)).await?;
        if runs.is_empty() {
            return Ok(());
        }
        for row in runs {
            last = row.text(0)?.to_owned();
            // A damaged row stays as it is, and must not keep every other run shut.
            if let Ok(run @ Value::Object(_)) = row.json(1) {
                convert_run(database, &last, run).await?;
            }
        }
    }
}

fn take(object: &mut Value, key: &str) -> Value {
    object.as_object_mut().and_then(|fields| fields.shift_remove(key)).unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

async fn convert_run(database: &mut impl Migrator, id: &str, mut run: Value) -> Result<()> {
    let history = convert_events(database, id).await?;
    let mut state = take(&mut run, "state");
    let mut settled = match settled_variables(database, id).await {
        Err(Error::Damaged(_)) => Vec::new().into_iter(),
        read => read?.into_iter(),
    };
    let (mut frames, mut whole, mut bytes) = (Vec::new(), Vec::new(), 0);
    for frame in items(&state["frames"]) {
        let (workflow, node, variables) = (&frame["workflow"], &frame["node"], &frame["variables"]);
        frames.push(json!({"workflow": workflow, "node": node}));
        let mut set = match (settled.next(), variables["settled"] == true) {
            (Some(layer), true) => layer,
            // With this frame missing from the whole, the run is reported as damaged, and doesn't go on with less.
            (None, true) => continue,
            (_, false) => Map::new(),
        };
        set.extend(variables["recent"].as_object().cloned().unwrap_or_default());
        bytes += variables["bytes"].as_u64().unwrap_or(0);
        whole.push(json!({"workflow": workflow, "node": node, "isNew": true, "set": set}));
    }
    let wait = wait(&mut run, &mut state);
    let standing = match run["status"].as_str() {
        Some("completed") if run["hasFailed"] == true => "failed",
        Some("completed") => "succeeded",
        Some("stopped") => "stopped",
        _ if waits_for_a_person(&wait) => "waiting",
        _ => "running",
    };
    let due_at = wait["until"].as_i64();
    for key in ["settledAt", "settledLog"] {
        take(&mut run, key);
    }
    run["state"] = json!({"frames": frames, "wait": wait});
    run["log"] = json!({"wholeAt": history.last_change, "bytes": bytes});
    run["advances"] = run["advances"].as_u64().unwrap_or(0).into();
    if standing == "stopped" && run["stopped"].is_null() {
        run["stopped"] = history.stop;
    }

    let (seq, version) = (history.last_change, run["version"].as_str().unwrap_or_default());
    let update = "UPDATE runs SET body = ?2, standing = ?3, version = ?4, due_at = ?5 WHERE id = ?1";
    database.rows(sql!(update, id, json(&run)?, standing, version, due_at)).await?;
    let change = json(&json!({"wholeAt": seq, "frames": whole}))?;
    database.rows(sql!("UPDATE events SET changes = ?3 WHERE run = ?1 AND seq = ?2", id, seq, change)).await?;
    if history.has_used_a_channel {
        database
            .rows(sql!("INSERT INTO meta (name, body) VALUES ('has channels', 'true') ON CONFLICT DO NOTHING"))
            .await?;
    }
    if seq > 0 {
        database.rows(sql!("INSERT INTO unconverted (run, seq) VALUES (?1, ?2)", id, seq)).await?;
    }
    Ok(())
}

/// For each frame, the variables that were stored apart: a whole, followed by its changes.
async fn settled_variables(database: &mut impl Migrator, id: &str) -> Result<Vec<Map<String, Value>>> {
    let whole = database.rows(sql!("SELECT body FROM settled WHERE run = ?1", id)).await?;
    let Some(whole) = whole.first() else { return Ok(Vec::new()) };
    let mut layers: Vec<Map<String, Value>> = whole.json(0)?;
    for row in database.rows(sql!("SELECT body FROM settled_changes WHERE run = ?1 ORDER BY seq", id)).await? {
        let changes: Vec<Value> = row.json(0)?;
        layers.resize_with(changes.len(), Map::new);
        for (layer, change) in layers.iter_mut().zip(changes) {
            if change["new"] == true {
                layer.clear();
            }
            layer.extend(change["set"].as_object().cloned().unwrap_or_default());
        }
    }
    Ok(layers)
}

/// Takes the six fields that made up a wait out of the run and its state. Null for a run that has ended.
fn wait(run: &mut Value, state: &mut Value) -> Value {
    let [question, remind_at, sent] = ["question", "remindAt", "sent"].map(|key| take(run, key));
    let [mut lock, gate, declined] = ["lock", "gate", "declined"].map(|key| take(state, key));
    if run["status"] != "running" {
        return Value::Null;
    }
    let mut wait = json!({"for": {"answer": {"gate": gate}}, "until": remind_at, "question": question});
    wait["sent"] = items(&sent).cloned().collect();
    let words = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let decline = declined.is_object().then(|| (words(&declined["by"]), words(&declined["remark"])));
    wait["notices"] = decline.iter().map(|(by, why)| format!("the request was declined by {by}: {why}")).collect();
    if lock.is_object() {
        let [opened_by, declined_by, remark] = ["openedBy", "declinedBy", "remark"].map(|key| take(&mut lock, key));
        let choices = [(declined_by, "declined"), (opened_by, "approved")];
        if let Some((by, choice)) = choices.into_iter().find(|(by, _)| by.is_string()) {
            lock["decision"] = json!({"by": by, "choice": choice, "remark": remark});
            wait["until"] = run["updatedAt"].clone();
        }
        wait["for"] = json!({"decision": {"lock": lock, "gate": gate}});
    }
    wait
}

fn waits_for_a_person(wait: &Value) -> bool {
    match wait["for"].get("decision") {
        Some(awaited) => awaited["lock"]["decision"].is_null(),
        None => !wait["question"].is_null() || !wait["for"]["answer"]["gate"].is_null(),
    }
}

async fn convert_events(database: &mut impl Migrator, id: &str) -> Result<History> {
    let (mut history, mut seq) = (History::default(), -1);
    loop {
        let select = "SELECT seq, body FROM events WHERE run = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3";
        let rows = database.rows(sql!(select, id, seq, PAGE)).await?;
        for row in &rows {
            seq = row.int(0)?;
            let Ok(stored @ Value::Object(_)) = row.json(1) else { continue };
            let event = history.convert(seq, stored.clone());
            if event != stored {
                database
                    .rows(sql!("UPDATE events SET body = ?3 WHERE run = ?1 AND seq = ?2", id, seq, json(&event)?))
                    .await?;
            }
        }
        if rows.len() < PAGE {
            return Ok(history);
        }
    }
}

impl History {
    fn convert(&mut self, seq: i64, mut event: Value) -> Value {
        if event["by"].is_null() {
            event["by"] = NOT_RECORDED.into();
        }
        let (kind, by) = (event["kind"].as_str().unwrap_or_default().to_owned(), event["by"].clone());
        match kind.as_str() {
            "approved" => self.decision = Some(json!({"by": by, "choice": kind, "remark": event["comment"]})),
            "declined" => self.decision = Some(json!({"by": by, "choice": kind, "remark": event["reason"]})),
            "stopped" => self.stop = json!({"by": by, "reason": event["reason"], "declined": false}),
            // With no decision before it, the step came with the PIN.
            "unlocked" => {
                event["decision"] = self.decision.take().unwrap_or(json!({"by": "PIN", "choice": "approved"}))
            }
            "stepped" | "rewound" => self.decision = None,
            "rejected" => convert_rejection(&mut event),
            _ => {}
        }
        self.has_used_a_channel |= items(&event["notifications"]).any(|sent| sent["status"] == "delivered");
        if kind == "rewound" || kind == "variables-set" || event.get("visited").is_some() {
            self.last_change = seq;
        }
        event
    }
}

/// Its errors were texts: either some of the form `field: message`, or one that said why the step was refused.
fn convert_rejection(event: &mut Value) {
    let mismatch = |text: &str| match text.split_once(": ").filter(|(field, _)| !field.contains(' ')) {
        Some((field, message)) => {
            let is_made_up = !field.contains('.') && message.starts_with("is not in the schema");
            json!({"field": field, "message": message, "property": field.split('.').next().filter(|_| !is_made_up)})
        }
        None => json!({"field": "", "message": text}),
    };
    let mismatches: Vec<Value> = items(&take(event, "errors")).filter_map(Value::as_str).map(mismatch).collect();
    match &mismatches[..] {
        [only] if only["field"] == "" => event["reason"] = only["message"].clone(),
        _ => event["mismatches"] = mismatches.into(),
    }
}
