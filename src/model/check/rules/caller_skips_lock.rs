use std::collections::HashSet;

use super::prelude::*;
use crate::model::workflow::flow::graph::Graph;
use crate::model::workflow::flow::unset::Watched;
use crate::model::workflow::flow::writes::Written;
use crate::model::workflow::model::BUILT_IN_NAMES;

pub static RULE: Rule = Rule {
    id: "caller-skips-lock",
    level: Level::Warning,
    summary: "A variable that the caller of `start` may set decides whether a run passes a lock.",
    why: "The agent calls `start`, so it can pass the value that leads around the lock. List the names that a caller \
          may set in `runtimePolicy.startVariables`; the others then keep their defaults.",
    bad: &[Top(r#""variableRegistry": {"needs_approval": {"type": "boolean", "default": true}}"#), Nodes(NODES)],
    good: Fix(r#""default": true}}"#, r#""default": true}}, "runtimePolicy": {"startVariables": []}"#),
    finders: &[Finder::Workflow(find)],
};

const NODES: &str = r#"
        {"id": "route", "type": "condition", "connections": {"true": "gate", "false": "ship"},
         "condition": {"operator": "eq", "left": {"contextPath": "needs_approval"}, "right": true}},
        {"id": "gate", "type": "lock", "reason": "Ship it", "connections": {"unlocked": "ship"}},
        {"id": "ship", "type": "agent-directive", "directive": "Ship it.", "connections": {"success": "end"}}"#;

/// Each lock, and each variable on the way around one, costs a search of the graph.
const SEARCHES: usize = 200;

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    if workflow.policy.start_variables.is_some() {
        return;
    }
    let nodes = || workflow.nodes.iter().enumerate().filter(|(index, _)| facts.graph().live[*index]);
    let locks = workflow.nodes.iter().enumerate().filter(|(_, node)| node.is_lock());
    let mut caller = Caller { facts, searches_left: SEARCHES };
    for (index, lock) in locks.take(SEARCHES) {
        let Some(Ways { to_lock, around }) = Ways::of(facts, index) else { continue };
        for (at, fork) in nodes() {
            let exits = || fork.exits().filter(|(edge, _)| !edge.is_error()).map(|(_, to)| to);
            if !exits().any(|to| to_lock[to]) || !exits().any(|to| around[to] && !to_lock[to]) {
                continue;
            }
            let mut tested = fork.routing.cases.iter().flat_map(|case| case.when.paths());
            if let Some((path, name)) = tested.find_map(|(path, _)| Some((path, caller.controls(&path.root, at)?))) {
                let message =
                    format!("the caller of `start` can set `{name}`, and so get around the lock `{}`", lock.id);
                out.add(&path.at, message, "list the names that a caller may set in `runtimePolicy.startVariables`");
            }
        }
    }
}

/// The nodes that lead to a lock, and those that lead to what it guards without passing it.
struct Ways {
    to_lock: Vec<bool>,
    around: Vec<bool>,
}

impl Ways {
    fn of(facts: &Facts<'_>, lock: usize) -> Option<Self> {
        let (nodes, graph) = (&facts.workflow.nodes, facts.graph());
        let size = nodes.len();
        // A lock guards what happens after it, up to the first task.
        let guarded = facts.reach([nodes[lock].edge("unlocked")?.target?], |node| nodes[node].pauses());
        let before = |node: usize| graph.previous[node].iter().copied();
        Some(Self {
            to_lock: Graph::flood(size, [lock], |node| before(node).filter(|it| !guarded[*it])),
            around: Graph::flood(size, (0..size).filter(|it| guarded[*it] && *it != lock), |node| {
                before(node).filter(|it| *it != lock)
            }),
        })
    }
}

struct Caller<'f, 'a> {
    facts: &'f Facts<'a>,
    searches_left: usize,
}

impl<'a> Caller<'_, 'a> {
    /// The caller's variable that decides a name's value at a node: the name itself, or one that it is computed from.
    fn controls(&mut self, name: &'a str, node: usize) -> Option<&'a str> {
        let (mut pending, mut seen) = (vec![(name, node)], HashSet::new());
        while let Some((name, node)) = pending.pop() {
            if !seen.insert((name, node)) {
                continue;
            }
            self.searches_left = self.searches_left.checked_sub(1)?;
            if self.is_still_the_callers(name, node) {
                return Some(name);
            }
            for write in self.facts.writes().of(name) {
                if let Written::Expression(expression) = write.value {
                    pending.extend(expression.paths().map(|(path, _)| (path.root.as_str(), write.node)));
                }
            }
        }
        None
    }

    fn is_still_the_callers(&self, name: &str, node: usize) -> bool {
        let workflow = self.facts.workflow;
        if !workflow.takes_at_start(name) || BUILT_IN_NAMES.contains(&name) {
            return false;
        }
        let watched = Watched::new(workflow, self.facts.writes(), name, None);
        let unset_exits = |from: usize| {
            let exits = workflow.nodes[from].exits().filter(|(edge, _)| !watched.is_set_along(from, edge));
            exits.map(|(_, to)| to).collect::<Vec<_>>()
        };
        let is_answered_here = workflow.nodes[node].directive().is_some_and(|it| it.schema.requires(name));
        !is_answered_here && Graph::flood(workflow.nodes.len(), workflow.start, unset_exits)[node]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUTE: &str = r#"{"id": "route""#;

    fn set_first(expression: &str) -> String {
        format!(
            r#"{{"id": "set", "type": "expression", "expressions": ["{expression}"], "connections": {{"default": "route"}}}}, {ROUTE}"#
        )
    }

    #[test]
    fn names_the_variable_and_the_lock_also_in_a_loop() {
        says(RULE.on_bad(&[]), "can set `needs_approval`, and so get around the lock `gate`");
        says(RULE.on_bad(&[(r#""success": "end""#, r#""success": "route", "error": "end""#)]), "`gate`");
    }

    #[test]
    fn follows_an_expression_back_to_the_callers_variable() {
        let edits = [(ROUTE, &*set_first("copy = needs_approval")), (r#"Path": "needs_approval"#, r#"Path": "copy"#)];
        says(RULE.on_bad(&edits), "can set `needs_approval`");
    }

    #[test]
    fn a_value_that_the_workflow_sets_itself_is_fine() {
        silent(RULE.on_bad(&[(ROUTE, &set_first("needs_approval = true"))]));
    }

    #[test]
    fn skipping_the_work_along_with_its_lock_is_fine() {
        silent(RULE.on_bad(&[(r#""false": "ship""#, r#""false": "end""#)]));
    }
}
