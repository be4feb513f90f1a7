//! The text of a step. Clients parse its labels, so they are fixed.

use super::effects::Delivery;
use super::{Outcome, Prompt, Sent};
use crate::model::evidence::Evidence;
use crate::model::ids::CommitId;
use crate::model::words;
use crate::model::workflow::model::Ending;
use crate::model::workflow::schema::Mismatch;

const PREVIEW: &str =
    "\nPreview: this commit was never deployed. The run notifies nobody, changes no real note, and is not counted.";

const CHILD_ENDED: &str = "This was a child run, and its parent has the result already.";

/// The lines that say which run a text is about.
pub struct Header<'a> {
    pub id: &'a str,
    /// A finished run has none.
    pub attempt: Option<&'a str>,
    pub workflow: &'a str,
    pub version: &'a str,
    /// None for the work tree.
    pub commit: Option<CommitId>,
    pub is_preview: bool,
    pub evidence: Evidence,
    /// The run to return to afterwards.
    pub parent: Option<&'a str>,
    pub is_child: bool,
    /// What the agent is to be reminded of at the end.
    pub follow_ups: Vec<&'a str>,
}

impl Header<'_> {
    fn lines(&self) -> String {
        let attempt = self.attempt.map(|attempt| format!("Step attempt ID: {attempt}\n")).unwrap_or_default();
        let source = self.commit.map_or("work tree".to_owned(), |commit| format!("commit {}", commit.short()));
        let preview = if self.is_preview { PREVIEW } else { "" };
        format!("Process ID: {}\n{attempt}Workflow: {}@{} ({source}){preview}", self.id, self.workflow, self.version)
    }

    pub fn step(&self, notices: &[String], outcome: &Outcome) -> String {
        let mut parts = vec![self.lines()];
        parts.extend(notices.iter().map(|notice| format!("NOTIFICATION: {notice}")));
        match outcome {
            Outcome::Paused(prompt) => parts.extend(prompt.parts()),
            Outcome::Finished(ending, output) => {
                let verdict = match ending {
                    Ending::Success => "Workflow completed successfully",
                    Ending::Failure => {
                        "Workflow ended in failure: its goal was not reached, so don't report it as done"
                    }
                };
                parts.push(verdict.to_owned());
                if *ending == Ending::Success && !self.evidence.is_claimed() {
                    parts.push(format!("Evidence: {}", self.evidence));
                }
                if !output.is_empty() {
                    parts.push(format!("Output:\n```json\n{:#}\n```", serde_json::Value::Object(output.clone())));
                }
                if !self.follow_ups.is_empty() {
                    let lines: String = self.follow_ups.iter().map(|text| format!("\n- {text}")).collect();
                    parts.push(format!("Reminders that were saved for now. They grant no permission:{lines}"));
                }
                parts.extend(self.is_child.then(|| CHILD_ENDED.to_owned()));
                parts.extend(self.parent.map(|parent| {
                    format!("Return to the parent run {parent}: `session` with action `current_step` shows its step.")
                }));
            }
        }
        parts.join("\n\n")
    }

    pub fn rejection(&self, mismatches: &[Mismatch], schema: Option<&str>) -> String {
        let faults: String = mismatches.iter().map(|mismatch| format!("\n- {mismatch}")).collect();
        format!(
            "{}\n\nVALIDATION ERROR: the answer was not accepted, and the run is where it was.{faults}\n\n\
             Correct the answer and call `step` again.\n\n{}",
            self.lines(),
            schema_part(schema),
        )
    }
}

impl Prompt {
    pub fn parts(&self) -> Vec<String> {
        let mut parts = vec![format!("Your next task: {}", self.task)];
        parts.extend(self.criteria.as_ref().map(|criteria| format!("Success criteria: {criteria}")));
        parts.extend(self.skills.iter().map(ToString::to_string));
        parts.extend(self.time_left.map(|millis| {
            format!("Deadline: in {}. Then the run goes on by itself.", words::seconds(millis as f64 / 1_000.0))
        }));
        parts.extend(self.takes_answer.then(|| schema_part(self.schema.as_deref())));
        parts.extend(self.reminder.clone().filter(|reminder| !reminder.is_empty()));
        if !self.teleports.is_empty() {
            let lines: String = self.teleports.iter().map(|(id, hint)| format!("\n- {id}: {hint}")).collect();
            parts.push(format!("**Available Teleport Jumps** (call `step` with `teleportTo` and no `input`){lines}"));
        }
        parts
    }
}

fn schema_part(schema: Option<&str>) -> String {
    match schema {
        Some(schema) => format!("Input Schema:\n```json\n{schema}\n```"),
        None => "This step takes no data: when it is done, answer with {}.".to_owned(),
    }
}

impl Sent {
    /// What the agent is told about a notification that didn't simply go out.
    pub fn notice(&self) -> Option<String> {
        let node = &self.node;
        Some(match &self.delivery {
            Delivery::Delivered => return None,
            Delivery::Shown => format!("`{node}` would send: {}", self.text),
            Delivery::NoConfiguredChannels => format!("`{node}` sent nothing, because no channel is configured."),
            Delivery::Partial(cause) => format!("`{node}` reached only some channels: {cause}"),
            Delivery::AllFailed(cause) => format!("`{node}` failed to send its message: {cause}"),
        })
    }
}
