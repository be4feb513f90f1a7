//! A hook's answer, in the form that each client reads.

use serde_json::json;

use super::Client;

#[derive(Debug, PartialEq)]
pub enum Reply {
    Nothing,
    /// The tool call doesn't happen, and the agent is told why.
    Deny(String),
    /// The agent doesn't stop, and is told why.
    Hold(String),
    TellAgent(String),
    TellUser(String),
}

impl Reply {
    /// `event` is the client's name of the event that this answers. No reply allows a call, since that is the user's to do.
    pub fn text(&self, client: Client, event: &str) -> String {
        use Client::*;
        let json = match (self, client) {
            (Self::Deny(why), Claude | Codex) => json!({"hookSpecificOutput":
                {"hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": why}}),
            (Self::Deny(why), Gemini) => json!({"decision": "deny", "reason": why}),
            (Self::Deny(why), Copilot) => json!({"permissionDecision": "deny", "permissionDecisionReason": why}),
            (Self::Deny(why), Cursor) => json!({"permission": "deny", "agent_message": why, "user_message": why}),
            (Self::Hold(why), Cursor) => json!({"followup_message": why}),
            (Self::Hold(why), _) => json!({"decision": "block", "reason": why}),
            (Self::TellAgent(text), Claude | Codex | Gemini) => {
                json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
            }
            (Self::TellAgent(text), Copilot) => json!({"additionalContext": text}),
            (Self::TellUser(text), Claude | Codex | Gemini) => json!({"systemMessage": text}),
            (Self::TellUser(text), Copilot) => json!({"type": "progress", "message": text}),
            (Self::TellUser(text), Cursor) if event != "beforeSubmitPrompt" => json!({"user_message": text}),
            (_, Cursor) if event == "beforeSubmitPrompt" => json!({"continue": true}),
            (_, Cursor) => json!({}),
            (Self::Nothing, _) => return String::new(),
        };
        format!("{json}\n")
    }
}
