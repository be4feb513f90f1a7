use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "side-effect-without-evidence",
    level: Level::Advice,
    summary: "A step changes something, and its answer records nothing.",
    why: "The run can't tell whether the work was done, and no later step or condition can use the result. Ask for \
          evidence: the paths written, the commit, the number of failures.",
    bad: &[Nodes(
        r#"
        {"id": "test", "type": "agent-directive", "directive": "Write a test file for the parser.",
         "connections": {"success": "end"}}"#,
    )],
    good: Fix(
        r#""connections""#,
        r#""inputSchema": {"properties": {"path": {"type": "string"}}, "required": ["path"]}, "connections""#,
    ),
    finders: &[Finder::Workflow(find)],
};

const CHANGES: &str = "commit|push|deploy|publish|install|upload|delete|закоммить*|запушь*|разверни*|опубликуй*|\
                       установи*|удали*";
const MAY_CHANGE: &str = "create|write|save|update|edit|overwrite|run|execute|generate|remove|создай*|напиши*|запиши*|\
                          сохрани*|обнови*|запусти*|выполни*";
const THINGS: &str = "file|files|directory|folder|branch|test|tests|command|commands|script|migration*|build|md|json|\
                      txt|файл*|директори*|папк*|ветк*|тест*|команд*|скрипт*|миграци*";

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for step in facts.steps().iter().filter(|step| step.fields.is_empty() && !step.directive.schema.is_open()) {
        let mut sentences = step.task.sentences();
        let found =
            sentences.find(|it| it.words.commands(CHANGES) || it.words.commands(MAY_CHANGE) && it.words.has(THINGS));
        if let Some(sentence) = found {
            out.add(
                step.place_of(&sentence),
                format!("`{}` changes something, and its answer has no fields", step.node.id),
                "add an `inputSchema` that asks for evidence, such as a path or a count",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_order_to_change_something_counts() {
        let with = |text| RULE.on_bad(&[("Write a test file for the parser.", text)]);
        says(with("Прочитай план и создай файл отчёта."), "`test`");
        for text in ["Write a short greeting.", "Do not create files.", "Explain how to install it."] {
            silent(with(text));
        }
    }
}
