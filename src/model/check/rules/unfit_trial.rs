use super::prelude::*;
use crate::model::engine::check_start_policy;
use crate::model::workflow::file::Role;
use crate::model::workflow::scenario::Action;
use crate::model::workflow::trial::{Part, Trial};
use crate::model::workflow::value;

pub static RULE: Rule = Rule {
    id: "unfit-trial",
    level: Level::Warning,
    summary: "A trial names a workflow, a node, a variable or a folder that doesn't fit.",
    why: "`flowpin trial` could not run it as it is meant. This is no error, so that a trial never holds up a deploy \
          or a rollback.",
    bad: &[Other("trials/sum.yaml", "workflow: exmaple\nprompt: The sum is wrong.\ngrade: [make, test]")],
    good: Fix("exmaple", "example"),
    finders: &[Finder::File(find)],
};

fn find(project: &Project<'_>, file: &File, out: &mut Findings<'_>) {
    let Some(Trial { workflow: name, variables, person, .. }) = file.trial() else { return };
    let Some(workflow) = project.catalog.workflow(name) else {
        if !project.is_named_by_unreadable(name) {
            let hint = project.suggest(Role::Workflow, name, "name another, or delete the trial");
            out.add(&name.at, format!("there is no workflow `{}`", name.inner), hint);
        }
        return;
    };
    if workflow.policy.is_internal {
        out.add(
            &name.at,
            format!("`{}` is internal, and can't be started", name.inner),
            "name the workflow that calls it",
        );
    }
    if let Err(refusal) = check_start_policy(workflow, variables) {
        let message = format!("the run would not start: {}", words::one_line(&refusal.to_string()));
        out.add(Pointer::to("/variables"), message, "give the variables that the workflow takes");
    }
    for part @ Part { node: id, actions, .. } in person {
        let place = Place::Key(id.at.clone());
        match part.node_in(project.catalog, workflow) {
            None => {
                let fallback = "a node of a subgraph or a child is written `workflow/node`";
                let hint = words::suggest(id, workflow.nodes.iter().map(|node| node.id.as_str()), fallback);
                out.add(place, format!("there is no node `{}`", id.inner), hint);
            }
            Some(node) if !part.suits(node) => {
                let hint = "a `humanGate` takes `input`, a lock `approve` or `decline`, and a `wait` its `signal`";
                out.add(place, format!("`{}` doesn't wait for this", id.inner), hint);
            }
            Some(node) => {
                for action in actions {
                    let (Action::Answer(answer), Some(directive)) = (&action.inner, node.directive()) else { continue };
                    let required = value::strings(&directive.schema.shown["required"]);
                    let missing = words::listed(required.filter(|field| answer.get(field).is_none()), 10);
                    if !missing.is_empty() {
                        out.add(
                            &action.at,
                            format!("the reply lacks {missing}"),
                            "give each field that the node requires",
                        );
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NODES: ExamplePart = Nodes(
        r#"{"id": "ask", "type": "agent-directive", "directive": "Ask.", "humanGate": {"label": "Go on?"},
            "inputSchema": {"properties": {"go": {"type": "boolean"}}, "required": ["go"]}, "connections": {"success": "sign"}},
           {"id": "sign", "type": "lock", "reason": "Sign.", "connections": {"unlocked": "end"}}"#,
    );

    #[test]
    fn a_persons_part_has_to_suit_its_node() {
        let with = |person: &str| RULE.on_good_with(NODES, &[("grade:", &format!("person: {person}\ngrade:"))]);
        silent(with("{ask: {input: {go: true}}, sign: [{decline: Not yet}, {approve: true}]}"));
        says(with("{aks: {input: {go: true}}}"), "did you mean `ask`?");
        says(with("{ask: {approve: true}}"), "doesn't wait for this");
        says(with("{ask: {input: {og: true}}}"), "lacks `go`");
    }
}
