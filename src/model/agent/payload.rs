//! What a client hands to a hook, as one of the few occasions that matter.

use serde_json::Value;

use super::Client;
use crate::model::ids::RunId;
use crate::model::run::conversation::{self, Happening};
use crate::model::run::issuing_event;
use crate::model::workflow::value::{entries, items};

/// The event with which `flowpin connect --check` tries a hook.
pub const PROBE: &str = "FlowpinCheck";
/// A client may put a few lines of its own before a tool's reply.
const LINES_BEFORE_A_STEP: usize = 8;
/// Clients report these as the user's prompt, though a subagent, a background command or Copilot's autopilot has sent them.
const MACHINE_MESSAGES: [&str; 6] = [
    "You have not yet marked the task as complete",
    "<task-notification",
    "<system_notification",
    "<teammate-message",
    "<cross-session-message",
    "<subagent_notification",
];

pub struct Payload {
    /// The client's id of the conversation.
    pub session: String,
    /// The client's name of the event, which some replies have to repeat.
    pub event: String,
    pub occasion: Occasion,
}

#[derive(Debug, PartialEq)]
pub enum Occasion {
    /// The agent is about to run this in its shell.
    Shell(String),
    /// It concerns one run, which is the conversation's from then on.
    InRun(RunId, Happening),
    /// It concerns whichever runs the conversation has.
    InConversation(Happening),
    /// For a client that has no event after compaction, the next tool's reply carries the task.
    Compacting,
    UsedTool,
    Probe,
}

impl Payload {
    /// Nothing for an event that is of no concern.
    pub fn read(client: Client, json: &Value) -> Option<Self> {
        let text = |key| json[key].as_str();
        let (event, session) = (text("hook_event_name")?, text("conversation_id").or(text("session_id"))?);
        let tool = text("tool_name").unwrap_or_default();
        let is_ours = tool.starts_with(&client.tool_prefix());
        let result = ["tool_response", "tool_result", "result_json"].iter().find_map(|key| json.get(key));
        let (input, result) = (unpacked(&json["tool_input"]), unpacked(result.unwrap_or_default()));
        let occasion = match event {
            PROBE => Occasion::Probe,
            "beforeShellExecution" => Occasion::Shell(text("command")?.to_owned()),
            "PreToolUse" | "BeforeTool" if tool == client.shell_tool() => {
                Occasion::Shell(input["command"].as_str()?.to_owned())
            }
            "PreToolUse" | "BeforeTool" | "beforeMCPExecution" if is_ours => answering(tool, &input)?,
            "PostToolUse" | "AfterTool" | "afterMCPExecution" => {
                match is_ours.then(|| run_of_step(&result)).flatten() {
                    Some(run) => Occasion::InRun(run, Happening::Shown),
                    None if is_question_tool(client, tool) && has_answer(&result) => {
                        Occasion::InConversation(Happening::UserSpoke)
                    }
                    None => Occasion::UsedTool,
                }
            }
            "UserPromptSubmit" | "BeforeAgent" | "beforeSubmitPrompt" if is_by_a_person(json) => {
                Occasion::InConversation(Happening::UserSpoke)
            }
            "Stop" | "AfterAgent" | "stop" if is_by_choice(json) => Occasion::InConversation(Happening::Stopping),
            "SessionStart" => Occasion::InConversation(Happening::Resumed),
            "PreCompact" => Occasion::Compacting,
            _ => return None,
        };
        Some(Self { session: session.to_owned(), event: event.to_owned(), occasion })
    }
}

/// Some clients give an object as its JSON text.
fn unpacked(value: &Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| value.clone())
}

/// Every string in a value. Its depth is bounded by the parser.
fn texts(value: &Value) -> Vec<&str> {
    let inner = items(value).iter().chain(entries(value).map(|(_, inner)| inner));
    value.as_str().into_iter().chain(inner.flat_map(texts)).collect()
}

/// An id also names a file, so nothing else may pass for one.
fn run_id(text: &str) -> Option<RunId> {
    let is_id = text.len() == 36 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    is_id.then(|| text.into())
}

/// A step is known by its two ids, under whichever names the tools take them. One without an attempt id is refused with
/// the open task, which no later event may report.
fn answering(tool: &str, arguments: &Value) -> Option<Occasion> {
    let texts = || entries(arguments).filter_map(|(_, value)| Some(value.as_str()?.trim()));
    let is_attempt = |text: &&str| {
        let is_random = |(_, end): (_, &str)| end.len() == 12 && end.bytes().all(|byte| byte.is_ascii_hexdigit());
        issuing_event(text).is_some() && text.split_once('-').is_some_and(is_random)
    };
    let attempt = texts().find(is_attempt).or(tool.ends_with("step").then_some(""))?.to_owned();
    Some(Occasion::InRun(texts().find_map(run_id)?, Happening::Answering { attempt }))
}

/// The run whose open task a reply gives.
fn run_of_step(result: &Value) -> Option<RunId> {
    texts(result).into_iter().find_map(|text| {
        let lines: Vec<&str> = text.lines().take(LINES_BEFORE_A_STEP + 3).collect();
        lines.windows(3).find_map(|header| {
            let is_open_step = header[1].starts_with("Step attempt ID: ") && header[2].starts_with("Workflow: ");
            run_id(header[0].strip_prefix("Process ID: ").filter(|_| is_open_step)?)
        })
    })
}

fn is_question_tool(client: Client, tool: &str) -> bool {
    tool.ends_with(client.question_tool()) && !tool.starts_with("mcp")
}

/// A question also comes back when it was dismissed, when it timed out, and when nobody is there.
fn has_answer(result: &Value) -> bool {
    if let Some(text) = result["text_result_for_llm"].as_str() {
        let is_reply = ["User responded", "User selected"].iter().any(|start| text.starts_with(start));
        return is_reply && !text.contains("The user is not available");
    }
    let result = result.get("llmContent").map_or_else(|| result.clone(), unpacked);
    let is_said = |text: &&str| !matches!(text.trim(), "" | "[No preference]");
    let is_dismissed = entries(&result["annotations"]).any(|(_, it)| it.get("unanswered").is_some());
    let has_words = ["answers", "response"].iter().any(|key| texts(&result[key]).iter().any(is_said));
    has_words && !is_dismissed && result["afkTimeoutMs"].is_null()
}

/// Gemini, Copilot and Cursor also report the reason of a held stop as a prompt.
fn is_by_a_person(json: &Value) -> bool {
    let prompt = json["prompt"].as_str().unwrap_or_default();
    let own = prompt.rsplit_once("</hook_context>").map_or(prompt, |(_, own)| own);
    let mut signs = MACHINE_MESSAGES.iter().chain([&conversation::SIGNATURE]);
    json["agent_id"].is_null() && !signs.any(|sign| own.contains(sign))
}

/// An agent that the user has interrupted, or that waits for its subagents, has not stopped early.
fn is_by_choice(json: &Value) -> bool {
    let has_subagents = items(&json["background_tasks"]).iter().any(|task| task["type"] == "subagent");
    !has_subagents && json["status"].as_str().is_none_or(|status| status == "completed")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const RUN: &str = "01a2cc5b-eeda-41e6-a7a7-cee4f87d6269";

    fn occasion(client: Client, event: &str, mut fields: Value) -> Option<Occasion> {
        (fields["hook_event_name"], fields["session_id"]) = (event.into(), "s".into());
        Payload::read(client, &fields).map(|payload| payload.occasion)
    }

    fn is_speech(occasion: Option<Occasion>) -> bool {
        occasion == Some(Occasion::InConversation(Happening::UserSpoke))
    }

    #[test]
    fn only_a_person_counts_as_the_user() {
        let prompted = |text: &str| is_speech(occasion(Client::Gemini, "BeforeAgent", json!({"prompt": text})));
        let own = format!("{} Go on", conversation::SIGNATURE);
        assert!(prompted("Yes") && prompted(&format!("<hook_context>{own}</hook_context>\n\nYes")));
        for text in [
            &own,
            "<task-notification>Done</task-notification>",
            "<system_notification>\nDone",
            "You have not yet marked the task as complete using the task_complete tool.",
        ] {
            assert!(!prompted(text), "{text}");
        }
        assert!(!is_speech(occasion(Client::Codex, "UserPromptSubmit", json!({"prompt": "Yes", "agent_id": "a"}))));
    }

    #[test]
    fn a_question_counts_once_it_is_answered() {
        for (client, result, is_answered) in [
            (Client::Claude, json!({"answers": {"Ship?": "Yes"}}), true),
            (Client::Claude, json!({"answers": {"Ship?": "Yes"}, "afkTimeoutMs": 60_000}), false),
            (Client::Claude, json!({"answers": {"Ship?": "[No preference]"}}), false),
            (Client::Codex, json!(r#"{"answers": {"ship": {"answers": ["Yes"]}}}"#), true),
            (Client::Codex, json!(r#"{"answers": {}}"#), false),
            (Client::Gemini, json!({"llmContent": r#"{"answers": {"0": "Yes"}}"#}), true),
            (Client::Gemini, json!({"llmContent": "User dismissed ask_user dialog without answering."}), false),
            (Client::Copilot, json!({"text_result_for_llm": "User selected: Yes"}), true),
            (Client::Copilot, json!({"text_result_for_llm": "User responded: The user is not available"}), false),
        ] {
            let fields = json!({"tool_name": client.question_tool(), "tool_response": result});
            assert_eq!(is_speech(occasion(client, "PostToolUse", fields)), is_answered, "{result}");
        }
    }

    #[test]
    fn a_run_that_is_only_mentioned_is_not_the_conversations() {
        let step = format!("Process ID: {RUN}\nStep attempt ID: 0-0123456789ab\nWorkflow: w@1.0.0");
        let after = |tool: &str, text: &str| {
            occasion(Client::Claude, "PostToolUse", json!({"tool_name": tool, "tool_response": [{"text": text}]}))
        };
        assert_eq!(after("mcp__flowpin__start", &step), Some(Occasion::InRun(RUN.into(), Happening::Shown)));
        assert_eq!(after("mcp__other__start", &step), Some(Occasion::UsedTool));
        assert_eq!(after("mcp__flowpin__notes", &json!({"value": step}).to_string()), Some(Occasion::UsedTool));
        assert_eq!(after("mcp__flowpin__start", &step.replace(RUN, "../../x")), Some(Occasion::UsedTool));
        let look =
            json!({"tool_name": "mcp__flowpin__session", "tool_input": {"action": "history", "executionId": RUN}});
        assert_eq!(occasion(Client::Claude, "PreToolUse", look), None);
    }
}
