//! The files of a skill that a run uses, as the run's own commit has them.

use crate::model::output_file::OutputFile;
use crate::model::workflow::names;
use crate::services::api::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub struct GetRunSkill {
    pub id: RunId,
    pub name: String,
}

#[derive(Serialize, Deserialize)]
pub struct RunSkill {
    pub files: Vec<OutputFile>,
    /// A line for a shell that unpacks them.
    pub command: String,
}

impl GetRunSkill {
    pub(in crate::services::api) async fn files(&self, app: &App, caller: &Caller) -> Result<Vec<OutputFile>> {
        let run = app.runs.load(caller, &self.id).await?;
        // A live playbook may name one that only other workflows used in this commit.
        let catalog = app.runs.step_context(&run).await?.engine.catalog;
        let skill = catalog.skill(names::playbook(&self.name)).ok_or_else(|| {
            let used =
                catalog.workflow(&run.workflow).map(|workflow| catalog.reach(workflow).skills).unwrap_or_default();
            Error::not_found(format!("this run has no skill `{}`", words::clip(&self.name, 100)))
                .hint(words::suggest_or_list(&self.name, used.into_keys()))
        })?;
        Ok(skill.files.clone())
    }
}

impl Remote for GetRunSkill {
    const NAME: &'static str = "skill";
}

impl Operation for GetRunSkill {
    type Output = RunSkill;
    const ACTION: &'static str = "reading a skill";
    const SCOPE: Scope = Scope::Run;
    const WORK: Work = Work::HeavyRead;

    async fn perform(self, app: &App, caller: &Caller) -> Result<RunSkill> {
        let (files, run) = (self.files(app, caller).await?, app.runs.load(caller, &self.id).await?);
        Ok(RunSkill { files, command: app.runs.skill_command(&run, names::playbook(&self.name)).await? })
    }
}
