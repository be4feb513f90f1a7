use std::ops::Range;

use indexmap::IndexMap;

use super::prelude::*;
use crate::model::check::facts::prose::Words;
use crate::model::check::facts::steps::Step;

pub static RULE: Rule = Rule {
    id: "repeated-text",
    level: Level::Advice,
    summary: "The same long passage stands in three or more directives.",
    why: "Copies drift apart as they are edited. Keep the passage once, in a registry default or a playbook, and \
          include it.",
    bad: &[Nodes(
        r#"
        {"id": "plan", "type": "agent-directive", "connections": {"success": "build"}, "directive":
         "Plan it. Before you answer, make sure that every claim that you make rests on something that you have seen in this run, and say plainly which of the things that were asked for you did not do."},
        {"id": "build", "type": "agent-directive", "connections": {"success": "ship"}, "directive":
         "Build it. Before you answer, make sure that every claim that you make rests on something that you have seen in this run, and say plainly which of the things that were asked for you did not do."},
        {"id": "ship", "type": "agent-directive", "connections": {"success": "end"}, "directive":
         "Ship it. Before you answer, make sure that every claim that you make rests on something that you have seen in this run, and say plainly which of the things that were asked for you did not do."}"#,
    )],
    good: Rewrite(&[
        Nodes(
            r#"
            {"id": "plan", "type": "agent-directive", "directive": "Plan it. {{playbook:honesty}}",
             "connections": {"success": "build"}},
            {"id": "build", "type": "agent-directive", "directive": "Build it. {{playbook:honesty}}",
             "connections": {"success": "end"}}"#,
        ),
        Other(
            "playbooks/honesty.md",
            "Before you answer, make sure that every claim rests on something that you have seen.",
        ),
    ]),
    finders: &[Finder::Workflow(find)],
};

const WORDS: usize = 30;
const COPIES: usize = 3;

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let mut passages: IndexMap<Words<'_>, Vec<(&Step<'_>, Range<usize>)>> = IndexMap::new();
    for step in facts.steps() {
        for passage in step.task.passages(WORDS) {
            let copies = passages.entry(passage.words).or_default();
            if copies.last().is_none_or(|(last, _)| last.index != step.index) {
                copies.push((step, passage.span));
            }
        }
    }
    // Passages overlap, and a text that is longer than one of them is still one finding.
    let mut covered = vec![0; facts.workflow.nodes.len()];
    for copies in passages.values().filter(|copies| copies.len() >= COPIES) {
        let is_new = copies.iter().all(|(step, span)| span.start >= covered[step.index]);
        copies.iter().for_each(|(step, span)| covered[step.index] = covered[step.index].max(span.end));
        if let (true, [(first, span), others @ ..]) = (is_new, &copies[..]) {
            out.add(
                Place::Within(first.directive.task.at.clone(), span.clone()),
                format!("this passage is repeated in {}", words::listed(others.iter().map(|(it, _)| &it.node.id), 4)),
                "keep it once, in a registry default or a playbook, and include it in each",
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_text_is_one_finding() {
        says(
            RULE.on_bad(&[("not do.", "not do. Then stop. Really."), ("Before", "Take care. Before")]),
            "`build`, `ship`",
        );
    }

    #[test]
    fn two_copies_or_a_short_passage_are_fine() {
        silent(RULE.on_bad(&[("Ship it. Before", "Ship it. After")]));
        silent(RULE.on_bad(&[(", and say plainly which of the things that were asked for you did not do", "")]));
    }
}
