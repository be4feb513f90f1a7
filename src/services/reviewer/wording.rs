//! What the forge is told. Others may read it who have no token for the daemon, so it holds nothing that an agent said.

use std::collections::BTreeMap;

use crate::adapters::forge::PullRequest;
use crate::adapters::git::ProjectPath;
use crate::model::change::Comparison;
use crate::model::change::report::{self, Section};
use crate::model::ids::CommitId;
use crate::model::proposal::{Outlook, State, first_error};
use crate::model::rehearse::DepartureKind;
use crate::model::release::{Action, Record, Release};
use crate::model::words;
use crate::services::api::{Replayed, Replays};

pub const UNTOUCHED: &str = "Changes nothing that flowpin reads";
pub const NOT_JUDGED: &str = "Could not be checked yet, and is tried again";
pub const NO_REPLAY_FOR_FORKS: &str = "Real runs are replayed only on the repository's own branches, not on a fork's.";

/// The first line of the comment, by which it is found again. This is a stored format.
pub fn marker(project: &ProjectPath) -> String {
    format!("<!-- flowpin review /{} -->", project.tag_prefix())
}

pub fn deploy(record: &Record) -> String {
    let version = |release: &Release| match release.action {
        Action::Deleted => format!("{} deleted", release.unit),
        Action::Released | Action::Restored => format!("{} {}", release.unit, release.version),
    };
    match (record.refusal(), record.releases()) {
        (Some(diagnostics), _) => format!("Refused: {}", first_error(diagnostics)),
        (None, []) => "Live, with no new version".to_owned(),
        (None, releases) => format!("Live: {}", releases.iter().map(|it| version(it)).collect::<Vec<_>>().join(", ")),
    }
}

/// `runs` are the sections about trials and real runs.
pub fn report(outlook: &Outlook, comparison: &Comparison, runs: Vec<Section>) -> String {
    let conflicts = Section { title: "Conflicts".to_owned(), lines: outlook.conflicts.clone() };
    let mut diagnostics = Section::of_diagnostics(&outlook.diagnostics);
    if outlook.state == State::Blocked {
        diagnostics.title = "Errors of the deploy branch".to_owned();
    }
    report::markdown(comparison, &[vec![conflicts, diagnostics], runs].concat())
}

pub fn comment(
    outlook: Option<&Outlook>,
    report: &str,
    request: &PullRequest,
    (authors, about_approvals): (&[String], &str),
    branch: &str,
) -> String {
    let branch = report::markdown_line(&format!("`{branch}`"));
    let mut verdict = match outlook.map(|outlook| outlook.state) {
        None => "This no longer changes anything that flowpin reads.".to_owned(),
        Some(State::Ready | State::Merged) => format!("✅ **Passes the check**, as it would merge into {branch}."),
        Some(State::Fails) => format!("❌ **Fails the check**, as it would merge into {branch}, and would not deploy."),
        Some(State::Blocked) => {
            format!("⏸️ **Waits for {branch}**, which fails the check by itself. This adds no error to those.")
        }
        Some(State::Conflicts) => format!(
            "❌ **Conflicts with {branch}.** In a clone that has run `flowpin hook install`, `git merge` goes by node, \
             and may find no conflict."
        ),
    };
    if request.may_lack_status && outlook.is_some_and(|outlook| outlook.state != State::Ready) {
        verdict += " Its pipeline may not show that, since a fork's takes a status only from the fork's members.";
    }
    if !authors.is_empty() {
        verdict +=
            format!("\n\nProposed by {}. {about_approvals}", report::markdown_line(&authors.join(", "))).trim_end();
    }
    format!("{verdict}\n\n{report}{}", footer(request.head))
}

pub fn diverted(branch: &str) -> String {
    format!("Not checked, since it no longer goes into `{branch}`")
}

/// The comment that takes the place of a verdict.
pub fn withdrawal(why: &str, head: CommitId) -> String {
    format!("{}.\n\n{}", report::markdown_line(why), footer(head))
}

fn footer(head: CommitId) -> String {
    format!("<sub>flowpin, on {}</sub>\n", head.short())
}

/// Counts and node ids only. The details of a departure may quote an answer.
pub fn replays(replays: &Replays) -> Vec<String> {
    let lines = |Replayed { id, runs, same, departures }: &Replayed| {
        let mut counts = BTreeMap::new();
        for departure in departures {
            let what =
                if departure.kind == DepartureKind::Rejected { "the answer is rejected" } else { "the path turns off" };
            *counts.entry((&departure.node, what)).or_insert(0) += 1;
        }
        let places = counts
            .into_iter()
            .map(|((node, what), runs)| format!("`{id}`: {what} at `{node}` in {}", words::count(runs, "run")));
        std::iter::once(format!("`{id}`: the same path for {same} of {}", words::count(*runs, "run")))
            .chain(places)
            .collect::<Vec<_>>()
    };
    match replays.workflows.as_slice() {
        [] => vec!["The changed workflows have no recorded runs.".to_owned()],
        some => some.iter().flat_map(lines).collect(),
    }
}
