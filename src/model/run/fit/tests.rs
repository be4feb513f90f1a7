use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::model::engine::Cause;
use crate::model::engine::Delivery;
use crate::model::rehearse::{CapturedEffects, Sandbox};
use crate::model::workflow::scenario::Action;
use crate::model::workflow::value::Object;

/// A workflow that goes from `start` to the first of the nodes. `end` is added.
fn flow(registry: Value, nodes: &[Value]) -> Value {
    let start = json!({"id": "start", "type": "start", "connections": {"default": nodes[0]["id"]}});
    let nodes = [&[start], nodes, &[json!({"id": "end", "type": "end"})]].concat();
    json!({"metadata": {"name": "T", "version": "1.0.0", "description": ""}, "variableRegistry": registry, "nodes": nodes})
}

fn say(id: &str, text: &str, next: &str) -> Value {
    json!({"id": id, "type": "agent-directive", "directive": text, "connections": {"success": next}})
}

fn ask(id: &str, field: &str, next: &str) -> Value {
    with(say(id, "Answer.", next), json!({"inputSchema": {"properties": {field: {}}}}))
}

fn jump(text: &str, next: &str) -> Value {
    with(say("jump", text, next), json!({"type": "teleport", "hint": "To hurry"}))
}

fn call(fields: Value, next: &str) -> Value {
    with(
        json!({"id": "call", "type": "subgraph", "graphId": "child", "inputMapping": {}, "outputMapping": {}, "connections": {"success": next}}),
        fields,
    )
}

fn with(mut node: Value, fields: Value) -> Value {
    node.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    node
}

/// The files of a catalog whose only workflow is `w`.
fn main(nodes: &[Value]) -> Vec<(&'static str, String)> {
    vec![("workflows/w.json", flow(json!({}), nodes).to_string())]
}

fn nested(parent: &[Value], child: &[Value]) -> Vec<(&'static str, String)> {
    [main(parent), vec![("workflows/child.json", flow(json!({}), child).to_string())]].concat()
}

/// The misfits of a run of `w` that gave these answers under the old files.
fn moving(old: &[(&str, String)], answers: &[Value], new: &[(&str, String)]) -> Vec<String> {
    let [old, new] = [old, new].map(|files| Arc::new(Catalog::of(files)));
    for file in old.files().iter().chain(new.files()) {
        assert!(file.faults.is_empty(), "{:?}", file.faults);
    }
    let mut run =
        Sandbox::start(&old, "w", "r", Cause::Start(&Object::new()), CapturedEffects::new(Delivery::Delivered))
            .unwrap();
    answers.iter().for_each(|answer| run.act(&Action::Answer(answer.clone())).unwrap());
    migrated(&run.state, Some(&old), &new).err().unwrap_or_default()
}

/// The misfits of a run that stands at `two`, and was asked for nothing at `one`.
fn at_two(new: &[(&str, String)]) -> Vec<String> {
    moving(&main(&[say("one", "One", "two"), say("two", "Two", "end")]), &[json!({})], new)
}

fn unset(reader: &str, name: &str) -> [String; 1] {
    [format!("`{reader}` reads `{name}`, which this run has not set")]
}

fn unset_after(detour: &str, reader: &str, name: &str) -> [String; 1] {
    unset(reader, name).map(|problem| format!("after {detour}, {problem}"))
}

const FITS: [String; 0] = [];
const TELEPORT: &str = "a teleport";
const FAILURE: &str = "an `error` connection";

#[test]
fn a_value_must_be_set_between_the_run_and_its_reader() {
    let reader = say("three", "{{x}}", "end");
    assert_eq!(
        at_two(&main(&[ask("one", "x", "two"), say("two", "Two", "three"), reader.clone()])),
        unset("three", "x")
    );
    assert_eq!(at_two(&main(&[ask("two", "x", "three"), reader])), FITS);
}

#[test]
fn a_teleport_may_read_a_value_or_skip_its_writer() {
    assert_eq!(at_two(&main(&[ask("two", "x", "end"), jump("{{x}}", "end")])), unset_after(TELEPORT, "jump", "x"));
    let to = |next| main(&[ask("two", "x", "three"), say("three", "{{x}}", "end"), jump("Hurry.", next)]);
    assert_eq!(at_two(&to("three")), unset_after(TELEPORT, "three", "x"));
    assert_eq!(at_two(&to("two")), FITS);
}

#[test]
fn a_node_that_failed_stored_only_the_cause() {
    let find = json!({"id": "find", "type": "read-note", "outputVariable": "x", "connections": {"default": "end", "error": "sorry"}});
    let saying = |text| at_two(&main(&[say("two", "Two", "find"), find.clone(), say("sorry", text, "end")]));
    assert_eq!(saying("{{x}}"), unset_after(FAILURE, "sorry", "x"));
    assert_eq!(saying("{{find.x}}"), unset_after(FAILURE, "sorry", "find.x"));
    assert_eq!(saying("{{readNoteError}} {{find.readNoteError}}"), FITS);
}

#[test]
fn failed_expressions_leave_the_answer_and_assign_nothing() {
    let two = with(
        ask("two", "n", "end"),
        json!({"expressions": ["x = 1 / n"], "connections": {"success": "end", "error": "sorry"}}),
    );
    let saying = |text| at_two(&main(&[two.clone(), say("sorry", text, "end")]));
    assert_eq!(saying("{{x}}"), unset_after(FAILURE, "sorry", "x"));
    assert_eq!(saying("{{n}}"), FITS);
}

#[test]
fn an_included_text_is_read_where_it_is_printed() {
    let registry = json!({"outer": {"default": {"text": "{{inner}}"}}, "inner": {"default": "{{playbook:p}}"}});
    let files = json!({"type": "materialize", "basePath": "out", "files": [{"path": "a", "from": "inner"}]});
    for (printer, assignment) in [
        (say("three", "{{playbook:p}}", "end"), "n = 1"),
        (say("three", "{{#if outer}}{{outer.text}}{{/if}}", "end"), "n = 1"),
        (say("three", "{{copy}}", "end"), "copy = inner"),
        (say("three", "{{literal}}", "end"), "literal = '{{x}}'"),
        (with(json!({"id": "three", "connections": {"success": "end"}}), files), "n = 1"),
    ] {
        let asking = |field| {
            let two = with(ask("two", field, "three"), json!({"expressions": [assignment]}));
            let workflow = flow(registry.clone(), &[two, printer.clone(), ask("elsewhere", "x", "end")]);
            at_two(&[("workflows/w.json", workflow.to_string()), ("playbooks/p.md", "{{x}} {{outer}}".to_owned())])
        };
        assert_eq!(asking("other"), unset("three", "x"), "{printer}");
        assert_eq!(asking("x"), FITS, "{printer}");
    }
}

#[test]
fn a_subgraph_ahead_must_be_given_its_inputs() {
    let passing = |inputs| {
        let parent = [ask("two", "y", "call"), call(json!({"inputMapping": inputs}), "end")];
        at_two(&nested(&parent, &[say("inside", "{{topic}}", "end")]))
    };
    assert_eq!(passing(json!({"x": "topic"})), unset("call", "x"));
    assert_eq!(passing(json!({})), unset("child/inside", "topic"));
    assert_eq!(passing(json!({"y": "topic"})), FITS);
}

#[test]
fn a_run_inside_a_subgraph_must_serve_its_caller() {
    let child = [say("one", "One", "two"), say("two", "Two", "end")];
    let inside = |new: Vec<_>| moving(&nested(&[call(json!({}), "end")], &child), &[json!({})], &new);
    let parent = [call(json!({"outputMapping": {"x": "result"}}), "after"), say("after", "{{result}}", "end")];
    assert_eq!(inside(nested(&parent, &[ask("one", "x", "two"), child[1].clone()])), unset("end", "x"));

    let asks_in_time = [ask("two", "x", "end")];
    assert_eq!(inside(nested(&parent, &asks_in_time)), FITS);
    let with_teleport = [&parent[..], &[jump("Hurry.", "after")]].concat();
    assert_eq!(inside(nested(&with_teleport, &asks_in_time)), unset_after(TELEPORT, "after", "result"));
}

#[test]
fn a_null_or_a_missing_field_is_no_value() {
    let saying = |text| main(&[ask("one", "x", "two"), say("two", text, "end")]);
    let holding = |x: Value| moving(&saying("Two"), &[json!({"x": x})], &saying("{{x.owner}}"));
    assert_eq!(holding(Value::Null), unset("two", "x"));
    assert_eq!(holding(json!({})), unset("two", "x.owner"));
    assert_eq!(holding(json!({"owner": "me"})), FITS);
}

#[test]
fn a_branch_that_the_run_cannot_take_is_no_obstacle() {
    let saying = |text| {
        let condition = json!({"operator": "eq", "left": {"contextPath": "deep"}, "right": true});
        let route = json!({"id": "route", "type": "condition", "condition": condition, "connections": {"true": "more", "false": "end"}});
        main(&[ask("one", "deep", "two"), say("two", "Two", "route"), route, say("more", text, "end")])
    };
    let answering = |deep: bool| moving(&saying("More"), &[json!({"deep": deep})], &saying("{{x}}"));
    assert_eq!(answering(true), unset("more", "x"));
    assert_eq!(answering(false), FITS);
}

#[test]
fn what_a_detour_would_miss_anyway_excuses_only_that_detour() {
    let version = |first, reader| main(&[first, say(reader, "{{x}}", "end"), jump("Hurry.", reader)]);
    let old = version(ask("one", "x", "two"), "two");
    assert_eq!(moving(&old, &[], &old), FITS);
    assert_eq!(moving(&old, &[], &version(ask("one", "x", "second"), "second")), FITS);
    assert_eq!(moving(&old, &[], &version(say("one", "One", "two"), "two")), unset("two", "x"));
}
