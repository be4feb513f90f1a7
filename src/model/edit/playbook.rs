//! Saving and deleting a playbook.

use serde_json::json;

use super::{FileChange, Plan, Tree, replace};
use crate::model::error::{Error, Result};
use crate::model::words;
use crate::model::workflow::catalog::playbook_path;
use crate::model::workflow::file::decode;
use crate::model::workflow::{names, playbook};

pub enum PlaybookEdit {
    Save { name: String, content: String, description: Option<String> },
    Delete { name: String },
}

impl PlaybookEdit {
    pub(super) fn plan(&self, base: &dyn Tree) -> Result<Plan> {
        let (Self::Save { name, .. } | Self::Delete { name }) = self;
        let name = names::playbook(name);
        if !names::is_valid_playbook(name) {
            let message = format!("`{}` can't be the name of a playbook", words::clip(name, 100));
            return Err(Error::invalid(message).hint(names::RULE));
        }
        let path = playbook_path(name);
        let (verb, change) = match self {
            Self::Save { content, description, .. } => {
                let old = base.bytes(&path)?.map(|bytes| decode(&bytes).0);
                let text = new_text(old.as_deref().unwrap_or_default(), content, description.as_deref());
                (if old.is_some() { "Edit" } else { "Add" }, replace(base, &path, &text)?)
            }
            Self::Delete { .. } if base.catalog().file(&path).is_none() => {
                return Err(Error::not_found(format!("there is no playbook `{name}`")));
            }
            Self::Delete { .. } => ("Delete", FileChange { path, content: None }),
        };
        Ok(Plan { changes: vec![change], id: name.to_owned(), subject: Some(format!("{verb} playbook {name}")) })
    }
}

/// The new content with the line ends of the old file, and under its front matter unless it brings its own.
fn new_text(old: &str, content: &str, description: Option<&str>) -> String {
    let old_with_lf = old.replace("\r\n", "\n");
    let content = content.replace("\r\n", "\n");
    let (own_front, body) = playbook::split(&content);
    let mut front = own_front.or(playbook::split(&old_with_lf).0).unwrap_or_default().to_owned();
    if let Some(description) = description {
        front = with_description(&front, description);
    }
    let fenced = if front.is_empty() { front } else { format!("---\n{front}---\n") };
    let text = format!("{fenced}{}\n", body.strip_suffix('\n').unwrap_or(body));
    if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text }
}

fn with_description(front_matter: &str, description: &str) -> String {
    let mut in_description = false;
    let other_lines = front_matter.split_inclusive('\n').filter(|line| {
        in_description = line.starts_with("description:") || in_description && line.starts_with([' ', '\t']);
        !in_description
    });
    // A JSON string is a YAML string too.
    format!("{}description: {}\n", other_lines.collect::<String>(), json!(description))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_body_keeps_the_front_matter_and_the_line_ends() {
        let old = "---\r\ndescription: >\r\n  Old\r\nversion: 2.0.0\r\n---\r\nBody\r\n";
        let expected = "---\r\nversion: 2.0.0\r\ndescription: \"a: b\"\r\n---\r\nNew\r\n";
        assert_eq!(new_text(old, "New", Some("a: b")), expected);
    }
}
