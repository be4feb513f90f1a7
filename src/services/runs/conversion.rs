//! The part of the migration to format 3 that needs the repository: finding what each older event changed.
//!
//! The engine takes the recorded steps again. Its states are stored only if the last one has every value that the run has.

use super::Runs;
use crate::adapters::threads::heavy;
use crate::model::engine::Cause;
use crate::model::engine::{Context, Delivery};
use crate::model::error::{Error, Result};
use crate::model::ids::RunId;
use crate::model::rehearse::{CapturedEffects, RecordedStep, Sandbox};
use crate::model::run::{Event, EventKind, Run, StateLog, fit};
use crate::model::workflow::Workflow;
use crate::model::workflow::scenario::Action;
use crate::model::workflow::value::Object;

const RUNS_AT_ONCE: usize = 100;

impl Runs {
    /// It never returns. A run that can't be converted is tried again at the next start, and when it is to be rewound.
    pub async fn convert_all(&self) {
        let mut last = RunId::from("");
        while let Ok(runs) = self.store.unconverted_runs(&last, RUNS_AT_ONCE).await
            && !runs.is_empty()
        {
            for id in runs {
                if let Err(error) = heavy(self.convert(&id)).await {
                    tracing::info!(run = %id, cause = error.message, "a run can't be rewound to before the upgrade");
                }
                last = id;
            }
        }
        std::future::pending().await
    }

    /// Does nothing for a run that needs no conversion.
    pub async fn convert(&self, id: &RunId) -> Result<()> {
        let Some((last, run)) = self.store.unconverted_before(id).await?.zip(self.store.run(id).await?) else {
            return Ok(());
        };
        let events = self.store.bare_events(id, 0, last).await?;
        let recording = self.recording_of(&run, &events).await?;
        let present = self.context(&run).await?.catalog;
        let present = present.workflow(&run.workflow).map(|workflow| &**workflow);
        let up_to = |seq: i64| &events[..events.partition_point(|event| event.seq <= seq)];
        let (mut log, mut converted) = (StateLog::default(), Vec::new());
        let mut latest: Option<Sandbox> = None;
        let mut steps = vec![(None, &recording.start)];
        steps.extend(recording.steps.iter().map(|(action, step)| (Some(action), step)));
        for (action, step) in steps {
            let context = self.context_of_last(&run, present, up_to(step.seq)).await?;
            let again = |context| repeat(latest.as_ref().zip(action), &recording.variables, step, context);
            let mut sandbox = again(context.clone())?;
            // A step's time is a little before its event's. It shows only in the notes that the step saved.
            if let Some(saved) = sandbox.trail.notes_saved.first().and_then(|key| sandbox.effects.notes.get(key))
                && let Some(stored) = self.note_as_of(&run, &saved.key, saved.version).await?
            {
                sandbox = again(Context { now: stored.updated_at, ..context })?;
            }
            let before = latest.map(|it| it.state).unwrap_or_default();
            let change = log.append(step.seq, &before, &mut sandbox.state, !step.trail.visited.is_empty());
            if let Some(mut event) = up_to(step.seq).last().cloned() {
                event.trail.notes_saved = sandbox.trail.notes_saved.clone();
                converted.push((event, change));
            }
            latest = Some(sandbox);
        }
        let stored = self.store.state_at(id, last).await?;
        if !latest.zip(stored).is_some_and(|(repeated, stored)| repeated.state.has_variables_of(&stored)) {
            return Err(Error::refused("the recorded answers now give other values than the run has"));
        }
        Ok(self.store.complete_conversion(id, &converted).await?)
    }

    /// The commit, the playbooks and the time that the last of the events had. `present` is the run's workflow as it is now.
    async fn context_of_last(&self, run: &Run, present: Option<&Workflow>, events: &[Event]) -> Result<Context> {
        let event = events.last().ok_or_else(|| Error::refused("the first entry is missing"))?;
        let moved_to = |event: &Event| match event.kind {
            EventKind::Started { commit, .. } | EventKind::Migrated { commit, .. } => Some(commit),
            _ => None,
        };
        let (catalogs, commit) =
            (&self.deploy.site.catalogs, events.iter().rev().find_map(moved_to).unwrap_or(run.commit));
        let inventory = catalogs.inventory(commit).await?;
        let names = present.map_or(&[][..], |workflow| &workflow.names);
        let name = names
            .iter()
            .find(|name| inventory.workflow_outline(name).is_some())
            .map_or(&*run.workflow, |it| it.as_str());
        let mut context = Context { now: event.at, ..self.context_at(run, commit, name).await? };
        // A force-push may have taken the playbooks' commit away. Their texts matter only where one went into a variable.
        if let Some(playbooks) = event.playbooks_commit.filter(|_| !event.playbooks.is_empty())
            && let Ok(both) = catalogs.workflow_in_both(commit, playbooks, name).await
        {
            [context.catalog, context.playbooks] = both;
        }
        Ok(context)
    }
}

/// Takes a step from where the one before has led. Without one before, it is the start, with these variables.
fn repeat(
    from: Option<(&Sandbox, &Action)>,
    variables: &Object,
    step: &RecordedStep,
    context: Context,
) -> Result<Sandbox> {
    let mut effects = CapturedEffects::new(Delivery::Delivered);
    step.prepare(&mut effects);
    let taken = match from {
        None => Sandbox::start_in(context, Cause::Start(variables), effects),
        Some((earlier, action)) => {
            let state = fit::renamed(earlier.state.clone(), &context.catalog);
            let mut sandbox = Sandbox { context, effects, state, ..earlier.clone() };
            sandbox.act(action).map(|()| sandbox)
        }
    };
    let how = match taken {
        Ok(sandbox) if let Some(detour) = step.detour(&sandbox) => format!("it {detour}"),
        Ok(sandbox) => return Ok(sandbox),
        Err(refusal) => refusal.to_string(),
    };
    Err(Error::refused(format!("entry {} doesn't repeat: {how}", step.seq)))
}
