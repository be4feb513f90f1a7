//! What `flowpin exec` is told about a command, and what it reports back.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::model::glob;
use crate::model::ids::CommitId;
use crate::model::output_file::OutputFile;

/// A fingerprint of more files has only its digest, and so can't say which of them changed.
const MOST_NAMED_FILES: usize = 100;

/// One word of a command, or one pattern of paths. This is a stored format, and its JSON is public.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Word {
    pub text: String,
    /// Some of it is no committed text, but came by way of an answer, a caller, a note or an earlier command.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_agent: bool,
    /// The command gets the path of this file in the place of the text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skill: Option<SkillFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SkillFile {
    pub name: String,
    /// It is empty for the skill's folder.
    pub path: String,
}

impl SkillFile {
    /// How its word ends where the skill has this digest.
    pub fn suffix(&self, digest: &str) -> String {
        format!("+{digest:.20}/{}", self.path)
    }
}

/// What a run's open command node asks for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    pub words: Vec<Word>,
    pub timeout: Duration,
    /// Whether standard output is to be read as JSON.
    pub wants_data: bool,
    /// Files that must still be as an earlier command left them.
    pub unchanged: Option<Fingerprint>,
    /// The patterns of each later `unchanged` that looks back at this command.
    pub watch: Vec<Vec<Word>>,
    /// By its name, the files of each skill that a word names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub skills: BTreeMap<String, Vec<OutputFile>>,
}

/// What came of running a command. This is a stored format, and its JSON is public.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Report {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// Why it says nothing about the work, such as a timeout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The end of standard output and standard error together.
    pub output: String,
    pub seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitId>,
    /// What git would call the work tree, if all of it were committed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<String>,
    /// Where it ran, from the top of the work tree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// Whether `tree` is another tree than the commit's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uncommitted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
    /// Those of the files under `unchanged` that aren't.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// One for each of [`Order::watch`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub watched: Vec<Fingerprint>,
}

/// The files that some patterns match, at one moment. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub paths: Vec<String>,
    digest: String,
    /// The start of each file's hash.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    files: Option<BTreeMap<String, String>>,
}

pub fn texts(words: &[Word]) -> Vec<String> {
    words.iter().map(|word| word.text.clone()).collect()
}

/// The words as a shell would have to be given them.
pub fn shell_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::Quoter::new().allow_nul(true).join(words).unwrap_or_default()
}

impl Word {
    /// As a worker's `--allow` names it, which for a skill's file holds for every version.
    pub fn as_program(&self) -> String {
        self.skill.as_ref().map_or_else(|| self.text.clone(), |file| format!("skill:{}/{}", file.name, file.path))
    }

    pub fn matches_any<'a>(&self, mut files: impl Iterator<Item = &'a String>) -> bool {
        files.any(|file| glob::matches(&self.text, file))
    }
}

impl Fingerprint {
    /// `hashes` has each file that the patterns match.
    pub fn new(paths: Vec<String>, hashes: &BTreeMap<String, String>) -> Self {
        let digest =
            hashes.iter().fold(Sha256::new(), |digest, (file, hash)| digest.chain_update(format!("{file}\0{hash}\0")));
        let short = || hashes.iter().map(|(file, hash)| (file.clone(), hash.chars().take(12).collect())).collect();
        Self { paths, digest: hex::encode(digest.finalize()), files: (hashes.len() <= MOST_NAMED_FILES).then(short) }
    }

    /// The files that were added, removed or changed. Where those aren't known, the patterns stand for them.
    pub fn changed_since(&self, earlier: &Self) -> Vec<String> {
        if self.digest == earlier.digest {
            return Vec::new();
        }
        let Some((now, then)) = self.files.as_ref().zip(earlier.files.as_ref()) else { return self.paths.clone() };
        let removed = then.keys().filter(|file| !now.contains_key(*file));
        now.keys().filter(|file| now.get(*file) != then.get(*file)).chain(removed).cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(files: impl IntoIterator<Item = (String, &'static str)>) -> Fingerprint {
        let hashes = files.into_iter().map(|(file, hash)| (file, hash.to_owned())).collect();
        Fingerprint::new(vec!["tests/**".to_owned()], &hashes)
    }

    #[test]
    fn names_what_changed_unless_there_are_too_many_files() {
        let few = |files: [(&str, &'static str); 3]| of(files.map(|(file, hash)| (file.to_owned(), hash)));
        let earlier = few([("a", "1"), ("b", "1"), ("c", "1")]);
        assert_eq!(few([("a", "1"), ("b", "2"), ("d", "1")]).changed_since(&earlier), ["b", "d", "c"]);
        assert!(earlier.changed_since(&earlier).is_empty());
        let many = |last| of((0..500).map(|number| (number.to_string(), if number == 499 { last } else { "1" })));
        assert_eq!(many("2").changed_since(&many("1")), ["tests/**"]);
    }
}
