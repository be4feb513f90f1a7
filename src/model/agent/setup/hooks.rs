//! flowpin's entries among a client's hooks.

use serde_json::{Value, json};

use super::{Setup, json};
use crate::model::agent::{Client, HOOK_COMMAND, Reply};
use crate::model::error::{Error, Result};
use crate::model::workflow::value::{Object, entries, items};

/// A hook gives the daemon up much sooner by itself.
const TIMEOUT_SECONDS: u32 = 10;

/// Each event, with the tools that it is for.
fn events(client: Client) -> Vec<(&'static str, Option<String>)> {
    let with_ours = |tool: &str| Some(format!("^({tool}|{}.*)$", client.tool_prefix()));
    let (before, after) = (with_ours(client.shell_tool()), with_ours(&format!(".*{}", client.question_tool())));
    match client {
        Client::Claude | Client::Codex => vec![
            ("SessionStart", None),
            ("UserPromptSubmit", None),
            ("PreToolUse", before),
            ("PostToolUse", after),
            ("Stop", None),
        ],
        Client::Copilot => vec![
            ("SessionStart", None),
            ("UserPromptSubmit", None),
            ("PreToolUse", before),
            ("PostToolUse", None),
            ("PreCompact", None),
            ("Stop", None),
        ],
        Client::Gemini => vec![
            ("SessionStart", None),
            ("BeforeAgent", None),
            ("BeforeTool", before),
            ("AfterTool", after),
            ("AfterAgent", None),
        ],
        Client::Cursor => {
            ["beforeSubmitPrompt", "beforeShellExecution", "beforeMCPExecution", "afterMCPExecution", "stop"]
                .map(|event| (event, None))
                .into()
        }
    }
}

/// A client takes some exit codes for a refusal, so a program that is missing or too old must not give one. The user
/// hears of that when a conversation starts.
fn command(client: Client, event: &str, Setup { server, program, .. }: &Setup) -> Result<String> {
    let quoted =
        |text: &str| Ok::<_, Error>(shlex::try_quote(text).map_err(Error::bug_in("quote a word"))?.into_owned());
    let missing =
        format!("The hooks of flowpin could not run. Install it, and try: flowpin connect {} --check", client.name());
    let otherwise = if event == "SessionStart" { Reply::TellUser(missing) } else { Reply::Nothing };
    let otherwise = match otherwise.text(client, event).trim_end() {
        "" => "true".to_owned(),
        json => format!("echo '{json}'"),
    };
    Ok(format!(
        "{} {HOOK_COMMAND} {} --server {} || {otherwise}",
        quoted(program)?,
        client.name(),
        quoted(&server.url)?
    ))
}

fn entry(client: Client, command: String, matcher: Option<String>) -> Value {
    let mut entry = match client {
        Client::Claude | Client::Codex => {
            json!({"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT_SECONDS}]})
        }
        Client::Gemini => {
            json!({"hooks": [{"name": "flowpin", "type": "command", "command": command, "timeout": TIMEOUT_SECONDS * 1_000}]})
        }
        Client::Copilot => json!({"type": "command", "bash": command, "timeoutSec": TIMEOUT_SECONDS}),
        Client::Cursor => json!({"command": command, "timeout": TIMEOUT_SECONDS}),
    };
    if let (Some(matcher), Some(fields)) = (matcher, entry.as_object_mut()) {
        fields.shift_insert(0, "matcher".to_owned(), matcher.into());
    }
    entry
}

/// The program of a hook that is flowpin's.
pub fn program_of(hook: &Value) -> Option<String> {
    let mut words = shlex::Shlex::new(hook["command"].as_str().or(hook["bash"].as_str())?);
    let (program, subcommand, client) = (words.next()?, words.next()?, words.next()?);
    let is_ours = Client::ALL.iter().any(|it| it.name() == client) && words.next()? == "--server";
    (subcommand == HOOK_COMMAND && is_ours).then_some(program)
}

pub fn program(settings: &Value) -> Option<String> {
    let all = entries(&settings["hooks"]).flat_map(|(_, list)| items(list));
    all.flat_map(|entry| items(&entry["hooks"]).iter().chain([entry])).find_map(program_of)
}

/// Nothing where the entry has only flowpin's hook.
fn without_ours(entry: &Value) -> Option<Value> {
    let others: Vec<&Value> = items(&entry["hooks"]).iter().filter(|hook| program_of(hook).is_none()).collect();
    if others.len() == items(&entry["hooks"]).len() {
        return program_of(entry).is_none().then(|| entry.clone());
    }
    let mut kept = entry.clone();
    kept["hooks"] = json!(others);
    (!others.is_empty()).then_some(kept)
}

pub fn edit(client: Client, settings: &mut Object, setup: Option<&Setup>) -> Result<()> {
    let has_version = matches!(client, Client::Copilot | Client::Cursor);
    if has_version && setup.is_some() {
        settings.entry("version").or_insert(json!(1));
    }
    json::within(settings, "hooks", |hooks| {
        for (event, matcher) in events(client) {
            let old = hooks.get(event).map_or(Some(Vec::new()), |list| list.as_array().cloned());
            let old = old.ok_or_else(|| Error::invalid(format!("its `hooks.{event}` is no list")))?;
            let mut missing =
                setup.map(|setup| command(client, event, setup)).transpose()?.map(|it| entry(client, it, matcher));
            // An entry keeps its place, since Codex trusts a hook by that.
            let kept = |entry: &Value| missing.take_if(|ours| ours == entry).or_else(|| without_ours(entry));
            let mut new: Vec<Value> = old.iter().filter_map(kept).collect();
            new.extend(missing);
            match new {
                _ if new == old => {}
                _ if new.is_empty() => drop(hooks.shift_remove(event)),
                _ => drop(hooks.insert(event.to_owned(), new.into())),
            }
        }
        Ok(())
    })?;
    if has_version && settings.len() == 1 {
        settings.shift_remove("version");
    }
    Ok(())
}
