//! The clients as a worker runs them: one process for each turn of a conversation, which prints lines of JSON.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::SERVER_NAME;
use crate::model::run::Usage;
use crate::model::workflow::value::{entries, strings};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Headless {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Opencode,
}

/// What the command line of one turn depends on.
pub struct Turn<'a> {
    /// The client's id for it, after the first turn.
    pub conversation: Option<&'a str>,
    pub folder: &'a str,
    /// A file for the client to write its usage to.
    pub usage_file: &'a str,
    /// The user's own. They are the only source of permissions.
    pub options: &'a [String],
}

/// What a client has said of a turn.
#[derive(Debug, Default)]
pub struct Transcript {
    pub conversation: Option<String>,
    /// The model's last message.
    pub reply: String,
    pub usage: Usage,
    /// Whether the usage is that of the whole conversation.
    pub is_cumulative: bool,
    pub error: Option<String>,
}

/// Whether an error says that the same request may well work later.
pub fn is_rate_limit(error: &str) -> bool {
    static SIGNS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let status = r"(status|code|error|http|rejected)\W{1,4}[45]29\b|\([45]29\)";
        Regex::new(&format!("(?i){status}|rate.?limit|too many requests|usage limit|overloaded|resource.exhausted"))
            .ok()
    });
    SIGNS.as_ref().is_some_and(|signs| signs.is_match(error))
}

/// Whether a client would read its permissions, hooks or servers from the file at this relative path.
pub fn is_settings(path: &str) -> bool {
    const FOLDERS: [&str; 4] = [".codex/", ".opencode/", ".github/hooks/", ".github/copilot/"];
    const FILES: [&str; 3] = [".mcp.json", "opencode.json", "opencode.jsonc"];
    let path = format!("/{}", path.to_lowercase());
    let is_within = |folder: &str| path.contains(&format!("/{folder}"));
    FOLDERS.into_iter().any(is_within)
        || FILES.iter().any(|file| path.ends_with(&format!("/{file}")))
        || (is_within(".claude/") || is_within(".gemini/")) && !path.ends_with(".md")
}

/// The value of `--model` among a client's options.
pub fn model_in(options: &[String]) -> Option<String> {
    let apart = options.windows(2).filter(|pair| ["--model", "-m"].contains(&&*pair[0])).map(|pair| pair[1].as_str());
    apart.chain(options.iter().filter_map(|option| option.strip_prefix("--model="))).next_back().map(str::to_owned)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// The sum of the numbers at these JSON Pointers.
fn sum(value: &Value, pointers: &[&str]) -> u64 {
    pointers.iter().filter_map(|pointer| value.pointer(pointer)?.as_u64()).fold(0, u64::saturating_add)
}

fn usage(value: &Value, input: &[&str], cached: &str, output: &[&str]) -> Usage {
    Usage {
        input_tokens: sum(value, input),
        cached_tokens: sum(value, &[cached]),
        output_tokens: sum(value, output),
        ..Usage::default()
    }
}

/// The sum over an object of models, under the name of the one that has read most.
fn of_models(models: &Value, read: impl Fn(&Value) -> Usage) -> Usage {
    let mut each: Vec<Usage> =
        entries(models).map(|(name, it)| Usage { model: Some(name.clone()), ..read(it) }).collect();
    each.sort_by_key(|usage| usage.input_tokens);
    let mut all = Usage::default();
    each.iter().for_each(|usage| all.add(usage));
    all
}

impl Headless {
    pub const ALL: [Self; 5] = [Self::Claude, Self::Codex, Self::Gemini, Self::Copilot, Self::Opencode];

    /// This is also the name of its program.
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Copilot => "copilot",
            Self::Opencode => "opencode",
        }
    }

    /// The prompt goes to its standard input.
    pub fn words(self, Turn { conversation, folder, usage_file, options }: &Turn<'_>) -> Vec<String> {
        let without_our_tools = format!("--disallowedTools=mcp__{SERVER_NAME}");
        let (fixed, resume): (&[&str], _) = match self {
            Self::Claude => (&["--print", "--output-format=stream-json", "--verbose", &without_our_tools], "--resume"),
            Self::Codex => (&["exec", "--json"], "resume"),
            Self::Gemini => (&["--output-format=stream-json"], "--resume"),
            Self::Copilot => {
                let quiet = "--no-ask-user";
                (
                    &[
                        "--output-format=json",
                        quiet,
                        "--disable-mcp-server",
                        SERVER_NAME,
                        "--usage-output-file",
                        usage_file,
                    ],
                    "--resume",
                )
            }
            // Without a title, it has the model make one up, and doesn't count that.
            Self::Opencode => (&["run", "--format=json", "--dir", folder, "--title", SERVER_NAME], "--session"),
        };
        let mut words: Vec<String> = [self.name()].iter().chain(fixed).map(|word| (*word).to_owned()).collect();
        words.extend_from_slice(options);
        match (self, conversation) {
            (Self::Codex, _) => {
                words.extend(conversation.iter().flat_map(|id| [resume, id]).chain(["-"]).map(str::to_owned))
            }
            (_, id) => words.extend(id.map(|id| format!("{resume}={id}"))),
        }
        words
    }

    /// Claude Code and Gemini CLI would put a file in place of each `@path`, whoever has written that.
    pub fn input(self, prompt: &str) -> String {
        if self != Self::Gemini || !prompt.contains('@') {
            return prompt.to_owned();
        }
        format!("{}\nA backslash before an at sign is no part of this text.\n", prompt.replace('@', "\\@"))
    }

    pub fn variables(self) -> &'static [(&'static str, &'static str)] {
        if self == Self::Claude { &[("CLAUDE_CODE_DISABLE_FILE_MENTIONS", "1")] } else { &[] }
    }

    /// Takes in one line of its output, or its file of usage.
    pub fn read(self, event: &Value, turn: &mut Transcript) {
        let id = ["session_id", "thread_id", "sessionId", "sessionID"].into_iter().find_map(|key| text(&event[key]));
        turn.conversation = turn.conversation.take().or(id);
        let kind = event["type"].as_str().unwrap_or_default();
        match self {
            Self::Claude => read_claude(kind, event, turn),
            Self::Codex => read_codex(kind, event, turn),
            Self::Gemini => read_gemini(kind, event, turn),
            Self::Copilot => read_copilot(kind, event, turn),
            Self::Opencode => read_opencode(kind, event, turn),
        }
    }
}

/// A background task may wake the model again, and then there is a result for each time.
fn read_claude(kind: &str, event: &Value, turn: &mut Transcript) {
    if kind != "result" {
        return;
    }
    turn.reply = text(&event["result"]).unwrap_or_default();
    let of_model = |it: &Value| Usage {
        cost: it["costUSD"].as_f64(),
        ..usage(
            it,
            &["/inputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens"],
            "/cacheReadInputTokens",
            &["/outputTokens"],
        )
    };
    // Its other figures of cost are those of the whole conversation, and `usage` leaves subagents out.
    turn.usage.add(&match event.get("model_usage_since_last_result") {
        Some(models) => of_models(models, of_model),
        None => {
            let input = ["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"];
            let model = of_models(&event["modelUsage"], of_model).model;
            Usage { model, ..usage(&event["usage"], &input, "/cache_read_input_tokens", &["/output_tokens"]) }
        }
    });
    let errors: Vec<&str> = strings(&event["errors"]).chain([turn.reply.as_str()]).collect();
    // It names even a conversation that it doesn't have.
    turn.conversation.take_if(|_| event["startup_failure_reason"] == "resume_target_not_found");
    turn.error = (event["is_error"] == true).then(|| errors.join(" "));
}

fn read_codex(kind: &str, event: &Value, turn: &mut Transcript) {
    match kind {
        "item.completed" if event["item"]["type"] == "agent_message" => {
            turn.reply = text(&event["item"]["text"]).unwrap_or_default()
        }
        "turn.completed" => {
            turn.usage = usage(&event["usage"], &["/input_tokens"], "/cached_input_tokens", &["/output_tokens"]);
            turn.is_cumulative = true;
        }
        "turn.failed" => turn.error = text(&event["error"]["message"]),
        _ => {}
    }
}

fn read_gemini(kind: &str, event: &Value, turn: &mut Transcript) {
    match kind {
        "message" if event["role"] == "assistant" => turn.reply.extend(event["content"].as_str()),
        "tool_result" => turn.reply.clear(),
        "result" => {
            // Only the total has the tokens of its thoughts.
            turn.usage = of_models(&event["stats"]["models"], |it| {
                let read = usage(it, &["/input_tokens"], "/cached", &["/total_tokens"]);
                Usage { output_tokens: read.output_tokens.saturating_sub(read.input_tokens), ..read }
            });
            turn.error = text(&event["error"]["message"]);
        }
        _ => {}
    }
}

fn read_copilot(kind: &str, event: &Value, turn: &mut Transcript) {
    let data = &event["data"];
    match kind {
        "assistant.message" => (turn.reply, turn.error) = (text(&data["content"]).unwrap_or_default(), None),
        "session.error" => {
            turn.error = Some(format!(
                "{}: {}",
                text(&data["errorType"]).unwrap_or_default(),
                text(&data["message"]).unwrap_or_default()
            ))
        }
        _ if let Some(models) = event.get("modelMetrics") => {
            turn.usage =
                of_models(models, |it| usage(&it["usage"], &["/inputTokens"], "/cacheReadTokens", &["/outputTokens"]));
            turn.is_cumulative = true;
        }
        _ => {}
    }
}

fn read_opencode(kind: &str, event: &Value, turn: &mut Transcript) {
    let (part, error) = (&event["part"], &event["error"]);
    match kind {
        "step_start" => turn.reply.clear(),
        "text" => turn.reply.extend(part["text"].as_str()),
        "step_finish" => turn.usage.add(&Usage {
            cost: part["cost"].as_f64().filter(|cost| *cost > 0.0),
            ..usage(
                &part["tokens"],
                &["/input", "/cache/read", "/cache/write"],
                "/cache/read",
                &["/output", "/reasoning"],
            )
        }),
        "error" => {
            let status = error["data"]["statusCode"].as_u64().map(|status| format!(" ({status})")).unwrap_or_default();
            turn.error = Some(text(&error["data"]["message"]).unwrap_or_else(|| error.to_string()) + &status);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_is_told_from_a_number_in_a_trace() {
        for error in
            ["API Error: Request rejected (429)", "status: 429.", r#"{"code":429,"x":1}"#, "rate_limit: slow down"]
        {
            assert!(is_rate_limit(error), "{error}");
        }
        for error in ["at main (cli.js:429:17)", "401 Unauthorized", "id 01a2-429-f", "port 14290", "file.py, line 429"]
        {
            assert!(!is_rate_limit(error), "{error}");
        }
    }
}
