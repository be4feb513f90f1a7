//! Merging three JSON values, with each conflict settled for one side and noted.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use similar::{MergeResolution, TextMerge};

use super::aliases::is_mark;
use super::{Side, Three};
use crate::model::change::prose::MOST_ITEMS;
use crate::model::workflow::diff::keyed::{by_id, id, keys, weave};
use crate::model::workflow::parse;
use crate::model::workflow::value::{self, Object, same_field, strings};

/// Lists of names whose order means nothing. In any other list, such as `cases`, an item's place matters.
const SETS: [&str; 7] = ["required", "globalInputs", "enum", "finalOutput", "tags", "previousSlugs", "allowedNodeIds"];

type Versions<'a> = Three<Option<&'a Value>>;

pub struct Merger<'a> {
    pub side: Side,
    /// For YAML, the document that a merge by line gives, with its conflicts settled for either side.
    pub by_line: Option<&'a [Value; 2]>,
    pub conflicts: &'a mut IndexSet<String>,
}

impl Merger<'_> {
    pub fn document(&mut self, documents: Three<&Value>) -> Value {
        self.object(&[], documents)
    }

    /// `path` holds keys, and ids in the place of positions. None is an absent value.
    fn value(&mut self, path: &[&str], versions: Versions<'_>) -> Option<Value> {
        let Three { base, ours, theirs } = versions;
        if same_field(base, theirs) || same_field(ours, theirs) {
            return ours.cloned();
        }
        if same_field(base, ours) {
            return theirs.cloned();
        }
        self.combine(path, versions).or_else(|| {
            self.conflict(path, versions);
            versions.of(self.side).cloned()
        })
    }

    /// Both sides changed the value, in different ways. None where they can't both have theirs.
    fn combine(&mut self, path: &[&str], versions: Versions<'_>) -> Option<Value> {
        let ours = versions.ours?;
        let theirs = versions.theirs?;
        let present = versions.map(Option::unwrap_or_default);
        let all = |is_kind: fn(&Value) -> bool| is_kind(ours) && is_kind(theirs) && versions.base.is_none_or(is_kind);
        match path {
            _ if is_mark(ours) || is_mark(theirs) => None,
            ["metadata", "version"] => {
                let [our, their] = [ours, theirs].map(|version| parse::version(version.as_str()?));
                Some(if our? >= their? { ours } else { theirs }.clone())
            }
            ["nodes"] | ["progress", "nodes"] => self.nodes(path, present),
            // Two new nodes that happen to share an id are not two edits of one node.
            ["nodes", _] if versions.base.is_none() => None,
            // One side's operator with the other's operand is a test that neither wrote.
            [.., "condition" | "when"] if ours.get("operator").is_some() => None,
            _ if all(Value::is_object) => Some(self.object(path, present)),
            // An absent `enum` allows everything, so it is not an empty set.
            [.., "enum" | "allowedNodeIds"] if versions.base.is_none() => None,
            ["nodes", _, "approvers" | "senders"] if versions.base.is_none() => None,
            ["nodes", _, "approvers" | "senders"]
            | ["nodes", _, "status", "names"]
            | ["nodes", _, "unchanged", "paths"]
                if all(is_names) =>
            {
                Some(names(present)).filter(|merged| *merged != Value::Array(Vec::new()))
            }
            [.., key] if SETS.contains(key) && all(is_names) => Some(names(present)),
            _ => self.prose(path, present.map(Value::as_str).all()?).map(Value::String),
        }
    }

    fn object(&mut self, path: &[&str], objects: Three<&Value>) -> Value {
        let null_is_absent = matches!(path, [] | ["metadata"] | ["nodes", _]);
        let mut merged = Object::new();
        for key in weave(keys(objects.ours), keys(objects.theirs)) {
            let versions =
                objects.map(|object| if null_is_absent { value::field(object, key) } else { object.get(key) });
            let nulls = objects.map(|object| null_is_absent && object.get(key).is_some_and(Value::is_null));
            let null = || {
                if nulls.base { nulls.ours && nulls.theirs } else { nulls.ours || nulls.theirs }.then_some(Value::Null)
            };
            let value = self.value(&[path, &[key]].concat(), versions).or_else(null);
            merged.extend(value.map(|value| (key.to_owned(), value)));
        }
        merged.into()
    }

    fn nodes(&mut self, path: &[&str], lists: Three<&Value>) -> Option<Value> {
        let lists = lists.map(|list| if list.is_null() { Some(IndexMap::new()) } else { by_id(list) }).all()?;
        let ids = in_order(lists.as_ref().map(|nodes| nodes.keys().copied().collect()));
        let node = |id| self.value(&[path, &[id]].concat(), lists.as_ref().map(|nodes| nodes.get(id).copied()));
        Some(ids.into_iter().filter_map(node).collect())
    }

    /// Lines that don't conflict are merged even where others do, so that choosing a side loses no other edit.
    fn prose(&mut self, path: &[&str], texts: Three<&str>) -> Option<String> {
        // With its last line ended like the others, appending to a text doesn't touch that line.
        let texts = texts.map(|text| format!("{text}\n"));
        let lines = [&texts.base, &texts.ours, &texts.theirs].map(|text| text.matches(['\n', '\r']).count());
        if lines.iter().sum::<usize>() > MOST_ITEMS {
            return None;
        }
        let merge = TextMerge::from_lines(&texts.base, &texts.ours, &texts.theirs);
        if let Some(text) = merge.conflicts().next().and_then(|_| self.merged_by_line(path)) {
            return Some(text);
        }
        let mut text = String::new();
        for region in merge.regions() {
            if region.resolution() == MergeResolution::Theirs || region.is_conflict() && self.side == Side::Theirs {
                text.extend(region.theirs_range().filter_map(|at| merge.theirs_line(at)));
            } else {
                text.extend(region.ours_range().filter_map(|at| merge.ours_line(at)));
            }
        }
        if let Some(region) = merge.conflicts().next() {
            let line = if lines[1] > 1 {
                format!(", from line {} of the text", region.ours_range().start + 1)
            } else {
                String::new()
            };
            self.conflicts.insert(format!("{}: both sides changed it{line}", place(path)));
        }
        Some(text.strip_suffix('\n').unwrap_or(&text).to_owned())
    }

    /// A folded paragraph is one line of its text and many of the file, where two edits of it may lie well apart.
    fn merged_by_line(&self, path: &[&str]) -> Option<String> {
        let [for_us, for_them] = self.by_line?.each_ref().map(|document| at(document, path)?.as_str());
        (for_us? == for_them?).then(|| for_us.map(str::to_owned))?
    }

    fn conflict(&mut self, path: &[&str], versions: Versions<'_>) {
        let what = match (versions.base, versions.ours, versions.theirs) {
            (None, ..) => "both sides added it, differently",
            (_, None, _) => "ours removed it, and theirs changed it",
            (_, _, None) => "theirs removed it, and ours changed it",
            _ => "both sides changed it",
        };
        self.conflicts.insert(format!("{}: {what}", place(path)));
    }
}

/// The value under these keys, with ids in the place of positions.
pub fn at<'a>(document: &'a Value, path: &[impl AsRef<str>]) -> Option<&'a Value> {
    path.iter().map(AsRef::as_ref).try_fold(document, |value, step| match value {
        Value::Array(items) => items.iter().find(|item| id(item) == Some(step)),
        _ => value.get(step),
    })
}

/// The names of both sides in our order, or in theirs if only they have moved some.
fn in_order(names: Three<IndexSet<&str>>) -> Vec<&str> {
    let has_moved = |side: &IndexSet<&str>| !side.iter().filter_map(|name| names.base.get_index_of(name)).is_sorted();
    if has_moved(&names.theirs) && !has_moved(&names.ours) {
        weave(names.theirs, names.ours)
    } else {
        weave(names.ours, names.theirs)
    }
}

fn place(path: &[&str]) -> String {
    match path {
        ["nodes", id] => format!("node `{id}`"),
        ["nodes", id, field @ ..] => format!("node `{id}`, `{}`", field.join(".")),
        _ => format!("`{}`", path.join(".")),
    }
}

fn is_names(list: &Value) -> bool {
    list.as_array().is_some_and(|items| items.iter().all(Value::is_string))
}

/// The names that either side added, and those that neither removed.
fn names(lists: Three<&Value>) -> Value {
    let sets = lists.map(|list| strings(list).collect::<HashSet<_>>());
    let stays = |name: &&str| !sets.base.contains(name) || sets.ours.contains(name) && sets.theirs.contains(name);
    in_order(lists.map(|list| strings(list).collect())).into_iter().filter(stays).collect()
}
