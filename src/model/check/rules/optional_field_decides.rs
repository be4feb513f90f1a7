use super::prelude::*;
use crate::model::workflow::flow::graph::Graph;
use crate::model::workflow::flow::writes::Written;
use crate::model::workflow::path::Path;
use crate::model::workflow::schema::Schema;

pub static RULE: Rule = Rule {
    id: "optional-field-decides",
    level: Level::Warning,
    summary: "A condition compares a field that an answer may leave out, or can read it from an earlier lap.",
    why: "Without the field, `failures > 0` is false, so an agent that says nothing takes the way of one that found \
          nothing. And outside the node's own cases, a field that the latest answer left out keeps the value of an \
          earlier one. Require the field, or test it with `exists` in the cases of its own node.",
    bad: &[Nodes(
        r#"
        {"id": "test", "type": "agent-directive", "directive": "Run the tests.",
         "inputSchema": {"properties": {"failures": {"type": "integer"}}},
         "cases": [{"when": "failures > 0", "output": "red"}], "connections": {"red": "fix", "success": "end"}},
        {"id": "fix", "type": "agent-directive", "directive": "Fix them.", "connections": {"success": "end"}}"#,
    )],
    good: Fix(r#""integer"}}"#, r#""integer"}}, "required": ["failures"]"#),
    finders: &[Finder::Workflow(find)],
};

/// Each read of an optional field costs a search of the graph.
const MOST_SEARCHES: usize = 500;

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let nodes = &facts.workflow.nodes;
    let tests = || {
        let paths = |node: usize| nodes[node].routing.cases.iter().flat_map(|case| case.when.paths());
        (0..nodes.len()).flat_map(move |node| paths(node).map(move |(path, is_probe)| (node, path, is_probe)))
    };
    let probed: Vec<_> = tests().filter(|(.., is_probe)| *is_probe).flat_map(|it| askers(facts, it.1)).collect();
    let reads = tests().flat_map(|test| askers(facts, test.1).into_iter().map(move |asker| (test, asker)));
    let mut reported = None;
    for ((reader, path, is_probe), (asker, field)) in reads.take(MOST_SEARCHES) {
        let (asking, has_default) = (&nodes[asker].id, facts.workflow.defaults.contains_key(&path.root));
        // The node's own cases see only its latest answer, and a variable with a default is never absent.
        let is_own = asker == reader && !facts.workflow.declares(&path.root);
        let kept = kept_from(facts, asker, path);
        let message = match () {
            _ if reported == Some(&path.at) || !(asker == reader || kept[reader]) => continue,
            _ if !is_own && (kept[asker] || after_a_teleport(facts, asker)) => {
                format!("`{field}` is optional in `{asking}`, so this may read it from an earlier lap")
            }
            _ if !is_probe && !has_default && !probed.contains(&(asker, field)) => {
                format!("`{field}` is optional in `{asking}`, so this may compare a value that is absent")
            }
            _ => continue,
        };
        reported = Some(&path.at);
        out.add(
            &path.at,
            message,
            format!("add `{field}` to its `required`, or test `exists({field})` in its own cases"),
        );
    }
}

/// The nodes whose answers may give the path its value or leave it out, each with the field's name.
fn askers<'a>(facts: &Facts<'a>, path: &'a Path) -> Vec<(usize, &'a str)> {
    let workflow = facts.workflow;
    let by_node = workflow.position(&path.root).zip(path.field());
    let answers = facts.writes().of(&path.root).iter().filter(|write| matches!(write.value, Written::Answer(_)));
    let asked = by_node.into_iter().chain(answers.map(|write| (write.node, path.root.as_str())));
    asked
        .filter(|(node, field)| workflow.nodes[*node].directive().is_some_and(|it| is_optional(&it.schema, field)))
        .collect()
}

/// A schema with branches may require a field in just the cases in which it is read.
fn is_optional(schema: &Schema, field: &str) -> bool {
    let has_branches =
        ["if", "allOf", "anyOf", "oneOf", "dependencies"].iter().any(|key| schema.shown.get(key).is_some());
    schema.shown["properties"].get(field).is_some() && !schema.requires(field) && !has_branches
}

/// Marks the nodes whose cases may still see what the asker has stored at the path.
fn kept_from(facts: &Facts<'_>, asker: usize, path: &Path) -> Vec<bool> {
    let (nodes, next) = (&facts.workflow.nodes, &facts.graph().next);
    let replaces = |node: usize| {
        facts.writes().of(&path.root).iter().filter(|write| write.node == node).any(|write| match write.value {
            Written::Answer(_) => nodes[node].directive().is_some_and(|it| it.schema.requires(&path.root)),
            Written::Expression(_) | Written::Unknown => true,
        })
    };
    let onward = |node: usize| next[node].iter().copied().filter(|to| !replaces(*to));
    Graph::flood(nodes.len(), onward(asker), onward)
}

fn after_a_teleport(facts: &Facts<'_>, node: usize) -> bool {
    facts.reach(facts.workflow.teleports.iter().copied(), |_| false)[node]
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOOP: Edit<'_> =
        (r#"them.", "connections": {"success": "end"}"#, r#"them.", "connections": {"success": "test"}"#);
    const PROBE: Edit<'_> = ("failures > 0", "exists(failures)");
    type Edit<'a> = (&'a str, &'a str);

    #[test]
    fn a_comparison_needs_the_field_or_a_test_for_it() {
        says(RULE.on_bad(&[]), "may compare a value that is absent");
        silent(RULE.on_bad(&[("failures > 0", "not exists(failures) or failures > 0")]));
        silent(RULE.on_bad(&[PROBE, LOOP]));
    }

    #[test]
    fn another_node_may_read_an_earlier_lap() {
        for path in ["failures", "test.failures"] {
            let cases = format!(r#""Fix them.", "cases": [{{"when": "exists({path})", "output": "success"}}]"#);
            let later = (r#""Fix them.""#, cases.as_str());
            says(RULE.on_bad(&[PROBE, LOOP, later]), "from an earlier lap");
            silent(RULE.on_bad(&[PROBE, later]));
        }
    }
}
