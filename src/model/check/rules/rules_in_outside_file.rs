use std::collections::HashMap;

use super::prelude::*;
use crate::model::check::facts::prose::Prose;
use crate::model::check::facts::steps::Step;

pub static RULE: Rule = Rule {
    id: "rules-in-outside-file",
    level: Level::Advice,
    summary: "A directive sends the agent to a file for its rules, and the workflow doesn't supply that file.",
    why: "The agent may skip the file, skim it or recall another version, and the rules aren't versioned with the \
          workflow. Put them in a default or a playbook. A file that the workflow writes itself is fine, and so are \
          a project's own guides, such as its README.",
    bad: &[Nodes(
        r#"
        {"id": "plan", "type": "agent-directive", "directive": "Read the rules in docs/planning.md. Make a plan.",
         "connections": {"success": "end"}}"#,
    )],
    good: Rewrite(&[
        Nodes(
            r#"
            {"id": "plan", "type": "agent-directive", "directive": "{{playbook:planning}} Make a plan.",
             "connections": {"success": "end"}}"#,
        ),
        Other("playbooks/planning.md", "Give each step a result that can be checked."),
    ]),
    finders: &[Finder::Workflow(find)],
};

const EXTENSIONS: [&str; 4] = [".md", ".txt", ".rst", ".pdf"];
const READS: &str = "read|follow|consult|load|see|apply|прочитай*|прочти*|следуй*|изучи*|загрузи*|соблюдай*";
const RULES: &str = "rules|standards|guidelines|conventions|instructions|policy|checklist|style guide|\
                     правил*|стандарт*|инструкци*|чеклист*|чек лист*|соглашени*";
/// A project's own guides, and what a run produces.
const NOT_OURS: &str = "readme|contributing|agents|claude|issues|results|report|findings|feedback";

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let mut supplied = HashMap::new();
    for step in facts.steps() {
        let source = step.directive.task.source();
        if !EXTENSIONS.iter().any(|extension| source.contains(extension)) {
            continue;
        }
        for sentence in step.task.saying(RULES).filter(|it| it.words.says(READS)) {
            let Some(name) = file_name(&source[sentence.span.clone()]) else { continue };
            let place = step.place_of(&sentence);
            if out.wants(&place) && !*supplied.entry(name).or_insert_with(|| is_supplied(facts, name)) {
                let hint = "move them into a playbook or a registry default, and include that";
                out.add(place, format!("the rules in `{name}` are not part of the workflow"), hint);
            }
        }
    }
}

fn file_name(sentence: &str) -> Option<&str> {
    let mut tokens =
        sentence.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).map(|it| it.trim_end_matches('.'));
    let is_outside = |stem: &str| !stem.is_empty() && !Prose::of_name(stem).words().has(NOT_OURS);
    tokens.find(|token| EXTENSIONS.iter().filter_map(|it| token.strip_suffix(it)).any(is_outside))
}

/// Whether a step of the workflow writes a file of this name.
fn is_supplied(facts: &Facts<'_>, name: &str) -> bool {
    let materializes = |node: &Node| match &node.kind {
        Kind::Materialize { files, .. } => files.iter().any(|file| file.path.source().ends_with(name)),
        _ => false,
    };
    let writes = |step: &Step<'_>| {
        let source = step.directive.task.source();
        let mut mentions = step.task.sentences().filter(|it| source[it.span.clone()].contains(name));
        step.cues.saves_file && mentions.any(|it| !it.words.has(READS))
    };
    facts.workflow.nodes.iter().any(materializes) || facts.steps().iter().any(writes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_russian() {
        says(RULE.on_bad(&[("Read the rules in", "Прочитай правила из")]), "`planning.md`");
    }

    #[test]
    fn data_a_project_guide_or_a_file_of_the_workflow_is_fine() {
        silent(RULE.on_bad(&[("the rules", "the findings")]));
        silent(RULE.on_bad(&[("docs/planning.md", "CONTRIBUTING.md")]));
        silent(RULE.on_bad(&[("Read the", "Save this text to docs/planning.md. Read the")]));
    }
}
