//! `apply` and the merge driver, which rewrite one workflow file.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::prelude::*;
use super::review::workflow_file;
use crate::adapters::disk;
use crate::adapters::git::Git;
use crate::model::change;
use crate::model::edit::ensure_ours;
use crate::model::release::verdict;
use crate::model::workflow::file::decode;
use crate::model::workflow::imports::LOCK_PATH;
use crate::model::workflow::syntax::Syntax;

#[derive(clap::Args)]
pub struct Apply {
    /// The workflow file, which is rewritten in place
    file: PathBuf,
    /// A JSON file, or - for standard input
    changes: PathBuf,
}

pub fn apply(Apply { file: path, changes }: &Apply) -> Answer {
    let file = workflow_file(path)?;
    let whole = path.canonicalize().map_err(Error::io("read", path))?;
    let projects = whole.ancestors().filter(|folder| folder.join(LOCK_PATH).exists());
    projects.filter_map(|project| whole.strip_prefix(project).ok()?.to_str()).try_for_each(ensure_ours)?;
    let source = if changes == Path::new("-") { Path::new("/dev/stdin") } else { changes };
    let mut changes: Value = serde_json::from_str(&decode(&disk::read(source)?).0)
        .map_err(|error| Error::invalid(format!("`{}` is not JSON: {error}", changes.display())))?;
    // The output of `flowpin diff --format json` will do, where it holds one workflow.
    if let Some([only]) = changes.get_mut("workflows").and_then(Value::as_array_mut).map(Vec::as_mut_slice) {
        changes = only.get_mut("changes").map(Value::take).unwrap_or_default();
    } else if changes.get("workflows").is_some_and(Value::is_array) {
        return Err(
            Error::invalid("this is a diff of no workflow or of several").hint("give the `changes` object of one")
        );
    }
    let document = change::apply(verdict::document(&file)?, &changes).map_err(Error::refused)?;
    disk::replace(path, &change::rewrite(Syntax::of(&file.path), &file.text, &document)).map(|()| true)
}

#[derive(clap::Args)]
pub struct MergeDriver {
    /// The common ancestor
    base: PathBuf,
    /// Our side, which gets the result
    ours: PathBuf,
    /// Their side
    theirs: PathBuf,
}

pub fn merge(MergeDriver { base, ours, theirs }: &MergeDriver) -> Answer {
    let texts = [decode(&disk::read(base)?), decode(&disk::read(ours)?), decode(&disk::read(theirs)?)];
    let is_text = texts.iter().all(|(_, malformed)| !malformed);
    let Some(merged) = is_text.then(|| change::merge(&texts[0].0, &texts[1].0, &texts[2].0)).flatten() else {
        output::aside("flowpin: one side is not a valid workflow, so the file is merged line by line");
        return merge_lines(base, ours, theirs);
    };
    disk::replace(ours, &merged.text)?;
    merged
        .conflicts
        .iter()
        .for_each(|conflict| output::aside(format!("flowpin: conflict: {}", words::one_line(conflict))));
    Ok(merged.conflicts.is_empty())
}

/// Git takes whatever is in `ours` as the result, so that must hold both sides even where git can't merge the lines.
fn merge_lines(base: &Path, ours: &Path, theirs: &Path) -> Answer {
    let git = Git::inside(".".as_ref()).args(["merge-file", "--stdout", "-L", "ours", "-L", "base", "-L", "theirs"]);
    // Up to 127, the exit code counts the conflicts.
    match git.args(["--"]).args([ours, base, theirs]).output() {
        Ok(merged) if matches!(merged.status.code(), Some(0..=127)) => {
            disk::replace_bytes(ours, &merged.stdout).map(|()| merged.status.success())
        }
        _ => {
            output::aside("flowpin: git can't merge it by line either, so the file holds both sides whole");
            let (our_side, their_side) = (disk::read(ours)?, disk::read(theirs)?);
            let both: [&[u8]; 5] = [b"<<<<<<< ours\n", &our_side, b"\n=======\n", &their_side, b"\n>>>>>>> theirs\n"];
            disk::replace_bytes(ours, &both.concat()).map(|()| false)
        }
    }
}
