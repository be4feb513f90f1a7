use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "invalid-template",
    level: Level::Error,
    summary: "A template has an unclosed, mismatched or malformed block.",
    why: "The agent would get the raw tags, or both branches of a choice. Where braces are meant as text, write \
          `\\{{`.",
    bad: &[Nodes(
        r#"
        {"id": "tell", "type": "user-notification", "message": "Done.{{#if runUrl}} See {{runUrl}}",
         "connections": {"default": "end"}}"#,
    )],
    good: &[Nodes(
        r#"
        {"id": "tell", "type": "user-notification", "message": "Done.{{#if runUrl}} See {{runUrl}}{{/if}}",
         "connections": {"default": "end"}}"#,
    )],
    finders: &[Finder::Flaw(Flaw::Template)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_languages_braces_are_text() {
        silent(RULE.on_bad(&[("{{#if runUrl}}", "{{.Names}} ${{ matrix.os }}")]));
    }
}
