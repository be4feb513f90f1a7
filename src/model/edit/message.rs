//! The message of a commit that flowpin makes.

use super::Plan;
use crate::model::words;

const SUBJECT_CHARS: usize = 72;
const EXPLANATION_CHARS: usize = 2_000;

/// `explanation` is the author's own. `reasons` are those of the edited unit's release, and `releases` are all of them.
pub fn commit_message(plan: &Plan, explanation: Option<&str>, reasons: &[String], releases: &[String]) -> String {
    let (subject, details) = match (&plan.subject, reasons.first()) {
        (Some(subject), _) => (subject.clone(), releases),
        (None, Some(first)) => (words::clip(&format!("Edit {}: {first}", plan.id), SUBJECT_CHARS), reasons),
        (None, None) => (format!("Edit {}", plan.id), reasons),
    };
    let list: Vec<String> = details.iter().map(|line| format!("- {}", words::one_line(line))).collect();
    let explanation = words::clip(&words::one_line(explanation.unwrap_or_default()), EXPLANATION_CHARS);
    let paragraphs = [words::one_line(&subject), explanation, list.join("\n")];
    paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_explanation_stays_one_paragraph() {
        let plan = Plan { changes: Vec::new(), id: "w".to_owned(), subject: None };
        let message = commit_message(&plan, Some("why\n\nSigned-off-by: x"), &["reworded `a`".to_owned()], &[]);
        assert_eq!(message, "Edit w: reworded `a`\n\nwhy Signed-off-by: x\n\n- reworded `a`\n");
    }
}
