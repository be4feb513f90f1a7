//! What a worker tells its agent about a task, and what it makes of the reply.

use serde_json::Value;

use crate::model::engine::Prompt;
use crate::model::words;

const RULES: &str = "You are doing a workflow, one task at a time, and nobody is there to ask. Do only the task that you are \
                     given. A worker hands your answers in, so don't use flowpin's own tools or commands for this run.";
const TELEPORT: &str = "teleportTo";
const GIVE_UP: &str = "giveUp";

pub struct Briefing<'a> {
    /// The lines that say which run it is.
    pub header: String,
    /// Whether the agent has yet to hear the rules and the request.
    pub is_first: bool,
    /// What the user has asked for.
    pub request: Option<&'a str>,
    pub notices: Vec<&'a str>,
    pub prompt: &'a Prompt,
    /// What was wrong with its last answer.
    pub faults: &'a [String],
}

#[derive(Debug, PartialEq)]
pub enum Response {
    Answer(Value),
    Teleport(String),
    GiveUp(String),
    None,
}

impl Briefing<'_> {
    /// It starts with the header, so no client takes it for a command of its own.
    pub fn text(&self) -> String {
        let mut parts = vec![self.header.clone()];
        if self.is_first {
            parts.push(RULES.to_owned());
            parts.extend(self.request.map(|request| format!("The user's request: {request}")));
        }
        parts.extend(self.notices.iter().map(|notice| format!("NOTIFICATION: {notice}")));
        if !self.faults.is_empty() {
            let faults: String = self.faults.iter().map(|fault| format!("\n- {fault}")).collect();
            parts
                .push(format!("VALIDATION ERROR: your last answer to this task was not accepted. Correct it.{faults}"));
        }
        parts.extend(Prompt { teleports: Vec::new(), ..self.prompt.clone() }.parts());
        parts.push(format!(
            "Once the task is done, end your reply with the answer, as one JSON object. If you can't do it, for example for \
             lack of a permission, make nothing up: end with {{\"{GIVE_UP}\": \"why\"}}, which stops the run."
        ));
        if !self.prompt.teleports.is_empty() {
            let lines: String = self.prompt.teleports.iter().map(|(id, hint)| format!("\n- {id}: {hint}")).collect();
            parts.push(format!("Or jump, with {{\"{TELEPORT}\": \"id\"}}:{lines}"));
        }
        parts.join("\n\n") + "\n"
    }
}

impl Response {
    pub fn in_reply(reply: &str, prompt: &Prompt) -> Self {
        let Some(answer) = closing_json(reply) else { return Self::None };
        let schema: Value = prompt.schema.as_deref().and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
        // A task may have a field of such a name itself.
        let special =
            |key: &str| answer[key].as_str().filter(|it| !it.is_empty() && schema["properties"].get(key).is_none());
        match (special(GIVE_UP), special(TELEPORT)) {
            (Some(why), _) => Self::GiveUp(words::one_line(why)),
            (_, Some(node)) => Self::Teleport(node.to_owned()),
            _ => Self::Answer(answer),
        }
    }
}

/// The object that the text ends with, in a code block or not. One in its middle may be an example or a part.
fn closing_json(text: &str) -> Option<Value> {
    let text = text.trim_end().trim_end_matches('`').trim_end();
    text.match_indices('{').rev().find_map(|(start, _)| serde_json::from_str(&text[start..]).ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn response(reply: &str, schema: Option<&str>) -> Response {
        let prompt = json!({"task": "", "takesAnswer": true, "schema": schema, "teleports": []});
        Response::in_reply(reply, &serde_json::from_value(prompt).unwrap())
    }

    #[test]
    fn the_answer_is_the_object_that_the_reply_ends_with() {
        let answer = json!({"a": {"b": "} {"}});
        for reply in
            ["ANSWER", "ANSWER\r\n", "Not {\"a\": 1}, but:\n```json\nANSWER\n```\n", "It is `ANSWER`", "\u{feff}ANSWER"]
        {
            assert_eq!(response(&reply.replace("ANSWER", &answer.to_string()), None), Response::Answer(answer.clone()));
        }
        for reply in ["", "Done.", "I would say {} if it were done.", r#"{"a": {"b": 1},}"#, "[{}]"] {
            assert_eq!(response(reply, None), Response::None, "{reply}");
        }
    }

    #[test]
    fn giving_up_and_jumping_yield_to_a_field_of_the_task() {
        assert_eq!(response(r#"{"giveUp": "no shell"}"#, None), Response::GiveUp("no shell".into()));
        assert_eq!(response(r#"{"teleportTo": "replan"}"#, None), Response::Teleport("replan".into()));
        let schema = r#"{"properties": {"giveUp": {}}}"#;
        assert_eq!(response(r#"{"giveUp": "no"}"#, Some(schema)), Response::Answer(json!({"giveUp": "no"})));
    }
}
