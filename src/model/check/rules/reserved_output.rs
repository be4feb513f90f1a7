use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "reserved-output",
    level: Level::Error,
    summary: "A case has `error` or `timeout` as its output.",
    why: "Those two connections stand for a node that failed. If a case could take them, a run's history couldn't \
          tell a failure from a choice.",
    bad: &[Nodes(
        r#"
        {"id": "route", "type": "condition", "connections": {"error": "end", "default": "end"},
         "cases": [{"when": {"operator": "isEmpty", "value": {"contextPath": "runUrl"}}, "output": "error"}]}"#,
    )],
    good: Fix("error", "no-url"),
    finders: &[Finder::Workflow(find)],
};

pub const RESERVED: [&str; 2] = ["error", "timeout"];

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let outputs = facts.workflow.nodes.iter().flat_map(|node| &node.routing.cases).map(|case| &case.output);
    for output in outputs.filter(|output| RESERVED.contains(&output.as_str())) {
        let hint = "give the output and its connection another name, such as `failed`";
        out.add(&output.at, format!("`{}` can't be the output of a case", output.inner), hint);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_exact_names_are_reserved() {
        says(RULE.on_bad(&[("error", "timeout")]), "`timeout` can't");
        silent(RULE.on_bad(&[("error", "errors")]));
    }
}
