//! The types of arguments. A field's type gives its part of the schema, its fillers, and how it is read.
//!
//! Clients differ in what they can send, so objects, lists and numbers may come as text.

use serde_json::Value;

use crate::model::error::{Error, Result};
use crate::model::ids::{RunId, WorkflowId};
use crate::model::pin::{Pin, WorkflowSpec};
use crate::model::workflow::value::{self, Object};

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Text,
    /// A workflow's id, to which a stray `version` or the like is added as its pin.
    Workflow,
    /// Offered as a text, since a schema has to name one type.
    Any,
    Number,
    Flag,
    Object,
    Texts,
    OneOf(&'static [&'static str]),
}

#[derive(Clone)]
pub struct Argument {
    pub name: String,
    pub kind: Type,
    /// Empty where another action of the tool describes it.
    pub about: &'static str,
    pub is_required: bool,
}

/// What a call has for one argument.
pub struct Slot {
    pub argument: &'static Argument,
    pub given: Option<Value>,
    pub filler: Option<Value>,
}

/// A slot for each argument of an action, in the order of their declaration.
pub type Slots = std::vec::IntoIter<Slot>;

/// A field of an action: one argument, or a [`group`](super::definition::group) of them.
pub trait Field: Sized {
    fn declare(field: &str, about: &'static str, arguments: &mut Vec<Argument>);

    fn read(slots: &mut Slots) -> Result<Self>;
}

/// The type of one argument.
pub trait Typed: Sized {
    const TYPE: Type;
    /// What it is where a call leaves it out. Without one, it is required.
    const ABSENT: Option<Self> = None;
    /// Whether a filler counts as a value.
    const MAY_BE_EMPTY: bool = false;

    fn from_json(name: &str, given: Value) -> Result<Self>;
}

impl<T: Typed> Field for T {
    fn declare(field: &str, about: &'static str, arguments: &mut Vec<Argument>) {
        let mut words = field.split('_');
        let mut name = words.next().unwrap_or_default().to_owned();
        name.extend(words.map(|word| word[..1].to_uppercase() + &word[1..]));
        arguments.push(Argument { name, kind: T::TYPE, about, is_required: T::ABSENT.is_none() });
    }

    fn read(slots: &mut Slots) -> Result<Self> {
        let Slot { argument, given, filler } = slots.next().ok_or_else(|| Error::bug("an argument is not declared"))?;
        let name = &argument.name;
        if let Some(given) = given {
            return T::from_json(name, given);
        }
        let empty = filler.filter(|_| T::MAY_BE_EMPTY).and_then(|filler| T::from_json(name, filler).ok());
        empty.or(T::ABSENT).ok_or_else(|| missing(name))
    }
}

pub fn missing(name: &str) -> Error {
    Error::invalid(format!("`{name}` is required here"))
        .hint("`help` with topic `mcp` lists the arguments of each action")
}

pub fn not_both(one: &str, other: &str) -> Error {
    Error::invalid(format!("this takes `{one}` or `{other}`, not both"))
}

pub fn unpinned(WorkflowSpec { id, pin }: WorkflowSpec) -> Result<WorkflowId> {
    let hint = "name the workflow alone; an edit takes a proposal in `branch`";
    if pin.is_none() { Ok(id) } else { Err(Error::invalid("`workflowId` takes no pin here").hint(hint)) }
}

/// Reads what a text holds as JSON, or else the value itself.
fn leniently<T>(name: &str, given: &Value, kind: &str, read: impl Fn(&Value) -> Option<T>) -> Result<T> {
    let from_text = given.as_str().map(serde_json::from_str::<Value>);
    let found = from_text.as_ref().and_then(|parsed| parsed.as_ref().ok()).and_then(&read).or_else(|| read(given));
    found.ok_or_else(|| match from_text {
        Some(Err(error)) => Error::invalid(format!("`{name}` must be {kind}, and this text is not JSON: {error}")),
        _ => Error::invalid(format!("`{name}` must be {kind}, not {}", value::kind(given))),
    })
}

/// An object of settings, in which a client that can't send null sends the text.
pub fn with_nulls(mut fields: Object) -> Object {
    fields.values_mut().filter(|field| value::says_nothing(field)).for_each(|field| *field = Value::Null);
    fields
}

/// Implements [`Typed`] for types that are always required, each with its [`Type`] and how it is read.
macro_rules! typed {
    ($($type:ty: $kind:expr => $read:expr;)*) => {$(
        impl Typed for $type {
            const TYPE: Type = $kind;

            fn from_json(name: &str, given: Value) -> Result<Self> {
                let read: fn(&str, Value) -> Result<Self> = $read;
                read(name, given)
            }
        }
    )*};
}
pub(super) use typed;

typed! {
    String: Type::Text => |name, given| match given {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        other => Err(Error::invalid(format!("`{name}` must be a string, not {}", value::kind(&other)))),
    };
    RunId: Type::Text => |name, given| String::from_json(name, given).map(Self::from);
    Pin: Type::Text => |name, given| String::from_json(name, given).map(Self::from);
    WorkflowSpec: Type::Workflow => |name, given| Ok(String::from_json(name, given)?.as_str().into());
    WorkflowId: Type::Workflow => |name, given| unpinned(WorkflowSpec::from_json(name, given)?);
    usize: Type::Number => |name, given| leniently(name, &given, "a whole number from 0 up", |value| {
        value.as_f64().filter(|it| *it >= 0.0 && it.fract() == 0.0).map(|it| it as usize)
    });
    Object: Type::Object => |name, given| leniently(name, &given, "an object", |value| value.as_object().cloned());
    Vec<String>: Type::Texts => |name, given| leniently(name, &given, "a list of strings", |value| match value {
        Value::String(one) => Some(vec![one.clone()]),
        other => {
            let items = other.as_array()?.iter().filter(|item| !value::says_nothing(item) && *item != "");
            items.map(|item| item.as_str().map(str::to_owned)).collect()
        }
    });
}

impl Typed for bool {
    const TYPE: Type = Type::Flag;
    const ABSENT: Option<Self> = Some(false);

    fn from_json(name: &str, given: Value) -> Result<Self> {
        leniently(name, &given, "true or false", Value::as_bool)
    }
}

impl Typed for Value {
    const TYPE: Type = Type::Any;
    const MAY_BE_EMPTY: bool = true;

    fn from_json(_: &str, given: Value) -> Result<Self> {
        Ok(given)
    }
}

impl<T: Typed> Typed for Option<T> {
    const TYPE: Type = T::TYPE;
    const ABSENT: Option<Self> = Some(None);
    const MAY_BE_EMPTY: bool = T::MAY_BE_EMPTY;

    fn from_json(name: &str, given: Value) -> Result<Self> {
        T::from_json(name, given).map(Some)
    }
}

/// A required argument whose absence the operation answers better than [`missing`] would.
pub struct Demanded<T>(pub Option<T>);

impl<T: Typed> Field for Demanded<T> {
    fn declare(field: &str, about: &'static str, arguments: &mut Vec<Argument>) {
        T::declare(field, about, arguments);
    }

    fn read(slots: &mut Slots) -> Result<Self> {
        Field::read(slots).map(Self)
    }
}

/// For an argument whose empty value means something.
pub struct MayBeEmpty<T>(pub T);

impl<T: Typed> Typed for MayBeEmpty<T> {
    const TYPE: Type = T::TYPE;
    const MAY_BE_EMPTY: bool = true;

    fn from_json(name: &str, given: Value) -> Result<Self> {
        T::from_json(name, given).map(Self)
    }
}
