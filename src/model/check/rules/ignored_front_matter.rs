use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "ignored-front-matter",
    level: Level::Warning,
    summary: "A playbook's front matter holds prose, a misspelt key, or a `version` or `template` that has no effect.",
    why: "Whatever stands between a `---` on the first line and the next one is front matter, which the agent never \
          sees, even if the two were meant as rules. The keys of other tools are welcome there, valid YAML or not.",
    bad: &[Other("playbooks/tests.md", "---\nNever push to main.\n\n---\nRun the tests.")],
    good: Rewrite(&[Other("playbooks/tests.md", "---\nglobs: **/*.rs\n---\nNever push to main.\n\nRun the tests.")]),
    finders: &[Finder::File(find)],
};

fn find(_: &Project<'_>, file: &File, out: &mut Findings<'_>) {
    for ignored in file.playbook().iter().flat_map(|playbook| &playbook.ignored) {
        out.add(Place::Bytes(ignored.span.clone()), &ignored.message, &ignored.hint);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on(front: &str) -> Vec<String> {
        RULE.on_good(&[("globs: **/*.rs", front)])
    }

    #[test]
    fn prose_of_any_shape() {
        for front in
            ["# Rules", "# Rules\n\n- Ask first.", "**Note:** ask", "Do this: ask", "Note: ask\n\nПотом делай."]
        {
            says(on(front), "the agent never sees it");
        }
        silent(on("# A comment\nname: a\ntools:\n- read\nlist: [\n  b\n]"));
        silent(on(""));
    }

    #[test]
    fn values_that_were_meant_for_flowpin() {
        says(on("version: 1.0"), "`1.0` is not a version");
        says(on("template: no"), "write `template: false`");
        silent(on("version: 1.0.0\ntemplate: page.html"));
    }
}
