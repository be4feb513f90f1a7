//! `check`, `explain` and `test`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde::Serialize;
use serde_json::json;

use super::prelude::*;
use super::source;
use crate::model::check::{self, Diagnostic};
use crate::model::error::Code;
use crate::model::rehearse::{Coverage, Uncovered, scenario};
use crate::model::release::verdict;
use crate::model::workflow::File;
use crate::model::workflow::config::Level;
use crate::model::workflow::file::{Role, is_document};
use crate::model::workflow::scenario::Scenario;
use crate::services::api::CheckFiles;
use crate::services::files::{Files, root_of};

#[derive(clap::Args)]
pub struct Check {
    /// Report on these files or folders only. They need not be in a repository
    paths: Vec<PathBuf>,
    /// Check a commit
    #[arg(long)]
    rev: Option<String>,
    /// Check what is staged
    #[arg(long, conflicts_with = "rev")]
    staged: bool,
    /// Show advice, which is otherwise only counted
    #[arg(long)]
    advice: bool,
    /// How to report
    #[arg(long, value_enum, default_value = "text")]
    format: CheckFormat,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum CheckFormat {
    Text,
    Json,
    Github,
    Sarif,
}

/// The catalogs to check, each with the paths in it to report on. No paths means all.
fn sources(place: &Place, options: &Check) -> Result<Vec<(Files, Vec<PathBuf>)>> {
    let in_git = match &options.rev {
        Some(revision) => Some(Files::at_revision(place.repo()?, revision)?),
        None if options.staged => Some(Files::staged(place.repo()?, source::index_file().as_deref())?),
        None => None,
    };
    if let Some(source) = in_git {
        let paths: Vec<PathBuf> =
            options.paths.iter().map(|path| path.strip_prefix(".").unwrap_or(path).to_owned()).collect();
        let is_absent =
            |path: &&PathBuf| !source.catalog.files().iter().any(|file| Path::new(&file.path).starts_with(path));
        return match paths.iter().find(is_absent) {
            Some(path) => Err(Error::not_found(format!("git has no `{}` there", path.display()))
                .hint("give paths from the folder that holds `workflows/`")),
            None => Ok(vec![(source, paths)]),
        };
    }
    if options.paths.is_empty() {
        return Ok(vec![(place.files(None)?, Vec::new())]);
    }
    let mut rooted = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    let mut loose = BTreeMap::<PathBuf, Vec<PathBuf>>::new();
    for given in &options.paths {
        let path = place.locate(given);
        let absolute = path.canonicalize().map_err(Error::io("read", &path))?;
        let is_read = |rest: &Path| absolute.is_dir() || Role::of(&rest.to_string_lossy()).is_some();
        match root_of(&absolute).filter(|(_, rest)| is_read(rest)) {
            Some((root, rest)) => rooted.entry(root.to_owned()).or_default().push(rest.to_owned()),
            None => {
                let files = walkdir::WalkDir::new(&path).sort_by_file_name().into_iter().flatten();
                let files = files.filter(|it| {
                    it.path().is_file() && (it.depth() == 0 || is_document(&it.file_name().to_string_lossy()))
                });
                files.for_each(|file| loose.entry(file.path().with_file_name("")).or_default().push(file.into_path()));
            }
        }
    }
    let rooted = rooted.into_iter().map(|(root, paths)| Ok((Files::in_folder(&root)?, paths)));
    rooted.chain(loose.values().map(|paths| Ok((Files::loose(paths)?, Vec::new())))).collect()
}

pub async fn check(place: &Place, options: &Check) -> Answer {
    let mut all = Vec::new();
    let mut files = 0;
    let mut excluded = 0;
    let shown = |all: &[Diagnostic]| -> Vec<Diagnostic> {
        all.iter().filter(|it| options.advice || it.level > Level::Advice).cloned().collect()
    };
    let sources = match sources(place, options) {
        // Files past a limit together aren't read, and that is the verdict on them.
        Err(error) if error.code == Code::OverLimit => {
            if options.format == CheckFormat::Text {
                output::diagnostics(&error.diagnostics, None);
            }
            all = error.diagnostics;
            Vec::new()
        }
        sources => sources?,
    };
    for (source, paths) in sources {
        // What was asked for may lie inside a submodule, which is reported as a whole.
        let is_asked = |path: &str| {
            paths.is_empty() || paths.iter().any(|asked| Path::new(path).starts_with(asked) || asked.starts_with(path))
        };
        let mut diagnostics =
            CheckFiles { files: source.clone(), floor: Level::Advice }.verdict(&place.overrides()?).await?;
        diagnostics.retain(|diagnostic| is_asked(&diagnostic.path));
        if options.format == CheckFormat::Text {
            output::diagnostics(&shown(&diagnostics), Some(&source.catalog));
        }
        files += source.catalog.files().iter().filter(|file| is_asked(&file.path)).count();
        let by_settings = source.catalog.excluded().iter().filter(|file| source.catalog.config().excludes(&file.path));
        excluded += by_settings.filter(|file| is_asked(&file.path)).count();
        source::warn_if_empty(&source);
        // A forge looks for the annotated file from the top of the repository.
        if let (CheckFormat::Github | CheckFormat::Sarif, Some(repo)) = (options.format, source.repo()) {
            diagnostics.iter_mut().for_each(|diagnostic| diagnostic.path = repo.project().join(&diagnostic.path));
        }
        all.extend(diagnostics);
        // The process is about to end, and freeing a large catalog piece by piece takes a while.
        std::mem::forget(source);
    }
    match options.format {
        CheckFormat::Json => output::json(&json!({"diagnostics": all})),
        CheckFormat::Github => output::raw(&check::format::github(&shown(&all))),
        CheckFormat::Sarif => output::json(&check::format::sarif(&shown(&all))),
        CheckFormat::Text => {
            let count = |level| all.iter().filter(|diagnostic| diagnostic.level == level).count();
            let advice = match (count(Level::Advice), options.advice) {
                (0, _) => String::new(),
                (count, true) => format!(", {count} advice"),
                (count, false) => format!(", {count} advice (`--advice` shows it)"),
            };
            let errors = words::count(count(Level::Error), "error");
            let warnings = words::count(count(Level::Warning), "warning");
            let excluded = if excluded == 0 { String::new() } else { format!(" ({excluded} more excluded)") };
            output::line(format!("Checked {}{excluded}: {errors}, {warnings}{advice}", words::count(files, "file")));
        }
    }
    Ok(!verdict::has_errors(&all))
}

#[derive(clap::Args)]
pub struct Explain {
    /// Without one, lists the rules
    rule: Option<String>,
}

pub fn explain(Explain { rule }: Explain) -> Answer {
    let Some(id) = rule.as_deref() else {
        output::table(check::RULES.iter().map(|rule| [rule.id, rule.level.name(), rule.summary].map(str::to_owned)));
        return Ok(true);
    };
    let hint = || words::suggest(id, check::RULES.iter().map(|rule| rule.id), "`flowpin explain` lists the rules");
    let rule = check::rule(id).ok_or_else(|| Error::not_found(format!("there is no rule `{id}`")).hint(hint()))?;
    output::line(rule.explain().trim_end());
    Ok(true)
}

#[derive(clap::Args)]
pub struct Test {
    /// Only these scenarios, or the scenarios of these workflows
    names: Vec<String>,
    /// Test a commit
    #[arg(long)]
    rev: Option<String>,
    /// Also write a JUnit report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// How to report
    #[arg(long, value_enum, default_value = "text")]
    format: TestFormat,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum TestFormat {
    Text,
    Json,
    Junit,
}

#[derive(Serialize)]
struct Outcome<'a> {
    name: &'a str,
    workflow: &'a str,
    passed: bool,
    failure: Option<Diagnostic>,
}

pub fn test(place: &Place, options: &Test) -> Answer {
    let files = place.files(options.rev.as_deref())?;
    source::warn_if_empty(&files);
    let catalog = files.catalog;
    let errors = check::run(&catalog, Level::Error);
    if verdict::has_errors(&errors) {
        return Err(Error::refused("the files have errors, so no scenario was run")
            .hint("`flowpin check` shows them in place")
            .with_diagnostics(errors));
    }
    let scenarios: Vec<_> = catalog.files().iter().filter_map(|file| Some((file, file.scenario()?))).collect();
    let selects = |name: &str, (file, scenario): &(&Arc<File>, &Scenario)| {
        name == scenario.name
            || name == file.path
            || catalog.workflow(&scenario.workflow).is_some_and(|it| it.answers_to(name))
    };
    if let Some(name) = options.names.iter().find(|name| !scenarios.iter().any(|scenario| selects(name, scenario))) {
        let hint = words::suggest(
            name,
            scenarios.iter().map(|(_, it)| it.name.as_str()),
            "scenarios are `tests/<name>.yaml` or `.json`",
        );
        return Err(Error::not_found(format!("there is no scenario of `{name}`")).hint(hint));
    }
    let mut coverage = Coverage::default();
    let chosen = scenarios
        .iter()
        .filter(|scenario| options.names.is_empty() || options.names.iter().any(|name| selects(name, scenario)));
    let outcomes = chosen.map(|(file, scenario)| {
        let failure = scenario::run(&catalog, scenario, &mut coverage, &scenario::meter())
            .err()
            .map(|it| verdict::scenario_failure(file, it));
        Outcome { name: &scenario.name, workflow: &scenario.workflow, passed: failure.is_none(), failure }
    });
    let outcomes: Vec<Outcome<'_>> = outcomes.collect();
    let tested = catalog
        .workflows()
        .filter(|it| options.names.is_empty() || outcomes.iter().any(|outcome| it.answers_to(outcome.workflow)));
    let coverage: Vec<Uncovered> = tested.map(|workflow| coverage.of(workflow)).collect();
    let failures: Vec<Diagnostic> = outcomes.iter().filter_map(|outcome| outcome.failure.clone()).collect();
    let failed = failures.len();
    let passed = outcomes.len() - failed;

    if let Some(path) = &options.junit {
        std::fs::write(path, junit(&outcomes)?).map_err(Error::io("write", path))?;
    }
    match options.format {
        TestFormat::Junit => output::raw(&junit(&outcomes)?),
        TestFormat::Json => {
            output::json(&json!({"passed": passed, "failed": failed, "scenarios": outcomes, "coverage": coverage}))
        }
        TestFormat::Text => {
            output::table(
                outcomes
                    .iter()
                    .map(|outcome| [if outcome.passed { "ok" } else { "FAILED" }, outcome.name].map(str::to_owned)),
            );
            output::line("");
            output::diagnostics(&failures, Some(&catalog));
            coverage.iter().for_each(print_coverage);
            output::line(format!("\n{passed} passed, {failed} failed"));
        }
    }
    Ok(failed == 0)
}

fn print_coverage(Uncovered { workflow, nodes, edges, uncovered_nodes, uncovered_edges }: &Uncovered) {
    let covered = (nodes - uncovered_nodes.len(), edges - uncovered_edges.len());
    if covered.0 == 0 {
        return output::line(format!("{workflow}: no scenario"));
    }
    output::line(format!("{workflow}: {} of {nodes} nodes and {} of {edges} edges covered", covered.0, covered.1));
    for (kind, missed) in
        [("nodes", uncovered_nodes), ("edges", uncovered_edges)].into_iter().filter(|(_, it)| !it.is_empty())
    {
        output::line(format!("  {kind} not covered: {}", words::listed(missed, 30)));
    }
}

fn junit(outcomes: &[Outcome<'_>]) -> Result<String> {
    let mut suite = TestSuite::new("scenarios");
    for outcome in outcomes {
        let status = outcome.failure.as_ref().map_or_else(TestCaseStatus::success, |failure| {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(failure.message.as_str()).set_description(format!("{}:{}", failure.path, failure.line));
            status
        });
        let mut case = TestCase::new(outcome.name, status);
        case.set_classname(outcome.workflow);
        suite.add_test_case(case);
    }
    let mut report = Report::new("flowpin");
    report.add_test_suite(suite).to_string().map_err(Error::bug_in("write the JUnit report"))
}
