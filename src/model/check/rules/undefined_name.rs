use super::prelude::*;
use crate::model::check::facts::names::Lookup;
use crate::model::workflow::flow::reads::{Read, Site};

pub static RULE: Rule = Rule {
    id: "undefined-name",
    level: Level::Error,
    summary: "A template, condition, expression or mapping reads a name that nothing defines.",
    why: "A template would print `[[UNDEFINED_VARIABLE]]`, a condition would always go one way and an expression \
          would fail. A name is defined by the registry, `initialData`, an answer's field, an expression, a node's \
          id, an `outputMapping`, or the `inputMapping` of a workflow that calls this one.",
    bad: &[
        Top(r#""variableRegistry": {"topic": {"type": "string", "default": "the release"}}"#),
        Nodes(
            r#"
            {"id": "write", "type": "agent-directive", "directive": "Write about {{topci}}.",
             "connections": {"success": "end"}}"#,
        ),
    ],
    good: Fix("topci", "topic"),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for read in facts.reads().iter().filter(|read| !read.in_each) {
        let lookup = facts.lookup(&read.path);
        let is_error = match (lookup, read.site) {
            (Lookup::Undefined, Site::Template) => {
                read.list.is_none_or(|list| matches!(facts.lookup(list), Lookup::Defined))
            }
            (Lookup::Undefined, Site::Case | Site::HumanGate) => true,
            (Lookup::Undefined | Lookup::NoField(_), Site::Expression(_) | Site::Source) => true,
            _ => false,
        };
        if is_error && out.wants(&read.place()) {
            let (message, mut hint) = facts.names().describe(&read.path, lookup);
            if is_bare_word_on_the_right(facts.workflow, read) {
                hint = format!("write `'{}'` if it is a string; otherwise, {hint}", read.path);
            }
            out.add(read.place(), message, hint);
        }
    }
}

/// As in the text `mode == quick`.
fn is_bare_word_on_the_right(workflow: &Workflow, read: &Read<'_>) -> bool {
    let place = read.place();
    let is_right = place.pointer().is_some_and(|at| at.to_string().ends_with("/right/contextPath"));
    is_right && read.path.segments.is_empty() && workflow.origins.in_file(&place) != place
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_in_a_condition_may_lack_its_quotes() {
        let case = r#""cases": [{"when": "topic == cats", "output": "success"}], "connections""#;
        says(RULE.on_good(&[(r#""connections""#, case)]), "write `'cats'` if it is a string");
    }

    #[test]
    fn names_the_nearest() {
        says(RULE.on_bad(&[]), "nothing defines `topci`; did you mean `topic`?");
    }

    #[test]
    fn items_built_ins_and_literal_braces_need_no_definition() {
        for text in ["{{#each topic}}{{title}}{{/each}}", "{{runUrl}} {{context.variables}}", "{{rows[{i}]}}"] {
            silent(RULE.on_bad(&[("{{topci}}", text)]));
        }
        says(RULE.on_bad(&[("{{topci}}", "{{topic[{i}]}}")]), "`i`");
    }

    #[test]
    fn an_open_answer_may_supply_any_name() {
        silent(RULE.on_bad(&[(r#""connections""#, r#""inputSchema": {"type": "object"}, "connections""#)]));
    }

    #[test]
    fn a_caller_may_supply_a_name() {
        let call = r#"{"id": "call", "type": "subgraph", "graphId": "example", "inputMapping": {"runUrl": "topci"},
                       "outputMapping": {}, "connections": {"success": "end"}}"#;
        silent(RULE.on(&[RULE.bad[1], Other("workflows/parent.json", call)]));
    }

    #[test]
    fn a_faulty_definition_still_counts() {
        let faulty = r#"{"id": "set", "type": "expression", "expressions": ["topci = 1 +"]}, {"id": "write""#;
        silent(RULE.on_bad(&[(r#"{"id": "write""#, faulty)]));
    }

    #[test]
    fn an_expression_needs_the_field_too() {
        let copy = r#"{"id": "set", "type": "expression", "expressions": ["n = {write.count}"]}, {"id": "write""#;
        says(RULE.on_good(&[(r#"{"id": "write""#, copy)]), "`write` has no field `count`");
    }
}
