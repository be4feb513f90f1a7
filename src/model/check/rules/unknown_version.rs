use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "unknown-version",
    level: Level::Error,
    summary: "`channels.toml` names a version that was never released.",
    why: "A start on that channel would have nothing to run. The version may be an earlier release, or one that the same \
          commit makes. `flowpin log ID` lists a workflow's releases. In the examples, `review` has only 1.0.0.",
    bad: &[Other(
        "channels.toml",
        r#"
            [channels.production]
            review = "1.2.0""#,
    )],
    good: Fix(r#""1.2.0""#, r#""1.0.0""#),
    finders: &[],
};
