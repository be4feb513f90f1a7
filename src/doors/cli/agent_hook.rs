//! `agent-hook`: what the hooks of an agent's client run. Whatever goes wrong here, the agent goes on.

use std::time::Duration;

use serde_json::{Value, json};

use super::environment::state_folder;
use super::place::{DEFAULT_SERVER, ask_server};
use super::prelude::*;
use crate::adapters::conversations::{Conversation, Flag};
use crate::model::agent::{self, Client, Occasion, Payload, Reply};
use crate::model::error::ErrorKind;
use crate::model::ids::RunId;
use crate::model::limits;
use crate::model::run::conversation::Happening;
use crate::model::workflow::value;
use crate::services::api::{Heard, ReportConversation};

/// A daemon that is down holds an agent up for less than two seconds.
const PATIENCE: Duration = Duration::from_millis(1_500);
/// What a hook prints for `connect --check`, if all is well.
pub const WORKS: &str = "The hook works.";

#[derive(clap::Args)]
pub struct Options {
    /// Whose hook this is. The event comes as JSON, on standard input
    #[arg(value_parser = one_of(Client::ALL, Client::name))]
    client: Client,
}

struct Hook<'a> {
    client: Client,
    server: &'a str,
    /// The daemon never learns the client's own id of the conversation.
    key: String,
    conversation: Conversation,
}

pub async fn command(place: &Place, Options { client }: Options) -> Answer {
    let input: Value = serde_json::from_reader(std::io::stdin().lock()).unwrap_or_default();
    let Some(Payload { session, event, occasion }) =
        Payload::read(client, &input).filter(|_| !is_stray(client, &input))
    else {
        output::raw(&Reply::Nothing.text(client, input["hook_event_name"].as_str().unwrap_or_default()));
        return Ok(true);
    };
    let server = place.server.as_deref().unwrap_or(DEFAULT_SERVER);
    let key = value::digest(&json!([server, client.name(), session]));
    let hook = Hook { client, server, conversation: Conversation::new(&state_folder(), &key), key };
    if occasion == Occasion::Probe {
        return hook.probe().await;
    }
    let reply = hook.answer(occasion).await.unwrap_or_else(|error| hook.warning(&error));
    output::raw(&reply.text(client, &event));
    Ok(true)
}

/// Copilot and Cursor also run the hooks in Claude's settings. They have their own.
fn is_stray(client: Client, input: &Value) -> bool {
    let is_from_copilot = variable("COPILOT_CLI").is_some() && input.get("timestamp").is_some();
    client == Client::Claude && (is_from_copilot || input.get("cursor_version").is_some())
}

impl Hook<'_> {
    async fn answer(&self, occasion: Occasion) -> Result<Reply> {
        let conversation = &self.conversation;
        let (mut runs, happening) = match occasion {
            Occasion::Shell(script) => return Ok(agent::objection(&script).map_or(Reply::Nothing, Reply::Deny)),
            // A conversation that can't be remembered could never report its user, so it must not be refused at a gate.
            Occasion::InRun(run, happening) => conversation.add_run(&run).map(|()| (vec![run], happening))?,
            Occasion::InConversation(happening) => (conversation.runs(), happening),
            Occasion::UsedTool if conversation.clear(Flag::Compacted) => (conversation.runs(), Happening::Resumed),
            Occasion::Compacting => {
                conversation.set(Flag::Compacted);
                return Ok(Reply::Nothing);
            }
            Occasion::UsedTool | Occasion::Probe => return Ok(Reply::Nothing),
        };
        if runs.is_empty() {
            return Ok(Reply::Nothing);
        }
        runs.truncate(limits::RUNS_OF_A_CONVERSATION);
        let Heard { text, gone, unknown } = self.report(runs, happening.clone()).await?;
        gone.iter().chain(&unknown).for_each(|run| conversation.drop_run(run));
        match (unknown.first(), &happening) {
            (Some(run), Happening::Shown) => {
                let message = format!(
                    "{} has no run {run} of whoever the hooks sign in as, by FLOWPIN_TOKEN or `flowpin login`",
                    self.server
                );
                return Err(Error::not_found(message));
            }
            (None, _) => drop(conversation.clear(Flag::Warned)),
            (Some(_), _) => {}
        }
        Ok(match (text, happening) {
            (None, _) => Reply::Nothing,
            (Some(why), Happening::Answering { .. }) => Reply::Deny(why),
            (Some(why), Happening::Stopping) => Reply::Hold(why),
            (Some(text), _) => Reply::TellAgent(text),
        })
    }

    async fn report(&self, runs: Vec<RunId>, happening: Happening) -> Result<Heard> {
        let (conversation, client) = (self.key.clone(), self.client.name().to_owned());
        ask_server(self.server, &ReportConversation { conversation, client, runs, happening }, PATIENCE).await
    }

    /// Once, until the daemon has answered again.
    fn warning(&self, error: &Error) -> Reply {
        if !self.conversation.set(Flag::Warned) {
            return Reply::Nothing;
        }
        Reply::TellUser(format!(
            "flowpin's hooks are not watching this run: {}. The agent may stop early, or answer in your place. \
             `flowpin connect {} --check` says more.",
            error.message,
            self.client.name()
        ))
    }

    /// Does all that a hook needs to be able to do.
    async fn probe(&self) -> Answer {
        let run = RunId::from("none");
        self.conversation.add_run(&run)?;
        self.conversation.drop_run(&run);
        self.report(Vec::new(), Happening::Resumed).await.map_err(|error| match error.kind {
            ErrorKind::NotFound => Error::not_found("the daemon has no route for hooks").hint("upgrade it"),
            _ => error,
        })?;
        output::line(WORKS);
        Ok(true)
    }
}
