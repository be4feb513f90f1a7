use super::prelude::*;
use crate::model::check::facts::prose::Prose;
use crate::model::check::facts::steps::MODE;
use crate::model::workflow::expression::Expr;
use crate::model::workflow::schema::options;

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
    good: Rewrite(&[Top(r#"
        "variableRegistry": {
          "operating_mode": {"type": "string", "enum": ["autonomous", "interactive"]}
        }"#)]),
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
            report(name, Place::Key(registry_entry(name)));
        }
    }
    for step in facts.steps() {
        let own = step.fields.iter().filter(|field| field.is_choice() && !workflow.registry.contains_key(field.name));
        own.filter(|field| is_flag(field.name)).for_each(|field| report(field.name, step.place_of_field(field)));
    }
    let is_unregistered_flag = |name: &str| !workflow.registry.contains_key(name) && is_flag(name);
    for declaration in &workflow.declarations {
        let is_boolean = declaration.value.as_ref().is_some_and(|initial| initial.value.is_boolean());
        if is_boolean && is_unregistered_flag(&declaration.name) {
            report(&declaration.name, Place::Key(declaration.at()));
        }
    }
    for statement in workflow.nodes.iter().flat_map(|node| &node.routing.expressions) {
        if let (Some(name), Expr::Literal(_)) = (&statement.target, &statement.value)
            && is_unregistered_flag(name)
        {
            report(name, Place::from(&statement.at));
        }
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
