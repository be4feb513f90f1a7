//! Whether a counter limits how often a run goes round one cycle.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use super::Facts;
use crate::model::workflow::Node;
use crate::model::workflow::condition::{Condition, Operand, Operator};
use crate::model::workflow::expression::{Expr, Sign};

/// The variables that move on each lap, by a node's id or bare name, and which way, if that is known.
type Counters<'a> = HashMap<&'a str, Option<Ordering>>;

/// Whether some node of the lap leaves it once a counter has moved far enough.
pub fn is_bounded(facts: &Facts<'_>, lap: &[usize]) -> bool {
    let nodes = &facts.workflow.nodes;
    let counters = counters(facts, lap);
    let mut hops = lap.iter().zip(lap.iter().cycle().skip(1));
    !counters.is_empty() && hops.any(|(from, to)| is_limit(&nodes[*from], *to, &counters))
}

fn counters<'a>(facts: &Facts<'a>, lap: &[usize]) -> Counters<'a> {
    let mut counters = Counters::new();
    let mut reset = HashSet::new();
    let statements = lap.iter().flat_map(|node| &facts.workflow.nodes[*node].routing.expressions);
    let assignments: Vec<_> = statements.filter_map(|it| Some((it.target.as_deref()?, &it.value))).collect();
    for (name, value) in &assignments {
        if !value.paths().any(|(path, _)| path.root == *name) {
            reset.insert(*name);
        } else if let direction @ (None | Some(Ordering::Less | Ordering::Greater)) = direction(name, value) {
            counters.insert(name, direction);
        }
    }
    // A counter that the agent keeps also bounds the loop. `manual-counter` advises against it separately.
    let fields = lap.iter().filter_map(|node| facts.step(*node)).flat_map(|step| &step.fields);
    counters.extend(fields.filter(|field| field.is_counter()).map(|field| (field.name, None)));
    counters.retain(|name, _| !reset.contains(name));
    for (name, value) in assignments {
        if value.paths().flat_map(|(path, _)| path.with_indexes()).any(|path| counters.contains_key(&*path.root)) {
            counters.entry(name).or_insert(None);
        }
    }
    counters
}

/// Which way `name = value` moves the variable, where the value is the variable plus or minus a number.
fn direction(name: &str, value: &Expr) -> Option<Ordering> {
    let is_own = |expr: &Expr| matches!(expr, Expr::Path(path, _) if path.root == name);
    let Expr::Chain(first, rest) = value else { return is_own(value).then_some(Ordering::Equal) };
    let step = match (&**first, &rest[..]) {
        (own, [(Sign::Plus, Expr::Literal(step))]) | (Expr::Literal(step), [(Sign::Plus, own)]) if is_own(own) => {
            step.as_f64()?
        }
        (own, [(Sign::Minus, Expr::Literal(step))]) if is_own(own) => -step.as_f64()?,
        _ => return None,
    };
    step.partial_cmp(&0.0)
}

/// Whether a counter can make this node take another way than the one to `next`.
fn is_limit(node: &Node, next: usize, counters: &Counters<'_>) -> bool {
    let stays = |key: &str| node.edge(key).is_some_and(|edge| edge.target == Some(next));
    // The loop ends if the counter makes a leaving case true before the last staying one is tried, or makes that
    // last staying case false.
    let cases = &node.routing.cases;
    let last_stay =
        if stays(node.routing.otherwise) { Some(cases.len()) } else { cases.iter().rposition(|it| stays(&it.output)) };
    cases.iter().enumerate().any(|(position, case)| match stays(&case.output) {
        true => Some(position) == last_stay && tends_to(&case.when, false, counters),
        false => Some(position) < last_stay && tends_to(&case.when, true, counters),
    })
}

/// Whether a counter pushes some test in the condition towards giving this result.
fn tends_to(condition: &Condition, result: bool, counters: &Counters<'_>) -> bool {
    let motion = |operand: &Operand| {
        let path = operand.path()?;
        let indexes = path.with_indexes().into_iter().skip(1).any(|index| counters.contains_key(&*index.root));
        let own = counters.get(&*path.root).or_else(|| counters.get(path.field()?)).copied();
        if indexes { Some(None) } else { own }
    };
    match condition {
        Condition::And(parts) | Condition::Or(parts) => parts.iter().any(|part| tends_to(part, result, counters)),
        Condition::Not(inner) => tends_to(inner, !result, counters),
        Condition::Exists(operand) | Condition::IsEmpty(operand) => motion(operand) == Some(None),
        Condition::Compare(comparison) => {
            let right = || motion(&comparison.right).map(|direction| direction.map(Ordering::reverse));
            match (motion(&comparison.left).or_else(right), comparison.operator) {
                (None, _) => false,
                (Some(Some(direction)), Operator::Gt | Operator::Gte) => direction.is_gt() == result,
                (Some(Some(direction)), Operator::Lt | Operator::Lte) => direction.is_lt() == result,
                _ => true,
            }
        }
    }
}
