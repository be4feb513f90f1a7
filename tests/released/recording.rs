//! Sends recorded requests again. `tests/fixtures/generator/recorder.py` is its counterpart.

use serde::Deserialize;

use super::fixture::{Served, read_json};
use super::likeness::{Lists, losses};
use crate::support::*;

#[derive(Deserialize)]
struct Exchange {
    request: Request,
    response: Value,
}

/// A `token` is a token's name.
#[derive(Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Request {
    Command { arguments: Vec<String> },
    Git { arguments: Vec<String> },
    Api { token: String, operation: String, body: Value },
    Tool { token: String, name: String, arguments: Value },
}

impl Request {
    fn lists(&self) -> Lists {
        match self {
            // Format 1 left out the open runs on the versions that a rollback passes over.
            Self::Command { arguments } if arguments[0] == "rollback" => Lists::MayGrow,
            Self::Api { operation, .. } if operation == "rollback" => Lists::MayGrow,
            Self::Tool { arguments, .. } if arguments["action"] == "rollback" => Lists::MayGrow,
            _ => Lists::Same,
        }
    }
}

fn json_or_text(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| json!(text))
}

impl Served<'_> {
    /// Fails with everything that the old responses had and the new ones lack.
    pub fn replay(&self, recording: &str) {
        let file = self.fixture.folder.join(format!("recordings/{recording}.json"));
        let exchanges: Vec<Exchange> = read_json(&file);
        assert!(!exchanges.is_empty(), "{} is empty", file.display());

        let mut report = Vec::new();
        // One exchange is on each line, after the opening bracket.
        for (line, exchange) in (2..).zip(&exchanges) {
            let response = self.send(&exchange.request);
            let lost = losses(&exchange.response, &response, exchange.request.lists());
            if !lost.is_empty() {
                report.push(format!("{}:{line}: {:?}\n  {}", file.display(), exchange.request, lost.join("\n  ")));
            }
        }
        assert!(report.is_empty(), "{}", report.join("\n"));
    }

    fn send(&self, request: &Request) -> Value {
        match request {
            Request::Command { arguments } => {
                let ran = self.flowpin(arguments);
                let output = if ran.stdout.is_empty() { &ran.stderr } else { &ran.stdout };
                json!({"exit": ran.code, "output": json_or_text(output)})
            }
            Request::Git { arguments } => {
                json!({"output": run(command("git", &self.repo.path).args(arguments)).ok().line()})
            }
            Request::Api { token, operation, body } => {
                let mut body = body.clone();
                // Those releases approved any request without its id.
                if operation == "approve" && body.get("lock").is_none() {
                    body["lock"] = self.show(body["id"].as_str().unwrap())["lock"]["id"].take();
                }
                let (status, output) = self.api(token, operation, &body);
                json!({"status": status, "output": output})
            }
            Request::Tool { token, name, arguments } => {
                let mut arguments = arguments.clone();
                // Those releases took a step without its attempt id.
                if name == "step" && arguments.get("attemptId").is_none() {
                    let run = arguments["processId"].as_str().unwrap();
                    let shown = self.show(run);
                    if shown["hasUnseenTask"] == true || shown["status"] == "completed" {
                        let fetch = json!({"action": "current_step", "executionId": run});
                        let reply = self.client(token).call("session", fetch);
                        return json!({"failed": reply.failed, "output": reply.text});
                    }
                    arguments["attemptId"] = shown["attemptId"].clone();
                }
                let reply = self.client(token).call(name, arguments);
                json!({"failed": reply.failed, "output": json_or_text(&reply.text)})
            }
        }
    }
}
