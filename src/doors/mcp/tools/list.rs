//! The `list` tool.

use super::prelude::*;
use crate::services::api::ListWorkflows;

pub static TOOL: Definition = Definition {
    name: "list",
    scope: Scope::Run,
    effect: Effect::Adds,
    description: "List the workflows, each with the version that `start` would give.",
    actions: &ACTIONS,
    has_long_replies: false,
    handle: |call, slots| Box::pin(handle(call, slots)),
};

actions! {
    List = reads("list") { search: Option<String> = "Words in the id, name or description"; page: Page }
}

async fn handle(call: &Call<'_>, slots: Slots) -> Result<Reply> {
    let Action::List { search, page } = Action::of(call, slots)?;
    let workflows = call.ask(ListWorkflows { search: search.unwrap_or_default(), explain_empty: true }).await?;
    Ok(page.or_limit(50).of_all("workflows", &workflows).into())
}
