//! Rendering: the object that a lowered template calls for its values.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, io};

use minijinja::value::{Object, Value as Jinja};
use minijinja::{ErrorKind, State};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::print::{self, UNDEFINED};
use super::{SkillTag, Tag, TagKind, Template};
use crate::model::limits;
use crate::model::workflow::path::{Bindings, Path};
use crate::model::workflow::value::{self, Found, Variable};

/// Stands for a substituted value in a rendering that keeps values apart from the author's text.
pub(super) const SLOT: char = '\0';
/// Copying this many bytes costs as much of the budget as one tag.
const BYTES_PER_OPERATION: usize = 512;

/// Everything that a template can read.
pub trait Sources: Bindings + Send + Sync {
    fn note(&self, key: &str) -> Option<String>;
    fn playbook(&self, name: &str) -> Option<Template>;
    /// The body of a skill, or the text of one of its files.
    fn skill(&self, tag: &SkillTag) -> Option<&str>;
    /// Whether a tag of this playbook names something of the workflow's, even if it has no value yet.
    fn defines(&self, playbook: &str, path: &Path) -> bool;
    /// The template of a string that an author committed.
    fn authored(&self, text: &str) -> Template;
}

/// Something that a template asked for and didn't get.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", content = "name", rename_all = "camelCase")]
pub enum Gap {
    Variable(String),
    Note(String),
    Playbook(String),
    Skill(String),
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "the variable `{name}`"),
            Self::Note(key) => write!(f, "the note `{key}`"),
            Self::Skill(name) => write!(f, "the skill `{name}`"),
            Self::Playbook(name) => write!(f, "the playbook `{name}`"),
        }
    }
}

/// A stretch of a rendered text. Markup counts only where the author wrote it.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub text: String,
    pub authored: bool,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RenderError {
    #[error("the rendered text is larger than the limit of {}", limits::bytes(limits::RENDERED_BYTES))]
    TooLong,
    #[error("the template does more work than the limit of {} tags and loop items", limits::RENDER_OPERATIONS)]
    TooBusy,
    #[error("texts include each other deeper than the limit of {}", limits::NESTING)]
    TooDeep,
    #[error("the template could not be run: {0}")]
    Engine(String),
}

/// Renders templates against one set of sources, within one budget.
#[derive(Clone)]
pub struct Renderer(Arc<Rendering>);

/// What all the templates of one [`Renderer`] share.
struct Rendering {
    sources: Box<dyn Sources>,
    operations: AtomicUsize,
    gaps: Mutex<BTreeSet<Gap>>,
    playbooks: Mutex<BTreeSet<String>>,
    skills: Mutex<BTreeSet<String>>,
}

impl Renderer {
    /// `spent` is what earlier renderers took of the budget.
    pub fn new(sources: impl Sources + 'static, spent: usize) -> Self {
        let sources = Box::new(sources);
        Self(Arc::new(Rendering {
            sources,
            operations: spent.into(),
            gaps: <_>::default(),
            playbooks: <_>::default(),
            skills: <_>::default(),
        }))
    }

    pub fn text(&self, template: &Template) -> Result<String, RenderError> {
        self.expansion(template, None).run()
    }

    pub fn pieces(&self, template: &Template) -> Result<Vec<Piece>, RenderError> {
        let slots = Arc::new(Mutex::new(Slots::default()));
        let text = self.expansion(template, Some(slots.clone())).run()?;
        let mut values = std::mem::take(&mut slots.lock().values).into_iter();
        let pieces = text.split(SLOT).flat_map(|text| {
            let value = values.next().map(|text| Piece { text, authored: false });
            std::iter::once(Piece { text: text.to_owned(), authored: true }).chain(value)
        });
        Ok(pieces.filter(|piece| !piece.text.is_empty()).collect())
    }

    /// The value at a path, with what is authored in it expanded, so that it can travel on as plain data.
    pub fn value(&self, path: &Path) -> Result<Option<Value>, RenderError> {
        let frame = self.expansion(&Template::parse("").0, None);
        path.resolve(&frame).map(|found| frame.expanded(found)).transpose()
    }

    pub fn spent(&self) -> usize {
        self.0.operations.load(Ordering::Relaxed)
    }

    pub fn gaps(&self) -> BTreeSet<Gap> {
        self.0.gaps.lock().clone()
    }

    /// The playbooks whose text was used.
    pub fn playbooks(&self) -> BTreeSet<String> {
        self.0.playbooks.lock().clone()
    }

    /// The skills whose text was used.
    pub fn skills(&self) -> BTreeSet<String> {
        self.0.skills.lock().clone()
    }

    fn expansion(&self, template: &Template, slots: Option<Arc<Mutex<Slots>>>) -> Expansion {
        Expansion { rendering: self.0.clone(), template: template.clone(), outer: Vec::new().into(), item: None, slots }
    }
}

#[derive(Default)]
struct Slots {
    values: Vec<String>,
    bytes: usize,
}

/// The item of an `#each`, and those of the loops around it.
struct Item {
    variable: Variable,
    index: usize,
    outer: Option<Arc<Item>>,
}

/// One template while it is rendered. The lowered program knows it as `s`, and calls it for each tag.
#[derive(Clone)]
struct Expansion {
    rendering: Arc<Rendering>,
    template: Template,
    /// The templates that are being expanded around this one.
    outer: Arc<[Template]>,
    item: Option<Arc<Item>>,
    slots: Option<Arc<Mutex<Slots>>>,
}

impl Bindings for Expansion {
    fn get(&self, name: &str) -> Option<Found<'_>> {
        let mut items = std::iter::successors(self.item.as_deref(), |item| item.outer.as_deref());
        let of_item = items.find_map(|Item { variable, .. }| match name {
            "this" => Some(variable.found()),
            _ => variable.value.get(name).map(|field| Found { value: Cow::Borrowed(field), ..variable.found() }),
        });
        of_item.or_else(|| self.rendering.sources.get(name))
    }

    fn afford(&self, value: &Value) -> bool {
        self.rendering.sources.afford(value)
    }
}

impl Expansion {
    fn run(self) -> Result<String, RenderError> {
        let template = self.template.clone();
        let parsed = &*template.0;
        self.spend(1 + parsed.source.len() / BYTES_PER_OPERATION)?;
        if parsed.tags.is_empty() {
            return Ok(parsed.parts.iter().map(|part| parsed.literal(part)).collect());
        }
        let program = parsed.program.get_or_init(|| parsed.lower().map_err(|error| error.to_string()));
        let program = program.as_ref().map_err(|error| RenderError::Engine(error.clone()))?;
        let mut output = Bounded(Vec::new());
        let context = Jinja::from_object(self);
        let rendered = program.get_template("t").and_then(|lowered| lowered.render_captured_to(context, &mut output));
        match rendered {
            Ok(_) => String::from_utf8(output.0).map_err(|error| RenderError::Engine(error.to_string())),
            Err(error) if error.kind() == ErrorKind::WriteFailure => Err(RenderError::TooLong),
            Err(error) => {
                let ours = std::error::Error::source(&error).and_then(|source| source.downcast_ref().cloned());
                Err(ours.unwrap_or_else(|| RenderError::Engine(error.to_string())))
            }
        }
    }

    fn spend(&self, operations: usize) -> Result<(), RenderError> {
        let spent = self.rendering.operations.fetch_add(operations, Ordering::Relaxed) + operations;
        if spent > limits::RENDER_OPERATIONS { Err(RenderError::TooBusy) } else { Ok(()) }
    }

    fn find(&self, path: &Path) -> Result<Option<Found<'_>>, RenderError> {
        let found = path.resolve(self).filter(|found| !found.value.is_null());
        // `context.variables` copies every variable before it picks one, so it is charged for the copy.
        let copied = if path.is_all_variables() { limits::VARIABLES_BYTES / 8 } else { 0 };
        self.spend(copied / BYTES_PER_OPERATION)?;
        Ok(found)
    }

    /// Renders an authored text in place. One that is already being expanded stays as written, which ends a cycle.
    fn include(&self, template: Template, slots: Option<Arc<Mutex<Slots>>>) -> Result<String, RenderError> {
        let outer: Arc<[Template]> = self.outer.iter().chain([&self.template]).cloned().collect();
        if outer.iter().skip(1).any(|open| open.source() == template.source()) {
            return Ok(template.source().replace(SLOT, ""));
        }
        if outer.len() > limits::NESTING {
            return Err(RenderError::TooDeep);
        }
        Self { rendering: self.rendering.clone(), template, outer, item: self.item.clone(), slots }.run()
    }

    fn expanded(&self, found: Found<'_>) -> Result<Value, RenderError> {
        self.afford(&found.value).then_some(()).ok_or(RenderError::TooBusy)?;
        let mut value = found.value.into_owned();
        let mut bytes = value::size(&value);
        self.spend(bytes / BYTES_PER_OPERATION)?;
        let mut pending = if found.authored { vec![&mut value] } else { Vec::new() };
        while let Some(part) = pending.pop() {
            match part {
                Value::String(text) if text.contains("{{") => {
                    *text = self.include(self.rendering.sources.authored(text), None)?;
                    bytes += text.len();
                    if bytes > 2 * limits::RENDERED_BYTES {
                        return Err(RenderError::TooLong);
                    }
                }
                Value::Array(items) => pending.extend(items),
                Value::Object(fields) => pending.extend(fields.values_mut()),
                _ => {}
            }
        }
        Ok(value)
    }

    /// Text that didn't come from the author, on its way into the output.
    fn substitute(&self, text: String) -> Result<String, RenderError> {
        let Some(slots) = &self.slots else { return Ok(text) };
        let mut slots = slots.lock();
        slots.bytes += text.len();
        slots.values.push(text);
        if slots.bytes > limits::RENDERED_BYTES { Err(RenderError::TooLong) } else { Ok(SLOT.to_string()) }
    }

    fn gap(&self, gap: Gap, placeholder: String) -> Result<String, RenderError> {
        self.rendering.gaps.lock().insert(gap);
        self.substitute(placeholder)
    }

    fn print_value(&self, path: &Path, as_written: &str) -> Result<String, RenderError> {
        let is_list = |segments| path.resolve_segments(self, segments).is_some_and(|found| found.value.is_array());
        match self.find(path)? {
            Some(Found { value, authored: true }) if value.is_string() => {
                self.include(self.rendering.sources.authored(value.as_str().unwrap_or_default()), self.slots.clone())
            }
            Some(found) => self.substitute(print::text(&self.expanded(found)?)),
            None if path.before_braced_index().is_some_and(|segments| !is_list(segments)) => {
                self.substitute(as_written.to_owned())
            }
            None => self.gap(Gap::Variable(path.to_string()), UNDEFINED.to_owned()),
        }
    }

    fn equals(&self, path: &Path, literal: &str) -> Result<bool, RenderError> {
        Ok(match self.find(path)? {
            Some(found) => print::text(&self.expanded(found)?) == literal,
            None => literal.is_empty(),
        })
    }

    fn each(&self, path: &Path) -> Result<Jinja, RenderError> {
        let Some(found) = self.find(path)? else { return Ok(Vec::<Jinja>::new().into()) };
        self.afford(&found.value).then_some(()).ok_or(RenderError::TooBusy)?;
        let items = value::items(&found.value);
        self.spend(items.len() + value::size(&found.value) / BYTES_PER_OPERATION)?;
        let expansions = items.iter().enumerate().map(|(index, item)| {
            let variable = Variable { value: Arc::new(item.clone()), authored: found.authored };
            let item = Some(Arc::new(Item { variable, index, outer: self.item.clone() }));
            Jinja::from_object(Self { item, ..self.clone() })
        });
        Ok(expansions.collect::<Vec<_>>().into())
    }

    /// Whether the tag stands in a playbook, and is some other tool's.
    fn is_foreign(&self, tag: &Tag) -> bool {
        let Some(playbook) = &self.template.0.playbook else { return false };
        match &tag.kind {
            TagKind::Index => self.item.is_none(),
            // A block in a loop may test a field that only some of the items have.
            kind if self.item.is_some() && !matches!(kind, TagKind::Value(_)) => false,
            kind => kind
                .path()
                .is_some_and(|path| self.get(&path.root).is_none() && !self.rendering.sources.defines(playbook, path)),
        }
    }

    fn evaluate(&self, tag: &Tag) -> Result<Jinja, RenderError> {
        self.spend(1)?;
        if self.is_foreign(tag) {
            return Ok(self.template.source()[tag.span.start..tag.end].replace(SLOT, "").into());
        }
        let truthy = |path| Ok(self.find(path)?.is_some_and(|found| print::truthy(&found.value)));
        Ok(match &tag.kind {
            TagKind::Value(path) => self.print_value(path, &self.template.source()[tag.span.clone()])?.into(),
            TagKind::Index => self.item.as_ref().map_or(0, |item| item.index).into(),
            TagKind::Note(key) => {
                let key = self.include(key.clone(), None)?;
                match self.rendering.sources.note(&key) {
                    Some(text) => self.substitute(text)?.into(),
                    None => self.gap(Gap::Note(key.clone()), format!("[NOTE NOT FOUND: {key}]"))?.into(),
                }
            }
            TagKind::Playbook(name) => match self.rendering.sources.playbook(name) {
                Some(body) => {
                    self.rendering.playbooks.lock().insert(name.clone());
                    self.include(body, self.slots.clone())?.into()
                }
                None => self.gap(Gap::Playbook(name.clone()), format!("[PLAYBOOK NOT AVAILABLE: {name}]"))?.into(),
            },
            TagKind::Skill(skill) => match self.rendering.sources.skill(skill) {
                Some(text) => {
                    self.spend(text.len() / BYTES_PER_OPERATION)?;
                    self.rendering.skills.lock().insert(skill.name.clone());
                    self.substitute(text.to_owned())?.into()
                }
                None => self
                    .gap(Gap::Skill(skill.name.clone()), self.template.source()[tag.span.clone()].to_owned())?
                    .into(),
            },
            TagKind::If(path) => truthy(path)?.into(),
            TagKind::Unless(path) => (!truthy(path)?).into(),
            TagKind::Eq(path, literal) => self.equals(path, literal)?.into(),
            TagKind::Neq(path, literal) => (!self.equals(path, literal)?).into(),
            TagKind::Each(path) => self.each(path)?,
        })
    }
}

impl fmt::Debug for Expansion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Expansion")
    }
}

impl Object for Expansion {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        (key.as_str() == Some("s")).then(|| Jinja::from_dyn_object(self.clone()))
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State<'_, '_>,
        method: &str,
        args: &[Jinja],
    ) -> Result<Jinja, minijinja::Error> {
        let (tag,): (usize,) = minijinja::value::from_args(args)?;
        let Some(tag) = self.template.0.tags.get(tag) else { return Ok(Jinja::UNDEFINED) };
        if method == "is_foreign" {
            return Ok(self.is_foreign(tag).into());
        }
        self.evaluate(tag).map_err(|error| minijinja::Error::from(ErrorKind::InvalidOperation).with_source(error))
    }
}

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > limits::RENDERED_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
