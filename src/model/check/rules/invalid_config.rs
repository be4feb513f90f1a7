use super::prelude::*;
use super::unknown_key::no_such_rule;
use crate::model::check;
use crate::model::workflow::file::{Body, Role, is_searched};

pub static RULE: Rule = Rule {
    id: "invalid-config",
    level: Level::Error,
    summary: "`flowpin.toml` or `channels.toml` doesn't parse, or has a setting that can't hold.",
    why: "A setting that is silently dropped leaves a team believing in a gate that isn't there. `[rules]` sets a \
          warning or advice to `off`, `advice`, `warning` or `error`.",
    bad: &[Other(
        "flowpin.toml",
        r#"
            [rules]
            dead-end = "off""#,
    )],
    good: Fix(r#""off""#, r#""error""#),
    finders: &[Finder::Flaw(Flaw::Config), Finder::File(find)],
};

fn find(project: &Project<'_>, file: &File, out: &mut Findings<'_>) {
    if let Body::Channels(channels) = &file.body {
        for (channel, entry) in channels.entries() {
            let first = channel.entry(&entry.workflow, project.catalog.workflow_outline(&entry.workflow));
            if let Some(first) = first.filter(|first| first.workflow != entry.workflow) {
                let message = format!("`{}` is the same workflow as `{}`", entry.workflow, first.workflow);
                out.add(Place::Bytes(entry.version.span.clone()), message, "list it once in each channel");
            }
        }
    }
    let Body::Config(config) = &file.body else { return };
    // A pattern that can match nothing would leave its files in without a word.
    for pattern in &config.exclude {
        let top = pattern.get_ref().trim_start_matches("./").trim_start_matches('/').split('/').next();
        if top
            .is_none_or(|top| !is_searched(top) && Role::of(top) != Some(Role::Misnamed) && !["*", "**"].contains(&top))
        {
            let hint = "start it from the folder of `flowpin.toml`, as in `workflows/backup/**` or `**/*.draft.json`";
            out.add(Place::Bytes(pattern.span()), "this pattern names no file that flowpin reads", hint);
        }
    }
    for (key, level) in &config.rules {
        let id = key.get_ref();
        let place = Place::Bytes(key.span());
        match check::rule(id) {
            None => out.add_with(place, || no_such_rule(id)),
            Some(rule) if !rule.is_adjustable() && *level != Level::Error => {
                let hint = "remove this line; only warnings and advice can be set";
                out.add(place, format!("`{id}` is an error, which can't be lowered"), hint);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_nearest_rule() {
        says(RULE.on_good(&[("dead-end", "dead_end")]), "did you mean `dead-end`?");
    }
}
