use super::prelude::*;
use crate::model::workflow::gates::{Fork, Setter};

pub static RULE: Rule = Rule {
    id: "caller-skips-lock",
    level: Level::Error,
    summary: "A variable that the agent may set, with `start` or `set-variable`, decides whether a run passes a lock.",
    why: "The agent can pass the value that leads round the lock, also by way of an expression or a subgraph's \
          `inputMapping`. Give the variable a default, and keep it out of `runtimePolicy`. Where the choice really is \
          the agent's, say so in the `metadata.allow` of the node that tests it.",
    bad: &[Top(r#""variableRegistry": {"skip_approval": {"type": "boolean"}}"#), Nodes(NODES)],
    good: Fix(r#""boolean""#, r#""boolean", "default": false"#),
    finders: &[Finder::Workflow(find)],
};

const NODES: &str = r#"
        {"id": "route", "type": "condition", "condition": "skip_approval == true",
         "connections": {"true": "ship", "false": "gate"}},
        {"id": "gate", "type": "lock", "reason": "Ship it", "connections": {"unlocked": "ship"}},
        {"id": "ship", "type": "agent-directive", "directive": "Ship it.", "connections": {"success": "end"}}"#;

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for Fork { at, variable, setter, gate } in facts.gates().iter().flat_map(|gates| gates.forks()) {
        let (who, hint) = match setter {
            Setter::Start if facts.workflow.policy.start_variables.is_some() => {
                ("the caller of `start`", "take it out of `runtimePolicy.startVariables`")
            }
            Setter::Start => ("the caller of `start`", "give it a default, which a caller can't replace"),
            Setter::SetVariable => ("`set-variable`", "take it out of `runtimePolicy.externalVariableWrites`"),
        };
        out.add(at, format!("{who} can set `{variable}`, and so get round the lock `{}`", gate.id), hint);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUTE: &str = r#"{"id": "route""#;
    const DEFAULT: &str = r#""default": false}}"#;

    fn set_first(expression: &str) -> String {
        format!(
            r#"{{"id": "set", "type": "expression", "expressions": ["{expression}"], "connections": {{"default": "route"}}}}, {ROUTE}"#
        )
    }

    fn with_policy(policy: &str) -> Vec<String> {
        RULE.on_good(&[(DEFAULT, &format!(r#"{DEFAULT}, "runtimePolicy": {{{policy}}}"#))])
    }

    #[test]
    fn names_the_variable_and_the_lock_also_in_a_loop() {
        says(RULE.on_bad(&[]), "can set `skip_approval`, and so get round the lock `gate`");
        says(RULE.on_bad(&[(r#""success": "end""#, r#""success": "route", "error": "end""#)]), "`gate`");
    }

    #[test]
    fn a_policy_that_hands_the_variable_to_the_agent_takes_the_nodes_consent() {
        says(with_policy(r#""startVariables": ["skip_approval"]"#), "take it out of");
        says(with_policy(r#""externalVariableWrites": {"skip_approval": {}}"#), "`set-variable` can set");
        silent(with_policy(r#""startVariables": []"#));
        silent(RULE.on_bad(&[(ROUTE, r#"{"metadata": {"allow": "caller-skips-lock"}, "id": "route""#)]));
    }

    #[test]
    fn follows_an_expression_back_to_the_callers_variable() {
        let edits = [(ROUTE, &*set_first("copy = skip_approval")), ("skip_approval ==", "copy ==")];
        says(RULE.on_bad(&edits), "can set `skip_approval`");
    }

    #[test]
    fn follows_a_mapping_into_a_subgraph() {
        const CALL: &str = r#"{"id": "call", "type": "subgraph", "graphId": "child", "outputMapping": {},
            "inputMapping": {"hurry": "skip_approval"}, "connections": {"success": "end"}}"#;
        let found = RULE.on(&[Nodes(CALL), Other("workflows/child.json", NODES)]);
        assert!(found.iter().any(|it| it.contains("can set `hurry`, and so get round the lock `gate`")), "{found:?}");
    }

    #[test]
    fn a_value_that_the_workflow_sets_itself_is_fine() {
        silent(RULE.on_bad(&[(ROUTE, &set_first("skip_approval = false"))]));
    }

    #[test]
    fn skipping_the_work_along_with_its_lock_is_fine() {
        silent(RULE.on_bad(&[(r#""true": "ship""#, r#""true": "end""#)]));
    }
}
