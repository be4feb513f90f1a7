//! The names that fit at a point of a text that is being typed, and so may not parse.

mod keys;
mod paths;

use std::ops::Range;

use self::paths::Moment;
use super::Index;
use crate::model::check::Locator;
use crate::model::workflow::expression::needs_braces;
use crate::model::workflow::fault::Place;
use crate::model::workflow::file::Role;
use crate::model::workflow::path::{Hyphen, is_in_name};
use crate::model::workflow::skill::INSTRUCTIONS;
use crate::model::workflow::{Catalog, File, InMemory, Workflow};

pub struct Completion {
    /// The bytes that an offer replaces: what has been typed of the name.
    pub span: Range<usize>,
    pub offers: Vec<Offer>,
}

pub struct Offer {
    pub text: String,
    pub kind: OfferKind,
    /// A type, in a word.
    pub detail: String,
    pub about: String,
}

#[derive(Clone, Copy)]
pub enum OfferKind {
    Node,
    Variable,
    Playbook,
    Workflow,
}

/// Where the cursor is.
struct Cursor<'a> {
    /// The line up to the name.
    lead: &'a str,
    keys: &'a [&'a str],
    /// The node that it is in.
    node: Option<usize>,
}

/// `file` is the catalog's file for the text: the text itself where that parses, and else its last version that did.
pub fn at(catalog: &Catalog, file: &File, text: &str, offset: usize) -> Completion {
    let before = &text[..text.floor_char_boundary(offset)];
    let lead = before.trim_end_matches(|c| is_in_name(c, Hyphen::InName) || matches!(c, '.' | '@' | '/'));
    let span = lead.len()..before.len();
    let probe = format!("{lead}x");
    let keys = if file.role == Role::Playbook { Vec::new() } else { keys::around_end(&probe) };
    let cursor = Cursor {
        lead: lead.rsplit('\n').next().unwrap_or_default(),
        keys: &keys,
        node: node_at(file, text, span.start),
    };
    let offers = match (file.workflow(), file.playbook()) {
        _ if cursor.lead.ends_with("{{playbook:") => playbooks(catalog),
        _ if cursor.lead.ends_with("{{skill:") => skills(catalog, true),
        (Some(workflow), _) => in_workflow(catalog, workflow, &cursor),
        (_, Some(playbook)) if playbook.is_template && is_in_tag(cursor.lead) => {
            let index = Index::new(catalog);
            let users = index.users_of(&playbook.name).iter();
            let mut offers: Vec<Offer> = users.flat_map(|user| paths::at(catalog, user, Moment::Any)).collect();
            offers.sort_by(|a, b| a.text.cmp(&b.text));
            offers.dedup_by(|a, b| a.text == b.text);
            offers
        }
        _ if matches!(Role::of(&file.path), Some(Role::Scenario | Role::Trial)) => {
            in_scenario_or_trial(catalog, file, &keys)
        }
        _ => Vec::new(),
    };
    Completion { span, offers }
}

/// Whether a path may start here, inside a tag of a template.
fn is_in_tag(lead: &str) -> bool {
    let Some((before, inside)) = lead.rsplit_once("{{") else { return false };
    let is_block = ["#if", "#unless", "#each", "#eq", "#neq"].contains(&inside.trim_end()) && inside.ends_with(' ');
    let is_index = !inside.contains("}}") && inside.trim_end_matches('{').ends_with('[');
    !before.ends_with('\\') && (inside.is_empty() || is_block || is_index)
}

/// The node of the file that an offset of a later text is in.
fn node_at(file: &File, text: &str, offset: usize) -> Option<usize> {
    // What was typed since lies between the part that the texts share at their start, and the one at their end.
    let shared = file.text.bytes().zip(text.bytes()).take_while(|(a, b)| a == b).count();
    let from_end = file.text.len().saturating_sub(text.len() - offset);
    let offset = if offset <= shared { offset } else { from_end.max(shared) };
    let locator = Locator::new(file);
    file.workflow()?.nodes.partition_point(|node| locator.span(&Place::Value(node.at())).start <= offset).checked_sub(1)
}

fn in_workflow(catalog: &Catalog, workflow: &Workflow, cursor: &Cursor<'_>) -> Vec<Offer> {
    let node = cursor.node.filter(|_| cursor.keys.first() == Some(&"nodes"));
    let own = |moment: fn(usize) -> Moment| paths::at(catalog, workflow, node.map_or(Moment::Any, moment));
    let child = node.and_then(|it| catalog.workflow(&workflow.nodes[it].call()?.child));
    let of_child = || child.map(|child| paths::at(catalog, child, Moment::Any)).unwrap_or_default();
    match cursor.keys {
        _ if is_in_tag(cursor.lead) => own(Moment::Before),
        ["nodes", "connections", _] => {
            let mut offers = nodes(workflow);
            offers.retain(|offer| offer.detail != "teleport");
            offers
        }
        ["nodes", "unchanged", "since"] => nodes(workflow).into_iter().filter(|it| it.detail == "command").collect(),
        [.., "allowedNodeIds"] => nodes(workflow),
        ["nodes", "files", "skill"] => skills(catalog, false),
        ["nodes", "graphId"] => workflows(catalog),
        ["nodes", "inputSchema", "globalInputs"]
        | ["nodes", "files", "from"]
        | ["runtimePolicy", "startVariables" | "externalVariableWrites"] => registry(workflow),
        ["nodes", "expressions"] => in_expression(catalog, workflow, cursor),
        ["nodes", "humanGate", .., "when" | "contextPath"] | ["nodes", "finalOutput" | "inputMapping"] => {
            own(Moment::Before)
        }
        ["nodes", .., "when" | "condition" | "contextPath"] => own(Moment::After),
        ["nodes", "each", _] => own(Moment::Before),
        ["nodes", "inputMapping", _] | ["nodes", "outputMapping" | "each"] => of_child(),
        ["nodes", "outputMapping", _] => registry(workflow),
        ["nodes", "inputSchema", "required"] => {
            let directive = node.and_then(|it| workflow.nodes[it].directive());
            let fields = directive.into_iter().flat_map(|it| it.schema.properties());
            fields.map(|(name, schema)| paths::offer(name.clone(), schema)).collect()
        }
        _ => Vec::new(),
    }
}

fn in_expression(catalog: &Catalog, workflow: &Workflow, cursor: &Cursor<'_>) -> Vec<Offer> {
    let statement = cursor.lead.rsplit(',').next().unwrap_or_default();
    if !statement.contains('=') {
        let mut targets = paths::at(catalog, workflow, Moment::Any);
        targets.retain(|offer| !offer.text.contains(['.', '-']));
        return targets;
    }
    let mut offers = paths::at(catalog, workflow, cursor.node.map_or(Moment::Any, Moment::After));
    if !statement.ends_with(['{', '[']) {
        for offer in offers.iter_mut().filter(|offer| needs_braces(&offer.text)) {
            offer.text = format!("{{{}}}", offer.text);
        }
    }
    offers
}

fn in_scenario_or_trial(catalog: &Catalog, file: &File, keys: &[&str]) -> Vec<Offer> {
    let name = file.scenario().map(|it| &it.workflow).or(file.trial().map(|it| &it.workflow));
    let tested = name.and_then(|name| catalog.workflow(name));
    match (keys, tested) {
        (["workflow"], _) => workflows(catalog),
        ([.., "start" | "expect", "node" | "visited"] | ["steps", "teleportTo"] | ["person"], Some(tested)) => {
            nodes(tested)
        }
        (["variables"] | ["steps", "set"], Some(tested)) => registry(tested),
        ([.., "start" | "expect", "variables"], Some(tested)) => paths::at(catalog, tested, Moment::Any),
        _ => Vec::new(),
    }
}

fn nodes(workflow: &Workflow) -> Vec<Offer> {
    let offers = workflow.nodes.iter().map(|node| Offer {
        text: node.id.clone(),
        kind: OfferKind::Node,
        detail: node.type_name.clone(),
        about: node.directive().map(|it| it.task.source().to_owned()).unwrap_or_default(),
    });
    offers.collect()
}

fn registry(workflow: &Workflow) -> Vec<Offer> {
    workflow.registry.iter().map(|(name, schema)| paths::offer(name.clone(), &schema.shown)).collect()
}

fn playbooks(catalog: &Catalog) -> Vec<Offer> {
    let offers = catalog.outlines(Role::Playbook).map(|playbook| Offer {
        text: if playbook.name.contains('/') { format!("@{}", playbook.name) } else { playbook.name.clone() },
        kind: OfferKind::Playbook,
        detail: "playbook".to_owned(),
        about: playbook.description.clone(),
    });
    offers.collect()
}

fn skills(catalog: &Catalog, with_files: bool) -> Vec<Offer> {
    let mut offers = Vec::new();
    for item in catalog.skill_items() {
        let Ok(file) = item.load(&InMemory) else { continue };
        let Some(skill) = file.skill() else { continue };
        let name = if file.is_imported() { format!("@{}", skill.name) } else { skill.name.clone() };
        let files =
            skill.paths().filter(|path| with_files && *path != INSTRUCTIONS).map(|path| format!("{name}/{path}"));
        let offer = |text| Offer {
            text,
            kind: OfferKind::Playbook,
            detail: "skill".to_owned(),
            about: skill.description.clone(),
        };
        offers.extend(std::iter::once(name.clone()).chain(files).map(offer));
    }
    offers
}

fn workflows(catalog: &Catalog) -> Vec<Offer> {
    let offers = catalog.outlines(Role::Workflow).map(|workflow| Offer {
        text: workflow.name.to_string(),
        kind: OfferKind::Workflow,
        detail: "workflow".to_owned(),
        about: workflow.description.clone(),
    });
    offers.collect()
}
