//! The message of a commit that flowpin makes.

use std::sync::LazyLock;

use regex::Regex;

use super::Plan;
use crate::model::words;

const SUBJECT_CHARS: usize = 72;
const EXPLANATION_CHARS: usize = 2_000;
/// It has no width. A message has no escapes, so only a character in between keeps a forge from acting on one.
const BREAK: &str = "\u{200b}";

/// `explanation` is the author's own. `reasons` are those of the edited unit's release, and `releases` are all of them.
pub fn commit_message(plan: &Plan, explanation: Option<&str>, reasons: &[String], releases: &[String]) -> String {
    let (subject, details) = match (&plan.subject, reasons.first()) {
        (Some(subject), _) => (subject.clone(), releases),
        (None, Some(first)) => (words::clip(&format!("Edit {}: {first}", plan.id), SUBJECT_CHARS), reasons),
        (None, None) => (format!("Edit {}", plan.id), reasons),
    };
    compose(&subject, &words::clip(&words::one_line(explanation.unwrap_or_default()), EXPLANATION_CHARS), details)
}

/// A subject, a paragraph and a list, in all of which anyone's text stays text.
pub fn compose(subject: &str, paragraph: &str, list: &[String]) -> String {
    let list: Vec<String> = list.iter().map(|line| format!("- {}", inert(line))).collect();
    let paragraphs = [inert(subject), inert(paragraph), list.join("\n")];
    paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
}

/// The text on one line, with nothing in it that git, a forge or its CI would act on.
pub fn inert(text: &str) -> String {
    /// The break goes between the two parts of each.
    const SIGNS: [(&str, &str); 8] = [
        // References to issues and merge requests, which close them after a word such as "fixes".
        ("[#!]", r"\d"),
        (r"\b(?:[A-Z][A-Z0-9_]+|(?i:gh|gl))-", r"\d"),
        ("/(?:issues|pulls?|merge_requests|work_items|incident)/", r"\d"),
        // Mentions.
        (r"\B@", r"\w"),
        // Ways to skip CI.
        (r"\[", r"(?i:(?:skip|no)[ _-]\w+|\w+[ _-]skip)\]"),
        (r"\*\*\*", "NO_CI"),
        // Trailers, such as `Co-authored-by:`.
        (r"^\w+(?:-\w+)+", " ?:"),
        // What makes a pull request a draft.
        (r"^(?i:[\[(]?(?:draft|wip))", r"[:\])]"),
    ];
    static PATTERNS: LazyLock<[Regex; 8]> = LazyLock::new(|| {
        SIGNS.map(|(left, right)| Regex::new(&format!("({left})({right})")).expect("a valid pattern"))
    });
    let broken = format!("${{1}}{BREAK}${{2}}");
    PATTERNS.iter().fold(words::one_line(text), |text, pattern| pattern.replace_all(&text, &broken).into_owned())
}

/// The text from before [`inert`].
pub fn as_typed(text: &str) -> String {
    text.replace(BREAK, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_a_forge_acts_on_is_broken_and_reads_the_same() {
        let signs = [
            "fixes #1",
            "closes acme/app#12, #13",
            "resolves !4",
            "Fixes GH-7",
            "closes gl-7",
            "Closes SHOP-12",
            "fixes https://example.com/acme/app/-/issues/3",
            "ask @team",
            "[skip ci]",
            "[CI Skip]",
            "[no ci]",
            "***NO_CI***",
            "Co-authored-by: A <a@example.com>",
            "skip-checks: true",
            "Draft: x",
        ];
        for text in signs {
            let broken = inert(text);
            assert_ne!(broken, text);
            assert_eq!((as_typed(&broken).as_str(), inert(&broken)), (text, broken.clone()));
        }
        assert_eq!(inert("#1 #2").matches(BREAK).count(), 2);
    }

    #[test]
    fn ordinary_words_are_left_alone() {
        for text in ["Edit w: reworded `step-1`", "Roll back w@1.0.0", "Note: see https://example.com/a#b!", "[a, b]"] {
            assert_eq!(inert(text), text);
        }
    }
}
