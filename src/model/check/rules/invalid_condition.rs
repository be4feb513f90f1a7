use super::prelude::*;
use crate::model::check::facts::names::Lookup;
use crate::model::workflow::condition::{Condition, Operand, Operator};
use crate::model::workflow::template::{Template, has_tag};
use crate::model::workflow::value::strings;

pub static RULE: Rule = Rule {
    id: "invalid-condition",
    level: Level::Error,
    summary: "A condition can't be read, has an unknown operator or a tag, or lacks an operand.",
    why: "As text, a condition has `==`, `!=`, `<`, `<=`, `>`, `>=`, `contains`, `exists()`, `empty()`, `and`, `or` and \
          `not`. As a tree, it has `eq`, `neq`, `gt`, `gte`, `lt`, `lte`, `contains`, `exists`, `isEmpty`, `and`, `or` \
          and `not`, and an operand is a JSON literal or a `contextPath`. A condition is no template: it names a \
          variable without braces or quotes.",
    bad: &[Nodes(
        r#"
        {"id": "route", "type": "condition", "connections": {"true": "end", "false": "end"},
         "condition": "workflowId = 'review'"}"#,
    )],
    good: Fix("workflowId = ", "workflowId == "),
    finders: &[Finder::Flaw(Flaw::Condition), Finder::Workflow(find_tags)],
};

fn find_tags(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let names_a_variable = |text: &str| {
        Template::parse(text).0.references().iter().any(|it| matches!(facts.lookup(it.path), Lookup::Defined))
    };
    for node in &facts.workflow.nodes {
        for leaf in node.conditions().flat_map(Condition::leaves) {
            let (at, operands) = match leaf {
                Condition::Compare(relation) => (relation.at.clone(), vec![&relation.left, &relation.right]),
                Condition::Exists(operand) | Condition::IsEmpty(operand) => (node.at().key("id"), vec![operand]),
                Condition::And(_) | Condition::Or(_) | Condition::Not(_) => continue,
            };
            // A workflow may look through a text for another tool's tags.
            let is_search =
                matches!(leaf, Condition::Compare(it) if it.operator == Operator::Contains && it.left.path().is_some());
            let literals =
                operands.into_iter().filter_map(|it| if let Operand::Literal(value) = it { Some(value) } else { None });
            let mut texts = literals.flat_map(|value| value.as_str().into_iter().chain(strings(value)));
            if let Some(text) = texts.find(|text| has_tag(text) && (!is_search || names_a_variable(text))) {
                let message =
                    format!("a condition is no template, so `{}` is compared as it stands", words::clip(text, 60));
                out.add(
                    at,
                    message,
                    "name the variable without braces or quotes, or in a tree as `{\"contextPath\": …}`",
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tag_in_quotes_is_refused_unless_it_is_looked_for() {
        let on = |text: &str| on(&format!("{text:?}"));
        for condition in
            ["workflowId == '{{wanted}}'", "'{{ a }}' != 'x'", "empty('{{a}}')", "workflowId contains '{{workflowId}}'"]
        {
            says(on(condition), "no template");
        }
        silent(on("workflowId contains '{{' or workflowId contains '{{ site.title }}'"));
    }

    fn on(condition: &str) -> Vec<String> {
        RULE.on_good(&[(r#""workflowId == 'review'""#, condition)])
    }

    #[test]
    fn a_tree_needs_a_known_operator_and_its_operands_which_may_be_null() {
        silent(on(r#"{"operator": "eq", "left": 1, "right": null}"#));
        says(on(r#"{"operator": "eq", "left": 1}"#), "`eq` needs `right`");
        says(on(r#"{"operator": "equals", "left": 1, "right": 1}"#), "unknown operator `equals`");
    }
}
