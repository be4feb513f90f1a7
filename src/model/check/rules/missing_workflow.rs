use super::prelude::*;
use crate::model::workflow::file::Role;

const CALL: ExamplePart = Nodes(
    r#"
    {"id": "call", "type": "subgraph", "graphId": "audit", "inputMapping": {}, "outputMapping": {},
     "connections": {"success": "end"}}"#,
);

pub static RULE: Rule = Rule {
    id: "missing-workflow",
    level: Level::Error,
    summary: "A subgraph node, a delegate node or a scenario names a workflow that doesn't exist.",
    why: "A child always comes from the same commit as its caller, so it has to be in the repository.",
    bad: &[CALL],
    good: Rewrite(&[CALL, Other("workflows/audit.json", r#"{"id": "done", "type": "end"}"#)]),
    finders: &[Finder::File(find)],
};

fn find(project: &Project<'_>, file: &File, out: &mut Findings<'_>) {
    let called = file.workflow().into_iter().flat_map(|workflow| workflow.calling_nodes()).map(|(_, call)| &call.child);
    for name in called.chain(file.scenario().map(|scenario| &scenario.workflow)) {
        let is_missing = project.catalog.workflow(name).is_none() && !name.trim().is_empty();
        if is_missing && out.wants(&(&name.at).into()) && !project.is_named_by_unreadable(name) {
            let hint = project.suggest(Role::Workflow, name, "add it under workflows/, or name another");
            out.add(&name.at, format!("there is no workflow `{}`", name.inner), hint);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_is_ignored() {
        silent(RULE.on_good(&[(r#""audit""#, r#""acme/audit""#)]));
    }

    #[test]
    fn a_scenario_names_a_workflow() {
        says(RULE.on(&[Other("tests/a.json", r#"{"workflow": "exampel"}"#)]), "did you mean `example`?");
    }

    #[test]
    fn an_unreadable_child_is_not_also_a_missing_one() {
        silent(RULE.on(&[CALL, Other("workflows/audit.json", "[]")]));
        let broken = |slug| {
            RULE.on_edited(&[CALL, Other("workflows/a.yaml", "slug: NAME\nmetadata: {}\nnodes: [")], &[("NAME", slug)])
        };
        silent(broken("audit"));
        says(broken("audit-log"), "`audit`");
    }
}
