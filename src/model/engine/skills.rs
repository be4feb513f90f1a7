//! How an agent gets at the files of a skill, which are always those of its run's own commit.

use serde::{Deserialize, Serialize};

use super::effects::Effects;
use super::machine::{Interruption, Machine};
use crate::model::evidence::command::{SkillFile, Word};
use crate::model::words;
use crate::model::workflow::skill::{INSTRUCTIONS, Skill};
use crate::model::workflow::template::SkillTag;

const LISTED_FILES: usize = 20;

/// Its JSON is public.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SkillOffer {
    pub name: String,
    /// The first of its other files, in words.
    pub files: String,
    /// How to get them, in whole sentences.
    pub directions: String,
}

impl std::fmt::Display for SkillOffer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, files, directions } = self;
        write!(f, "The paths in the skill `{name}` start at its own folder, which also has {files}. {directions}")
    }
}

impl<'a, E: Effects> Machine<'a, E> {
    pub fn skill(&self, name: &str) -> Result<&'a Skill, Interruption> {
        self.context.catalog.skill(name).ok_or_else(|| Interruption::Failed(format!("there is no skill `{name}`")))
    }

    /// For the skills that have been rendered since the last call.
    pub async fn offer_skills(&mut self) -> Result<Vec<SkillOffer>, Interruption> {
        let mut offers = Vec::new();
        for name in std::mem::take(&mut self.rendered_skills) {
            let files = words::listed(self.skill(&name)?.paths().filter(|path| *path != INSTRUCTIONS), LISTED_FILES);
            if files.is_empty() {
                continue;
            }
            let mut directions = format!(
                "To read one, call `session` with action `skill`, executionId `{}`, skill `{name}` and its `path`.",
                self.context.run.id
            );
            if let Some(line) = self.effects.skill_command(&name).await? {
                directions += &format!(
                    " To run its scripts, unpack it first. This prints where it is then:\n\n```sh\n{line}\n```"
                );
            }
            offers.push(SkillOffer { name, files, directions });
        }
        Ok(offers)
    }

    /// The word of a command that stands for a skill's file.
    pub async fn skill_word(&mut self, SkillTag { name, path }: &SkillTag) -> Result<Word, Interruption> {
        let (digest, version) =
            (&self.skill(name)?.digest, self.effects.skill_version(&self.context.catalog, name).await?);
        let file = SkillFile { name: name.clone(), path: path.clone() };
        Ok(Word {
            text: format!("skill:{name}@{version}{}", file.suffix(digest)),
            from_agent: false,
            skill: Some(file),
        })
    }
}
