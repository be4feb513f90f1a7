//! The `playbooks` tool.

use std::time::Duration;

use super::prelude::*;
use super::writing;
use crate::adapters::threads::heavy;
use crate::model::edit::playbook::PlaybookEdit;
use crate::model::edit::{Destination, Edit};
use crate::model::pin::{PlaybookSpec, Target};
use crate::model::release::Unit;
use crate::model::workflow::names;
use crate::services::api::{ListPlaybooks, ReadPlaybook};

pub static TOOL: Definition = Definition {
    name: "playbooks",
    scope: Scope::Author,
    effect: Effect::Destroys,
    description: "Markdown that workflows include with {{playbook:name}}. Every write is a checked commit.",
    actions: &ACTIONS,
    has_long_replies: false,
    handle: |call, slots| Box::pin(heavy(handle(call, slots))),
};

actions! {
    List = reads("list", "all of them") { ; page: Page }
    Get = reads("get") {
        name: Name = "<name> or @<owner>/<name>", version: Option<Pin> = "A version, commit or branch"; offset: Option<usize>
    }
    Save = writes("save") {
        name: Name, content: String = "The whole text", description: Option<String> = "One line on what it is for";
        destination: Destination
    }
    Delete = writes("delete") { name: Name; destination: Destination }
    History = reads("history") { name: Name; page: Page }
    Compare = reads("compare") {
        name: Name, from: Pin = "The older version", to: Option<Pin> = "The newer version; default: deployed";
        offset: Option<usize>
    }
    Restore = writes("restore") { name: Name, version: Pin; destination: Destination }
}

struct Name(String);

typed! {
    Name: Type::Text => |name, given| Ok(Self(names::playbook(&String::from_json(name, given)?).to_owned()));
}

async fn handle(call: &Call<'_>, slots: Slots) -> Result<Reply> {
    let read = |name: &str, pin| call.ask(ReadPlaybook(PlaybookSpec { id: name.to_owned(), pin }));
    Ok(Reply::from(match Action::of(call, slots)? {
        Action::List { page } => page.or_limit(100).of_all("playbooks", &call.ask(ListPlaybooks).await?),
        Action::Get { name: Name(name), version, offset } => {
            let found = read(&name, version).await?;
            let (content, next) = text_page(&found.body, offset);
            json!({
                "name": name,
                "version": found.version,
                "commit": found.commit,
                "description": found.description,
                "usedBy": found.used_by,
                "content": content,
                "nextOffset": next,
            })
        }
        Action::Save { name: Name(name), content, description, destination } => {
            writing::commit(call, Edit::Playbook(PlaybookEdit::Save { name, content, description }), destination)
                .await?
        }
        Action::Delete { name: Name(name), destination } => {
            writing::commit(call, Edit::Playbook(PlaybookEdit::Delete { name }), destination).await?
        }
        Action::History { name: Name(name), page } => writing::history(call, Unit::playbook(&name).key(), page).await?,
        Action::Compare { name: Name(name), from, to, offset } => {
            let (before, after) = (read(&name, Some(from)).await?, read(&name, to).await?);
            let lines =
                similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&before.body, &after.body);
            let diff =
                lines.unified_diff().missing_newline_hint(false).header(&before.version, &after.version).to_string();
            json!({"name": name, "from": before.version, "to": after.version, "diff": long_text(&diff, offset)})
        }
        Action::Restore { name: Name(name), version: pin, destination } => {
            writing::roll_back(call, Target { name: Some(Unit::playbook(&name).key()), pin }, false, destination)
                .await?
        }
    }))
}
