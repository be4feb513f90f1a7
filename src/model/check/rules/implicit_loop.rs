use super::prelude::*;
use crate::model::check::facts::prose::Words;
use crate::model::check::facts::steps::PERSON;

pub static RULE: Rule = Rule {
    id: "implicit-loop",
    level: Level::Advice,
    summary: "A directive tells the agent to repeat something, and the graph has no loop.",
    why: "The laps happen inside one step, where nothing counts them, records them or stops them. Put the loop in \
          the graph: one step acts, one checks, and a condition with a counter decides.",
    bad: &[Nodes(
        r#"
        {"id": "fix", "type": "agent-directive", "directive": "Keep fixing the build until it is green.",
         "connections": {"success": "end"}}"#,
    )],
    good: Rewrite(&[
        Top(r#""variableRegistry": {"tries": {"type": "integer", "default": 0}}"#),
        Nodes(
            r#"
            {"id": "fix", "type": "agent-directive", "directive": "Fix the first error, and count those that remain.",
             "inputSchema": {"properties": {"errors": {"type": "integer"}}, "required": ["errors"]},
             "expressions": ["tries = tries + 1"],
             "cases": [{"when": {"operator": "eq", "left": {"contextPath": "errors"}, "right": 0}, "output": "stop"},
                       {"when": {"operator": "gte", "left": {"contextPath": "tries"}, "right": 5}, "output": "stop"}],
             "connections": {"stop": "end", "success": "fix"}}"#,
        ),
    ]),
    finders: &[Finder::Workflow(find)],
};

const PERSISTS: &str = "keep trying|keep retrying|keep fixing|keep iterating|keep running|продолжай попытки|\
                        продолжай исправлять|продолжай пробовать";
const REPEATS: &str = "fix|retry|repeat|iterate|loop|rerun|re run|try|refine|revise|improve|keep|continue|\
                       исправля*|повторя*|повтори*|пробуй*|пытайся|дорабатыва*|продолжай*|перезапуска*";
const UNTIL: &str = "until|till|as many times|пока|до тех пор";
const RETRIES: &str = "retry|try again|повтори попытку|попробуй снова|попробуй еще раз";
const FAILS: &str = "fail*|error*|times|ошибк*|неудач*|упад*|раз";

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for step in facts.steps().iter().filter(|step| facts.loop_of(step.index).is_none()) {
        // Choices that are put to a person, and remarks on what a tool does, are not orders to the agent.
        let is_order = |words: Words<'_>| !words.has(PERSON) && !words.has("wait|will|automatically|offer|жди|дождись");
        let until = step.task.saying(UNTIL).filter(|it| it.words.says(REPEATS));
        let retries = step.task.saying(RETRIES).filter(|it| it.words.has(FAILS) && !step.involves_person());
        if let Some(sentence) = step.task.saying(PERSISTS).chain(until).chain(retries).find(|it| is_order(it.words)) {
            out.add(
                step.place_of(&sentence),
                format!("`{}` has the agent loop inside one step", step.node.id),
                "ask for one attempt and its result, and loop in the graph with a counter",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "Keep fixing the build until it is green.";

    #[test]
    fn reads_both_languages() {
        for text in
            ["Исправляй тесты, пока они не пройдут.", "If the upload fails, retry.", "Repeat this until it works"]
        {
            says(RULE.on_bad(&[(TEXT, text)]), "`fix`");
        }
    }

    #[test]
    fn waiting_and_prohibitions_are_no_loops() {
        for text in ["Do not retry if it fails.", "Wait until the user replies.", "Do not continue until it is saved."]
        {
            silent(RULE.on_bad(&[(TEXT, text)]));
        }
    }

    #[test]
    fn a_loop_in_the_graph_accounts_for_the_words() {
        silent(RULE.on_good(&[("Fix the first error,", TEXT)]));
    }
}
