//! Finding, in a line for the shell, a command that is a person's to run. This catches a slip, and not a disguise.

use tree_sitter::{Node, Parser};

use super::HOOK_COMMAND;
use crate::model::run::conversation::SIGNATURE;

const PROGRAM: &str = "flowpin";
/// An agent that ran a hook itself could report that the user has spoken.
const NOT_FOR_AGENTS: [&str; 5] = ["approve", "decline", "signal", "login", HOOK_COMMAND];
/// These run the command that follows their options.
const WRAPPERS: [&str; 10] = ["env", "sudo", "command", "exec", "time", "timeout", "nohup", "nice", "xargs", "uvx"];
/// These have other words before the command, such as a host or a container.
const LAUNCHERS: [&str; 4] = ["ssh", "docker", "pipx", "eval"];
/// These run a script that is one of their words, or a here-document.
const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "ssh", "eval"];
/// Of commands within commands.
const DEPTH: usize = 6;

/// Why the agent may not run this, if it may not.
pub fn objection(script: &str) -> Option<String> {
    let subcommand = forbidden_in(script, DEPTH)?;
    Some(format!(
        "{SIGNATURE} `flowpin {subcommand}` is not for an agent to run: a person or a pipeline decides. Tell the user what \
         the run waits for. They can run the command themselves. `lock` with action `wait` returns once they have."
    ))
}

fn forbidden_in(script: &str, depth: usize) -> Option<&'static str> {
    if !script.contains(PROGRAM) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let tree = parser.parse(script, None)?;
    let mut pending = vec![(tree.root_node(), None)];
    while let Some((node, document)) = pending.pop() {
        if node.kind() == "command" {
            let words = words_of(node, script);
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            if let Some(subcommand) = forbidden_command(&words, document, depth) {
                return Some(subcommand);
            }
        }
        let document = here_document(node).and_then(|body| script.get(body.byte_range()));
        pending.extend(node.named_children(&mut node.walk()).map(|child| (child, document)));
    }
    None
}

/// The program and its arguments, without their quotes. A substitution stays one word.
fn words_of(command: Node<'_>, script: &str) -> Vec<String> {
    let mut cursor = command.walk();
    let arguments = command.children_by_field_name("argument", &mut cursor);
    let texts = command.child_by_field_name("name").into_iter().chain(arguments);
    let unquoted = |text: &str| shlex::split(text).map_or_else(|| text.to_owned(), |parts| parts.join(" "));
    texts.filter_map(|word| script.get(word.byte_range())).map(unquoted).collect()
}

fn here_document(statement: Node<'_>) -> Option<Node<'_>> {
    let redirect = statement.child_by_field_name("redirect")?;
    redirect.named_children(&mut redirect.walk()).find(|part| part.kind() == "heredoc_body")
}

fn forbidden_command(words: &[&str], document: Option<&str>, depth: usize) -> Option<&'static str> {
    let (depth, (program, arguments)) = (depth.checked_sub(1)?, words.split_first()?);
    let program = program_name(program);
    if program == PROGRAM {
        return forbidden_subcommand(arguments);
    }
    let mut scripts = arguments.iter().copied().chain(document).filter(|_| SHELLS.contains(&program));
    scripts
        .find_map(|script| forbidden_in(script, depth))
        .or_else(|| forbidden_command(inner_command(program, arguments)?, document, depth))
}

/// The words of the command that a wrapper or a launcher runs.
fn inner_command<'a>(program: &str, arguments: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let (is_wrapper, mut is_after_an_option) = (WRAPPERS.contains(&program), false);
    let starts_it = |word: &&str| {
        let name = program_name(word);
        let is_known = name == PROGRAM || SHELLS.contains(&name) || (is_wrapper && WRAPPERS.contains(&name));
        let may_be_a_value = std::mem::replace(&mut is_after_an_option, word.starts_with('-'));
        let is_setting = word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('=');
        is_known || (is_wrapper && !may_be_a_value && !is_setting)
    };
    let start = arguments.iter().position(starts_it).filter(|_| is_wrapper || LAUNCHERS.contains(&program))?;
    arguments.get(start..)
}

/// The last part of a path, or the name in `$(which NAME)`.
fn program_name(word: &str) -> &str {
    let looked_up = word.strip_suffix([')', '`']).and_then(|inner| inner.rsplit(' ').next()).unwrap_or(word);
    looked_up.rsplit('/').next().unwrap_or(word)
}

fn forbidden_subcommand(mut arguments: &[&str]) -> Option<&'static str> {
    if arguments.iter().any(|word| matches!(*word, "--help" | "-h")) {
        return None;
    }
    // Each option that can stand before the subcommand has a value.
    while let Some(option) = arguments.first().filter(|word| word.starts_with("--")) {
        arguments = arguments.get(if option.contains('=') { 1 } else { 2 }..)?;
    }
    NOT_FOR_AGENTS.into_iter().find(|name| arguments.first() == Some(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decision_is_found_wherever_it_is_run() {
        for script in [
            "flowpin approve 01a2",
            "cd x && ./target/debug/flowpin --repo 'a b' --server=http://h decline 01a2 --reason No 2>&1 | tail",
            "FLOWPIN_TOKEN=t flowpin signal 01a2 done",
            "for id in a b; do flowpin approve $id; done",
            "# It's time\nflowpin \\\n  approve 01a2",
            "out=$(flowpin approve 01a2)",
            "timeout 5 sudo -u ci flowpin approve 01a2",
            r#"bash -lc "cd x; flowpin approve 01a2""#,
            "cat <<'END' > notes\nIt's done\nEND\nflowpin approve 01a2",
            "echo '{}' | flowpin agent-hook claude",
            "cd ../repo && \\\n  FLOWPIN_TOKEN=$T \\\n  flowpin \\\n  --repo R \\\n  approve 01a2",
            "flowpin --repo $(realpath ../repo) approve 01a2",
            r#"echo "Result: $(flowpin approve 01a2)""#,
            "$(which flowpin) approve 01a2",
            "bash <<END\nflowpin approve 01a2\nEND",
            "sudo -E sh -c 'flowpin approve 01a2'",
            "docker exec daemon flowpin approve 01a2",
            "ssh daemon 'flowpin approve 01a2'",
        ] {
            assert!(objection(script).is_some(), "{script}");
        }
    }

    #[test]
    fn talking_about_one_is_fine() {
        for script in [
            "flowpin runs list --search approve",
            "flowpin --repo approve check",
            "flowpin approve --help",
            "echo flowpin approve 01a2",
            "git commit -m 'Explain; flowpin approve is for people'",
            "grep -rn \"flowpin approve\" docs",
            "cat > README.md <<END\nflowpin approve RUN\nEND",
            "flowpin exec http://h/exec/a/b -- cargo test signal",
            r#"git ls-files | xargs -0 grep "flowpin approve""#,
            r#"sudo grep -r "flowpin approve" /etc"#,
            "timeout 60 env RUST_LOG=1 cargo test -p flowpin signal",
            &format!("{}flowpin check", "$(".repeat(50_000)),
        ] {
            assert_eq!(objection(script), None, "{script}");
        }
    }
}
