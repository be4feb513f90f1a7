use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "invalid-condition",
    level: Level::Error,
    summary: "A condition has an unknown operator, or lacks an operand.",
    why: "The operators are `eq`, `neq`, `gt`, `gte`, `lt`, `lte`, `contains`, `exists`, `isEmpty`, `and`, `or` and \
          `not`. An operand is a JSON literal or a `contextPath`.",
    bad: &[Nodes(
        r#"
        {"id": "route", "type": "condition", "connections": {"true": "end", "false": "end"},
         "condition": {"operator": "equals", "left": {"contextPath": "workflowId"}, "right": "review"}}"#,
    )],
    good: &[Nodes(
        r#"
        {"id": "route", "type": "condition", "connections": {"true": "end", "false": "end"},
         "condition": {"operator": "eq", "left": {"contextPath": "workflowId"}, "right": "review"}}"#,
    )],
    finders: &[Finder::Flaw(Flaw::Condition)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_is_an_operand() {
        silent(RULE.on_good(&[(r#""review""#, "null")]));
        says(RULE.on_good(&[(r#", "right": "review""#, "")]), "`eq` needs `right`");
    }
}
