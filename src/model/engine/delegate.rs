//! A `delegate` node: the children that it offers, what the agent is told meanwhile, and how it goes on from their results.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Seal;
use super::effects::Effects;
use super::machine::{Interruption, Machine, Next};
use super::wait::{Awaited, Wait};
use crate::model::evidence::children::{ChildResult, Joined};
use crate::model::evidence::{Concluded, Conclusion, Observation};
use crate::model::ids::{RunId, WorkflowId};
use crate::model::workflow::model::{Delegate, Mapping};
use crate::model::workflow::value::{self, Object};
use crate::model::workflow::{Workflow, work};
use crate::model::{limits, words};

/// The parent's task names this many children by their ids.
const LISTED_CHILDREN: usize = 20;

/// The children of one arrival at a delegate node. Its size doesn't depend on their number. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delegation {
    /// What the ids of the children start with.
    pub id: String,
    pub workflow: WorkflowId,
    pub children: usize,
    /// How many may be open at a time.
    pub limit: usize,
    pub workers: Vec<String>,
    pub is_independent: bool,
}

/// What a child starts with. This is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inputs {
    pub variables: Object,
    /// Those that a person has approved in the parent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sealed: Vec<String>,
}

/// The inputs of a new delegation's children, which the caller stores.
#[derive(Clone, Debug)]
pub struct Offer {
    pub shared: Inputs,
    /// For each child, its item of the list, if there is a list.
    pub own: Vec<Object>,
}

impl Inputs {
    pub fn with(mut self, own: Object) -> Self {
        self.variables.extend(own);
        self
    }
}

impl Delegation {
    /// How many characters at the end of a child's id say which child it is.
    pub const POSITION_DIGITS: usize = 3;

    pub fn child(&self, position: usize) -> RunId {
        format!("{}{position:0digits$x}", self.id, digits = Self::POSITION_DIGITS).into()
    }

    pub(super) fn task(&self, parent: &str) -> String {
        let mut list: String =
            (0..self.children.min(LISTED_CHILDREN)).map(|position| format!("\n- {}", self.child(position))).collect();
        if self.children > LISTED_CHILDREN {
            list += "\n- and more, which `session` with action `execution_context` lists";
        }
        let workers = words::listed(&self.workers, 10);
        let how = if self.is_independent {
            format!(
                "Neither you nor your subagents may claim them. Tell the user that they need another token, of {workers}."
            )
        } else {
            let limit = (self.limit < self.children).then(|| format!(", at most {} at a time", self.limit));
            let others = (!self.workers.is_empty()).then(|| format!(" {workers} may claim them too."));
            format!(
                "Give each to a fresh subagent{}, and tell it: \"Call flowpin's tool `session` with action `claim` and \
                 parentExecutionId `{parent}`. Follow the run that you get to its end, and claim no other.\" That takes the \
                 next child. With a child's own id as executionId, it takes that one. Without subagents, claim and finish \
                 them yourself, one after another.{}",
                limit.unwrap_or_default(),
                others.unwrap_or_default(),
            )
        };
        format!("Wait for {self}:{list}\n\n{how}")
    }
}

impl std::fmt::Display for Delegation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let noun = if self.is_independent { "independent child run" } else { "child run" };
        write!(f, "{} of `{}`", words::count(self.children, noun), self.workflow)
    }
}

impl<'a, E: Effects> Machine<'a, E> {
    /// The wait is over from the start where the list is empty.
    pub async fn delegate(&mut self, delegate: &'a Delegate) -> Result<Wait, Interruption> {
        if self.context.run.depth >= limits::DELEGATION_DEPTH {
            let most = limits::DELEGATION_DEPTH;
            return Err(Interruption::Failed(format!("child runs are nested deeper than the limit of {most}")));
        }
        let child = self.child_of(&delegate.call)?;
        let own = match delegate.each() {
            Some(each) => self.items(each).await?,
            None => vec![Object::new()],
        };
        let variables = self.mapped_into(child, delegate.shared_inputs()).await?;
        own.iter().chain([&variables]).try_for_each(|given| self.ensure_child_takes(child, given))?;
        let delegation = Delegation {
            id: self.effects.delegation_id(),
            workflow: child.name.clone(),
            children: own.len(),
            limit: delegate.limit.unwrap_or(usize::MAX).min(own.len()),
            workers: delegate.workers.clone(),
            is_independent: delegate.is_independent,
        };
        let wait = Wait::new(Awaited::Children(Box::new(delegation)));
        if own.is_empty() {
            return Ok(Wait { observed: Some(Observation::Children(Vec::new())), ..wait });
        }
        let shared = Inputs { variables, sealed: self.sealed_targets(&delegate.call.inputs) };
        self.trail.offer = Some(Offer { shared, own });
        Ok(wait)
    }

    async fn items(&mut self, each: &Mapping) -> Result<Vec<Object>, Interruption> {
        let Some(Value::Array(items)) = self.value(&each.from).await? else {
            return Err(Interruption::Failed(format!("`each` needs a list, and `{}` is none", each.from)));
        };
        if items.len() > limits::CHILDREN {
            let (count, most) = (items.len(), limits::number(limits::CHILDREN));
            let cause = format!("`{}` has {count} items, and the limit is {most} children", each.from);
            return Err(Interruption::Failed(cause));
        }
        Ok(items.into_iter().map(|item| Object::from_iter([(each.to.root.clone(), item)])).collect())
    }

    /// The variables that the mappings would give a subgraph.
    async fn mapped_into(&mut self, child: &Workflow, mappings: &'a [Mapping]) -> Result<Object, Interruption> {
        let values = self.read_mapped(mappings).await?;
        self.open(child)?;
        let written = self.write_mapped(values).await;
        let frame = self.state.frames.pop();
        let set = frame.iter().flat_map(|frame| frame.variables.iter());
        written.map(|()| set.map(|(name, variable)| (name.to_owned(), Value::clone(&variable.value))).collect())
    }

    /// Now the parent's agent can still correct a value, which it can't once a child is claimed.
    fn ensure_child_takes(&self, child: &Workflow, variables: &Object) -> Result<(), Interruption> {
        for (name, given) in variables {
            self.spend(work::to_keep(value::size(given)))?;
            if let Some(miss) = child.registry.get(name).and_then(|it| it.mismatches_within(given, &self.meter).pop()) {
                return Err(Interruption::Failed(format!("`{}` doesn't take this as `{name}`: {miss}", child.name)));
            }
        }
        Ok(())
    }

    pub fn join(&mut self, results: Vec<ChildResult>) -> Result<Next, Interruption> {
        let (_, node) = self.here()?;
        let (stored, joined) = (json!({"results": results}), Joined { results, is_independent: node.is_independent() });
        // What was reviewed is what has passed.
        if let Some(call) = node.call().filter(|_| joined.is_independent && joined.conclusion() == Conclusion::Passed) {
            let variables = call.inputs.iter().map(|input| input.from.root.clone()).collect();
            self.seal(Seal { variables, ..Seal::default() })?;
        }
        self.spend(work::to_read(&stored))?;
        let concluded = Concluded::new(self.state.node(), joined.conclusion(), joined.summary());
        self.conclude(Concluded { children: Some(joined), ..concluded }, stored)
    }
}
