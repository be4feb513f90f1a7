use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "altered-text",
    level: Level::Warning,
    summary: "YAML reads a text differently from how it looks.",
    why: "In a text without quotes, ` #` starts a comment, and the rest of the line is dropped. In a block, blanks at \
          the end of a line are kept, although no editor shows them.",
    bad: &[Other(
        "tests/reports.yaml",
        "
        workflow: example
        description: Posts to #general",
    )],
    good: Fix("Posts to #general", r#""Posts to #general""#),
    finders: &[Finder::Flaw(Flaw::AlteredText)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_has_a_space_after_its_sign() {
        silent(RULE.on_bad(&[("#general", "# general")]));
    }
}
