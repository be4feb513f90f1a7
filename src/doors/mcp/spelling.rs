//! From what an agent sent to the arguments that an action takes, so that a slip does no harm.
//!
//! Another spelling or a well-known other name of an argument is that argument. An empty value is a filler, and counts as
//! absent. What is left over is ignored and reported, unless losing it would make a write do what wasn't meant.

use serde_json::Value;

use super::args::{Slot, Type};
use super::definition::OfferedAction;
use crate::model::error::{Error, Result};
use crate::model::words;
use crate::model::workflow::value::{Object, entries, says_nothing};

/// Each argument with the names that agents also give it. One counts where the action takes no argument of that name.
const OTHER_NAMES: &[(&str, &str)] = &[
    ("executionId", "processId runId id"),
    ("processId", "executionId runId id"),
    ("attemptId", "stepAttemptId attempt"),
    ("startAttemptId", "attemptId"),
    ("input", "answer answers inputs response result output data payload"),
    ("teleportTo", "teleport jumpTo"),
    ("workflowId", "workflow workflowName slug id"),
    ("variables", "vars input inputs initialData context params"),
    ("parentExecutionId", "parent parentId parentProcessId parentRunId"),
    ("dryRun", "dry isDryRun preview simulate validateOnly checkOnly whatIf"),
    ("branch", "proposal branchName"),
    ("expectedCommit", "baseCommit ifMatch"),
    ("message", "commitMessage reason"),
    ("changes", "patch edits"),
    ("nodeId", "node"),
    ("variableName", "name variable"),
    ("variableValue", "value"),
    ("names", "variables"),
    ("taskTitle", "title"),
    ("reminderText", "text reminder"),
    ("name", "playbook playbookName"),
    ("content", "body text"),
    ("value", "content text"),
    ("search", "query"),
    ("keySearch", "search query"),
    ("query", "search"),
    ("limit", "pageSize"),
    ("offset", "nextOffset"),
];
/// Other names that can mean nothing else, so they count also beside the argument itself.
const UNMISTAKABLE: [&str; 3] = ["executionId", "processId", "variables"];
/// These hold a write back or send it elsewhere, so a write that can't honour one is refused.
const SAFEGUARDS: [&str; 5] = ["dryRun", "branch", "expectedCommit", "expectedRevision", "action"];
/// These say which version is meant, which belongs behind the `@` of a `workflowId`.
const PINS: [&str; 7] = ["version", "workflowVersion", "pin", "channel", "commit", "ref", "branch"];
/// Moira's switches for checks that flowpin never makes.
const ALWAYS_MET: [&str; 2] = ["skipTelegramCheck", "skipNotificationCheck"];

/// What clients and models write for "nothing", in any letter case.
const NOTHING: [&str; 5] = ["null", "undefined", "none", "nil", "n/a"];

/// Whether two names differ at most in case, and in `_` or `-` between their words.
pub fn is_spelled(given: &str, name: &str) -> bool {
    let letters = |text| str::bytes(text).filter(|byte| !b"_- ".contains(byte)).map(|byte| byte.to_ascii_lowercase());
    letters(given).eq(letters(name))
}

fn is_called(given: &str, name: &str) -> bool {
    let other_names = OTHER_NAMES.iter().filter(|(own, _)| *own == name).flat_map(|(_, others)| others.split(' '));
    std::iter::once(name).chain(other_names).any(|it| is_spelled(given, it))
}

fn is_word_for_nothing(text: &str) -> bool {
    NOTHING.iter().any(|word| text.trim().eq_ignore_ascii_case(word))
}

/// Whether a value is what a client fills an unused argument of this type with. `None` stands for any type.
fn is_filler(value: &Value, kind: Option<Type>) -> bool {
    match (value, kind) {
        (Value::Null, _) => true,
        (Value::String(text), _) if is_word_for_nothing(text) => true,
        (Value::Object(fields), _) => fields.is_empty(),
        (Value::String(text), Some(Type::Text | Type::Workflow | Type::Any | Type::OneOf(_))) => text.trim().is_empty(),
        (Value::String(text), Some(Type::Object)) => ["", "{}"].contains(&text.trim()),
        (Value::String(text), _) => match serde_json::from_str::<Value>(text) {
            Ok(parsed) => !parsed.is_string() && is_filler(&parsed, kind),
            Err(_) => text.trim().is_empty(),
        },
        // An answer may be any value, and the number of a history's entry may stand for a text.
        (_, Some(Type::Object)) | (Value::Number(_), Some(Type::Text | Type::Workflow | Type::Any)) => false,
        (Value::Number(number), _) => number.as_f64() == Some(0.0),
        (Value::Bool(flag), _) => !flag,
        (Value::Array(items), _) => items.iter().all(|item| item == "" || says_nothing(item)),
    }
}

pub struct Sorted {
    pub slots: Vec<Slot>,
    pub strays: Strays,
}

/// The names that nothing takes: those with a value, and those with an empty one.
#[derive(Default)]
pub struct Strays {
    pub ignored: Vec<String>,
    pub empty: Vec<String>,
}

pub fn sort(sent: Object, action: &OfferedAction) -> Result<Sorted> {
    let mut slots: Vec<_> =
        action.info.arguments.iter().map(|argument| Slot { argument, given: None, filler: None }).collect();
    let mut others = Vec::new();
    for (key, value) in sent {
        let is_this_action = is_spelled(&key, "action") && value.as_str().is_some_and(|it| is_spelled(it, action.name));
        match slots.iter_mut().find(|slot| is_spelled(&key, &slot.argument.name)) {
            Some(slot) => take(slot, &key, value)?,
            None if is_this_action || ALWAYS_MET.iter().any(|name| is_spelled(&key, name)) => {}
            None => others.push((key, value)),
        }
    }
    let (mut strays, mut left_over) = (Strays::default(), Vec::new());
    for (key, value) in others {
        match slots.iter_mut().find(|slot| is_meant(slot, &key, &value)) {
            Some(slot) => take(slot, &key, value)?,
            None if is_filler(&value, None) => strays.empty.push(key),
            None => left_over.push((key, value)),
        }
    }
    for (key, value) in left_over {
        if let Some(spec) = workflow_of(&mut slots).filter(|_| PINS.iter().any(|name| is_spelled(&key, name))) {
            add_pin(spec, &key, &value)?;
            continue;
        }
        if action.info.writes {
            refuse_if_lost(action, &slots, &key, &value)?;
        }
        strays.ignored.push(key);
    }
    Ok(Sorted { slots, strays })
}

fn take(slot: &mut Slot, key: &str, value: Value) -> Result<()> {
    let name = &slot.argument.name;
    // A node or a note may well be called `none`, and an answer may be that word.
    let is_needed = slot.argument.is_required || name == "input";
    let is_meant_as_a_word = is_needed && !says_nothing(&value) && value.as_str().is_some_and(is_word_for_nothing);
    if is_filler(&value, Some(slot.argument.kind)) && !is_meant_as_a_word {
        slot.filler.get_or_insert(value);
    } else if slot.given.as_ref().is_none_or(|given| *given == value) {
        slot.given = Some(value);
    } else {
        let message = format!("`{}` is another name of `{name}`, and the two differ", words::clip(key, 60));
        return Err(Error::invalid(message).hint(format!("send only `{name}`")));
    }
    Ok(())
}

/// Whether a key is another name of this argument. Where that is given too, the key may mean something else.
fn is_meant(slot: &Slot, key: &str, value: &Value) -> bool {
    let fits = match slot.argument.kind {
        Type::Any => true,
        _ if is_filler(value, None) => false,
        Type::Text | Type::Workflow => value.is_string() || value.is_number(),
        // `result: false` may well be a field of the answer.
        Type::Object => value.is_object() || value.is_string(),
        _ => true,
    };
    let is_open = slot.given.is_none() || UNMISTAKABLE.iter().any(|name| is_spelled(key, name));
    fits && is_open && is_called(key, &slot.argument.name)
}

/// The text of the `workflowId`, where the action has one that a pin may follow.
fn workflow_of(slots: &mut [Slot]) -> Option<&mut String> {
    let is_it = |slot: &&mut Slot| slot.argument.kind == Type::Workflow && slot.argument.name == "workflowId";
    match &mut slots.iter_mut().find(is_it)?.given {
        Some(Value::String(spec)) => Some(spec),
        _ => None,
    }
}

fn add_pin(spec: &mut String, key: &str, value: &Value) -> Result<()> {
    let pin = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
    match spec.split_once('@') {
        None if pin == "latest" => {}
        None => *spec = format!("{spec}@{pin}"),
        Some((_, own)) if own == pin => {}
        Some(_) => {
            let message = format!("`workflowId` has a pin already, and `{key}` names another");
            return Err(Error::invalid(message).hint("send only `workflowId`, as `<id>@<version>`"));
        }
    }
    Ok(())
}

fn refuse_if_lost(action: &OfferedAction, slots: &[Slot], key: &str, value: &Value) -> Result<()> {
    let shown = words::clip(key, 60);
    let refuse = |why: String, hint: String| Err(Error::invalid(format!("{why}, so nothing was done")).hint(hint));
    if let Some(safeguard) = SAFEGUARDS.iter().find(|name| is_called(key, name)) {
        return match action.info.takes(safeguard) {
            true => refuse(format!("`{shown}` is not an argument"), format!("send only `{safeguard}`")),
            false => refuse(
                format!("`{}` can't honour `{shown}`", action.info.name),
                "leave it out if the call is meant to take effect as it is".to_owned(),
            ),
        };
    }
    let name = |slot: &Slot| slot.argument.name.as_str();
    let is_wrapped = |(inner, value): &(&String, &Value)| {
        !is_filler(value, None) && slots.iter().map(name).chain(["dryRun"]).any(|name| is_spelled(inner, name))
    };
    if let Some((inner, _)) = entries(value).find(is_wrapped) {
        return refuse(format!("`{inner}` stands inside `{shown}`"), "send it as an argument of its own".to_owned());
    }
    let is_known = action.tool.arguments().any(|argument| is_spelled(key, &argument.name));
    let absent = slots.iter().filter(|slot| slot.given.is_none()).map(name);
    let is_typo_of = |name: &&str| !is_known && strsim::osa_distance(&key.to_lowercase(), &name.to_lowercase()) <= 2;
    match words::nearest(key, absent).filter(is_typo_of) {
        Some(near) => refuse(format!("`{shown}` is not an argument"), format!("did you mean `{near}`?")),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::doors::mcp::lists::ToolList;

    fn sorted(list: ToolList, tool: &str, sent: &Value) -> Result<(Value, Vec<String>)> {
        let sent = sent.as_object().unwrap();
        let action = list.offer(tool).unwrap().action(sent)?;
        let Sorted { slots, strays } = sort(sent.clone(), action)?;
        let given = slots.into_iter().filter_map(|slot| Some((slot.argument.name.clone(), slot.given?)));
        Ok((given.collect(), strays.ignored))
    }

    /// A real value of a type, and the fillers.
    fn samples(kind: Type) -> (Value, Vec<Value>) {
        match kind {
            Type::Text | Type::Workflow | Type::Any | Type::OneOf(_) => (json!("a"), vec![json!(""), json!(" ")]),
            Type::Number => (json!(2), vec![json!(0), json!("0")]),
            Type::Flag => (json!(true), vec![json!(false), json!("false")]),
            Type::Object => (json!({"a": 1}), vec![json!({}), json!("{}")]),
            Type::Texts => (json!(["a"]), vec![json!([]), json!([""])]),
        }
    }

    #[test]
    fn every_action_reads_other_spellings_and_no_fillers() {
        let words = |name: &str, gap: &str| {
            name.chars().map(|c| if c.is_uppercase() { format!("{gap}{c}") } else { c.into() }).collect::<String>()
        };
        for list in [ToolList::Separate, ToolList::Grouped] {
            for (offer, action) in
                list.offers().iter().flat_map(|offer| offer.actions.iter().map(move |it| (offer, it)))
            {
                let taken = || action.info.arguments.iter();
                let expected: Value = taken().map(|it| (&it.name, samples(it.kind).0)).collect();
                let spellings: [&dyn Fn(&str) -> String; 3] =
                    [&|it| words(it, "_").to_lowercase(), &|it| words(it, "-").to_lowercase(), &|it| it.to_uppercase()];
                for (round, spell) in spellings.into_iter().enumerate() {
                    let offered = offer.arguments_for(&crate::model::access::Caller::local());
                    let filler = |kind| samples(kind).1.get(round).cloned().unwrap_or(json!("null"));
                    let mut sent: Value = offered.iter().map(|it| (&it.name, filler(it.kind))).collect();
                    sent[spell("action")] = spell(action.name).into();
                    assert_eq!(sorted(list, offer.name, &sent).unwrap(), (json!({}), vec![]), "{sent}");
                    taken().for_each(|it| sent[spell(&it.name)] = samples(it.kind).0);
                    assert_eq!(sorted(list, offer.name, &sent).unwrap(), (expected.clone(), vec![]), "{sent}");
                }
            }
        }
    }

    #[test]
    fn other_names_are_those_of_arguments() {
        let arguments = || crate::doors::mcp::tools::TOOLS.iter().flat_map(|tool| tool.arguments());
        OTHER_NAMES.iter().for_each(|(name, _)| assert!(arguments().any(|it| it.name == *name), "{name}"));
    }

    #[test]
    fn a_plain_intent_is_honoured_or_refused_and_the_rest_is_reported() {
        let sorted = |tool, sent| sorted(ToolList::Separate, tool, &sent);
        for (tool, sent, given) in [
            ("step", json!({"execution_id": "r", "answer": {"a": 1}}), json!({"processId": "r", "input": {"a": 1}})),
            (
                "start",
                json!({"workflow": "w", "version": "1.0.0", "skipTelegramCheck": true}),
                json!({"workflowId": "w@1.0.0"}),
            ),
            ("manage", json!({"action": "get", "workflowId": "w", "version": "^1"}), json!({"workflowId": "w@^1"})),
            ("manage", json!({"action": "edit", "preview": true, "dryRun": false}), json!({"dryRun": true})),
            ("session", json!({"action": "rewind", "to": 0}), json!({"to": 0})),
        ] {
            assert_eq!(sorted(tool, sent).unwrap(), (given, vec![]));
        }
        for (tool, sent, reason) in [
            ("notes", json!({"action": "delete", "key": "k", "dry_run": true}), "can't honour `dry_run`"),
            ("step", json!({"processId": "r", "action": "stop-execution"}), "can't honour `action`"),
            ("manage", json!({"action": "edit", "dryRum": true}), "did you mean `dryRun`"),
            ("manage", json!({"action": "edit", "options": {"dry_run": true}}), "stands inside `options`"),
            ("start", json!({"workflowId": "w@1.0.0", "version": "2.0.0"}), "has a pin already"),
            ("session", json!({"action": "stop-execution", "executionId": "a", "processId": "b"}), "the two differ"),
        ] {
            let error = sorted(tool, sent).err().unwrap().to_string();
            assert!(error.contains(reason), "{error}");
        }
        assert_eq!(sorted("list", json!({"sort": "name", "dryRun": true})).unwrap().1, ["sort", "dryRun"]);
        assert_eq!(sorted("step", json!({"input": {"a": 1}, "result": "fine"})).unwrap().1, ["result"]);
    }
}
