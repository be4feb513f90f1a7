use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "duplicate-key",
    level: Level::Error,
    summary: "An object has the same key twice.",
    why: "Readers keep one of the two values and drop the other without a word. It usually comes from a merge \
          or a paste.",
    bad: &[Top(r#"
        "systemReminder": "Be brief.",
        "systemReminder": "Be thorough.""#)],
    good: Rewrite(&[Top(r#""systemReminder": "Be brief and thorough.""#)]),
    finders: &[Finder::Flaw(Flaw::DuplicateKey)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_objects_may_share_a_key() {
        silent(RULE.on(&[Top(r#""variableRegistry": {"a": {"type": "string"}, "b": {"type": "string"}}"#)]));
    }
}
