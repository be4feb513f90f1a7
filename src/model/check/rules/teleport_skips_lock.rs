use super::prelude::*;
use crate::model::check::findings::allowed;
use crate::model::workflow::gates::Shortcut;

pub static RULE: Rule = Rule {
    id: "teleport-skips-lock",
    level: Level::Error,
    summary: "A teleport joins the graph behind a lock.",
    why: "The agent may jump to a teleport from any task, also before anyone has approved. So it gets to what the lock \
          guards unasked. The same goes for an independent child, and for a subgraph with a lock on its way to success. Where that is meant, say \
          so in the teleport's `metadata.allow`.",
    bad: &[Nodes(NODES)],
    good: Fix(r#"{"success": "ship"}"#, r#"{"success": "gate"}"#),
    finders: &[Finder::Workflow(find)],
};

const NODES: &str = r#"
        {"id": "prepare", "type": "agent-directive", "directive": "Prepare it.", "connections": {"success": "gate"}},
        {"id": "gate", "type": "lock", "reason": "Ship it", "connections": {"unlocked": "ship"}},
        {"id": "ship", "type": "agent-directive", "directive": "Ship it.", "connections": {"success": "end"}},
        {"id": "hotfix", "type": "teleport", "hint": "Urgent?", "directive": "Patch it.",
         "connections": {"success": "ship"}}"#;

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    for Shortcut { node, teleport, gate, joins_at } in facts.gates().iter().flat_map(|gates| gates.shortcuts()) {
        let child = facts.project.child(node);
        if child.is_some_and(|child| allowed(child.source(teleport)).any(|id| id == RULE.id)) {
            continue;
        }
        let (teleport, next) = (&teleport.id, &joins_at.id);
        let (message, hint) = match child {
            Some(child) => (
                format!("with its teleport `{teleport}`, `{}` goes on to `{next}` without an approval", child.name),
                "lead that teleport back to before the lock, or to an end with `outcome: failure`",
            ),
            None => (
                format!("the teleport `{teleport}` leads to `{next}` without passing the {}", gate.as_gate()),
                "lead it to the lock or before it; if this is meant, add `metadata: {allow: [teleport-skips-lock]}`",
            ),
        };
        out.add(node.at().key("id"), message, hint);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const JOIN: &str = r#"{"success": "ship"}"#;
    const LOCK: &str = r#""type": "lock", "reason": "Ship it", "connections": {"unlocked": "ship"}"#;
    const CALL: &str = r#""type": "subgraph", "graphId": "ask", "inputMapping": {}, "outputMapping": {},
        "connections": {"success":"ship"}"#;

    #[test]
    fn names_the_teleport_and_the_lock_unless_the_node_allows_it() {
        says(RULE.on_bad(&[]), "`hotfix` leads to `ship` without passing the lock `gate`");
        silent(RULE.on_bad(&[(r#""hint""#, r#""metadata": {"allow": ["teleport-skips-lock"]}, "hint""#)]));
    }

    #[test]
    fn leaving_without_the_work_is_fine_unless_the_approval_is_the_result() {
        let to_end = (JOIN, r#"{"success": "end"}"#);
        silent(RULE.on_bad(&[to_end]));
        says(RULE.on_bad(&[to_end, (r#""unlocked": "ship""#, r#""unlocked": "end""#)]), "leads to `end`");
    }

    #[test]
    fn a_jump_may_share_what_winds_up_a_failure() {
        let winding_up = r#"{"id": "sorry", "type": "agent-directive", "directive": "Report it.", "connections": {"success": "lost"}},
            {"id": "lost", "type": "end", "outcome": "failure"}, {"id": "hotfix""#;
        let may_fail = (r#"{"success": "end"}"#, r#"{"success": "end", "error": "sorry"}"#);
        silent(RULE.on_bad(&[(JOIN, r#"{"success": "sorry"}"#), may_fail, (r#"{"id": "hotfix""#, winding_up)]));
    }

    #[test]
    fn a_second_call_of_a_guarded_internal_workflow_is_a_way_round() {
        const CHILD: &str = r#"{"metadata": {"name": "n", "version": "1.0.0", "description": "d"}, "runtimePolicy": {"internal": true},
            "nodes": [{"id": "start", "type": "start", "connections": {"default": "end"}}, {"id": "end", "type": "end"}]}"#;
        let call = r#""type": "subgraph", "graphId": "ask", "inputMapping": {}, "outputMapping": {}"#;
        let again =
            format!(r#"{{"success": "again"}}}}, {{"id": "again", {call}, "connections": {{"success": "end"}}"#);
        let edits = [(r#""type": "agent-directive", "directive": "Ship it.""#, call), (JOIN, &again)];
        says(RULE.on_bad_with(Other("workflows/ask.json", CHILD), &edits), "`hotfix` leads to `again`");
    }

    #[test]
    fn a_lock_before_every_task_can_not_be_jumped() {
        let start = r#"{"id": "start", "type": "start", "connections": {"default": "gate"}}, {"id": "prepare""#;
        silent(RULE.on_bad(&[(r#"{"id": "prepare""#, start)]));
    }

    #[test]
    fn a_lock_that_a_condition_may_skip_still_guards() {
        let fork =
            r#""cases": [{"when": "a == 1", "output": "easy"}], "connections": {"success": "gate", "easy": "ship"}"#;
        let fork = (r#""connections": {"success": "gate"}"#, fork);
        says(RULE.on_bad(&[fork]), "leads to `ship`");
        silent(RULE.on_bad(&[fork, (JOIN, r#"{"success": "prepare"}"#)]));
        let later = r#"{"success": "tell"}},
            {"id": "tell", "type": "agent-directive", "directive": "Announce it.", "connections": {"success": "end"}"#;
        says(
            RULE.on_bad(&[fork, (r#"{"success": "end"}"#, later), (JOIN, r#"{"success": "tell"}"#)]),
            "leads to `tell`",
        );
    }

    #[test]
    fn a_subgraph_guards_with_a_lock_that_it_may_skip_and_not_with_one_that_leads_back() {
        let child = |unlocked: &str| {
            format!(
                r#"{{"id": "fork", "type": "condition", "condition": "a == 1", "connections": {{"true": "end", "false": "ok"}}}},
                {{"id": "ok", "type": "lock", "reason": "Go", "connections": {{"unlocked": "{unlocked}"}}}}"#
            )
        };
        let on = |child: String| RULE.on_bad_with(Other("workflows/ask.json", child.leak()), &[(LOCK, CALL)]);
        says(on(child("end")), "the lock `gate`");
        silent(on(child("fork")));
    }

    #[test]
    fn a_subgraph_with_a_lock_is_a_lock() {
        let asking = r#"{"id": "ok", "type": "lock", "reason": "Go", "connections": {"unlocked": "end"}}"#;
        says(RULE.on_bad_with(Other("workflows/ask.json", asking), &[(LOCK, CALL)]), "the lock `gate`");
        let leaking = r#"{"id": "plan", "type": "agent-directive", "directive": "Plan.", "connections": {"success": "ok"}},
            {"id": "ok", "type": "lock", "reason": "Go", "connections": {"unlocked": "end"}}, {"id": "out", "type": "end"},
            {"id": "quit", "type": "teleport", "hint": "Quit?", "directive": "Quit.", "connections": {"success": "out"}}"#;
        says(RULE.on_good_with(Other("workflows/ask.json", leaking), &[(LOCK, CALL)]), "its teleport `quit`, `ask`");
    }
}
