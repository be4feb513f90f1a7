use super::prelude::*;
use crate::model::workflow::gates::{Fork, Setter};

pub static RULE: Rule = Rule {
    id: "caller-skips-lock",
    level: Level::Error,
    summary: "A variable that the agent may set unasked decides whether a run passes a lock or an independent child.",
    why: "The agent can choose the value that leads round the lock: with `start`, `set-variable`, a teleport or a note. \
          That includes a value that reaches the test by way of an expression, a branch or a subgraph. Give the \
          variable a default, and keep it out of `runtimePolicy`. Where the choice really is the agent's, say so in \
          the `metadata.allow` of the node that tests it.",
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
            Setter::Teleport => ("a teleport", "don't set it on a teleport's way"),
            Setter::Note => ("a note that the agent saves", "test a value that doesn't come from a note"),
        };
        let hint = format!("{hint}; if this is meant, add `metadata: {{allow: [{}]}}` to the node", RULE.id);
        out.add(at, format!("{who} can set `{variable}`, and so get round the {}", gate.as_gate()), hint);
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

    /// Puts nodes before the test, which then reads `skip`.
    fn testing_skip_after(nodes: &str) -> Vec<String> {
        RULE.on_bad(&[("skip_approval ==", "skip =="), (ROUTE, &format!("{nodes}, {ROUTE}"))])
    }

    #[test]
    fn follows_a_branch_a_failure_a_teleport_and_a_note() {
        const SET: &str = r#"{"id": "set", "type": "expression", "expressions": ["skip = true"], "connections": {"default": "route"}}"#;
        const WORK: &str = r#"{"id": "work", "type": "agent-directive", "directive": "Work.", "expressions": ["skip = false"],
            "connections": {"success": "route"}}"#;
        let branch = r#"{"id": "if", "type": "condition", "condition": "skip_approval != false", "connections": {"true": "set", "false": "work"}}"#;
        let failure = r#"{"id": "if", "type": "expression", "expressions": ["n = 1 / skip_approval"], "connections": {"error": "set", "default": "work"}}"#;
        for first in [branch, failure] {
            says(testing_skip_after(&format!("{first}, {WORK}, {SET}")), "can set `skip_approval`");
        }
        let jump = r#"{"id": "jump", "type": "teleport", "hint": "?", "directive": "Jump.", "connections": {"success": "set"}}"#;
        says(testing_skip_after(&format!("{WORK}, {jump}, {SET}")), "a teleport can set `skip`");
        let note =
            r#"{"id": "read", "type": "read-note", "outputVariable": "skip", "connections": {"default": "route"}}"#;
        says(testing_skip_after(note), "a note that the agent saves can set `skip`");
    }

    #[test]
    fn follows_a_value_through_a_subgraph_and_to_any_of_its_successes() {
        const CALL: &str = r#"{"id": "call", "type": "subgraph", "graphId": "child", "outputMapping": {"copy": "skip"},
            "inputMapping": {"skip_approval": "given"}, "connections": {"success": "route"}}, {"id": "route""#;
        let copying = r#"{"id": "set", "type": "expression", "expressions": ["copy = given"], "connections": {"default": "end"}}"#;
        let asking = r#"{"id": "if", "type": "condition", "condition": "given == true", "connections": {"true": "out", "false": "ok"}},
            {"id": "ok", "type": "lock", "reason": "Go", "connections": {"unlocked": "end"}}, {"id": "out", "type": "end"}"#;
        for (child, gate) in [(copying, "gate"), (asking, "ok")] {
            let found = RULE
                .on_bad_with(Other("workflows/child.json", child), &[("skip_approval ==", "skip =="), (ROUTE, CALL)]);
            let expected = format!("can set `skip_approval`, and so get round the lock `{gate}`");
            assert!(found.iter().any(|it| it.contains(&expected)), "{found:?}");
        }
    }

    #[test]
    fn another_lock_that_is_as_strict_is_no_way_round_and_neither_is_one_more_lap() {
        let second = (
            r#"{"id": "ship""#,
            r#"{"id": "other", "type": "lock", "reason": "Go", "connections": {"unlocked": "ship"}}, {"id": "ship""#,
        );
        let to_second = (r#""true": "ship""#, r#""true": "other""#);
        silent(RULE.on_bad(&[second, to_second]));
        says(
            RULE.on_bad(&[
                second,
                to_second,
                (r#""reason": "Ship it""#, r#""reason": "Ship it", "approvers": ["ops"]"#),
            ]),
            "`gate`",
        );
        let start = r#"{"id": "start", "type": "start", "connections": {"default": "ship"}}, {"id": "route""#;
        silent(RULE.on_bad(&[(ROUTE, start), (r#""success": "end""#, r#""success": "route", "error": "end""#)]));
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
