use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "duplicate-name",
    level: Level::Error,
    summary: "Two workflows answer to one name.",
    why: "A workflow answers to its file's stem, its `id`, its `slug` and its `previousSlugs`. `start` and release \
          tags need each name to mean one workflow.",
    bad: &[Top(r#""previousSlugs": ["audit"]"#), Other("workflows/audit.json", r#"{"id": "done", "type": "end"}"#)],
    good: Fix(r#"["audit"]"#, r#"["old-audit"]"#),
    finders: &[Finder::File(find)],
};

fn find(project: &Project<'_>, file: &File, out: &mut Findings<'_>) {
    if let Some(import) =
        file.playbook().filter(|_| !file.is_imported()).and_then(|it| project.catalog.import_of(&it.name))
    {
        out.add(Place::Bytes(0..0), format!("`@{import}/` is an import, so nothing can name this playbook"), "move it");
    }
    for name in file.workflow().into_iter().flat_map(|workflow| &workflow.names) {
        // A name belongs to the earliest file that has it.
        let Some(owner) = project.catalog.workflow_item(name).filter(|it| it.path != file.path) else { continue };
        let message = format!("`{}` is already a name of {}", name.inner, owner.path);
        let is_stem = name.at == Pointer::root();
        let remedy = if is_stem { "rename one of the files" } else { "change it in one of the files" };
        out.add(&name.at, message, format!("{remedy}, or leave a copy out with `exclude` in flowpin.toml"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workflow_may_repeat_its_own_name() {
        silent(RULE.on(&[Top(r#""id": "example", "slug": "example""#)]));
    }

    #[test]
    fn folders_do_not_tell_names_apart() {
        says(
            RULE.on(&[Other("workflows/a/example.json", r#"{"id": "done", "type": "end"}"#)]),
            "workflows/a/example.json",
        );
    }
}
