use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "yaml-syntax",
    level: Level::Error,
    summary: "A file is not one document of YAML 1.2 in UTF-8.",
    why: "Text without quotes can't start with `{{` or hold a colon before a space, and only spaces indent. Put such a \
          text in quotes or in a block.",
    bad: &[Other(
        "tests/greets.yaml",
        "
        workflow: example
        description: Greets: once",
    )],
    good: Fix("Greets: once", r#""Greets: once""#),
    finders: &[Finder::Flaw(Flaw::Yaml)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colon_needs_no_quotes_within_a_word() {
        says(RULE.on(RULE.bad), "a colon in plain text");
        silent(RULE.on_bad(&[("Greets: once", "Greets at 12:30")]));
    }
}
