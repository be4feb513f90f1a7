use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::prelude::*;

pub static RULE: Rule = Rule {
    id: "missing-tool",
    level: Level::Warning,
    summary: "A text asks the agent for one of Moira's tools that flowpin lacks.",
    why: "flowpin has no `artifacts`, `settings`, `communication` or `reconciliation` tool. An agent that is told to call \
          one gets stuck, or makes the result up. If another server of yours has such a tool, allow this rule on the node.",
    bad: &[Nodes(
        r#"
        {"id": "publish", "type": "agent-directive", "directive": "Upload the report with the `artifacts` tool.",
         "connections": {"success": "end"}}"#,
    )],
    good: Fix("Upload the report with the `artifacts` tool.", "Save the report as `report.html`."),
    finders: &[Finder::Workflow(find)],
};

const TOOLS: [&str; 4] = ["artifacts", "settings", "communication", "reconciliation"];

/// The names are ordinary words, so they count only where they are called, or are said to be a tool.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let name = format!("({})", TOOLS.join("|"));
    let forms = [
        format!(r"mcp__moira[a-z-]*__{name}"),
        format!(r"(?:^|[^a-zA-Z0-9_.]){name}\([ \n]*\{{?[ \n]*action"),
        format!(r"`{name}` (?:MCP )?tool|{name} MCP tool|MCP {name} tool|[Uu]se (?:the )?{name} tool"),
        format!(r"(?:MCP tool:? `?|tool `){name}"),
    ];
    Regex::new(&forms.join("|")).expect("a constant pattern, which the tests compile")
});

fn tools_in(text: &str) -> BTreeSet<&str> {
    // Few texts have any of the words, and for the others the pattern needn't be compiled.
    let mentions = TOOLS.iter().any(|tool| text.contains(tool)).then(|| MENTION.captures_iter(text));
    mentions.into_iter().flatten().filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str())).collect()
}

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let (workflow, catalog) = (facts.workflow, facts.project.catalog);
    let mut report = |place: Place, whose: &str, text: &str| {
        let tools = tools_in(text);
        if !tools.is_empty() {
            let message = format!("{whose} asks for Moira's tool {}, which flowpin lacks", words::listed(tools, 4));
            out.add(place, message, "have the agent do that with its own tools, such as files or the shell");
        }
    };
    for (_, directive) in workflow.directives() {
        for text in std::iter::once(&directive.task).chain(&directive.criteria) {
            report(text.at.clone().into(), "this", text.source());
            let included = catalog.playbooks_from(text.playbooks().map(|(name, _)| name).collect());
            for playbook in included.into_iter().filter_map(|name| catalog.playbook(name)) {
                report(text.at.clone().into(), &format!("the playbook `{}`", playbook.name), playbook.body.source());
            }
        }
    }
    for declaration in &workflow.declarations {
        let default = workflow.defaults.get(&declaration.name).and_then(|default| default.value.as_str());
        report(
            Place::Key(declaration.at()),
            &format!("the default of `{}`", declaration.name),
            default.unwrap_or_default(),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_counts_and_the_plain_word_does_not() {
        for text in [
            "Run settings({ action: 'set' })",
            "Call mcp__moira__settings.",
            "with the MCP settings tool",
            "MCP tool: settings",
        ] {
            assert_eq!(Vec::from_iter(tools_in(text)), ["settings"], "{text}");
        }
        for text in
            ["Open the settings, and list the build artifacts.", "app.settings({ action: 1 })", "a communication tool"]
        {
            assert!(tools_in(text).is_empty(), "{text}");
        }
    }

    #[test]
    fn playbooks_and_defaults_are_read() {
        let playbook = Other("playbooks/p.md", "Use the artifacts tool.");
        says(RULE.on_good_with(playbook, &[("Save", "{{playbook:p}}")]), "the playbook `p`");
        let default = Top(r#""variableRegistry": {"how": {"type": "string", "default": "Use the artifacts tool."}}"#);
        says(RULE.on_good_with(default, &[]), "the default of `how`");
    }
}
