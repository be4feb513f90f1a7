//! Saving and deleting a playbook.

use serde_json::{Value, json};

use super::{FileChange, Plan, Tree, replace};
use crate::model::error::{Error, Result};
use crate::model::workflow::file::decode;
use crate::model::workflow::playbook::front_matter::{self, Parts};
use crate::model::workflow::{names, yaml};
use crate::model::{change, words};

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
        let path = base.inventory().playbook_path(name);
        let (verb, change) = match self {
            Self::Save { content, description, .. } => {
                let old = base.bytes(&path)?.map(|bytes| decode(&bytes).0);
                let text = new_text(old.as_deref().unwrap_or_default(), content, description.as_deref())?;
                (if old.is_some() { "Edit" } else { "Add" }, replace(base, &path, &text)?)
            }
            Self::Delete { .. } if base.inventory().item(&path).is_none() => {
                return Err(Error::not_found(format!("there is no playbook `{name}`")));
            }
            Self::Delete { .. } => ("Delete", FileChange { path, content: None }),
        };
        Ok(Plan { changes: vec![change], id: name.to_owned(), subject: Some(format!("{verb} playbook {name}")) })
    }
}

/// The new content with the line ends of the old file, and under its front matter unless it brings its own.
fn new_text(old: &str, content: &str, description: Option<&str>) -> Result<String> {
    let [old_with_lf, content] = [old, content].map(|text| text.replace("\r\n", "\n").replace('\r', "\n"));
    let given = front_matter::split(&content);
    let starts_with_rule = front_matter::is_all_prose(given.front);
    let (head, body) = if given.opening.is_empty() || starts_with_rule {
        (front_matter::split(&old_with_lf), content.as_str())
    } else {
        (given, given.rest)
    };
    let front = match description {
        Some(description) => with_description(head.front, description)?,
        None => head.front.to_owned(),
    };
    let fenced = match head {
        Parts { opening: "", .. } if front.is_empty() && !starts_with_rule => front,
        // Empty front matter keeps a rule at the top of the body from being read as a fence.
        Parts { opening: "", .. } => format!("---\n{front}---\n"),
        Parts { opening, closing, .. } => format!("{opening}{front}{}\n", closing.trim_end_matches('\n')),
    };
    let text = format!("{fenced}{}\n", body.strip_suffix('\n').unwrap_or(body));
    Ok(if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text })
}

fn with_description(front: &str, description: &str) -> Result<String> {
    const KEY: &str = "description";
    let description = description.trim();
    let has_it = |front: &str| front_matter::field(front, KEY).map(|it| it.text).unwrap_or_default() == description;
    if has_it(front) {
        return Ok(front.to_owned());
    }
    let in_whole = || {
        let mut fields = yaml::parse(front, &mut Vec::new()).filter(Value::is_object)?;
        fields[KEY] = description.into();
        change::edit_yaml(front, &fields)
    };
    // Where the whole is not YAML, the key's own lines are edited as a document by themselves.
    let in_own_lines = || {
        let own = front_matter::lines_of(front, KEY).unwrap_or(front.len()..front.len());
        let field = json!({KEY: description});
        let entry = change::edit_yaml(&front[own.clone()], &field).or_else(|| change::edit_yaml("", &field))?;
        Some([&front[..own.start], &entry, &front[own.end..]].concat())
    };
    let is_sound = |edited: &String| has_it(edited);
    in_whole().filter(is_sound).or_else(|| in_own_lines().filter(is_sound)).ok_or_else(|| {
        Error::invalid("the playbook's front matter is written so that its description can't be set safely")
            .hint("leave `description` out, and start `content` with the whole front matter")
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::model::workflow::playbook::Playbook;

    fn saved(old: &str, content: &str, description: Option<&str>) -> String {
        new_text(old, content, description).expect("an edit")
    }

    #[test]
    fn a_new_body_keeps_the_front_matter_and_the_line_ends() {
        let old = "--- \r\n# Ours\r\ndescription: Old # why\r\nversion: 2.0.0\r\n--- \r\nBody\r\n";
        assert_eq!(saved(old, "Next", None), old.replace("Body", "Next"));
        assert_eq!(saved(old, "Body", Some("New")), old.replace("Old", "New"));
        assert_eq!(saved(old, "---\nname: own\n---\nNext", None), "---\r\nname: own\r\n---\r\nNext\r\n");
        assert_eq!(saved("", "Body", Some("New")), "---\ndescription: New\n---\nBody\n");
    }

    #[test]
    fn a_body_may_start_with_a_rule() {
        let body = "---\nNever push to main.\n---\nBody\n";
        assert_eq!(saved("", body, None), format!("---\n---\n{body}"));
        assert_eq!(saved("---\na: b\n---", body, None), format!("---\na: b\n---\n{body}"));
    }

    const FRONTS: [&str; 9] = [
        "version: 2.0.0 # kept\n",
        "description: |\n  One\n\n  Two\nversion: 2.0.0 # kept\n",
        "\"description\": 'One\n  two'\nversion: 2.0.0 # kept\n",
        "  description: Indented\n  version: 2.0.0 # kept\n",
        "{description: Flow, version: 2.0.0} # kept\n",
        "description: &d Shared\nsummary: *d\nversion: 2.0.0 # kept\n",
        "description: Use when: tests fail\nversion: 2.0.0 # kept\n",
        "globs: **/*.rs # kept\ndescription: >\n  One\n\n  Two\n\nversion: 2.0.0\n",
        "version: 2.0.0\nhint: [file] [line] # kept\n",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_description_is_read_back_and_the_rest_is_kept(
            front in prop::sample::select(&FRONTS),
            description in r#"(---|\n|: |[ \t\r#'"{}\\]|version: 9\.0\.0|some words |\PC){0,30}"#,
        ) {
            let text = saved(&format!("---\n{front}---\nBody\n"), "Body", Some(&description));
            let playbook = Playbook::parse("", "p", &text, &<_>::default());
            prop_assert_eq!(&playbook.description, description.trim());
            prop_assert_eq!(playbook.declared.major, 2);
            prop_assert_eq!(playbook.body.source(), "Body");
            prop_assert!(text.contains(" # kept\n"), "{}", text);
            prop_assert_eq!(&saved(&text, "Body", Some(&description)), &text);
        }
    }
}
