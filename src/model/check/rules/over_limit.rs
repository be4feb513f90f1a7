use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "over-limit",
    level: Level::Error,
    summary: "A file is too large, has too many nodes or nests too deeply.",
    why: "The limits are 4 MiB, 5,000 nodes and 64 levels. They keep one file from slowing every other run. Move a \
          part into a subgraph or a playbook.",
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
