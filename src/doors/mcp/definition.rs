//! What a tool is made of.

use std::sync::LazyLock;

use futures_util::future::BoxFuture;

use super::args::{Argument, Slots};
use super::{Call, Reply};
use crate::model::access::Scope;
use crate::model::error::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// Or it only reads, which its actions say.
    Adds,
    /// Some action deletes or replaces something.
    Destroys,
}

pub struct Definition {
    pub name: &'static str,
    /// The least scope that sees the tool. Each operation has its own besides.
    pub scope: Scope,
    pub effect: Effect,
    pub description: &'static str,
    /// With only one, the tool has no `action` argument. A first one that is named like the tool is the default.
    pub actions: &'static LazyLock<Vec<ActionInfo>>,
    /// Whether a reply may be a step or a file, which can't be paged.
    pub has_long_replies: bool,
    pub handle: for<'a> fn(&'a Call<'a>, Slots) -> BoxFuture<'a, Result<Reply>>,
}

pub struct ActionInfo {
    pub name: &'static str,
    pub about: &'static str,
    pub writes: bool,
    pub arguments: Vec<Argument>,
    /// How many of the arguments its description lists.
    pub listed: usize,
}

/// An action under the name that it has in one of the lists.
pub struct OfferedAction {
    pub name: &'static str,
    pub tool: &'static Definition,
    pub info: &'static ActionInfo,
}

/// Declares a tool's `enum Action`, whose variants hold the arguments, and its `ACTIONS`, which describe them.
///
/// A field `node_id` is the argument `nodeId`, which one action of the tool describes. An action's description lists the
/// fields before the `;`. Those after it are the ones that most of the tool's actions take.
macro_rules! actions {
    ($($variant:ident = $effect:ident($name:literal $(, $about:literal)?) {
        $($own:ident: $own_type:ty $(= $own_about:literal)?),* $(,)?
        $(; $($usual:ident: $usual_type:ty $(= $usual_about:literal)?),* $(,)?)?
    })*) => {
        enum Action {
            $($variant { $($own: $own_type,)* $($($usual: $usual_type,)*)? },)*
        }

        static ACTIONS: std::sync::LazyLock<Vec<ActionInfo>> = std::sync::LazyLock::new(|| vec![$({
            let arguments = &mut Vec::new();
            $(<$own_type>::declare(stringify!($own), concat!($($own_about)?), arguments);)*
            let listed = arguments.len();
            $($(<$usual_type>::declare(stringify!($usual), concat!($($usual_about)?), arguments);)*)?
            let (about, writes) = (concat!($($about)?), actions!(@$effect));
            ActionInfo { name: $name, about, writes, arguments: std::mem::take(arguments), listed }
        }),*]);

        impl Action {
            fn of(call: &Call<'_>, mut slots: Slots) -> Result<Self> {
                match call.action {
                    $($name => Ok(Self::$variant {
                        $($own: Field::read(&mut slots)?,)* $($($usual: Field::read(&mut slots)?,)*)?
                    }),)*
                    _ => Err(Error::bug("an action is not its tool's")),
                }
            }
        }
    };
    (@reads) => { false };
    (@writes) => { true };
}
pub(super) use actions;

/// Declares arguments that several actions take together, as a new struct or as the fields of one that exists.
macro_rules! group {
    ($(#[$doc:meta])* $vis:vis struct $name:ident { $($field:ident: $type:ty $(= $about:literal)?),* $(,)? }) => {
        $(#[$doc])*
        $vis struct $name {
            $(pub $field: $type,)*
        }
        group!(impl $name { $($field: $type $(= $about)?),* });
    };
    (impl $name:ident { $($field:ident: $type:ty $(= $about:literal)?),* $(,)? }) => {
        impl Field for $name {
            fn declare(_: &str, _: &'static str, arguments: &mut Vec<Argument>) {
                $(<$type>::declare(stringify!($field), concat!($($about)?), arguments);)*
            }

            fn read(slots: &mut Slots) -> Result<Self> {
                Ok(Self { $($field: Field::read(slots)?,)* })
            }
        }
    };
}
pub(super) use group;

impl ActionInfo {
    pub fn takes(&self, name: &str) -> bool {
        self.arguments.iter().any(|argument| argument.name == name)
    }

    /// What it does, and then its own arguments in brackets.
    pub fn description(&self) -> String {
        let own: Vec<_> = self.arguments.iter().take(self.listed).map(|argument| argument.name.as_str()).collect();
        let own = if own.is_empty() { String::new() } else { format!("({})", own.join(", ")) };
        format!("{} {own}", self.about).trim().to_owned()
    }
}

impl Definition {
    /// Those of each action, so some come several times.
    pub fn arguments(&self) -> impl Iterator<Item = &'static Argument> + use<> {
        self.actions.iter().flat_map(|action| &action.arguments)
    }
}
