use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "invalid-expression",
    level: Level::Error,
    summary: "An expression doesn't parse.",
    why: "An expression is `name = value`, with `+ - * /` and parentheses. Comparisons belong in a condition.",
    bad: &[Nodes(
        r#"
        {"id": "count", "type": "expression", "expressions": ["tries = 0", "tries++"],
         "connections": {"default": "end"}}"#,
    )],
    good: Fix("tries++", "tries = tries + 1"),
    finders: &[Finder::Flaw(Flaw::Expression)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_stand_in_braces() {
        silent(RULE.on_bad(&[("tries++", "tries = {tries} + 1")]));
    }
}
