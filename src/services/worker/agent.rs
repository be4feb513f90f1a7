//! One turn of a worker's agent: a process that is given a text, and gives a reply.

use std::cell::RefCell;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::budget::Budget;
use super::job::Job;
use super::{Halt, Host, Worker};
use crate::adapters::command::{self, Ran, Stream, Surroundings};
use crate::model::agent::briefing::Briefing;
use crate::model::agent::headless::{self, Headless, Transcript, Turn};
use crate::model::engine::Prompt;
use crate::model::error::{Error, Result};
use crate::model::run::Usage;
use crate::model::{limits, words};
use crate::services::api::Task;

/// The pause after a rate limit starts with the first, and doubles up to the second.
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_mins(5)];
/// `EX_TEMPFAIL`, with which a command says "try again later".
const TRY_LATER: i32 = 75;
const USAGE_VARIABLE: &str = "FLOWPIN_USAGE_FILE";
/// A longer line of a client's output is no reply, but such a thing as a picture that a tool has read.
const LINE_BYTES: usize = 8 * limits::ANSWER_BYTES;
const COMPLAINT_CHARS: usize = 1_000;
const SCRIPT_BYTES: u64 = 1 << 20;
const TIME_TO_SAY_ITS_VERSION: Duration = Duration::from_mins(1);

#[derive(Clone)]
pub enum Agent {
    /// With the options that the user passes on to it.
    Client(Headless, Vec<String>),
    /// A line for the shell. It has no conversation, so each text is whole.
    Command(String),
}

impl Agent {
    /// All that tells it from another agent: its options, and the client's version or the text of the command's script.
    pub async fn identity(&self) -> Result<Value> {
        let (client, options) = match self {
            Self::Client(client, options) => (client.name(), options),
            Self::Command(line) => {
                let words = shlex::split(line).unwrap_or_default();
                let script = words.iter().find_map(|word| {
                    let file = Path::new(word).metadata().ok().filter(|it| it.is_file() && it.len() <= SCRIPT_BYTES);
                    file.and_then(|_| std::fs::read_to_string(word).ok())
                });
                return Ok(json!([line, script]));
            }
        };
        let (words, here) =
            ([client, "--version"].map(str::to_owned), Surroundings { folder: ".".into(), variables: Vec::new() });
        let ran = command::run(&words, None, &here, TIME_TO_SAY_ITS_VERSION, |_, _| {})
            .await
            .map_err(cannot_start(client))?;
        Ok(json!([client, options, String::from_utf8_lossy(&ran.out.unwrap_or_default())]))
    }

    pub fn client(&self) -> Option<&'static str> {
        if let Self::Client(client, _) = self { Some(client.name()) } else { None }
    }
}

fn cannot_start(program: &str) -> impl FnOnce(std::io::Error) -> Error {
    move |error| {
        Error::invalid(format!("`{program}` can't be started: {error}")).hint("install it, and put it on the PATH")
    }
}

/// Gathers a client's lines as they come, since all of them together may be large.
#[derive(Default)]
struct Output {
    line: Vec<u8>,
    complaint: Vec<u8>,
    transcript: Transcript,
}

impl Output {
    fn take(&mut self, agent: &Agent, stream: Stream, bytes: &[u8]) {
        if stream == Stream::Error {
            self.complaint.extend(bytes);
            self.complaint.drain(..self.complaint.len().saturating_sub(limits::COMMAND_OUTPUT_BYTES));
            return;
        }
        let Agent::Client(client, _) = agent else { return };
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.line.extend(part.iter().take(LINE_BYTES.saturating_sub(self.line.len())));
            if part.ends_with(b"\n")
                && let Ok(event) = serde_json::from_slice(&std::mem::take(&mut self.line))
            {
                client.read(&event, &mut self.transcript);
            }
        }
    }

    /// `usage` is what the program has written to its file for that.
    fn finish(mut self, agent: &Agent, ran: Ran, usage: &[u8]) -> Transcript {
        self.take(agent, Stream::Out, b"\n");
        let mut turn = self.transcript;
        match agent {
            Agent::Client(client, options) => {
                client.read(&serde_json::from_slice(usage).unwrap_or_default(), &mut turn);
                turn.usage.model = turn.usage.model.or_else(|| headless::model_in(options));
            }
            Agent::Command(_) => {
                turn.reply = String::from_utf8_lossy(&ran.out.unwrap_or_default()).into_owned();
                turn.usage = serde_json::from_slice(usage).unwrap_or_default();
            }
        }
        let complaint = String::from_utf8_lossy(&self.complaint);
        turn.error = turn.error.or(match ran.exit_code.unwrap_or(-1) {
            0 => None,
            TRY_LATER => Some(format!("a rate limit, by its exit code {TRY_LATER}")),
            code => Some(format!("exit code {code}: {}", complaint.trim())),
        });
        turn
    }
}

impl<H: Host> Worker<H> {
    /// Gives the agent's reply to the task. It waits out a rate limit.
    pub(super) async fn converse(
        &self,
        job: &Job,
        task: &Task,
        prompt: &Prompt,
        faults: &[String],
        budget: &Budget,
    ) -> Result<String, Halt> {
        let ([mut pause, longest], mut held_up) = (PAUSES, None);
        loop {
            budget.ensure_tokens_left()?;
            self.host.ensure_may_spend().map_err(Halt::Broken)?;
            let turn = self.take_turn(job, task, prompt, faults).await.map_err(Halt::Broken)?;
            let used = self.account_for(job, &turn)?;
            budget.spend(&used);
            self.host.note_spent(&used);
            let Some(error) = turn.error else {
                job.has_old_conversation.set(false);
                return Ok(turn.reply);
            };
            let shown = words::clip(&words::one_line(&error), COMPLAINT_CHARS);
            if headless::is_rate_limit(&error) {
                held_up.get_or_insert_with(|| budget.held_up());
                let wait = humantime::format_duration(pause);
                self.host.tell(Some(&task.run), &format!("the agent is rate-limited, so waiting {wait}: {shown}"));
                tokio::time::sleep(pause).await;
                pause = longest.min(pause * 2);
            } else if job.has_old_conversation.take() && turn.conversation.is_none() {
                self.host.tell(Some(&task.run), &format!("its conversation is gone, so a new one begins: {shown}"));
                job.note(|journal| (journal.conversation, journal.counted) = (None, Usage::default()))?;
            } else {
                return Err(Halt::Broken(Error::unavailable(format!(
                    "the agent has failed at `{}` of run {}: {shown}",
                    task.run.current_node_id, job.id
                ))));
            }
        }
    }

    /// Gives what the turn has used. Only a turn that went well begins a conversation, since not every client can resume another.
    fn account_for(&self, job: &Job, turn: &Transcript) -> Result<Usage> {
        job.note(|journal| {
            let used = if turn.is_cumulative { turn.usage.since(&journal.counted) } else { turn.usage.clone() };
            journal.unsent.add(&used);
            if turn.error.is_none() {
                journal.conversation = self.setup.agent.client().map(str::to_owned).zip(turn.conversation.clone());
                journal.news.clear();
            }
            if turn.is_cumulative && journal.conversation.is_some() {
                journal.counted = turn.usage.clone();
            }
            used
        })
    }

    async fn take_turn(&self, job: &Job, task: &Task, prompt: &Prompt, faults: &[String]) -> Result<Transcript> {
        let (agent, usage_file) = (&self.setup.agent, job.desk.path("usage.json"));
        let (conversation, text) = {
            let mut journal = job.journal.borrow_mut();
            if journal.conversation.take_if(|(client, _)| Some(client.as_str()) != agent.client()).is_some() {
                journal.counted = Usage::default();
            }
            let briefing = Briefing {
                header: format!(
                    "Process ID: {}\nWorkflow: {}, version {}",
                    job.id, task.run.workflow_id, task.run.version
                ),
                is_first: journal.conversation.is_none(),
                request: journal.request.as_deref(),
                notices: journal.news.iter().chain(&task.notices).map(String::as_str).collect(),
                prompt,
                faults,
            };
            (journal.conversation.as_ref().map(|(_, id)| id.clone()), briefing.text())
        };
        let mut surroundings = self.surroundings(job, task);
        let (words, text) = match agent {
            Agent::Client(client, options) => {
                surroundings
                    .variables
                    .extend(client.variables().iter().map(|(name, value)| (*name, Some(value.into()))));
                let [folder, usage_file] = &[&job.folder, &usage_file].map(|path| path.to_string_lossy());
                (
                    client.words(&Turn { conversation: conversation.as_deref(), folder, usage_file, options }),
                    client.input(&text),
                )
            }
            Agent::Command(line) => {
                surroundings.variables.push((USAGE_VARIABLE, Some(usage_file.clone().into())));
                (["/bin/sh", "-c", line].map(str::to_owned).into(), text)
            }
        };
        let _ = std::fs::remove_file(&usage_file);
        let output = RefCell::new(Output::default());
        let gather = |stream, bytes: &[u8]| output.borrow_mut().take(agent, stream, bytes);
        let ran = command::run(&words, Some(&text), &surroundings, Duration::MAX, gather)
            .await
            .map_err(cannot_start(&words[0]))?;
        Ok(output.into_inner().finish(agent, ran, &std::fs::read(&usage_file).unwrap_or_default()))
    }
}
