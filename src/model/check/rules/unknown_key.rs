use super::prelude::*;
use crate::model::check::facts::schemas;
use crate::model::check::findings::allowed;
use crate::model::check::{self, RULES};
use crate::model::workflow::model::IDLE_CONNECTIONS;

pub static RULE: Rule = Rule {
    id: "unknown-key",
    level: Level::Warning,
    summary: "A key, connection, schema keyword or rule id means nothing to flowpin.",
    why: "It is kept in the file and has no effect, so a misspelt key silently drops what it was meant to do. Your \
          own data belongs under a `metadata` key. Where the slip would open a gate or hide a failure, it is \
          `invalid-shape` instead: on a lock, a command or a wait, in `runtimePolicy`, and for a near miss of \
          `runtimePolicy`, `outcome`, `humanGate`, `cases` or `timeout`.",
    bad: &[Nodes(
        r#"
        {"id": "work", "type": "agent-directive", "directive": "Do it.", "completionConditon": "It is done",
         "connections": {"success": "end"}}"#,
    )],
    good: Fix("completionConditon", "completionCondition"),
    finders: &[Finder::Flaw(Flaw::UnknownKey), Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for node in &facts.workflow.nodes {
        let is_unknown = |key: &&str| !node.is_end() && !node.can_take(key) && !IDLE_CONNECTIONS.contains(key);
        for key in node.edges.iter().map(|edge| edge.key.as_str()).filter(is_unknown) {
            out.add_with(Place::Key(node.at().key("connections").key(key)), || {
                let outputs = node.routing.cases.iter().map(|case| case.output.as_str());
                let known = outputs
                    .chain([node.routing.otherwise, "error"])
                    .chain(node.other_ways().map(|key| key as &str))
                    .filter(|key| node.can_take(key));
                let hint = words::suggest(key, known.clone(), &format!("it can take {}", words::listed(known, 8)));
                (format!("`{}` never takes the connection `{key}`", node.id), hint)
            });
        }
        for id in allowed(facts.workflow.source(node)).filter(|id| check::rule(id).is_none()) {
            out.add_with(node.at().join("/metadata/allow"), || no_such_rule(id));
        }
    }
    for (key, at) in facts.foreign_keys().iter().filter(|(key, _)| !key.starts_with('x')) {
        out.add_with(Place::Key(at.clone()), || {
            let otherwise = "remove it, or list it under `properties` if it is a field";
            (format!("`{key}` is not a JSON Schema keyword"), words::suggest(key, schemas::keywords(), otherwise))
        });
    }
}

pub fn no_such_rule(id: &str) -> (String, String) {
    let hint = words::suggest(id, RULES.iter().map(|rule| rule.id), "`flowpin explain` lists the rules");
    (format!("there is no rule `{id}`"), hint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_must_be_one_that_the_node_takes() {
        says(RULE.on_good(&[(r#""end"}"#, r#""end", "eror": "end"}"#)]), "did you mean `error`?");
        silent(RULE.on_good(&[(r#""end"}"#, r#""end", "error": "end", "timeout": "end"}"#)]));
    }

    #[test]
    fn a_schema_has_keywords_but_its_fields_are_free() {
        let with =
            |schema: &str| RULE.on_good(&[(r#""connections""#, &format!(r#""inputSchema": {schema}, "connections""#))]);
        says(with(r#"{"properties": {"a": {"items": {"minimun": 1}}}}"#), "did you mean `minimum`?");
        silent(with(r#"{"globalInputs": [], "properties": {"minimun": {"default": {"any": 1}}}}"#));
    }

    #[test]
    fn an_allowed_rule_must_exist() {
        let allow = r#""metadata": {"allow": "implicit_loop", "own": 1}, "connections""#;
        says(RULE.on_good(&[(r#""connections""#, allow)]), "did you mean `implicit-loop`?");
    }
}
