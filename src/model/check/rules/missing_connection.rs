use super::prelude::*;
use super::reserved_output::RESERVED;
use crate::model::workflow::flow::graph::required_keys;
use crate::model::workflow::value;

pub static RULE: Rule = Rule {
    id: "missing-connection",
    level: Level::Error,
    summary: "A node lacks a connection that it can take.",
    why: "A run that takes the missing connection has nowhere to go. Each node type has its own keys, and each case \
          needs a connection named by its `output`.",
    bad: &[Nodes(
        r#"
        {"id": "work", "type": "agent-directive", "directive": "Do it.", "connections": {"default": "end"}}"#,
    )],
    good: Fix(r#""default""#, r#""success""#),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for node in &facts.workflow.nodes {
        // This looks at the JSON: the model drops a connection that is no string, which has its own report.
        let given = &facts.workflow.source(node)["connections"];
        if !given.is_object() && !given.is_null() {
            continue;
        }
        // A case with a reserved output has its own report too.
        let is_meant = |key: &str| !RESERVED.contains(&key) || key == "timeout" && node.timeout.is_some();
        let is_missing = |key: &&str| value::field(given, key).is_none() && is_meant(key) && !key.is_empty();
        for key in required_keys(node).filter(is_missing) {
            let case = node.routing.cases.iter().find(|case| case.output.inner == key);
            let at = case.map_or_else(|| node.at().key("connections"), |case| case.output.at.clone());
            let hint = match node.edges.iter().find(|edge| !node.can_take(&edge.key)) {
                Some(spare) => format!("add it to `connections`, or rename `{}`, which is never taken", spare.key),
                None => "add it to `connections`, with the id of the next node".to_owned(),
            };
            out.add(at, format!("`{}` has no `{key}` connection", node.id), hint);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_case_needs_one_but_error_is_optional() {
        let case = r#""cases": [{"when": {"operator": "exists", "value": 1}, "output": "early"}], "connections""#;
        says(RULE.on_good(&[(r#""connections""#, case)]), "no `early` connection");
        silent(RULE.on_good(&[(r#""connections""#, case), (r#""success""#, r#""early": "end", "success""#)]));
    }
}
