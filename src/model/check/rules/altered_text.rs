use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "altered-text",
    level: Level::Warning,
    summary: "YAML reads a text differently from how it looks.",
    why: "After a single word without quotes, ` #` may or may not be meant as a comment. In a block, blanks at the end \
          of a line are kept, although no editor shows them.",
    bad: &[Other(
        "tests/reports.yaml",
        "
        workflow: example
        start:
          contains: Post #general",
    )],
    good: Fix("Post #general", r#""Post #general""#),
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
