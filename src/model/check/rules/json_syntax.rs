use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "json-syntax",
    level: Level::Error,
    summary: "A file is not strict JSON in UTF-8.",
    why: "Comments, trailing commas and single quotes belong to other dialects. Any tool that reads the file as \
          JSON would refuse it too.",
    bad: &[Top(r#""systemReminder": 'Be brief.'"#)],
    good: Rewrite(&[Top(r#""systemReminder": "Be brief.""#)]),
    finders: &[Finder::Flaw(Flaw::Syntax)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_is_named_but_not_inside_a_string() {
        says(RULE.on_good(&[("brief.\"", "brief.\" // why")]), "no comments");
        silent(RULE.on_good(&[("brief.", "brief. // why")]));
    }
}
