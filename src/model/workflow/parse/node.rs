//! JSON to one node.

use std::cell::RefCell;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;

use super::condition;
use super::fields::Fields;
use super::reader::Reader;
use crate::model::roster::GROUP;
use crate::model::workflow::condition::Condition;
use crate::model::workflow::expression::Statement;
use crate::model::workflow::fault::{Flaw, Located, Pointer};
use crate::model::workflow::model::*;
use crate::model::workflow::names;
use crate::model::workflow::path::is_name;
use crate::model::workflow::schema::Schema;
use crate::model::workflow::value::{self, items};
use crate::model::{limits, words};

const TYPES: [&str; 17] = [
    "start",
    "end",
    "agent-directive",
    "condition",
    "expression",
    "teleport",
    "subgraph",
    "delegate",
    "lock",
    "command",
    "wait",
    "read-note",
    "write-note",
    "upsert-note",
    "telegram-notification",
    "user-notification",
    "materialize",
];

/// Keys of any node that never affect a run.
pub const DISPLAY_KEYS: [&str; 7] = [
    "metadata",
    "progressNodeId",
    "connectionLabels",
    "progressActiveLabel",
    "progressActiveContent",
    "maxRetries",
    "retryMessage",
];

pub fn read(fields: &Fields<'_>, position: usize, registry: &IndexMap<String, Schema>, prefix: &str) -> Option<Node> {
    let id = fields.string(fields.need("id"));
    if let Some(id) = id.filter(|id| !id.trim().is_empty() && !is_name(id)) {
        let hint = "use letters, digits, `-` and `_`, so that a path can name the node";
        fields.faults.add(Flaw::Id, fields.at.key("id"), format!("`{id}` can't be a node id"), hint);
    }
    let type_name = fields.string(fields.need("type")).unwrap_or_default();
    let branches =
        fields.value["connections"].as_object().map_or(0, |it| it.len()).max(items(&fields.value["cases"]).len());
    if branches > limits::BRANCHES {
        let message = format!("{branches} branches are more than the limit of {} for one node", limits::BRANCHES);
        fields.faults.add(Flaw::Limit, &fields.at, message, "route in two steps");
        return None;
    }
    let reader = Reader { fields, registry, prefix, texts: RefCell::default() };
    let routing = reader.routing(type_name);
    let kind = reader.kind(type_name).unwrap_or(Kind::Invalid);
    let has_deadline = matches!(kind, Kind::Directive(_) | Kind::Lock { .. } | Kind::Wait(_) | Kind::Delegate(_));
    let timeout = has_deadline.then(|| reader.timeout()).flatten();
    let scopes = [("owner", false), ("workflow", true)];
    let has_workflow_notes = type_name.ends_with("-note") && fields.choice("scope", &scopes).unwrap_or(false);
    let edges = fields.string_map("connections").into_iter();
    let edges = edges.map(|(key, to)| Edge { key: key.to_owned(), to: to.inner, target: None }).collect();
    fields.accept(&DISPLAY_KEYS);
    match kind {
        Kind::Invalid => {}
        // With `approver` for `approvers`, a PIN would open a lock. The others have such keys too.
        Kind::Lock { .. } | Kind::Command(_) | Kind::Wait(_) | Kind::Delegate(_) => fields.finish_as(Flaw::Shape),
        _ => fields.finish(),
    }
    let texts = reader.texts.into_inner();
    let weight = crate::model::workflow::weight::of_value(fields.value);
    Some(Node {
        id: id?.to_owned(),
        position,
        type_name: type_name.to_owned(),
        kind,
        edges,
        routing,
        timeout,
        has_workflow_notes,
        weight,
        texts,
    })
}

impl Reader<'_> {
    fn tags(&self) -> Vec<Text> {
        self.fields.strings("tags").into_iter().map(|tag| self.template(tag)).collect()
    }

    fn routing(&self, type_name: &str) -> Routing {
        let fields = self.fields;
        let routed = |otherwise| Routing { expressions: self.expressions(), cases: self.cases(), otherwise };
        let plain = |otherwise| Routing { otherwise, ..Routing::default() };
        match type_name {
            "agent-directive" => routed("success"),
            "condition" if fields.get("cases").is_some() => {
                if fields.get("condition").is_some() {
                    let message = "a node can't have both `condition` and `cases`";
                    fields.wrong("condition", message, "make it one more case");
                }
                fields.need("cases");
                routed("default")
            }
            "condition" => {
                let when = condition::needed(fields, "condition");
                let output = Located { at: fields.at.key("connections"), inner: "true".to_owned() };
                // A condition that didn't parse keeps its `true` edge, so that one fault doesn't cause others.
                let when = when.unwrap_or(Condition::Or(Vec::new()));
                Routing { expressions: self.expressions(), cases: vec![Case { when, output }], otherwise: "false" }
            }
            "expression" => {
                fields.need("expressions");
                Routing { expressions: self.expressions(), ..plain("default") }
            }
            "end" => plain(""),
            "lock" => plain("unlocked"),
            "wait" if fields.get("status").or(fields.get("signal")).is_none() => plain("timeout"),
            "command" | "wait" => plain("passed"),
            "teleport" | "subgraph" | "delegate" | "materialize" => plain("success"),
            _ => plain("default"),
        }
    }

    fn expressions(&self) -> Vec<Located<Statement>> {
        let parse = |Located { at, inner }: Located<String>| match Statement::parse(&inner) {
            Ok(inner) => Some(Located { at, inner }),
            Err(error) => {
                self.fields.faults.push(error.within(Flaw::Expression, &at));
                None
            }
        };
        self.fields.strings("expressions").into_iter().filter_map(parse).collect()
    }

    fn cases(&self) -> Vec<Case> {
        let case = |case: Fields<'_>| {
            let when = condition::needed(&case, "when");
            let output = case.located(case.need("output"));
            case.finish();
            Some(Case { when: when.unwrap_or(Condition::Or(Vec::new())), output: output? })
        };
        self.fields.objects("cases").into_iter().filter_map(case).collect()
    }

    fn kind(&self, type_name: &str) -> Option<Kind> {
        let fields = self.fields;
        Some(match type_name {
            "start" => {
                fields.object("initialData");
                Kind::Start
            }
            "end" => Kind::End {
                ending: fields.choice("outcome", &Ending::NAMES).unwrap_or_default(),
                output: fields.strings("finalOutput"),
            },
            "condition" | "expression" => Kind::Route,
            "agent-directive" => self.directive(None, fields.object("humanGate").map(|gate| self.gate(&gate))),
            "teleport" => self.directive(Some(fields.string(fields.need("hint")).unwrap_or_default().to_owned()), None),
            "subgraph" => Kind::Subgraph(self.subgraph()?),
            "delegate" => Kind::Delegate(Box::new(self.delegate()?)),
            "lock" => self.lock(),
            "command" => Kind::Command(Box::new(self.command())),
            "wait" => Kind::Wait(self.event()?),
            "read-note" => Kind::ReadNote {
                filter: self.note_query("filter", &["keyPattern", "keySearch"]),
                single: fields.flag("singleMode"),
                output: fields.string(fields.need("outputVariable"))?.to_owned(),
            },
            "write-note" if fields.flag("batchMode") => {
                fields.accept(&["key", "tags"]);
                let source = fields.located(fields.need("source"))?;
                let bare = source.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}")).unwrap_or(&source);
                Kind::WriteNotes { source: Located { inner: self.path(bare, &source.at)?, at: source.at } }
            }
            "write-note" => Kind::WriteNote {
                key: self.needed(fields, "key"),
                source: self.needed(fields, "source"),
                tags: self.tags(),
            },
            "upsert-note" => Kind::UpsertNote {
                key: self.needed(fields, "keyTemplate"),
                value: self.needed(fields, "value"),
                search: self.note_query("search", &["keyPattern"]),
                tags: self.tags(),
                output: fields.string("outputVariable").map(str::to_owned),
            },
            "telegram-notification" => self.telegram(),
            "user-notification" => {
                fields.accept(&["planList", "attachment", "attachProgressImage"]);
                // The last release took any value, so an unknown one is the default.
                let plan_list = match fields.get("planList").and_then(Value::as_str) {
                    Some("none") => PlanList::None,
                    Some("full") => PlanList::Full,
                    _ => PlanList::Progress,
                };
                let formats = [("plain", Markup::Plain), ("markdown", Markup::Markdown), ("html", Markup::Html)];
                let markup = fields.choice("format", &formats).unwrap_or(Markup::Plain);
                let message = self.needed(fields, "message");
                Kind::Notify(Notify { message, markup, silent: fields.flag("silent"), plan_list, telegram: None })
            }
            "materialize" => self.materialize(),
            "" => return None,
            other if other.contains('.') => {
                let message = format!("`{other}` is a Moira extension node, which flowpin doesn't run");
                fields.wrong("type", message, "replace it with an `agent-directive` that does the same work");
                return None;
            }
            other => {
                let hint = words::suggest(other, TYPES, &format!("use one of {}", words::listed(TYPES, TYPES.len())));
                fields.wrong("type", format!("unknown node type `{other}`"), hint);
                return None;
            }
        })
    }

    fn directive(&self, hint: Option<String>, gate: Option<HumanGate>) -> Kind {
        let fields = self.fields;
        let input = fields.object("inputSchema");
        let globals = input.iter().flat_map(|input| input.strings("globalInputs")).map(|name| name.inner).collect();
        Kind::Directive(Box::new(Directive {
            task: self.needed(fields, "directive"),
            criteria: self.text(fields, "completionCondition"),
            schema: input
                .as_ref()
                .map_or_else(Schema::of_nothing, |input| Schema::of_answer(input.value, self.registry)),
            has_schema: input.is_some(),
            globals,
            gate,
            hint,
        }))
    }

    fn lock(&self) -> Kind {
        let (fields, approvers) = (self.fields, self.principals("approvers", true));
        let quorum = self.positive("quorum").unwrap_or(1);
        let has_a_group = approvers.iter().any(|name| name.starts_with(GROUP));
        if !approvers.is_empty() && !has_a_group && quorum > approvers.len() {
            let message = format!("a quorum of {quorum} can't be met by {}", words::count(approvers.len(), "approver"));
            fields.wrong("quorum", message, "lower it, or name more `approvers`");
        }
        Kind::Lock { reason: self.needed(fields, "reason"), approvers, quorum }
    }

    fn gate(&self, fields: &Fields<'_>) -> HumanGate {
        let gate = HumanGate {
            label: self.text(fields, "label"),
            when: condition::optional(fields, "when"),
            notify: fields.choice("notify", &[("auto", true), ("off", false)]).unwrap_or(true),
            remind_after: fields.duration("remindAfter"),
        };
        fields.finish();
        gate
    }

    fn note_query(&self, key: &'static str, key_filters: &[&'static str]) -> NoteQuery {
        let Some(fields) = self.fields.object(key) else { return NoteQuery::default() };
        let key_parts = key_filters.iter().filter_map(|key| self.text(&fields, key)).collect();
        let query = NoteQuery { tag: self.text(&fields, "tag"), key_parts };
        fields.finish();
        query
    }

    fn telegram(&self) -> Kind {
        let fields = self.fields;
        let chat = match fields.get("chatId") {
            Some(Value::Number(id)) => {
                Some(self.template(Located { at: fields.at.key("chatId"), inner: id.to_string() }))
            }
            _ => self.text(fields, "chatId"),
        };
        let telegram = TelegramOptions {
            chat,
            reply_markup: fields.object("replyMarkup").map(|markup| markup.value.clone()),
            timeout: fields
                .typed("timeout", "a whole number of milliseconds", value::count)
                .map(|millis| Duration::from_millis(millis as u64)),
        };
        let modes = [("Markdown", Markup::Markdown), ("HTML", Markup::Html)];
        Kind::Notify(Notify {
            message: self.needed(fields, "message"),
            markup: fields.choice("parseMode", &modes).unwrap_or(Markup::Plain),
            silent: fields.flag("disableNotification"),
            plan_list: PlanList::None,
            telegram: Some(telegram),
        })
    }

    fn materialize(&self) -> Kind {
        let faults = self.fields.faults;
        let refuse = |at: &Pointer, path: &str, why: &str| {
            faults.add(Flaw::Shape, at, format!("the path `{path}` {why}"), "give each file its own relative path");
        };
        let safe = |text: Text| {
            if !text.source().is_empty()
                && let Some(why) = unsafe_path(text.source())
            {
                refuse(&text.at, text.source(), why);
            }
            text
        };
        let base = safe(self.needed(self.fields, "basePath"));
        let mut files: Vec<FileSpec> = Vec::new();
        let mut skills = Vec::new();
        for file in self.fields.objects(self.fields.need("files")) {
            if let Some(name) = file.located("skill") {
                let name = Located { inner: format!("{}{}", self.prefix, names::playbook(&name)), at: name.at };
                skills.push(SkillSpec { name, path: self.text(&file, "path").map(safe) });
                file.finish_as(Flaw::Shape);
                continue;
            }
            let path = safe(self.needed(&file, "path"));
            if files.iter().any(|other| other.path.source() == path.source()) {
                refuse(&path.at, path.source(), "is listed twice");
            }
            let from = file.located("from");
            if !matches!((&from, file.string("content")), (Some(_), None) | (None, Some(""))) {
                let hint = "name a registry variable in `from`, whose default is the body";
                file.wrong("path", "a file takes either `from` or `\"content\": \"\"`", hint);
            }
            file.finish();
            files.push(FileSpec { path, from });
        }
        Kind::Materialize { base, files, skills }
    }
}
