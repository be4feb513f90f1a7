use std::ops::Range;

use serde_json::Value;

use super::prelude::*;
use crate::model::workflow::file::{Body, Role};
use crate::model::workflow::value::{entries, items};

pub static RULE: Rule = Rule {
    id: "damaged-text",
    level: Level::Error,
    summary: "A text is in the wrong encoding, or has a control character or the markers of a merge conflict.",
    why: "The agent would be given it as it is. A NUL mostly comes from UTF-16, U+FFFD from a conversion that lost a \
          character, and a backspace from `\\b` in double quotes. Tabs, line ends and form feeds are fine, and so is \
          anything in a `pattern` or in a command's words.",
    bad: &[Top(r#""systemReminder": "Build into C:\bin.""#)],
    good: Fix(r"C:\bin", r"C:\\bin"),
    finders: &[Finder::Flaw(Flaw::Encoding), Finder::File(find)],
};

/// What stands under these keys is for a program to read.
const CODE_KEYS: [&str; 2] = ["pattern", "run"];

fn find(_: &Project<'_>, file: &File, out: &mut Findings<'_>) {
    let found = match &file.body {
        Body::Workflow(workflow) => {
            in_value(&workflow.document).map(|(at, span, it)| (Place::Within(Pointer::to(&at), span), it))
        }
        Body::Playbook(_) | Body::Config(_) | Body::Channels(_) => {
            let in_reminder = || match &file.body {
                Body::Config(config) => Some((0..0, in_text(config.reminder()?)?.1)),
                _ => None,
            };
            in_text(&file.text).or_else(in_reminder).map(|(span, it)| (Place::Bytes(span), it))
        }
        Body::Scenario(_) | Body::Trial(_) | Body::Skill(_) | Body::Lock(_) | Body::Nothing => None,
    };
    if let Some((place, character)) = found {
        let (what, hint) = match character {
            '\0' => ("a NUL", "remove it, and save the file as UTF-8"),
            char::REPLACEMENT_CHARACTER => ("the sign for a character that was lost", "type that character again"),
            _ => ("a control character", "remove it, or double the backslash that made it"),
        };
        out.add(place, format!("the text has {what}, U+{:04X}", u32::from(character)), hint);
    }
    if let Some(marker) = conflict_marker(&file.text).filter(|_| file.role == Role::Playbook) {
        let hint = "keep one side, and remove the three marker lines; an example of them belongs in a code fence";
        out.add(Place::Bytes(marker), "the text has a merge conflict marker", hint);
    }
}

fn in_text(text: &str) -> Option<(Range<usize>, char)> {
    let is_damage = |c: char| c.is_control() && !c.is_ascii_whitespace() || c == char::REPLACEMENT_CHARACTER;
    text.char_indices().find(|(_, c)| is_damage(*c)).map(|(at, c)| (at..at + c.len_utf8(), c))
}

/// With the pointer to its string.
fn in_value(value: &Value) -> Option<(String, Range<usize>, char)> {
    if let Value::String(text) = value {
        let lone_return = || text.match_indices('\r').find(|(at, _)| !text[*at..].starts_with("\r\n"));
        return in_text(text)
            .or_else(|| lone_return().map(|(at, _)| (at..at + 1, '\r')))
            .map(|(span, character)| (String::new(), span, character));
    }
    let under = |step: Pointer, (at, span, character): (String, _, _)| (step.join(&at).to_string(), span, character);
    let mut fields = entries(value).filter(|(key, _)| !CODE_KEYS.contains(&key.as_str()));
    fields.find_map(|(key, inner)| in_value(inner).map(|found| under(Pointer::root().key(key), found))).or_else(|| {
        let mut items = items(value).iter().enumerate();
        items.find_map(|(index, inner)| in_value(inner).map(|found| under(Pointer::root().index(index), found)))
    })
}

fn conflict_marker(text: &str) -> Option<Range<usize>> {
    let (mut at, mut is_fenced) = (0, false);
    for line in text.split_inclusive('\n') {
        is_fenced ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        if !is_fenced && line.starts_with("<<<<<<< ") {
            return text[at..].contains("\n>>>>>>> ").then_some(at..at + 7);
        }
        at += line.len();
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_is_found_wherever_an_agent_would_read_it() {
        for (path, text, what) in [
            ("playbooks/p.md", "B\0e\0", "a NUL"),
            ("playbooks/p.md", "caf\u{fffd}", "was lost"),
            ("playbooks/p.md", "\u{1b}[1mBold", "U+001B"),
            ("playbooks/p.md", "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs", "merge conflict"),
            ("flowpin.toml", r#"systemReminder = "\u0000""#, "a NUL"),
        ] {
            says(RULE.on(&[Other(path, text)]), what);
        }
        says(RULE.on(&[Top(r#""systemReminder": "Clean C:\temp\reports""#)]), "U+000D");
    }

    #[test]
    fn blanks_patterns_and_examples_are_no_damage() {
        silent(RULE.on(&[Other("playbooks/p.md", "a\tb\u{c}\n```\n<<<<<<< ours\n=======\n>>>>>>> theirs\n```")]));
        silent(RULE.on(&[Top(r#""variableRegistry": {"a": {"pattern": "[^\u0000]"}}"#)]));
    }
}
