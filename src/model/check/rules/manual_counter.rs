use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "manual-counter",
    level: Level::Advice,
    summary: "The agent is asked to keep a counter or an index.",
    why: "An agent miscounts, and repeats or skips a number after a retry. An expression does the arithmetic the \
          same way every time.",
    bad: &[Nodes(
        r#"
        {"id": "next", "type": "agent-directive", "directive": "Add one to the index.",
         "inputSchema": {"properties": {"item_index": {"type": "integer"}}}, "connections": {"success": "end"}}"#,
    )],
    good: Rewrite(&[
        Top(r#""variableRegistry": {"item_index": {"type": "integer", "default": 0}}"#),
        Nodes(
            r#"
            {"id": "next", "type": "expression", "expressions": ["item_index = item_index + 1"],
             "connections": {"default": "end"}}"#,
        ),
    ]),
    finders: &[Finder::Workflow(find)],
};

const INCREMENTS: &str = "increment|increase|decrement|увеличь*|уменьши*|инкрементируй*";

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for step in facts.steps() {
        for field in step.fields.iter().filter(|field| field.is_number()) {
            let mut orders = step.task.saying(INCREMENTS).filter(|it| it.words.commands(INCREMENTS));
            if field.is_counter() || orders.any(|it| step.directive.task.source()[it.span].contains(field.name)) {
                let name = field.name;
                out.add(
                    step.place_of_field(field),
                    format!("the agent has to work out the counter `{name}`"),
                    format!("set it in an expression, such as `{name} = {name} + 1`"),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_measurement_or_a_limit_is_no_counter() {
        for name in ["issues_count", "max_retries", "total_steps"] {
            silent(RULE.on_bad(&[("item_index", name)]));
        }
    }

    #[test]
    fn an_order_to_increment_makes_any_number_one() {
        says(RULE.on_bad(&[("item_index", "laps"), ("Add one to the index.", "Увеличь laps на 1.")]), "`laps`");
    }
}
