//! Carrying out a command node's order on this machine. Only a command that someone has typed does this, never the daemon.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::adapters::command::{self as program, Stream, Surroundings};
use crate::adapters::disk;
use crate::adapters::git::WorkTree;
use crate::adapters::scratch_folder::Scratch;
use crate::model::error::{Error, Result};
use crate::model::evidence::command::{self, Fingerprint, Order, Report, Word};
use crate::model::workflow::skill;
use crate::model::{engine, glob};

/// Where a command runs. Outside git, the folder stands for the work tree.
struct Workplace<'a> {
    surroundings: &'a Surroundings,
    work_tree: Option<WorkTree>,
}

/// Whatever keeps the command from saying something about the work becomes the report's `problem`.
pub async fn carry_out(order: &Order, surroundings: &Surroundings, show: impl Fn(Stream, &[u8])) -> Report {
    let mut report = Report::default();
    let place = Workplace { surroundings, work_tree: WorkTree::around(&surroundings.folder) };
    if let Err(error) = place.run(order, &mut report, &show).await {
        report.problem = Some(error.one_line());
    }
    report
}

/// Gives the words with a path for each that names a skill's file, and the new folder that holds those files.
fn unpack(order: &Order) -> Result<(Vec<String>, Option<Scratch>)> {
    if order.words.iter().all(|word| word.skill.is_none()) {
        return Ok((command::texts(&order.words), None));
    }
    Scratch::sweep();
    let scratch = Scratch::make()?;
    for (name, files) in &order.skills {
        files.iter().try_for_each(|file| disk::write_within(scratch.path(), &file.under(name)))?;
    }
    let word = |Word { text, skill: file, .. }: &Word| {
        let Some(file) = file else { return Ok(text.clone()) };
        // The user has seen only the word, so it has to stand for just these files.
        let is_named = |files: &Vec<_>| text.ends_with(&file.suffix(&skill::digest(files)));
        if !order.skills.get(&file.name).is_some_and(is_named) {
            return Err(Error::invalid(format!("the files that came for `{text}` don't have its digest")));
        }
        Ok(scratch.path().join(&file.name).join(&file.path).to_string_lossy().into_owned())
    };
    Ok((order.words.iter().map(word).collect::<Result<_>>()?, Some(scratch)))
}

impl Workplace<'_> {
    async fn run(&self, order: &Order, report: &mut Report, show: &impl Fn(Stream, &[u8])) -> Result<()> {
        if let Some(state) = self.work_tree.as_ref().map(WorkTree::state).transpose()? {
            (report.commit, report.tree, report.uncommitted) = (state.commit, Some(state.tree), state.has_uncommitted);
        }
        let within = self.work_tree.as_ref().and_then(|it| self.surroundings.folder.strip_prefix(&it.top).ok());
        report.folder = within.map(|path| Path::new(".").join(path).components().as_path().display().to_string());
        // What the command itself writes among these files, such as a cache, counts on neither side.
        if let Some(earlier) = &order.unchanged {
            report.changed =
                Fingerprint::new(earlier.paths.clone(), &self.hashes(&earlier.paths)?).changed_since(earlier);
        }
        let (words, _skills) = unpack(order)?;
        let ran = program::run(&words, None, self.surroundings, order.timeout, show).await.map_err(|error| {
            Error::invalid(format!("`{}` can't be started: {error}", order.words.first().map_or("", |word| &word.text)))
        })?;
        report.seconds = ran.took.as_millis() as f64 / 1_000.0;
        report.output = String::from_utf8_lossy(&ran.tail).into_owned();
        let late = || {
            Error::invalid(format!("it was ended after its `timeout` of {}", humantime::format_duration(order.timeout)))
        };
        report.exit_code = Some(ran.exit_code.ok_or_else(late)?);
        let data = ran.out.filter(|_| order.wants_data).and_then(|out| serde_json::from_slice(&out).ok());
        report.data = data.filter(|data| engine::within_limits(data).is_ok());
        for patterns in &order.watch {
            report.watched.push(self.watch(patterns, show)?);
        }
        Ok(())
    }

    fn watch(&self, patterns: &[Word], show: &impl Fn(Stream, &[u8])) -> Result<Fingerprint> {
        let paths = command::texts(patterns);
        let hashes = self.hashes(&paths)?;
        for pattern in patterns.iter().filter(|pattern| !pattern.matches_any(hashes.keys())) {
            let message = format!("`{}` is to stay unchanged, and names no file", pattern.text);
            // Otherwise an agent could switch the guard off by naming nothing.
            if pattern.from_agent {
                return Err(Error::invalid(message)
                    .hint("a path starts at the top of the work tree, and git must not ignore it"));
            }
            show(Stream::Error, format!("note: {message}\n").as_bytes());
        }
        Ok(Fingerprint::new(paths, &hashes))
    }

    fn hashes(&self, patterns: &[String]) -> Result<BTreeMap<String, String>> {
        let top = self.work_tree.as_ref().map_or(&self.surroundings.folder, |it| &it.top);
        let walked = || {
            walkdir::WalkDir::new(top)
                .into_iter()
                .flatten()
                .filter_map(|it| Some(it.path().strip_prefix(top).ok()?.to_owned()))
        };
        let files: Vec<PathBuf> = self.work_tree.as_ref().map_or_else(|| Ok(walked().collect()), WorkTree::files)?;
        let mut hashes = BTreeMap::new();
        for file in files {
            let (name, path) = (file.to_string_lossy().into_owned(), top.join(&file));
            if patterns.iter().any(|pattern| glob::matches(pattern, &name)) && path.is_file() {
                hashes
                    .insert(name, hex::encode(Sha256::digest(std::fs::read(&path).map_err(Error::io("read", &path))?)));
            }
        }
        Ok(hashes)
    }
}
