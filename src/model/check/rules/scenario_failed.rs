use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "scenario-failed",
    level: Level::Error,
    summary: "A scenario in `tests/` doesn't pass.",
    why: "A scenario gives a workflow its answers and says what to expect. A failing one refuses a push like any \
          other error. `flowpin test` shows the first difference: fix the workflow, or the scenario if the change \
          was meant.",
    bad: &[
        Nodes(
            r#"
            {"id": "greet", "type": "agent-directive", "directive": "Say hello.", "connections": {"success": "end"}}"#,
        ),
        Other("tests/greets.json", r#"{"workflow": "example", "start": {"contains": "Say goodbye"}}"#),
    ],
    good: Fix("Say goodbye", "Say hello"),
    finders: &[],
};
