//! Marks a run as waiting for the user's answer to a question of the agent's, and tells them.
//! Asking the same again sends nothing.

use crate::model::engine::Question;
use crate::model::run::{EventKind, Run};
use crate::services::api::prelude::*;
use crate::services::runs::{Change, Computed, PendingEvent, Transition};

pub struct AskUser {
    pub id: RunId,
    pub question: Question,
}

impl Operation for AskUser {
    /// What became of the notification, unless it simply went out.
    type Output = Option<String>;
    const ACTION: &'static str = "asking the user";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyWrite;

    async fn perform(self, app: &App, caller: &Caller) -> Result<Option<String>> {
        Ok(app.runs.change(caller, &self.id, &self).await?.output)
    }
}

impl Change for AskUser {
    type Output = Option<String>;

    async fn compute(&self, run: &mut Run, transition: &mut Transition<'_>) -> Result<Computed<Option<String>>> {
        let question = &self.question;
        run.ensure_running()?;
        if run.set_question(Some(question.clone())).as_ref() == Some(question) {
            return Ok(Computed::unchanged(None));
        }
        let (task, url) = (transition.runs.context(run).await?.task_title(&run.state), transition.runs.url(&run.id));
        let options: String = question.options.iter().map(|option| format!("\n- {option}")).collect();
        let text =
            format!("{task} is waiting for you: {}{options}\nAnswer in the agent's chat.\n{url}", question.question);
        let sent = transition.notify(run, text).await?;
        let (notice, kind) = (sent.notice(), EventKind::QuestionAsked { question: question.clone() });
        Ok(Computed::stored(
            PendingEvent::new(run, kind, &transition.caller.principal.name).having_sent([sent]),
            notice,
        ))
    }
}
