//! `run`: a workflow in the terminal, with the texts that an agent would get.

use std::io::IsTerminal;

use serde_json::Value;

use super::exec::run_here;
use super::prelude::*;
use super::source::Named;
use crate::model::check;
use crate::model::decision::{Choice, Decision};
use crate::model::engine::{Awaited, Cause, Delivery, Header, Refusal};
use crate::model::evidence::children::ChildOutcome;
use crate::model::evidence::command::Report;
use crate::model::evidence::signal::Signal;
use crate::model::evidence::status::{Check, CheckState};
use crate::model::rehearse::{CapturedEffects, Sandbox};
use crate::model::workflow::config::Level;
use crate::model::workflow::scenario::Action;
use crate::model::workflow::value::Object;

const RUN_ID: &str = "terminal";
const HELP: &str = "Answer with JSON, where an empty line is {}. Or type `teleport ID`, `approve`, `decline REASON`, `files` or `quit`. \
                    At a command, a wait or a delegate node, type `passed`, `failed` or `timeout`, or `exec` to really run the command.";

#[derive(clap::Args)]
pub struct Run {
    /// ID for the work tree, or ID@PIN
    workflow: String,
    /// Starting variables, as a JSON object
    #[arg(long, value_name = "JSON")]
    variables: Option<String>,
}

pub async fn run(place: &Place, Run { workflow, variables }: Run) -> Answer {
    let Named { catalog, workflow, version, commit } = Named::find(place, &workflow).await?;
    if commit.is_none() {
        let reach = catalog.reach(&workflow);
        let used = reach
            .workflows
            .keys()
            .copied()
            .chain([workflow.name.as_str()])
            .filter_map(|name| catalog.workflow_file(name));
        let used: Vec<_> = used.map(|file| &file.path).collect();
        let mut errors = check::run(&catalog, Level::Error);
        errors.retain(|error| used.contains(&&error.path));
        if !errors.is_empty() {
            return Err(Error::refused(format!("`{}` doesn't pass the check", workflow.name)).with_diagnostics(errors));
        }
    }
    let variables = starting_variables(variables.as_deref())?;
    let mut sandbox = Sandbox::start(
        &catalog,
        &workflow.name,
        RUN_ID,
        Cause::Start(&variables),
        CapturedEffects::new(Delivery::Shown),
    )?;
    let header = |sandbox: &Sandbox| Header {
        id: RUN_ID,
        attempt: None,
        workflow: &workflow.name,
        version: &version,
        commit,
        is_preview: false,
        evidence: sandbox.state.evidence(),
        parent: None,
        is_child: false,
        follow_ups: Vec::new(),
    };
    let show = |sandbox: &Sandbox| {
        output::line(format!("{}\n", header(sandbox).step(&sandbox.trail.notices(), &sandbox.outcome)))
    };
    show(&sandbox);
    if std::io::stdin().is_terminal() && !sandbox.is_finished() {
        output::aside(HELP);
    }
    while !sandbox.is_finished() {
        let Some(entry) = read_entry()?.filter(|entry| entry != "quit") else {
            output::aside(format!("Stopped at `{}`.", sandbox.state.node()));
            return Ok(false);
        };
        let result = match entry.split_once(' ') {
            Some(("teleport", id)) => sandbox.act(&Action::Teleport(id.trim().to_owned())),
            Some(("approve", comment)) => sandbox.act(&decide(Choice::Approved, Some(comment))),
            Some(("decline", reason)) => sandbox.act(&decide(Choice::Declined, Some(reason))),
            _ if entry == "approve" => sandbox.act(&decide(Choice::Approved, None)),
            _ if entry == "timeout" => sandbox.act(&Action::Timeout),
            _ if let Some(action) = pretended(&sandbox, &entry) => sandbox.act(&action),
            _ if entry == "exec"
                && let Ok(order) = sandbox.order() =>
            {
                sandbox.act(&Action::Command(Box::new(run_here(&order).await?)))
            }
            _ if entry == "files" => match sandbox.files() {
                Ok(files) => {
                    files.iter().for_each(|file| {
                        output::line(format!("--- {}\n{}", file.path, file.text().unwrap_or("(no text)")))
                    });
                    continue;
                }
                Err(refusal) => Err(refusal),
            },
            _ => sandbox.act(&Action::Answer(Value::String(entry))),
        };
        if let Some(decline) = &sandbox.stopped {
            output::line(format!("The run has stopped at `{}`: it was {decline}", sandbox.state.node()));
            return Ok(false);
        }
        match result {
            Ok(()) => show(&sandbox),
            Err(Refusal::Invalid { mismatches, schema }) => {
                output::line(format!("{}\n", header(&sandbox).rejection(&mismatches, schema.as_deref())))
            }
            Err(refusal) => output::line(format!("Refused: {refusal}\n{HELP}\n")),
        }
    }
    Ok(true)
}

pub fn starting_variables(given: Option<&str>) -> Result<Object> {
    serde_json::from_str(given.unwrap_or("{}"))
        .map_err(|error| Error::invalid(format!("`--variables` must be a JSON object: {error}")))
}

/// What `passed` or `failed` stands for, where the run is at a command, a status, a signal or a delegate node.
fn pretended(sandbox: &Sandbox, entry: &str) -> Option<Action> {
    let failed = ["passed", "failed"].contains(&entry).then_some(entry == "failed")?;
    Some(match &sandbox.state.wait.as_ref()?.awaited {
        Awaited::Command { .. } => {
            Action::Command(Box::new(Report { exit_code: Some(failed.into()), ..Report::default() }))
        }
        Awaited::Status { query, .. } => {
            let state = if failed { CheckState::Failed } else { CheckState::Passed };
            Action::Status(query.names.iter().map(|name| Check { name: name.clone(), state, url: None }).collect())
        }
        Awaited::Signal { name, .. } => Action::Signal(Signal {
            name: name.clone(),
            by: Decision::SOMEONE.to_owned(),
            groups: Vec::new(),
            failed,
            data: Value::Null,
        }),
        Awaited::Children(delegation) => {
            let outcome = if failed { ChildOutcome::Failure } else { ChildOutcome::Success };
            Action::Children(vec![outcome.into(); delegation.children])
        }
        Awaited::Answer { .. } | Awaited::Decision { .. } | Awaited::Time => return None,
    })
}

fn decide(choice: Choice, remark: Option<&str>) -> Action {
    Action::Decide(Decision::rehearsed(choice, remark.map(|text| text.trim().to_owned())))
}

/// One line, or as many as a JSON value takes. Nothing at the end of the input.
fn read_entry() -> Result<Option<String>> {
    let stdin = std::io::stdin();
    let mut entry = String::new();
    loop {
        if stdin.is_terminal() {
            eprint!("{}", if entry.is_empty() { "> " } else { "… " });
        }
        if stdin.read_line(&mut entry).map_err(Error::io("read", "standard input".as_ref()))? == 0 && entry.is_empty() {
            return Ok(None);
        }
        let text = entry.trim_start_matches('\u{feff}').trim();
        let is_open =
            text.starts_with(['{', '[']) && serde_json::from_str::<Value>(text).is_err_and(|error| error.is_eof());
        if !is_open || !entry.ends_with('\n') {
            return Ok(Some(text.to_owned()));
        }
        // Without this, a last line that is still open would be read for ever.
        entry.pop();
        entry.push(' ');
    }
}
