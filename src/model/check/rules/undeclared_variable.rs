use std::collections::HashSet;

use super::prelude::*;
use crate::model::workflow::declaration::Form;

const ASK: ExamplePart = Nodes(
    r#"
    {"id": "ask", "type": "agent-directive", "directive": "Name the topic.",
     "inputSchema": {"globalInputs": ["topic"]}, "connections": {"success": "end"}}"#,
);

pub static RULE: Rule = Rule {
    id: "undeclared-variable",
    level: Level::Error,
    summary: "`globalInputs`, or the `from` of a file, names no registry variable.",
    why: "`globalInputs` takes each field's schema from the registry, and `from` takes the file's body from it. \
          Without an entry there is nothing to take.",
    bad: &[ASK],
    good: Rewrite(&[
        Top(r#"
            "variableRegistry": {"topic": {"type": "string", "description": "What the work is about"}}"#),
        ASK,
    ]),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    // A malformed entry counts, since it has its own report.
    let entries = workflow.declarations.iter().filter(|it| it.form == Form::Registry);
    let registered: HashSet<&str> = entries.map(|it| it.name.as_str()).collect();
    let mut require = |name: &str, at: &dyn Fn() -> Pointer| {
        if !registered.contains(name) && out.wants(&at().into()) {
            let hint = words::suggest(name, workflow.registry.keys().map(String::as_str), "declare it there");
            out.add(at(), format!("`{name}` is not in `variableRegistry`"), hint);
        }
    };
    for node in &workflow.nodes {
        match &node.kind {
            Kind::Directive(directive) => {
                for (index, name) in directive.globals.iter().enumerate() {
                    require(name, &|| node.at().join("/inputSchema/globalInputs").index(index));
                }
            }
            Kind::Materialize { files, .. } => {
                files.iter().filter_map(|file| file.from.as_ref()).for_each(|from| require(from, &|| from.at.clone()));
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_comes_from_the_registry() {
        let write = Nodes(
            r#"{"id": "write", "type": "materialize", "basePath": "docs", "files": [{"path": "a.md", "from": "topic"}],
                "connections": {"success": "end"}}"#,
        );
        says(RULE.on(&[write]), "`topic` is not in");
        silent(RULE.on(&[RULE.good_example().0[0], write]));
    }
}
