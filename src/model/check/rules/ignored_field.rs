use super::prelude::*;
use crate::model::check;
use crate::model::check::findings::allowed;
use crate::model::workflow::model::IDLE_CONNECTIONS;
use crate::model::workflow::value;

pub static RULE: Rule = Rule {
    id: "ignored-field",
    level: Level::Warning,
    summary: "A field is accepted, and has no effect on a run.",
    why: "The format has fields that nothing acts on, such as `maxRetries`, `retryMessage`, the connection \
          `maxRetriesExceeded`, a `timeout` connection without a deadline, and schema keywords that start with `x`, other than Moira's four. A reader takes them for a \
          safeguard that isn't there.",
    bad: &[Nodes(
        r#"
        {"id": "work", "type": "agent-directive", "directive": "Do it.", "maxRetries": 3,
         "connections": {"success": "end"}}"#,
    )],
    good: Fix(r#""maxRetries": 3,"#, ""),
    finders: &[Finder::Workflow(find)],
};

const BOUND_IT: &str = "remove it; to limit attempts, count them in an expression and test the count";

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for node in &facts.workflow.nodes {
        let source = facts.workflow.source(node);
        let (by_kind, hint): (&[&str], _) = match &node.kind {
            Kind::Notify(notify) if notify.telegram.is_none() => {
                (&["attachment", "attachProgressImage"], "remove it; only text is sent")
            }
            Kind::WriteNotes { .. } => (&["key", "tags"], "remove it; in `batchMode` each item has its own"),
            _ => (&[], ""),
        };
        let keys = by_kind.iter().map(|key| (*key, hint)).chain([("maxRetries", BOUND_IT), ("retryMessage", BOUND_IT)]);
        for (key, hint) in keys.filter(|(key, _)| value::field(source, key).is_some_and(|value| value != false)) {
            out.add(Place::Key(node.at().key(key)), format!("`{key}` has no effect"), hint);
        }
        for key in IDLE_CONNECTIONS.into_iter().filter(|key| node.edge(key).is_some() && !node.can_take(key)) {
            let hint = match (key, &node.kind) {
                ("timeout", Kind::Command(_)) => "a command that runs out of time takes `error`",
                ("timeout", Kind::Directive(_) | Kind::Lock { .. } | Kind::Wait(_) | Kind::Delegate(_)) => {
                    "give the node a `timeout`, such as `1h`"
                }
                _ => BOUND_IT,
            };
            out.add(Place::Key(node.at().key("connections").key(key)), format!("no run takes `{key}`"), hint);
        }
        for statement in node.routing.expressions.iter().filter(|statement| statement.target.is_none()) {
            out.add(&statement.at, "the result of this expression is dropped", "assign it: `name = …`");
        }
        for rule in allowed(source).filter_map(check::rule).filter(|rule| !rule.can_be_allowed()) {
            let message = format!("`{}` is an error, which can't be silenced", rule.id);
            out.add(node.at().join("/metadata/allow"), message, "remove it from `allow`");
        }
    }
    for (key, at) in facts.foreign_keys().iter().filter(|(key, _)| key.starts_with('x')) {
        out.add(
            Place::Key(at.clone()),
            format!("answers are not checked against `{key}`"),
            "use a JSON Schema keyword. If this is one of Moira's, check its settings and its place",
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_connections_and_extension_keywords() {
        says(RULE.on_good(&[(r#""end"}"#, r#""end", "timeout": "end"}"#)]), "`timeout`");
        says(RULE.on_bad(&[(r#""maxRetries": 3"#, r#""inputSchema": {"xMinWords": 3}"#)]), "`xMinWords`");
        silent(RULE.on_bad(&[(r#""maxRetries": 3"#, r#""inputSchema": {"properties": {"xml": {}}}"#)]));
    }

    #[test]
    fn an_expression_must_assign() {
        says(RULE.on_bad(&[(r#""maxRetries": 3"#, r#""expressions": ["n = 1", "n + 1"]"#)]), "dropped");
    }

    #[test]
    fn an_error_cannot_be_allowed() {
        says(RULE.on_bad(&[(r#""maxRetries": 3"#, r#""metadata": {"allow": ["dead-end"]}"#)]), "can't be silenced");
    }
}
