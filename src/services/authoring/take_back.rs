//! Taking back a tip whose files pass a limit together. Nothing can read those, so no edit can be made on top of them.

use super::land::{self, NewCommit};
use super::{Authoring, Terms, ensure_expected};
use crate::model::error::{Code, Error, Next, Result};
use crate::model::ids::CommitId;
use crate::model::workflow::file::{FILES, FOLDERS};
use crate::services::deploy::Moved;

impl Authoring {
    /// Where the tip is such a one, commits flowpin's folders and files as they are live, and gives a notice of that.
    pub async fn take_back_excess(&self, terms: &Terms<'_>, is_confirmed: bool) -> Result<Option<String>> {
        let (site, branch) = (&self.deploy.site, &self.settings.branch);
        let attempt = || async {
            let turn = site.repo.take_turn()?;
            let snapshot = self.deploy.reconciler.reconcile().await.untroubled()?;
            let Some((tip, live)) = snapshot.tip.zip(snapshot.head().deployed.as_ref()) else { return Ok(Some(None)) };
            if !site.catalogs.inventory(tip).await.is_err_and(|error| error.code == Code::OverLimit) {
                return Ok(Some(None));
            }
            ensure_expected(tip, terms.destination.expected_commit.as_deref())?;
            if !is_confirmed || terms.destination.dry_run {
                let message =
                    "the tip passes a limit, so this first takes back all in flowpin's folders that never went live";
                return Err(Error::refused(message).code(Code::NeedsConfirmation).next(Next::Confirm));
            }
            let paths: Vec<String> = FOLDERS.iter().chain(&FILES).map(|name| site.repo.project().join(name)).collect();
            land::ensure_clean(&site.repo, branch, &paths)?;
            let [refused, served] = [tip, live.commit].map(|commit| site.repo.reader().commit(commit));
            let tree = site.repo.reader().write_tree_with(refused?.tree, served?.tree, &paths)?;
            let message = format!("Take back the changes since {}, which pass a limit\n", live.commit.short());
            let commit = NewCommit { parents: vec![tip], tree, author: &terms.author, message: &message };
            match land::move_branch(&self.deploy, &turn, branch, Some(tip), Some(commit.write(site)?)).await? {
                Moved::Done => Ok(Some(Some(notice(tip)))),
                Moved::Overtaken => Ok(None),
                Moved::Rejected(why) => Err(land::rejected(branch, &why).hint("revert the tip in a pull request")),
            }
        };
        self.until_landed(branch, attempt).await
    }
}

fn notice(tip: CommitId) -> String {
    let tip = tip.short();
    format!(
        "The tip, {tip}, passed a limit, so a commit of its own took it back. `git checkout {tip} -- FILE` brings a file back."
    )
}
