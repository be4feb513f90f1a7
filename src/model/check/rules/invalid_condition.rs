use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "invalid-condition",
    level: Level::Error,
    summary: "A condition can't be read, has an unknown operator, or lacks an operand.",
    why: "As text, a condition has `==`, `!=`, `<`, `<=`, `>`, `>=`, `contains`, `exists()`, `empty()`, `and`, `or` and \
          `not`. As a tree, it has `eq`, `neq`, `gt`, `gte`, `lt`, `lte`, `contains`, `exists`, `isEmpty`, `and`, `or` \
          and `not`, and an operand is a JSON literal or a `contextPath`.",
    bad: &[Nodes(
        r#"
        {"id": "route", "type": "condition", "connections": {"true": "end", "false": "end"},
         "condition": "workflowId = 'review'"}"#,
    )],
    good: Fix("workflowId = ", "workflowId == "),
    finders: &[Finder::Flaw(Flaw::Condition)],
};

#[cfg(test)]
mod tests {
    use super::*;

    fn on(condition: &str) -> Vec<String> {
        RULE.on_good(&[(r#""workflowId == 'review'""#, condition)])
    }

    #[test]
    fn a_tree_needs_a_known_operator_and_its_operands_which_may_be_null() {
        silent(on(r#"{"operator": "eq", "left": 1, "right": null}"#));
        says(on(r#"{"operator": "eq", "left": 1}"#), "`eq` needs `right`");
        says(on(r#"{"operator": "equals", "left": 1, "right": 1}"#), "unknown operator `equals`");
    }
}
