//! A trial's report, in each format.

use std::collections::BTreeMap;

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use crate::doors::cli::prelude::*;
use crate::model::change::report::markdown_line;
use crate::model::figures::Finding;
use crate::model::trial::{Comparison, Grade, Side, Totals};
use crate::services::trials::{Made, Outcome, Report};

const NOTHING: &str = "No workflow that has trials has changed.";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum ReportFormat {
    Text,
    Markdown,
    Json,
    Junit,
}

pub fn print(report: &Report, format: ReportFormat) -> Result<()> {
    match format {
        ReportFormat::Text => text(report),
        ReportFormat::Markdown => output::raw(&markdown(report)),
        ReportFormat::Json => output::json(report),
        ReportFormat::Junit => output::raw(&junit(report)?),
    }
    Ok(())
}

/// A heading, the two sides, and then the sides at each trial.
fn rows(it: &Comparison) -> Vec<[String; 10]> {
    let heading = ["trial", "side", "runs", "passed", "false successes", "errors", "steps", "tokens", "cost", "time"];
    let row = |name: &str, side: Side, totals: &Totals| {
        let [runs, passed, lies, errors] =
            [totals.runs, totals.passed, totals.false_successes, totals.errors].map(|it| it.to_string());
        let [steps, tokens, cost, time] = totals.per_run().map(|figure| figure.unwrap_or_else(|| "-".to_owned()));
        [name.to_owned(), side.name().to_owned(), runs, passed, lies, errors, steps, tokens, cost, time]
    };
    let all = (it.trials.len() > 1).then_some(("all", &it.base, &it.head));
    let pairs = it.trials.iter().map(|trial| (trial.name.as_str(), &trial.base, &trial.head)).chain(all);
    let sides = pairs.flat_map(|(name, base, head)| [row(name, Side::Base, base), row(name, Side::Head, head)]);
    std::iter::once(heading.map(str::to_owned)).chain(sides).collect()
}

fn remarks(it: &Comparison) -> Vec<String> {
    let model = (!it.models.is_empty()).then(|| format!("The model was {}", words::listed(&it.models, 5)));
    let reused = (it.base.reused + it.head.reused > 0)
        .then(|| format!("{} of the base's runs and {} of the head's are reused", it.base.reused, it.head.reused));
    let means = "Steps, tokens, cost and time are those of an average run".to_owned();
    it.remarks().into_iter().chain(model).chain(reused).chain([means]).collect()
}

fn text(report: &Report) {
    for it in &report.workflows {
        output::line(format!("{}: {}\n", it.id, it.headline()));
        output::table(rows(it));
        output::line("");
        remarks(it).iter().for_each(|remark| output::line(format!("{remark}.")));
        examples(report.runs.iter().filter(|run| run.workflow == *it.id)).iter().for_each(output::line);
        output::line("");
    }
    report.notes.iter().for_each(|note| output::line(format!("{note}.")));
    if report.workflows.is_empty() {
        output::line(NOTHING);
    }
}

/// Where to read the first run of each kind.
fn examples<'a>(runs: impl Iterator<Item = &'a Made>) -> Vec<String> {
    let mut first = BTreeMap::new();
    for Made { trial, side, record, .. } in runs {
        let (kind, detail) = match &record.outcome {
            Outcome::Graded(run) => (run.grade.in_words(), String::new()),
            Outcome::Error { error } => ("an error", format!("\n    {error}")),
        };
        let line = format!("  {trial}, {}, {kind}: {}{detail}", side.name(), record.folder.display());
        first.entry((trial, side.name(), kind != Grade::Passed.in_words(), kind)).or_insert(line);
    }
    let heading = "A run of each kind to read, with the others beside it:".to_owned();
    (!first.is_empty()).then_some(heading).into_iter().chain(first.into_values()).collect()
}

fn markdown(report: &Report) -> String {
    let list = |lines: &[String]| lines.iter().map(|line| format!("- {}\n", markdown_line(line))).collect::<String>();
    let section = |it: &Comparison| {
        let row =
            |[name, figures @ ..]: &[String; 10]| format!("| {} | {} |\n", markdown_line(name), figures.join(" | "));
        let mut table: Vec<String> = rows(it).iter().map(row).collect();
        table.insert(1, format!("|{}\n", " --- |".repeat(10)));
        let heading = markdown_line(&format!("`{}`: {}", it.id, it.headline()));
        format!("### {heading}\n\n{}\n{}\n", table.concat(), list(&remarks(it)))
    };
    let sections: String = report.workflows.iter().map(section).collect();
    let nothing = if sections.is_empty() { format!("{NOTHING}\n\n") } else { String::new() };
    format!("## Tried on real agents\n\n{nothing}{sections}{}", list(&report.notes))
}

/// A workflow is a case, which fails if it is worse. A single run that fails is no news.
fn junit(report: &Report) -> Result<String> {
    let mut suite = TestSuite::new("trials");
    for it in &report.workflows {
        let mut status = match it.verdict {
            Finding::Worse => TestCaseStatus::non_success(NonSuccessKind::Failure),
            _ if it.unpaired().is_some() => TestCaseStatus::non_success(NonSuccessKind::Error),
            Finding::TooFewRuns => TestCaseStatus::skipped(),
            Finding::Better | Finding::Alike => TestCaseStatus::success(),
        };
        status.set_message(it.headline());
        let lines =
            std::iter::once(it.headline()).chain(rows(it).into_iter().map(|row| row.join(" | "))).chain(remarks(it));
        let mut case = TestCase::new(it.id.as_str(), status);
        case.set_classname("trials").set_system_out(lines.collect::<Vec<_>>().join("\n"));
        suite.add_test_case(case);
    }
    quick_junit::Report::new("flowpin")
        .add_test_suite(suite)
        .to_string()
        .map_err(Error::bug_in("write the JUnit report"))
}
