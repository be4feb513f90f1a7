//! Lining up the parts of two JSON values by key or by id.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use indexmap::IndexMap;
use serde_json::Value;

use crate::model::workflow::value::{entries, field, same_field};

/// A key, with its value before and after.
pub type ChangedKey<'a> = (&'a str, Option<&'a Value>, Option<&'a Value>);

pub fn id(item: &Value) -> Option<&str> {
    item.get("id")?.as_str()
}

/// The items of a list by id, if each has an id of its own.
pub fn by_id(list: &Value) -> Option<IndexMap<&str, &Value>> {
    let items = list.as_array()?;
    let found: IndexMap<_, _> = items.iter().filter_map(|item| Some((id(item)?, item))).collect();
    (found.len() == items.len()).then_some(found)
}

pub fn keys(object: &Value) -> impl Iterator<Item = &str> {
    entries(object).map(|(key, _)| key.as_str())
}

/// The keys whose values differ. Null is a value like any other.
pub fn changed_entries<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = ChangedKey<'a>> {
    changed(old, new, |object, key| object.get(key))
}

/// The fields of a workflow, its metadata or a node that differ. Null counts as absent.
pub fn changed_fields<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = ChangedKey<'a>> {
    changed(old, new, field)
}

fn changed<'a>(
    old: &'a Value,
    new: &'a Value,
    get: fn(&'a Value, &str) -> Option<&'a Value>,
) -> impl Iterator<Item = ChangedKey<'a>> {
    let both = weave(keys(new), keys(old)).into_iter().map(move |key| (key, get(old, key), get(new, key)));
    both.filter(|(_, old, new)| !same_field(*old, *new))
}

/// The keys of `main` in their order, with those that only `other` has before the key that follows them there.
pub fn weave<K: Copy + Eq + Hash>(main: impl IntoIterator<Item = K>, other: impl IntoIterator<Item = K>) -> Vec<K> {
    let main: Vec<K> = main.into_iter().collect();
    let known: HashSet<K> = main.iter().copied().collect();
    let mut before = HashMap::<K, Vec<K>>::new();
    let mut pending = Vec::new();
    for key in other {
        if !known.contains(&key) {
            pending.push(key);
        } else if !pending.is_empty() {
            before.entry(key).or_default().append(&mut pending);
        }
    }
    main.into_iter().flat_map(|key| before.remove(&key).into_iter().flatten().chain([key])).chain(pending).collect()
}
