use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::prelude::*;
use crate::model::check::findings::MOST;
use crate::model::workflow::flow::graph::can_teleport;
use crate::model::workflow::flow::needs::{self, Need};
use crate::model::workflow::flow::reads::Read;
use crate::model::workflow::flow::unset::{self, Watched};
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
    good: Fix(" Address: {{remarks}}", "{{#if remarks}} Address: {{remarks}}{{/if}}"),
    finders: &[Finder::Workflow(find)],
};

/// A variable, or a node's results, that has no value when a run starts.
struct Candidate<'a> {
    name: &'a str,
    watched: Watched,
    /// The nodes that need its value on arrival, each with the place that reads it.
    readers: Vec<(usize, &'a Read<'a>)>,
}

/// How many nodes before its readers are searched for each variable. It keeps the rule linear.
const HORIZON: usize = 300;

/// A quick pass over the graph finds the suspects. Each is then searched for along routes that conditions allow.
fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    let paths = JudgedPaths::of(facts);
    let needs = needs::certain(workflow, facts.reads(), facts.writes());
    let mut searches = 0..MOST;
    for batch in variables(facts, &needs).chunks(unset::BATCH) {
        let watched = batch.iter().map(|variable| &variable.watched);
        let entries = workflow.start.iter().chain(&workflow.teleports).copied();
        let unset = unset::on_arrival(workflow, &paths.ranks, watched, entries, |from, to| paths.follows(from, to));
        for (position, variable) in batch.iter().enumerate() {
            let is_unset = |node: usize| unset.contains(node, position);
            let suspects = variable.readers.iter().filter(|(node, read)| is_unset(*node) && out.wants(&read.place()));
            let readers: BTreeMap<usize, &Read<'_>> = suspects.rev().copied().collect();
            if readers.is_empty() || searches.next().is_none() {
                continue;
            }
            let Some(path) = paths.witness(variable, &readers, is_unset) else { continue };
            let Some(read) = path.last().and_then(|last| readers.get(last)) else { continue };
            let name = variable.name;
            let (message, remedy) = if variable.watched.has_writers() {
                let lead = if path.first() == workflow.start.as_ref() { "" } else { "… → " };
                let trail = facts.trail(&path);
                (format!("`{name}` is not set yet on the path {lead}{trail}"), "set it earlier on that path")
            } else {
                let message = format!("no node sets `{name}`, so it has no value unless the caller passes one");
                (message, "ask for it in a step")
            };
            let hint = format!("{remedy}, give it a default, or test it first with `{{{{#if}}}}` or `exists`");
            out.add(read.place(), message, hint);
        }
    }
}

/// The paths that this rule holds a workflow to.
struct JudgedPaths<'f, 'a> {
    facts: &'f Facts<'a>,
    ranks: Vec<usize>,
    /// Whether a node can be reached without a teleport.
    is_main: Vec<bool>,
    /// The earliest nodes from which the agent can jump to a teleport.
    first_pauses: Vec<usize>,
}

impl<'f, 'a> JudgedPaths<'f, 'a> {
    fn of(facts: &'f Facts<'a>) -> Self {
        let Workflow { nodes, start, .. } = facts.workflow;
        let is_early = facts.reach(*start, |node| can_teleport(&nodes[node]));
        Self {
            facts,
            ranks: facts.graph().ranks(*start),
            is_main: facts.reach(*start, |_| false),
            first_pauses: (0..nodes.len()).filter(|node| is_early[*node] && can_teleport(&nodes[*node])).collect(),
        }
    }

    /// Where a teleport leads back into the main flow, the agent is trusted to have jumped at a fitting time.
    fn follows(&self, from: usize, to: usize) -> bool {
        self.is_main[from] == self.is_main[to]
    }

    /// A path that a run can take to one of the readers, with the variable still unset.
    fn witness(
        &self,
        variable: &Candidate<'_>,
        readers: &BTreeMap<usize, &Read<'_>>,
        is_unset: impl Fn(usize) -> bool,
    ) -> Option<Vec<usize>> {
        let workflow = self.facts.workflow;
        let name = variable.name;
        let mut region: IndexSet<usize> = readers.keys().copied().collect();
        let mut expanded = 0;
        let horizon = region.len() + HORIZON;
        while expanded < horizon
            && let Some(&node) = region.get_index(expanded)
        {
            let is_jump = workflow.nodes[node].is_teleport();
            let before = if is_jump { &self.first_pauses } else { &self.facts.graph().previous[node] };
            region.extend(before.iter().filter(|from| is_unset(**from)));
            expanded += 1;
        }
        let entries = workflow.start.into_iter().chain(region.iter().skip(expanded).copied());
        let stays_unset = |from: usize, edge: &Edge| {
            !variable.watched.is_set_along(from, edge)
                && edge.target.is_some_and(|to| self.follows(from, to) && region.contains(&to))
        };
        let is_reader = |node| readers.contains_key(&node);
        let (reached, reader) = self.facts.routes().search(entries, (name, None), stays_unset, is_reader);
        Some(reached.path_to(reader?))
    }
}

fn variables<'a>(facts: &Facts<'_>, needs: &'a [Need<'a>]) -> Vec<Candidate<'a>> {
    let workflow = facts.workflow;
    let has_value = |name: &str| {
        workflow.defaults.get(name).is_some_and(|default| !default.value.is_null())
            || BUILT_IN_NAMES.contains(&name)
            || workflow.policy.writable.contains_key(name)
            || facts.is_supplied(name)
    };
    let mut by_name: IndexMap<&str, Vec<&Need<'_>>> = IndexMap::new();
    for need in needs {
        by_name.entry(&need.path.root).or_default().push(need);
    }
    let variable = |(name, needs): (&'a str, Vec<&'a Need<'a>>)| {
        let watched = Watched::new(workflow, facts.writes(), name, None);
        let is_input = !watched.has_writers();
        // A condition on an input is an option that is off unless the caller turns it on.
        let needs = needs.into_iter().filter(|need| !(is_input && need.is_of_condition()));
        let readers = needs.filter_map(|need| Some((need.node, need.read?))).collect();
        (workflow.declares(name) || !is_input).then_some(Candidate { name, watched, readers })
    };
    by_name.into_iter().filter(|(name, _)| !has_value(name)).filter_map(variable).collect()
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

    fn on_branches(edits: &[(&str, &str)]) -> Vec<String> {
        RULE.on_edited(&[Nodes(BRANCHES)], edits)
    }

    #[test]
    fn shows_the_path() {
        says(RULE.on_bad(&[]), "`remarks` is not set yet on the path start → draft");
    }

    #[test]
    fn two_conditions_on_one_variable_agree() {
        silent(on_branches(&[]));
        says(on_branches(&[("neq", "eq")]), "start → ask → route → run");
    }

    #[test]
    fn exists_guards_the_branch_behind_it() {
        let test = r#""neq", "left": {"contextPath": "tested"}, "right": false"#;
        silent(on_branches(&[(test, r#""exists", "value": {"contextPath": "command"}"#)]));
    }

    #[test]
    fn a_node_that_failed_stored_nothing() {
        let edit = (r#"{"default": "route"}"#, r#"{"default": "route", "error": "run"}"#);
        says(on_branches(&[edit]), "find → run");
    }

    #[test]
    fn a_step_whose_expressions_failed_assigned_nothing() {
        let nodes = [Nodes(
            r#"{"id": "ask", "type": "agent-directive", "directive": "How many?", "expressions": ["share = 1 / n"],
                "inputSchema": {"properties": {"n": {"type": "number"}}}, "connections": {"success": "end", "error": "tell"}},
               {"id": "tell", "type": "agent-directive", "directive": "Report {{n}}.", "connections": {"success": "end"}}"#,
        )];
        silent(RULE.on(&nodes));
        says(RULE.on_edited(&nodes, &[("{{n}}", "{{share}}")]), "ask → tell");
    }

    #[test]
    fn a_default_sets_a_variable_and_may_read_another() {
        silent(RULE.on(&[Top(r#""variableRegistry": {"remarks": {"default": ""}}"#), RULE.bad[0]]));
        let brief = Top(r#""variableRegistry": {"brief": {"default": "Mind {{remarks}}"}}"#);
        says(RULE.on_bad_with(brief, &[("Address: {{remarks}}", "{{brief}}")]), "`remarks`");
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
        silent(on_branches(&[jump]));
        says(on_branches(&[(jump.0, &jump.1.replace("Hurry.", "{{command}}"))]), "ask → jump");
    }

    #[test]
    fn an_earlier_test_of_the_same_condition_is_a_guard() {
        let test = r#""operator": "neq", "left": {"contextPath": "tested"}, "right": false"#;
        let other = r#""operator": "eq", "left": {"contextPath": "command.length"}, "right": 1"#;
        let both = |a, b| on_branches(&[(test, &format!(r#""operator": "and", "conditions": [{{{a}}}, {{{b}}}]"#))]);
        silent(both(test, other));
        says(both(other, test), "ask → route");
    }
}
