//! The newest proposals whose tips have not been merged.

use crate::adapters::git;
use crate::services::api::prelude::*;
use crate::services::deploy::PROPOSALS;

const LISTED: usize = 20;

pub struct ListProposals;

#[derive(Serialize)]
pub struct Proposal {
    pub branch: String,
    pub subject: String,
    pub author: String,
    pub time: String,
}

impl Operation for ListProposals {
    type Output = Vec<Proposal>;
    const ACTION: &'static str = "listing the proposals";
    const SCOPE: Scope = Scope::Author;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, _: &Caller) -> Result<Vec<Proposal>> {
        let deploy_tip = app.deploy.site.tip()?;
        let reader = app.repo.reader();
        let branches = reader.references(&git::branch_ref(PROPOSALS))?.into_iter();
        let mut tips: Vec<_> = branches.filter_map(|(name, id)| Some((name, reader.commit(id.into()).ok()?))).collect();
        tips.sort_by_key(|(_, commit)| std::cmp::Reverse(commit.time));
        // Each look at a commit's ancestry starts a git process, so the cut comes first.
        tips.truncate(LISTED);
        tips.retain(|(_, commit)| !deploy_tip.is_some_and(|tip| app.repo.is_ancestor(commit.id, tip)));
        let proposals = tips.into_iter().map(|(name, commit)| Proposal {
            branch: format!("{PROPOSALS}{name}"),
            subject: commit.message.lines().next().unwrap_or_default().to_owned(),
            author: commit.author,
            time: words::timestamp(commit.time.saturating_mul(1000)),
        });
        Ok(proposals.collect())
    }
}
