use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "undeclared-breaking-change",
    level: Level::Error,
    summary: "A change is major, and the file doesn't say so.",
    why: "With `breaking = \"declare\"` in `flowpin.toml`, a change that could break a caller is refused until \
          `metadata.version` states the new major version. A deletion needs the workflow's name in \
          `deletedWorkflows` there. A return to an earlier release is never refused. A commit is also held to the gate of \
          the one that it replaces, so the gate is switched off by a commit of its own. In the examples, \
          release 1.4.0 had a step that is now removed.",
    bad: &[Top(r#"
        "metadata": {"name": "Review", "version": "1.4.0", "description": "Reviews a change"}"#)],
    good: Fix("1.4.0", "2.0.0"),
    finders: &[],
};
