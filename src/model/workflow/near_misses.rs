//! Files that were meant for flowpin, under a name that it doesn't read.
//!
//! The path makes a file a suspect. Other tools use such names too, so its content then has to show that it is ours.

use std::sync::LazyLock;

use regex::Regex;

use super::channels::Channels;
use super::fault::{Fault, Flaw, Place};
use super::file::{CHANNELS_PATH, CONFIG_PATH, Role, is_document};
use super::yaml::{self, foreign};
use crate::model::words;

/// Each extension, with what people write in its place.
const EXTENSIONS: [(&str, &[&str]); 4] = [
    ("json", &["json5", "jsonc", "jsn", "josn"]),
    ("yaml", &["yml", "yam", "ymal", "yalm", "yamll"]),
    ("toml", &["tml", "tom", "tmol"]),
    ("md", &["markdown", "mdown"]),
];

/// The one of flowpin's folders that a top-level folder is, or may be meant to be.
pub fn meant_folder(name: &str) -> Option<&'static str> {
    match name.trim().to_lowercase().as_str() {
        "workflows" | "workflow" => Some("workflows"),
        "playbooks" => Some("playbooks"),
        "tests" | "test" | "scenarios" => Some("tests"),
        "trials" | "trial" => Some("trials"),
        _ => None,
    }
}

/// The path that a file may be meant to have, and its role there.
pub(super) fn meant(path: &str) -> Option<(String, Role)> {
    if path.starts_with("workflows/") && !path.contains('.') {
        return Some((format!("{path}.yaml"), Role::Workflow));
    }
    // Some editors add `.txt` to whatever name they are given.
    let (stem, extension) = path.strip_suffix(".txt").unwrap_or(path).trim_end().rsplit_once('.')?;
    let extension = extension.to_lowercase();
    let (extension, _) = EXTENSIONS.into_iter().find(|(it, slips)| *it == extension || slips.contains(&&*extension))?;
    let name = stem.strip_prefix("workflows/").or(stem.strip_prefix("playbooks/")).unwrap_or(stem);
    match (words::nearest(name.trim_matches(['.', ' ']), ["flowpin", "channels"]), extension) {
        (Some("flowpin"), "toml" | "yaml" | "json") => return Some((CONFIG_PATH.to_owned(), Role::Config)),
        (Some("channels"), "toml" | "yaml" | "json") if extension == "toml" || name == stem => {
            return Some((CHANNELS_PATH.to_owned(), Role::Channels));
        }
        _ => {}
    }
    let (top, rest) = stem.split_once('/')?;
    let folder = meant_folder(top).filter(|folder| *folder == top || !rest.contains('/'))?;
    let meant = format!("{folder}/{rest}.{extension}");
    Role::by_exact_name(&meant).map(|role| (meant, role))
}

/// Nothing where the file is another tool's.
pub(super) fn fault(path: &str, text: &str) -> Option<Fault> {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        let own = r#""?(breaking|deletedWorkflows|removedPlaybooks|systemReminder)"?\s*[=:]"#;
        Regex::new(&format!(r"(?m)^[\s{{]*({own}|(exclude|syntax)\s*=|\[rules\])")).expect("a valid pattern")
    });
    static CHANNELS_IN_YAML: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?m)^[\s{]*"?channels"?:\s*[{"\w](?s:.*):\s*["']?\d+\.\d+\.\d+"#).expect("a valid pattern")
    });
    let (meant, role) = meant(path)?;
    let is_ours = match role {
        Role::Workflow => foreign::has_node(text) && text.contains("metadata"),
        Role::Scenario => {
            let has_course = ["steps", "expect"].iter().any(|key| text.contains(key));
            has_course
                && text.contains("workflow")
                && foreign::recognize(role, text, yaml::tree(text).as_deref()).is_ok()
        }
        Role::Trial => foreign::recognize_trial(text).is_ok() && text.contains("grade"),
        Role::Config => SETTING.is_match(text),
        Role::Channels if is_document(path) => CHANNELS_IN_YAML.is_match(text),
        Role::Channels => Channels::is_ours(text),
        _ => !text.is_empty(),
    };
    let hint =
        format!("rename it to `{meant}`; if it is not meant for flowpin, list it under `exclude` in {CONFIG_PATH}");
    is_ours.then(|| Fault::new(Flaw::Misnamed, Place::Bytes(0..0), format!("flowpin would not read `{path}`"), hint))
}
