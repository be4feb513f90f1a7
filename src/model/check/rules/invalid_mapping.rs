use std::collections::{HashMap, HashSet};

use super::prelude::*;
use crate::model::check::facts::names::Lookup;
use crate::model::workflow::model::Call;

pub static RULE: Rule = Rule {
    id: "invalid-mapping",
    level: Level::Error,
    summary: "The mapping of a subgraph or delegate node names something that the child doesn't have.",
    why: "`inputMapping` goes from a path of the parent to a name that the child declares or reads. `outputMapping` \
          goes from a path that the child defines to one of the parent. Anything else moves no value.",
    bad: &[
        Nodes(
            r#"
            {"id": "call", "type": "subgraph", "graphId": "audit", "connections": {"success": "end"},
             "inputMapping": {"runUrl": "link"}, "outputMapping": {"copy": "result"}}"#,
        ),
        Other(
            "workflows/audit.json",
            r#"
            {"id": "keep", "type": "expression", "expressions": ["url = link"], "connections": {"default": "end"}}"#,
        ),
    ],
    good: Fix(r#""copy": "result""#, r#""url": "result""#),
    finders: &[Finder::Workflow(find)],
};

fn find(facts: &Facts<'_>, out: &mut Findings<'_>) {
    let mut children = HashMap::new();
    for (node, call) in facts.workflow.calling_nodes() {
        let Some(child) = facts.project.child(node) else { continue };
        let child = children.entry(&child.name).or_insert_with(|| Facts::new(facts.project, child));
        inputs(call, child, out);
        outputs(call, child, out);
    }
}

fn inputs(call: &Call, child: &Facts<'_>, out: &mut Findings<'_>) {
    let mut undeclared = call.inputs.iter().filter(|input| !child.names().is_global(&input.to.root)).peekable();
    if undeclared.peek().is_none() || child.reads().iter().any(|read| read.path.is_all_variables()) {
        return;
    }
    let handed_back = call.outputs.iter().flat_map(|output| output.from.with_indexes());
    let read: HashSet<&str> = child.reads().iter().map(|it| &*it.path).chain(handed_back).map(|it| &*it.root).collect();
    for input in undeclared.filter(|input| !read.contains(input.to.root.as_str())) {
        out.add_with(&input.at, || {
            let name = &input.to.root;
            let known = child.workflow.registry.keys().map(String::as_str).chain(read.iter().copied());
            let hint = words::suggest(name, known, "remove it; a key is the parent's path, a value the child's name");
            (format!("`{}` neither declares nor reads `{name}`", child.workflow.name), hint)
        });
    }
}

fn outputs(call: &Call, child: &Facts<'_>, out: &mut Findings<'_>) {
    let supplied: HashSet<&str> = call.inputs.iter().map(|input| input.to.root.as_str()).collect();
    for output in call.outputs.iter().filter(|output| !supplied.contains(output.from.root.as_str())) {
        let lookup = child.names().lookup(&output.from);
        let place = Place::Key(output.at.clone());
        if matches!(lookup, Lookup::Undefined | Lookup::NoField(_)) && out.wants(&place) {
            let (message, hint) = child.names().describe(&output.from, lookup);
            out.add(place, format!("in `{}`, {message}", child.workflow.name), hint);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_must_be_of_use_to_the_child() {
        says(RULE.on_good(&[(r#""link"}"#, r#""lnik"}"#)]), "neither declares nor reads `lnik`; did you mean `link`?");
    }

    #[test]
    fn an_input_may_come_back() {
        silent(RULE.on_bad(&[(r#""copy""#, r#""link""#)]));
    }

    #[test]
    fn an_output_needs_its_field() {
        says(RULE.on_bad(&[(r#""copy""#, r#""keep.count""#)]), "`keep` has no field `count`");
    }
}
