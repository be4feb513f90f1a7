//! A `wait` node, and how any node goes on from what was observed.

use serde_json::{Value, json};

use super::Context;
use super::effects::Effects;
use super::machine::{Interruption, Machine, Next};
use super::wait::{Awaited, Wait};
use crate::model::evidence::children::ChildOutcome;
use crate::model::evidence::status::{self, StatusQuery};
use crate::model::evidence::{Concluded, Conclusion, Evidence, Observation};
use crate::model::ids::CommitId;
use crate::model::words;
use crate::model::workflow::Kind;
use crate::model::workflow::checks::Event;
use crate::model::workflow::value::Variable;

impl Context {
    /// Who may send the run a signal of this name, which is anyone if the list is empty. It fails if no node waits for one.
    pub fn senders_of(&self, signal: &str) -> Result<Vec<String>, String> {
        let own = self.catalog.workflow(&self.run.workflow);
        let family =
            own.into_iter().chain(own.into_iter().flat_map(|it| self.catalog.reach(it).workflows.into_values()));
        let waits = family.flat_map(|workflow| &workflow.nodes).filter_map(|node| match &node.kind {
            Kind::Wait(Event::Signal { name, senders }) => Some((name.as_str(), senders)),
            _ => None,
        });
        let (fitting, others): (Vec<_>, Vec<_>) = waits.partition(|(name, _)| *name == signal);
        if fitting.is_empty() {
            let hint = words::suggest_or_list(signal, others.into_iter().map(|(name, _)| name));
            return Err(format!("no node of this run waits for a signal `{}`; {hint}", words::clip(signal, 100)));
        }
        let is_open_to_all = fitting.iter().any(|(_, senders)| senders.is_empty());
        Ok(fitting.into_iter().filter(|_| !is_open_to_all).flat_map(|(_, senders)| senders.clone()).collect())
    }
}

impl<E: Effects> Machine<'_, E> {
    /// The wait is over from the start if its signal has come early.
    pub async fn await_event(&mut self, event: &Event) -> Result<Wait, Interruption> {
        Ok(match event {
            Event::Time => Wait::new(Awaited::Time),
            Event::Signal { name, senders } => {
                let observed = self.state.signals.take(name, senders).map(Observation::Signal);
                // Straight after a signal, the same one again can only be a repeat.
                let mut taken = self.trail.conclusions.iter().filter_map(|it| it.signal.as_ref());
                if observed.is_none() && !taken.any(|signal| signal.name == *name) {
                    self.state.signals.expect_anew(name);
                }
                Wait { observed, ..Wait::new(Awaited::Signal { name: name.clone(), senders: senders.clone() }) }
            }
            Event::Status { repository, commit, names } => {
                if !self.effects.has_forge() {
                    self.trail.lacked_forge = true;
                    let cause =
                        "the daemon has no forge to ask for a status; that takes `serve --follow URL --forge KIND`";
                    return Err(Interruption::Failed(cause.to_owned()));
                }
                let given = self.text(commit).await?;
                // A branch could move, and would let the agent's text choose a route of the forge's API.
                let commit = CommitId::parse(given.trim()).ok_or_else(|| {
                    Interruption::Failed(format!(
                        "`status.commit` gives {:?}, which is no full hash",
                        words::clip(&given, 100)
                    ))
                })?;
                let query = StatusQuery { repository: repository.clone(), commit, names: names.clone() };
                let awaited = Awaited::Status { query, checks: Vec::new(), trouble: None };
                Wait { until: Some(self.context.now), ..Wait::new(awaited) }
            }
        })
    }

    /// Leaves the node by the connection that the observation calls for.
    pub fn observe(&mut self, awaited: &Awaited, observed: Observation) -> Result<Next, Interruption> {
        let (node, timeout) = (self.state.node(), self.here()?.1.timeout.unwrap_or_default());
        let concluded = |conclusion, detail| Concluded::new(node, conclusion, detail);
        let (results, seen) = match (awaited, &observed) {
            (Awaited::Status { query, .. }, Observation::Status(checks))
            | (Awaited::Status { query, checks, .. }, _) => {
                (json!({"commit": query.commit, "checks": query.pick(checks)}), awaited.last_seen())
            }
            _ => (json!({}), None),
        };
        match observed {
            Observation::Command(report) => self.conclude_command(&report),
            Observation::Status(checks) => {
                let conclusion = status::conclusion(&checks).unwrap_or(Conclusion::Failed);
                self.conclude(concluded(conclusion, status::summary(&checks)), results)
            }
            Observation::Signal(signal) => {
                let results = json!({"by": signal.by, "data": signal.data});
                let concluded =
                    concluded(Conclusion::of(!signal.failed), format!("{} sent `{}`", signal.by, signal.name));
                self.conclude(Concluded { signal: Some(signal), ..concluded }, results)
            }
            Observation::Children(results) => self.join(results),
            Observation::Timeout if let Awaited::Children(delegation) = awaited => {
                self.join(vec![ChildOutcome::Timeout.into(); delegation.children])
            }
            Observation::Timeout => {
                let seen = seen.map(|seen| format!(", with {seen}")).unwrap_or_default();
                let detail = format!("its `timeout` of {} is over{seen}", humantime::format_duration(timeout));
                self.conclude(concluded(Conclusion::TimedOut, detail), results)
            }
        }
    }

    /// The results replace those of an earlier lap whole, so that no pass outlives the node's next run.
    pub fn conclude(&mut self, concluded: Concluded, results: Value) -> Result<Next, Interruption> {
        let (workflow, node) = self.here()?;
        let Concluded { conclusion, detail, .. } = concluded.clone();
        if node.has_own_results() && !workflow.declares(&node.id)
            || node.evidence().is_some()
            || node.delegate().is_some()
        {
            self.set(&node.id, Variable::data(results));
        }
        self.state.wait = None;
        self.trail.conclusions.push(concluded);
        if let Some(evidence) = node.evidence().filter(|_| conclusion == Conclusion::Passed) {
            self.state.rest_on(evidence);
        }
        match conclusion {
            Conclusion::NotChecked if self.frame_that_recovers().is_none() => Err(Interruption::NotChecked(detail)),
            Conclusion::NotChecked => Err(Interruption::Failed(detail)),
            _ => Ok(Next::Take(conclusion.connection().unwrap_or(node.routing.otherwise).to_owned())),
        }
    }

    /// From its arrival at a command, a status or a signal, a run has nothing but that node to show for itself.
    pub fn begin_check(&mut self) -> Result<(), Interruption> {
        let (_, node) = self.here()?;
        if node.evidence().is_some() {
            self.state.rest_on(Evidence::Claimed);
        }
        Ok(())
    }
}

pub fn waiting_task(awaited: &Awaited, event: &str, run: &str) -> String {
    let task = match awaited {
        Awaited::Status { .. } => {
            let seen = awaited.last_seen().map(|seen| format!(" So far: {seen}.")).unwrap_or_default();
            format!("Wait for {event}. The forge knows a commit only once it is pushed.{seen}")
        }
        Awaited::Children(delegation) => delegation.task(run),
        _ => format!("Wait for {event}."),
    };
    format!(
        "{task}\n\nNo answer ends this wait: the run goes on by itself. `lock` with action `wait` returns \
         once it has. Or tell the user and leave, and come back with `session` action `current_step`."
    )
}
