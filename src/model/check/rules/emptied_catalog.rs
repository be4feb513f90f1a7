use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "emptied-catalog",
    level: Level::Error,
    summary: "A commit leaves no workflow, and its message doesn't say so.",
    why: "Moving `workflows/`, or pushing the wrong history, would take every workflow out of service. So a commit that \
          leaves none is refused, unless a commit message since the last deploy has the line `Delete-All-Workflows: \
          yes` or names every workflow that goes. The examples are commit messages.",
    bad: &[Other("message.txt", "Tidy up")],
    good: Rewrite(&[Other(
        "message.txt",
        "
        Retire this repository

        Delete-All-Workflows: yes",
    )]),
    finders: &[],
};
