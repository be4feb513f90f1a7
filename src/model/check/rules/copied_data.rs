use super::prelude::*;
use crate::model::check::facts::steps::{Field, Step};

pub static RULE: Rule = Rule {
    id: "copied-data",
    level: Level::Advice,
    summary: "The agent is asked to type back data that it has just read.",
    why: "Copying a file's values or a command's output into an answer costs tokens, invites slips and goes stale. \
          Ask for the agent's judgement, or for a path, and let a later step read the data again.",
    bad: &[Nodes(
        r#"
        {"id": "look", "type": "agent-directive", "directive": "Read the name and version from Cargo.toml.",
         "inputSchema": {"properties": {"name": {"type": "string"}, "version": {"type": "string"}}},
         "connections": {"success": "end"}}"#,
    )],
    good: Rewrite(&[Nodes(
        r#"
        {"id": "look", "type": "agent-directive", "directive": "Read Cargo.toml, and assess its dependencies.",
         "inputSchema": {"properties": {"risks": {"type": "array", "items": {"type": "string"}}}},
         "connections": {"success": "end"}}"#,
    )]),
    finders: &[Finder::Workflow(find)],
};

const LISTING: &str = "project structure|directory structure|folder structure|directory listing|dir listing|\
                       file listing|file tree|directory tree|tree output|ls output|структура проекта";
const FETCHES: &str = "get|read|extract|copy|collect|fetch|получи*|прочитай*|извлеки*|скопируй*|возьми*|собери*";
const DATA_FILE: &str = "json|toml|yaml|yml|xml|ini|env|lock|csv";
const JUDGES: &str = "analy*|assess*|evaluat*|decide|review|summar*|identify|compare|determine|check|verify|why|\
                      проанализ*|оцени*|реши|сравни*|определи*|проверь*";
const PASTES: &str = "paste|copy|вставь*|скопируй*";
const OUTPUT: &str = "output|contents|вывод*|содержимое";

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    const HINT: &str = "ask for a conclusion or a path, and read the data again where it is needed";
    for step in facts.steps() {
        if let Some(field) =
            step.fields.iter().find(|field| is_text(field) && field.terms().has(LISTING) && !is_reference(field))
        {
            let message = format!("`{}` stores a listing that the agent can make again", field.name);
            out.add(step.place_of_field(field), message, HINT);
        } else if let Some(place) = order_to_copy(step) {
            out.add(place, format!("`{}` has the agent copy data into its answer", step.node.id), HINT);
        }
    }
}

fn is_text(field: &Field<'_>) -> bool {
    (field.is("string") || field.is("array") || field.is("object")) && !field.is_choice()
}

fn is_reference(field: &Field<'_>) -> bool {
    field.terms().ends_with("path|file|id|url")
}

/// The sentence that has the agent fetch or paste data, in a step that asks for text and for no judgement.
fn order_to_copy(step: &Step<'_>) -> Option<Place> {
    let texts = step.fields.iter().filter(|it| is_text(it) && !is_reference(it)).count();
    if texts == 0 || texts < step.fields.len() {
        return None;
    }
    let fetches = step.task.saying(DATA_FILE).filter(|it| texts > 1 && it.words.commands(FETCHES));
    let pastes = step.task.saying(PASTES).filter(|it| it.words.commands(PASTES) && it.words.has(OUTPUT));
    let order = fetches.chain(pastes).next()?;
    (!step.task.words().has(JUDGES)).then(|| step.place_of(&order))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "Read the name and version from Cargo.toml.";

    #[test]
    fn pasting_and_listings_are_copies_too() {
        says(RULE.on_bad(&[(TEXT, "Запусти команду и вставь её вывод.")]), "`look`");
        says(RULE.on_good(&[("risks", "project_structure")]), "a listing");
    }

    #[test]
    fn a_judgement_is_no_copy() {
        silent(RULE.on_bad(&[(TEXT, "Read Cargo.toml, and decide on a better name and version.")]));
    }
}
