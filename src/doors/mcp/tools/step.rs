//! The `step` tool.

use super::prelude::*;
use crate::doors::mcp::args::Demanded;
use crate::doors::wording::code_line;
use crate::model::engine::Input;
use crate::services::api::{Step, Stepped};

pub static TOOL: Definition = Definition {
    name: "step",
    scope: Scope::Run,
    effect: Effect::Adds,
    description: "Answer the current task of a run, once it is really done, and get the next one. \
                      Repeating a call is safe.",
    actions: &ACTIONS,
    has_long_replies: true,
    handle: |call, slots| Box::pin(handle(call, slots)),
};

actions! {
    Step = writes("step", "answer the task") {
        process_id: RunId = "The run's Process ID",
        attempt_id: Demanded<String> = "The task's Step attempt ID",
        input: Option<Input> = "The answer, fitting the task's Input Schema",
        teleport_to: Option<String> = "A teleport that the task lists, in place of input",
    }
}

typed! {
    Input: Type::Object => |_, given| Ok(Self::answer(given));
}

async fn handle(call: &Call<'_>, slots: Slots) -> Result<Reply> {
    let Action::Step { process_id: id, attempt_id: Demanded(attempt), input, teleport_to } = Action::of(call, slots)?;
    let answer = input.unwrap_or_else(|| Input::answer(Value::Null));
    let input = match teleport_to {
        None => answer,
        Some(node) if answer == Input::answer(Value::Null) => Input::Teleport(node),
        Some(_) => return Err(not_both("input", "teleportTo").hint("jump first, then answer")),
    };
    let strays = [call.strays.ignored.as_slice(), &call.strays.empty].concat();
    Ok(match call.ask(Step { id, input, attempt, strays }).await? {
        Stepped::Taken(text) => text.into(),
        Stepped::Rejected(code, text) => Reply::from(format!("{text}\n{}", code_line(code))).refused_if(true),
    })
}
