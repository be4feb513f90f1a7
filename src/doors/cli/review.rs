//! The commands for reading and combining changes: `diff`, `replay`, `graph`, `apply`, and git's two drivers.

use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use super::args::{Diff, DiffFormat, Format, GraphFormat, Output, Place};
use super::source::{Named, Source};
use super::{Answer, operate, output, read};
use crate::adapters::git::Git;
use crate::model::change::report::{self, Section};
use crate::model::change::{self, Comparison};
use crate::model::check::Diagnostic;
use crate::model::graph::Picture;
use crate::model::words;
use crate::model::workflow::config::Level;
use crate::model::workflow::file::{Role, decode, is_json, with_mark_of};
use crate::model::workflow::{Catalog, File};
use crate::services::access::Caller;
use crate::services::deploy::{self, Mode, loader, verdict};
use crate::services::error::{Error, Result};
use crate::services::operations::Operation;
use crate::services::runs::Replayed;

pub const REPLAYED_RUNS: usize = 1_000;

/// A change, with what a report says besides.
struct Reviewed {
    comparison: Comparison,
    diagnostics: Vec<Diagnostic>,
    after: Source,
}

fn workflow_file(path: &Path) -> Result<std::sync::Arc<File>> {
    let file = loader::disk_file(path, &path.to_string_lossy(), Role::Workflow)?;
    verdict::document(&file)?;
    Ok(file)
}

fn of_files(a: &Path, b: &Path) -> Result<Reviewed> {
    let (before, after) = (workflow_file(a)?, workflow_file(b)?);
    let comparison = change::compare_files(&before, &after);
    let examine =
        |file: &std::sync::Arc<File>| verdict::examine(&Catalog::new(vec![file.clone()]).into(), Level::Warning, None);
    // A file on its own has no playbooks or subgraphs to find, so only what the change adds is worth saying.
    let known = examine(&before);
    let mut diagnostics = examine(&after);
    diagnostics.retain(|new| !known.iter().any(|old| (&old.rule, &old.message) == (&new.rule, &new.message)));
    Ok(Reviewed { comparison, diagnostics, after: Source::loose(&[b.to_owned()])? })
}

async fn of_revisions(place: &Place, a: &str, b: Option<&str>, with_diagnostics: bool) -> Result<Reviewed> {
    let repo = place.repo()?;
    let or_head = |revision: &str| deploy::revision(&repo, if revision.is_empty() { "HEAD" } else { revision });
    let deployer = place.open(repo.clone(), Mode::Observe).await?.deployer.clone();
    deploy::require_history(&repo.reader())?;
    let (base, target) = match (a.split_once("..."), a.split_once(".."), b) {
        (_, Some(_), Some(_)) => return Err(Error::invalid("give either a range or two revisions")),
        (Some((left, right)), ..) => {
            let fork = repo.reader().merge_base(or_head(left)?, or_head(right)?);
            (
                fork.ok_or_else(|| Error::invalid(format!("`{left}` and `{right}` have no common ancestor")))?,
                Some(or_head(right)?),
            )
        }
        (_, Some((left, right)), _) => (or_head(left)?, Some(or_head(right)?)),
        (.., b) => (or_head(a)?, b.map(or_head).transpose()?),
    };
    let after = match (target, repo.work_dir()) {
        (Some(commit), _) => {
            Source { catalog: deployer.catalog(commit).await?, repo: None, commit: Some(commit), staged: false }
        }
        (None, Some(top)) => Source::folder(top)?,
        (None, None) => {
            return Err(Error::invalid("a bare repository has no work tree to compare with").hint("give two revisions"));
        }
    };
    let comparison = deployer.compare(base, after.catalog.clone(), target).await?;
    let mut diagnostics = Vec::new();
    if with_diagnostics {
        let messages = target.map(|target| repo.messages(base, target)).transpose()?;
        let now = deployer.judge_draft(Some(base), after.catalog.clone(), messages, Level::Warning).await?.diagnostics;
        diagnostics =
            verdict::new_diagnostics(&verdict::examine(&deployer.catalog(base).await?, Level::Warning, None), now);
    }
    Ok(Reviewed { comparison, diagnostics, after })
}

pub async fn diff(place: &Place, options: &Diff) -> Answer {
    let is_file = |name: &String| Path::new(name).is_file() || is_json(name);
    let Reviewed { comparison, diagnostics, after } = match (&options.a, &options.b) {
        (Some(a), Some(b)) if is_file(a) && is_file(b) => of_files(a.as_ref(), b.as_ref())?,
        (a, b) if a.iter().chain(b).any(|name| is_json(name)) => {
            return Err(Error::invalid("a file can be compared only with another file").hint(
                "`flowpin diff` compares the whole work tree with HEAD, and `git diff FILE` shows one file by node",
            ));
        }
        (a, b) => {
            of_revisions(place, a.as_deref().unwrap_or("HEAD"), b.as_deref(), options.format != DiffFormat::Json)
                .await?
        }
    };
    let changed = comparison
        .workflows
        .iter()
        .flat_map(|it| [Some(&it.id), it.renamed_from.as_ref()])
        .flatten()
        .cloned()
        .collect();
    let replayed =
        if options.replay { Some(replayed(place, &after, Some(changed), REPLAYED_RUNS).await?) } else { None };
    let replay_lines = replayed.as_ref().map(|replayed| match replayed.as_slice() {
        [] => vec!["The changed workflows have no recorded runs.".to_owned()],
        some => some.iter().flat_map(Replayed::lines).collect(),
    });
    match options.format {
        DiffFormat::Json => {
            let mut report = json!(comparison);
            replayed.into_iter().for_each(|replayed| report["replay"] = json!(replayed));
            output::json(&report);
        }
        DiffFormat::Text => {
            output::raw(&format!("{}\n\n", report::text(&comparison, output::has_color()).trim_end()));
            output::diagnostics(&diagnostics, Some(&after.catalog));
            replay_lines.into_iter().flatten().for_each(output::line);
        }
        DiffFormat::Markdown => {
            let line =
                |it: &Diagnostic| format!("{}[{}] {}:{}: {}", it.level.name(), it.rule, it.path, it.line, it.message);
            let diagnostics = Some(diagnostics.iter().map(line).collect::<Vec<_>>()).filter(|lines| !lines.is_empty());
            let sections =
                [("Diagnostics that this change brings", diagnostics), ("Recorded runs, replayed", replay_lines)];
            let sections = sections
                .into_iter()
                .filter_map(|(title, lines)| Some(Section { title: title.to_owned(), lines: lines? }));
            output::raw(&report::markdown(&comparison, &sections.collect::<Vec<_>>()));
        }
    }
    Ok(true)
}

async fn replayed(place: &Place, candidate: &Source, only: Option<Vec<String>>, limit: usize) -> Result<Vec<Replayed>> {
    match (&place.server, candidate.commit) {
        (None, _) => {
            place
                .open_store(Mode::Observe)
                .await?
                .runs
                .replay(&Caller::local(), &candidate.catalog, only.as_deref(), limit)
                .await
        }
        (Some(_), Some(commit)) => replayed_there(place, commit.to_string(), only, limit).await,
        (Some(_), None) => {
            Err(Error::invalid("a daemon can replay only a commit that it has").hint("push a branch, and name it"))
        }
    }
}

async fn replayed_there(
    place: &Place,
    revision: String,
    workflows: Option<Vec<String>>,
    limit: usize,
) -> Result<Vec<Replayed>> {
    operate::typed(operate::ask(place, Operation::Replay { revision, workflows, limit }).await?["workflows"].take())
}

pub async fn replay(
    place: &Place,
    revision: Option<&str>,
    workflows: Vec<String>,
    limit: usize,
    out: Output,
) -> Answer {
    let only = Some(workflows).filter(|workflows| !workflows.is_empty());
    let reports = match revision.filter(|_| place.server.is_some()) {
        Some(revision) => replayed_there(place, operate::local_commit(place, revision), only, limit).await?,
        None => replayed(place, &Source::of(place, revision)?, only, limit).await?,
    };
    match out.format {
        Format::Json => output::json(&json!({"workflows": reports})),
        Format::Text if reports.is_empty() => {
            output::line("No runs are recorded. They are kept by the daemon, in the repository that it serves.")
        }
        Format::Text => reports.iter().flat_map(Replayed::lines).for_each(output::line),
    }
    Ok(reports.iter().all(|report| report.departures.is_empty()))
}

pub async fn graph(place: &Place, spec: &str, format: GraphFormat) -> Answer {
    let workflow = Named::find(place, spec).await?.workflow;
    let picture = Picture::of(&workflow);
    output::raw(&match format {
        GraphFormat::Svg => picture.svg(),
        GraphFormat::Mermaid => picture.mermaid(),
        GraphFormat::Dot => picture.dot(),
    });
    Ok(true)
}

/// Replaces a file in one move, so that a failure leaves it whole.
fn replace(path: &Path, text: &str) -> Result<()> {
    let (bytes, path) = (with_mark_of(&read(path)?, text), &path.canonicalize().map_err(Error::io("read", path))?);
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(&bytes)?;
        file.as_file().set_permissions(path.metadata()?.permissions())?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(Error::io("write", path))
}

pub fn apply(path: &Path, changes: &Path) -> Answer {
    let file = workflow_file(path)?;
    let source = if changes == "-" { Path::new("/dev/stdin") } else { changes };
    let mut changes: Value = serde_json::from_str(&decode(&read(source)?).0)
        .map_err(|error| Error::invalid(format!("`{}` is not JSON: {error}", changes.display())))?;
    // The output of `flowpin diff --format json` will do, where it holds one workflow.
    if let Some([only]) = changes.get_mut("workflows").and_then(Value::as_array_mut).map(Vec::as_mut_slice) {
        changes = only.get_mut("changes").map(Value::take).unwrap_or_default();
    } else if changes.get("workflows").is_some_and(Value::is_array) {
        return Err(
            Error::invalid("this is a diff of no workflow or of several").hint("give the `changes` object of one")
        );
    }
    let document =
        change::apply(verdict::document(&file)?, &changes).map_err(|error| Error::refused(error.to_string()))?;
    replace(path, &change::rewrite(&file.text, &document)).map(|()| true)
}

pub fn merge(base: &Path, ours: &Path, theirs: &Path) -> Answer {
    let texts = [decode(&read(base)?), decode(&read(ours)?), decode(&read(theirs)?)];
    let is_text = texts.iter().all(|(_, malformed)| !malformed);
    let Some(merged) = is_text.then(|| change::merge(&texts[0].0, &texts[1].0, &texts[2].0)).flatten() else {
        output::aside("flowpin: one side is not a valid workflow, so the file is merged line by line");
        let git = Git::inside(".".as_ref()).args(["merge-file", "-L", "ours", "-L", "base", "-L", "theirs", "--"]);
        return Ok(git.args([ours, base, theirs]).output()?.status.success());
    };
    replace(ours, &merged.text)?;
    merged
        .conflicts
        .iter()
        .for_each(|conflict| output::aside(format!("flowpin: conflict: {}", words::one_line(conflict))));
    Ok(merged.conflicts.is_empty())
}

pub fn textconv(path: &Path) -> Answer {
    output::raw(&report::outline(&decode(&read(path)?).0));
    Ok(true)
}
