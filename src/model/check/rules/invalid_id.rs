use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "invalid-id",
    level: Level::Error,
    summary: "A node, workflow or playbook has a name that can't be used.",
    why: "A node's id starts paths such as `review.findings`, and the name of a workflow or playbook ends up in a \
          git tag. Both take letters, digits, `-` and `_`.",
    bad: &[Nodes(r#"{"id": "all done", "type": "end"}"#)],
    good: Fix("all done", "all-done"),
    finders: &[Finder::Flaw(Flaw::Id)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_alphabet_will_do() {
        silent(RULE.on_bad(&[("all done", "готово_2")]));
    }
}
