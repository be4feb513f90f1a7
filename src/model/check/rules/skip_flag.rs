use super::prelude::*;
use crate::model::check::facts::prose::Prose;
use crate::model::check::facts::schemas::options;
use crate::model::check::facts::steps::MODE;
use crate::model::workflow::expression::Expr;
use crate::model::workflow::value::entries;

pub static RULE: Rule = Rule {
    id: "skip-flag",
    level: Level::Advice,
    summary: "A flag beside `operating_mode` says again what the mode says.",
    why: "Two sources for one fact drift apart. Whether a run waits for a person is the mode alone, and whether it \
          skipped a gate follows from the mode.",
    bad: &[Top(r#"
        "variableRegistry": {
          "operating_mode": {"type": "string", "enum": ["autonomous", "interactive"]},
          "skip_approval": {"type": "boolean"}
        }"#)],
    good: &[Top(r#"
        "variableRegistry": {
          "operating_mode": {"type": "string", "enum": ["autonomous", "interactive"]}
        }"#)],
    finders: &[Finder::Workflow(find)],
};

const SYNONYMS: &str = "autonomous|interactive|unattended|auto approve*|auto confirm*|auto accept*|auto mode|автономн*";
const SKIPS: &str = "skip|bypass|no|пропусти*";
const GATES: &str = "approv*|confirm*|accept*|gate*|question*|review|согласовани*|подтверждени*";

fn is_flag(name: &str) -> bool {
    let terms = Prose::of_name(name);
    let terms = terms.words();
    name != MODE
        && (terms.ends_with("skipped|пропущен*") || terms.has(SYNONYMS) || terms.has(SKIPS) && terms.has(GATES))
}

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    if !facts.names().is_global(MODE) {
        return;
    }
    let mut report = |name: &str, place: Place| {
        out.add(place, format!("`{name}` repeats what `{MODE}` says"), format!("remove it, and route on `{MODE}`"));
    };
    for (name, schema) in workflow.registry.iter().filter(|(name, _)| is_flag(name)) {
        if options(&schema.shown).is_some() {
            report(name, Place::Key(Pointer::to("/variableRegistry").key(name)));
        }
    }
    for step in facts.steps() {
        let own = step.fields.iter().filter(|field| field.is_choice() && !workflow.registry.contains_key(field.name));
        own.filter(|field| is_flag(field.name))
            .for_each(|field| report(field.name, step.place_of_field(workflow, field)));
    }
    for node in &workflow.nodes {
        let initial = entries(&workflow.source(node)["initialData"]).filter(|(_, value)| value.is_boolean());
        let initial = initial.map(|(name, _)| (name, Place::Key(node.at().key("initialData").key(name))));
        let literals = node.routing.expressions.iter().filter(|it| matches!(it.value, Expr::Literal(_)));
        let assigned = literals.filter_map(|it| Some((it.target.as_ref()?, Place::from(&it.at))));
        let flags = initial.chain(assigned).filter(|(name, _)| is_flag(name) && !workflow.registry.contains_key(*name));
        flags.for_each(|(name, place)| report(name, place));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_of_a_skip_and_synonyms_are_flags() {
        for name in ["plan_review_skipped", "isAutonomous"] {
            says(RULE.on_bad(&[("skip_approval", name)]), name);
        }
    }

    #[test]
    fn another_option_or_a_workflow_without_a_mode_is_fine() {
        silent(RULE.on_bad(&[("skip_approval", "skip_screenshots")]));
        silent(RULE.on_bad(&[("operating_mode", "style")]));
    }
}
