use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "endless-recursion",
    level: Level::Error,
    summary: "A workflow can't finish without calling itself again.",
    why: "Every run would nest subgraphs until it hits the limit of 32. Recursion, direct or through other \
          workflows, needs a path to an end that makes no such call.",
    bad: &[Nodes(
        r#"
        {"id": "again", "type": "subgraph", "graphId": "example", "inputMapping": {}, "outputMapping": {},
         "connections": {"success": "end"}}"#,
    )],
    good: Rewrite(&[Nodes(
        r#"
        {"id": "split", "type": "agent-directive", "directive": "Is the task still too large?",
         "inputSchema": {"properties": {"large": {"type": "boolean"}}, "required": ["large"]},
         "cases": [{"when": {"operator": "eq", "left": {"contextPath": "large"}, "right": true}, "output": "deeper"}],
         "connections": {"deeper": "again", "success": "end"}},
        {"id": "again", "type": "subgraph", "graphId": "example", "inputMapping": {}, "outputMapping": {},
         "connections": {"success": "end"}}"#,
    )]),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let Facts { project, workflow, .. } = *facts;
    for (node, call) in workflow.calling_nodes() {
        let Some(child) = project.child(node) else { continue };
        // A workflow that only calls an endless one is not at fault. Asking this first also spares the wider analysis.
        let leads_back = || {
            child.name == workflow.name
                || !child.calls.is_empty() && project.catalog.reach(child).workflows.contains_key(&*workflow.name)
        };
        if out.wants(&(&call.child.at).into())
            && leads_back()
            && project.is_endless(workflow)
            && project.is_endless(child)
        {
            let through =
                if child.name == workflow.name { String::new() } else { format!(" through `{}`", child.name) };
            let message = format!("`{}` can't reach an end without calling itself{through}", workflow.name);
            out.add(&call.child.at, message, "add a path to an end that skips this call");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_way_out_in_a_ring_is_enough() {
        let calls_other = Nodes(
            r#"{"id": "call", "type": "subgraph", "graphId": "other", "inputMapping": {}, "outputMapping": {},
                "connections": {"success": "end"}}"#,
        );
        let ([Nodes(always)], [Nodes(sometimes)]) = (RULE.bad, RULE.good_example().0) else {
            panic!("each example is one part")
        };
        assert_eq!(RULE.on(&[calls_other, Other("workflows/other.json", always)]).len(), 2);
        silent(RULE.on(&[calls_other, Other("workflows/other.json", sometimes)]));
    }
}
