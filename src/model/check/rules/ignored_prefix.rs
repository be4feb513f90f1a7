use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "ignored-prefix",
    level: Level::Warning,
    summary: "A subgraph or delegate node names a workflow behind a prefix, and gets this repository's own.",
    why: "A prefix is dropped, so that Moira's `moira/review` finds `review`. Any other reads as someone else's \
          workflow, and runs yours of that name instead. The child's `owner` and its folder are fine too.",
    bad: &[
        Nodes(
            r#"
            {"id": "call", "type": "subgraph", "graphId": "platform/audit", "inputMapping": {}, "outputMapping": {},
             "connections": {"success": "end"}}"#,
        ),
        Other("workflows/audit.json", r#"{"id": "done", "type": "end"}"#),
    ],
    good: Fix("platform/audit", "audit"),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for (_, call) in facts.workflow.calling_nodes() {
        let Some((prefix, name)) = call.child.rsplit_once('/') else { continue };
        let Some(file) = facts.project.catalog.workflow_file(&call.child) else { continue };
        let is_its_own = |child: &Workflow| child.answers_to(&call.child) || child.document["owner"] == prefix;
        let is_its_folder = file.path.starts_with(&format!("workflows/{prefix}/"));
        if prefix != "moira" && !is_its_folder && !file.workflow().is_some_and(|child| is_its_own(child)) {
            let message = format!("`{prefix}/` is ignored, so this runs `{}`", file.path);
            out.add(&call.child.at, message, format!("if that is meant, write `{name}`"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moiras_prefix_and_the_childs_folder_are_fine() {
        says(RULE.on_bad(&[]), "runs `workflows/audit.json`");
        silent(RULE.on_bad(&[("platform/", "moira/")]));
        silent(RULE.on(&[RULE.bad[0], Other("workflows/platform/audit.json", r#"{"id": "done", "type": "end"}"#)]));
    }
}
