//! The two lists of tools. They offer the same actions: in Moira 0.4's tools, or grouped as in its newest releases.

use std::sync::{Arc, LazyLock};

use rmcp::model::{MetaObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::json;

use super::args::{Argument, Type};
use super::definition::{Definition, Effect, OfferedAction};
use super::spelling::is_spelled;
use super::tools::{self, TOOLS};
use crate::model::access::Caller;
use crate::model::error::{Error, Result};
use crate::model::words;
use crate::model::workflow::value::{self, Object};

/// The most that Claude Code takes. Without it, a reply of over 50,000 characters becomes a file.
const LONGEST_REPLY_CHARS: usize = 500_000;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ToolList {
    #[default]
    Separate,
    Grouped,
}

/// A tool as a list has it.
pub struct Offer {
    pub name: &'static str,
    pub description: &'static str,
    effect: Effect,
    /// For the arguments that its parts describe in different words.
    own_arguments: &'static [(&'static str, &'static str)],
    pub actions: Vec<OfferedAction>,
}

impl ToolList {
    pub(super) fn offers(self) -> &'static [Offer] {
        static SEPARATE: LazyLock<Vec<Offer>> = LazyLock::new(|| TOOLS.into_iter().map(Offer::of).collect());
        static GROUPED: LazyLock<Vec<Offer>> = LazyLock::new(|| {
            let rest = [&tools::notes::TOOL, &tools::playbooks::TOOL, &tools::help::TOOL].map(Offer::of);
            [execution(), workflow()].into_iter().chain(rest).collect()
        });
        match self {
            Self::Separate => &SEPARATE,
            Self::Grouped => &GROUPED,
        }
    }

    pub(super) fn offer(self, name: &str) -> Option<&'static Offer> {
        self.offers().iter().find(|offer| offer.name == name)
    }

    /// What to say to a call of a tool that only the other list has.
    pub(super) fn equivalent(self, name: &str, arguments: &Object) -> Option<Error> {
        let foreign = if self == Self::Separate { Self::Grouped } else { Self::Separate }.offer(name)?;
        let meant: Vec<_> =
            foreign.action(arguments).map_or_else(|_| foreign.actions.iter().collect(), |one| vec![one]);
        let is_meant =
            |own: &OfferedAction| meant.iter().any(|it| (it.tool.name, it.info.name) == (own.tool.name, own.info.name));
        let calls = self.offers().iter().filter_map(|offer| {
            let action = offer.actions.iter().find(|own| is_meant(own))?;
            let is_named = meant.len() == 1 && offer.actions.len() > 1;
            Some(if is_named {
                format!("`{}` with action `{}`", offer.name, action.name)
            } else {
                format!("`{}`", offer.name)
            })
        });
        let hint = format!("call {}, with the same arguments", calls.collect::<Vec<_>>().join(" or "));
        Some(Error::not_found(format!("this connection has no tool `{name}`")).hint(hint))
    }
}

fn execution() -> Offer {
    let renamed = |action: OfferedAction| match (action.tool.name, action.name) {
        ("lock", "status") => OfferedAction { name: "lock_status", ..action },
        ("lock", "list") => OfferedAction { name: "lock_list", ..action },
        _ => action,
    };
    let parts = [&tools::start::TOOL, &tools::step::TOOL, &tools::session::TOOL, &tools::lock::TOOL];
    Offer {
        name: "execution",
        description: "Start runs, answer their tasks, and control them. Where a text names the tool start, step, session or \
                      lock, use this. Most actions take executionId.",
        // Codex would otherwise ask the user at every step. No action deletes anything: an admin can rewind even a stop.
        effect: Effect::Adds,
        own_arguments: &[
            ("workflowId", "<id>; to start, also <id>@<version, channel, commit or branch>"),
            ("note", "A short label to find the run by"),
            ("reason", "Why, or what the person is to approve"),
            ("idempotencyKey", "Repeating a call with the same key does nothing twice"),
        ],
        actions: parts.into_iter().flat_map(OfferedAction::all_of).map(renamed).collect(),
    }
}

fn workflow() -> Offer {
    let parts = [&tools::list::TOOL, &tools::manage::TOOL, &tools::token::TOOL];
    Offer {
        name: "workflow",
        description: "List, read and write workflows; every write is a checked commit. Where a text names the tool list, \
                      manage or token, use this. Read `help` topic `writing` first. Most actions take workflowId.",
        effect: Effect::Destroys,
        own_arguments: &[],
        actions: parts.into_iter().flat_map(OfferedAction::all_of).collect(),
    }
}

impl OfferedAction {
    fn all_of(tool: &'static Definition) -> impl Iterator<Item = Self> {
        tool.actions.iter().map(move |info| Self { name: info.name, tool, info })
    }
}

impl Offer {
    fn of(tool: &'static Definition) -> Self {
        let Definition { name, description, effect, .. } = *tool;
        Self { name, description, effect, own_arguments: &[], actions: OfferedAction::all_of(tool).collect() }
    }

    /// The action that a call asks for.
    pub fn action(&self, arguments: &Object) -> Result<&OfferedAction> {
        let named = arguments
            .iter()
            .filter(|(key, _)| is_spelled(key, "action"))
            .filter(|(_, value)| !value::says_nothing(value))
            .filter_map(|(_, value)| value.as_str());
        let given = named.map(str::trim).find(|given| !given.is_empty()).filter(|_| self.actions.len() > 1);
        let names = || self.actions.iter().map(|action| action.name);
        let choice = || format!("use one of {}", words::listed(names(), usize::MAX));
        match given {
            Some(given) => self.actions.iter().find(|action| is_spelled(given, action.name)).ok_or_else(|| {
                Error::invalid(format!("unknown action `{}`", words::clip(given, 60))).hint(words::suggest(
                    given,
                    names(),
                    &choice(),
                ))
            }),
            None => self.default_action().ok_or_else(|| Error::invalid("`action` is required here").hint(choice())),
        }
    }

    fn default_action(&self) -> Option<&OfferedAction> {
        self.actions.first().filter(|first| first.name == self.name)
    }

    /// The arguments that every call needs.
    fn required(&self) -> Vec<&'static str> {
        let is_needed = |name: &&str| {
            self.actions.iter().all(|action| action.info.arguments.iter().any(|it| it.is_required && it.name == *name))
        };
        match self.default_action() {
            Some(action) => action.info.arguments.iter().map(|it| it.name.as_str()).filter(is_needed).collect(),
            None => vec!["action"],
        }
    }

    fn actions_for(&self, caller: &Caller) -> Vec<&OfferedAction> {
        self.actions.iter().filter(|action| caller.has(action.tool.scope)).collect()
    }

    /// Each once, and only those of the actions that the caller may use.
    pub fn arguments_for(&self, caller: &Caller) -> Vec<Argument> {
        let mut arguments: Vec<Argument> = Vec::new();
        for argument in self.actions_for(caller).into_iter().flat_map(|action| &action.info.arguments) {
            if !argument.about.is_empty() && arguments.iter().all(|known| known.name != argument.name) {
                let own = self.own_arguments.iter().find(|(name, _)| *name == argument.name);
                arguments.push(Argument { about: own.map_or(argument.about, |own| own.1), ..argument.clone() });
            }
        }
        arguments
    }

    /// Nothing for a caller who may use none of it.
    pub fn tool_for(&self, caller: &Caller) -> Option<Tool> {
        let actions = Some(self.actions_for(caller)).filter(|actions| !actions.is_empty())?;
        let mut description = self.description.to_owned();
        let mut properties = Object::new();
        if self.actions.len() > 1 {
            let names: Vec<_> = actions.iter().map(|action| action.name).collect();
            properties.insert("action".to_owned(), json!({"type": "string", "enum": names}));
            description
                .extend(actions.iter().map(|action| format!("\n- {}: {}", action.name, action.info.description())));
        }
        for Argument { name, kind, about, .. } in self.arguments_for(caller) {
            let mut property = json!({"type": type_name(kind), "description": about});
            match kind {
                Type::Texts => property["items"] = json!({"type": "string"}),
                Type::OneOf(options) => property["enum"] = json!(options),
                _ => {}
            }
            properties.insert(name, property);
        }
        let mut schema =
            Object::from_iter([("type".to_owned(), json!("object")), ("properties".to_owned(), properties.into())]);
        if let required @ [_, ..] = self.required().as_slice() {
            schema.insert("required".to_owned(), json!(required));
        }
        let only_reads = actions.iter().all(|action| !action.info.writes);
        let hints =
            ToolAnnotations::new().read_only(only_reads).destructive(!only_reads && self.effect == Effect::Destroys);
        let tool = Tool::new(self.name, description, Arc::new(schema)).with_annotations(hints.open_world(false));
        let size = Object::from_iter([("anthropic/maxResultSizeChars".to_owned(), LONGEST_REPLY_CHARS.into())]);
        Some(if actions.iter().any(|action| action.tool.has_long_replies) {
            tool.with_meta(MetaObject(size))
        } else {
            tool
        })
    }
}

fn type_name(kind: Type) -> &'static str {
    match kind {
        Type::Text | Type::Workflow | Type::Any | Type::OneOf(_) => "string",
        Type::Number => "integer",
        Type::Flag => "boolean",
        Type::Object => "object",
        Type::Texts => "array",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_list_keeps_to_what_every_client_takes() {
        for list in [ToolList::Separate, ToolList::Grouped] {
            let tools: Vec<Tool> = list.offers().iter().filter_map(|offer| offer.tool_for(&Caller::local())).collect();
            let text = serde_json::to_string(&tools).unwrap();
            assert!(text.len() < 16_000, "{} bytes", text.len());
            assert!(["$ref", "oneOf", "anyOf", "allOf"].iter().all(|keyword| !text.contains(keyword)));
            for tool in tools {
                let description = tool.description.unwrap();
                assert!(description.len() < 2_000, "{} bytes: {description}", description.len());
                assert_eq!(tool.annotations.unwrap().open_world_hint, Some(false));
                assert_eq!(tool.input_schema["type"], "object");
                for (name, property) in tool.input_schema["properties"].as_object().unwrap() {
                    assert!(property["type"].is_string() && property.get("properties").is_none(), "{name}");
                    assert_eq!(property["type"] == "array", property.get("items").is_some(), "{name}");
                }
            }
        }
    }

    #[test]
    fn both_lists_have_every_action_once_and_every_argument_has_one_description_and_type() {
        let all = |list: ToolList| {
            let actions = list.offers().iter().flat_map(|offer| &offer.actions);
            let mut all: Vec<_> = actions.map(|action| (action.tool.name, action.info.name)).collect();
            all.sort_unstable();
            all
        };
        assert_eq!(all(ToolList::Separate), all(ToolList::Grouped));
        for offer in ToolList::Grouped.offers() {
            for action in &offer.actions {
                assert_eq!(
                    offer.actions.iter().filter(|other| other.name == action.name).count(),
                    1,
                    "{}",
                    action.name
                );
            }
        }
        for tool in TOOLS {
            let offered = Offer::of(tool).arguments_for(&Caller::local());
            for Argument { name, kind, about, .. } in tool.arguments() {
                let agrees = |it: &Argument| type_name(it.kind) == type_name(*kind) && ["", it.about].contains(about);
                assert!(offered.iter().any(|it| it.name == *name && agrees(it)), "{} {name}", tool.name);
            }
        }
    }

    #[test]
    fn the_reference_page_is_current() {
        let mut page = include_str!("intro.md").to_owned();
        for tool in TOOLS {
            page += &format!("\n## `{}`\n\nScope: `{}`. {}\n", tool.name, tool.scope.name(), tool.description);
            if tool.actions.len() > 1 {
                page += "\n| `action` | What it does (its arguments) |\n| --- | --- |\n";
                page.extend(
                    tool.actions.iter().map(|action| format!("| `{}` | {} |\n", action.name, action.description())),
                );
            }
            page += "\n| Argument | Type | Meaning |\n| --- | --- | --- |\n";
            let offer = Offer::of(tool);
            for Argument { name, kind, about, .. } in offer.arguments_for(&Caller::local()) {
                let kind = match kind {
                    Type::Texts => "strings".to_owned(),
                    Type::OneOf(options) => words::listed(options, 9),
                    other => type_name(other).to_owned(),
                };
                let required = if offer.required().contains(&name.as_str()) { ", required" } else { "" };
                page += &format!("| `{name}` | {kind}{required} | {} |\n", about.replace('<', "\\<"));
            }
        }
        crate::doors::manual::assert_current("mcp", &page);
    }
}
