//! What each directive says, and what it asks for.

use std::collections::HashMap;

use serde_json::Value;

use super::prose::{Prose, Sentence, Words};
use super::schemas;
use crate::model::workflow::fault::Place;
use crate::model::workflow::model::Directive;
use crate::model::workflow::schema::options;
use crate::model::workflow::value::strings;
use crate::model::workflow::{Catalog, Node, Workflow};

pub const PERSON: &str = "user|users|human|person|пользовател*|человек*";
const MACHINE: &str = "agent*|subagent*|model|yourself|api|server*|service*|агент*|субагент*|себя|сервер*";
const ASKS: &str = "ask|asks|спроси*|запроси*|уточни*";
const OFFERS: &str = "offer|предложи";
const OPTIONS: &str = "options|choices|варианты";
const WAITS: &str = "wait|waits|waiting|await*|дожд*|жди*|подожди*|ожида*";
const UNTIL: &str = "until|пока";
const REPLY: &str = "respon*|repl*|answer*|approv*|confirm*|decision|ответ*|подтвержд*|решени*";
const SAVES: &str = "write|save|append|store|record|create|запиши*|сохрани*|допиши*|создай*";
const FILE: &str = "file|files|md|txt|json|файл*";

/// The variable that says whether a run waits for a person.
pub const MODE: &str = "operating_mode";

pub struct Step<'a> {
    /// The node's position in [`Workflow::nodes`].
    pub index: usize,
    pub node: &'a Node,
    pub directive: &'a Directive,
    pub task: Prose,
    pub cues: Cues,
    pub fields: Vec<Field<'a>>,
}

/// What a step tells the agent to do, in its own text or in a default or playbook that it includes.
#[derive(Clone, Copy, Default)]
pub struct Cues {
    pub asks_person: bool,
    pub waits_for_reply: bool,
    pub saves_file: bool,
}

/// A field of an answer.
pub struct Field<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
    terms: Prose,
}

pub fn of<'a>(catalog: &'a Catalog, workflow: &'a Workflow) -> Vec<Step<'a>> {
    // Keyed by address, so that a long text is neither hashed nor read once for each step that includes it.
    let mut included: HashMap<*const str, Cues> = HashMap::new();
    let step = |(index, node): (usize, &'a Node)| {
        let directive = node.directive()?;
        let task = Prose::of(directive.task.source());
        let references = directive.task.references();
        let defaults = references.iter().filter_map(|it| workflow.defaults.get(&it.path.root)?.value.as_str());
        let playbooks = directive.task.playbooks().filter_map(|(name, _)| Some(catalog.playbook(name)?.body.source()));
        let cues = defaults
            .chain(playbooks)
            .map(|text| *included.entry(text).or_insert_with(|| Cues::of(&Prose::of(text))))
            .fold(Cues::of(&task), Cues::with);
        let field = |(name, schema): (&'a String, _)| Field { name, schema, terms: Prose::of_name(name) };
        Some(Step { index, node, directive, task, cues, fields: directive.schema.properties().map(field).collect() })
    };
    workflow.nodes.iter().enumerate().filter_map(step).collect()
}

impl Cues {
    fn of(prose: &Prose) -> Self {
        // A sentence about asking or replying is taken to mean a person, unless it names another party.
        let is_person = |words: Words<'_>, is_implied: bool| words.has(PERSON) || is_implied && !words.has(MACHINE);
        let asks = prose.saying(ASKS).any(|it| is_person(it.words, it.words.commands(ASKS)));
        let waits = prose.saying(WAITS).any(|it| is_person(it.words, it.words.has(REPLY)));
        Self {
            asks_person: asks || prose.saying(OFFERS).any(|it| it.words.commands(OFFERS) && it.words.has(OPTIONS)),
            waits_for_reply: waits || prose.saying(UNTIL).any(|it| it.words.has(PERSON)),
            saves_file: prose.saying(SAVES).any(|it| it.words.has(FILE)),
        }
    }

    fn with(self, other: Self) -> Self {
        Self {
            asks_person: self.asks_person || other.asks_person,
            waits_for_reply: self.waits_for_reply || other.waits_for_reply,
            saves_file: self.saves_file || other.saves_file,
        }
    }
}

impl Step<'_> {
    /// Whether the answer comes from a person.
    pub fn involves_person(&self) -> bool {
        let is_theirs = |field: &Field<'_>| {
            field.is_choice() && (field.terms().has(PERSON) || field.is_approval() && self.task.words().has(PERSON))
        };
        self.directive.gate.is_some()
            || self.cues.asks_person
            || self.cues.waits_for_reply
            || self.fields.iter().any(is_theirs)
    }

    pub fn place_of(&self, sentence: &Sentence<'_>) -> Place {
        Place::Within(self.directive.task.at.clone(), sentence.span.clone())
    }

    pub fn place_of_field(&self, field: &Field<'_>) -> Place {
        let at = self.node.at().key("inputSchema");
        match self.directive.globals.iter().position(|it| it == field.name) {
            Some(index) => at.key("globalInputs").index(index).into(),
            None => Place::Key(at.key("properties").key(field.name)),
        }
    }
}

impl Field<'_> {
    /// The words of its name.
    pub fn terms(&self) -> Words<'_> {
        self.terms.words()
    }

    pub fn is(&self, kind: &str) -> bool {
        schemas::types(self.schema).any(|name| name == kind)
    }

    pub fn is_number(&self) -> bool {
        self.is("number") || self.is("integer")
    }

    pub fn is_choice(&self) -> bool {
        options(self.schema).is_some()
    }

    pub fn is_yes_or_no(&self) -> bool {
        let is_answer = |option: &Value| {
            let words = ["yes", "no", "true", "false", "pass", "fail", "passed", "failed", "да", "нет"];
            option.is_boolean() || option.as_str().is_some_and(|text| words.contains(&text.to_lowercase().as_str()))
        };
        options(self.schema).is_some_and(|options| options.len() == 2 && options.iter().all(is_answer))
    }

    /// Whether it holds someone's consent.
    pub fn is_approval(&self) -> bool {
        const CONSENT: &str = "approv*|confirm*|accept|accepted|permission|consent|proceed|одобр*|подтвер*|соглас*";
        let is_consent = |option| Prose::of_name(option).words().has(CONSENT);
        self.is_choice()
            && (self.terms().has(CONSENT) || strings(&self.schema["enum"]).any(is_consent))
            && !self.terms().has("need*|requir*")
    }

    /// Whether it holds the result of a check, as a yes or no or as a count of problems.
    pub fn is_verdict(&self) -> bool {
        const PROBLEMS: &str = "issue*|error*|problem*|fail*|violation*|defect*|ошиб*|проблем*";
        const PASSED: &str = "valid|passed|pass|passes|passing|verified|ok|correct|met|clean|валид*|пройден*";
        let terms = self.terms();
        self.is_number() && terms.has(PROBLEMS) || self.is_yes_or_no() && (terms.has(PASSED) || terms.has(PROBLEMS))
    }

    /// Whether it is a position or a count of laps that the agent has to keep.
    pub fn is_counter(&self) -> bool {
        const COUNTER: &str = "index|idx|counter|iteration|attempt|retry|retries|round|cursor|offset|current step|\
                               current page|current item|next page|next item|next step|step number|page number|\
                               счетчик*|индекс*|итераци*|попытк*";
        self.is_number()
            && self.terms().has(COUNTER)
            && !self.terms().has("max*|min*|total|limit|allowed|selected|chosen")
    }
}
