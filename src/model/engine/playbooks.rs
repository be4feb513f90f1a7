//! Which text of a playbook a run reads: the live one where that fits the run, and otherwise that of its own commit.
//!
//! A live text fits if it leaves nothing missing that the run's own text wouldn't. Rendering shows that exactly, also
//! for nested playbooks and for a variable that only some runs have set.

use std::collections::{BTreeMap, BTreeSet};

use super::Context;
use super::effects::Effects;
use super::machine::{Interruption, Machine, Rendered};
use crate::model::workflow::config::RemovedPlaybooks;
use crate::model::workflow::path::Path;
use crate::model::workflow::playbook::Playbook;
use crate::model::workflow::template::{RenderError, Renderer};
use crate::model::workflow::{Workflow, names};

/// The changed playbooks whose live text a rendering uses.
#[derive(Clone)]
pub enum Live {
    All,
    Only(BTreeSet<String>),
}

impl Context {
    pub(super) fn playbook(&self, name: &str, allowed: &Live) -> Option<&Playbook> {
        let own = || self.catalog.used_playbook(name);
        match (self.playbooks.used_playbook(name), allowed) {
            (Some(live), Live::Only(names)) if !names.contains(names::playbook(name)) => own().or(Some(live)),
            (Some(live), _) => Some(live),
            (None, _) if self.playbooks.config().removed_playbooks == RemovedPlaybooks::Placeholder => None,
            (None, _) => own(),
        }
    }

    /// Whether the text in use is not the run's own, and its tag may be a value that the run lacks. Only a deployed workflow
    /// that includes the text, and doesn't define the path, shows that the tag is some other tool's.
    pub(super) fn newer_text_expects(&self, name: &str, allowed: &Live, workflow: &Workflow, path: &Path) -> bool {
        let includes_it = |deployed| self.playbooks.reach(deployed).playbooks.contains(names::playbook(name));
        self.playbook(name, allowed).map(Playbook::wording) != self.catalog.playbook(name).map(Playbook::wording)
            && self.playbooks.workflow(&workflow.name).is_none_or(|it| it.defines(path) || !includes_it(it))
    }

    fn has_changed(&self, name: &str) -> bool {
        let texts = self.catalog.playbook(name).zip(self.playbooks.playbook(name));
        texts.is_some_and(|(own, live)| own.wording() != live.wording())
    }
}

impl<T> Rendered<T> {
    /// What is wrong with this rendering, and not with the one that has the run's own texts.
    fn misfit(&self, own: &Self) -> Option<String> {
        match &self.result {
            Err(error) => Some(format!("with its newest text, {error}")),
            Ok(_) => {
                let gap = self.gaps.difference(&own.gaps).next()?;
                Some(format!("its newest text reads {gap}, which this run lacks"))
            }
        }
    }
}

impl<E: Effects> Machine<'_, E> {
    /// Renders with each live playbook that fits, and notes the others in the trail.
    pub(super) async fn render_what_fits<T>(
        &mut self,
        job: &(impl Fn(&Renderer) -> Result<T, RenderError> + Sync),
    ) -> Result<Rendered<T>, Interruption> {
        let mut rendered = self.try_rendering(&Live::All, job).await?;
        let is_whole = rendered.result.is_ok() && rendered.gaps.is_empty();
        if !is_whole && rendered.playbooks.iter().any(|name| self.context.has_changed(name)) {
            let own = self.try_rendering(&Live::Only(BTreeSet::new()), job).await?;
            if own.result.is_ok() && rendered.misfit(&own).is_some() {
                rendered = Box::pin(self.admit_one_by_one(own, job)).await?;
            }
        }
        for name in rendered.playbooks.iter().filter(|name| self.context.playbooks.playbook(name).is_none()) {
            self.trail.playbook_fallbacks.insert(name.clone(), "it has been removed or renamed".to_owned());
        }
        Ok(rendered)
    }

    /// Starts from the run's own texts, and tries the live text of each changed playbook that comes up.
    async fn admit_one_by_one<T>(
        &mut self,
        own: Rendered<T>,
        job: &(impl Fn(&Renderer) -> Result<T, RenderError> + Sync),
    ) -> Result<Rendered<T>, Interruption> {
        let (mut admitted, mut misfits) = (BTreeSet::new(), BTreeMap::new());
        let mut best = None;
        loop {
            let is_untried = |name: &&String| !admitted.contains(*name) && !misfits.contains_key(*name);
            let used = &best.as_ref().unwrap_or(&own).playbooks;
            let Some(name) = used.iter().filter(is_untried).find(|name| self.context.has_changed(name)).cloned() else {
                misfits.retain(|name, _| used.contains(name));
                self.trail.playbook_fallbacks.extend(misfits);
                return Ok(best.unwrap_or(own));
            };
            let trial = self.try_rendering(&Live::Only(admitted.iter().chain([&name]).cloned().collect()), job).await?;
            if let Some(reason) = trial.misfit(&own) {
                misfits.insert(name, reason);
            } else {
                admitted.insert(name);
                best = Some(trial);
            }
        }
    }
}
