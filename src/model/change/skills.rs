//! A change of a skill, file by file.

use std::collections::BTreeSet;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::detail::{Detail, Edit, FieldChange};
use super::{Bump, Change, Reason, Status, prose};
use crate::model::limits;
use crate::model::output_file::OutputFile;
use crate::model::workflow::Catalog;
use crate::model::workflow::skill::{self, Skill};

type Pair<'a> = (&'a str, [Option<&'a OutputFile>; 2]);

fn differing<'a>(sides: [Option<&'a Skill>; 2]) -> Vec<Pair<'a>> {
    let paths: BTreeSet<&str> = sides.into_iter().flatten().flat_map(Skill::paths).collect();
    let pairs = paths.into_iter().map(|path| (path, sides.map(|skill| skill?.file(path))));
    pairs.filter(|(_, [old, new])| old != new).collect()
}

fn is_code((_, files): &Pair<'_>) -> bool {
    files.iter().flatten().any(|file| skill::is_code(file))
}

/// Why the second is another version than the first. It is empty exactly when their digests are the same.
pub fn reasons(before: &Skill, after: &Skill) -> Vec<Reason> {
    let reason = |pair @ (path, [old, new]): &Pair<'_>| {
        let verb = match Status::between(*old, *new) {
            Status::Added => "added",
            Status::Removed => "removed",
            Status::Modified | Status::Renamed => "changed",
        };
        if is_code(pair) {
            Bump::Minor.because(format!("script `{path}` {verb}"))
        } else {
            Bump::Patch.because(format!("`{path}` {verb}"))
        }
    };
    let mut reasons: Vec<Reason> = differing([Some(before), Some(after)]).iter().map(reason).collect();
    reasons.sort_by_key(|reason| std::cmp::Reverse(reason.bump));
    reasons
}

/// `after` is the catalog of the new side. What its commands name is code, whatever it looks like.
pub(super) fn change(old: Option<&Skill>, new: Option<&Skill>, after: &Catalog) -> Option<Change> {
    let name = &new.or(old)?.name;
    let why = match (old, new) {
        (Some(old), Some(new)) => Some(reasons(old, new)).filter(|why| !why.is_empty())?,
        (None, _) => vec![Bump::Minor.because("newly used")],
        (_, None) => vec![Bump::Major.because("deleted, or no longer used")],
    };
    let words = after.workflows().flat_map(|workflow| &workflow.nodes).flat_map(|node| node.skill_words());
    let commanded: Vec<&str> = words.filter(|word| word.name == *name).map(|word| word.path.as_str()).collect();
    let pairs = if new.is_some() { differing([old, new]) } else { Vec::new() };
    let runs = |pair: &&Pair<'_>| {
        pair.1[1].is_some()
            && (is_code(pair) || commanded.iter().any(|it| std::path::Path::new(pair.0).starts_with(it)))
    };
    let (code, others): (Vec<_>, Vec<_>) = pairs.iter().partition(runs);
    let field = |(path, files): &Pair<'_>, edit: fn(_) -> Edit| {
        let [was, is] = files.map(|file| file.map(shown));
        let bit = match files.map(|file| file.is_some_and(|it| it.is_executable)) {
            [false, true] => " (now executable)",
            [true, false] if is.is_some() => " (no longer executable)",
            _ => "",
        };
        FieldChange { name: format!("{path}{bit}"), edit: edit(prose::lines(was.as_deref(), is.as_deref())) }
    };
    let fields = code.iter().map(|it| field(it, Edit::Code)).chain(others.iter().map(|it| field(it, Edit::Text)));
    let entry =
        |(path, [old, new]): &Pair<'_>| (path.to_string(), json!({"before": old.map(shown), "after": new.map(shown)}));
    Some(Change {
        changes: pairs.iter().map(entry).collect(),
        code: code.iter().map(|(path, _)| path.to_string()).collect(),
        detail: Detail { fields: fields.collect(), ..Detail::default() },
        ..Change::new(name, Status::between(old, new), old.map(|it| &it.declared), new.map(|it| &it.declared), why)
    })
}

fn shown(file: &OutputFile) -> String {
    let binary = || {
        format!(
            "{} bytes that are no text, with the SHA-256 {}",
            limits::number(file.content.len()),
            hex::encode(Sha256::digest(&file.content))
        )
    };
    file.text().map_or_else(binary, |text| text.strip_suffix('\n').unwrap_or(text).to_owned())
}
