//! JSON to a `command` or a `wait` node.

use serde_json::Value;

use super::fields::{Faults, Fields};
use super::reader::Reader;
use crate::model::words;
use crate::model::workflow::checks::{Command, Event, Unchanged};
use crate::model::workflow::fault::{Flaw, Located, Pointer};
use crate::model::workflow::model::Node;
use crate::model::workflow::schema::Schema;
use crate::model::workflow::{names, value};

impl Reader<'_> {
    pub fn command(&self) -> Command {
        let fields = self.fields;
        let words: Vec<_> = words(fields, fields.need("run")).into_iter().map(|word| self.template(word)).collect();
        for word in words.iter().filter(|word| word.skills().next().is_some() && word.sole_skill().is_none()) {
            let hint = "give it a word of its own, as in `[sh, -c, '\"$0\" --all', \"{{skill:name/check.sh}}\"]`";
            fields.faults.add(Flaw::Shape, &word.at, "in a command, a skill's file is a whole word", hint);
        }
        let unchanged = fields.object("unchanged").and_then(|unchanged| {
            let paths = unchanged.strings(unchanged.need("paths")).into_iter().map(|it| self.template(it)).collect();
            let since = unchanged.located(unchanged.need("since"));
            unchanged.finish_as(Flaw::Shape);
            Some(Unchanged { paths, since: since? })
        });
        let output = fields.object("outputSchema").map(|schema| Schema::of_output(schema.value.clone()));
        Command { words, timeout: self.timeout().unwrap_or(Command::DEFAULT_TIMEOUT), output, unchanged }
    }

    pub fn event(&self) -> Option<Event> {
        let fields = self.fields;
        match (fields.get("status"), fields.get("signal")) {
            (Some(_), None) => Some(self.status(&fields.object("status")?)),
            (None, Some(_)) => {
                let name = fields.string("signal")?;
                if !names::is_valid(name) {
                    fields.wrong("signal", format!("`{name}` can't be the name of a signal"), names::RULE);
                }
                Some(Event::Signal { name: name.to_owned(), senders: self.principals("senders", true) })
            }
            (None, None) if fields.get("timeout").is_some() => Some(Event::Time),
            (None, None) => {
                fields.wrong("type", "this `wait` has nothing to wait for", "add `status`, `signal` or `timeout`");
                None
            }
            (Some(_), Some(_)) => {
                fields.wrong("signal", "a `wait` can't have both `status` and `signal`", "make it two nodes");
                None
            }
        }
    }

    fn status(&self, fields: &Fields<'_>) -> Event {
        let repository = fields.string("repository");
        let is_part = |part: &str| {
            !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if let Some(name) = repository.filter(|name| !name.contains('/') || !name.split('/').all(is_part)) {
            let hint = "write its path on the daemon's forge, such as `acme/app`; it is no template";
            fields.wrong("repository", format!("`{}` is not a repository", words::clip(name, 100)), hint);
        }
        let names = fields.strings(fields.need("names"));
        for name in names.iter().filter(|name| name.contains("{{")) {
            fields.faults.add(
                Flaw::Shape,
                &name.at,
                "a check's name is no template",
                "write the name as the forge shows it",
            );
        }
        let commit = self.needed(fields, "commit");
        fields.finish_as(Flaw::Shape);
        let names = names.into_iter().map(|name| name.inner).collect();
        Event::Status { repository: repository.map(str::to_owned), commit, names }
    }
}

/// A command, as a list of words.
pub fn words(fields: &Fields<'_>, key: &'static str) -> Vec<Located<String>> {
    if fields.get(key).is_some_and(Value::is_string) {
        let hint = "write a list of words, such as `[cargo, test]`; for a shell's syntax, `[sh, -c, \"…\"]`";
        fields.wrong(key, format!("`{key}` is one text, and no shell splits it"), hint);
        return Vec::new();
    }
    let word = |(at, given): (Pointer, &Value)| match given {
        Value::String(text) => Some(Located { at, inner: text.clone() }),
        // YAML reads the words of `[sleep, 5]` and `[true]` as no texts. They have one spelling, which `3.10` doesn't.
        _ if given.is_boolean() || given.is_i64() => Some(Located { at, inner: given.to_string() }),
        _ => {
            let message = format!("a word must be a string, not {}", value::kind(given));
            fields.faults.add(Flaw::Shape, at, message, "put it in quotes");
            None
        }
    };
    fields.items(key).into_iter().filter_map(word).collect()
}

/// Reports each `unchanged.since` that names no other command node.
pub fn link(nodes: &[Node], faults: &Faults) {
    let commands: Vec<&Node> = nodes.iter().filter(|node| node.command().is_some()).collect();
    for node in &commands {
        let Some(Unchanged { since, .. }) = node.command().and_then(|it| it.unchanged.as_ref()) else { continue };
        let others = || commands.iter().map(|other| other.id.as_str()).filter(|id| *id != node.id);
        if !others().any(|id| id == since.inner) {
            let message = format!("`{}` is no other `command` node of this workflow", since.inner);
            faults.add(Flaw::Shape, &since.at, message, words::suggest_or_list(since, others()));
        }
    }
}
