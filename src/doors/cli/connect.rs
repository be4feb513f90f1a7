//! `connect`: sets an agent's client up, checks that, or undoes it.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use super::agent_hook::WORKS;
use super::credentials::Account;
use super::login;
use super::place::{DEFAULT_SERVER, ask_server};
use super::prelude::*;
use crate::adapters::git::WorkTree;
use crate::adapters::web;
use crate::doors::web::RESOURCE_METADATA;
use crate::doors::wording::Reader;
use crate::model::access::TOKEN_VARIABLE;
use crate::model::agent::setup::{Credential, Reach, Server, Setup, Surroundings};
use crate::model::agent::{Client, HOOK_COMMAND, PROBE};
use crate::model::error::ErrorKind;
use crate::services::api::{ListRuns, RunSelection};
use crate::services::connecting::{self, Edit};

const PATIENCE: Duration = Duration::from_secs(5);
/// A team's files name no path, and neither does the line of a command's task.
const ON_THE_PATH: &str = "flowpin";
const NOT_ON_THE_PATH: &str = "`flowpin` is not on the PATH, where the agent's shell looks for `flowpin exec`";

#[derive(clap::Args)]
pub struct Options {
    /// The client to set up
    #[arg(value_parser = one_of(Client::ALL, Client::name))]
    client: Client,
    /// Use the files of the repository around the current folder, for a team to commit, and not the user's own
    #[arg(long)]
    project: bool,
    /// Take out what this command has put in
    #[arg(long, conflicts_with = "check")]
    remove: bool,
    /// Change nothing: try the connection and the hooks, and name what is wrong
    #[arg(long)]
    check: bool,
}

struct Connection {
    client: Client,
    reach: Reach,
    /// The client reads the user's files and the project's, whichever of them is set up.
    user: Reach,
    project: PathBuf,
}

pub async fn command(place: &Place, Options { client, project, remove, check }: Options) -> Answer {
    let home = std::env::home_dir().ok_or_else(|| Error::invalid("there is no home folder").hint("set HOME"))?;
    let user = Reach::User { home, own: client.folder_variable().and_then(variable).map(PathBuf::from) };
    let top = WorkTree::around(&place.folder()).map_or(place.folder(), |it| it.top);
    let in_project = || Reach::Project(top.clone());
    let reach = if project { in_project() } else { user.clone() };
    let mut connection = Connection { client, reach, user, project: top.clone() };
    if check {
        // What counts is what the client finds from here.
        if connection.configured()?.is_none()
            && connecting::read(&client.server_file(&in_project()))
                .is_ok_and(|text| client.configured_server(&text).is_some())
        {
            connection.reach = in_project();
        }
        return connection.check(place).await;
    }
    if remove {
        if !connection.carry_out(None)? {
            output::line(format!("{} has nothing of flowpin's in {}.", client.title(), connection.whose_files()));
        }
        return Ok(true);
    }
    connection.connect(place).await
}

fn is_on_the_path() -> bool {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).any(|folder| folder.join(ON_THE_PATH).is_file())
}

/// Whether the daemon knows this caller as one who may follow workflows.
async fn knock(server: &Server) -> Result<()> {
    let list = ListRuns { selection: RunSelection::open(), limit: Some(0), offset: None };
    ask_server(&server.url, &list, PATIENCE).await.map(drop)
}

async fn has_provider(server: &Server) -> bool {
    let url = format!("{}{RESOURCE_METADATA}", server.url);
    let Ok(client) = web::client_for(&url) else { return false };
    let answer = tokio::time::timeout(PATIENCE, web::small_json(client.get(url))).await;
    matches!(answer, Ok(Ok((_, metadata))) if metadata["authorization_servers"].is_array())
}

fn parts_of(edit: &Edit) -> String {
    edit.parts.iter().map(|part| part.name()).collect::<Vec<_>>().join(" and ")
}

impl Connection {
    fn is_project(&self) -> bool {
        matches!(self.reach, Reach::Project(_))
    }

    fn whose_files(&self) -> &'static str {
        if self.is_project() { "this project's files" } else { "your own files" }
    }

    fn again(&self) -> String {
        format!("flowpin connect {}{}", self.client.name(), if self.is_project() { " --project" } else { "" })
    }

    fn configured(&self) -> Result<Option<(Server, bool)>> {
        Ok(self.client.configured_server(&connecting::read(&self.client.server_file(&self.reach))?))
    }

    fn surroundings(&self) -> Surroundings<'_> {
        let Self { client, user, project, .. } = self;
        Surroundings { client: *client, user, project, read: |path| connecting::read(path).unwrap_or_default() }
    }

    /// Gives whether anything has changed.
    fn carry_out(&self, setup: Option<&Setup>) -> Result<bool> {
        let edits = connecting::plan(self.client, &self.reach, setup)?;
        for edit in &edits {
            edit.write(&self.reach)?;
            let (verb, preposition) = if setup.is_some() { ("Set", "in") } else { ("Removed", "from") };
            output::line(format!("{verb} {} {preposition} {}", parts_of(edit), edit.path.display()));
        }
        Ok(!edits.is_empty())
    }

    async fn connect(&self, place: &Place) -> Answer {
        let server = match (&place.server, self.configured()?) {
            (None, Some((server, _))) => server,
            (named, _) => Server::parse(named.as_deref().unwrap_or(DEFAULT_SERVER))?,
        };
        let has_token = variable(TOKEN_VARIABLE).is_some();
        let signs_in = !has_token && has_provider(&server).await;
        if signs_in
            && std::io::stdin().is_terminal()
            && knock(&server).await.is_err_and(|it| it.kind == ErrorKind::Unauthorized)
        {
            login::sign_in(&Account::at(&server.url)?, Vec::new()).await?;
        }
        let trouble = knock(&server).await.err();
        let wants_token = trouble.as_ref().is_some_and(|error| error.kind == ErrorKind::Unauthorized);
        let credential = match signs_in {
            true => Credential::SignIn,
            false if has_token || wants_token || !server.is_on_this_machine => Credential::Token,
            false => Credential::None,
        };
        let program = if self.is_project() { ON_THE_PATH.to_owned() } else { program()?.display().to_string() };
        let (title, url) = (self.client.title(), server.url.clone());
        let (setup, mut needs) = (Setup { server, credential, program }, Vec::new());
        if self.carry_out(Some(&setup))? {
            needs.push(format!("Restart {title}."));
        } else {
            output::line(format!("{title} is set up for {url} already. Nothing was changed."));
        }
        if signs_in {
            needs.push(format!("Sign in to flowpin in {title}, unless you have: {}.", self.client.how_to_sign_in()));
            needs.extend(wants_token.then(|| format!("Run `flowpin login --server {url}`, which the hooks use.")));
        }
        if credential == Credential::Token && !has_token {
            needs.push(format!(
                "Set FLOWPIN_TOKEN to your token wherever you start {title}. This command writes it nowhere."
            ));
        }
        let rivals = self.surroundings().rival_servers(&self.reach, &setup);
        needs.extend(rivals.iter().map(|rival| format!("One entry for flowpin: {rival}.")));
        if let Some(error) = trouble.filter(|_| has_token || !wants_token) {
            needs.push(format!("A daemon that takes you at {url}: {}.", error.message));
        }
        needs.extend(self.client.still_needs(&self.reach).into_iter().map(str::to_owned));
        if self.is_project() {
            needs.push("Commit these files. Everyone needs `flowpin` on their PATH.".to_owned());
        } else if !is_on_the_path() {
            needs.push(format!("{NOT_ON_THE_PATH}. Put it there."));
        }
        if !needs.is_empty() {
            output::line(format!("\nStill needed:\n- {}", needs.join("\n- ")));
        }
        output::line(format!("\n`{} --check` tries it all.", self.again()));
        Ok(true)
    }

    async fn check(&self, place: &Place) -> Answer {
        let Self { client, reach, .. } = self;
        let again = format!("run `{}`", self.again());
        let Some((server, sends_token)) = self.configured()? else {
            connecting::plan(*client, reach, None)?;
            let file = client.server_file(reach);
            return Err(Error::refused(format!("{} has no server `flowpin` with a URL", file.display())).hint(again));
        };
        let mut findings = Vec::new();
        let named = place.server.as_deref().map(Server::parse).transpose()?.filter(|named| named.url != server.url);
        findings
            .extend(named.map(|it| Err(format!("the client is set up for {}, and not for {}", server.url, it.url))));

        let own = client.configured_program(&connecting::read(&client.hooks_file(reach))?);
        // A project's files are anyone's, so what they name is never run.
        let program = own.clone().filter(|_| !self.is_project()).unwrap_or(ON_THE_PATH.to_owned());
        let credential = match sends_token {
            _ if variable(TOKEN_VARIABLE).is_none() && has_provider(&server).await => Credential::SignIn,
            true => Credential::Token,
            false => Credential::None,
        };
        let setup = Setup { server: server.clone(), credential, program };
        let edits = connecting::plan(*client, reach, Some(&setup))?;
        let stale = |edit| Err(format!("{} in {}: missing or changed; {again}", parts_of(edit), edit.path.display()));
        findings.extend(edits.iter().map(stale));
        findings.extend(edits.is_empty().then(|| Ok(format!("{} have the server and the hooks", self.whose_files()))));

        let reached = knock(&server).await;
        findings.push(match &reached {
            Ok(()) => Ok(format!("the daemon answers at {}", server.url)),
            Err(error) => Err(format!("{}: {}", server.url, Reader::Terminal.text(error))),
        });
        if !sends_token && variable(TOKEN_VARIABLE).is_some() {
            findings.push(Err(format!("FLOWPIN_TOKEN is set, and the client doesn't send it; {again}")));
        }
        if own.is_some() && reached.is_ok() {
            findings.push(probe(*client, &setup).map_err(|why| format!("the hook fails: {why}")));
        }
        findings.extend(self.surroundings().rival_servers(reach, &setup).into_iter().map(Err));
        findings.extend(self.surroundings().switched_off(reach).map(Err));
        findings.extend((!is_on_the_path()).then(|| Err(NOT_ON_THE_PATH.to_owned())));

        for finding in &findings {
            output::line(match finding {
                Ok(fine) => format!("ok     {fine}"),
                Err(wrong) => format!("wrong  {}", wrong.replace('\n', "\n       ")),
            });
        }
        Ok(findings.iter().all(|finding| finding.is_ok()))
    }
}

/// Runs the hook as the client would.
fn probe(client: Client, Setup { server, program, .. }: &Setup) -> Result<String, String> {
    let run = || {
        let mut hook = Command::new(program);
        hook.args([HOOK_COMMAND, client.name(), "--server", &server.url]);
        let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // One that ends without reading says why by itself.
        let event = json!({"hook_event_name": PROBE, "session_id": PROBE});
        let _ = hook.stdin.take().map(|mut stdin| write!(stdin, "{event}"));
        hook.wait_with_output()
    };
    let ran = run().map_err(|error| format!("`{program}` can't be started: {error}; connect again if it has moved"))?;
    match String::from_utf8_lossy(&ran.stdout).trim() {
        WORKS => Ok(format!("the hook runs `{program}`, and reaches the daemon")),
        _ => Err(format!("`{program}` says: {}", words::clip(String::from_utf8_lossy(&ran.stderr).trim(), 300))),
    }
}
