//! The nodes from which the runs of two sides go different ways.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Graded;

/// The least difference between the shares of the sides' runs that take one way.
const LEAST_GAP: f64 = 0.25;
const MOST_SHOWN: usize = 5;

/// For each node that comes next, how many runs went there at least once.
type Ways = BTreeMap<String, usize>;

/// Its JSON is public.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parting {
    pub node: String,
    pub base: Ways,
    pub head: Ways,
}

/// For each node, how many runs have left it, and by which ways.
fn departures<'a>(runs: impl Iterator<Item = &'a Graded>) -> BTreeMap<&'a str, (usize, Ways)> {
    let mut all = BTreeMap::<&str, (usize, Ways)>::new();
    for run in runs {
        let mut own = BTreeMap::<&str, BTreeSet<&String>>::new();
        for [from, to] in run.paths.iter().flat_map(|path| path.array_windows()) {
            own.entry(from).or_default().insert(to);
        }
        for (node, next) in own {
            let (runs, ways) = all.entry(node).or_default();
            *runs += 1;
            next.into_iter().for_each(|to| *ways.entry(to.clone()).or_default() += 1);
        }
    }
    all
}

/// Those that set the most runs apart come first.
pub fn find<'a>(sides: [impl Iterator<Item = &'a Graded>; 2]) -> Vec<Parting> {
    let [base, mut head] = sides.map(departures);
    let parting = |(node, (base_runs, base)): (&str, (usize, Ways))| {
        let (head_runs, head) = head.remove(node)?;
        let share = |ways: &Ways, runs: usize, to| ways.get(to).map_or(0.0, |count| *count as f64 / runs as f64);
        let gaps =
            base.keys().chain(head.keys()).map(|to| (share(&base, base_runs, to) - share(&head, head_runs, to)).abs());
        let gap = gaps.fold(0.0, f64::max);
        (gap >= LEAST_GAP)
            .then(|| (gap * base_runs.min(head_runs) as f64, Parting { node: node.to_owned(), base, head }))
    };
    let mut found: Vec<_> = base.into_iter().filter_map(parting).collect();
    found.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    found.into_iter().take(MOST_SHOWN).map(|(_, parting)| parting).collect()
}

impl std::fmt::Display for Parting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [base, head] = [&self.base, &self.head]
            .map(|ways| ways.iter().map(|(to, runs)| format!("`{to}` in {runs}")).collect::<Vec<_>>().join(" and "));
        write!(f, "After `{}`, the base went to {base}, and the head to {head}", self.node)
    }
}
