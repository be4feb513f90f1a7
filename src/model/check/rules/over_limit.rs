use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "over-limit",
    level: Level::Error,
    summary: "A file, a scenario or all files together pass a limit.",
    why: "The manual's page on the format lists the limits, such as 4 MiB, 5,000 nodes and 64 levels for a file. They keep \
          one commit from slowing every other run. Move a part into a subgraph or a playbook, or split a long scenario.",
    bad: &[Top(r#"
        "progress": {"facts":
          [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[["deep"
          ]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]}"#)],
    good: Rewrite(&[Top(r#""progress": {"facts": ["flat"]}"#)]),
    finders: &[Finder::Flaw(Flaw::Limit)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_itself_is_allowed() {
        silent(RULE.on_bad(&[("[\"deep\"", "\"deep\""), ("]}", "}")]));
    }
}
