use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "emptied-catalog",
    level: Level::Error,
    summary: "A commit leaves no workflow, and `flowpin.toml` doesn't say so.",
    why: "Moving `workflows/`, or pushing the wrong history, would take every workflow out of service. So a commit that \
          leaves none is refused, unless its `deletedWorkflows` names every workflow that goes.",
    bad: &[Other("flowpin.toml", r#"deletedWorkflows = ["triage"]"#)],
    good: Rewrite(&[Other("flowpin.toml", r#"deletedWorkflows = ["*"]"#)]),
    finders: &[],
};
