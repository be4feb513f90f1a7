//! Finding, in a line for the shell, a command that is a person's to run. This catches a slip, and not a disguise.

use super::HOOK_COMMAND;
use crate::model::run::conversation::SIGNATURE;

/// An agent that ran a hook itself could report that the user has spoken.
const NOT_FOR_AGENTS: [&str; 4] = ["approve", "decline", "signal", HOOK_COMMAND];
/// A command may follow these.
const KEYWORDS: [&str; 9] = ["if", "then", "elif", "else", "while", "until", "do", "!", "{"];
/// These run one of their later words, as a program or as a script.
const RUNNERS: [&str; 17] = [
    "env", "sudo", "command", "exec", "time", "timeout", "nohup", "nice", "xargs", "uvx", "pipx", "ssh", "docker",
    "eval", "sh", "bash", "zsh",
];
/// Of scripts within scripts.
const DEPTH: usize = 4;

/// Why the agent may not run this, if it may not.
pub fn objection(script: &str) -> Option<String> {
    let subcommand = script.contains("flowpin").then(|| forbidden_in(script, DEPTH))??;
    Some(format!(
        "{SIGNATURE} `flowpin {subcommand}` is not for an agent to run: a person or a pipeline decides. Tell the user what \
         the run waits for. They can run the command themselves. `lock` with action `wait` returns once they have."
    ))
}

fn forbidden_in(script: &str, depth: usize) -> Option<&'static str> {
    let depth = depth.checked_sub(1)?;
    simple_commands(script).iter().filter_map(|command| shlex::split(command)).find_map(|words| {
        let is_before_the_program = |word: &&String| KEYWORDS.contains(&word.as_str()) || word.contains('=');
        let words: Vec<&str> = words.iter().skip_while(is_before_the_program).map(String::as_str).collect();
        if !RUNNERS.contains(&file_name(words.first()?)) {
            return forbidden_call(&words);
        }
        let program = words.iter().position(|word| file_name(word) == "flowpin");
        let in_scripts = || words[1..].iter().find_map(|word| forbidden_in(word, depth));
        program.and_then(|at| forbidden_call(&words[at..])).or_else(in_scripts)
    })
}

fn file_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

fn forbidden_call(words: &[&str]) -> Option<&'static str> {
    let (_, mut rest) = words.split_first().filter(|(program, _)| file_name(program) == "flowpin")?;
    if rest.iter().any(|word| matches!(*word, "--help" | "-h")) {
        return None;
    }
    // Each option that can stand before the subcommand has a value.
    while let Some(option) = rest.first().filter(|word| word.starts_with("--")) {
        rest = rest.get(if option.contains('=') { 1 } else { 2 }..)?;
    }
    NOT_FOR_AGENTS.into_iter().find(|name| rest.first() == Some(name))
}

/// The script, split at each operator that no quote hides. The text of a here-document is left out.
fn simple_commands(script: &str) -> Vec<String> {
    let (mut commands, mut command) = (Vec::new(), String::new());
    let (mut quote, mut is_escaped, mut end_of_document) = (None, false, None::<String>);
    for line in script.split_inclusive('\n') {
        if end_of_document.is_some() {
            end_of_document.take_if(|end| end == line.trim());
            continue;
        }
        for (at, c) in line.char_indices() {
            let starts_a_word = command.is_empty() || command.ends_with([' ', '\t']);
            match (quote, c) {
                _ if std::mem::take(&mut is_escaped) => {}
                (None | Some('"'), '\\') => is_escaped = true,
                (None, '"' | '\'') => quote = Some(c),
                (Some(open), _) if open == c => quote = None,
                (None, '#') if starts_a_word => {
                    commands.push(std::mem::take(&mut command));
                    break;
                }
                (None, '<') if end_of_document.is_none() && !command.ends_with('<') => {
                    end_of_document = delimiter(&line[at..]);
                }
                (None, ';' | '&' | '|' | '(' | ')' | '`' | '\n') => {
                    commands.push(std::mem::take(&mut command));
                    continue;
                }
                _ => {}
            }
            command.push(c);
        }
    }
    commands.push(command);
    commands
}

/// The `END` of `<<'END'`.
fn delimiter(redirection: &str) -> Option<String> {
    let rest = redirection.strip_prefix("<<")?.trim_start_matches(['-', ' ', '\'', '"', '\\']);
    let word: String = rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect();
    word.starts_with(|c: char| !c.is_ascii_digit()).then_some(word)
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
        ] {
            assert_eq!(objection(script), None, "{script}");
        }
    }
}
