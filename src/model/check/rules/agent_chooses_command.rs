use super::prelude::*;
use crate::model::workflow::checks::{Command, Event};
use crate::model::workflow::model::{BUILT_IN_NAMES, Text};

pub static RULE: Rule = Rule {
    id: "agent-chooses-command",
    level: Level::Warning,
    summary: "A value of the agent's is a command's program, a part of a shell's script, or the commit of a status.",
    why: "Then the agent decides what checks its work, and `true` passes. No quoting makes a value safe inside a script, \
          so give it to the shell as a further word, and read it as `\"$1\"`. Where only the agent can know the command, \
          have the same words fail first, and tie the two nodes together with `unchanged`. Any green commit \
          passes a status, so take that from a command, as in `{{green.commit}}`.",
    bad: &[
        Top(r#""variableRegistry": {"test": {"type": "string"}}"#),
        Nodes(
            r#"
            {"id": "green", "type": "command", "run": ["sh", "-c", "cd app && npm test -- {{test}}"],
             "connections": {"passed": "end", "failed": "end"}}"#,
        ),
    ],
    good: Fix(r#"{{test}}""#, r#"\"$1\"", "sh", "{{test}}""#),
    finders: &[Finder::Workflow(find)],
};

const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "fish"];

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let workflow = facts.workflow;
    let is_fixed = |name: &str| {
        let is_given = workflow.lets_caller_set(name) || workflow.policy.writable.contains_key(name);
        BUILT_IN_NAMES.contains(&name)
            || workflow.defaults.contains_key(name) && !is_given && facts.writes().of(name).is_empty()
    };
    for node in &workflow.nodes {
        let Kind::Wait(Event::Status { commit, .. }) = &node.kind else { continue };
        let is_answer = |name: &str| {
            let mut writers = facts.writes().of(name).iter().map(|it| it.node).chain(workflow.position(name));
            writers.any(|it| workflow.nodes[it].directive().is_some())
        };
        if let Some(given) = commit.references().iter().find(|it| is_answer(&it.path.root)) {
            let message = format!("with `{}`, the agent chooses the commit that `{}` asks about", given.path, node.id);
            out.add(&commit.at, message, "run a command first, and take its `commit`");
        }
    }
    let commands: Vec<(&Node, &Command)> =
        workflow.nodes.iter().filter_map(|node| Some((node, node.command()?))).collect();
    let pairs = commands.iter().filter_map(|(node, later)| {
        let earlier = workflow.node(&later.unchanged.as_ref()?.since)?;
        (earlier.command()?.source() == later.source()).then_some([&node.id, &earlier.id])
    });
    let proven: Vec<&String> = pairs.flatten().collect();
    for (node, command) in commands.iter().filter(|(node, _)| !proven.contains(&&node.id)) {
        for word in code(command) {
            if let Some(given) = word.references().iter().find(|it| !it.tested && !is_fixed(&it.path.root)) {
                let message = format!("with `{}`, the agent chooses what `{}` runs", given.path, node.id);
                out.add(&word.at, message, "name the program yourself, and pass the value as a word of its own");
            }
        }
    }
}

/// The program, and the script if that is a shell.
fn code(command: &Command) -> impl Iterator<Item = &Text> {
    let program = command.words.first();
    let is_shell = program.is_some_and(|it| SHELLS.contains(&it.source().rsplit('/').next().unwrap_or_default()));
    let script = command.words.iter().skip(1).find(|word| is_shell && !word.source().starts_with('-'));
    program.into_iter().chain(script)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_committed_value_is_fine_and_so_is_a_command_that_has_to_fail_first() {
        says(RULE.on_bad(&[]), "with `test`, the agent chooses what `green` runs");
        silent(RULE.on_bad(&[(r#""type": "string""#, r#""type": "string", "default": "cart""#)]));
        let pair = r#"{"id": "red", "type": "command", "run": ["sh", "-c", "cd app && npm test -- {{test}}"],
            "connections": {"passed": "end", "failed": "green"}},
            {"unchanged": {"paths": ["tests"], "since": "red"}, "id": "green""#;
        silent(RULE.on_bad(&[(r#"{"id": "green""#, pair)]));
    }
}
