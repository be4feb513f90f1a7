//! A stored run, as the steps that would repeat it. What a rewind has undone is left out.

use super::Runs;
use crate::model::decision::{Choice, Decision};
use crate::model::engine::Input;
use crate::model::error::Result;
use crate::model::evidence::{Concluded, Conclusion};
use crate::model::rehearse::{RecordedStep, Recording};
use crate::model::run::{Event, EventKind, Run, RunStatus};
use crate::model::workflow::scenario::Action;

impl Runs {
    pub async fn recording(&self, run: &Run) -> Result<Recording> {
        self.recording_of(run, &self.store.bare_events(&run.id, 0, run.seq).await?).await
    }

    pub(super) async fn recording_of(&self, run: &Run, events: &[Event]) -> Result<Recording> {
        let mut recording = Recording {
            id: run.id.to_string(),
            workflow: run.workflow.to_string(),
            variables: <_>::default(),
            is_child: run.childhood.is_some(),
            start: RecordedStep::default(),
            steps: Vec::new(),
            completed: run.status == RunStatus::Completed,
        };
        // What the run went on from, at its next `Resumed`.
        let mut observed = None;
        for event in events.iter().filter(|event| !run.has_undone(event)) {
            let mut step = RecordedStep { seq: event.seq, trail: event.trail.clone(), notes: Vec::new() };
            for (key, version) in &step.trail.notes_read {
                step.notes.extend(self.note_as_of(run, key, *version).await?);
            }
            match &event.kind {
                EventKind::Started { variables, .. } => {
                    (recording.variables, recording.start) = (variables.clone(), step)
                }
                EventKind::Executed { report, .. } => observed = Some(Action::Command(report.clone())),
                // A handover voids what the new owner has given towards the open lock's quorum.
                EventKind::Assigned { to, .. } => {
                    let open = recording.steps.iter().rposition(|(_, step)| !step.trail.visited.is_empty());
                    let mut since = recording.steps.split_off(open.map_or(0, |at| at + 1));
                    since.retain(|(action, _)| !matches!(action, Action::Decide(decision) if decision.by == *to));
                    recording.steps.extend(since);
                }
                EventKind::Polled { checks, .. } => observed = Some(Action::Status(checks.clone())),
                kind => {
                    let mut conclusions = event.trail.conclusions.iter();
                    let action = match matches!(kind, EventKind::Resumed).then(|| conclusions.next()).flatten() {
                        Some(Concluded { signal: Some(signal), .. }) => Some(Action::Signal(signal.clone())),
                        Some(Concluded { children: Some(joined), .. }) => {
                            Some(Action::Children(joined.results.clone()))
                        }
                        Some(Concluded { conclusion: Conclusion::TimedOut, .. }) => Some(Action::Timeout),
                        Some(_) => observed.take(),
                        None => action(event),
                    };
                    // A signal that came early is sent just before the step that took it.
                    let early = conclusions.filter_map(|it| it.signal.clone()).map(Action::Signal);
                    recording.steps.extend(early.map(|signal| (signal, RecordedStep::default())));
                    recording.steps.extend(action.map(|action| (action, step)));
                }
            }
        }
        Ok(recording)
    }
}

/// What a scenario would do to have the same effect. Nothing for an event that changes neither place nor variables.
fn action(event: &Event) -> Option<Action> {
    use EventKind::*;
    Some(match &event.kind {
        // A scenario's text is read as JSON where it can be, so a text such as `42` needs its quotes.
        Stepped { input: input @ Input::Answer(answer) } if Input::answer(answer.clone()) != *input => {
            Action::Answer(answer.to_string().into())
        }
        Stepped { input: Input::Answer(answer) } => Action::Answer(answer.clone()),
        Stepped { input: Input::Teleport(id) } => Action::Teleport(id.clone()),
        // A lock that the agent had put on its own task leads nowhere.
        Unlocked { .. } if event.trail.visited.is_empty() => return None,
        Unlocked { decision, .. } => Action::Decide(decision.clone()),
        Approved { partial: true, comment, .. } => {
            Action::Decide(Decision { by: event.by.clone(), choice: Choice::Approved, remark: comment.clone() })
        }
        Declined { stopped: true, reason, .. } => {
            Action::Decide(Decision { by: event.by.clone(), choice: Choice::Declined, remark: Some(reason.clone()) })
        }
        VariablesSet { variables } => Action::SetVariables(variables.clone()),
        Started { .. }
        | Rejected { .. }
        | Executed { .. }
        | Polled { .. }
        | Signalled { .. }
        | Resumed
        | Fetched
        | Locked { .. }
        | Approved { .. }
        | Declined { .. }
        | NoteUpdated { .. }
        | Titled { .. }
        | ParentSet { .. }
        | ReminderSaved { .. }
        | QuestionAsked { .. }
        | QuestionAnswered
        | Reminded
        | Hooked { .. }
        | UserSpoke
        | StopHeld
        | Migrated { .. }
        | Rewound { .. }
        | Assigned { .. }
        | Claimed { .. }
        | Stopped { .. } => return None,
    })
}
