//! Replaces workflows and scenarios on disk with the same in the other syntax.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::root_of;
use crate::adapters::disk;
use crate::model::edit::convert::{Converted, convert};
use crate::model::edit::ensure_ours;
use crate::model::error::{Error, Result};
use crate::model::workflow::File;
use crate::model::workflow::file::{Role, is_document};
use crate::model::workflow::syntax::Syntax;

/// By their absolute paths.
type Found = BTreeMap<PathBuf, Arc<File>>;

/// The files that are named, and the workflows and scenarios in the folders that are.
pub fn find(paths: impl IntoIterator<Item = PathBuf>, to: Syntax) -> Result<Found> {
    let mut files = Found::new();
    // A file that is named may have been converted by an earlier try of the same command.
    let as_it_is_now = |given: PathBuf| {
        let converted = given.with_extension(to.extension());
        if is_document(&given.to_string_lossy()) && !given.exists() && converted.is_file() { converted } else { given }
    };
    paths.into_iter().map(as_it_is_now).try_for_each(|given| collect(&given, &mut files)).map(|()| files)
}

/// Tells of each file by its old path as soon as it is replaced, and gives their number.
pub fn rewrite(files: &Found, to: Syntax, tell: impl Fn(&str, &Converted)) -> Result<usize> {
    // Everything that can be refused is, before the first file changes.
    let mut plan = Vec::new();
    let mut targets = HashSet::new();
    for (absolute, file) in files {
        let Some(new) = convert(file, to)? else { continue };
        // A conversion that was killed may have made the new file, and not removed the old one.
        let is_taken = Path::new(&new.path).symlink_metadata().is_ok() && !disk::has_text(new.path.as_ref(), &new.text);
        if new.path != file.path && (is_taken || !targets.insert(absolute.with_extension(to.extension()))) {
            return Err(Error::refused(format!("`{}` would overwrite `{}`", file.path, new.path))
                .hint("remove or rename one of the two; no file has been changed"));
        }
        plan.push((&file.path, new));
    }
    disk::remove_drafts(files.keys());
    for (old, new) in &plan {
        disk::supersede(old.as_ref(), new.path.as_ref(), &new.text)?;
        tell(old, new);
    }
    Ok(plan.len())
}

fn collect(given: &Path, files: &mut Found) -> Result<()> {
    let is_visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let absolute = given.canonicalize().map_err(Error::io("read", given))?;
    let is_in_project = root_of(&absolute).is_some();
    for entry in walkdir::WalkDir::new(given).into_iter().filter_entry(is_visible) {
        let path = entry.map_err(|error| Error::io("list", given)(error.into()))?.into_path();
        let is_named = path == given;
        let name = path.to_str().filter(|name| is_document(name) && !path.is_symlink() && path.is_file());
        let Some(name) = name else {
            if is_named && !path.is_dir() {
                return Err(Error::invalid(format!("`{}` is not a plain file of JSON or YAML", path.display()))
                    .hint("name a file that ends in `.json`, `.yaml` or `.yml`, and is no link"));
            }
            continue;
        };
        let absolute = path.canonicalize().map_err(Error::io("read", &path))?;
        let file = match root_of(&absolute).and_then(|(_, rest)| Role::of(&rest.to_string_lossy())) {
            Some(role) => disk::file(&path, name, role)?,
            None if is_in_project && !is_named => continue,
            None => match loose(&path, name)? {
                Some(file) => file,
                None if is_named => disk::file(&path, name, Role::Foreign)?,
                None => continue,
            },
        };
        let own_path = root_of(&absolute).map(|(_, rest)| rest.to_string_lossy()).unwrap_or_default();
        match ensure_ours(&own_path) {
            Err(refusal) if is_named => return Err(refusal),
            Err(_) => continue,
            Ok(()) => {}
        }
        if is_named || file.role != Role::Foreign {
            files.insert(absolute, file);
        }
    }
    Ok(())
}

/// Outside a project no folder says what a file is, so its content has to.
fn loose(path: &Path, name: &str) -> Result<Option<Arc<File>>> {
    let scenario = disk::file(path, name, Role::Scenario)?;
    if scenario.scenario().is_some() {
        return Ok(Some(scenario));
    }
    let file = disk::file(path, name, Role::Workflow)?;
    let is_other = file.role == Role::Foreign || !file.text.contains("nodes");
    let lacks_nodes = file.workflow().is_some_and(|workflow| workflow.nodes.is_empty());
    Ok((!is_other && !lacks_nodes).then_some(file))
}
