//! Which paths through the graph a run can really take.
//!
//! Two conditions on one variable are not independent: a run that took `yes` at the first takes it at the second.
//! So the paths that conditions test are tracked, each as the set of values that it may hold.

use std::collections::{HashMap, VecDeque};

use indexmap::IndexMap;
use serde_json::Value;

use super::graph::can_teleport;
use super::writes::{self, Writes, Written};
use crate::model::workflow::condition::{Condition, Operand, Operator, is_empty};
use crate::model::workflow::expression::Expr;
use crate::model::workflow::model::{BUILT_IN_NAMES, Edge};
use crate::model::workflow::path::{Bindings, Path, Segment};
use crate::model::workflow::schema;
use crate::model::workflow::value::same;
use crate::model::workflow::{Kind, Node, Workflow};

/// Only the most tested paths are tracked, which keeps a state small and a search linear.
const TRACKED: usize = 64;

/// A set of values: a bit for each literal that the path is compared with, and these two.
type ValueSet = u16;
const LITERALS: usize = 14;
const OTHER: ValueSet = 1 << LITERALS;
const MISSING: ValueSet = OTHER << 1;

/// The values that each tracked path may hold at one point of a run.
pub type Knowledge = [ValueSet; TRACKED];
const ANYTHING: Knowledge = [ValueSet::MAX; TRACKED];

/// A variable or a node's id, and a field of it.
type Key<'a> = (&'a str, Option<&'a str>);

/// A variable that is taken to have this value throughout, or to be unset.
pub type Given<'a> = (&'a str, Option<&'a Value>);

pub struct Routes<'a> {
    workflow: &'a Workflow,
    /// The literals of each tracked path.
    tracked: IndexMap<Key<'a>, Vec<&'a Value>>,
    initial: Knowledge,
    assignments: Vec<Vec<Assignment>>,
}

/// A node's write to a tracked path.
struct Assignment {
    slot: usize,
    values: ValueSet,
    is_certain: bool,
}

/// For each node that a search reached, the node that it first came from. An entry comes from itself.
pub struct Reached(Vec<Option<usize>>);

impl Reached {
    pub fn has(&self, node: usize) -> bool {
        self.0[node].is_some()
    }

    /// A path from an entry to a node that was reached.
    pub fn path_to(&self, node: usize) -> Vec<usize> {
        let back = std::iter::successors(Some(node), |node| self.0[*node].filter(|from| from != node));
        back.collect::<Vec<_>>().into_iter().rev().collect()
    }
}

fn key(path: &Path) -> Option<Key<'_>> {
    (path.segments.len() == usize::from(path.field().is_some())).then(|| (path.root.as_str(), path.field()))
}

/// The one path that a test looks at, and the literal that it is compared with.
fn subject(leaf: &Condition) -> Option<(&Path, Option<&Value>)> {
    match leaf {
        Condition::Compare(it) => it.against_literal().map(|(path, literal)| (&path.inner, Some(literal))),
        Condition::Exists(operand) | Condition::IsEmpty(operand) => Some((operand.path()?, None)),
        _ => None,
    }
}

/// The result of a test whose subject has this value.
fn outcome(leaf: &Condition, value: Option<&Value>) -> bool {
    match leaf {
        Condition::Compare(comparison) => {
            let [left, right] = [&comparison.left, &comparison.right].map(|operand| match operand {
                Operand::Literal(literal) => Some(literal),
                Operand::Path(_) => value,
            });
            comparison.operator.holds(left, right)
        }
        Condition::Exists(_) => value.is_some_and(|value| !value.is_null()),
        _ => value.is_none_or(is_empty),
    }
}

fn bit(literals: &[&Value], value: &Value) -> ValueSet {
    literals.iter().position(|literal| same(literal, value)).map_or(OTHER, |index| 1 << index)
}

pub fn join(a: Option<Knowledge>, b: Option<Knowledge>) -> Option<Knowledge> {
    a.zip(b).map(|(a, b)| std::array::from_fn(|slot| a[slot] | b[slot])).or(a).or(b)
}

impl<'a> Routes<'a> {
    pub fn of(workflow: &'a Workflow, writes: &Writes<'_>) -> Self {
        let mut tested: IndexMap<Key<'_>, (usize, Vec<&Value>)> = IndexMap::new();
        let leaves = workflow.nodes.iter().flat_map(|node| &node.routing.cases).flat_map(|case| case.when.leaves());
        for (path, literal) in leaves.filter_map(subject) {
            // `set-variable` can change such a value between any two tests.
            if workflow.policy.writable.contains_key(&path.root) {
                continue;
            }
            let Some(key) = key(path) else { continue };
            let (tests, literals) = tested.entry(key).or_default();
            *tests += 1;
            literals.extend(literal.filter(|it| literals.len() < LITERALS && bit(literals, it) == OTHER));
        }
        tested.sort_by(|_, a, _, b| b.0.cmp(&a.0));
        let tracked: IndexMap<_, _> = tested.into_iter().take(TRACKED).map(|(key, it)| (key, it.1)).collect();

        let mut initial = ANYTHING;
        for (set, (&(root, field), literals)) in initial.iter_mut().zip(&tracked) {
            // A variable that no node sets may hold anything, since the caller of `start` can pass it.
            if workflow.node(root).is_some() || !writes.of(root).is_empty() {
                *set = match (workflow.defaults.get(root), field) {
                    (None, _) => MISSING,
                    (Some(default), None) => bit(literals, &default.value),
                    (Some(_), Some(_)) => ValueSet::MAX,
                };
            }
        }
        let assignments = workflow.nodes.iter().map(|node| assignments(workflow, node, &tracked)).collect();
        Self { workflow, tracked, initial, assignments }
    }

    pub fn at_start(&self) -> Knowledge {
        self.initial
    }

    /// Searches from these nodes. `follows` is asked about each edge, and the search ends at the first `goal`.
    pub fn search(
        &self,
        entries: impl IntoIterator<Item = usize>,
        given: Given<'_>,
        follows: impl Fn(usize, &Edge) -> bool,
        goal: impl Fn(usize) -> bool,
    ) -> (Reached, Option<usize>) {
        let entry = |node| (node, if Some(node) == self.workflow.start { self.initial } else { ANYTHING });
        let jumps = |node: usize| can_teleport(&self.workflow.nodes[node]);
        self.explore(entries.into_iter().map(entry), Some(given), follows, jumps, goal)
    }

    /// The nodes that a run can get to from one where it holds these values. `jumps` says where it may teleport from.
    pub fn resume(
        &self,
        node: usize,
        held: &dyn Bindings,
        given: Option<Given<'_>>,
        follows: impl Fn(usize, &Edge) -> bool,
        jumps: impl Fn(usize) -> bool,
    ) -> Reached {
        let mut state = ANYTHING;
        for (set, (&(root, field), literals)) in state.iter_mut().zip(&self.tracked) {
            let path =
                Path { root: root.to_owned(), segments: Vec::from_iter(field.map(|key| Segment::Key(key.to_owned()))) };
            if !BUILT_IN_NAMES.contains(&root) && !path.is_all_variables() {
                *set = path.resolve(held).map_or(MISSING, |found| bit(literals, &found.value));
            }
        }
        self.explore([(node, state)], given, follows, jumps, |_| false).0
    }

    fn explore(
        &self,
        entries: impl IntoIterator<Item = (usize, Knowledge)>,
        given: Option<Given<'_>>,
        follows: impl Fn(usize, &Edge) -> bool,
        jumps: impl Fn(usize) -> bool,
        goal: impl Fn(usize) -> bool,
    ) -> (Reached, Option<usize>) {
        let mut states = HashMap::new();
        let mut from = vec![None; self.workflow.nodes.len()];
        let mut at_pauses = None;
        let mut pending: VecDeque<_> = entries.into_iter().map(|(node, state)| (node, node, state)).collect();
        while let Some((previous, index, arriving)) = pending.pop_front() {
            let joined = join(states.get(&index).copied(), Some(arriving));
            let Some(state) = joined.filter(|state| states.insert(index, *state) != joined) else { continue };
            from[index].get_or_insert(previous);
            if goal(index) {
                return (Reached(from), Some(index));
            }
            let exits = self.exits(index, state, given).into_iter().filter(|(edge, _)| follows(index, edge));
            pending.extend(exits.filter_map(|(edge, state)| Some((index, edge.target?, state))));
            if jumps(index) && join(at_pauses, joined) != at_pauses {
                at_pauses = join(at_pauses, joined);
                pending.extend(self.workflow.teleports.iter().map(|teleport| (index, *teleport, state)));
            }
        }
        (Reached(from), None)
    }

    /// The edges that a node can take when only one variable is known.
    pub fn edges_given(&self, node: usize, given: Given<'_>) -> Vec<&'a Edge> {
        self.exits(node, ANYTHING, Some(given)).into_iter().map(|(edge, _)| edge).collect()
    }

    /// Whether a run can go round this cycle twice. A flag that the lap itself sets may close it.
    pub fn can_repeat(&self, lap: &[usize]) -> bool {
        let mut hops = lap.iter().zip(lap.iter().cycle().skip(1)).cycle().take(2 * lap.len());
        let hop = |state, (from, to): (&usize, &usize)| {
            let exits = self.exits(*from, state, None).into_iter().filter(|(edge, _)| edge.target == Some(*to));
            exits.map(|(_, state)| Some(state)).fold(None, join)
        };
        hops.try_fold(ANYTHING, hop).is_some()
    }

    /// The edges that a node can take, each with what is known along it.
    pub fn exits(&self, index: usize, before: Knowledge, given: Option<Given<'_>>) -> Vec<(&'a Edge, Knowledge)> {
        let node = &self.workflow.nodes[index];
        let mut after = before;
        for Assignment { slot, values, is_certain } in &self.assignments[index] {
            after[*slot] = values | if *is_certain { 0 } else { after[*slot] };
        }
        let mut exits = Vec::new();
        let mut take = |key: &str, state: Option<Knowledge>| exits.extend(node.edge(key).zip(state));
        let mut remaining = Some(after);
        for case in &node.routing.cases {
            take(&case.output, remaining.and_then(|state| self.assume(&case.when, true, state, given)));
            remaining = remaining.and_then(|state| self.assume(&case.when, false, state, given));
        }
        take(node.routing.otherwise, remaining);
        for key in node.other_ways() {
            take(key, if key == "timeout" && node.directive().is_some() { Some(before) } else { Some(after) });
        }
        let only_computes = matches!(node.kind, Kind::Directive(_) | Kind::Route);
        let can_fail = if only_computes { !node.routing.expressions.is_empty() } else { node.can_take("error") };
        if can_fail {
            take("error", join(Some(before), Some(after)));
        }
        exits
    }

    /// The part of a state in which a condition has this result, if there is one.
    fn assume(
        &self,
        condition: &Condition,
        truth: bool,
        mut state: Knowledge,
        given: Option<Given<'_>>,
    ) -> Option<Knowledge> {
        match (condition, truth) {
            (Condition::Not(inner), _) => return self.assume(inner, !truth, state, given),
            (Condition::And(all), true) | (Condition::Or(all), false) => {
                return all.iter().try_fold(state, |state, part| self.assume(part, truth, state, given));
            }
            (Condition::And(any), false) | (Condition::Or(any), true) if !any.is_empty() => {
                return any.iter().map(|part| self.assume(part, truth, state, given)).fold(None, join);
            }
            _ => {}
        }
        let Some((path, literal)) = subject(condition) else { return Some(state) };
        if let Some((_, value)) = given.filter(|(name, _)| *name == path.root) {
            let tested = if path.segments.is_empty() { value } else { None };
            return (outcome(condition, tested) == truth).then_some(state);
        }
        let Some((slot, _, literals)) = key(path).and_then(|key| self.tracked.get_full(&key)) else {
            return Some(state);
        };
        let other = match condition {
            Condition::Compare(it) if literal.is_some_and(|literal| bit(literals, literal) != OTHER) => {
                matches!(it.operator, Operator::Eq | Operator::Neq).then_some(it.operator == Operator::Neq)
            }
            _ => None,
        };
        let listed = literals.iter().enumerate().map(|(index, it)| (1 << index, outcome(condition, Some(it))));
        let outcomes = listed.chain([(MISSING, outcome(condition, None)), (OTHER, other.unwrap_or(truth))]);
        state[slot] &= outcomes.filter(|(_, outcome)| *outcome == truth).fold(0, |set, (bit, _)| set | bit);
        (state[slot] != 0).then_some(state)
    }
}

fn assignments(workflow: &Workflow, node: &Node, tracked: &IndexMap<Key<'_>, Vec<&Value>>) -> Vec<Assignment> {
    let results = writes::fields(node).into_iter().map(|(name, value)| ((&*node.id, Some(name)), value));
    let globals = writes::globals(workflow, node).into_iter().map(|(name, value)| ((name, None), value));
    let mut assignments = Vec::new();
    for (key @ (root, field), written) in results.chain(globals) {
        for (slot, (target, literals)) in tracked.iter().enumerate().filter(|(_, (target, _))| target.0 == root) {
            let is_required = || node.directive().is_some_and(|it| it.schema.requires(field.unwrap_or(root)));
            let (values, is_certain) = match written {
                _ if *target != key && field.is_some() && target.1.is_some() => continue,
                _ if *target != key => (ValueSet::MAX, true),
                Written::Answer(field_schema) => {
                    let options = schema::options(field_schema);
                    let values = options.map_or(!MISSING, |all| all.iter().fold(0, |set, it| set | bit(literals, it)));
                    // The node's own cases don't see what was there before a field that the answer leaves out.
                    let may_be_missing = !is_required() && !workflow.declares(root);
                    (values | if may_be_missing { MISSING } else { 0 }, is_required())
                }
                Written::Expression(Expr::Literal(value)) => (bit(literals, value), true),
                Written::Expression(_) => (!MISSING, true),
                Written::Unknown => (ValueSet::MAX, true),
            };
            assignments.push(Assignment { slot, values, is_certain });
        }
    }
    // An answer with an open schema may set any name, and a node without fields still stores `{}` under its id.
    let is_open = node.directive().is_some_and(|directive| directive.schema.is_open());
    let unlisted = tracked.keys().enumerate().filter(|(_, (root, field))| match *root == node.id {
        true => is_open || field.is_none(),
        false => is_open && workflow.becomes_global(node, root),
    });
    assignments.extend(unlisted.map(|(slot, _)| Assignment { slot, values: ValueSet::MAX, is_certain: false }));
    assignments
}
