use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "skipped-file",
    level: Level::Warning,
    summary: "A YAML file is neither a workflow nor a scenario, so flowpin skips it.",
    why: "Other tools keep YAML in `workflows/` and `tests/` too, so such a file refuses no commit. If it was meant \
          for flowpin, nothing in it is deployed or tested. Under `tests/`, only a file with a `workflow` or `expect` \
          key is reported.",
    bad: &[Other("workflows/build.yaml", "jobs: {build: {run: make}}")],
    good: Rewrite(&[Other("tests/build.yaml", "jobs: {build: {run: make}}")]),
    finders: &[Finder::Flaw(Flaw::Foreign)],
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scenario_without_its_workflow_is_mentioned() {
        says(RULE.on(&[Other("tests/a.yaml", "expect: {completed: true}")]), "`workflow`");
    }
}
