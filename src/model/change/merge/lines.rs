//! What a merge needs beyond its values: each side's comments, style and line breaks.

use std::collections::HashSet;

use serde_json::Value;
use similar::{MergeResolution, TextMerge};

use super::{Side, Three};
use crate::model::change::prose::MOST_ITEMS;
use crate::model::change::rewrite;
use crate::model::workflow::syntax::Syntax;
use crate::model::workflow::value::same;
use crate::model::workflow::yaml;

/// The texts merged by line. `takes_theirs` settles each conflict, given their lines. None if they are too long.
pub fn merge(texts: Three<&str>, takes_theirs: impl Fn(&str) -> bool) -> Option<String> {
    let lines = texts.map(|text| text.matches(['\n', '\r']).count());
    if lines.base + lines.ours + lines.theirs > MOST_ITEMS {
        return None;
    }
    let merge = TextMerge::from_lines(texts.base, texts.ours, texts.theirs);
    let mut text = String::new();
    for region in merge.regions() {
        let base: Vec<&str> = region.base_range().filter_map(|at| merge.base_line(at)).collect();
        let ours: Vec<&str> = region.ours_range().filter_map(|at| merge.ours_line(at)).collect();
        let theirs: Vec<&str> = region.theirs_range().filter_map(|at| merge.theirs_line(at)).collect();
        if region.is_conflict() && base.len() == ours.len() && base.len() == theirs.len() {
            // Edits of neighbouring lines.
            for ((base, ours), theirs) in base.into_iter().zip(ours).zip(theirs) {
                text.push_str(if base != theirs && (base == ours || takes_theirs(theirs)) { theirs } else { ours });
            }
        } else if region.resolution() == MergeResolution::Theirs
            || region.is_conflict() && takes_theirs(&theirs.concat())
        {
            text.extend(theirs);
        } else {
            text.extend(ours);
        }
    }
    Some(text)
}

/// The merged document in our layout, with what their side changed in comments and style.
///
/// Once all three texts hold the document, that is all in which they differ, so they can be merged by line. Where both
/// sides changed the comments of one place, `side` has its way. So the two results differ in just those conflicts.
pub fn with_their_layout(syntax: Syntax, texts: Three<&str>, document: &Value, side: Side) -> String {
    let alike = texts.map(|text| rewrite(syntax, text, document));
    let comments = alike.as_ref().map(|text| if syntax == Syntax::Yaml { comments(text) } else { HashSet::new() });
    let added: Vec<&str> = comments.theirs.iter().copied().filter(|it| !comments.base.contains(it)).collect();
    let takes_theirs = |lines: &str| side == Side::Theirs && added.iter().any(|comment| lines.contains(comment));
    let holds_document = |text: &String| super::read(syntax, text).is_some_and(|read| same(&read, document));
    match merge(alike.as_ref().map(String::as_str), takes_theirs).filter(holds_document) {
        Some(text) => text,
        None if takes_theirs(&alike.theirs) => alike.theirs,
        // Both sides added lines in one place, and those didn't merge. What they changed elsewhere still does.
        None => merge(texts, |_| false)
            .filter(|text| super::read(syntax, text).is_some())
            .map_or(alike.ours, |text| rewrite(syntax, &text, document)),
    }
}

fn comments(text: &str) -> HashSet<&str> {
    yaml::comments(text).into_iter().map(|span| &text[span]).collect()
}
