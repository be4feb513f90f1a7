//! The `help` tool.

use super::prelude::*;
use crate::doors::manual;
use crate::doors::mcp::instructions;
use crate::model::check;

pub static TOOL: Definition = Definition {
    name: "help",
    scope: Scope::Run,
    effect: Effect::Adds,
    description: "Read flowpin's manual. Without a topic, lists the topics.",
    actions: &ACTIONS,
    has_long_replies: false,
    handle: |call, slots| Box::pin(handle(call, slots)),
};

actions! {
    Help = reads("help") {
        topic: Option<Topic> = "A page such as writing, a heading, or a rule's id",
        offset: Option<usize> = "Where to read on",
    }
}

/// Moira's `help` also takes a list.
struct Topic(String);

typed! {
    Topic: Type::Text => |name, given| match <[String; 1]>::try_from(Vec::from_json(name, given)?) {
        Ok([topic]) => Ok(Self(topic)),
        Err(_) => Err(Error::invalid("`help` gives one topic at a time")),
    };
}

async fn handle(call: &Call<'_>, slots: Slots) -> Result<Reply> {
    let Action::Help { topic, offset } = Action::of(call, slots)?;
    let Some(Topic(topic)) = topic else {
        let line = |(name, text): (&str, &str)| {
            format!("\n- {name}: {}", text.lines().next().unwrap_or_default().trim_start_matches("# "))
        };
        return Ok(
            format!("{}\n\nTopics:{}", instructions(call.list), manual::pages().map(line).collect::<String>()).into()
        );
    };
    let name = topic.trim().trim_end_matches(".md").to_lowercase();
    let page = manual::pages().find(|(page, _)| *page == name).map(|(_, text)| text.to_owned());
    let sections = || Some(manual::sections_on(&name).join("\n")).filter(|text| !text.is_empty());
    let text = page.or_else(|| check::rule(&name).map(|rule| rule.explain())).or_else(sections).ok_or_else(|| {
        let topics = || manual::pages().map(|(name, _)| name);
        let hint = words::suggest(&name, topics(), &format!("the topics are {}", words::listed(topics(), 30)));
        Error::not_found(format!("there is no topic `{}`", words::clip(&topic, 60))).hint(hint)
    })?;
    Ok(long_text(&text, offset).into())
}
