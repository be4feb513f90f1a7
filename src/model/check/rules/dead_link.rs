use super::prelude::*;

const USE: ExamplePart = Nodes(
    r#"{"id": "do", "type": "agent-directive", "directive": "{{skill:tidy}}", "connections": {"success": "end"}}"#,
);
const SKILL: ExamplePart = Other("skills/tidy/SKILL.md", "Go by [the list](references/list.md).");

pub static RULE: Rule = Rule {
    id: "dead-link",
    level: Level::Warning,
    summary: "A link in a skill's `SKILL.md` leads to no file of the skill.",
    why: "An agent gets the skill's folder and nothing around it, so it can't follow the link.",
    bad: &[USE, SKILL],
    good: Rewrite(&[USE, SKILL, Other("skills/tidy/references/list.md", "Remove what is unused.")]),
    finders: &[Finder::File(find)],
};

fn find(_: &Project<'_>, file: &File, out: &mut Findings<'_>) {
    let Some(skill) = file.skill() else { return };
    for (span, target, path) in skill.links() {
        match path {
            None => {
                out.add(Place::Bytes(span), format!("`{target}` leaves the skill's folder"), "copy the file into it")
            }
            Some(path) if !skill.has(&path) => out.add_with(Place::Bytes(span), || {
                (
                    format!("`{target}` leads nowhere"),
                    words::suggest(&path, skill.paths(), "add the file, or remove the link"),
                )
            }),
            Some(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_relative_links_outside_code_count() {
        let to = |target: &str| RULE.on_good(&[("(references/list.md)", target)]);
        for fine in [
            "(./references/list.md#top)",
            "(references/)",
            "(#above)",
            "(https://example.com/a)",
            "({baseDir}/references/l%69st.md)",
        ] {
            silent(to(fine));
        }
        silent(to("(references/list.md), not `[this](that.md)`"));
        says(to("(../other/SKILL.md)"), "leaves the skill's folder");
    }
}
