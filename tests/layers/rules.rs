//! What the layers may not do.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::names::{Mention, Sources, mentions};

/// From the top down.
const LAYERS: [&str; 4] = ["doors", "services", "adapters", "model"];
const IMPURE: [&str; 6] = ["tokio", "std::fs", "std::env", "std::process", "std::net", "tracing"];
const ONLY_FOR_THE_COMMAND_LINE: [&str; 9] = [
    "std::env",
    "print!",
    "println!",
    "eprint!",
    "eprintln!",
    "std::print!",
    "std::println!",
    "std::eprint!",
    "std::eprintln!",
];

/// One message for each breach, naming its file and its import.
pub fn breaches(sources: &Sources) -> Vec<String> {
    let mentions = mentions(sources);
    let mut found: BTreeSet<String> = sources.keys().filter_map(|file| misplaced(file)).collect();
    found.extend(mentions.iter().filter_map(|mention| Some(format!("{}, {}", cite(mention), objection(mention)?))));
    found.extend(circles(&mentions));
    found.into_iter().collect()
}

fn cite(mention: &Mention) -> String {
    format!("src/{} names `{}`", mention.file, mention.path.join("::"))
}

fn misplaced(file: &str) -> Option<String> {
    let is_placed = match file.split_once('/') {
        Some((folder, _)) => LAYERS.contains(&folder),
        None => matches!(file, "lib.rs" | "main.rs"),
    };
    (!is_placed).then(|| format!("src/{file} lies outside the folders of the layers"))
}

/// The layer's place in [`LAYERS`].
fn depth(path: &[String]) -> Option<usize> {
    LAYERS.iter().position(|layer| is_within(path, &format!("crate::{layer}")))
}

fn is_within(path: &[String], prefix: &str) -> bool {
    prefix.split("::").enumerate().all(|(index, wanted)| path.get(index).is_some_and(|segment| segment == wanted))
}

fn objection(Mention { module, path, .. }: &Mention) -> Option<&'static str> {
    let is_one_of = |prefixes: &[&str]| prefixes.iter().any(|prefix| is_within(path, prefix));
    // What the crate's root holds is above every layer.
    let points_up = depth(module).is_some() && is_within(path, "crate") && depth(path) < depth(module);
    if points_up {
        Some("which is in a higher layer")
    } else if is_within(module, "crate::model") && is_one_of(&IMPURE) {
        Some("but the model is pure")
    } else if !is_within(module, "crate::doors::cli") && is_one_of(&ONLY_FOR_THE_COMMAND_LINE) {
        Some("but only the command line reads the environment or prints")
    } else {
        None
    }
}

/// For each direct child of a layer or of the command line, the siblings that it imports, each with the first mention that does so.
type Imports<'a> = BTreeMap<String, BTreeMap<String, &'a Mention>>;

fn imports_between_siblings(mentions: &[Mention]) -> Imports<'_> {
    let mut imports = Imports::new();
    for mention in mentions {
        let is_among_commands = [&mention.module, &mention.path].iter().all(|it| is_within(it, "crate::doors::cli"));
        let sibling = |path: &[String]| Some(path.get(1..if is_among_commands { 4 } else { 3 })?.join("::"));
        if let Some(from) = sibling(&mention.module)
            && let Some(to) = sibling(&mention.path)
            && depth(&mention.module) == depth(&mention.path)
            && from != to
        {
            imports.entry(from).or_default().entry(to).or_insert(mention);
        }
    }
    imports
}

/// The shortest circle through each import that is on one.
fn circles(mentions: &[Mention]) -> Vec<String> {
    let imports = imports_between_siblings(mentions);
    let mut circles = BTreeSet::new();
    for (from, targets) in &imports {
        for mut circle in targets.keys().filter_map(|to| shortest_path(&imports, to, from)) {
            // Starting at the least name makes one circle look the same from each of its imports.
            let least = (0..circle.len()).min_by_key(|&index| circle[index]).expect("a circle has modules");
            circle.rotate_left(least);
            circle.push(circle[0]);
            circles.insert(circle);
        }
    }
    let describe = |circle: Vec<&str>| {
        let steps: Vec<String> = circle.windows(2).map(|pair| cite(imports[pair[0]][pair[1]])).collect();
        format!("a circle, {}:\n  {}", circle.join(" -> "), steps.join("\n  "))
    };
    circles.into_iter().map(describe).collect()
}

fn shortest_path<'a>(imports: &'a Imports<'_>, start: &'a str, goal: &str) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::from([start]);
    let mut paths = VecDeque::from([vec![start]]);
    while let Some(path) = paths.pop_front() {
        let last = path[path.len() - 1];
        if last == goal {
            return Some(path);
        }
        for next in imports.get(last).into_iter().flat_map(BTreeMap::keys) {
            if seen.insert(next) {
                paths.push_back([&path[..], &[next.as_str()]].concat());
            }
        }
    }
    None
}
