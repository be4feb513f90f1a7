use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "unknown-prefix",
    level: Level::Error,
    summary: "A workflow is named behind a prefix that is neither an import nor its owner.",
    why: "`platform/audit` reads as someone else's workflow, and would run your own `audit`. Moira's form is fine: \
          the `owner` that the workflow states, without `system-`, or `moira/` where it states none.",
    bad: &[
        Nodes(
            r#"
            {"id": "call", "type": "subgraph", "graphId": "platform/audit", "inputMapping": {}, "outputMapping": {},
             "connections": {"success": "end"}}"#,
        ),
        Other("workflows/audit.json", r#"{"id": "done", "type": "end"}"#),
    ],
    good: Fix("platform/audit", "audit"),
    finders: &[Finder::File(find)],
};

fn find(project: &Project<'_>, file: &File, out: &mut Findings<'_>) {
    let called = file.workflow().into_iter().flat_map(|workflow| workflow.calling_nodes()).map(|(_, call)| &call.child);
    for name in called.chain(file.scenario().map(|it| &it.workflow)).chain(file.trial().map(|it| &it.workflow)) {
        if let Some((prefix, found)) = project.catalog.stray_prefix(name).zip(project.catalog.workflow_outline(name)) {
            let message = format!("`{prefix}` is no import, and not the owner of `{}`", found.name);
            out.add(&name.at, message, format!("leave the prefix out, or run `flowpin import add … --as {prefix}`"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::check::example::workflow;

    #[test]
    fn only_the_owners_prefix_is_fine() {
        silent(RULE.on_bad(&[("platform/", "moira/")]));
        for (owner, prefix, is_fine) in
            [("system-admin", "admin/", true), ("ada", "ada/", true), ("ada", "moira/", false)]
        {
            let audit = workflow(&format!(r#""owner": "{owner}""#), "").leak();
            let found = RULE.on_edited(&[RULE.bad[0], Other("workflows/audit.json", audit)], &[("platform/", prefix)]);
            assert_eq!(found.is_empty(), is_fine, "{owner} {prefix}");
        }
    }
}
