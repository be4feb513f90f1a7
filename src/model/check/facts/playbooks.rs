//! The playbooks that a workflow includes. Which of their tags are tags depends on that workflow.

use std::collections::HashSet;
use std::ops::Range;

use super::Facts;
use crate::model::words;
use crate::model::workflow::fault::Place;
use crate::model::workflow::flow::reads::span_in_file;
use crate::model::workflow::playbook::Playbook;
use crate::model::workflow::template::ForeignTag;
use crate::model::workflow::{File, names};

pub const FOREIGN_HINT: &str = "declare the name in `variableRegistry`, or put `template: false` in the front matter if the tags are another tool's";

pub struct Included<'a> {
    file: &'a File,
    pub playbook: &'a Playbook,
    /// The workflow's first tag that leads to it.
    pub place: Place,
}

/// Each playbook once, at any depth.
pub fn included<'a>(facts: &Facts<'a>) -> Vec<Included<'a>> {
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for text in facts.workflow.texts() {
        for (name, tag) in text.playbooks() {
            let mut pending = vec![name];
            while let Some(name) = pending.pop() {
                if !seen.insert(names::playbook(name)) {
                    continue;
                }
                let Some(file) = facts.project.catalog.file(&facts.project.catalog.playbook_path(name)) else {
                    continue;
                };
                let Some(playbook) = file.playbook() else { continue };
                pending.extend(playbook.body.playbooks().map(|(name, _)| name));
                let place = Place::Within(text.at.clone(), span_in_file(facts.workflow, text, tag.clone()));
                found.push(Included { file, playbook, place });
            }
        }
    }
    found
}

impl<'a> Included<'a> {
    /// The tags that stay as written, one for each name and kind. A caller that maps the name fills a plain tag in.
    pub fn foreign_tags(&self, facts: &Facts<'_>) -> Vec<ForeignTag<'a>> {
        let mut seen = HashSet::new();
        let mut tags = self.playbook.body.foreign_tags(|path| facts.workflow.defines(path));
        tags.retain(|tag| tag.is_block || !facts.is_supplied(&tag.path.root));
        tags.retain(|tag| seen.insert((&tag.path.root, tag.is_block)));
        tags
    }

    /// Says where in the playbook a message belongs, since its place is only the tag that leads there.
    pub fn qualify(&self, span: Range<usize>, message: &str) -> String {
        let line = 1 + self.file.text[..self.playbook.in_file(span).start].matches('\n').count();
        format!("in {}:{line}, {message}", self.file.path)
    }
}

/// The name of the workflow's that this one is likely a slip for.
pub fn meant_name<'a>(facts: &Facts<'a>, name: &str) -> Option<&'a str> {
    words::nearest(name, facts.workflow.defined_names().iter().map(String::as_str))
}
