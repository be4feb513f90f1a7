use super::prelude::*;
use crate::model::workflow::file::Role;
use crate::model::workflow::flow::reads::span_in_file;

const WRITE: ExamplePart = Nodes(
    r#"
    {"id": "write", "type": "agent-directive", "directive": "Tidy up. {{skill:tidy}}",
     "connections": {"success": "end"}}"#,
);

pub static RULE: Rule = Rule {
    id: "missing-skill",
    level: Level::Error,
    summary: "A text or a node names a skill, or a file of one, that doesn't exist.",
    why: "`{{skill:name}}` is the folder `skills/name/`, and `{{skill:@import/name}}` that of an import. A path after \
          the name stays within that folder, and outside a command it has to be a text.",
    bad: &[WRITE],
    good: Rewrite(&[WRITE, Other("skills/tidy/SKILL.md", "Remove what is unused.")]),
    finders: &[Finder::File(find)],
};

fn find(project: &Project<'_>, file: &File, out: &mut Findings<'_>) {
    let catalog = project.catalog;
    let mut require = |name: &str, path: &str, is_word: bool, place: &dyn Fn() -> Place| {
        let (message, hint) = match catalog.skill(name) {
            // One that can't be read has an error of its own.
            None if catalog.skill_item(name).is_some() => return,
            None if catalog.config().imports.contains_key(name) => {
                (format!("there is no skill `{name}`"), format!("that of an import is written `@{name}/{path}`"))
            }
            None => {
                let fallback = format!("add {}/SKILL.md, and see that git doesn't ignore it", catalog.skill_path(name));
                (format!("there is no skill `{name}`"), project.suggest(Role::Skill, name, &fallback))
            }
            Some(skill) if !skill.has(path) => {
                (format!("the skill `{name}` has no file `{path}`"), words::suggest_or_list(path, skill.paths()))
            }
            Some(skill) if !is_word && !path.is_empty() && skill.file(path).is_none_or(|it| it.text().is_none()) => {
                (format!("`{path}` of the skill `{name}` is no text"), "hand it out with `materialize`".to_owned())
            }
            Some(_) => return,
        };
        out.add(place(), message, hint);
    };
    if let Some(playbook) = file.playbook() {
        playbook
            .body
            .skills()
            .for_each(|(tag, span)| require(&tag.name, &tag.path, false, &|| playbook.place(span.clone())));
    }
    let Some(workflow) = file.workflow() else { return };
    for name in workflow.nodes.iter().flat_map(Node::materialized_skills) {
        require(name, "", false, &|| (&name.at).into());
    }
    for text in workflow.texts() {
        let is_word = text.at.segments().nth(2).is_some_and(|key| key == "run");
        for (tag, span) in text.skills() {
            require(&tag.name, &tag.path, is_word, &|| {
                Place::Within(text.at.clone(), span_in_file(workflow, text, span.clone()))
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_within_the_folder() {
        silent(RULE.on_good(&[("tidy}}", "tidy/./SKILL.md}}")]));
        says(RULE.on_good(&[("tidy}}", "tidy/../../flowpin.toml}}")]), "has no file");
        says(RULE.on_good(&[("tidy}}", "tidi}}")]), "did you mean `tidy`?");
    }
}
