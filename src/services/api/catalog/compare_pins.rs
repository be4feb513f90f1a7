//! The change between two pins, two revisions, or a proposal and where it forked.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::model::change::Comparison;
use crate::model::pin::Pin;
use crate::model::release::Unit;
use crate::model::workflow::Catalog;
use crate::services::api::prelude::*;
use crate::services::deploy::End;

pub struct ComparePins {
    /// A workflow, or `playbooks/<name>`. With one, the two ends may be its versions.
    pub name: Option<String>,
    /// By default where the branch in `to` forked, or else the deployed commit.
    pub from: Option<Pin>,
    /// By default the deployed commit.
    pub to: Option<Pin>,
}

pub struct Compared {
    /// What the name stands for.
    pub unit: Option<Unit>,
    pub from: CommitId,
    pub to: CommitId,
    /// These hold the unit, and what the change bears on.
    pub before: Arc<Catalog>,
    pub after: Arc<Catalog>,
    /// Of all files, whatever the name.
    pub comparison: Comparison,
}

impl Operation for ComparePins {
    type Output = Compared;
    const ACTION: &'static str = "comparing versions";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Compared> {
        let snapshot = app.deploy.reconciler.up_to_date().await;
        let unit = self.name.map(|name| snapshot.unit(&name));
        let commit_of = |pin: &Option<Pin>| -> Result<CommitId> {
            Ok(match (pin, &unit) {
                (None, _) => snapshot.serving()?.commit,
                (Some(pin), None) => app.repo.reader().revision(pin.as_str())?,
                (Some(pin), Some(unit)) => snapshot.locate_revision(unit, pin, caller)?.commit,
            })
        };
        let mut from = commit_of(&self.from)?;
        let to = commit_of(&self.to)?;
        if let (None, Some(pin)) = (&self.from, &self.to)
            && app.repo.reader().branch(pin.branch())? == Some(to)
        {
            from = app.repo.merge_base(from, to).unwrap_or(from);
        }
        let before = app.deploy.site.catalogs.inventory(from).await?;
        let after = app.deploy.site.catalogs.inventory(to).await?;
        if let Some(unit) = unit.as_ref().filter(|unit| !unit.is_in(&before) && !unit.is_in(&after)) {
            let names: BTreeSet<&str> = before.workflow_names().chain(after.workflow_names()).collect();
            let message = format!("neither commit has `{}`", words::clip(&unit.key(), 100));
            return Err(Error::not_found(message).hint(words::suggest_or_list(&unit.id, names)));
        }
        let comparison = app.deploy.compare(from, End { inventory: &after, commit: Some(to) }).await?;
        let sides = [(&before, &after), (&after, &before)].map(|(own, other)| {
            (own, own.affected(other).into_iter().chain(unit.as_ref().and_then(|unit| unit.item(own))).collect())
        });
        let [before, after] = Catalog::load_together(sides, &app.repo)?;
        Ok(Compared { unit, from, to, before, after, comparison })
    }
}
