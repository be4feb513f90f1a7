//! The `notes` tool.

use super::prelude::*;
use crate::model::engine::{Draft, Note, NoteFilter};
use crate::services::api::{DeleteNote, GetNote, GetNoteHistory, ListNotes, SaveNote};

pub static TOOL: Definition = Definition {
    name: "notes",
    scope: Scope::Run,
    effect: Effect::Destroys,
    description: "Versioned notes that outlive a run. Workflows read and write the same notes.",
    actions: &ACTIONS,
    has_long_replies: false,
    handle: |call, slots| Box::pin(handle(call, slots)),
};

actions! {
    List = reads("list") {
        tag: Option<String> = "Only notes with this tag", key_search: Option<String> = "Only keys that hold this"; page: Page
    }
    Get = reads("get") {
        key: String = "1 to 100 of A-Z a-z 0-9 _ -", version: Option<usize> = "An earlier version"; offset: Option<usize>
    }
    Save = writes("save") { key: String, value: Value = "Up to 100 KiB", tags: Option<Vec<String>> = "Up to 10" }
    Delete = writes("delete") { key: String }
    History = reads("history") { key: String; page: Page }
}

async fn handle(call: &Call<'_>, slots: Slots) -> Result<Reply> {
    Ok(Reply::from(match Action::of(call, slots)? {
        Action::List { tag, key_search, page } => {
            let paging @ Paging { limit, offset } = page.or_limit(50);
            let filter = NoteFilter { workflow: None, tag, key_parts: key_search.into_iter().collect() };
            let page = call.ask(ListNotes { filter, limit, offset }).await?;
            paging.of_page("notes", page.items.iter().map(brief), page.total)
        }
        Action::Get { key, version, offset } => {
            let version = version.map(|version| version.try_into().unwrap_or(u32::MAX));
            let note = call.ask(GetNote { key, version }).await?;
            let (part, next) = text_page(&note.value, offset);
            let advice = "This is only a part of the value: repeat the call with that offset.";
            joined(
                Note { value: part.to_owned(), ..note },
                next.map(|next| json!({"nextOffset": next, "next": advice})),
            )
        }
        Action::Save { key, value, tags } => {
            let draft = Draft::from_json(&json!({"key": key, "value": value, "tags": tags})).map_err(Error::invalid)?;
            let note = call.ask(SaveNote(draft)).await?;
            json!({"key": note.key, "version": note.version})
        }
        Action::Delete { key } => {
            call.ask(DeleteNote { key: key.clone() }).await?;
            json!({"key": key, "deleted": true})
        }
        Action::History { key, page } => {
            let paging @ Paging { limit, offset } = page.or_limit(50);
            let page = call.ask(GetNoteHistory { key, limit, offset }).await?;
            paging.of_page("versions", page.items.iter().map(brief), page.total)
        }
    }))
}

fn brief(Note { key, value, tags, version, updated_at, deleted, .. }: &Note) -> Value {
    json!({
        "key": key,
        "version": version,
        "tags": tags,
        "size": value.len(),
        "preview": words::clip(value, 120),
        "updatedAt": updated_at,
        "deleted": deleted,
    })
}
