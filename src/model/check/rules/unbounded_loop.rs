use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet, VecDeque};

use super::loop_without_pause::pauses;
use super::prelude::*;
use crate::model::check::facts::laps::is_bounded;

pub static RULE: Rule = Rule {
    id: "unbounded-loop",
    level: Level::Warning,
    summary: "A loop has no counter that limits it.",
    why: "If the check never passes, the agent goes round for ever. A loop is bounded when a counter moves on every \
          lap, isn't reset on the way, and is compared with a limit on a way out. An index that walks a list is \
          such a counter. A loop that waits for a person needs none.",
    bad: &[Nodes(
        r#"
        {"id": "test", "type": "agent-directive", "directive": "Run the tests.",
         "inputSchema": {"properties": {"failed": {"type": "integer"}}, "required": ["failed"]},
         "cases": [{"when": {"operator": "eq", "left": {"contextPath": "failed"}, "right": 0}, "output": "green"}],
         "connections": {"green": "end", "success": "fix"}},
        {"id": "fix", "type": "agent-directive", "directive": "Fix one failure.", "connections": {"success": "test"}}"#,
    )],
    good: Rewrite(&[
        Top(r#""variableRegistry": {"tries": {"type": "integer", "default": 0}}"#),
        Nodes(
            r#"
            {"id": "test", "type": "agent-directive", "directive": "Run the tests.",
             "inputSchema": {"properties": {"failed": {"type": "integer"}}, "required": ["failed"]},
             "cases": [{"when": {"operator": "eq", "left": {"contextPath": "failed"}, "right": 0}, "output": "green"},
                       {"when": {"operator": "gte", "left": {"contextPath": "tries"}, "right": 3}, "output": "stuck"}],
             "connections": {"green": "end", "stuck": "end", "success": "fix"}},
            {"id": "fix", "type": "agent-directive", "directive": "Fix one failure.",
             "expressions": ["tries = tries + 1"], "connections": {"success": "test"}}"#,
        ),
    ]),
    finders: &[Finder::Workflow(find)],
};

/// The nodes that the searches for laps may visit, for each node of the workflow. It keeps the rule linear.
const EFFORT: usize = 64;

/// Tries the shortest lap through each edge, so each finding is a real cycle that can be shown.
fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let nodes = &facts.workflow.nodes;
    let graph = facts.graph();
    let mut child_waits = HashMap::new();
    let mut waits = |node: usize| match facts.project.child(&nodes[node]) {
        Some(child) => *child_waits.entry(&child.name).or_insert_with(|| {
            let inner = Facts::new(facts.project, child);
            (0..child.nodes.len()).any(|node| inner.waits_for_person(node))
        }),
        None => facts.waits_for_person(node),
    };
    let is_unattended = |node| graph.live[node] && facts.loop_of(node).is_some() && !waits(node);
    let unattended: Vec<bool> = (0..nodes.len()).map(is_unattended).collect();
    let mut group = graph.group_of_each(&graph.loops(|node| unattended[node]));

    let ranks = graph.ranks(facts.workflow.start);
    let mut edges: Vec<_> =
        (0..nodes.len()).flat_map(|from| graph.next[from].iter().map(move |to| (from, *to))).collect();
    // Edges that close a loop come first, and of those the ones that close a tight loop.
    edges.sort_by_key(|(from, to)| ranks[*from].wrapping_sub(ranks[*to]));
    let mut tried = HashSet::new();
    let mut effort = EFFORT * nodes.len();
    for (from, to) in edges {
        if group[from].is_none() || group[from] != group[to] || tried.contains(&(from, to)) {
            continue;
        }
        let step = |node: usize| graph.next[node].iter().copied().filter(|next| group[*next] == group[from]);
        let Some(lap) = shortest_path(to, from, step, &mut effort) else { continue };
        tried.extend(lap.windows(2).map(|pair| (pair[0], pair[1])));
        if is_bounded(facts, &lap) || !facts.routes().can_repeat(&lap) {
            continue;
        }
        lap.iter().for_each(|node| group[*node] = None);
        // The finding is about the whole loop, so `metadata.allow` on any of its nodes silences it.
        let is_wanted = lap.iter().all(|node| out.wants(&nodes[*node].at().into()));
        if is_wanted && lap.iter().any(|node| pauses(facts.project, &nodes[*node])) {
            out.add(
                facts.connection(from, to),
                format!("nothing limits the loop {}", facts.trail(&[&lap[..], &[to]].concat())),
                "add 1 to a counter on every lap, and leave the loop or ask a person when it reaches a limit",
            );
        }
    }
}

fn shortest_path<I: Iterator<Item = usize>>(
    start: usize,
    goal: usize,
    step: impl Fn(usize) -> I,
    effort: &mut usize,
) -> Option<Vec<usize>> {
    let mut from = HashMap::from([(start, None)]);
    let mut pending = VecDeque::from([start]);
    while !from.contains_key(&goal) {
        *effort = effort.checked_sub(1)?;
        let node = pending.pop_front()?;
        for next in step(node) {
            if let Entry::Vacant(entry) = from.entry(next) {
                entry.insert(Some(node));
                pending.push_back(next);
            }
        }
    }
    let mut path: Vec<usize> = std::iter::successors(Some(goal), |node| from[node]).collect();
    path.reverse();
    Some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_the_lap() {
        says(RULE.on_bad(&[]), "test → fix → test");
    }

    #[test]
    fn a_person_on_the_lap_bounds_it() {
        for text in ["Ask the user what to change.", "Дождись ответа пользователя."] {
            silent(RULE.on_bad(&[("Fix one failure.", text)]));
        }
        for text in ["Do not ask the user.", "Ask a subagent to fix it.", "Wait for the server's response."] {
            says(RULE.on_bad(&[("Fix one failure.", text)]), "nothing limits");
        }
    }

    #[test]
    fn the_counter_must_move_towards_its_limit() {
        says(RULE.on_good(&[("tries + 1", "tries + 0")]), "nothing limits");
        says(RULE.on_good(&[("tries + 1", "tries - 1")]), "nothing limits");
        says(RULE.on_good(&[(r#""tries = "#, r#""tries = 0", "tries = "#)]), "nothing limits");
        says(RULE.on_good(&[(r#""stuck": "end""#, r#""stuck": "fix""#)]), "nothing limits");
        silent(RULE.on_good(&[("tries + 1", "tries - 1"), ("gte", "lt")]));
    }

    #[test]
    fn a_branch_that_skips_the_counter_is_unbounded() {
        let branch = r#"{"when": {"operator": "gt", "left": {"contextPath": "failed"}, "right": 9}, "output": "many"}],
            "connections": {"many": "test", "#;
        says(
            RULE.on_good(&[
                (r#""stuck"}],"#, r#""stuck"},"#),
                (r#""connections": {"green""#, &format!("{branch}\"green\"")),
            ]),
            "test → test",
        );
    }

    #[test]
    fn walking_a_list_is_bounded() {
        let limit = r#""gte", "left": {"contextPath": "tries"}, "right": 3"#;
        silent(RULE.on_good(&[(limit, r#""isEmpty", "value": {"contextPath": "files[tries]"}"#)]));
        silent(RULE.on_good(&[(r#""right": 3"#, r#""right": {"contextPath": "files.length"}"#)]));
    }

    #[test]
    fn a_flag_that_the_lap_sets_closes_it() {
        silent(RULE.on_good(&[("tries + 1", "3")]));
    }

    #[test]
    fn any_node_of_the_lap_may_allow_it() {
        silent(RULE.on_bad(&[(r#""id": "test","#, r#""id": "test", "metadata": {"allow": "unbounded-loop"},"#)]));
    }
}
