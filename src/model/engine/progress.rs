//! A run as its workflow's `progress` describes it to people. This is display only, so no fault in it is an error.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::bindings::OwnedView;
use super::machine::TAG;
use super::playbooks::Live;
use super::{Context, State};
use crate::model::limits::STEP_WORK;
use crate::model::words;
use crate::model::workflow::model::PlanList;
use crate::model::workflow::path::Path;
use crate::model::workflow::template::{Renderer, Template, UNDEFINED};
use crate::model::workflow::value::{items, strings};
use crate::model::workflow::work::Meter;
use crate::model::workflow::{Workflow, weight};

const LABEL_CHARS: usize = 200;
const TEXT_CHARS: usize = 1_000;
const LISTED_ITEMS: usize = 100;

/// Its JSON is public.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress {
    pub title: Option<String>,
    pub goal: Option<String>,
    pub facts: Vec<Fact>,
    /// That of the block which an open run is in, such as `Task 2/2`.
    pub active_label: Option<String>,
    #[serde(rename = "nodes")]
    pub blocks: Vec<Block>,
}

#[derive(Serialize)]
pub struct Fact {
    label: Option<String>,
    value: Option<String>,
    tone: Option<String>,
}

#[derive(Serialize)]
pub struct Block {
    id: String,
    label: String,
    state: Stage,
    /// How often the run has come into it.
    passes: usize,
    summary: Option<String>,
    details: Vec<String>,
    outcome: Option<String>,
    next: Option<String>,
    list: Option<Plan>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Stage {
    Pending,
    Active,
    /// Active, and waiting for a person.
    Waiting,
    Done,
    /// Done more than once.
    Repeated,
    Skipped,
}

#[derive(Serialize)]
struct Plan {
    done: usize,
    total: usize,
    items: Vec<PlanItem>,
}

#[derive(Serialize)]
struct PlanItem {
    title: String,
    state: Stage,
}

/// The run's own workflow, with its variables.
struct Display<'a> {
    workflow: &'a Workflow,
    renderer: Renderer,
    /// The source of the node that the run stands at. Within a subgraph, that is the node that called it.
    node: &'a Value,
}

impl Context {
    fn display(&self, state: &State, meter: &Meter) -> Option<Display<'_>> {
        let frame = state.frames.first()?;
        let workflow: &Arc<Workflow> = self.catalog.workflow(&frame.workflow)?;
        let sources = OwnedView::new(self, &Live::All, workflow, &frame.variables, meter, &HashMap::new());
        Some(Display {
            workflow,
            renderer: Renderer::new(sources, 0),
            node: workflow.source(workflow.node(&frame.node)?),
        })
    }

    pub fn has_progress(&self) -> bool {
        self.catalog.workflow(&self.run.workflow).is_some_and(|workflow| workflow.document["progress"].is_object())
    }

    /// The `title` in `progress`, once all its values are there.
    pub fn progress_title(&self, state: &State) -> Option<String> {
        self.has_progress().then(|| self.display(state, &Meter::new(STEP_WORK))?.title())?
    }

    /// What a heading calls the run: an agent's title for it, or else the one in `progress`, or else the workflow's.
    pub fn task_title(&self, state: &State) -> String {
        let of_workflow = || {
            self.display(state, &Meter::new(STEP_WORK))
                .map(|it| it.title().unwrap_or_else(|| it.workflow.title.clone()))
        };
        self.run
            .task_title
            .clone()
            .or_else(of_workflow)
            .filter(|it| !it.is_empty())
            .unwrap_or(self.run.workflow.clone())
    }

    /// `visited` are the nodes that the run has entered, in order. `waits` is none once it has ended.
    pub fn progress(&self, state: &State, visited: &[String], waits: Option<bool>) -> Option<Progress> {
        let display = self.display(state, &Meter::new(STEP_WORK)).filter(|_| self.has_progress())?;
        let progress = &display.workflow.document["progress"];
        let block_of = |id: &String| display.workflow.source(display.workflow.node(id)?)["progressNodeId"].as_str();
        let mut entered: Vec<&str> = visited.iter().filter_map(block_of).collect();
        entered.dedup();
        let sources = items(&progress["nodes"]);
        let passes_of = |block: &Value| entered.iter().filter(|id| block["id"] == **id).count();
        let furthest = sources.iter().rposition(|block| passes_of(block) > 0);
        let block = |(position, source): (usize, &Value)| {
            let passes = passes_of(source);
            let stage = match (waits, passes) {
                (Some(true), _) if display.is_in(source) => Stage::Waiting,
                (Some(false), _) if display.is_in(source) => Stage::Active,
                (Some(_), 0) if Some(position) > furthest => Stage::Pending,
                (_, 0) => Stage::Skipped,
                (_, 1) => Stage::Done,
                _ => Stage::Repeated,
            };
            display.block(source, stage, passes)
        };
        let blocks: Vec<Block> = sources.iter().enumerate().map(block).collect();
        let fact = |fact: &Value| Fact {
            label: display.text(&fact["label"], LABEL_CHARS),
            value: display.text(&fact["value"], TEXT_CHARS),
            tone: fact["tone"].as_str().map(str::to_owned),
        };
        Some(Progress {
            title: display.title(),
            goal: display.text(&progress["goal"], TEXT_CHARS),
            facts: items(&progress["facts"]).iter().map(fact).collect(),
            active_label: blocks.iter().find(|block| block.state.is_current()).map(|block| block.label.clone()),
            blocks,
        })
    }

    /// What a `user-notification` says before its message, and after it.
    pub(super) fn around_message(&self, state: &State, plan_list: PlanList, meter: &Meter) -> (String, Option<String>) {
        let display = self.display(state, meter);
        let name =
            display.as_ref().map(|it| &it.workflow.title).filter(|it| !it.is_empty()).unwrap_or(&self.run.workflow);
        let task = self.run.task_title.clone().or_else(|| display.as_ref()?.title()).or_else(|| self.run.label.clone());
        let task = task.filter(|task| task != name).map(|task| format!(": {task}")).unwrap_or_default();
        let heading = format!("{}\n{}\n\n", words::one_line(&format!("{name}{task}")), self.run.url);

        let plan = display.as_ref().filter(|_| plan_list != PlanList::None).and_then(Display::nearest_plan);
        meter.afford(
            display.map_or(0, |it| TAG * it.renderer.spent() + weight::of_value(&it.workflow.document["progress"])),
        );
        let worded = |Plan { done, total, items }| {
            let line = |PlanItem { title, state }: &PlanItem| match state {
                Stage::Done => format!("\n✓ {title}"),
                Stage::Active => format!("\n→ {title}"),
                _ => format!("\n○ {title}"),
            };
            let lines: String = items.iter().filter(|_| plan_list == PlanList::Full).map(line).collect();
            format!("\n\nPlan: {done}/{total} done{lines}")
        };
        (heading, plan.map(worded))
    }
}

impl Stage {
    fn is_current(self) -> bool {
        matches!(self, Self::Active | Self::Waiting)
    }
}

impl Display<'_> {
    fn rendered(&self, source: &Value) -> Option<String> {
        self.renderer.text(&Template::parse(source.as_str()?).0).ok().filter(|text| !text.trim().is_empty())
    }

    /// A value that the run doesn't have yet shows as `…`.
    fn text(&self, source: &Value, most_chars: usize) -> Option<String> {
        Some(words::clip(&self.rendered(source)?.replace(UNDEFINED, "…"), most_chars))
    }

    /// Nothing until all its values are there.
    fn title(&self) -> Option<String> {
        let title = self.rendered(&self.workflow.document["progress"]["title"]);
        title.filter(|title| !title.contains(UNDEFINED)).map(|title| words::clip(&title, LABEL_CHARS))
    }

    fn is_in(&self, block: &Value) -> bool {
        block["id"].is_string() && self.node["progressNodeId"] == block["id"]
    }

    fn block<'v>(&'v self, source: &'v Value, state: Stage, passes: usize) -> Block {
        let own_or = |own: &'v Value, usual: &'v Value| if state.is_current() && !own.is_null() { own } else { usual };
        let content = |key: &str| own_or(&self.node["progressActiveContent"][key], &source["content"][key]);
        let id = source["id"].as_str().unwrap_or_default().to_owned();
        let label = self.text(own_or(&self.node["progressActiveLabel"], &source["label"]), LABEL_CHARS);
        Block {
            label: label.unwrap_or_else(|| id.clone()),
            id,
            state,
            passes,
            summary: self.text(content("summary"), TEXT_CHARS),
            details: strings(content("details")).filter_map(|line| self.text(&line.into(), TEXT_CHARS)).collect(),
            outcome: self.text(content("outcome"), TEXT_CHARS),
            next: self.text(content("next"), TEXT_CHARS),
            list: self.plan(&source["list"]),
        }
    }

    /// The list of the block that the run is in, or else the first that has anything in it.
    fn nearest_plan(&self) -> Option<Plan> {
        let blocks = items(&self.workflow.document["progress"]["nodes"]);
        blocks.iter().filter(|block| self.is_in(block)).chain(blocks).find_map(|block| self.plan(&block["list"]))
    }

    fn plan(&self, list: &Value) -> Option<Plan> {
        let value = |key: &str| self.renderer.value(&Path::parse(list[key].as_str()?)?).ok().flatten();
        let count = |key: &str| value(key)?.as_f64().map(|number| number as usize);
        let all = value("items").unwrap_or_default();
        let total = count("total").unwrap_or(items(&all).len());
        let current = count("current").and_then(|current| current.checked_sub(usize::from(list["indexBase"] != 0)));
        let done = count("done").or(current).unwrap_or(0).min(total);
        let item = |(index, item): (usize, &Value)| {
            let within = list["title"].as_str().and_then(|path| item.pointer(&format!("/{}", path.replace('.', "/"))));
            let title =
                item.as_str().or_else(|| within?.as_str()).map_or(format!("Item {}", index + 1), words::one_line);
            let state = match index {
                _ if index < done => Stage::Done,
                _ if Some(index) == current => Stage::Active,
                _ => Stage::Pending,
            };
            PlanItem { title: words::clip(&title, LABEL_CHARS), state }
        };
        (total > 0).then(|| Plan {
            done,
            total,
            items: items(&all).iter().enumerate().take(LISTED_ITEMS).map(item).collect(),
        })
    }
}
