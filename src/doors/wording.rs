//! An error in the terms of whoever reads it: a person gets a command or a page, and an agent a tool.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::check::{self, Diagnostic};
use crate::model::error::{Code, Error, ErrorKind, Next};

#[derive(Clone, Copy, PartialEq)]
pub enum Reader {
    /// A person at the command line, at git or in an editor.
    Terminal,
    Agent,
    /// A program that calls `/api`.
    Program,
    Console,
}

/// An error as JSON, which is public. A daemon of another release may send a code or a step that this one doesn't know.
#[derive(Serialize, Deserialize)]
pub struct Worded {
    kind: ErrorKind,
    #[serde(default)]
    code: Value,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    diagnostics: Vec<Diagnostic>,
}

impl From<Worded> for Error {
    fn from(Worded { kind, code, message, hint, next, diagnostics }: Worded) -> Self {
        let mut error = Self::new(kind, message).with_diagnostics(diagnostics);
        error.code = Code::deserialize(code).unwrap_or(error.code);
        error.next = next.and_then(|next| Next::deserialize(next).ok()).or(hint.map(Next::Advice));
        error
    }
}

/// It starts with a line end.
pub fn code_line(code: Code) -> String {
    format!("\ncode: {}", json!(code).as_str().unwrap_or_default())
}

impl Reader {
    pub fn json(self, error: &Error) -> Worded {
        Worded {
            kind: error.kind,
            code: json!(error.code),
            message: error.message.clone(),
            hint: self.hint(error),
            next: error.next.as_ref().filter(|_| error.advice().is_none()).map(|next| json!(next)),
            diagnostics: error.diagnostics.clone(),
        }
    }

    pub fn text(self, error: &Error) -> String {
        let mut text = error.message.clone();
        text.extend(self.hint(error).map(|hint| format!("\nhint: {hint}")));
        // An agent has no status or exit code to tell the kind by.
        if self == Self::Agent || !matches!(error.code, Code::General(_)) {
            text += &code_line(error.code);
        }
        if !error.diagnostics.is_empty() {
            text += &format!("\n\n{}", check::format::text(&error.diagnostics, None, false).trim_end());
        }
        text
    }

    /// Nothing where this reader has no way to take the step.
    pub fn hint(self, error: &Error) -> Option<String> {
        use Next::*;
        use Reader::*;
        let words = match (error.next.as_ref()?, self) {
            (Advice(advice), _) => advice,
            (SendToken, Terminal) => "set FLOWPIN_TOKEN, or give the token to git as the password",
            (SendToken, Agent | Program) => "send `Authorization: Bearer <token>`",
            (SendToken | SignIn(_), Console) => "sign in",
            (SignIn(url), Terminal) => &format!("run `flowpin login --server {url}`, or set FLOWPIN_TOKEN"),
            (SignIn(_), Agent | Program) => "sign in with OAuth, or send `Authorization: Bearer <token>`",
            (SignInWithScope(scope), Terminal | Program) => {
                &format!("if an admin has granted it to you, run `flowpin login --scope {}`", scope.name())
            }
            (SignInWithScope(_), Agent) => {
                "tell the user; they can allow `author` when they sign you in, and nothing more"
            }
            (SignInWithScope(_), Console) => "ask an admin to grant it to one of your groups",
            (AskForScope(scope), Terminal) => &format!("ask for `flowpin token create NAME --scope {}`", scope.name()),
            (AskForScope(_), Agent) => "tell the user; an admin can make a token with that scope",
            (AskForScope(_), Program | Console) => "ask an admin for a token with that scope",
            (ListTokens, Terminal | Console) => "`flowpin token list` shows the tokens",
            (ListTokens, Program) => "`POST /api/tokens` lists the tokens",
            (ListWorkflows, Terminal) => "`flowpin status` lists the ids",
            (ListWorkflows, Agent) => "`list` shows the workflows, and `playbooks` with action `list` the playbooks",
            (ListWorkflows, Program) => "`POST /api/status` lists the ids",
            (ListWorkflows, Console) => "the home page lists the workflows",
            (ListNotes, Agent) => "`notes` with action `list` shows the notes",
            (ListRuns, Terminal) => "`flowpin runs list` shows the runs",
            (ListRuns, Agent) => "`session` with action `executions` shows the runs",
            (ListRuns, Program) => "`POST /api/runs` lists the runs",
            (ListRuns, Console) => "the page Runs lists them",
            (ListWaitingRuns, Terminal) => "`flowpin runs list --waiting` shows the runs that wait for a person",
            (ListWaitingRuns, Agent) => "`lock` with action `list` shows the runs that wait for a person",
            (ListWaitingRuns, Program) => "`POST /api/runs` with `waiting` lists the runs that wait for a person",
            (ListWaitingRuns, Console) => "the home page shows the runs that wait for a person",
            (ListReminders, Agent) => "`session` with action `reminders` lists them",
            (ShowRun(id), Terminal) => &format!("look at it first: `flowpin runs show {id}`"),
            (ShowRun(_), Agent) => "look at it first: `session` with action `execution_context`",
            (ShowRun(_), Program) => "look at it first: `POST /api/run`",
            (ShowRun(_), Console) => "look at the run's page first",
            (ReadHistory(id), Terminal) => &format!("`flowpin runs show {id}` shows what happened"),
            (ReadHistory(_), Agent) => {
                "`session` with action `history` shows what happened, and `start` begins a new run"
            }
            (ReadHistory(_), Program) => "`POST /api/history` shows what happened",
            (ReadHistory(_), Console) => "the run's page shows what happened",
            (ReadCurrentStep, Agent) => {
                "call `session` with action `current_step` to get the current step and its attempt id"
            }
            (ReadRevisions, Agent) => "read the run again with the action `execution_context`, and use its revisions",
            (LeaveRun | LeaveToNewOwner, Agent) => "tell the user, and do no more work on it",
            (LeaveToNewOwner, _) => "an admin can hand it back",
            (AskAdminToRewind, Agent) => "tell the user; an admin can rewind it",
            (LeaveRun | AskAdminToRewind, _) => "an admin can rewind it",
            (AskApprover, Terminal) => {
                "one of them signs in to the console, or sets FLOWPIN_TOKEN and passes `--server`"
            }
            (AskApprover, Agent) => "tell the user, and wait for one of them to decide",
            (AskApprover, Program | Console) => "one of them has to decide, as themselves",
            (PrepareAgain, Agent) => "call the action `prepare` again",
            (AskForUrl, Agent) => "ask for a new one, with `token` or with `session` action `current_step`",
            (AskForUrl, _) => "have the agent ask for a new one",
            (Confirm, Terminal) => "pass `--yes` to go ahead; `--dry-run` shows the whole effect",
            (Confirm, Agent) => "pass `confirm: true` to go ahead; `dryRun` shows the whole effect",
            (Confirm, Program) => "pass `confirmed: true` to go ahead; `dryRun` shows the whole effect",
            (Overwrite, Agent) => "edit it, pass `overwrite: true`, or take another id",
            (UpdateScenarios, Agent) => {
                "`manage` reads scenarios with `get-scenarios`, and an edit takes new ones as `scenarios`"
            }
            (UpdateScenarios, _) => "change the scenario in the same commit",
            (DropProposal, Terminal) => "`flowpin proposals drop` deletes the branch",
            (DropProposal, Program) => "`POST /api/drop-proposal` deletes the branch",
            (DropProposal, Console) => "drop it, which deletes the branch",
            (ListTokens | DropProposal, Agent) | (Confirm, Console) => return None,
            (ListNotes | ListReminders | ReadCurrentStep | ReadRevisions | PrepareAgain | Overwrite, _) => return None,
        };
        Some(words.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_crosses_the_wire_typed_and_an_unknown_one_as_its_words() {
        let received = |sent: Value| Reader::Terminal.text(&Worded::deserialize(sent).unwrap().into());
        let error = Error::refused("no").code(Code::OtherLock).next(Next::ShowRun("r".into()));
        let mut sent = json!(Reader::Program.json(&error));
        assert_eq!(sent["next"], json!({"step": "show-run", "about": "r"}));
        assert_eq!(received(sent.clone()), "no\nhint: look at it first: `flowpin runs show r`\ncode: other-lock");
        (sent["code"], sent["next"]) = (json!("newer"), json!({"step": "newer"}));
        assert_eq!(received(sent), "no\nhint: look at it first: `POST /api/run`");
    }

    #[test]
    fn the_source_stays_out_of_the_json() {
        let error = Error::io("read", "file".as_ref())(std::io::ErrorKind::PermissionDenied.into());
        let message = "could not read `file`: permission denied";
        let expected = json!({"kind": "unavailable", "code": "unavailable", "message": message});
        assert_eq!(json!(Reader::Program.json(&error)), expected);
    }
}
