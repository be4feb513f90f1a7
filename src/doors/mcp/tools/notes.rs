//! The `notes` tool.

use super::prelude::*;
use crate::model::engine::{Draft, Note, NoteFilter};
use crate::services::api::{DeleteNote, GetNote, GetNoteHistory, ListNotes, SaveNote};

pub const TOOL: Definition = Definition {
    name: "notes",
    scope: Scope::Run,
    effect: Effect::Destroys,
    description: "Versioned notes that outlive a run. Workflows read and write the same notes.",
    actions: Action::TABLE,
    required: &["action"],
    arguments: &[
        &[
            ("key", Text, "1 to 100 of A-Z a-z 0-9 _ -"),
            ("value", Text, "Up to 100 KiB"),
            ("tags", Texts, "Up to 10"),
            ("tag", Text, "Only notes with this tag"),
            ("keySearch", Text, "Only keys that hold this"),
            ("version", Number, "An earlier version"),
        ],
        PAGING,
    ],
    handle: |call| Box::pin(handle(call)),
};

actions! {
    List = "list": "(tag, keySearch)",
    Get = "get": "(key, version)",
    Save = "save": "(key, value, tags)",
    Delete = "delete": "(key)",
    History = "history": "(key)",
}

async fn handle(call: &Call<'_>) -> Result<Reply> {
    let args = &call.args;
    let action = args.action()?;
    let paging @ Paging { limit, offset } = args.paging(50)?;
    Ok(Reply::from(match action {
        Action::List => {
            let filter =
                NoteFilter { tag: args.text("tag")?, key_parts: args.text("keySearch")?.into_iter().collect() };
            let page = call.ask(ListNotes { filter, limit, offset }).await?;
            paging.of_page("notes", page.items.iter().map(brief), page.total)
        }
        Action::Get => {
            let version = args.number("version")?.map(|version| version.try_into().unwrap_or(u32::MAX));
            json!(call.ask(GetNote { key: args.need("key")?, version }).await?)
        }
        Action::Save => {
            let draft =
                json!({"key": args.need("key")?, "value": args.need_value("value")?, "tags": args.texts("tags")?});
            let note = call.ask(SaveNote(Draft::from_json(&draft).map_err(Error::invalid)?)).await?;
            json!({"key": note.key, "version": note.version})
        }
        Action::Delete => {
            let key = args.need("key")?;
            call.ask(DeleteNote { key: key.clone() }).await?;
            json!({"key": key, "deleted": true})
        }
        Action::History => {
            let page = call.ask(GetNoteHistory { key: args.need("key")?, limit, offset }).await?;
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
