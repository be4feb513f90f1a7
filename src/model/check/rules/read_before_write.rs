use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::prelude::*;
use crate::model::check::facts::graph::{Graph, can_teleport};
use crate::model::check::facts::names;
use crate::model::check::facts::reads::{Read, Site};
use crate::model::check::findings::MOST;
use crate::model::workflow::model::{BUILT_IN_NAMES, Edge};

pub static RULE: Rule = Rule {
    id: "read-before-write",
    level: Level::Warning,
    summary: "Some path reaches a reference before anything has set it.",
    why: "On that path a template prints `[[UNDEFINED_VARIABLE]]`, an expression fails and a comparison has nothing \
          to compare. A reference behind `{{#if}}` or `exists` is fine. A variable that only the caller of `start` \
          can set needs a default, since the caller may leave it out. After a teleport, only the nodes that belong \
          to it alone are judged. The report shows one path for each variable.",
    bad: &[Nodes(
        r#"
        {"id": "draft", "type": "agent-directive", "directive": "Write a draft. Address: {{remarks}}",
         "connections": {"success": "review"}},
        {"id": "review", "type": "agent-directive", "directive": "Review the draft.",
         "inputSchema": {"properties": {"remarks": {"type": "string"}}},
         "cases": [{"when": {"operator": "isEmpty", "value": {"contextPath": "remarks"}}, "output": "clean"}],
         "connections": {"clean": "end", "success": "draft"}}"#,
    )],
    good: &[Nodes(
        r#"
        {"id": "draft", "type": "agent-directive",
         "directive": "Write a draft.{{#if remarks}} Address: {{remarks}}{{/if}}",
         "connections": {"success": "review"}},
        {"id": "review", "type": "agent-directive", "directive": "Review the draft.",
         "inputSchema": {"properties": {"remarks": {"type": "string"}}},
         "cases": [{"when": {"operator": "isEmpty", "value": {"contextPath": "remarks"}}, "output": "clean"}],
         "connections": {"clean": "end", "success": "draft"}}"#,
    )],
    finders: &[Finder::Workflow(find)],
};

/// A variable, or a node's results, that has no value when a run starts.
struct Variable<'a> {
    name: &'a str,
    writers: HashSet<usize>,
    /// The nodes that need its value on arrival, each with the place that reads it.
    readers: Vec<(usize, &'a Read<'a>)>,
}

/// How many nodes before its readers are searched for each variable. It keeps the rule linear.
const HORIZON: usize = 300;

/// A quick pass over the graph finds the suspects. Each is then searched for along routes that conditions allow.
fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let (flow, variables) = (Flow::of(facts), variables(facts));
    let mut searches = 0..MOST;
    for chunk in variables.chunks(u64::BITS as usize) {
        let unset = flow.unset_on_arrival(chunk);
        for (bit, variable) in chunk.iter().enumerate() {
            let is_unset = |node: usize| unset[node] >> bit & 1 == 1;
            let suspects = variable.readers.iter().filter(|(node, read)| is_unset(*node) && out.wants(&read.place()));
            let readers: BTreeMap<usize, &Read<'_>> = suspects.rev().copied().collect();
            if readers.is_empty() || searches.next().is_none() {
                continue;
            }
            let Some(path) = flow.witness(variable, &readers, is_unset) else { continue };
            let (name, Some(read)) = (variable.name, path.last().and_then(|last| readers.get(last))) else { continue };
            let (message, remedy) = if variable.writers.is_empty() {
                (
                    format!("no node sets `{name}`, so it has no value unless the caller passes one"),
                    "ask for it in a step",
                )
            } else {
                let lead = if path.first() == facts.workflow.start.as_ref() { "" } else { "… → " };
                (
                    format!("`{name}` is not set yet on the path {lead}{}", facts.trail(&path)),
                    "set it earlier on that path",
                )
            };
            let hint = format!("{remedy}, give it a default, or test it first with `{{{{#if}}}}` or `exists`");
            out.add(read.place(), message, hint);
        }
    }
}

struct Flow<'f, 'a> {
    facts: &'f Facts<'a>,
    ranks: Vec<usize>,
    /// Whether a node can be reached without a teleport.
    is_main: Vec<bool>,
    /// The earliest nodes from which the agent can jump to a teleport.
    first_pauses: Vec<usize>,
}

impl<'f, 'a> Flow<'f, 'a> {
    fn of(facts: &'f Facts<'a>) -> Self {
        let (Workflow { nodes, start, .. }, graph) = (facts.workflow, facts.graph());
        let next = |node: usize| graph.next[node].iter().copied();
        let is_early =
            Graph::flood(nodes.len(), *start, |node| next(node).filter(move |_| !can_teleport(&nodes[node])));
        Self {
            facts,
            ranks: graph.ranks(*start),
            is_main: Graph::flood(nodes.len(), *start, next),
            first_pauses: (0..nodes.len()).filter(|node| is_early[*node] && can_teleport(&nodes[*node])).collect(),
        }
    }

    /// Where a teleport leads back into the main flow, the agent is trusted to have jumped at a fitting time.
    fn follows(&self, from: usize, to: usize) -> bool {
        self.is_main[from] == self.is_main[to]
    }

    /// For each node, a bit for each of up to 64 variables: whether some path gets there without setting it.
    fn unset_on_arrival(&self, variables: &[Variable<'_>]) -> Vec<u64> {
        let Workflow { nodes, start, teleports, .. } = self.facts.workflow;
        let (mut unset, mut sets) = (vec![0; nodes.len()], vec![0_u64; nodes.len()]);
        for (bit, variable) in variables.iter().enumerate() {
            variable.writers.iter().for_each(|node| sets[*node] |= 1 << bit);
        }
        let arrival = |node: usize, bits: u64| (Reverse(self.ranks[node]), node, bits);
        let mut pending: BinaryHeap<_> = start.iter().chain(teleports).map(|entry| arrival(*entry, u64::MAX)).collect();
        while let Some((_, index, arriving)) = pending.pop() {
            if arriving & !unset[index] != 0 {
                unset[index] |= arriving;
                let node = &nodes[index];
                let leaving = |edge| unset[index] & if has_failed(node, edge) { u64::MAX } else { !sets[index] };
                let exits = node.exits().filter(|(_, to)| self.follows(index, *to));
                pending.extend(exits.map(|(edge, to)| arrival(to, leaving(edge))));
            }
        }
        unset
    }

    /// A path that a run can take to one of the readers, with the variable still unset.
    fn witness(
        &self,
        variable: &Variable<'_>,
        readers: &BTreeMap<usize, &Read<'_>>,
        is_unset: impl Fn(usize) -> bool,
    ) -> Option<Vec<usize>> {
        let (workflow, name) = (self.facts.workflow, variable.name);
        let mut region: IndexSet<usize> = readers.keys().copied().collect();
        let (mut expanded, horizon) = (0, region.len() + HORIZON);
        while let Some(&node) = region.get_index(expanded).filter(|_| expanded < horizon) {
            let is_jump = workflow.nodes[node].is_teleport();
            let before = if is_jump { &self.first_pauses } else { &self.facts.graph().previous[node] };
            region.extend(before.iter().filter(|from| is_unset(**from)));
            expanded += 1;
        }
        let entries = workflow.start.into_iter().chain(region.iter().skip(expanded).copied());
        let stays_unset = |from: usize, edge: &Edge| {
            let node = &workflow.nodes[from];
            let is_stored = !has_failed(node, edge) || node.id == name || node.error_field() == Some(name);
            !(is_stored && variable.writers.contains(&from))
                && edge.target.is_some_and(|to| self.follows(from, to) && region.contains(&to))
        };
        let is_reader = |node| readers.contains_key(&node);
        let (reached, reader) = self.facts.routes().search(entries, (name, None), stays_unset, is_reader);
        Some(reached.path_to(reader?))
    }
}

/// Whether taking this edge means that the node stored none of its results.
fn has_failed(node: &Node, edge: &Edge) -> bool {
    edge.key == "error" && !matches!(node.kind, Kind::Directive(_) | Kind::Notify(_))
}

fn variables<'a>(facts: &'a Facts<'_>) -> Vec<Variable<'a>> {
    let workflow = facts.workflow;
    let mut readers: IndexMap<&str, Vec<(usize, &Read<'_>)>> = IndexMap::new();
    for (node, read, name) in needs(facts) {
        readers.entry(name).or_default().push((node, read));
    }
    let has_value = |name: &str| {
        workflow.defaults.get(name).is_some_and(|default| !default.value.is_null())
            || BUILT_IN_NAMES.contains(&name)
            || workflow.writable.contains_key(name)
            || facts.is_supplied(name)
    };
    let variable = |(name, mut readers): (_, Vec<(usize, &'a Read<'a>)>)| {
        let writers: HashSet<_> =
            facts.names().writes(name).iter().map(|it| it.node).chain(workflow.position(name)).collect();
        let is_input = writers.is_empty();
        // A condition on an input is an option that is off unless the caller turns it on.
        readers.retain(|(_, read)| !is_input || !matches!(read.site, Site::Case | Site::HumanGate));
        let is_declared = workflow.registry.contains_key(name) || workflow.defaults.contains_key(name);
        ((is_declared || !is_input) && !has_value(name)).then_some(Variable { name, writers, readers })
    };
    readers.into_iter().filter_map(variable).collect()
}

/// Each name that a node needs on arrival, with the read that needs it, directly or through a default that it prints.
fn needs<'a>(facts: &'a Facts<'_>) -> Vec<(usize, &'a Read<'a>, &'a str)> {
    let workflow = facts.workflow;
    let unguarded = || facts.reads().iter().filter(|read| !read.guarded && !read.in_each);
    let mut inside: HashMap<&str, Vec<&str>> = HashMap::new();
    for read in unguarded() {
        if let Site::Authored(text) = read.site {
            inside.entry(text).or_default().push(&read.path.root);
        }
    }
    let mut needs = Vec::new();
    for read in unguarded() {
        let (Some(index), name) = (read.node, read.path.root.as_str()) else { continue };
        if !is_set_by_reader(&workflow.nodes[index], read) {
            needs.push((index, read, name));
        }
        if read.site == Site::Template && facts.names().writes(name).is_empty() {
            let included = workflow.defaults.get(name).and_then(|default| inside.get(default.value.as_str()?));
            needs.extend(included.into_iter().flatten().take(MOST).map(|name| (index, read, *name)));
        }
    }
    needs
}

/// Whether the node's own answer or an earlier statement sets the name before this read.
fn is_set_by_reader(node: &Node, read: &Read<'_>) -> bool {
    let statements = match read.site {
        Site::Expression(position) => &node.routing.expressions[..position],
        Site::Case => &node.routing.expressions,
        _ => return false,
    };
    let name = read.path.root.as_str();
    node.id == name
        || names::fields(node).iter().any(|(field, _)| *field == name)
        || statements.iter().any(|statement| statement.target.as_deref() == Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BRANCHES: &str = r#"
        {"id": "ask", "type": "agent-directive", "directive": "Are there tests?",
         "inputSchema": {"properties": {"tested": {"type": "boolean"}}, "required": ["tested"]},
         "cases": [{"when": {"operator": "eq", "left": {"contextPath": "tested"}, "right": true}, "output": "yes"}],
         "connections": {"yes": "find", "success": "route"}},
        {"id": "find", "type": "read-note", "outputVariable": "command", "connections": {"default": "route"}},
        {"id": "route", "type": "condition", "connections": {"true": "run", "false": "end"},
         "condition": {"operator": "neq", "left": {"contextPath": "tested"}, "right": false}},
        {"id": "run", "type": "agent-directive", "directive": "Run {{command}}.", "connections": {"success": "end"}}"#;

    #[test]
    fn shows_the_path() {
        says(RULE.on_bad(&[]), "`remarks` is not set yet on the path start → draft");
    }

    #[test]
    fn two_conditions_on_one_variable_agree() {
        silent(RULE.on(&[Nodes(BRANCHES)]));
        says(RULE.on_edited(&[Nodes(BRANCHES)], &[("neq", "eq")]), "start → ask → route → run");
    }

    #[test]
    fn exists_guards_the_branch_behind_it() {
        let test = r#""neq", "left": {"contextPath": "tested"}, "right": false"#;
        silent(RULE.on_edited(&[Nodes(BRANCHES)], &[(test, r#""exists", "value": {"contextPath": "command"}"#)]));
    }

    #[test]
    fn a_node_that_failed_stored_nothing() {
        let edit = (r#"{"default": "route"}"#, r#"{"default": "route", "error": "run"}"#);
        says(RULE.on_edited(&[Nodes(BRANCHES)], &[edit]), "find → run");
    }

    #[test]
    fn a_default_sets_a_variable_and_may_read_another() {
        silent(RULE.on(&[Top(r#""variableRegistry": {"remarks": {"default": ""}}"#), RULE.bad[0]]));
        let brief = Top(r#""variableRegistry": {"brief": {"default": "Mind {{remarks}}"}}"#);
        says(RULE.on_edited(&[brief, RULE.bad[0]], &[("Address: {{remarks}}", "{{brief}}")]), "`remarks`");
    }

    #[test]
    fn a_counter_needs_a_first_value() {
        let count = [Nodes(
            r#"{"id": "a", "type": "expression", "expressions": ["n = n + 1"], "connections": {"default": "end"}}"#,
        )];
        says(RULE.on(&count), "`n`");
        silent(RULE.on_edited(&count, &[("[", r#"["n = 0", "#)]));
    }

    #[test]
    fn an_input_needs_a_default_to_be_printed() {
        let input = Top(r#""variableRegistry": {"tested": {"type": "boolean"}, "topic": {"type": "string"}}"#);
        let found =
            RULE.on_edited(&[input, Nodes(BRANCHES)], &[("{{command}}", "{{topic}}"), ("inputSchema", "metadata")]);
        says(found, "no node sets `topic`");
    }

    #[test]
    fn a_teleport_is_judged_until_it_rejoins_the_flow() {
        let jump = r#"{"id": "jump", "type": "teleport", "hint": "To hurry", "directive": "Hurry.",
                       "connections": {"success": "run"}}, {"id": "run""#;
        let jump = (r#"{"id": "run""#, jump);
        silent(RULE.on_edited(&[Nodes(BRANCHES)], &[jump]));
        says(RULE.on_edited(&[Nodes(BRANCHES)], &[(jump.0, &jump.1.replace("Hurry.", "{{command}}"))]), "ask → jump");
    }

    #[test]
    fn an_earlier_test_of_the_same_condition_is_a_guard() {
        let test = r#""operator": "neq", "left": {"contextPath": "tested"}, "right": false"#;
        let other = r#""operator": "eq", "left": {"contextPath": "command.length"}, "right": 1"#;
        let both = |a, b| {
            RULE.on_edited(
                &[Nodes(BRANCHES)],
                &[(test, &format!(r#""operator": "and", "conditions": [{{{a}}}, {{{b}}}]"#))],
            )
        };
        silent(both(test, other));
        says(both(other, test), "ask → route");
    }
}
