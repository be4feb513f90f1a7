//! Sending the release tags to a mirror's remote.

use std::time::Duration;

use super::refs::{TAGS, tag_folders};
use super::upstream::{Upstream, rejection};
use crate::model::words;
use crate::services::state_file;

const FILE: &str = "tags.json";

impl Upstream {
    /// Why the remote lacks some release tags, if it does.
    pub fn tag_trouble(&self) -> Option<String> {
        state_file::load(&self.site.repo, FILE).filter(|_| self.site.settings.push_tags)?
    }

    /// Gives whether that is settled for the tags that there are. A remote that refuses some takes the others, and would
    /// only refuse again.
    pub(super) async fn push_tags(&self, timeout: Duration) -> bool {
        let tags = tag_folders(self.site.repo.project()).map(|it| format!("{TAGS}{it}*:{TAGS}{it}*"));
        let (trouble, is_settled) = match self.push_refs(tags, timeout).await {
            Ok(()) => (None, true),
            Err(error) => match refusal(&error.message) {
                Some(refusal) => (Some(refusal), true),
                None => (Some(format!("the release tags could not be pushed yet: {}", error.message)), false),
            },
        };
        if trouble != self.tag_trouble() {
            trouble.iter().for_each(|trouble| tracing::warn!("{trouble}"));
            if let Err(error) = state_file::save(&self.site.repo, FILE, &trouble) {
                tracing::debug!(cause = error.message, "could not note how the tags are doing");
            }
        }
        is_settled
    }
}

fn refusal(complaint: &str) -> Option<String> {
    let tags: Vec<&str> =
        complaint.split("rejected] ").skip(1).filter_map(|rest| rest.split_whitespace().next()).collect();
    let why = rejection(complaint).unwrap_or_else(|| "it has other tags of those names".to_owned());
    (!tags.is_empty()).then(|| {
        let tags = words::listed(tags, 5);
        format!(
            "the remote refuses the tags {tags}: {why}; the daemon tries again at the next deploy, or when it restarts"
        )
    })
}
