use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "duplicate-id",
    level: Level::Error,
    summary: "Two nodes have the same id.",
    why: "Connections, results and diffs all find a node by its id, so only one of the two could ever run.",
    bad: &[Nodes(
        r#"
        {"id": "done", "type": "end"},
        {"id": "done", "type": "end", "finalOutput": ["runUrl"]}"#,
    )],
    good: Rewrite(&[Nodes(r#"{"id": "done", "type": "end", "finalOutput": ["runUrl"]}"#)]),
    finders: &[Finder::Flaw(Flaw::DuplicateId)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_tells_ids_apart() {
        silent(RULE.on(&[Nodes(r#"{"id": "done", "type": "end"}, {"id": "Done", "type": "end"}"#)]));
    }
}
