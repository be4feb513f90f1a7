//! Approving and declining a lock.

use super::fields;
use super::form::{done, run_page, turned_down};
use super::prelude::*;
use crate::model::access::{Door, Scope};
use crate::model::decision::Choice;
use crate::model::ids::RunId;
use crate::model::run::DecidedLock;
use crate::services::api::{Approval, Approve, Decided, Decline, GetApproval};

#[derive(Deserialize)]
pub struct Link {
    lock: Option<String>,
}

#[derive(Deserialize)]
pub struct Answer {
    /// The id of the lock whose reason was shown.
    lock: String,
    /// The comment on an approval, or the reason for a decline.
    #[serde(default)]
    reason: String,
}

pub async fn show(user: SignedIn, Path(id): Path<RunId>, Query(Link { lock }): Query<Link>) -> Shown {
    let mut data = match user.call(GetApproval { id: id.clone(), lock }).await? {
        Approval::Pending { run, answers, findings, is_dead_end } => {
            let answers: Vec<_> =
                answers.iter().map(|(node, it)| json!({"node": node, "fields": fields::of(it)})).collect();
            json!({"run": run, "answers": answers, "findings": findings, "isDeadEnd": is_dead_end})
        }
        Approval::Decided(decided) => json!({"decision": decided.decision}),
        Approval::NotPending(error) => json!({"why": error.message}),
    };
    data["back"] = back(&user, &id).into();
    Ok(Page::new("approve.html", data))
}

pub async fn approve(user: SignedIn, Path(id): Path<RunId>, Form(answer): Form<Answer>) -> Shown<Response> {
    let approve = Approve { id: id.clone(), lock: Some(answer.lock.clone()), comment: given(&answer.reason) };
    conclude(&user, &id, &answer, Choice::Approved, user.call(approve).await).await
}

pub async fn decline(user: SignedIn, Path(id): Path<RunId>, Form(answer): Form<Answer>) -> Shown<Response> {
    let decline = Decline { id: id.clone(), lock: Some(answer.lock.clone()), reason: answer.reason.clone() };
    conclude(&user, &id, &answer, Choice::Declined, user.call(decline).await).await
}

async fn conclude(
    user: &SignedIn,
    id: &RunId,
    answer: &Answer,
    choice: Choice,
    outcome: Result<Decided>,
) -> Shown<Response> {
    let this_lock = format!("{}/approve?lock={}", run_page(id), page::url(&answer.lock));
    if let Err(error) = outcome {
        match user.call(GetApproval { id: id.clone(), lock: Some(answer.lock.clone()) }).await {
            Ok(Approval::Decided(DecidedLock { decision, door: Door::Console, .. }))
                if decision.by == user.caller.principal.name
                    && decision.choice == choice
                    && decision.remark == given(&answer.reason) => {}
            Ok(Approval::Pending { .. }) => return turned_down(error, &answer.reason, &this_lock),
            _ => return turned_down(error, &answer.reason, &back(user, id)),
        }
    }
    let news = if choice == Choice::Approved { "Your approval is recorded." } else { "Your decline is recorded." };
    done(user, news, &if user.caller.has(Scope::Admin) { run_page(id) } else { this_lock })
}

/// An approver no longer sees a run that has stopped waiting for them.
fn back(user: &SignedIn, id: &RunId) -> String {
    if user.caller.has(Scope::Admin) { run_page(id) } else { "/".to_owned() }
}
