//! One step in progress: runs nodes until one pauses or the workflow ends.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};

use super::bindings::{JustAnswered, OwnedView, View};
use super::effects::{Delivery, Effects, ForTelegram, Notification, Unavailable};
use super::notes::Note;
use super::playbooks::Live;
use super::state::{Frame, State, Variables};
use super::{Context, Outcome, Refusal, Sent, Trail};
use crate::model::ids::WorkflowId;
use crate::model::workflow::model::{Call, Ending, Mapping, Notify, Text};
use crate::model::workflow::path::{Path, Segment};
use crate::model::workflow::template::{Gap, Piece, RenderError, Renderer};
use crate::model::workflow::value::{self, Object, Variable};
use crate::model::workflow::work::{self, Meter};
use crate::model::workflow::{Kind, Node, Workflow, names};
use crate::model::{limits, words};

/// The work of entering a node, of one rendering, and of each tag in it.
const NODE: usize = 30;
const RENDERING: usize = 100;
pub(super) const TAG: usize = 16;

/// Why a node didn't finish.
pub(super) enum Interruption {
    /// An `error` connection can take this.
    Failed(String),
    /// A command has said nothing about the work, and no `error` connection takes that.
    NotChecked(String),
    Limit(String),
    Unavailable(Unavailable),
}

impl From<Unavailable> for Interruption {
    fn from(error: Unavailable) -> Self {
        Self::Unavailable(error)
    }
}

/// What comes after a node's own work.
pub(super) enum Next {
    /// Leave the node that the innermost frame stands at, by this connection.
    Take(String),
    /// Run the node that the innermost frame stands at.
    Enter,
    Done(Outcome),
}

/// One try at rendering, which hasn't entered the trail.
pub(super) struct Rendered<T> {
    pub result: Result<T, RenderError>,
    pub gaps: BTreeSet<Gap>,
    pub playbooks: BTreeSet<String>,
    skills: BTreeSet<String>,
    /// The version of each note in it, which is 0 where there is none.
    pub notes: BTreeMap<String, u32>,
    budget_spent: usize,
}

pub(super) struct Machine<'a, E> {
    pub context: &'a Context,
    pub effects: &'a mut E,
    pub state: State,
    pub trail: Trail,
    pub written: Vec<Note>,
    /// What the notes of each scope take with those, once one has been written there.
    pub note_bytes: HashMap<Option<WorkflowId>, usize>,
    pub meter: Meter,
    pub rendered_skills: BTreeSet<String>,
    render_budget_spent: usize,
}

impl<'a, E: Effects> Machine<'a, E> {
    pub fn new(context: &'a Context, effects: &'a mut E, state: State) -> Self {
        Self {
            context,
            meter: effects.meter(),
            effects,
            state,
            trail: Trail::default(),
            written: Vec::new(),
            note_bytes: HashMap::new(),
            rendered_skills: BTreeSet::new(),
            render_budget_spent: 0,
        }
    }

    /// Counts work that is about to be done. With none, it ends a step whose last evaluation was cut short.
    pub fn spend(&self, units: usize) -> Result<(), Interruption> {
        let too_much = || format!("the step passed the limit of {} units of work", limits::number(limits::STEP_WORK));
        self.meter.afford(units).then_some(()).ok_or_else(|| Interruption::Limit(too_much()))
    }

    /// The workflow and the node that a frame stands at.
    pub fn locate(&self, frame: Option<&Frame>) -> Result<(&'a Arc<Workflow>, &'a Node), Interruption> {
        let place = frame.and_then(|frame| {
            let workflow = self.context.catalog.workflow(&frame.workflow)?;
            Some((workflow, workflow.node(&frame.node)?))
        });
        place.ok_or_else(|| Interruption::Limit("the run stands at a node that its commit doesn't have".to_owned()))
    }

    pub fn here(&self) -> Result<(&'a Arc<Workflow>, &'a Node), Interruption> {
        self.locate(self.state.frames.last())
    }

    pub fn refusal(&mut self, interruption: Interruption) -> Refusal {
        match interruption {
            Interruption::Unavailable(error) => Refusal::Unavailable(error),
            Interruption::NotChecked(cause) => Refusal::NotChecked { node: self.state.node(), cause },
            Interruption::Failed(cause) | Interruption::Limit(cause) => {
                Refusal::Failed { node: self.state.node(), cause, sent: std::mem::take(&mut self.trail.sent) }
            }
        }
    }

    pub fn set(&mut self, name: &str, variable: Variable) {
        if let Some(frame) = self.state.frames.last_mut() {
            frame.variables.set(name, variable);
        }
    }

    pub fn view<T>(&self, answer: Option<&JustAnswered>, look: impl FnOnce(&View<'_>) -> T) -> Result<T, Interruption> {
        let (workflow, _) = self.here()?;
        let none = Variables::default();
        let variables = self.state.frames.last().map_or(&none, |frame| &frame.variables);
        let seen = look(&View { run: &self.context.run, workflow, variables, answer, meter: &self.meter });
        self.spend(0).map(|()| seen)
    }

    pub async fn render<T>(
        &mut self,
        job: impl Fn(&Renderer) -> Result<T, RenderError> + Sync,
    ) -> Result<T, Interruption> {
        let rendered = self.render_what_fits(&job).await?;
        self.keep(rendered)
    }

    /// Enters a rendering into the trail.
    pub fn keep<T>(&mut self, rendered: Rendered<T>) -> Result<T, Interruption> {
        let Rendered { result, gaps, playbooks, skills, budget_spent, .. } = rendered;
        self.render_budget_spent = budget_spent;
        self.trail.gaps.extend(gaps);
        self.trail.playbooks.extend(playbooks);
        self.rendered_skills.extend(skills);
        result.map_err(|error| Interruption::Limit(error.to_string()))
    }

    /// Renders, fetching the notes that the rendering turns out to ask for.
    pub async fn try_rendering<T>(
        &mut self,
        live: &Live,
        job: &(impl Fn(&Renderer) -> Result<T, RenderError> + Sync),
    ) -> Result<Rendered<T>, Interruption> {
        let (mut notes, mut versions, mut budget_spent) = (HashMap::new(), BTreeMap::new(), self.render_budget_spent);
        loop {
            let (workflow, _) = self.here()?;
            let view = self
                .view(None, |view| OwnedView::new(self.context, live, workflow, view.variables, view.meter, &notes))?;
            let renderer = Renderer::new(view, budget_spent);
            let result = job(&renderer);
            let gaps = renderer.gaps();
            let kept: usize = gaps.iter().map(|gap| work::to_keep(gap.to_string().len())).sum();
            self.spend(RENDERING + TAG * (renderer.spent() - budget_spent + notes.len()) + kept)?;
            budget_spent = renderer.spent();
            let (known, is_rendered) = (notes.len(), result.is_ok());
            for gap in gaps.iter().filter(|_| is_rendered) {
                match gap {
                    Gap::Note(key) if !notes.contains_key(key) => {
                        if notes.len() >= limits::NOTES_PER_STEP {
                            return Err(Interruption::Limit(format!(
                                "one text reads over {} notes, the limit",
                                notes.len()
                            )));
                        }
                        let note = self.approved_note(key).await?;
                        versions.insert(key.clone(), note.as_ref().map_or(0, |note| note.version));
                        notes.insert(key.clone(), note.filter(|note| !note.deleted).map(|note| note.value.into()));
                    }
                    _ => {}
                }
            }
            if notes.len() == known {
                let playbooks = renderer.playbooks().iter().map(|name| names::playbook(name).to_owned()).collect();
                return Ok(Rendered {
                    result,
                    gaps,
                    playbooks,
                    skills: renderer.skills(),
                    notes: versions,
                    budget_spent,
                });
            }
        }
    }

    pub async fn text(&mut self, text: &Text) -> Result<String, Interruption> {
        self.render(|renderer| renderer.text(text)).await
    }

    pub async fn texts(&mut self, texts: &[Text]) -> Result<Vec<String>, Interruption> {
        if texts.is_empty() {
            return Ok(Vec::new());
        }
        self.render(|renderer| texts.iter().map(|text| renderer.text(text)).collect()).await
    }

    pub async fn value(&mut self, path: &Path) -> Result<Option<Value>, Interruption> {
        self.render(|renderer| renderer.value(path)).await
    }

    /// Stores what a node gave: under its id, and field by field as globals where the format says so.
    pub fn store(&mut self, given: Value) -> Result<(), Interruption> {
        let (workflow, node) = self.here()?;
        self.spend(2 * work::to_read(&given))?;
        let Value::Object(fields) = given else {
            self.set(&node.id, Variable::data(given));
            return Ok(());
        };
        // An authored value must never absorb an answer, or the answer would become a template.
        let earlier = self.view(None, |view| view.variables.get(&node.id).filter(|it| !it.authored).cloned())?;
        self.spend(earlier.as_ref().map_or(0, |it| work::to_read(&it.value)))?;
        let mut results = earlier.and_then(|it| it.value.as_object().cloned()).unwrap_or_default();
        results.extend(fields.clone());
        self.set(&node.id, Variable::data(results.into()));
        // Globals are set last, so that one named like the node replaces the node's results.
        for (name, field) in fields.into_iter().filter(|(name, _)| workflow.becomes_global(node, name)) {
            self.set(&name, Variable::data(field));
        }
        Ok(())
    }

    /// Runs the node's expressions, whole or not at all, and picks the connection of the first true case.
    pub fn route(&mut self, mut answer: Option<JustAnswered>) -> Result<Next, Interruption> {
        let (workflow, node) = self.here()?;
        self.spend(node.weight)?;
        if !node.routing.expressions.is_empty() {
            let mut variables = self.view(None, |view| view.variables.clone())?;
            self.spend(variables.recent())?;
            for statement in &node.routing.expressions {
                let failed =
                    |cause| Interruption::Failed(format!("`{}`: {cause}", words::clip(&statement.source, 200)));
                let view = View {
                    run: &self.context.run,
                    workflow,
                    variables: &variables,
                    answer: answer.as_ref(),
                    meter: &self.meter,
                };
                let result = statement.value.evaluate(&view);
                let result = self.spend(0).and(result.map_err(failed))?;
                let Some(target) = &statement.target else { continue };
                let miss =
                    workflow.registry.get(target).and_then(|it| it.mismatches_within(&result.value, &self.meter).pop());
                self.spend(variables.get(target).map_or(0, |replaced| work::to_read(&replaced.value)))?;
                if let Some(miss) = miss {
                    return Err(failed(format!("the result doesn't fit the schema of `{target}`: {miss}")));
                }
                answer.iter_mut().for_each(|answer| answer.give_way_to(target));
                variables.set(target, result);
                if variables.bytes() > limits::VARIABLES_BYTES {
                    return Err(Interruption::Limit(variables_too_large()));
                }
            }
            if let Some(frame) = self.state.frames.last_mut() {
                frame.variables = variables;
            }
        }
        let case = self.view(answer.as_ref(), |view| node.routing.cases.iter().find(|case| case.when.holds(view)))?;
        Ok(Next::Take(case.map_or(node.routing.otherwise, |case| &case.output).to_owned()))
    }

    /// Carries on from the result of a node's work until the step is over.
    pub async fn drive(&mut self, mut result: Result<Next, Interruption>) -> Result<Outcome, Interruption> {
        loop {
            if self.state.bytes() > limits::VARIABLES_BYTES {
                return Err(Interruption::Limit(variables_too_large()));
            }
            result = match result {
                Ok(Next::Done(outcome)) => return Ok(outcome),
                Ok(Next::Take(key)) => self.follow(&key).map(|()| Next::Enter),
                Ok(Next::Enter) if self.trail.visited.len() >= limits::NODES_PER_STEP => {
                    let most = limits::NODES_PER_STEP;
                    return Err(Interruption::Limit(format!(
                        "the step passed the limit of {most} nodes without a pause"
                    )));
                }
                Ok(Next::Enter) => {
                    let name = self.state.node();
                    self.spend(NODE + work::to_keep(name.len()) + self.here()?.1.weight)?;
                    self.trail.visited.push(name);
                    self.execute().await
                }
                Err(Interruption::Failed(cause)) => Ok(self.recover(cause)?),
                Err(interruption) => return Err(interruption),
            };
        }
    }

    fn follow(&mut self, key: &str) -> Result<(), Interruption> {
        let (workflow, node) = self.here()?;
        let edge = node.edge(key).filter(|edge| edge.target.is_some());
        let edge = edge.ok_or_else(|| Interruption::Limit(format!("the connection `{key}` leads nowhere")))?;
        self.spend(work::to_keep(key.len()))?;
        self.trail.taken.push((workflow.clone(), node.position, key.to_owned()));
        if let Some(frame) = self.state.frames.last_mut() {
            frame.node.clone_from(&edge.to);
        }
        Ok(())
    }

    /// The depth of the nearest node that has an `error` connection: the present one, or a subgraph node around it.
    pub fn frame_that_recovers(&self) -> Option<usize> {
        let recovers =
            |frame| self.locate(Some(frame)).is_ok_and(|(_, it)| it.can_take("error") && it.edge("error").is_some());
        self.state.frames.iter().rposition(recovers)
    }

    fn recover(&mut self, cause: String) -> Result<Next, Interruption> {
        let Some(depth) = self.frame_that_recovers() else { return Err(Interruption::Failed(cause)) };
        self.spend(work::to_keep(cause.len()))?;
        self.trail.failures.push(format!("{}: {cause}", self.state.node()));
        self.state.frames.truncate(depth + 1);
        if let Some(field) = self.here()?.1.error_field() {
            self.store(json!({field: cause}))?;
        }
        Ok(Next::Take("error".to_owned()))
    }

    async fn execute(&mut self) -> Result<Next, Interruption> {
        let (_, node) = self.here()?;
        let stored = match &node.kind {
            Kind::Start | Kind::Route => return self.route(None),
            Kind::Directive(_)
            | Kind::Lock { .. }
            | Kind::Materialize { .. }
            | Kind::Command(_)
            | Kind::Wait(_)
            | Kind::Delegate(_) => {
                return self.pause().await;
            }
            Kind::End { ending, output } => {
                return self.end(*ending, output.iter().map(|it| it.as_str()).collect()).await;
            }
            Kind::Subgraph(subgraph) => return self.call(subgraph).await,
            Kind::Notify(notify) => return self.notify(node, notify).await,
            Kind::Invalid => return Err(Interruption::Limit("the node is not valid".to_owned())),
            Kind::ReadNote { output, filter, single } => json!({output: self.read_notes(filter, *single).await?}),
            Kind::WriteNotes { source } => json!({"writeNoteResults": self.write_notes(source).await?}),
            Kind::WriteNote { key, source, tags } => {
                let key = self.text(key).await?;
                json!({"writeNoteResults": [self.write_note(key, source, tags).await?]})
            }
            Kind::UpsertNote { key, value, search, tags, .. } => {
                let key = self.upsert_key(search, key).await?;
                let result = self.write_note(key, value, tags).await?;
                node.fields().into_iter().map(|(name, _)| (name, result.clone())).collect()
            }
        };
        self.store(stored)?;
        self.route(None)
    }

    pub fn open(&mut self, workflow: &Workflow) -> Result<(), Interruption> {
        let start =
            workflow.start.ok_or_else(|| Interruption::Limit(format!("`{}` has no start node", workflow.name)))?;
        self.state.frames.push(Frame::at(&workflow.name, &workflow.nodes[start].id));
        Ok(())
    }

    pub fn start(&mut self, workflow: &Workflow, variables: &Object, sealed: &[String]) -> Result<Next, Interruption> {
        self.open(workflow)?;
        variables.iter().for_each(|(name, value)| self.set(name, Variable::data(value.clone())));
        self.seal_here(sealed.to_vec())?;
        Ok(Next::Enter)
    }

    pub fn child_of(&self, call: &Call) -> Result<&'a Workflow, Interruption> {
        let child = self.context.catalog.workflow(&call.child);
        Ok(child.ok_or_else(|| Interruption::Failed(format!("there is no workflow `{}`", *call.child)))?)
    }

    async fn call(&mut self, subgraph: &'a Call) -> Result<Next, Interruption> {
        if self.state.frames.len() > limits::SUBGRAPH_DEPTH {
            return Err(Interruption::Limit(format!(
                "subgraphs are nested deeper than the limit of {}",
                limits::SUBGRAPH_DEPTH
            )));
        }
        let child = self.child_of(subgraph)?;
        let (values, sealed) = (self.read_mapped(&subgraph.inputs).await?, self.sealed_targets(&subgraph.inputs));
        self.open(child)?;
        self.seal_here(sealed)?;
        self.write_mapped(values).await?;
        Ok(Next::Enter)
    }

    async fn end(&mut self, ending: Ending, output: Vec<&str>) -> Result<Next, Interruption> {
        let end = self.state.node();
        let failure = || format!("the subgraph ended in failure, at `{end}`");
        let is_subgraph = self.state.frames.len() > 1;
        match (ending, self.frame_that_recovers()) {
            (Ending::Success, _) if is_subgraph => {
                self.return_to_caller().await?;
                return self.route(None);
            }
            // Each caller without an `error` connection ends in failure too.
            (Ending::Failure, Some(depth)) => {
                while self.state.frames.len() > depth + 1 {
                    self.return_to_caller().await?;
                }
                return Err(Interruption::Failed(failure()));
            }
            _ => self.trail.failures.extend(is_subgraph.then(failure)),
        }
        let mut values = Object::new();
        for (name, path) in output.into_iter().filter_map(|name| Some((name, Path::parse(name)?))) {
            values.extend(self.value(&path).await?.map(|value| (name.to_owned(), value)));
        }
        self.trail.outcome = Some(ending);
        Ok(Next::Done(Outcome::Finished(ending, values)))
    }

    async fn return_to_caller(&mut self) -> Result<(), Interruption> {
        let (_, caller) = self.locate(self.state.frames.iter().rev().nth(1))?;
        let outputs = if let Kind::Subgraph(subgraph) = &caller.kind { &subgraph.outputs[..] } else { &[] };
        let (values, sealed) = (self.read_mapped(outputs).await?, self.sealed_targets(outputs));
        self.state.frames.pop();
        self.seal_here(sealed)?;
        self.write_mapped(values).await
    }

    /// A source without a value maps nothing, so the target keeps its default.
    pub async fn read_mapped(&mut self, mappings: &'a [Mapping]) -> Result<Vec<(&'a Path, Value)>, Interruption> {
        let mut values = Vec::new();
        for mapping in mappings {
            values.extend(self.value(&mapping.from).await?.map(|value| (&mapping.to, value)));
        }
        Ok(values)
    }

    pub async fn write_mapped(&mut self, values: Vec<(&Path, Value)>) -> Result<(), Interruption> {
        for (path, value) in values {
            let root = Path { root: path.root.clone(), segments: Vec::new() };
            let mut whole =
                if path.segments.is_empty() { Value::Null } else { self.value(&root).await?.unwrap_or_default() };
            let slot = path.segments.iter().take(limits::NESTING + 1).try_fold(&mut whole, |parent, segment| {
                let Segment::Key(key) = segment else { return None };
                if parent.is_null() {
                    *parent = json!({});
                }
                match parent {
                    Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?),
                    other => Some(other.as_object_mut()?.entry(key).or_insert(Value::Null)),
                }
            });
            *slot.ok_or_else(|| Interruption::Failed(format!("`{path}` can't be written to")))? = value;
            if value::depth(&whole) > limits::NESTING {
                return Err(Interruption::Limit(format!(
                    "`{}` is nested deeper than the limit of {}",
                    root,
                    limits::NESTING
                )));
            }
            self.set(&path.root, Variable::data(whole));
        }
        Ok(())
    }

    pub async fn send(&mut self, notification: &Notification) -> Result<Delivery, Interruption> {
        if self.trail.sent.len() >= limits::NOTIFICATIONS_PER_STEP {
            let most = limits::NOTIFICATIONS_PER_STEP;
            return Err(Interruption::Limit(format!("the step sends more notifications than the limit of {most}")));
        }
        self.spend(notification.pieces.iter().map(|piece| work::to_keep(piece.text.len())).sum())?;
        let delivery = self.effects.notify(notification).await?;
        self.trail.sent.push(Sent::new(self.state.node(), &notification.text(), delivery.clone()));
        Ok(delivery)
    }

    async fn notify(&mut self, node: &Node, notify: &Notify) -> Result<Next, Interruption> {
        let telegram = match &notify.telegram {
            Some(options) => Some(ForTelegram {
                chat: self.texts(options.chat.as_slice()).await?.pop(),
                reply_markup: options.reply_markup.clone(),
                timeout: options.timeout,
            }),
            None => None,
        };
        let mut pieces = self.render(|renderer| renderer.pieces(&notify.message)).await?;
        // A message that came out blank still fails, so that nobody gets a bare heading.
        if telegram.is_none() && pieces.iter().any(|piece| !piece.text.trim().is_empty()) {
            let (heading, plan) = self.context.around_message(&self.state, notify.plan_list, &self.meter);
            pieces.insert(0, Piece { text: heading, authored: false });
            pieces.extend(plan.map(|text| Piece { text, authored: false }));
        }
        let delivery =
            self.send(&Notification { pieces, markup: notify.markup, silent: notify.silent, telegram }).await?;
        if let Some((field, _)) = node.fields().pop() {
            self.store(json!({field: delivery.status()}))?;
        }
        let failed = matches!(delivery, Delivery::AllFailed(_)) && node.edge("error").is_some();
        Ok(Next::Take(if failed { "error" } else { "default" }.to_owned()))
    }
}

pub(super) fn variables_too_large() -> String {
    format!("the run's variables are larger than the limit of {}", limits::bytes(limits::VARIABLES_BYTES))
}
