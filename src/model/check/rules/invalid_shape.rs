use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "invalid-shape",
    level: Level::Error,
    summary: "A required field is missing or empty, or a field has the wrong type.",
    why: "Each node type has fields that it can't run without. The same goes for a workflow's `metadata` and \
          for a scenario.",
    bad: &[Nodes(r#"{"id": "work", "type": "agent-directive", "connections": {"success": "end"}}"#)],
    good: Fix(r#""connections""#, r#""directive": "Do it.", "connections""#),
    finders: &[Finder::Flaw(Flaw::Shape)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn null_stands_for_an_absent_field() {
        says(RULE.on_good(&[(r#""Do it.""#, "null")]), "`directive` is missing");
        silent(RULE.on_good(&[(r#""Do it.""#, r#""Do it.", "inputSchema": null"#)]));
    }
}
